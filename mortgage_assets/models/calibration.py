"""Map a model's log-odds to calibrated ones, strictly increasingly, so that no rank order is lost."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import logit

from mortgage_assets.models.folds import stratified_folds
from mortgage_assets.models.weights import evidence_weights
from mortgage_assets.stats.logistic import fit_logistic, with_intercept

SLOPE_PRIOR = 4.0
"""Pulls the slope toward 1 where there are few rows: a prior standard deviation of 0.5."""
MIN_SLOPE = 0.05
"""Even a model that ranks no better than chance keeps its order."""
ROWS_PER_STEP, MAX_STEPS = 25, 20
"""The isotonic curve has a step for every 25 rows of the rarer outcome, up to 20 steps."""
CHOICE_FOLDS = 4


@dataclass
class Calibration:
    """Straight lines between knots on the log-odds scale, continued beyond them at `slope`."""

    method: str
    slope: float
    x: list[float]
    y: list[float]

    def __call__(self, margin: np.ndarray) -> np.ndarray:
        beyond = margin - np.minimum(np.maximum(margin, self.x[0]), self.x[-1])
        return np.asarray(np.interp(margin, self.x, self.y) + self.slope * beyond)


UNCALIBRATED = Calibration("none", 1.0, [0.0], [0.0])


def _level_shift(log_odds: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """What to add to the log-odds for their mean probability to be the bad rate."""
    coefficients, _ = fit_logistic(np.ones((len(y), 1)), y, weights, offset=log_odds)
    return float(coefficients[0])


def platt(margin: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Calibration:
    """A straight line in log-odds."""
    center = float(np.average(margin, weights=weights))
    (_, extra_slope), _ = fit_logistic(with_intercept(margin - center), y, weights, [0, SLOPE_PRIOR], offset=margin)
    slope = max(MIN_SLOPE, 1 + float(extra_slope))
    return Calibration("platt", slope, [center], [_level_shift(slope * (margin - center), y, weights)])


def isotonic(margin: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Calibration:
    """Isotonic regression on quantile bins, joined through the centers of its steps."""
    steps = int(np.clip(min(y.sum(), (~y).sum()) // ROWS_PER_STEP, 2, MAX_STEPS))
    edges = np.quantile(margin, np.arange(1, steps) / steps)
    _, step = np.unique(np.searchsorted(edges, margin), return_inverse=True)
    rows = np.bincount(step, weights)
    bad_rates = (np.bincount(step, weights * y) + 0.25) / (rows + 0.5)  # Never 0 or 1.
    fit = isotonic_regression(bad_rates, weights=rows)
    starts = fit.blocks[:-1]
    centers = np.add.reduceat(np.bincount(step, weights * margin), starts) / fit.weights
    levels = logit(fit.x[starts]) + 1e-6 * np.arange(len(centers))  # Strictly rising.
    curve = Calibration("isotonic", platt(margin, y, weights).slope, centers.tolist(), levels.tolist())
    return replace(curve, y=(levels + _level_shift(curve(margin), y, weights)).tolist())


def _isotonic_is_better(margin: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int) -> bool:
    """Whether its cross-validated log loss beats the straight line's by a standard error."""
    if min(y.sum(), (~y).sum()) < 4 * ROWS_PER_STEP:  # Too few steps to trace a curve.
        return False
    fold = stratified_folds(y, CHOICE_FOLDS, seed)
    gain = np.zeros(len(y))
    for number in range(CHOICE_FOLDS):
        held = fold == number
        line = platt(margin[~held], y[~held], weights[~held])(margin[held])
        curve = isotonic(margin[~held], y[~held], weights[~held])(margin[held])
        gain[held] = np.logaddexp(0, line) - np.logaddexp(0, curve) - y[held] * (line - curve)
    gain *= weights
    return bool(gain.mean() > gain.std() / np.sqrt(len(y)))


def calibrate(
    margin: np.ndarray, y: np.ndarray, method: str, seed: int, weights: np.ndarray | None = None
) -> Calibration:
    """Fit a calibration.

    Args:
        margin: Log-odds from fits that did not see these rows.
        y: True where the outcome is bad.
        method: `platt`, `isotonic`, or `auto` for isotonic only where it is shown to be better.
        seed: For the folds of `auto`.
        weights: Sampling weights, in any unit.
    """
    weights = evidence_weights(y, weights)
    counted = weights > 0
    margin, y, weights = margin[counted], y[counted], weights[counted]
    if method == "isotonic" or (method == "auto" and _isotonic_is_better(margin, y, weights, seed)):
        return isotonic(margin, y, weights)
    return platt(margin, y, weights)
