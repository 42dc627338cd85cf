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
from mortgage_assets.stats.logistic import log_loss_sum

MAX_ITERATIONS = 200
TOLERANCE = 0.01
"""The log-likelihood that one more step would gain. No value is then off by a seventh of its standard error."""
SUFFICIENT_DECREASE, MAX_HALVINGS = 1e-4, 30
"""Armijo's rule for the length of a step."""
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
    # A neutral bin moves with the mean of the others, so that its own rows' outcomes can never set it apart.
    shares = np.add(*bins.weighted_counts) * has_parameter
    shares /= shares.sum()
    basis[~has_parameter] = shares @ basis
    constant = np.where(has_parameter, 0, -shares @ target)
    return _Block(
        basis[:, has_parameter], constant, lower_bounds[has_parameter], start[has_parameter], target, has_parameter
    )


class _Problem:
    """The loss as a function of all parameters. The intercept comes first, as a feature with one bin."""

    def __init__(
        self, features: list[Binned], outcomes: Outcomes, start: Fit, ridge: float, penalty: Penalty | None
    ) -> None:
        intercept = np.array([start.intercept])
        blocks = [_Block(np.eye(1), np.zeros(1), np.array([NO_BOUND]), intercept, intercept, np.array([False]))]
        blocks += [_block(each, start.values.get(each.feature.name, np.zeros(each.bins.size))) for each in features]
        self.first_bin = np.cumsum([0, *(len(block.target) for block in blocks)])
        self.start = np.concatenate([block.start for block in blocks])
        self.lower_bounds = np.concatenate([block.lower_bounds for block in blocks])
        self._basis = block_diag(*(block.basis for block in blocks))
        self._constant = np.concatenate([block.constant for block in blocks])
        self._target = np.concatenate([block.target for block in blocks])
        self._ridge = ridge * np.concatenate([block.is_pulled for block in blocks])
        self._is_good = (~outcomes.is_bad).astype(float)
        self._weights = np.ones(len(self._is_good)) if outcomes.weights is None else outcomes.weights
        only_bin = np.zeros(len(self._is_good), np.int16)
        self._index = np.array([only_bin, *(binned.index for binned in features)]).view(np.uint16)
        self._penalty = penalty

    def values(self, parameters: np.ndarray) -> np.ndarray:
        return np.asarray(self._basis @ parameters + self._constant)

    def loss_and_gradient(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        values = self.values(parameters)
        log_odds = _sum_by_row(self._index, self.first_bin, values)
        probability = expit(log_odds)
        loss = log_loss_sum(log_odds, probability, self._is_good, self._weights)
        by_row = self._weights * (probability - self._is_good)
        if self._penalty is not None:  # It speaks of the log-odds of bad, and of the mean loss.
            cost, by_margin = self._penalty(-log_odds)
            loss += self._weights.sum() * cost
            by_row -= self._weights.sum() * by_margin
        pull = self._ridge * (values - self._target)
        by_bin = _sum_by_bin(self._index, self.first_bin, by_row) + pull
        return loss + pull @ (values - self._target) / 2, by_bin @ self._basis

    def hessian(self, parameters: np.ndarray) -> np.ndarray:
        """Of the loss without the penalty."""
        probability = expit(_sum_by_row(self._index, self.first_bin, self.values(parameters)))
        lower = _sum_by_pair_of_bins(self._index, self.first_bin, self._weights * probability * (1 - probability))
        by_bins = lower + np.tril(lower, -1).T + np.diag(self._ridge + 1e-6)
        return np.asarray(self._basis.T @ by_bins @ self._basis)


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


def joint_fit(
    features: list[Binned], outcomes: Outcomes, start: Fit, ridge: float, least_span: float, penalty: Penalty | None
) -> Fit:
    """Fit a value for each bin, holding every number to its direction or to the shape of its bad rates.

    Args:
        features: The features that passed the screen.
        outcomes: Their rows' outcomes.
        start: The WOE regression. A feature that it removed starts flat.
        ridge: The strength of the pull toward the start.
        least_span: The log-odds of one point. A feature whose values span less is removed.
        penalty: A further cost of the training rows' margins.
    """
    problem = _Problem(features, outcomes, start, ridge, penalty)
    parameters, has_converged = _minimize(problem)
    intercept, *by_feature = np.split(problem.values(parameters), problem.first_bin[1:-1])
    fit = Fit(float(intercept[0]), {}, {}, has_converged)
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
