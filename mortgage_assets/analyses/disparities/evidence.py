"""The evidence on one model's fairness: its decisions by group, and its calibration by group."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.disparities import rates
from mortgage_assets.analyses.disparities.tables import EVERY_ROW, GROUP_CALIBRATION, PROXIED_DISPARITIES
from mortgage_assets.analyses.performance.segments import weights_at
from mortgage_assets.models.fairness_penalty import PROXIED
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.stats.proxied import proxied_rates
from mortgage_assets.stats.ranking import ONE_SIDED_Z, Z, or_ones, two_sided_p
from mortgage_assets.stats.rates import ALPHA, holm
from mortgage_assets.stats.reliability import overstatement_by_group
from mortgage_assets.studies.dataset import Attribute, Dataset
from mortgage_assets.studies.features import MIN_PEOPLE

MIN_CALIBRATED_ROWS = 50
"""In a smaller group the regression's normal approximation does not hold."""
WIDEST_LOG_ODDS = 30


@dataclass(frozen=True)
class Evidence:
    scope: str
    """`all` if the decisions were judged on the test set, else `every_row`."""
    rows: int
    gaps: pd.DataFrame
    """Each group's approvals against its control group's."""
    proxied: pd.DataFrame
    """Rows of the view `proxied_disparities`."""
    calibration: pd.DataFrame
    """Rows of the view `group_calibration`; none where the outcome is a decision."""


def _decision_gaps(data: Dataset, is_declined: np.ndarray, rows: np.ndarray, limits: FairnessSettings) -> pd.DataFrame:
    groups = data.groups[rows].reset_index(drop=True)
    counts = rates.count_groups(groups, rates.tally(~is_declined[rows], weights_at(data.weights, rows)), [])
    return rates.compare(counts, data.study.attributes, [], limits)


def _has_disparity(gaps: pd.DataFrame, attributes: list[Attribute]) -> bool:
    return bool((rates.judged(gaps, attributes)["verdict"] == "disparity").any())


def _judged_decisions(
    data: Dataset, is_declined: np.ndarray, limits: FairnessSettings
) -> tuple[str, int, pd.DataFrame]:
    """The scope on which decisions are judged, its number of rows, and its comparisons.

    It is the test set. But decisions need no outcome and cannot be overfitted, so where the test set leaves a main
    group open it is every row, unless that would hide a disparity which the test set shows.
    """
    attributes, is_test = data.study.attributes, (data.rows["split"] == "test").to_numpy()
    if not attributes:
        return EVERY_ROW, len(is_test), pd.DataFrame()
    on_test = _decision_gaps(data, is_declined, is_test, limits)
    groups = rates.judged(on_test, attributes)
    is_open = groups["is_main"] & ~groups["is_settled"] & (groups["verdict"] != "disparity")
    if is_open.any() and not is_test.all():
        on_all = _decision_gaps(data, is_declined, np.ones(len(is_test), bool), limits)
        if _has_disparity(on_all, attributes) or not _has_disparity(on_test, attributes):
            return EVERY_ROW, len(is_test), on_all
    return "all", int(is_test.sum()), on_test


def proxied_gaps(data: Dataset, is_declined: np.ndarray, limits: FairnessSettings) -> pd.DataFrame:
    """Approvals by estimated race under both estimators. The first column of probabilities is the control group's."""
    columns = PROXIED_DISPARITIES.names[2:]
    if data.race_probabilities is None or data.race_probabilities.iloc[:, 0].sum() < MIN_PEOPLE:
        return pd.DataFrame(columns=columns)
    names, probabilities = list(data.race_probabilities), data.race_probabilities.to_numpy(float)
    approvals = proxied_rates(probabilities, 1.0 - is_declined, data.weights)
    denials = proxied_rates(probabilities, 1.0 * is_declined, data.weights)
    people, found = np.nansum(probabilities, axis=0), []
    for estimator in ("weighted", "linear"):
        approved, denied = getattr(approvals, estimator), getattr(denials, estimator)
        for place in [place for place in range(1, len(names)) if people[place] >= MIN_PEOPLE]:
            air, gap, denial = approved.ratio(place, 0), approved.gap(0, place), denied.ratio(place, 0)
            found.append(
                {
                    "attribute": PROXIED,
                    "group_name": names[place],
                    "estimator": estimator,
                    "reference": names[0],
                    "n": round(people[place]),
                    "approval_rate": approved.rates[place],
                    "gap_points": 100 * gap.value,
                    "gap_high": 100 * gap.high,
                    "air": air.value,
                    "air_low": air.low,
                    "air_high": air.high,
                    "denial_ratio": denial.value,
                    "denial_ratio_high": denial.high,
                    "p_value": gap.p_value,
                    "is_main": people[place] >= limits.main_group_share * len(probabilities),
                }
            )
    if not found:
        return pd.DataFrame(columns=columns)
    rows = pd.DataFrame(found).replace([np.inf, -np.inf], np.nan)
    rows["p_holm"] = holm(rows["p_value"], rows["estimator"])
    return rows.join(rates.readings(rows, limits))[columns]


