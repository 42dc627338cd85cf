"""Linear splines, and penalized fits whose coefficients can be held to one sign."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit, logit

MOST_STEPS = 50
TOLERANCE = 1e-6
"""The fit ends when a step gains less log-likelihood than this."""


def ramps(values: np.ndarray, knots: tuple[float, ...]) -> np.ndarray:
    """How far each value has come through each span between knots.

    A column's coefficient is the spline's slope in that span. The spline is flat beyond the outer knots, and it is
    monotone if all its slopes have one sign.
    """
    edges = np.asarray(knots, float)
    # Built a column at a time in memory, which is several times quicker for so few columns.
    return np.clip(np.asarray(values, float) - edges[:-1, None], 0, np.diff(edges)[:, None]).T


def _minimize_quadratic(hessian: np.ndarray, target: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The b that minimizes b'Hb/2 - target'b, where a sign of 1 holds b >= 0 and a sign of -1 holds b <= 0."""
    root = cholesky(hessian)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    solution = lsq_linear(root, solve_triangular(root, target, trans="T"), bounds, method="bvls").x
    return np.clip(solution, *bounds)


def fit_least_squares(
    design: np.ndarray, outcome: np.ndarray, weights: np.ndarray, penalty: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Weighted least squares.

    Args:
        design: Rows by coefficients.
        outcome: A number for each row.
        weights: Each row's precision.
        penalty: The coefficients' prior precision matrix.
        signs: For each coefficient 1, -1, or 0 if it is free.
    """
    weighted = design.T * weights
    return _minimize_quadratic(weighted @ design + penalty, weighted @ outcome, signs)


def fit_logit(
    design: np.ndarray, outcome: np.ndarray, weights: np.ndarray, penalty: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Logistic regression by Newton's method, with the arguments of `fit_least_squares`.

    The first column is the intercept, and a row's weight is the number of rows that it stands for.
    """

    def cost(coefficients: np.ndarray) -> float:
        margin = design @ coefficients
        return float(weights @ (np.logaddexp(0, margin) - outcome * margin) + coefficients @ penalty @ coefficients / 2)

    best = np.zeros(design.shape[1])
    best[0] = logit(np.average(outcome, weights=weights))
    best_cost = cost(best)
    for _ in range(MOST_STEPS):
        probability = expit(design @ best)
        scaled = design * np.sqrt(weights * probability * (1 - probability))[:, None]
        curvature = scaled.T @ scaled
        target = curvature @ best + design.T @ (weights * (outcome - probability))
        step = _minimize_quadratic(curvature + penalty, target, signs) - best
        while (new_cost := cost(best + step)) > best_cost + TOLERANCE:
            step /= 2
        best += step
        if best_cost - new_cost < TOLERANCE * max(1, abs(new_cost)) ** 0.5:
            break
        best_cost = new_cost
    return best


def censoring_weights(durations: np.ndarray, time_allowed: np.ndarray, weights: np.ndarray, most: float) -> np.ndarray:
    """Weights that let finished spells stand for the slower ones that have not finished yet.

    Args:
        durations: The length of each finished spell.
        time_allowed: For every spell, finished or not, the time from its start to the end of the data.
        weights: The number of spells that each of the latter stands for.
        most: The largest weight.

    Returns:
        For each finished spell, one over the share of all spells that began early enough to show such a length.
    """
    if not len(time_allowed):
        return np.ones(len(durations))
    order = np.argsort(time_allowed)
    share_below = np.append(0, np.cumsum(weights[order])) / weights.sum()
    share_visible = 1 - share_below[np.searchsorted(time_allowed[order], durations)]
    return 1 / np.maximum(share_visible, 1 / most)
