"""Groups' mean outcomes when each row has only a probability of belonging to each group.

The weighted estimate is right if the outcome is unrelated to race given name and place, and usually understates a gap
(Chen, Kallus, Mao, Svacha and Udell 2019). The linear one is right if the outcome is unrelated to name and place given
race, and overstates a gap if place matters. Neither is safe alone, so they are reported as a range.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Contrast:
    """A gap or a ratio between two groups, with a 95% interval and a two-sided test of no difference."""

    value: float
    standard_error: float
    low: float
    high: float
    p_value: float


def _contrast(value: float, variance: float, no_difference: float) -> Contrast:
    error = float(np.sqrt(np.maximum(variance, 0)))
    margin = norm.ppf((1 + CONFIDENCE) / 2) * error
    p_value = 2 * norm.sf(abs(value - no_difference) / error) if error > 0 else np.nan
    return Contrast(float(value), error, float(value - margin), float(value + margin), float(p_value))


@dataclass(frozen=True)
class Estimate:
    rates: np.ndarray
    """Each group's mean outcome; NaN where it cannot be estimated."""
    covariance: np.ndarray
    """Robust to unequal variances."""

    def _variance(self, group: int, control: int, slopes: list[float]) -> float:
        pair = [group, control]
        return float(np.array(slopes) @ self.covariance[np.ix_(pair, pair)] @ np.array(slopes))

    def gap(self, group: int, control: int) -> Contrast:
        """The group's rate less the control group's. Groups are given by position."""
        return _contrast(self.rates[group] - self.rates[control], self._variance(group, control, [1, -1]), 0)

    def ratio(self, group: int, control: int) -> Contrast:
        """The group's rate over the control group's, with its error by the delta method."""
        base = self.rates[control] if self.rates[control] > 0 else np.nan
        ratio = self.rates[group] / base
        return _contrast(ratio, self._variance(group, control, [1 / base, -ratio / base]), 1)


@dataclass(frozen=True)
class ProxiedRates:
    sizes: np.ndarray
    """The expected number of rows in each group."""
    weighted: Estimate
    linear: Estimate
    """Its rates can fall outside 0 to 1."""
    coverage: float
    """The share of rows that had probabilities, an outcome and all controls."""

    def gap_range(self, group: int, control: int) -> tuple[float, float]:
        """The two estimates of a gap, the lower first."""
        lower, higher = np.sort([self.weighted.gap(group, control).value, self.linear.gap(group, control).value])
        return float(lower), float(higher)


def proxied_rates(
    probabilities: ArrayLike, outcome: ArrayLike, weights: ArrayLike | None = None, controls: ArrayLike | None = None
) -> ProxiedRates:
    """Estimate each group's mean outcome in both ways. Rows with any NaN are left out.

    Args:
        probabilities: A row for each person and a column for each group. Rows sum to 1.
        outcome: 0 or 1, or an amount such as a price.
        weights: Sampling weights.
        controls: Numeric columns to hold at their means. The linear estimate fits them beside the probabilities, and
            the weighted one averages the outcome less that fit, taking the fit as known.
    """
    shares, values = np.asarray(probabilities, float), np.asarray(outcome, float)
    row_weights = np.ones(len(values)) if weights is None else np.asarray(weights, float)
    held = np.empty((len(values), 0)) if controls is None else np.column_stack([np.asarray(controls, float)])
    is_known = np.isfinite(np.column_stack([shares, values, held])).all(axis=1) & (row_weights > 0)
    shares, values, row_weights, held = shares[is_known], values[is_known], row_weights[is_known], held[is_known]
    if not is_known.any():
        return ProxiedRates(shares.sum(axis=0), _unknown(shares.shape[1]), _unknown(shares.shape[1]), 0.0)
    held = held - np.average(held, axis=0, weights=row_weights) if held.size else held
    linear, explained = _linear(shares, values, row_weights, held)
    weighted = _weighted(shares, values - explained, row_weights)
    return ProxiedRates(shares.sum(axis=0), weighted, linear, float(is_known.mean()))


def _unknown(groups: int) -> Estimate:
    return Estimate(np.full(groups, np.nan), np.full((groups, groups), np.nan))


def _weighted(shares: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Estimate:
    """Sum of probability x outcome over sum of probability, with the linearized covariance of such ratios."""
    mass = shares * weights[:, None]
    totals = np.where(mass.any(axis=0), mass.sum(axis=0), np.nan)
    rates = values @ mass / totals
    influence = mass * (values[:, None] - rates) / totals
    return Estimate(rates, influence.T @ influence)


def _linear(
    shares: np.ndarray, values: np.ndarray, weights: np.ndarray, controls: np.ndarray
) -> tuple[Estimate, np.ndarray]:
    """Least squares on the probabilities without an intercept, and what the controls explain of each outcome."""
    from statsmodels.regression.linear_model import WLS

    present = np.flatnonzero(shares.any(axis=0))
    design = np.column_stack([shares[:, present], controls])
    fit = WLS(values, design, weights=weights, hasconst=True).fit(cov_type="HC0")
    estimate = _unknown(shares.shape[1])
    count = len(present)
    # If everyone has the same probabilities, or the controls determine them, the groups cannot be told apart.
    rank_of_controls = np.linalg.matrix_rank(controls) if controls.size else 0
    if np.linalg.matrix_rank(design) == count + rank_of_controls < len(values):
        estimate.rates[present] = fit.params[:count]
        estimate.covariance[np.ix_(present, present)] = fit.cov_params()[:count, :count]
    return estimate, controls @ fit.params[count:]
