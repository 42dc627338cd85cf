"""Round numbers, for edges that a committee can read and that are nobody's own value."""

import math

import numpy as np


def roundest(above: np.ndarray, at_most: np.ndarray, finest: np.ndarray) -> np.ndarray:
    """In each interval (above, at_most], the highest multiple of the coarsest step: ... 100, 50, 10, 5, 1, 0.5 ...

    No step is finer than the power of ten at or under `finest`. An interval without a multiple of that gets the next
    one beyond its end.
    """
    if not len(at_most):
        return np.zeros(0)
    exponents = np.floor(np.log10(finest))
    largest = max(np.abs(at_most).max(), finest.max())
    powers = np.arange(exponents.min(), math.floor(math.log10(largest)) + 2)
    steps = np.outer(10.0**powers, [1, 5]).reshape(-1, 1)  # Finest first.
    multiples = np.floor(at_most / steps + _SLACK)
    fits = (multiples > above / steps + _SLACK) & (np.repeat(powers, 2)[:, None] >= exponents)
    coarsest = len(steps) - 1 - fits[::-1].argmax(axis=0)
    inside = (multiples * steps)[coarsest, np.arange(len(at_most))]
    beyond = np.ceil(at_most / 10.0**exponents - _SLACK) * 10.0**exponents
    return np.array([tidy(value) for value in np.where(fits.any(axis=0), inside, beyond).tolist()])


_SLACK = 1e-9
"""0.3 / 0.1 is just under 3 in binary."""


def tidy(value: float) -> float:
    """0.3 for 0.30000000000000004, and 0 for -0."""
    return float(f"{value:.12g}") + 0.0


def spread_of(ordered: np.ndarray) -> float:
    """The width of the middle 90% of sorted values, or failing that of all. Never 0."""
    margin = len(ordered) // 20
    return float(ordered[-1 - margin] - ordered[margin]) or float(ordered[-1] - ordered[0]) or 1.0


def finest_steps(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The finest step worth an edge near each value: a twentieth of the value, or of the feature's spread if less."""
    spread = spread_of(ordered)
    return np.asarray(np.clip(np.abs(values), spread * 1e-6, spread) / 20)


def round_beyond(value: float, spread: float) -> float:
    """The next round number above a value, in steps of the leading digit of the value, or of the spread if less."""
    step = 10.0 ** math.floor(math.log10(min(abs(value), spread) or spread))
    return tidy((math.floor(value / step + _SLACK) + 1) * step)
