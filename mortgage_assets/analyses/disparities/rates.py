"""Compare each group's approval rate with its control group's, from counts alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.stats.ranking import Z
from mortgage_assets.stats.rates import ALPHA, difference_interval, exact_interval, fisher_p, holm, ratio_interval
from mortgage_assets.studies.dataset import Attribute

POWER_Z = Z + float(special.ndtri(0.8))
"""Standard errors at which a gap is detected four times in five."""
FOUR_FIFTHS = 0.8
LARGE_RATIO = 1.5
"""A group is settled if the evidence excludes this ratio of denials or odds, as it must for `treatment`."""
NEGLIGIBLE_GAP_POINTS = 1
"""Where almost nobody is declined a ratio of denials is mostly noise, and excluding this gap settles a group."""
NOT_GIVEN = "not given"
WEIGHT_SUMS = ["weight", "approved_weight", "weight_squared"]


class Sample(NamedTuple):
    """Counts for each row of a frame; with weights, effective ones."""

    approved: np.ndarray
    total: np.ndarray

    @property
    def rate(self) -> np.ndarray:
        return np.asarray(self.approved / self.total)

    @property
    def denials(self) -> tuple[np.ndarray, np.ndarray]:
        return self.total - self.approved, self.total


def tally(is_approved: np.ndarray, weights: np.ndarray | None) -> pd.DataFrame:
    """The counts that `count_groups` sums, for single rows."""
    counts = pd.DataFrame({"n": 1, "approved": is_approved.astype(int)})
    if weights is None:
        return counts
    return counts.assign(weight=weights, approved_weight=weights * is_approved, weight_squared=weights**2)


def count_groups(groups: pd.DataFrame, counts: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Sum `n`, `approved` and any weights by the key columns and by each attribute's groups."""
    summed = [name for name in ("n", "approved", *WEIGHT_SUMS) if name in counts]
    parts = [
        counts.groupby([*keys, column.rename("group_name")], observed=True)[summed]
        .sum()
        .reset_index()
        .astype({"group_name": "str"})
        .assign(attribute=name)
        for name, column in groups.items()
    ]
    return pd.concat(parts, ignore_index=True)


def _sample(counts: pd.DataFrame) -> Sample:
    if "weight" not in counts:
        return Sample(counts["approved"].to_numpy(float), counts["n"].to_numpy(float))
    size = (counts["weight"] ** 2 / counts["weight_squared"]).to_numpy(float)
    return Sample((counts["approved_weight"] / counts["weight"]).clip(upper=1).to_numpy(float) * size, size)


def material_rate(control_rate: Any, limits: FairnessSettings) -> Any:
    """The approval rate below which a gap is material by either limit."""
    return np.maximum(limits.min_air * control_rate, 1 - limits.max_denial_ratio * (1 - control_rate))


def readings(rows: pd.DataFrame, limits: FairnessSettings) -> pd.DataFrame:
    """`verdict` and `is_settled`, from the rates, their intervals and `p_holm`."""
    control_rate = rows["approval_rate"] + rows["gap_points"] / 100
    is_disparity = (rows["approval_rate"] < material_rate(control_rate, limits)) & (rows["p_holm"] < ALPHA)
    is_immaterial = (rows["air_low"] > limits.min_air) & (rows["denial_ratio_high"] < limits.max_denial_ratio)
    has_no_large_denial_gap = (rows["denial_ratio_high"] < LARGE_RATIO) | (rows["gap_high"] < NEGLIGIBLE_GAP_POINTS)
    return pd.DataFrame(
        {
            "verdict": np.select([is_disparity, is_immaterial], ["disparity", "no_material_disparity"], "inconclusive"),
            "is_settled": is_immaterial | ((rows["air_low"] > FOUR_FIFTHS) & has_no_large_denial_gap),
        }
    )


def _detectable_gap(size: np.ndarray, control: Sample) -> np.ndarray:
    """The gap under the control group's rate that Fisher's test would show 80% of the time in a group of this size.

    On the arcsine scale a rate's variance does not depend on the rate, which the gap itself changes. Half a row from
    each side is the continuity correction. If no gap would do, it is the whole of the control group's rate.
    """
    control_angle = np.arcsin(np.sqrt(np.maximum(control.rate - 0.5 / control.total, 0)))
    angle = np.maximum(control_angle - POWER_Z * np.sqrt(1 / size + 1 / control.total) / 2, 0)
    rate = np.maximum(np.sin(angle) ** 2 - 0.5 / size, 0)
    return np.asarray(control.rate - rate)


