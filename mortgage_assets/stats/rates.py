"""Rates and their comparison from counts alone, with intervals that hold for a group of one.

With row weights, pass the effective sample size as `total`, and that size times the weighted rate as `events`.
"""

import gc

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

ALPHA = 0.05
"""The level of every test, after Holm's correction."""


def effective_size(weights: np.ndarray) -> float:
    """Kish's effective sample size: the number of equal rows that would give the same precision."""
    squares = float(weights @ weights)
    return float(weights.sum()) ** 2 / squares if squares else 0.0


def effective_counts(is_event: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """The events and the total that stand for these rows in an interval or a test."""
    if weights is None:
        return float(is_event.sum()), float(len(is_event))
    total = effective_size(weights)
    return (total * float(np.average(is_event, weights=weights)) if total else 0.0), total


def exact_interval(events: ArrayLike, total: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's 95% interval for a rate."""
    events, total = np.asarray(events, float), np.asarray(total, float)
    low = np.where(events > 0, special.betaincinv(events, total - events + 1, ALPHA / 2), 0.0)
    high = np.where(events < total, special.betaincinv(events + 1, total - events, 1 - ALPHA / 2), 1.0)
    return low, high


def _lower_ratio(top: np.ndarray, top_low: np.ndarray, bottom: np.ndarray, bottom_high: np.ndarray) -> np.ndarray:
    top_term = top_low * (2 * top - top_low)
    bottom_term = bottom_high * (2 * bottom - bottom_high)
    root = np.sqrt(np.maximum(0, (top * bottom) ** 2 - top_term * bottom_term))
    return np.where(top_term > 0, top_term / (top * bottom + root), 0.0)


def ratio_interval(
    events: ArrayLike, total: ArrayLike, control_events: ArrayLike, control_total: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ratio of two rates, and the ends of the 95% interval that Donner and Zou's MOVER builds from exact ones."""
    low, high = exact_interval(events, total)
    control_low, control_high = exact_interval(control_events, control_total)
    with np.errstate(all="ignore"):
        rate = np.divide(events, total)
        control_rate = np.divide(control_events, control_total)
        return (
            np.where(control_rate > 0, rate / control_rate, np.nan),
            _lower_ratio(rate, low, control_rate, control_high),
            1 / _lower_ratio(control_rate, control_low, rate, high),
        )


def difference_interval(
    events: ArrayLike, total: ArrayLike, control_events: ArrayLike, control_total: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A rate less the control group's, and the ends of its 95% MOVER interval."""
    low, high = exact_interval(events, total)
    control_low, control_high = exact_interval(control_events, control_total)
    rate = np.divide(events, total)
    control_rate = np.divide(control_events, control_total)
    gap = rate - control_rate
    return (
        gap,
        gap - np.hypot(rate - low, control_high - control_rate),
        gap + np.hypot(high - rate, control_rate - control_low),
    )


def fisher_p(events: ArrayLike, total: ArrayLike, control_events: ArrayLike, control_total: ArrayLike) -> np.ndarray:
    """Twice the smaller tail of Fisher's exact test, for each set of counts. Effective counts are rounded."""
    from scipy.stats import hypergeom

    events, total, control_events, control_total = (
        np.atleast_1d(np.rint(count)) for count in (events, total, control_events, control_total)
    )
    margins = (total + control_total, events + control_events, total)
    smaller_tail = np.minimum(hypergeom.cdf(events, *margins), hypergeom.sf(events - 1, *margins))
    return np.nan_to_num(np.minimum(1, 2 * smaller_tail), nan=1.0)


def holm(p_values: pd.Series, *families: pd.Series) -> pd.Series:
    """Holm's adjusted p-values, within each combination of `families` if any is given. Nulls stay out of it."""
    from statsmodels.stats.multitest import multipletests

    values = p_values.to_numpy(float)
    adjusted = values.copy()
    members = p_values.groupby(list(families)).indices.values() if families else [np.arange(len(values))]
    # statsmodels collects garbage in every call, which takes a tenth of a second unless the heap is frozen.
    gc.freeze()
    for places in members:
        tested = places[~np.isnan(values[places])]
        if len(tested) > 1:
            adjusted[tested] = multipletests(values[tested], method="holm")[1]
    gc.unfreeze()
    return pd.Series(adjusted, p_values.index)
