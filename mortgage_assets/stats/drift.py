"""The population stability index (PSI), with an allowance for sampling noise."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from mortgage_assets.stats.rates import effective_size

EMPTY_BIN_ROWS = 0.5
"""An empty bin would make the index infinite."""
NOISE_TAIL = 0.01


class Drift(NamedTuple):
    psi: float
    noise: float
    """The index that sampling alone stays under 99% of the time."""


def bin_counts(bins: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Rows in each of `size` bins. With weights, the weighted shares of the effective sample size."""
    counts = np.bincount(bins, weights, size)
    if weights is None or not weights.sum():
        return counts
    return np.asarray(counts * effective_size(weights) / weights.sum())


def psi(expected: ArrayLike, actual: ArrayLike) -> Drift:
    """The index between two samples, from their counts in the same bins."""
    counts = np.array([expected, actual], float)
    counts = counts[:, counts.any(axis=0)].clip(EMPTY_BIN_ROWS)
    sizes = counts.sum(axis=1)
    before, after = counts / sizes[:, None]
    # Without drift, the index over (1/n + 1/m) is chi-square (Yurdakul, 2018).
    noise = special.chdtri(max(len(before) - 1, 1), NOISE_TAIL) * (1 / sizes).sum()
    return Drift(float((after - before) @ np.log(after / before)), float(noise))


def reading(index: float, noise: float, watch: float, act: float) -> Literal["stable", "watch", "act"]:
    """An index against the two limits. It calls for action only if it is beyond `act` by more than the noise."""
    if index < max(noise, watch):
        return "stable"
    return "watch" if index - noise < act else "act"
