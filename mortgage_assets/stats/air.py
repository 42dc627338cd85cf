"""Adverse impact ratios (AIRs) of competing scores: at one approval rate, as a training penalty, and compared in pairs.

`members` and `controls` are [row, comparison]: how far each row belongs to a group and to its control group. That is
0 or 1, or a probability where the group is estimated. `approved` is likewise from 0 to 1. A higher score is riskier.
"""

import numpy as np
from scipy.optimize import brentq

from mortgage_assets.stats.ranking import Estimate

SMOOTHING = 0.1
"""The width of a smoothed cut-off, in standard deviations of the score. Flattening a score then gains nothing."""
LEAST_SPREAD = 0.25
"""In log-odds. Added in quadrature to the standard deviation, since boosting starts from a constant score."""
FARTHEST = 50
"""In widths from the mean score. A row beyond it is approved or declined for certain."""
DRAWS = 10_000


def approvals_at(score: np.ndarray, approval_rate: float, weights: np.ndarray) -> np.ndarray:
    """Approve exactly this share of the weight, safest first. Rows that tie at the cut-off share what is left."""
    _, level = np.unique(score, return_inverse=True)
    at_level = np.bincount(level, weights)
    left = approval_rate * weights.sum() - (at_level.cumsum() - at_level)
    return np.asarray(np.clip(left / np.where(at_level > 0, at_level, 1), 0, 1)[level])


def group_rates(approved: np.ndarray, members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each group's approval rate; NaN for a group without rows."""
    with np.errstate(all="ignore"):
        return np.asarray((weights * approved) @ members / (weights @ members))


def airs(approved: np.ndarray, members: np.ndarray, controls: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each group's approval rate over its control group's."""
    with np.errstate(all="ignore"):
        return np.asarray(group_rates(approved, members, weights) / group_rates(approved, controls, weights))


def lowest_air_gain(
    old: np.ndarray, new: np.ndarray, members: np.ndarray, controls: np.ndarray, weights: np.ndarray, alpha: float
) -> Estimate:
    """The change in the lowest AIR between two sets of approvals of the same rows, with a 1 - alpha interval.

    Every AIR is a function of a few weighted sums. They are drawn from their joint normal distribution, which is
    the limit of a paired Poisson bootstrap, so that the lowest AIR may belong to another group in each draw.
    """
    sides = np.hstack([members, controls]) * weights[:, None]
    terms = np.hstack([sides, sides * old[:, None], sides * new[:, None]])
    sums = terms.sum(axis=0)
    draws = np.random.default_rng(0).multivariate_normal(
        sums, terms.T @ terms, DRAWS, method="eigh", check_valid="ignore"
    )
    totals, *approved = np.split(np.vstack([sums, draws]), 3, axis=1)
    lowest = []
    with np.errstate(all="ignore"):
        for counts in approved:
            of_groups, of_controls = np.split(counts / totals, 2, axis=1)
            lowest.append((of_groups / of_controls).min(axis=1))
        gains = lowest[1] - lowest[0]
        low, high = np.quantile(gains[1:], [alpha / 2, 1 - alpha / 2])
    return Estimate(float(gains[0]), float(low), float(high))


def approval_falls(
    old: np.ndarray, new: np.ndarray, members: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far each group's approval rate falls from `old` to `new`, and the paired standard error of that."""
    falls = group_rates(old - new, members, weights)
    residuals = ((old - new)[:, None] - falls) * members * weights[:, None]
    with np.errstate(all="ignore"):
        return falls, np.sqrt((residuals**2).sum(axis=0)) / (weights @ members)


class GapPenalty:
    """`strength` times the sum of the squared shortfalls of the groups' smoothed approval rates.

    A shortfall is the control group's rate less the group's, over r(1 - r) at the overall rate r, which makes it
    about a log-odds ratio at any cut-off. A group that is ahead of its control group costs nothing. The cut-off
    moves with the scores so that the overall rate stays put: approving everyone is no way to close a gap.
    """

    def __init__(
        self, members: np.ndarray, controls: np.ndarray, weights: np.ndarray, approval_rate: float, strength: float
    ) -> None:
        self._shares = weights / weights.sum()
        self._approval_rate = approval_rate
        self._strength = strength
        is_compared = (weights @ members > 0) & (weights @ controls > 0)
        members, controls = members[:, is_compared], controls[:, is_compared]
        contrasts = (controls / (weights @ controls) - members / (weights @ members)).T * weights
        self._contrasts = np.ascontiguousarray(contrasts / (approval_rate * (1 - approval_rate)))

    def _smoothed_approvals(self, standard_score: np.ndarray) -> np.ndarray:
        odds = np.exp(np.clip(standard_score / SMOOTHING, -FARTHEST, FARTHEST))

        def approvals(cut_off: float) -> np.ndarray:
            odds_at_cut_off = np.exp(cut_off)
            return np.asarray(odds_at_cut_off / (odds_at_cut_off + odds))

        def surplus(cut_off: float) -> float:
            return float(self._shares @ approvals(cut_off)) - self._approval_rate

        return approvals(brentq(surplus, -2 * FARTHEST, 2 * FARTHEST, xtol=1e-8))

    def __call__(self, score: np.ndarray) -> tuple[float, np.ndarray]:
        """The cost of these scores, and its derivative by each."""
        centered = score - self._shares @ score
        spread = np.sqrt(self._shares @ centered**2 + LEAST_SPREAD**2)
        standard = centered / spread
        approved = self._smoothed_approvals(standard)
        shortfalls = np.maximum(self._contrasts @ approved, 0)

        # The chain rule, back through the approvals, the cut-off that follows them, and the spread.
        by_approval = 2 * self._strength * shortfalls @ self._contrasts
        slope = approved * (1 - approved) / SMOOTHING
        by_cut_off = (by_approval @ slope) / (self._shares @ slope)
        by_standard = slope * (self._shares * by_cut_off - by_approval)
        by_score = (by_standard - self._shares * standard * (by_standard @ standard)) / spread
        return float(self._strength * shortfalls @ shortfalls), by_score
