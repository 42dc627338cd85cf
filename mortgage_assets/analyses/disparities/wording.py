"""Groups and gaps in words. Nothing here describes a group so small that its members could be recognized."""

import re
from typing import Any

import pandas as pd

from mortgage_assets.models.fairness_penalty import PROXIED
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.studies.roles.matching import is_of_second_person, roles_by_name

NAMED_GROUPS = 3
_SEXES = {"F": "Female", "M": "Male"}
_VAGUE_NAMES = {"yes", "no", "true", "false", "joint", "other", "other small groups"}


def say_attribute(attribute: str) -> str:
    return attribute.replace("race_ethnicity", "race and ethnicity").replace("_", " ")


def _role(attribute: str) -> str:
    """The role of a single attribute by its name; empty for an intersection."""
    return "" if "×" in attribute else next((role.name for role in roles_by_name(attribute)), "")


def spell_out(attribute: str, group: str) -> str:
    """A group's name for a table that has a column for the attribute."""
    return _SEXES.get(group.upper(), group) if _role(attribute) == "sex" else group


def say_group(attribute: str, group: str) -> str:
    """A group's name, with its attribute where the name alone would say nothing."""
    if attribute == PROXIED:
        return f"{group} (proxied)"
    role = _role(attribute)
    whose = "co-applicant " if is_of_second_person(attribute) else ""
    if role in ("age", "birth_date") and re.fullmatch(r"(under |[<>])?\d+(-\d+|\+| or older)?", group):
        return f"{whose}age {group}"
    if role == "sex" and group.upper() in _SEXES:
        return whose + spell_out(attribute, group)
    is_vague = group.casefold() in _VAGUE_NAMES or sum(map(str.isalpha, group)) < 3
    return f"{say_attribute(attribute)} = {group}" if is_vague else group


def showable(rows: pd.DataFrame) -> pd.DataFrame:
    """Without groups of under ten people, or comparisons with a control group that small."""
    family = [key for key in ("decider", "model", "scope", "segment", "attribute") if key in rows]
    is_small = rows["n"] < MIN_PEOPLE
    if "verdict" not in rows:
        return rows[~is_small]
    has_small_control = (is_small & (rows["verdict"] == "reference")).groupby([rows[key] for key in family])
    return rows[~is_small & ~has_small_control.transform("any").astype(bool)]


def distinct(rows: pd.DataFrame) -> pd.DataFrame:
    """Each group once, where two attributes, such as race and race with ethnicity, hold the very same people."""
    keys = [key for key in ("decider", "scope", "segment", "group_name", "n") if key in rows]
    gravity = pd.DataFrame({"is_disparity": rows["verdict"] == "disparity", "gap": rows.get("gap_points", 0)})
    gravest_first = rows.loc[gravity.sort_values(["is_disparity", "gap"], ascending=False).index]
    return gravest_first.drop_duplicates(keys).sort_index()


def say_groups(rows: pd.DataFrame) -> str:
    names = [
        say_group(row["attribute"], row["group_name"]) if row["n"] >= MIN_PEOPLE else "a group of under ten people"
        for row in rows.to_dict("records")
    ]
    names = list(dict.fromkeys(names))
    if len(names) > NAMED_GROUPS + 1:
        names = [*names[:NAMED_GROUPS], f"{len(names) - NAMED_GROUPS} more"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def say_others(rows: pd.DataFrame) -> str:
    """A further sentence on all but the first of these groups, if there are any."""
    others = rows[rows["group_name"] != rows["group_name"].iloc[0]]
    return f" There is also a gap for {say_groups(others)}." if len(others) else ""


def say_gap(row: Any) -> str:
    if row["n"] < MIN_PEOPLE:
        return "a different share of a group of under ten people"
    group, control = (say_group(row["attribute"], row[name]) for name in ("group_name", "reference"))
    control_rate = row["approval_rate"] + row["gap_points"] / 100
    share = f"{row['approval_rate']:.1%} of the {group} group ({row['n']:,} rows)"
    return f"{share} against {control_rate:.1%} of the {control} group"


def gap_values(rows: pd.DataFrame) -> dict[str, object]:
    """`gap` and `more` for a finding's wording: the gap that touches the most people, and the other groups."""
    rows = rows.loc[(rows["n"] * rows["gap_points"]).abs().sort_values(ascending=False, kind="stable").index]
    return {"gap": say_gap(rows.iloc[0]), "more": say_others(rows)}
