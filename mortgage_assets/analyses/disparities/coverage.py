"""Whom the user's score leaves unscored. Those rows are in no other figure, so they are compared by group here."""

import pandas as pd

from mortgage_assets.analyses.conclusions.result import Raised
from mortgage_assets.analyses.disparities import findings, rates
from mortgage_assets.analyses.disparities.evidence import proxied_gaps
from mortgage_assets.analyses.disparities.tables import SCORE_COVERAGE
from mortgage_assets.analyses.disparities.wording import say_group, say_others, showable
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.stats.rates import ALPHA
from mortgage_assets.studies import protected
from mortgage_assets.studies.dataset import Dataset


def _reported_groups(everyone: Dataset, limits: FairnessSettings) -> pd.DataFrame:
    """Each known group against its control group, with having a score in the place of approval."""
    groups = protected.complete(everyone.groups, [])
    groups = protected.pool_small(groups, pd.Series(True, groups.index))
    controls = {
        attribute.name: attribute.reference
        for attribute in everyone.study.attributes
        if attribute.name in groups and attribute.reference in set(groups[attribute.name])
    }
    attributes = protected.describe(groups, pd.Series(1, groups.index), [], controls)
    if not attributes:
        return pd.DataFrame()
    tally = rates.tally(everyone.rows["is_scored"].to_numpy(), everyone.weights)
    counts = rates.count_groups(groups[[attribute.name for attribute in attributes]], tally, [])
    return rates.judged(showable(rates.compare(counts, attributes, [], limits)), attributes)


def by_group(everyone: Dataset, limits: FairnessSettings) -> pd.DataFrame:
    """Rows of the view `score_coverage`. A gap counts whichever side it is against.

    Args:
        everyone: From `load_coverage`.
        limits: What is material: the same as for approvals, from a gap of one point.
    """
    proxied = proxied_gaps(everyone, ~everyone.rows["is_scored"].to_numpy(), limits)
    parts = [_reported_groups(everyone, limits), proxied[proxied["estimator"] == "linear"]]
    if all(part.empty for part in parts):
        return pd.DataFrame(columns=SCORE_COVERAGE.names[1:])
    rows = pd.concat([part for part in parts if len(part)], ignore_index=True)
    scored = rows["approval_rate"].clip(0, 1)
    control_scored = (rows["approval_rate"] + rows["gap_points"] / 100).clip(0, 1)
    is_material = (rows["gap_points"].abs() >= rates.NEGLIGIBLE_GAP_POINTS) & (
        (scored < rates.material_rate(control_scored, limits)) | (control_scored < rates.material_rate(scored, limits))
    )
    is_large = (scored < limits.min_air * control_scored) | (control_scored < limits.min_air * scored)
    rows["unscored_share"] = 1 - scored
    rows["control_share"] = 1 - control_scored
    rows["verdict"] = "no_disparity_shown"
    rows.loc[is_large & rows["is_main"], "verdict"] = "inconclusive"
    rows.loc[is_material & (rows["p_holm"] < ALPHA), "verdict"] = "disparity"
    return rows[SCORE_COVERAGE.names[1:]]


def assess(everyone: Dataset, coverage: pd.DataFrame) -> list[Raised]:
    """How many rows have no score, and any gap between groups. `coverage` is from `by_group`."""
    is_scored = everyone.rows["is_scored"]
    found = [Raised(findings.UNSCORED, {"unscored": int((~is_scored).sum()), "rows": len(is_scored)})]
    people = coverage["n"] * (coverage["unscored_share"] - coverage["control_share"])
    widest_first = coverage.loc[people.sort_values(ascending=False, kind="stable").index]
    for verdict, kind in (("disparity", findings.UNEQUAL_COVERAGE), ("inconclusive", findings.COVERAGE_UNSETTLED)):
        gaps = widest_first[widest_first["verdict"] == verdict]
        if len(gaps):
            row = gaps.iloc[0]
            group, control = (say_group(row["attribute"], row[name]) for name in ("group_name", "reference"))
            gap = (
                f"{row['unscored_share']:.1%} of the {group} group ({row['n']:,} rows), against "
                f"{row['control_share']:.1%} of the {control} group"
            )
            return [*found, Raised(kind, {"gap": gap, "more": say_others(gaps)})]
    return found
