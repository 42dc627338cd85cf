"""Each feature's share of the gap between a group and its control group, from exact Shapley values."""

import numpy as np
import pandas as pd

from mortgage_assets.models.fairness_penalty import Group, memberships
from mortgage_assets.models.model import Model
from mortgage_assets.stats.ranking import or_ones
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import MIN_PEOPLE

MAX_ROWS = 4000
"""Of a group, and of its control group. Their means are then known to under 0.02 standard deviations."""
COLUMNS = ["attribute", "group_name", "feature", "contribution", "share"]


def _sample(data: Dataset, membership: np.ndarray, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(membership))[:MAX_ROWS]
    return data.inputs.iloc[rows], (membership * or_ones(data.weights, len(membership)))[rows]


def gap_shares(model: Model, data: Dataset, groups: list[Group], seed: int) -> pd.DataFrame:
    """Rows of the view `gap_shares`: the group with the widest gap first, and its largest share first.

    With the control group as the baseline, a group's mean Shapley values add up to the gap in mean margins.
    """
    members, controls = memberships(data, groups)
    parts = []
    for group, member, control in zip(groups, members.T, controls.T, strict=True):
        if min(member.sum(), control.sum()) < MIN_PEOPLE:
            continue
        X, weights = _sample(data, member, seed)
        values, _ = model.shapley(X, *_sample(data, control, seed))
        part = pd.DataFrame({"feature": values.columns, "contribution": np.average(values, axis=0, weights=weights)})
        gap = part["contribution"].sum()
        parts.append(part.assign(attribute=group.attribute, group_name=group.name, gap=gap))
    if not parts:
        return pd.DataFrame(columns=COLUMNS)
    rows = pd.concat(parts, ignore_index=True)
    rows["share"] = rows["contribution"] / rows["gap"].where(rows["gap"] != 0)
    return rows.sort_values(["gap", "attribute", "contribution"], ascending=False, ignore_index=True)[COLUMNS]
