"""Map a model's log-odds to calibrated ones, strictly increasingly, so that no rank order is lost."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import logit

from mortgage_assets.models.boosting.tuning import stratified_folds
from mortgage_assets.stats.logistic import fit_logistic, with_intercept

SLOPE_PRIOR = 4.0
"""Pulls the slope towards 1 where there are few rows: a prior standard deviation of 0.5."""


@dataclass
class Calibration:
    """Straight lines between knots on the log-odds scale, continued beyond them at `slope`."""

    method: str
    slope: float
    x: list[float]
    y: list[float]

    def __call__(self, margin: np.ndarray) -> np.ndarray:
        return np.asarray(
            np.interp(margin, self.x, self.y) + self.slope * (margin - margin.clip(self.x[0], self.x[-1]))
        )


def platt(margin: np.ndarray, y: np.ndarray) -> Calibration:
    centre = float(margin.mean())
    extra = fit_logistic(with_intercept(margin - centre), y, l2=[0, SLOPE_PRIOR], offset=margin)[0][1]
    slope = max(0.05, 1 + float(extra))
    level = fit_logistic(np.ones((len(y), 1)), y, offset=slope * (margin - centre))[0][0]
    return Calibration("platt", slope, [centre], [float(level)])


def isotonic(margin: np.ndarray, y: np.ndarray) -> Calibration:
    """Isotonic regression on up to 20 quantile bins, joined through the centres of its steps."""
    line = platt(margin, y)
    bins = int(np.clip(min(y.sum(), (~y).sum()) // 25, 2, 20))
    index = np.unique(np.searchsorted(np.quantile(margin, np.arange(1, bins) / bins), margin), return_inverse=True)[1]
    rows = np.bincount(index)
    fit = isotonic_regression((np.bincount(index, y) + 0.25) / (rows + 0.5), weights=rows)
    centres = np.add.reduceat(np.bincount(index, margin), fit.blocks[:-1]) / fit.weights
    levels = logit(fit.x[fit.blocks[:-1]]) + 1e-6 * np.arange(len(centres))
    curve = Calibration("isotonic", line.slope, centres.tolist(), levels.tolist())
    curve.y = (levels + fit_logistic(np.ones((len(y), 1)), y, offset=curve(margin))[0][0]).tolist()
    return curve


def calibrate(margin: np.ndarray, y: np.ndarray, method: str, seed: int) -> Calibration:
    """On `auto`, isotonic must beat Platt's cross-validated log loss by a standard error."""
    if method == "auto":
        fold, gain = stratified_folds(y, 4, seed), np.zeros(len(y))
        for held in (fold == k for k in range(4)):
            line, curve = (fit(margin[~held], y[~held])(margin[held]) for fit in (platt, isotonic))
            gain[held] = np.logaddexp(0, line) - np.logaddexp(0, curve) - y[held] * (line - curve)
        method = "isotonic" if gain.mean() > gain.std() / np.sqrt(len(y)) else "platt"
    return (isotonic if method == "isotonic" else platt)(margin, y)
