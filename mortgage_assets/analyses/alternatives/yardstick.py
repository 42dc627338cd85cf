"""What candidates are measured by: AUC, the lowest AIR among the groups with a disparity, and harm to any group."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mortgage_assets.analyses.disparities.rates import NEGLIGIBLE_GAP_POINTS, material_rate
from mortgage_assets.analyses.disparities.wording import say_group
from mortgage_assets.models.fairness_penalty import Group, known_groups, memberships
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.stats import air
from mortgage_assets.stats.ranking import Estimate, auc, or_ones
from mortgage_assets.stats.rates import ALPHA
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import MIN_PEOPLE

MIN_AIR_GAIN = 0.01
"""A smaller gain in the lowest AIR is no reason to change a model, however certain it is."""
MATERIAL_AIR_FALL = 0.02
"""A group is worse off if its AIR ends this far under both parity and where it was."""


@dataclass(frozen=True)
class Aim:
    """What the search is to improve, and within which limits."""

    groups: list[Group]
    """Those with a disparity."""
    limits: FairnessSettings


class Yardstick:
    """Measures scores and approvals of one set of rows.

    Args:
        data: The rows, all with an outcome.
        is_knocked_out: Those that a rule declines whatever the score.
        aim: The groups and limits.
    """

    def __init__(self, data: Dataset, is_knocked_out: np.ndarray, aim: Aim) -> None:
        self.y = data.y
        self.weights = or_ones(data.weights, len(self.y))
        self._is_knocked_out = is_knocked_out
        self._limits = aim.limits
        groups = known_groups(data)
        members, controls = memberships(data, groups)
        is_shown = (members.sum(axis=0) >= MIN_PEOPLE) & (controls.sum(axis=0) >= MIN_PEOPLE)
        self._groups = [group for group, shown in zip(groups, is_shown, strict=True) if shown]
        self._members, self._controls = members[:, is_shown], controls[:, is_shown]
        is_aimed_at = np.array([group in aim.groups for group in self._groups], bool)
        self._aimed_at = self._members[:, is_aimed_at], self._controls[:, is_aimed_at]
        self.can_measure = bool(is_aimed_at.any()) and 0 < self.y.sum() < len(self.y)

    def auc(self, score: np.ndarray) -> float:
        return auc(self.y, score, self.weights)

    def approval_rate(self, approved: np.ndarray) -> float:
        return float(np.average(approved, weights=self.weights))

    def approvals(self, score: np.ndarray, approval_rate: float) -> np.ndarray:
        """The safest rows that no rule declines, up to this share of all."""
        approved = air.approvals_at(np.where(self._is_knocked_out, np.inf, score), approval_rate, self.weights)
        return np.where(self._is_knocked_out, 0, approved)

    def lowest_air(self, approved: np.ndarray) -> float:
        return float(air.airs(approved, *self._aimed_at, self.weights).min())

    def air_gain(self, old: np.ndarray, new: np.ndarray, alpha: float) -> Estimate:
        return air.lowest_air_gain(old, new, *self._aimed_at, self.weights, alpha)

    def by_group(self, old: np.ndarray, new: np.ndarray, is_screening: bool = False) -> pd.DataFrame:
        """Rows of the view `alternative_groups`, for two sets of approvals.

        A group is worse off if its AIR falls materially, or if its new approval rate beside its old one would be a
        material disparity by the audit's limits, which protects the control groups too. Unless it is a main group,
        the fall in its approvals must also be beyond chance. In screening many candidates, such a group's fall must
        be material even at the mild end of its interval, or its noise would steer the search.
        """
        members, weights = self._members, self.weights
        old_rate, new_rate = air.group_rates(old, members, weights), air.group_rates(new, members, weights)
        old_air = air.airs(old, members, self._controls, weights)
        new_air = air.airs(new, members, self._controls, weights)
        fall, error = air.approval_falls(old, new, members, weights)
        is_main = weights @ members >= self._limits.main_group_share * weights.sum()
        chance = np.where(is_main, 0, ndtri(1 - ALPHA / len(self._groups)) * error)  # One-sided, after Bonferroni.
        judged_rate = new_rate + chance if is_screening else new_rate
        # At one approval rate, those who are ahead pay for any gap that closes. Their few denials then grow by a
        # large ratio, which would bar every real remedy, so only their loss of approvals counts.
        least_rate = np.where(new_air >= 1, self._limits.min_air * old_rate, material_rate(old_rate, self._limits))
        loses_approvals = (judged_rate < least_rate) & (100 * fall > NEGLIGIBLE_GAP_POINTS)
        control_rate = air.group_rates(new, self._controls, weights)
        loses_ground = judged_rate < (np.minimum(old_air, 1) - MATERIAL_AIR_FALL) * control_rate
        return pd.DataFrame(
            {
                "attribute": [group.attribute for group in self._groups],
                "group_name": [group.name for group in self._groups],
                "n": members.sum(axis=0).round().astype(int),
                "approval_rate": old_rate,
                "new_approval_rate": new_rate,
                "air": old_air,
                "new_air": new_air,
                "is_worse_off": (loses_approvals | loses_ground) & (is_main | (fall > chance)),
            }
        )


def harmed_group(by_group: pd.DataFrame) -> str | None:
    """The largest group that is worse off, in words."""
    harmed = by_group[by_group["is_worse_off"]].sort_values("n", ascending=False, kind="stable")
    return say_group(harmed["attribute"].iloc[0], harmed["group_name"].iloc[0]) if len(harmed) else None
