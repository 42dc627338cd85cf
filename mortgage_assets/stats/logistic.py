"""Logistic regression by Newton's method, with weights, an offset and the covariance of the estimates."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from mortgage_assets.compiled import compiled

CHUNK_ROWS = 1 << 16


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


def fit_logistic(
    X: Any, y: np.ndarray, n: Any = 1.0, l2: Any = 0.0, offset: Any = 0.0, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and their covariance. Row i stands for `n[i]` trials of which the share `y[i]` are events.

    X has its own column of ones if an intercept is wanted; `l2` is one penalty or one for each column.
    """
    rows, width = X.shape
    y, n, offset = (np.broadcast_to(np.asarray(values, float), rows) for values in (y, n, offset))
    penalty = np.broadcast_to(np.asarray(l2, float) + 1e-9, width)
    chunks = [(X[i : i + CHUNK_ROWS], slice(i, i + CHUNK_ROWS)) for i in range(0, rows, CHUNK_ROWS)]
    beta, step, best = np.zeros(width) if start is None else start, np.zeros(width), np.inf
    for _ in range(100):
        loss, gradient, hessian = penalty @ beta**2 / 2, penalty * beta, np.diag(penalty)
        for part, at in chunks:
            z = part @ beta + offset[at]
            p = expit(z)
            loss += n[at] @ (np.maximum(z, 0) - np.log(np.maximum(p, 1 - p)) - y[at] * z)
            gradient = gradient + part.T @ (n[at] * (p - y[at]))
            hessian += weighted_gram(part, n[at] * p * (1 - p))
        if loss > best + 1e-9 * abs(best):  # The step overshot: go back half of it.
            step /= 2
            beta = beta + step
            continue
        best, step = loss, np.linalg.solve(hessian, gradient)
        beta = beta - step
        if gradient @ step < 1e-5:
            break
    return beta, np.linalg.inv(hessian)


def with_intercept(*columns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(columns[0])), *columns])
