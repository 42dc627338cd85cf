"""The examination's results as rows of its tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mortgage_assets.analyses.treatment.judgment import Examination
from mortgage_assets.analyses.treatment.measures import ALL_PRODUCTS, LEAST_PEOPLE, MEASURES, Gap, Tally
from mortgage_assets.analyses.treatment.review import OVERALL, Pair
from mortgage_assets.analyses.treatment.tables import REDLINING
from mortgage_assets.analyses.treatment.where import DIMENSIONS
from mortgage_assets.analyses.treatment.wording import unit_names
from mortgage_assets.sources.lending import GROUP, LendingRecords
from mortgage_assets.stats.ranking import Z
from mortgage_assets.studies.roles import ROLES

Row = dict[str, Any]
UNEXPLAINED = "unexplained"
REMAINDER = "product mix and factors in combination"
MOST_PAIRS = 5000


def _shown(found: Examination) -> list[Gap]:
    """Gaps between groups that are large enough to describe, by measure, with those over all products first."""
    sizable = [gap for gap in found.gaps if min(gap.own.rows, gap.of_control.rows) >= LEAST_PEOPLE]
    return sorted(sizable, key=lambda gap: (list(MEASURES).index(gap.measure.name), gap.product != ALL_PRODUCTS))


def raw_log_odds(gap: Gap) -> tuple[float, float]:
    """The raw log odds ratio with Woolf's error. Half an applicant is added to each cell if one is empty."""
    cells = np.array(
        [[side.effective_rows * side.mean, side.effective_rows * (1 - side.mean)] for side in (gap.own, gap.of_control)]
    )
    if cells.min() < 1e-9:
        cells += 0.5
    return float(np.log(cells[0, 0] * cells[1, 1] / (cells[0, 1] * cells[1, 0]))), float(np.sqrt((1 / cells).sum()))


def _variance_of_mean(side: Tally) -> float:
    return max(side.total_squared / side.weight - side.mean**2, 0) / max(side.effective_rows - 1, 1)


def _estimate(estimate: float, error: float, is_ratio: bool) -> Row:
    ends = np.array([estimate, estimate - Z * error, estimate + Z * error])
    value, low, high = np.exp(ends) if is_ratio else ends
    p_value = 2 * ndtr(-abs(estimate) / error) if error > 0 else np.nan
    return {"value": value, "low": low, "high": high, "p_value": p_value}


def adjusted_gaps(found: Examination) -> Iterator[Row]:
    for gap in _shown(found):
        measure = gap.measure
        is_odds = measure.unit == "odds"
        if is_odds and gap.own.mean == gap.of_control.mean and gap.own.mean in (0, 1):
            continue  # It happened to nobody, or to everybody.
        raw: Row = {
            "measure": measure.name,
            "is_adjusted": False,
            "attribute": gap.attribute,
            "group_name": gap.group,
            "n": round(gap.own.rows),
            "p_holm": None,
            "analysis": measure.analysis,
            "product": gap.product,
            "control_group": gap.control,
            "control_n": round(gap.of_control.rows),
            "mean": gap.own.mean,
            "control_mean": gap.of_control.mean,
            "is_proxied": gap.is_proxied,
            "weighted_value": None,
            "dollars": None,
            "is_concern": False,
        }
        if gap.is_estimated:
            tested = {"is_adjusted": True, "p_value": gap.p_value, "p_holm": gap.p_holm, "is_concern": gap.is_concern}
            ranged = {"weighted_value": measure.shown(gap.weighted_estimate), "dollars": gap.dollars}
            yield raw | _estimate(gap.estimate, gap.error, is_odds) | tested | ranged
            if is_odds and not gap.is_proxied:
                points = _estimate(gap.difference, gap.difference_error, is_ratio=False)
                yield raw | points | tested | {"measure": measure.points_name}
        if gap.is_proxied:  # Its raw range is in the audit of outcomes by group.
            continue
        error = np.sqrt(_variance_of_mean(gap.own) + _variance_of_mean(gap.of_control))
        if is_odds:
            yield raw | _estimate(*raw_log_odds(gap), is_ratio=True)
            yield raw | _estimate(gap.raw_difference, 100 * error, is_ratio=False) | {"measure": measure.points_name}
        else:
            yield raw | _estimate(gap.raw_difference, error, is_ratio=False)


