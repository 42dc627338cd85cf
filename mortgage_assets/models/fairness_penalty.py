"""A fairness penalty on a study's rows. The groups shape a model while it is trained, and are never its inputs."""

from typing import NamedTuple

import numpy as np

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.settings.fairness_penalty import PenaltySettings
from mortgage_assets.stats.air import GapPenalty
from mortgage_assets.stats.ranking import or_ones
from mortgage_assets.studies.dataset import Dataset

PROXIED = "race (proxied)"
"""The attribute of groups that are estimated from surname and place."""


class Group(NamedTuple):
    attribute: str
    name: str


def control_groups(data: Dataset) -> dict[str, str]:
    """By attribute, without the intersections."""
    controls = {attribute.name: attribute.reference for attribute in data.study.attributes if not attribute.parts}
    if data.race_probabilities is not None:
        controls[PROXIED] = str(data.race_probabilities.columns[0])
    return controls


def known_groups(data: Dataset) -> list[Group]:
    """Every group, the control groups too, but for those that stand for an unknown value."""
    groups = []
    for attribute in data.study.attributes:
        if not attribute.parts:
            names = sorted(set(data.groups[attribute.name].unique()) - set(attribute.not_given))
            groups += [Group(attribute.name, name) for name in names]
    if data.race_probabilities is not None:
        groups += [Group(PROXIED, str(name)) for name in data.race_probabilities]
    return groups


def _membership(data: Dataset, group: Group) -> np.ndarray:
    if group.attribute == PROXIED and data.race_probabilities is not None:
        return data.race_probabilities[group.name].fillna(0).to_numpy(float)
    return (data.groups[group.attribute] == group.name).to_numpy(float)


def memberships(data: Dataset, groups: list[Group]) -> tuple[np.ndarray, np.ndarray]:
    """[row, group]: how far each row belongs to the group, and to its control group."""
    control_names = control_groups(data)
    controls = [Group(group.attribute, control_names[group.attribute]) for group in groups]
    columns = {group: _membership(data, group) for group in {*groups, *controls}}
    return np.column_stack([columns[group] for group in groups]), np.column_stack([columns[each] for each in controls])


def _penalized_groups(settings: PenaltySettings) -> list[Group]:
    return sorted(Group(attribute, name) for attribute, names in settings.groups.items() for name in set(names))


def check_penalty(settings: PenaltySettings, train: Dataset) -> None:
    """Refuse a penalty that names no group of the training rows, or whose model could act on an attribute itself."""
    if seen := [feature.name for feature in train.study.features if feature.name in train.study.protected_features]:
        raise UsageError(
            f"A model with `fairness_penalty` may not see a protected attribute. Add {', '.join(seen)} to `exclude`."
        )
    controls, known = control_groups(train), known_groups(train)
    for group in _penalized_groups(settings):
        if group.attribute not in controls:
            raise UsageError(
                f"fairness_penalty.groups names '{group.attribute}', which is not a protected attribute of the study. "
                + nearest(group.attribute, controls)
            )
        if group.name == controls[group.attribute]:
            raise UsageError(f"fairness_penalty.groups names '{group.name}', the control group of {group.attribute}.")
        if group not in known:
            raise UsageError(
                f"fairness_penalty.groups names '{group.name}', but no training row has that {group.attribute}. "
                + nearest(group.name, [other.name for other in known if other.attribute == group.attribute])
            )


def penalty_on(data: Dataset, settings: PenaltySettings) -> GapPenalty:
    """The penalty for a fit on these rows."""
    weights = or_ones(data.weights, len(data.rows))
    bad_rate = float(np.average(data.y, weights=weights))
    # The log loss curves in proportion to this, so a weight means about the same at any bad rate.
    strength = settings.weight * bad_rate * (1 - bad_rate)
    return GapPenalty(*memberships(data, _penalized_groups(settings)), weights, settings.approval_rate, strength)
