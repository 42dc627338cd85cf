"""Protected attributes: their groups, and the control group that the others are compared with."""

import re
from collections.abc import Mapping
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.studies.dataset import Attribute
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.studies.roles.matching import phrase, roles_by_name
from mortgage_assets.studies.roles.people import NOT_PROVIDED

SMALL_GROUPS = "Other small groups"
AGE_EDGES = [25, 35, 45, 55, 62]
ELDERLY = "62 or older"
"""Regulation B protects this group and lets a lender favor it, so it is not a control group by default."""
AGE_BANDS = ["under 25", "25-34", "35-44", "45-54", "55-61", ELDERLY]
_NOT_GIVEN = (
    r"(?i)not (?:provided|available|given|applicable|stated|disclosed|reported|specified)|unknown|free form|prefer not"
    r"|not wish|no co-?applicant|^(?:\?|xna|missing|declined|refused|withheld|undisclosed|unspecified|exempt)$"
)
_USUAL_CONTROLS = {
    "race": ("non-hispanic white", "white non-hispanic", "white, non-hispanic", "white", "caucasian"),
    "ethnicity": ("not hispanic or latino", "not hispanic", "non-hispanic", "non-hispanic white", "white"),
    "sex": ("male", "m", "man", "men"),
}
_YES, _NO = ("1", "yes", "y", "true"), ("0", "no", "n", "false")


def age_bands(years: NDArray[np.float64]) -> pd.Categorical:
    """Ages in bands that end at 62, from which Regulation B calls an applicant elderly."""
    is_known = (years > 0) & (years < 125)
    return pd.Categorical.from_codes(np.where(is_known, np.digitize(years, AGE_EDGES), -1), pd.Index(AGE_BANDS))


def quartiles(values: NDArray[np.float64]) -> pd.Categorical:
    """A measure in four groups, named by rank, since the outer edges would each be one person's value."""
    inner = np.unique(np.nanquantile(values, [0.25, 0.5, 0.75]))
    names = [
        f"up to {inner[0]:.4g}",
        *(f"{a:.4g} to {b:.4g}" for a, b in pairwise(inner)),
        f"over {inner[-1]:.4g}",
    ]
    return pd.Categorical(pd.Series(np.array(names)[np.searchsorted(inner, values)]).where(np.isfinite(values)))


def is_given(groups: pd.Series) -> pd.Series:
    """Where a row's group is known."""
    return ~groups.astype("str").fillna(NOT_PROVIDED).str.contains(_NOT_GIVEN)


def complete(groups: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """Give every row a group, and add the intersections of these pairs of attributes."""
    filled = pd.DataFrame(
        {name: column.astype("str").fillna(NOT_PROVIDED) for name, column in groups.items()}, groups.index
    )
    for first, second in pairs:
        are_known = is_given(filled[first]) & is_given(filled[second])
        filled[f"{first} × {second}"] = (filled[first] + ", " + filled[second]).where(are_known, NOT_PROVIDED)
    return filled.astype("category")


def pool_small(groups: pd.DataFrame, is_counted: pd.Series) -> pd.DataFrame:
    """Groups of fewer than ten people as one; or, if they are too few even together, as not provided.

    Args:
        groups: From `complete`.
        is_counted: The rows that reports count, which are those with an outcome.
    """
    pooled = {}
    for name, column in groups.items():
        sizes = column[is_counted].value_counts()
        small = sizes[sizes < MIN_PEOPLE]
        named = small[is_given(small.index.to_series())]
        names = dict.fromkeys(small.index, NOT_PROVIDED)
        if named.sum() >= MIN_PEOPLE:
            names |= dict.fromkeys(named.index, SMALL_GROUPS)
        pooled[name] = column.astype("str").replace(names) if names else column
    return pd.DataFrame(pooled, groups.index).astype("category")


def own_pairs(names: list[str]) -> list[tuple[str, str]]:
    """The intersections to audit in an own table: those of its first three attributes."""
    return list(combinations(names[:3], 2))


def describe(
    groups: pd.DataFrame,
    n: pd.Series,
    pairs: list[tuple[str, str]],
    asked: Mapping[str, str],
    roles: Mapping[str, str] | None = None,
) -> list[Attribute]:
    """The attributes that have a known group, each with its control group.

    Args:
        groups: From `complete`.
        n: The number of people that each of its rows stands for.
        pairs: The attributes whose intersections are among the columns.
        asked: The control groups that the settings name, by attribute.
        roles: The attributes' roles. Without one, an attribute's name decides.
    """
    if unknown := sorted(asked.keys() - set(groups)):
        raise UsageError(
            f"'reference' names '{unknown[0]}', which is not a protected attribute. {nearest(unknown[0], groups)}"
        )
    attributes: dict[str, Attribute] = {}
    parts = {f"{first} × {second}": [first, second] for first, second in pairs}
    for name in groups:
        sizes = n.groupby(groups[name], observed=True).sum().sort_values(ascending=False, kind="stable")
        not_given = [group for group in sizes.index if re.search(_NOT_GIVEN, group)]
        known = {group.casefold(): group for group in sizes.index if group not in not_given}
        if not known:
            continue
        if name in asked and asked[name].casefold() not in known:
            raise UsageError(f"{name} has no group '{asked[name]}'. {nearest(asked[name], known.values())}")
        role = "" if name in parts else _role(name, roles or {})
        joint = ", ".join(attributes[part].reference for part in parts.get(name, []) if part in attributes)
        largest_first = sorted(known, key=lambda key: known[key] in (SMALL_GROUPS, ELDERLY))
        candidates = [asked.get(name, joint).casefold(), *_usual_controls(name, role), *largest_first]
        control = next(known[key] for key in candidates if key in known)
        attributes[name] = Attribute(name, control, not_given, parts.get(name, []), role)
    return list(attributes.values())


def _role(name: str, roles: Mapping[str, str]) -> str:
    if name in roles:
        return {"birth_date": "age", "protected": ""}.get(roles[name], roles[name])
    return next((role.name for role in roles_by_name(name) if role.use == "protected"), "")


def _usual_controls(name: str, role: str) -> tuple[str, ...]:
    """The customary control groups. For a flag such as `black` or `male`, the name says which side that is."""
    words = set(phrase(name).split())
    if role not in _USUAL_CONTROLS:
        return () if role else (*_USUAL_CONTROLS["race"], "male")
    if words & {"white", "caucasian", "male", "man"} and not words & {"non", "not"}:
        return (*_USUAL_CONTROLS[role], *_YES)
    is_flag = not words & {"race", "ethnicity", "sex", "gender"}
    return (*_USUAL_CONTROLS[role], *(_NO if is_flag else ()))