def gap_factors(found: Examination) -> Iterator[Row]:
    for gap in [gap for gap in _shown(found) if gap.is_estimated and not gap.is_proxied]:
        parts = gap.explained | {UNEXPLAINED: gap.difference}
        if abs(remainder := gap.raw_difference - sum(parts.values())) > 1e-3:
            parts[REMAINDER] = remainder
        for factor, part in parts.items():
            yield {
                "measure": gap.measure.points_name or gap.measure.name,
                "product": gap.product,
                "attribute": gap.attribute,
                "group_name": gap.group,
                "factor": factor,
                "part": part,
                "share": part / gap.raw_difference if gap.raw_difference else None,
            }


def redlining(found: Examination) -> Iterator[Row]:
    same_names = [name for name in REDLINING.names if name not in ("study", "is_flagged")]
    for gap in found.peer_gaps:
        yield {name: getattr(gap, name) for name in same_names} | {"is_flagged": gap.is_concern}


def unit_gaps(found: Examination) -> Iterator[Row]:
    names = unit_names(found)
    for gap in found.unit_gaps:
        yield {
            "measure": gap.measure.name,
            "dimension": DIMENSIONS[gap.dimension],
            "unit": names[gap.dimension, gap.unit],
            "attribute": gap.attribute,
            "group_name": gap.group,
            "n": gap.n,
            "control_n": gap.control_n,
            "value": gap.measure.shown(gap.shrunk),
            "p_value": gap.p_value,
            "p_holm": gap.p_holm,
            "is_flagged": gap.is_concern,
        }


def listed_pairs(found: Examination) -> list[Pair]:
    """The least expected denials first."""
    return sorted(found.review.pairs, key=lambda pair: (pair.denied_probability, pair.denied))[:MOST_PAIRS]


def say_basis(pair: Pair) -> str:
    return OVERALL if pair.matched_on == OVERALL else ROLES[pair.matched_on].label


def matched_pairs(pairs: list[Pair], records: LendingRecords) -> pd.DataFrame:
    keys = np.array([[pair.denied, pair.approved] for pair in pairs])
    files = records.rows.files(keys.ravel())
    if "cltv" not in records.columns and "ltv" in files:
        files = files.assign(cltv=files["ltv"])
    if "dti_band" not in files and "dti" in files:
        files = files.assign(dti_band=files["dti"].map("{:g}".format, na_action="ignore"))
    of_denied = ["lender", "market", "loan_type", "denial_reason"]
    numbers = {"cltv": "cltv_pct", "income": "income_usd", "loan_amount": "amount_usd", "credit_score": "credit_score"}
    denied, approved = (files.iloc[side::2].reset_index(drop=True) for side in (0, 1))
    rows = denied.reindex(columns=of_denied).astype("str")
    for side, own in (("denied", denied), ("approved", approved)):
        rows[f"{side}_row_id"] = own["row_id"].astype("str")
        rows[f"{side}_dti"] = own["dti_band"].astype("str") if "dti_band" in own else None
        for role, name in numbers.items():
            rows[f"{side}_{name}"] = own[role].astype(float).round(3) if role in own else np.nan
        rows[f"{side}_probability"] = [getattr(pair, f"{side}_probability") for pair in pairs]
    groups = {attribute.name: denied[GROUP + attribute.name].to_numpy() for attribute in records.attributes}
    return rows.assign(
        group_name=[groups[pair.attribute][place] for place, pair in enumerate(pairs)],
        attribute=[pair.attribute for pair in pairs],
        product=[pair.product for pair in pairs],
        matched_on=[say_basis(pair) for pair in pairs],
    )
