"""The best way to merge ordered pre-bins, found exactly by dynamic programming."""

from typing import NamedTuple

import numpy as np


class Limits(NamedTuple):
    min_rows: float
    max_bins: int
    penalty: float = 0
    """Information value that each bin must earn."""
    small_rows: float = 0
    small_penalty: float = 0
    """What a bin of fewer than `small_rows` must earn on top."""


def best_partitions(
    good: np.ndarray, bad: np.ndarray, totals: tuple[float, float], limits: Limits
) -> tuple[tuple[float, list[int]], tuple[float, list[int]]]:
    """The best partition whose bad rate rises throughout, and the best whose rate falls after any rise.

    Each comes as its information value less the penalties, and the pre-bins at which a new bin starts. Every
    bin has `min_rows` rows and both outcomes. Swap `good` and `bad` for falling rates and valleys.
    """
    size, (min_rows, max_bins, penalty, small_rows, small_penalty) = len(good), limits
    goods, bads = (np.concatenate([[0], np.cumsum(counts)]) for counts in (good, bad))
    g, b = goods[None, :] - goods[:, None], bads[None, :] - bads[:, None]  # [i, j] merges pre-bins i to j - 1
    with np.errstate(all="ignore"):
        value = (g / totals[0] - b / totals[1]) * np.log(g * totals[1] / (b * totals[0])) - penalty
        value[g + b < small_rows] -= small_penalty
        value[(g <= 0) | (b <= 0) | (g + b < min_rows)] = -np.inf
        rate = b / (g + b)
    # best[phase, k, i, j]: k + 1 bins cover pre-bins 0 to j - 1, and the last starts at i. Phase 1 has begun to fall.
    best = np.full((2, max_bins, size + 1, size + 1), -np.inf)
    best[0, 0, 0] = value[0]
    none = np.full((max_bins - 1, 1), -np.inf)
    for i in range(1, size):
        starts = np.flatnonzero(value[:i, i] > -np.inf)
        starts = starts[np.argsort(rate[starts, i])]
        before, rates = best[:, :-1, starts, i], rate[starts, i]
        lower = np.maximum.accumulate(np.hstack([none, before[0]]), axis=1)
        higher = np.maximum.accumulate(np.hstack([none, before.max(axis=0)[:, ::-1]]), axis=1)
        best[0, 1:, i] = lower[:, np.searchsorted(rates, rate[i])] + value[i]
        best[1, 1:, i] = higher[:, len(starts) - np.searchsorted(rates, rate[i], side="right")] + value[i]

    def trace(phase: int) -> tuple[float, list[int]]:
        k, i = map(int, np.unravel_index(best[phase, :, :, size].argmax(), (max_bins, size + 1)))
        total, j, cuts = float(best[phase, k, i, size]), size, list[int]()
        while k and total > -np.inf:
            cuts.insert(0, i)
            fits = rate[:, i] > rate[i, j] if phase else rate[:, i] < rate[i, j]
            options = np.where(fits, best[: phase + 1, k - 1, :, i], -np.inf)
            j, k = i, k - 1
            phase, i = map(int, np.unravel_index(options.argmax(), options.shape))
        return total, cuts

    return trace(0), trace(1)
