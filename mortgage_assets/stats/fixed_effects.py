"""Least squares and logistic regression with an intercept for every stratum, such as every lender.

The intercepts are absorbed exactly (Frisch-Waugh-Lovell), so thousands of them cost next to nothing. A second set of
fixed effects, such as markets, is an ordinary category of the design.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mortgage_assets.compiled import compiled
from mortgage_assets.stats.design import Design, NormalEquations

SMALL_STRATUM_ROWS = 100
"""An intercept fitted on T rows inflates a logit's coefficients by about 1/T (the incidental-parameter bias), and
doubles them at T = 2. Up to this size the intercept is conditioned out instead, which leaves at most about 1%."""
LEAST_PENALTY = 1e-7
"""Keeps the equations solvable when one column repeats another."""
TOLERANCE = 1e-4
"""Newton's method stops when a step would gain less log-likelihood than about this."""
MOST_ITERATIONS = 60
CERTAIN_LOG_ODDS = 30.0
"""Stands for the infinite intercept of a stratum in which every row has the same outcome."""


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray
    errors: np.ndarray
    """Standard errors: NaN for a column whose error was not asked for, and infinite for one without an estimate."""
    intercepts: np.ndarray
    """One for each stratum."""


@dataclass(frozen=True)
class _Solution:
    sums: NormalEquations
    step: np.ndarray
    intercept_step: np.ndarray
    inverse: np.ndarray
    gain: float


def _solve(sums: NormalEquations, penalty: np.ndarray, coefficients: np.ndarray) -> _Solution:
    """One Newton step, with the strata eliminated by their Schur complement."""
    scaled = sums.stratum_sums / np.sqrt(np.maximum(sums.stratum_weights, 1e-12))[:, None]
    information = sums.gram - scaled.T @ scaled + np.diag(penalty)
    own_step = sums.per_stratum_weight(sums.stratum_scores)
    score = sums.score - own_step @ sums.stratum_sums - penalty * coefficients
    inverse = np.linalg.inv(information)
    step = inverse @ score
    gain = float(score @ step + sums.stratum_scores @ own_step)
    return _Solution(sums, step, own_step - sums.per_stratum_weight(sums.stratum_sums @ step), inverse, gain)


def _robust_variances(solution: _Solution, squares: NormalEquations, columns: Sequence[int] | None) -> np.ndarray:
    """The sandwich's diagonal at these columns. `squares` has the sums weighted by squared weighted residuals.

    A row's influence on a coefficient is its columns times `bread`, less the mean of that over its stratum.
    """
    chosen = slice(None) if columns is None else list(columns)
    bread = solution.inverse[:, chosen]
    means = solution.sums.per_stratum_weight(solution.sums.stratum_sums @ bread)
    variances = np.full(len(bread), np.nan)
    variances[chosen] = (
        (bread * (squares.gram @ bread)).sum(axis=0)
        - 2 * (means * (squares.stratum_sums @ bread)).sum(axis=0)
        + squares.stratum_weights @ means**2
    )
    return variances.clip(0)


def _weights_of(weights: np.ndarray | None, rows: slice, size: int) -> np.ndarray:
    return np.ones(size) if weights is None else weights[rows].astype(float)


def least_squares(
    design: Design, y: np.ndarray, weights: np.ndarray | None = None, errors_of: Sequence[int] | None = None
) -> Fit:
    """Fit a linear regression, with heteroskedasticity-robust (HC1) errors.

    Args:
        design: The columns and strata.
        y: The outcome of each row.
        weights: Sampling weights, with a mean of about 1.
        errors_of: The columns whose errors are wanted; by default all. With none, a pass over the rows is saved.
    """
    sums = NormalEquations(design)
    for rows, part in design.chunks():
        weight = _weights_of(weights, rows, len(part))
        sums.add(part, weight, weight * y[rows])
    # In proportion to each column's own sum of squares, so that rounding cannot swamp it in a large table.
    penalty = LEAST_PENALTY + 1e-10 * np.diag(sums.gram)
    solution = _solve(sums, penalty, np.zeros(design.width))
    if errors_of is not None and not len(errors_of):
        return Fit(solution.step, np.full(design.width, np.nan), solution.intercept_step)

    squares = NormalEquations(design)
    for rows, part in design.chunks():
        residuals = y[rows] - part.predict(solution.step, solution.intercept_step)
        squares.add(part, (_weights_of(weights, rows, len(part)) * residuals) ** 2, np.zeros(len(part)))
    rank = round(design.width - np.diag(solution.inverse) @ penalty)
    freedom = len(design) - rank - np.count_nonzero(sums.stratum_weights)
    variances = _robust_variances(solution, squares, errors_of) * (len(design) / freedom if freedom > 0 else np.nan)
    # A column that the others determine has no estimate, however small its residuals are.
    is_undetermined = np.diag(solution.inverse) * penalty > 0.01
    variances[is_undetermined] = np.inf
    return Fit(solution.step, np.sqrt(variances), solution.intercept_step)


