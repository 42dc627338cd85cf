"""Whether probabilities mean what they say: overall, by score band and by group.

Everywhere `y` is True for a bad row, `p` is its predicted probability, and `weights` are sampling weights or None.
"""

import numpy as np
from scipy import special

from mortgage_assets.stats.logistic import fit_logistic, weighted_gram, with_intercept
from mortgage_assets.stats.ranking import Estimate, Z, mean_and_variance, or_ones
from mortgage_assets.stats.rates import effective_counts, exact_interval

BANDS = 10
UNDEFINED_SLOPE_ERROR = 50
"""A standard error this large means that the score is constant or separates the outcomes."""
SCORE_KNOTS = (0.25, 0.5, 0.75, 0.9)
"""Quantiles at which the score's effect may bend when groups are compared at equal scores."""
FINITE_RIDGE = 0.01
"""Keeps the estimate finite for a group without a bad row, and moves no other noticeably."""


def log_odds(p: np.ndarray) -> np.ndarray:
    """Finite even where a probability is 0 or 1."""
    return np.asarray(special.logit(p.clip(1e-9, 1 - 1e-9)))


def score_bands(p: np.ndarray, bands: int = BANDS) -> np.ndarray:
    """Each row's band from 0, with about equal numbers of rows. Equal scores share one."""
    edges = np.unique(np.quantile(p, np.arange(1, bands) / bands, method="lower"))
    return np.searchsorted(edges[edges < p.max()], p)


def _residual_variances(y: np.ndarray, p: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Each row's part in the variance of a sum of residuals. Weights may depend on the outcome, so they need theirs."""
    return p * (1 - p) if weights is None else (weights * (y - p)) ** 2


def level(y: np.ndarray, p: np.ndarray, weights: np.ndarray | None = None) -> Estimate:
    """The actual-to-expected ratio, with the exact interval of the bad rate at its effective sample size."""
    expected = max(float(np.average(p, weights=weights)), 1e-12)
    bad, total = effective_counts(y, weights)
    rate = bad / total
    if weights is not None and 0 < rate < 1:
        # Oversampled bad rows measure the rate far better than Kish's size allows (Korn and Graubard, 1998).
        total = rate * (1 - rate) * weights.sum() ** 2 / ((weights * (y - rate)) ** 2).sum()
    low, high = exact_interval(rate * total, total)
    return Estimate(rate / expected, float(low) / expected, float(high) / expected)


def _weighted_logistic(
    design: np.ndarray, y: np.ndarray, weights: np.ndarray | None, ridge: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and their standard errors, which with weights are the sandwich estimator's."""
    coefficients, covariance = fit_logistic(design, y, n=or_ones(weights, len(y)), l2=ridge)
    if weights is not None:
        residuals = _residual_variances(y, special.expit(design @ coefficients), weights)
        sandwich = covariance @ weighted_gram(design, residuals) @ covariance
        # Where a group has one outcome only its residuals vanish, and the sandwich would claim certainty.
        is_separated = np.diag(covariance) > 1
        covariance = np.where(is_separated, np.maximum(covariance, sandwich), sandwich)
    return coefficients, np.sqrt(np.abs(np.diag(covariance)))


def _slope_scale(p: np.ndarray) -> np.ndarray:
    """Log-odds, with a probability that was rounded to 0 or 1 put halfway to the nearest one that was not."""
    inner = p[(p > 0) & (p < 1)]
    return log_odds(p.clip(inner.min() / 2, (1 + inner.max()) / 2) if len(inner) else p)


def calibration_metrics(y: np.ndarray, p: np.ndarray, weights: np.ndarray | None = None) -> dict[str, Estimate]:
    """`brier`, `ece` (the mean absolute gap over ten bands), `slope` and `observed_over_expected`."""
    row_weights = or_ones(weights, len(y))
    brier, variance = mean_and_variance((y - p) ** 2, row_weights)
    margin = Z * np.sqrt(variance)
    (_, slope), (_, error) = _weighted_logistic(with_intercept(_slope_scale(p)), y, weights)
    has_slope = error < UNDEFINED_SLOPE_ERROR and p.min() < p.max()
    return {
        "brier": Estimate(brier, max(0, brier - margin), brier + margin),
        "ece": Estimate(np.abs(np.bincount(score_bands(p), row_weights * (y - p))).sum() / row_weights.sum()),
        "slope": Estimate(slope, slope - Z * error, slope + Z * error) if has_slope else Estimate(np.nan),
        "observed_over_expected": level(y, p, weights),
    }


def ece_noise(y: np.ndarray, p: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The calibration error that a perfect model stays under about 97.5% of the time, with this many rows."""
    variances = np.bincount(score_bands(p), _residual_variances(y, p, weights))
    # Each band's absolute gap is half-normal.
    mean = np.sqrt(2 / np.pi * variances).sum()
    spread = np.sqrt((1 - 2 / np.pi) * variances.sum())
    return float((mean + Z * spread) / or_ones(weights, len(y)).sum())


def band_tests(total: np.ndarray, bad: np.ndarray, p: np.ndarray, correlation: float) -> dict[str, np.ndarray]:
    """One-sided tests that each band's probability is not too low. The last lets defaults share one factor."""
    factor = special.ndtri((np.arange(400) + 0.5) / 400)[:, None]
    shifted = special.ndtr((special.ndtri(p) + np.sqrt(correlation) * factor) / np.sqrt(1 - correlation))
    whole_bad, whole_total = np.rint(bad).astype(int), np.rint(total).astype(int)
    return {
        "binomial_p": special.bdtrc(whole_bad - 1, whole_total, p),
        "jeffreys_p": special.betainc(bad + 0.5, total - bad + 0.5, p),
        "correlated_p": special.bdtrc(whole_bad - 1, whole_total, shifted).mean(axis=0),
    }


def overstatement_by_group(
    y: np.ndarray, p: np.ndarray, membership: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """By how much a score overstates each group's log-odds beside the control group's, and the standard errors.

    The outcome is regressed on a linear spline of the score and on the groups. So an error in level or shape that all
    groups share counts against none, and a score in points can be tested as well as a probability.

    `membership` has a column for each group but the control group: 1 or 0, or the probability of belonging.
    """
    score = log_odds(p)
    score = (score - score.mean()) / (score.std() or 1)
    bends = [np.maximum(score - knot, 0) for knot in np.unique(np.quantile(score, SCORE_KNOTS))]
    design = np.column_stack([membership, np.ones(len(y)), score, *bends])
    coefficients, errors = _weighted_logistic(design, y, weights, FINITE_RIDGE)
    groups = membership.shape[1]
    return -coefficients[:groups], errors[:groups]
