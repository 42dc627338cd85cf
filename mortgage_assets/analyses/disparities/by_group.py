"""A model's errors, ranking, level and approvals within each group of the test set."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mortgage_assets.stats import reliability
from mortgage_assets.stats.ranking import Estimate, Z, delong, or_ones, two_sided_p
from mortgage_assets.stats.rates import effective_counts, effective_size, exact_interval, fisher_p
from mortgage_assets.studies.dataset import Attribute, Dataset

MIN_CURVE_ROWS = 50
MIN_AUC_ROWS = 5
"""Of each outcome."""


class Scored(NamedTuple):
    """One group's test rows."""

    y: np.ndarray
    p: np.ndarray
    is_declined: np.ndarray
    weights: np.ndarray

    def at(self, rows: np.ndarray) -> "Scored":
        return Scored(*(column[rows] for column in self))


class Tested(NamedTuple):
    n: int
    estimate: Estimate
    p_value: float
    """Against the control group."""


def _error_counts(group: Scored) -> dict[str, tuple[int, float, float]]:
    """For each rate: the rows that it rests on, and its effective events and total."""
    events_among = {
        "accuracy": (group.y == group.is_declined, np.ones(len(group.y), bool)),
        "false_approval_rate": (~group.is_declined, group.y),
        "false_denial_rate": (group.is_declined, ~group.y),
    }
    return {
        name: (int(among.sum()), *effective_counts(is_event[among], group.weights[among]))
        for name, (is_event, among) in events_among.items()
    }


def _level(group: Scored) -> tuple[Estimate, float]:
    """The actual-to-expected ratio, and the standard error that its interval implies."""
    level = reliability.level(group.y, group.p, group.weights)
    return level, (level.high - level.low) / (2 * Z)


def group_metrics(
    test: Dataset, attribute: Attribute, scored: Scored, is_probability: bool
) -> Iterator[dict[str, Any]]:
    """The rows of the view `group_metrics` for one model and attribute."""
    groups = test.groups[attribute.name]
    control = scored.at((groups == attribute.reference).to_numpy())
    control_counts, control_size = _error_counts(control), effective_size(control.weights)
    control_auc, control_error = delong(control.y, control.p, weights=control.weights)
    spread = reliability.log_odds(scored.p).std()
    for name in sorted(groups.unique()):
        group = scored.at((groups == name).to_numpy())
        rows, size = len(group.y), effective_size(group.weights)
        found: dict[str, Tested] = {}
        for metric, (n, events, total) in _error_counts(group).items():
            if total:
                rate = Estimate(events / total, *map(float, exact_interval(events, total)))
                found[metric] = Tested(n, rate, fisher_p(events, total, *control_counts[metric][1:])[0])
        if min(group.y.sum(), (~group.y).sum()) >= MIN_AUC_ROWS:
            area, error = delong(group.y, group.p, weights=group.weights)
            p_value = two_sided_p(area.value - control_auc.value, np.hypot(error, control_error))
            found["auc"] = Tested(rows, area, float(p_value))
        if size and control_size and is_probability:
            (level, error), (control_level, other_error) = _level(group), _level(control)
            p_value = two_sided_p(level.value - control_level.value, np.hypot(error, other_error))
            found["observed_over_expected"] = Tested(rows, level, float(p_value))
        if size and control_size and spread > 0:
            own, other = (np.average(reliability.log_odds(part.p), weights=part.weights) for part in (group, control))
            gap, error = (own - other) / spread, np.sqrt(1 / size + 1 / control_size)
            estimate = Estimate(gap, gap - Z * error, gap + Z * error)
            found["score_gap"] = Tested(rows, estimate, float(two_sided_p(gap, error)))
        for metric, tested in found.items():
            against_control = np.nan if name == attribute.reference else tested.p_value
            which = {"attribute": attribute.name, "group_name": name, "metric": metric}
            yield {**which, **tested.estimate._asdict(), "n": tested.n, "p_value": against_control}


def group_curves(test: Dataset, attribute: Attribute, p: np.ndarray, thresholds: np.ndarray) -> Iterator[pd.DataFrame]:
    """Each large group's adverse impact ratio at each of these ascending thresholds."""
    groups, weights = test.groups[attribute.name], or_ones(test.weights, len(p))
    step = np.searchsorted(thresholds, p, side="right")
    approval = {}
    for name, rows in groups.groupby(groups, observed=True).indices.items():
        if len(rows) >= MIN_CURVE_ROWS and name not in attribute.not_given:
            approved = np.bincount(step[rows], weights[rows], len(thresholds) + 1).cumsum()
            approval[name] = approved[:-1] / approved[-1]
    if (control := approval.pop(attribute.reference, None)) is None:
        return
    for name, rate in approval.items():
        air = rate / np.where(control, control, np.nan)
        yield pd.DataFrame({"attribute": attribute.name, "group_name": name, "threshold": thresholds, "air": air})
