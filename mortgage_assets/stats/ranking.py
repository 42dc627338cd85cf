"""AUC, PR-AUC and KS, with bootstrap intervals and DeLong's paired test. Ties count as ties throughout."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from mortgage_assets.compiled import compiled
from mortgage_assets.warehouse import machine

TABULATED_COUNTS, QUANTILES = 64, 1024
Z = float(special.ndtri(0.975))


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


def _runs(y: np.ndarray, score: np.ndarray) -> np.ndarray:
    """For each score that a bad row has, from the top: good rows above it, good rows at it, bad rows at it."""
    good = np.sort(score[~y])
    levels, bad = np.unique(score[y], return_counts=True)
    left, right = np.searchsorted(good, levels), np.searchsorted(good, levels, "right")
    above = np.append(left, len(good)) - np.append(0, right)
    return np.ascontiguousarray(np.column_stack([above, np.append(0, right - left), np.append(0, bad)])[::-1], np.int32)


@cache
def _poisson_quantiles() -> np.ndarray:
    cdf = special.pdtr(np.arange(256)[None, :], np.arange(TABULATED_COUNTS)[:, None])
    return np.array([np.searchsorted(row, (np.arange(QUANTILES) + 0.5) / QUANTILES) for row in cdf], np.uint8)


@compiled(error_model="numpy")
def _measure(runs: np.ndarray, seeds: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """AUC, average precision and KS for each seed. Each row gets a Poisson weight, or 1 under a negative seed."""
    found = np.empty((len(seeds), 3))
    goods, bads = np.empty((len(runs), 2), np.int32), np.empty(len(runs), np.int32)
    for r in range(len(seeds)):
        np.random.seed(abs(seeds[r]))
        state, good, bad, area, precision = np.uint64(np.random.randint(0, 2**62)), 0, 0, 0.0, 0.0
        for i in range(len(runs)):
            above, tied, new = runs[i, 0], runs[i, 1], runs[i, 2]
            if seeds[r] >= 0 and max(above, tied, new) < TABULATED_COUNTS:
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                bits = np.int64(state >> np.uint64(34))
                above, tied, new = (
                    quantiles[above, bits & 1023],
                    quantiles[tied, bits >> 10 & 1023],
                    quantiles[new, bits >> 20],
                )
            elif seeds[r] >= 0:
                above, tied, new = np.random.poisson(above), np.random.poisson(tied), np.random.poisson(new)
            good += above
            goods[i, 0] = good
            area += (good + tied / 2) * new
            good += tied
            bad += new
            goods[i, 1], bads[i] = good, bad
            precision += new * bad / max(good + bad, 1)
        gap, before = 0, 0
        for i in range(len(runs)):
            gap = max(gap, abs(before * good - goods[i, 0] * bad), abs(bads[i] * good - goods[i, 1] * bad))
            before = bads[i]
        found[r, 0], found[r, 1], found[r, 2] = 1 - area / (good * bad), precision / bad, gap / (good * bad)
    return found


def ranking_metrics(y: np.ndarray, score: np.ndarray, resamples: int = 1000, seed: int = 0) -> dict[str, Estimate]:
    """With percentile intervals from a Poisson bootstrap, which needs only one weight for each run of good rows."""
    runs, table = _runs(y, score), _poisson_quantiles()
    seeds = np.append(-1, np.random.default_rng(seed).integers(0, 2**31, resamples))
    with ThreadPoolExecutor(threads := machine.threads()) as pool:
        draws = np.vstack(list(pool.map(lambda part: _measure(runs, part, table), np.array_split(seeds, threads))))
    usable = draws[1:][np.isfinite(draws[1:]).all(axis=1)]
    ends = np.quantile(usable, [0.025, 0.975], axis=0) if len(usable) else np.full((2, 3), np.nan)
    area, precision, ks = (Estimate(*map(float, column)) for column in np.vstack([draws[0], ends]).T)
    return {"auc": area, "gini": Estimate(*(2 * end - 1 for end in area)), "pr_auc": precision, "ks": ks}


def _placements(y: np.ndarray, score: np.ndarray) -> list[np.ndarray]:
    """The share of good rows below each bad row, and of bad rows above each good row."""
    index = np.unique(score, return_inverse=True)[1]
    good, bad = (np.bincount(index[part], minlength=index.max() + 1) / part.sum() for part in (~y, y))
    return [(good.cumsum() - good / 2)[index[y]], (1 - bad.cumsum() + bad / 2)[index[~y]]]


def auc(y: np.ndarray, score: np.ndarray) -> float:
    return float(_placements(y, score)[0].mean()) if 0 < y.sum() < len(y) else np.nan


def delong(y: np.ndarray, score: np.ndarray, other: np.ndarray | None = None) -> tuple[Estimate, float]:
    """An AUC, or its gain over another score on the same rows, with its standard error."""
    if min(y.sum(), (~y).sum()) < 2:
        return Estimate(np.nan), np.nan
    parts = _placements(y, score)
    if other is not None:
        parts = [own - theirs for own, theirs in zip(parts, _placements(y, other), strict=True)]
    value, error = float(parts[0].mean()), float(np.sqrt(sum(part.var(ddof=1) / len(part) for part in parts)))
    return Estimate(value, value - Z * error, value + Z * error), error


def two_sided_p(value: float | np.ndarray, error: float | np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.where(np.equal(value, 0), 1.0, 2 * special.ndtr(-np.abs(np.divide(value, error))))


def confusion(y: np.ndarray, is_declined: np.ndarray) -> dict[str, float]:
    """Counts and rates with a bad row as the positive class."""
    caught, wronged = int((y & is_declined).sum()), int((~y & is_declined).sum())
    missed = int(y.sum()) - caught
    return {
        "bad_declined": caught,
        "good_declined": wronged,
        "bad_approved": missed,
        "good_approved": len(y) - caught - wronged - missed,
        "accuracy": 1 - (wronged + missed) / len(y),
        "precision": caught / (caught + wronged) if caught + wronged else np.nan,
        "recall": caught / (caught + missed) if caught + missed else np.nan,
        "f1": 2 * caught / (2 * caught + wronged + missed) if caught + wronged + missed else np.nan,
    }
