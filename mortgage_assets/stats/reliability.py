"""Whether probabilities mean what they say."""

import numpy as np
from scipy import special

from mortgage_assets.stats.logistic import fit_logistic, with_intercept
from mortgage_assets.stats.ranking import Estimate, Z

BANDS = 10


def exact_interval(events: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's 95% interval for a rate."""
    return (
        np.where(events > 0, special.betaincinv(events, n - events + 1, 0.025), 0.0),
        np.where(events < n, special.betaincinv(events + 1, n - events, 0.975), 1.0),
    )


def score_bands(p: np.ndarray, bands: int = BANDS) -> np.ndarray:
    """Each row's band from 0. Equal scores share one."""
    edges = np.unique(np.quantile(p, np.arange(1, bands) / bands, method="lower"))
    return np.searchsorted(edges[edges < p.max()], p)


def level(y: np.ndarray, p: np.ndarray) -> Estimate:
    """Observed over expected bad rows."""
    ends = exact_interval(np.array(y.sum()), np.array(len(y)))
    return Estimate(*(float(rate / max(p.mean(), 1e-12)) for rate in (y.mean(), *ends)))


def calibration_metrics(y: np.ndarray, p: np.ndarray) -> dict[str, Estimate]:
    errors, band = (y - p) ** 2, score_bands(p)
    spread = Z * errors.std() / np.sqrt(len(y))
    log_odds = special.logit(p.clip(1e-9, 1 - 1e-9))
    beta, covariance = fit_logistic(with_intercept(log_odds), y, start=np.array([0.0, 1.0]))
    margin = Z * np.sqrt(abs(covariance[1, 1]))
    return {
        "brier": Estimate(errors.mean(), max(0, errors.mean() - spread), errors.mean() + spread),
        "ece": Estimate(np.abs(np.bincount(band, y - p)).sum() / len(y)),
        "slope": Estimate(beta[1], beta[1] - margin, beta[1] + margin) if margin < 100 else Estimate(np.nan),
        "observed_over_expected": level(y, p),
    }


def ece_noise(p: np.ndarray) -> float:
    """The calibration error that a perfect model stays under about 97.5% of the time, with this many rows."""
    variances = np.bincount(score_bands(p), p * (1 - p))
    return float(np.sqrt(2 / np.pi * variances).sum() + Z * np.sqrt((1 - 2 / np.pi) * variances.sum())) / len(p)


def band_tests(n: np.ndarray, bad: np.ndarray, p: np.ndarray, correlation: float) -> dict[str, np.ndarray]:
    """One-sided tests that a band's probability is not too low."""
    factor = special.ndtri((np.arange(400) + 0.5) / 400)[:, None]
    shifted = special.ndtr((special.ndtri(p) + np.sqrt(correlation) * factor) / np.sqrt(1 - correlation))
    return {
        "binomial_p": special.bdtrc(bad - 1, n, p),
        "jeffreys_p": special.betainc(bad + 0.5, n - bad + 0.5, p),
        "correlated_p": special.bdtrc(bad - 1, n, shifted).mean(axis=0),
    }
