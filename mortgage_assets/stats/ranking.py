"""AUC, PR-AUC and KS, with intervals and DeLong's paired test. Ties count as ties throughout.

Everywhere `y` is True for a bad row, a higher `score` is riskier, and `weights` are sampling weights or None.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from mortgage_assets.stats.rates import effective_size

Z = float(special.ndtri(0.975))
ONE_SIDED_Z = float(special.ndtri(0.95))
WEIGHTED_BANDS = 500
"""Score bands in which weighted rows are resampled."""


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float = np.nan
    high: float = np.nan


def _placements(y: np.ndarray, score: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of good rows below each bad row, and of bad rows above each good row."""
    levels, place = np.unique(score, return_inverse=True)
    good = np.bincount(place[~y], weights[~y], len(levels)) / weights[~y].sum()
    bad = np.bincount(place[y], weights[y], len(levels)) / weights[y].sum()
    return (good.cumsum() - good / 2)[place[y]], (1 - bad.cumsum() + bad / 2)[place[~y]]


def or_ones(weights: np.ndarray | None, rows: int) -> np.ndarray:
    """The weights, or 1 for every row."""
    return np.ones(rows) if weights is None else weights


def auc(y: np.ndarray, score: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The chance that a bad row scores above a good one; NaN unless there are both."""
    weights = or_ones(weights, len(y))
    if not (weights[y].any() and weights[~y].any()):
        return np.nan
    return float(np.average(_placements(y, score, weights)[0], weights=weights[y]))


def mean_and_variance(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """A weighted mean, and its sampling variance at the effective sample size."""
    mean = float(np.average(values, weights=weights))
    spread = float(np.average((values - mean) ** 2, weights=weights))
    return mean, spread / max(effective_size(weights) - 1, 1)


def delong(
    y: np.ndarray, score: np.ndarray, other: np.ndarray | None = None, weights: np.ndarray | None = None
) -> tuple[Estimate, float]:
    """An AUC, or its gain over `other` on the same rows, and its standard error."""
    weights = or_ones(weights, len(y))
    if min(np.count_nonzero(weights[y]), np.count_nonzero(weights[~y])) < 2:
        return Estimate(np.nan), np.nan
    of_bad, of_good = _placements(y, score, weights)
    if other is not None:
        other_of_bad, other_of_good = _placements(y, other, weights)
        of_bad, of_good = of_bad - other_of_bad, of_good - other_of_good
    value, variance = mean_and_variance(of_bad, weights[y])
    error = float(np.sqrt(variance + mean_and_variance(of_good, weights[~y])[1]))
    return Estimate(value, value - Z * error, value + Z * error), error


def _from_totals(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """AUC, average precision and KS from the weight of each outcome at each score, riskiest first, on the last axis."""
    good_so_far, bad_so_far = good.cumsum(axis=-1), bad.cumsum(axis=-1)
    all_good, all_bad = good_so_far[..., -1:], bad_so_far[..., -1:]
    with np.errstate(all="ignore"):
        area = 1 - ((good_so_far - good / 2) / all_good * bad / all_bad).sum(axis=-1)
        precision = (np.nan_to_num(bad_so_far / (good_so_far + bad_so_far)) * bad / all_bad).sum(axis=-1)
        ks = np.abs(bad_so_far / all_bad - good_so_far / all_good).max(axis=-1)
    return np.stack([area, precision, ks], axis=-1)


def _resample_weighted(y: np.ndarray, score: np.ndarray, weights: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """As `bootstrap.resample`. Each outcome in each score band is drawn as its effective number of equal rows."""
    levels, place = np.unique(-score, return_inverse=True)
    exact = _from_totals(np.bincount(place, weights * ~y), np.bincount(place, weights * y))
    band = place * min(WEIGHTED_BANDS, len(levels)) // len(levels)
    generator = np.random.default_rng(seed)
    totals, drawn = [], []
    for outcome in (~y, y):
        total = np.bincount(band, weights * outcome)
        row_weight = np.bincount(band, weights**2 * outcome) / np.where(total, total, 1)
        size = total / np.where(row_weight, row_weight, 1)
        totals.append(total)
        drawn.append(generator.poisson(size, (resamples, len(size))) * row_weight)
    return np.vstack([exact, exact + _from_totals(*drawn) - _from_totals(*totals)])


def ranking_metrics(
    y: np.ndarray, score: np.ndarray, resamples: int = 1000, seed: int = 0, weights: np.ndarray | None = None
) -> dict[str, Estimate]:
    """`auc`, `gini`, `pr_auc` and `ks`, with percentile intervals from a Poisson bootstrap."""
    from mortgage_assets.stats import bootstrap

    if weights is None:
        draws = bootstrap.resample(y, score, resamples, seed)
    else:
        draws = _resample_weighted(y, score, weights, resamples, seed)
    usable = draws[1:][np.isfinite(draws[1:]).all(axis=1)]
    ends = np.quantile(usable, [0.025, 0.975], axis=0).clip(0, 1) if len(usable) else np.full((2, 3), np.nan)
    area, precision, ks = (Estimate(*map(float, column)) for column in np.vstack([draws[0], ends]).T)
    return {"auc": area, "gini": Estimate(*(2 * end - 1 for end in area)), "pr_auc": precision, "ks": ks}


def two_sided_p(value: float | np.ndarray, error: float | np.ndarray) -> np.ndarray:
    """The normal test that an estimate with this standard error is 0."""
    with np.errstate(all="ignore"):
        return np.where(np.equal(value, 0), 1.0, 2 * special.ndtr(-np.abs(np.divide(value, error))))


def confusion(y: np.ndarray, is_declined: np.ndarray, weights: np.ndarray | None = None) -> dict[str, float]:
    """Counts of rows, and weighted rates, with a bad row as the positive class."""
    weights = or_ones(weights, len(y))
    cells = {
        "bad_declined": y & is_declined,
        "good_declined": ~y & is_declined,
        "bad_approved": y & ~is_declined,
        "good_approved": ~y & ~is_declined,
    }
    caught, wronged, missed, _ = (float(weights[cell].sum()) for cell in cells.values())
    return {name: int(cell.sum()) for name, cell in cells.items()} | {
        "accuracy": 1 - (wronged + missed) / float(weights.sum()),
        "precision": caught / (caught + wronged) if caught + wronged else np.nan,
        "recall": caught / (caught + missed) if caught + missed else np.nan,
        "f1": 2 * caught / (2 * caught + wronged + missed) if caught + wronged + missed else np.nan,
    }
