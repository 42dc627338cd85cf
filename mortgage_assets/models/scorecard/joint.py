"""Fit every bin's value together, starting from the WOE regression.

The loss is minus the log-likelihood, plus a ridge toward the start, plus any penalty. A shaped feature's values are
written as a level and steps that may not be negative, so each iteration is a nonnegative least-squares problem. The
curvature is exact at the start and is updated by BFGS, which also learns that of a penalty.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit

from mortgage_assets.compiled import compiled
from mortgage_assets.models.estimator import Penalty
from mortgage_assets.models.scorecard.binning import Binned, Outcomes
from mortgage_assets.models.scorecard.regression import WORTHLESS, Fit
from mortgage_assets.stats.logistic import log_loss_sum, solve_logistic

MAX_ITERATIONS = 200
TOLERANCE = 0.01
"""The log-likelihood that one more step would gain. No value is then off by a seventh of its standard error."""
SUFFICIENT_DECREASE, MAX_HALVINGS = 1e-4, 30
"""Armijo's rule for the length of a step."""
NUISANCE_RIDGE = 1.0
"""Keeps the term finite where every gap has the same outcome."""
NO_BOUND = -100.0
"""A lower bound in log-odds that is never reached, for the parameters that are free."""


@compiled()
def _sum_by_row(index: np.ndarray, first_bin: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`index` [feature, row] is each row's bin, and `first_bin` where a feature's bins start among all."""
    sums = np.zeros(index.shape[1])
    for feature in range(len(index)):
        own = values[first_bin[feature] :]
        for row in range(index.shape[1]):
            sums[row] += own[index[feature, row]]
    return sums


@compiled()
def _sum_by_bin(index: np.ndarray, first_bin: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    sums = np.zeros(first_bin[-1])
    for row in range(index.shape[1]):
        for feature in range(len(index)):
            sums[first_bin[feature] + index[feature, row]] += amounts[row]
    return sums


@compiled()
def _sum_by_pair_of_bins(index: np.ndarray, first_bin: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """The lower triangle only."""
    sums = np.zeros((first_bin[-1], first_bin[-1]))
    bins = np.empty(len(index), np.uint64)
    for row in range(index.shape[1]):
        for feature in range(len(index)):
            bins[feature] = first_bin[feature] + index[feature, row]
            for earlier in range(feature + 1):
                sums[bins[feature], bins[earlier]] += amounts[row]
    return sums


@dataclass
class _Block:
    """One feature's bin values as `basis @ parameters + constant`."""

    basis: np.ndarray
    constant: np.ndarray
    lower_bounds: np.ndarray
    start: np.ndarray
    """The parameters to start from."""
    target: np.ndarray
    """The values that the ridge pulls toward."""
    is_pulled: np.ndarray
    nuisance: np.ndarray
    """Like `basis`, for what is added to a bin's value while fitting and never when scoring."""


def _step_signs(binned: Binned) -> np.ndarray:
    """Whether the value must rise (1) or fall (-1) from each ordinary bin to the next. Empty if they are free."""
    bins = binned.bins
    woe_steps = np.diff(bins.woe[: bins.ordinary])
    if bins.groups is not None:
        return np.zeros(0)
    if binned.feature.direction:
        return np.full(len(woe_steps), -binned.feature.direction)
    if bins.shape in ("rising", "falling"):
        return np.full(len(woe_steps), -1 if bins.shape == "rising" else 1)
    if bins.shape in ("peak", "valley"):
        away = 1 if bins.shape == "peak" else -1  # The value is lowest where risk peaks.
        turn = np.argmin(away * np.array(bins.woe[: bins.ordinary]))
        return np.where(np.arange(len(woe_steps)) < turn, -away, away)
    return np.zeros(0)


def _block(binned: Binned, target: np.ndarray) -> _Block:
    bins = binned.bins
    signs = _step_signs(binned)
    steps = slice(1, len(signs) + 1)
    basis, start = np.eye(bins.size), target.copy()
    lower_bounds = np.full(bins.size, NO_BOUND)
    has_parameter = binned.is_learned
    if len(signs):
        basis[: bins.ordinary, : bins.ordinary] = np.tril(np.tile([1, *signs], (bins.ordinary, 1)))
        start[steps] = np.maximum(0, signs * np.diff(target[: bins.ordinary]))
        lower_bounds[steps] = 0
        has_parameter[: bins.ordinary] = True
    # A neutral bin has no say: it moves with the mean of the others.
    shares = np.add(*bins.weighted_counts) * has_parameter
    shares /= shares.sum()
    basis[~has_parameter] = shares @ basis
    constant = np.where(has_parameter, 0, -shares @ target)
    is_pulled = has_parameter.copy()
    nuisance = np.zeros_like(basis)
    if not binned.feature.learn_missing and bins.good[bins.missing] + bins.bad[bins.missing]:
        # Gaps that follow from the outcome would drag that mean, so a term that is then discarded absorbs their risk.
        nuisance[bins.missing, bins.missing] = 1
        has_parameter[bins.missing] = True
    return _Block(
        basis[:, has_parameter],
        constant,
        lower_bounds[has_parameter],
        start[has_parameter],
        target,
        is_pulled,
        nuisance[:, has_parameter],
    )


class _Problem:
    """The loss as a function of all parameters. The intercept comes first, as a feature with one bin."""

    def __init__(self, features: list[Binned], outcomes: Outcomes, start: Fit, ridge: float) -> None:
        intercept = np.array([start.intercept])
        zero = np.zeros(1)
        blocks = [_Block(np.eye(1), zero, zero + NO_BOUND, intercept, intercept, zero.astype(bool), np.diag(zero))]
        blocks += [_block(each, start.values.get(each.feature.name, np.zeros(each.bins.size))) for each in features]
        self.first_bin = np.cumsum([0, *(len(block.target) for block in blocks)])
        self.start = np.concatenate([block.start for block in blocks])
        self.lower_bounds = np.concatenate([block.lower_bounds for block in blocks])
        self._basis = block_diag(*(block.basis for block in blocks))
        self._nuisance = block_diag(*(block.nuisance for block in blocks))
        self._constant = np.concatenate([block.constant for block in blocks])
        self._target = np.concatenate([block.target for block in blocks])
        self._ridge = ridge * np.concatenate([block.is_pulled for block in blocks])
        self._is_good = (~outcomes.is_bad).astype(float)
        self._weights = np.ones(len(self._is_good)) if outcomes.weights is None else outcomes.weights
        only_bin = np.zeros(len(self._is_good), np.int16)
        self._index = np.array([only_bin, *(binned.index for binned in features)]).view(np.uint16)
        self.penalty: Penalty | None = None

    def values(self, parameters: np.ndarray) -> np.ndarray:
        return np.asarray(self._basis @ parameters + self._constant)

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(_sum_by_row(self._index, self.first_bin, values))

    def loss_and_gradient(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        values, nuisance = self.values(parameters), self._nuisance @ parameters
        log_odds = self.log_odds(values + nuisance)
        probability = expit(log_odds)
        loss = log_loss_sum(log_odds, probability, self._is_good, self._weights)
        by_bin = _sum_by_bin(self._index, self.first_bin, self._weights * (probability - self._is_good))
        pull = self._ridge * (values - self._target)
        loss += (pull @ (values - self._target) + NUISANCE_RIDGE * nuisance @ nuisance) / 2
        by_value, by_nuisance = by_bin + pull, by_bin + NUISANCE_RIDGE * nuisance
        if self.penalty is not None:  # It speaks of the log-odds of bad, and of the mean loss.
            cost, by_margin = self.penalty(-self.log_odds(values))
            loss += self._weights.sum() * cost
            by_value -= _sum_by_bin(self._index, self.first_bin, self._weights.sum() * by_margin)
        return loss, by_value @ self._basis + by_nuisance @ self._nuisance

    def hessian(self, parameters: np.ndarray) -> np.ndarray:
        """Of the loss without the penalty."""
        both = self._basis + self._nuisance
        probability = expit(self.log_odds(both @ parameters + self._constant))
        lower = _sum_by_pair_of_bins(self._index, self.first_bin, self._weights * probability * (1 - probability))
        hessian = both.T @ (lower + np.tril(lower, -1).T) @ both + (self._basis.T * self._ridge) @ self._basis
        return np.asarray(hessian + np.diag(NUISANCE_RIDGE * self._nuisance.sum(axis=0) + 1e-6))

    def level_without_nuisance(self, values: np.ndarray) -> float:
        """What the intercept must gain for the mean probability to stay the bad rate once the nuisance is gone."""
        if not self._nuisance.any():
            return 0.0
        ones = np.ones((len(self._is_good), 1))
        return float(solve_logistic(ones, self._is_good, self._weights, offset=self.log_odds(values)).coefficients[0])


def _best_step(hessian: np.ndarray, gradient: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The step that minimizes the quadratic model, without lowering any parameter by more than its room."""
    root = cholesky(hessian)
    new_room, _ = nnls(root, root @ room - solve_triangular(root, gradient, trans="T"), maxiter=30 * len(room))
    return np.asarray(new_room - room)


def _minimize(problem: _Problem) -> tuple[np.ndarray, bool]:
    """The parameters, and whether they converged."""
    parameters = problem.start
    loss, gradient = problem.loss_and_gradient(parameters)
    hessian = problem.hessian(parameters)
    for _ in range(MAX_ITERATIONS):
        step = _best_step(hessian, gradient, parameters - problem.lower_bounds)
        if -gradient @ step < 2 * TOLERANCE:
            return parameters, True
        for _ in range(MAX_HALVINGS):
            new_loss, new_gradient = problem.loss_and_gradient(parameters + step)
            if new_loss <= loss + SUFFICIENT_DECREASE * gradient @ step:
                break
            step /= 2
        else:
            break
        change, expected = new_gradient - gradient, hessian @ step
        if change @ step > 0.01 * (expected @ step):  # A penalty need not be convex, but the model must stay so.
            hessian += np.outer(change, change) / (change @ step) - np.outer(expected, expected) / (expected @ step)
        parameters = np.maximum(parameters + step, problem.lower_bounds)
        loss, gradient = new_loss, new_gradient
    return parameters, False


class JointFitter:
    """Fit a value for each bin, holding every number to its direction or to the shape of its bad rates.

    Args:
        features: The features that passed the screen.
        outcomes: Their rows' outcomes.
        start: The WOE regression. A feature that it removed starts flat.
        ridge: The strength of the pull toward the start.
        least_span: The log-odds of one point. A feature whose values span less is removed.
    """

    def __init__(self, features: list[Binned], outcomes: Outcomes, start: Fit, ridge: float, least_span: float) -> None:
        self._problem = _Problem(features, outcomes, start, ridge)
        self._features = features
        self._least_span = least_span

    def fit(self, penalty: Penalty | None) -> Fit:
        """Fit with a further cost of the training rows' margins, starting where the last fit ended."""
        self._problem.penalty = penalty
        self._problem.start, has_converged = _minimize(self._problem)
        return _as_fit(self._problem, self._features, self._least_span, has_converged)


def _as_fit(problem: _Problem, features: list[Binned], least_span: float, has_converged: bool) -> Fit:
    all_values = problem.values(problem.start)
    intercept, *by_feature = np.split(all_values, problem.first_bin[1:-1])
    fit = Fit(float(intercept[0]) + problem.level_without_nuisance(all_values), {}, {}, has_converged)
    for binned, values in zip(features, by_feature, strict=True):
        rows = np.add(*binned.bins.weighted_counts)
        if np.ptp(values[binned.is_learned]) >= least_span:
            fit.values[binned.feature.name] = values.round(12)  # Equal neighbors stay equal.
        else:
            fit.intercept += float(np.average(values, weights=rows))
            fit.removed[binned.feature.name] = WORTHLESS + (
                ", unless its points ran against its bad rates" if len(_step_signs(binned)) else ""
            )
    return fit