def _contrasts(group: Sample, control: Sample, limits: FairnessSettings) -> dict[str, np.ndarray]:
    """What is defined only between two groups."""
    _, air_low, air_high = ratio_interval(*group, *control)
    _, denial_low, denial_high = ratio_interval(*group.denials, *control.denials)
    _, gap_low, gap_high = difference_interval(*control, *group)
    pooled = (group.approved + control.approved + 1) / (group.total + control.total + 2)
    error = np.sqrt(pooled * (1 - pooled) * (1 / group.total + 1 / control.total))
    # To settle it, a material gap must be told from none, and a smaller one from the limit.
    limit = material_rate(control.rate, limits)
    distance = np.where(group.rate < limit, control.rate - group.rate, group.rate - limit)
    return {
        "air_low": air_low,
        "air_high": air_high,
        "denial_ratio_low": denial_low,
        "denial_ratio_high": denial_high,
        "gap_low": 100 * gap_low,
        "gap_high": 100 * gap_high,
        "detectable_gap_points": 100 * _detectable_gap(group.total, control),
        "rows_to_settle": (POWER_Z * error / distance) ** 2,  # As a multiple of today's rows.
    }


def compare(
    counts: pd.DataFrame, attributes: list[Attribute], keys: list[str], limits: FairnessSettings
) -> pd.DataFrame:
    """Every group against its control group, within each combination of the key columns.

    Args:
        counts: From `count_groups`.
        attributes: With their control groups.
        keys: The columns that tell one comparison's counts from another's.
        limits: What is material, and what makes a main group.
    """
    family, by_name = [*keys, "attribute"], {attribute.name: attribute for attribute in attributes}
    rows = counts.reset_index(drop=True)
    rows["reference"] = rows["attribute"].map({name: attribute.reference for name, attribute in by_name.items()})
    is_control = (rows["group_name"] == rows["reference"]).to_numpy()
    pairs = zip(rows["attribute"], rows["group_name"], strict=True)
    is_given = np.array([group not in by_name[attribute].not_given for attribute, group in pairs])
    is_intersection = rows["attribute"].isin([attribute.name for attribute in attributes if attribute.parts])
    size = rows["weight" if "weight" in rows else "n"]
    share = size / size.groupby([rows[key] for key in family]).transform("sum")

    with np.errstate(all="ignore"):
        group, control = _sample(rows), _sample(rows[family].merge(rows[is_control], how="left", on=family))
        is_defined = control.rate > 0
        is_compared = ~is_control & (control.total > 0)
        rows["approval_rate"] = group.rate
        rows["approval_low"], rows["approval_high"] = exact_interval(*group)
        rows["air"] = ratio_interval(*group, *control)[0]
        rows["denial_ratio"] = ratio_interval(*group.denials, *control.denials)[0]
        for name, values in _contrasts(group, control, limits).items():
            rows[name] = np.where(is_compared & is_defined & np.isfinite(values), values, np.nan)
        rows["gap_points"] = 100 * (control.rate - group.rate)
    rows["fails_four_fifths"] = (rows["air"] < FOUR_FIFTHS).astype("boolean").where(is_defined)
    rows["shortfall"] = rows["n"] * rows["gap_points"] / 100
    rows["p_value"] = np.nan
    rows.loc[is_compared, "p_value"] = fisher_p(*(count[is_compared] for count in (*group, *control)))
    rows["p_holm"] = holm(rows["p_value"].where(is_given), *(rows[key] for key in family))
    rows[["verdict", "is_settled"]] = readings(rows.assign(p_holm=rows["p_holm"].fillna(rows["p_value"])), limits)
    rows.loc[is_control, "verdict"] = "reference"
    needed = np.maximum(np.ceil(rows["n"] * rows["rows_to_settle"]), rows["n"] + 1)
    rows["rows_to_settle"] = needed.where(rows["verdict"] == "inconclusive")
    rows["is_main"] = is_given & ~is_intersection & (share >= limits.main_group_share)
    rows["note"] = pd.Series(NOT_GIVEN, rows.index).where(~is_given)
    rows.loc[~is_defined, "note"] = "undefined: nobody in the control group was approved"
    rows.loc[np.isnan(control.total), "note"] = "undefined: the control group has no rows"
    return rows.drop(columns=WEIGHT_SUMS, errors="ignore")


def judged(rows: pd.DataFrame, attributes: list[Attribute]) -> pd.DataFrame:
    """The comparisons that bear on a conclusion: of known groups, without the control groups and intersections."""
    is_whole = rows["attribute"].isin([attribute.name for attribute in attributes if not attribute.parts])
    return rows[is_whole & (rows["verdict"] != "reference") & rows["note"].ne(NOT_GIVEN)]
