"""A compiled Poisson bootstrap of AUC, average precision and KS. Use it through `ranking.ranking_metrics`.

This is the one statistic that no library call replaces: scikit-learn sorts the rows again for each of a thousand
resamples, for every model and period (`benchmarks/modelling.py` compares the two). Here the rows are sorted once and
gathered into runs. In a Poisson bootstrap each row is drawn a Poisson(1) number of times, so a run of k rows is drawn
Poisson(k) times, and one resample is one pass over the runs. The tests compare it with scikit-learn and a plain
resampling.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from scipy import special

from mortgage_assets.compiled import compiled
from mortgage_assets.warehouse import machine

TABULATED_COUNTS = 64
"""Runs shorter than this are drawn from a table of Poisson quantiles, which is quicker than NumPy's sampler."""
QUANTILES = 1024
"""Ten random bits choose one, so a single step of the generator serves a run's three counts."""
MULTIPLIER, INCREMENT = 6364136223846793005, 1442695040888963407
"""Knuth's 64-bit linear congruential generator (MMIX)."""
AS_IT_IS = -1
"""In place of a seed: every row counts once."""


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
    found = np.empty((len(seeds), 3))
    good_above = np.empty(len(runs), np.int32)
    good_through = np.empty(len(runs), np.int32)
    bad_through = np.empty(len(runs), np.int32)
    for resample in range(len(seeds)):
        is_drawn = seeds[resample] != AS_IT_IS
        np.random.seed(abs(seeds[resample]))
        state = np.uint64(np.random.randint(0, 2**62))
        good = bad = 0
        misranked = precision = 0.0
        for run in range(len(runs)):
            above, tied, new_bad = runs[run, 0], runs[run, 1], runs[run, 2]
            if is_drawn and max(above, tied, new_bad) < TABULATED_COUNTS:
                state = state * np.uint64(MULTIPLIER) + np.uint64(INCREMENT)
                bits = np.int64(state >> np.uint64(34))  # The top 30 bits are the generator's best.
                above = quantiles[above, bits & 1023]
                tied = quantiles[tied, bits >> 10 & 1023]
                new_bad = quantiles[new_bad, bits >> 20]
            elif is_drawn:
                above = np.random.poisson(above)
                tied = np.random.poisson(tied)
                new_bad = np.random.poisson(new_bad)
            good += above
            good_above[run] = good
            misranked += (good + tied / 2) * new_bad
            good += tied
            bad += new_bad
            good_through[run] = good
            bad_through[run] = bad
            precision += new_bad * bad / max(good + bad, 1)
        # KS is the widest gap between the shares of bad and good rows, here multiplied by both totals.
        gap = bad_above = 0
        for run in range(len(runs)):
            gap = max(gap, abs(bad_above * good - good_above[run] * bad))
            gap = max(gap, abs(bad_through[run] * good - good_through[run] * bad))
            bad_above = bad_through[run]
        found[resample, 0] = 1 - misranked / (good * bad)
        found[resample, 1] = precision / bad
        found[resample, 2] = gap / (good * bad)
    return found


def resample(y: np.ndarray, score: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """AUC, average precision and KS in three columns: first of the rows as they are, then of each resample."""
    runs, table = _runs(y, score), _poisson_quantiles()
    seeds = np.append(AS_IT_IS, np.random.default_rng(seed).integers(0, 2**31, resamples))
    with ThreadPoolExecutor(threads := machine.threads()) as pool:
        return np.vstack(list(pool.map(lambda part: _measure(runs, part, table), np.array_split(seeds, threads))))