def _memberships(data: Dataset) -> list[tuple[str, str, pd.DataFrame]]:
    """Each attribute's name and control group, and a column for each large known group, on their rows."""
    found = []
    for attribute in [attribute for attribute in data.study.attributes if not attribute.parts]:
        groups = data.groups[attribute.name]
        sizes = groups.value_counts(sort=False).drop(attribute.not_given, errors="ignore")
        large = list(sizes.index[sizes >= MIN_CALIBRATED_ROWS])
        if attribute.reference in large:
            groups = groups[groups.isin(large)]
            found.append((attribute.name, attribute.reference, pd.DataFrame({name: groups == name for name in large})))
    if data.race_probabilities is not None:
        known = data.race_probabilities.dropna()
        is_large = known.sum() >= MIN_CALIBRATED_ROWS
        if is_large.iloc[0]:
            found.append((PROXIED, str(known.columns[0]), known.loc[:, is_large]))
    return found


def group_calibration(data: Dataset, p: np.ndarray, limits: FairnessSettings) -> pd.DataFrame:
    """How far the probabilities overstate each group's odds. Every row of `data` has an outcome."""
    y, weights, parts = data.y, data.weights, []
    row_weights = or_ones(weights, len(y))
    for attribute, control, membership in _memberships(data):
        rows, members = membership.index.to_numpy(), membership.drop(columns=control).astype(float)
        if members.columns.empty or not 0 < y[rows].sum() < len(rows):
            continue
        shift, error = overstatement_by_group(y[rows], p[rows], members.to_numpy(), weights_at(weights, rows))
        part = {"group_name": members.columns, "n": members.sum().round().to_numpy(int), "shift": shift, "error": error}
        is_main = row_weights[rows] @ members.to_numpy() >= limits.main_group_share * row_weights.sum()
        parts.append(pd.DataFrame(part).assign(attribute=attribute, reference=control, is_main=is_main))
    if not parts:
        return pd.DataFrame(columns=GROUP_CALIBRATION.names[2:])
    found = pd.concat(parts, ignore_index=True)
    shift, error = found["shift"].to_numpy(), found["error"].to_numpy()
    for name, end in (("overstatement", shift), ("low", shift - Z * error), ("high", shift + Z * error)):
        found[name] = np.exp(end.clip(-WIDEST_LOG_ODDS, WIDEST_LOG_ODDS))
    found["p_holm"] = holm(pd.Series(two_sided_p(shift, error)))
    is_material = (found["p_holm"] < ALPHA) & (np.abs(shift) >= np.log(limits.max_overstatement))
    is_bounded = shift + ONE_SIDED_Z * error < np.log(rates.LARGE_RATIO)
    conditions = [is_material & (shift > 0), is_material, is_bounded]
    found["verdict"] = np.select(conditions, ["overstated", "understated", "settled"], "inconclusive")
    return found[GROUP_CALIBRATION.names[2:]]


def gather(data: Dataset, p: np.ndarray, is_declined: np.ndarray, limits: FairnessSettings) -> Evidence:
    """The evidence on a model, from its probability and decision for each of the study's rows."""
    scope, rows, gaps = _judged_decisions(data, is_declined, limits)
    # Where the outcome is a decision, a gap at equal scores is the lender's, and belongs to `treatment`.
    has_outcome = data.rows["is_bad"].notna().to_numpy() & (not data.study.is_decision)
    calibration = group_calibration(data.take(has_outcome), p[has_outcome], limits)
    return Evidence(scope, rows, gaps, proxied_gaps(data, is_declined, limits), calibration)
