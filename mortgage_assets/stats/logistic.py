"""Logistic regression by Newton's method, with weights, an offset and the covariance of the estimates."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from mortgage_assets.compiled import compiled

CHUNK_ROWS = 1 << 16
MAX_ITERATIONS = 100
TOLERANCE = 1e-5
"""Twice the log-likelihood that one more step would gain."""


@compiled()
def _half_gram(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, weights: np.ndarray, width: int
) -> np.ndarray:
    """Each pair of a row's entries once. SciPy's product takes several times as long, to keep the result sparse."""
    half = np.zeros((width, width))
    for row in range(len(weights)):
        for i in range(starts[row], starts[row + 1]):
            sums, scaled = half[columns[i]], weights[row] * values[i]
            sums[columns[i]] += scaled * values[i] / 2
            for j in range(starts[row], i):
                sums[columns[j]] += scaled * values[j]
    return half


def weighted_gram(X: Any, weights: np.ndarray) -> np.ndarray:
    """X' diag(weights) X, for a dense or CSR X."""
    if sparse.issparse(X):
        half = _half_gram(X.indptr, X.indices, X.data.astype(float, copy=False), weights, X.shape[1])
        return half + half.T
    return np.asarray((X.T * weights.astype(X.dtype)) @ X, float)


class LogisticFit(NamedTuple):
    coefficients: np.ndarray
    covariance: np.ndarray
    has_converged: bool


def log_loss_sum(log_odds: np.ndarray, probability: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Minus the weighted log-likelihood, given `probability = expit(log_odds)`, without overflow."""
    softplus = np.maximum(log_odds, 0) - np.log(np.maximum(probability, 1 - probability))
    return float(weights @ (softplus - y * log_odds))


def solve_logistic(
    X: Any, y: np.ndarray, n: Any = 1.0, l2: Any = 0.0, offset: Any = 0.0, start: np.ndarray | None = None
) -> LogisticFit:
    """Fit a logistic regression.

    Args:
        X: Dense or CSR, with its own column of ones if an intercept is wanted.
        y: The share of each row's trials that are events.
        n: The trials that each row stands for, or its weight.
        l2: One penalty, or one for each column.
        offset: Added to each row's log-odds.
        start: The coefficients to start from; by default zeros.
    """
    rows, width = X.shape
    y, n, offset = (np.broadcast_to(np.asarray(values, float), rows) for values in (y, n, offset))
    penalty = np.broadcast_to(np.asarray(l2, float) + 1e-9, width)  # A trace of it keeps the Hessian invertible.
    spans = [slice(first, first + CHUNK_ROWS) for first in range(0, rows, CHUNK_ROWS)]
    chunks = [(X[span], span) for span in spans]
    coefficients = np.zeros(width) if start is None else start
    step = np.zeros(width)
    best_loss = np.inf
    for _ in range(MAX_ITERATIONS):
        loss = penalty @ coefficients**2 / 2
        gradient = penalty * coefficients
        hessian = np.diag(penalty)
        for chunk, span in chunks:
            log_odds = chunk @ coefficients + offset[span]
            probability = expit(log_odds)
            loss += log_loss_sum(log_odds, probability, y[span], n[span])
            gradient = gradient + chunk.T @ (n[span] * (probability - y[span]))
            hessian += weighted_gram(chunk, n[span] * probability * (1 - probability))
        if loss > best_loss + 1e-9 * abs(best_loss):  # The step overshot: go back half of it.
            step /= 2
            coefficients = coefficients + step
            continue
        best_loss = loss
        step = np.linalg.solve(hessian, gradient)
        coefficients = coefficients - step
        if gradient @ step < TOLERANCE:
            return LogisticFit(coefficients, np.linalg.inv(hessian), True)
    return LogisticFit(coefficients, np.linalg.inv(hessian), False)


def fit_logistic(
    X: Any, y: np.ndarray, n: Any = 1.0, l2: Any = 0.0, offset: Any = 0.0, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and covariance of `solve_logistic`, for a problem that is sure to converge."""
    fit = solve_logistic(X, y, n, l2, offset, start)
    return fit.coefficients, fit.covariance


def with_intercept(*columns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(columns[0])), *columns])
