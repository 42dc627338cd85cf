"""Protected attributes: knowing them by name, their groups, and whom each group is compared with."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.studies.dataset import NOT_PROVIDED, Attribute

_BOTH = """sex gender female male woman women race racial ethnic ethnicity hispanic latino black white asian minority
    afam age dob birth birthdate birthyear born marital maritalstatus married marriage single religion faith nationality
    origin disability disabled handicap pregnant pregnancy maternity orientation transgender colour color"""
PROTECTED_WORDS = {"US": f"{_BOTH} familial assistance welfare".split(), "UK": f"{_BOTH} belief partnership".split()}
_NOT_A_PERSON = """loan account acct credit file line trade property home house building housing vehicle car business
    family unit units premium channel collar list payment"""
_REFERENCES = ("non-hispanic white", "white", "not hispanic or latino", "not hispanic", "male", "m", "man", "men")
_NOT_GIVEN = r"(?i)not (?:provided|available|given|applicable|stated|disclosed)|unknown|free form|prefer not|^\?$"
AGE_EDGES, AGE_BANDS = [25, 35, 45, 55, 62], ["under 25", "25-34", "35-44", "45-54", "55-61", "62 or older"]


def name_words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_protected_name(name: str, jurisdiction: str) -> bool:
    words = name_words(name)
    found = words.intersection(PROTECTED_WORDS[jurisdiction])
    # loan_age and single_family are about things; home_owner_sex is still about a person.
    is_doubtful = found <= {"age", "single", "origin", "white", "black", "colour", "color", "assistance"}
    return bool(found) and not (is_doubtful and words.intersection(_NOT_A_PERSON.split()))


def band(values: np.ndarray, is_age: bool) -> pd.Categorical:
    """A numeric attribute as groups: ages in bands that end at 62, anything else in quarters."""
    if is_age:
        is_unknown = ~((values > 0) & (values < 125))
        return pd.Categorical.from_codes(np.where(is_unknown, -1, np.digitize(values, AGE_EDGES)), pd.Index(AGE_BANDS))
    return pd.qcut(values, 4, duplicates="drop").rename_categories(str)


def complete(groups: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """Give every row a group, and add the intersections of these pairs of attributes."""
    filled = pd.DataFrame(
        {name: column.astype("str").fillna(NOT_PROVIDED) for name, column in groups.items()}, groups.index
    )
    for first, second in pairs:
        is_unknown = filled[first].str.contains(_NOT_GIVEN) | filled[second].str.contains(_NOT_GIVEN)
        filled[f"{first} × {second}"] = (filled[first] + ", " + filled[second]).mask(is_unknown, NOT_PROVIDED)
    return filled.astype("category")


def own_pairs(names: list[str]) -> list[tuple[str, str]]:
    return list(combinations(names[:3], 2))


def describe(
    groups: pd.DataFrame, n: pd.Series, pairs: list[tuple[str, str]], asked: dict[str, str]
) -> list[Attribute]:
    """The attributes that have a known group, each with its reference."""
    for name in asked.keys() - set(groups):
        raise UsageError(f"'reference' names '{name}', which is no protected attribute. {nearest(name, groups)}")
    attributes: dict[str, Attribute] = {}
    parts = {f"{first} × {second}": [first, second] for first, second in pairs}
    for name in groups:
        sizes = n.groupby(groups[name], observed=True).sum().sort_values(ascending=False, kind="stable")
        not_given = [group for group in sizes.index if re.search(_NOT_GIVEN, group)]
        if not (known := {group.casefold(): group for group in sizes.index if group not in not_given}):
            continue
        if name in asked and asked[name].casefold() not in known:
            raise UsageError(f"{name} has no group '{asked[name]}'. {nearest(asked[name], known.values())}")
        joint = ", ".join(attributes[part].reference for part in parts.get(name, []) if part in attributes)
        usual = _REFERENCES if not name_words(name) & {"marital", "married", "marriage"} else ()
        reference = next(known[key] for key in [asked.get(name, joint).casefold(), *usual, *known] if key in known)
        attributes[name] = Attribute(name, reference, not_given, parts.get(name, []))
    return list(attributes.values())
