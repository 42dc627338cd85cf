"""Compare groups' approval rates from counts alone, with intervals that hold for a group of one."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.stats.ranking import Z, two_sided_p
from mortgage_assets.stats.reliability import exact_interval
from mortgage_assets.studies.dataset import Attribute

ALPHA = 0.05
POWER_Z = Z + float(special.ndtri(0.8))
LARGE_CELL = 5000


def holm(p: pd.Series, *families: Any) -> pd.Series:
    """Holm's adjusted p-values within each family. Nulls stay out of it."""
    keys = list(families) or [pd.Series(0, p.index)]
    groups = p.groupby(keys)
    scaled = p * (groups.transform("count") - groups.rank(method="first") + 1)
    order = p.sort_values(kind="stable").index
    return scaled[order].groupby([key[order] for key in keys]).cummax().clip(upper=1).reindex(p.index)


def fisher_p(events: Any, n: Any, other_events: Any, other_n: Any) -> np.ndarray:
    """Twice the smaller tail of Fisher's exact test. Where every cell expects thousands, its normal limit."""
    k, n, m, total = np.broadcast_arrays(
        *(np.atleast_1d(x).astype(float) for x in (events, n, events + other_events, n + other_n))
    )
    with np.errstate(all="ignore"):
        spread = np.sqrt(n * m * (total - n) * (total - m) / (total**2 * (total - 1)))
        p = two_sided_p((np.abs(k - n * m / total) - 0.5).clip(0), spread)
        at = np.minimum(n, total - n) * np.minimum(m, total - m) / total < LARGE_CELL
    # The tail is summed from its start: further than 1,500 terms is over twenty standard deviations.
    for i in np.flatnonzero(at & (spread > 0)):
        span = np.arange(int(min(1500, 25 * spread[i] + 25)))
        x = k[i] + (span if k[i] > n[i] * m[i] / total[i] else -span)
        x = x[(x >= max(0, n[i] + m[i] - total[i])) & (x <= min(n[i], m[i]))]
        tail = np.exp(_log_choose(m[i], x) + _log_choose(total[i] - m[i], n[i] - x) - _log_choose(total[i], n[i]))
        p[i] = min(1, 2 * min(tail.sum(), 1 - tail.sum() + tail[0]))
    return np.where(spread > 0, p, 1.0)


def _log_choose(n: Any, k: Any) -> Any:
    return -np.log(n + 1) - special.betaln(n - k + 1, k + 1)


def ratio_interval(events: Any, n: Any, other_events: Any, other_n: Any) -> tuple[Any, Any, Any]:
    """The ratio of two rates, with the interval that Donner and Zou's MOVER recovers from their exact intervals."""
    p, q = events / n, other_events / other_n
    (p_low, p_high), (q_low, q_high) = exact_interval(events, n), exact_interval(other_events, other_n)

    def lower(top: Any, top_low: Any, bottom: Any, bottom_high: Any) -> Any:
        c = top_low * (2 * top - top_low)
        root = np.sqrt(np.maximum(0, (top * bottom) ** 2 - c * bottom_high * (2 * bottom - bottom_high)))
        return np.where(c > 0, c / (top * bottom + root), 0.0)

    with np.errstate(all="ignore"):
        return np.where(q > 0, p / q, np.nan), lower(p, p_low, q, q_high), 1 / lower(q, q_low, p, p_high)


def count_groups(groups: pd.DataFrame, counts: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Sum `n` and `approved` by the key columns and by each attribute's groups."""
    parts = [
        counts.groupby([*keys, column.rename("group_name")], observed=True)[["n", "approved"]]
        .sum()
        .reset_index()
        .astype({"group_name": "str"})
        .assign(attribute=name)
        for name, column in groups.items()
    ]
    return pd.concat(parts, ignore_index=True)


def compare(
    counts: pd.DataFrame, attributes: list[Attribute], keys: list[str], limits: FairnessSettings
) -> pd.DataFrame:
    """Every group against its reference, within each combination of the key columns."""
    family, by_name = [*keys, "attribute"], {attribute.name: attribute for attribute in attributes}
    rows = counts.reset_index(drop=True)
    rows["reference"] = rows["attribute"].map({name: attribute.reference for name, attribute in by_name.items()})
    is_reference = (rows["group_name"] == rows["reference"]).to_numpy()
    is_given = np.array(
        [g not in by_name[a].not_given for a, g in zip(rows["attribute"], rows["group_name"], strict=True)]
    )
    base = rows[family].merge(rows.loc[is_reference, [*family, "n", "approved"]], how="left")
    n, k, m, j = (frame[name].to_numpy(float) for frame in (rows, base) for name in ("n", "approved"))
    p, q, (low, high), (base_low, base_high) = k / n, j / m, exact_interval(k, n), exact_interval(j, m)
    air, air_low, air_high = ratio_interval(k, n, j, m)
    denial, denial_low, denial_high = ratio_interval(n - k, n, m - j, m)
    is_defined, is_compared = q > 0, ~is_reference & (m > 0)
    raw_p = pd.Series(np.where(is_compared, fisher_p(k, n, np.nan_to_num(j), np.nan_to_num(m)), np.nan))
    adjusted = holm(raw_p.where(is_given), *(rows[key] for key in family))
    # The approval rate below which a gap is material by either limit.
    limit = np.maximum(limits.min_air * q, 1 - limits.max_denial_ratio * (1 - q))
    verdict = np.select(
        [
            is_reference,
            is_defined & (p < limit) & (adjusted.fillna(raw_p) < ALPHA),
            is_defined & (air_low > limits.min_air) & (denial_high < limits.max_denial_ratio),
        ],
        ["reference", "disparity", "no_material_disparity"],
        "inconclusive",
    )
    pooled = (k + j + 1) / (n + m + 2)
    error = np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m))
    with np.errstate(all="ignore"):
        # To settle it, a material gap must be told from none, and a smaller one from the limit.
        needed = np.ceil(n * (POWER_Z * error / np.where(p < limit, q - p, p - limit)) ** 2)
    size = rows.groupby(family)["n"].transform("sum").to_numpy()
    is_whole = ~rows["attribute"].isin([attribute.name for attribute in attributes if attribute.parts])
    intervals = {
        "air_low": air_low,
        "air_high": air_high,
        "denial_ratio_low": denial_low,
        "denial_ratio_high": denial_high,
        "gap_low": 100 * (q - p - np.hypot(q - base_low, high - p)),
        "gap_high": 100 * (q - p + np.hypot(base_high - q, p - low)),
        "detectable_gap_points": 100 * np.minimum(POWER_Z * error, q),
        "rows_to_settle": np.where(verdict == "inconclusive", np.maximum(needed, n + 1), np.nan),
    }
    return rows.assign(
        **{name: np.where(is_compared & is_defined & np.isfinite(x), x, np.nan) for name, x in intervals.items()},
        air=air,
        verdict=verdict,
        approval_rate=p,
        approval_low=low,
        approval_high=high,
        fails_four_fifths=pd.Series(air < 0.8, dtype="boolean").where(is_defined),
        denial_ratio=denial,
        gap_points=100 * (q - p),
        shortfall=n * q - k,
        p_value=raw_p,
        p_holm=adjusted,
        is_main=is_given & is_whole & (n >= limits.main_group_share * size),
        note=np.select(
            [np.isnan(m), ~is_defined, ~is_given],
            [
                "undefined: the reference group has no rows",
                "undefined: nobody in the reference group was approved",
                "not given",
            ],
            "",
        ),
    ).replace({"note": {"": None}})
