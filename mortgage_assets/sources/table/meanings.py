"""What a category's codes and spellings stand for."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from mortgage_assets.sources.reading.columns import category_key
from mortgage_assets.sources.table.cells import Cells
from mortgage_assets.studies.roles import Role
from mortgage_assets.studies.roles.matching import phrase

_YES, _NO = ("1", "Y", "YES", "TRUE", "T"), ("0", "N", "NO", "FALSE", "F")
_HMDA_WHITE = "5"


def _codes(cells: Cells) -> dict[str, int]:
    return {category_key(text): rows for text, rows in cells.sample.items()}


def _are_hmda_codes(role: Role, cells: Cells) -> bool:
    if not role.hmda_codes or not cells.sample:
        return False
    return _codes(cells).keys() <= {*role.hmda_codes, "1111"}


def shows_hmda_coding(role: Role, cells: Cells) -> bool:
    """Whether a column proves that its table is coded as HMDA is. A lender's own 1, 2 and 3 may mean anything."""
    if not _are_hmda_codes(role, cells):
        return False
    codes, words = _codes(cells), phrase(cells.name)
    if role.name == "race":  # Other codings put White first, and keep 5 for a small group.
        return codes.get(_HMDA_WHITE, 0) > codes.get("1", 0) + codes.get("4", 0)
    if role.name == "action_taken":
        return "action" in words and "3" in codes
    if role.name in ("sex", "ethnicity"):
        return bool(re.fullmatch(rf"(co )?applicant {role.name}( \d)?", words))
    return role.name == "purpose" and bool(codes.keys() & {"31", "32"})


def meanings(cells: Cells, role: Role | None, is_hmda_coded: bool, asked: Mapping[str, str]) -> dict[str, str]:
    """The standard name of each of a column's categories that has one. An empty name means that there is no value.

    Args:
        cells: The column.
        role: Its role, if it has one.
        is_hmda_coded: Some column of the table shows HMDA's coding.
        asked: The meanings that the settings give.
    """
    codes = {category_key(code): meaning for code, meaning in asked.items()}
    if role and not codes and is_hmda_coded and _are_hmda_codes(role, cells):
        # Lenders code race in too many ways for another column to vouch for this one.
        is_sure = role.name != "race" or shows_hmda_coding(role, cells) or "applicant" in phrase(cells.name)
        codes = dict(role.hmda_codes) if is_sure else {}
    if role and not codes and role.name == "action_taken":
        codes = _decision_flag(cells)
    found = {}
    for text in cells.categories.categories:
        patterns = role.meanings.items() if role else ()
        spelled = (name for name, pattern in patterns if re.search(pattern, text.casefold()))
        meaning = codes.get(category_key(text), next(spelled, None))
        if meaning is not None:
            found[text] = meaning
    return found


def _decision_flag(cells: Cells) -> dict[str, str]:
    """The meanings of yes and no in a column named `denied` or `approved`."""
    words = phrase(cells.name)
    if not _codes(cells).keys() <= {*_YES, *_NO}:
        return {}
    if re.search("den[iy]|declin|reject", words):
        return dict.fromkeys(_YES, "denied") | dict.fromkeys(_NO, "approved")
    if re.search("approv|accept", words):
        return dict.fromkeys(_YES, "approved") | dict.fromkeys(_NO, "denied")
    return {}


def renamed(values: pd.Categorical, names: Mapping[str, str]) -> pd.Categorical:
    """Categories under other names, which may merge them. An empty name makes a value missing."""
    texts: Iterable[str] = values.categories
    labels = pd.array([names.get(text, text) or None for text in texts], "str")
    return pd.Categorical(labels).take(values.codes, allow_fill=True)