class _Likelihood:
    """A logit's likelihood: ordinary in large strata, and conditional on the number of events in small ones."""

    def __init__(self, design: Design, y: np.ndarray, weights: np.ndarray | None, small_rows: int) -> None:
        self.design = design
        self.y = y
        self.weights = weights
        sizes = np.zeros(design.stratum_count)
        self.events = np.zeros(design.stratum_count)
        for rows, part in design.chunks():
            sizes += np.bincount(part.strata, minlength=design.stratum_count)
            self.events += np.bincount(part.strata, y[rows], design.stratum_count)
        self.sizes = sizes
        self.is_informative = (self.events > 0) & (self.events < sizes)
        # The conditional likelihood has no weighted form.
        self.is_small = self.is_informative & (sizes <= small_rows) & (weights is None)
        self.is_large = self.is_informative & ~self.is_small
        chosen = np.flatnonzero(self.is_small[design.strata])
        chosen = chosen[np.argsort(design.strata[chosen], kind="stable")]
        self.small = design.take(chosen)
        self.small_y = y[chosen].astype(float)

    def evaluate(self, coefficients: np.ndarray, intercepts: np.ndarray) -> tuple[float, NormalEquations]:
        """The negative log-likelihood and the equations of the next step."""
        sums = NormalEquations(self.design)
        loss = 0.0
        for rows, part in self.design.chunks():
            weight = _weights_of(self.weights, rows, len(part)) * self.is_large[part.strata]
            log_odds = part.predict(coefficients, intercepts)
            p = expit(log_odds)
            loss += weight @ _losses(log_odds, p, self.y[rows])
            sums.add(part, weight * p * (1 - p), weight * (self.y[rows] - p))
        if len(self.small):
            log_odds = self.small.predict(coefficients, intercepts)
            p = expit(log_odds)
            sizes = self.sizes[self.is_small].astype(np.int64)
            given_total, log_chance = _given_totals(p, sizes, self.events[self.is_small].astype(np.int64))
            loss += _losses(log_odds, p, self.small_y).sum() + log_chance
            # Hajek's (1964) approximation to the conditional information, which is exact for pairs.
            information = given_total * (1 - given_total) * np.repeat(sizes / (sizes - 1), sizes)
            sums.add(self.small, information, self.small_y - given_total)
        return loss, sums

    def settle_intercepts(self, coefficients: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """Intercepts at which every stratum's expected events equal its actual ones."""
        settled = intercepts.copy()
        strata = self.small.strata
        for _ in range(MOST_ITERATIONS):
            p = expit(self.small.predict(coefficients, settled))
            shortfall = np.bincount(strata, self.small_y - p, len(settled))
            if np.abs(shortfall).max() < TOLERANCE:
                break
            settled += (shortfall / (np.bincount(strata, p * (1 - p), len(settled)) + 1e-12)).clip(-1, 1)
        certain = np.where(self.events > 0, CERTAIN_LOG_ODDS, -CERTAIN_LOG_ODDS)
        return np.where(self.is_informative, settled, certain)

    def squares(self, coefficients: np.ndarray, intercepts: np.ndarray) -> NormalEquations:
        squares = NormalEquations(self.design)
        for rows, part in self.design.chunks():
            residuals = self.y[rows] - expit(part.predict(coefficients, intercepts))
            squares.add(part, (_weights_of(self.weights, rows, len(part)) * residuals) ** 2, np.zeros(len(part)))
        return squares


def _losses(log_odds: np.ndarray, p: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's negative log-likelihood, in a form that cannot overflow."""
    return np.asarray(np.maximum(log_odds, 0) - np.log(np.maximum(p, 1 - p)) - y * log_odds)


@compiled()
def _given_totals(p: np.ndarray, sizes: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, float]:
    """Each row's chance of an event given its stratum's total, and the log of the chance of all those totals."""
    given_total = np.empty(len(p))
    log_chance = 0.0
    start = 0
    for stratum in range(len(sizes)):
        size = sizes[stratum]
        total = totals[stratum]
        own = p[start : start + size]
        # before[i, k] is the chance of k events in the rows before i; after[i, k] in the rows from i on.
        before = np.zeros((size + 1, total + 1))
        after = np.zeros((size + 1, total + 1))
        before[0, 0] = 1.0
        after[size, 0] = 1.0
        for i in range(size):
            j = size - 1 - i
            for k in range(total + 1):
                before[i + 1, k] = before[i, k] * (1 - own[i])
                after[j, k] = after[j + 1, k] * (1 - own[j])
                if k > 0:
                    before[i + 1, k] += before[i, k - 1] * own[i]
                    after[j, k] += after[j + 1, k - 1] * own[j]
        chance = max(before[size, total], 1e-300)
        for i in range(size):
            others = 0.0
            for k in range(total):
                others += before[i, k] * after[i + 1, total - 1 - k]
            given_total[start + i] = own[i] * others / chance
        log_chance += np.log(chance)
        start += size
    return given_total, log_chance


def logistic(
    design: Design,
    y: np.ndarray,
    weights: np.ndarray | None = None,
    penalty: np.ndarray | float = 0.0,
    small_rows: int = SMALL_STRATUM_ROWS,
) -> Fit:
    """Fit a logistic regression by Newton's method.

    Args:
        design: The columns and strata. A stratum with a single outcome carries no information.
        y: Whether each row is an event.
        weights: Sampling weights, with a mean of about 1. With them the errors are robust ones.
        penalty: A ridge penalty, or one for each column.
        small_rows: Strata of up to this many rows enter by their conditional likelihood (Chamberlain 1980).
    """
    likelihood = _Likelihood(design, y, weights, small_rows)
    ridge = np.broadcast_to(np.asarray(penalty, float) + LEAST_PENALTY, design.width)
    coefficients = np.zeros(design.width)
    intercepts = logit((likelihood.events + 0.5) / (likelihood.sizes + 1))
    loss, sums = likelihood.evaluate(coefficients, intercepts)
    solution = _solve(sums, ridge, coefficients)
    length = 1.0
    for _ in range(MOST_ITERATIONS):
        if solution.gain < TOLERANCE:
            break
        tried = coefficients + length * solution.step
        # The quadratic model is poor far from a stratum's intercept, and a wild one would take long to come back.
        tried_intercepts = intercepts + (length * solution.intercept_step).clip(-10, 10)
        tried_loss, sums = likelihood.evaluate(tried, tried_intercepts)
        tried_loss += ridge @ tried**2 / 2
        if tried_loss > loss:
            length /= 2
            continue
        coefficients = tried
        intercepts = tried_intercepts
        loss = tried_loss
        length = 1.0
        solution = _solve(sums, ridge, coefficients)
    if solution.gain >= TOLERANCE:  # It did not converge, so no interval can be trusted.
        return Fit(coefficients, np.full(design.width, np.inf), intercepts)
    coefficients = coefficients + solution.step
    intercepts = likelihood.settle_intercepts(coefficients, intercepts + solution.intercept_step.clip(-1, 1))
    variances = np.diag(solution.inverse).clip(0)
    if weights is not None:
        from_penalty = solution.inverse**2 @ ridge
        variances = _robust_variances(solution, likelihood.squares(coefficients, intercepts), None) + from_penalty
    return Fit(coefficients, np.sqrt(variances), intercepts)
