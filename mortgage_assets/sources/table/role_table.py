"""Any table file as cleaned columns that are named by role, in one unit for each."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.errors import MortgageError
from mortgage_assets.settings.columns import ColumnSettings
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.places import STATE_OF_FIPS
from mortgage_assets.sources.reading.columns import identifiers
from mortgage_assets.sources.table.groups import audited_groups
from mortgage_assets.sources.table.meanings import renamed
from mortgage_assets.sources.table.understanding import Column, read_sheet, understand, with_role
from mortgage_assets.sources.table.values import is_in_thousands
from mortgage_assets.studies.dataset import OTHER_COLUMN
from mortgage_assets.studies.roles import Role
from mortgage_assets.studies.roles.servicing import SERVICING, SERVICING_BY_DEFAULT

_DIGITS = {"zip": 5, "county": 5, "tract": 11}
_MIN_BASIS_POINTS = 20
"""A rate spread whose median size is above this is in basis points."""
_CATCH_ALLS = (
    *("date", "performance", "loss", "since_origination", "updated_value", "area_statistic", "place"),
    *(role.name for role in (*SERVICING, *SERVICING_BY_DEFAULT)),
)
"""Roles that stand for many different things, so that no one column can be named after them."""


@dataclass(frozen=True)
class RoleTable:
    """Every row of a file, in order."""

    frame: pd.DataFrame
    """A column for each recognized role, and none that is personal.

    Numbers are floats with NaN for unknown: ratios and rates in percent, terms in months and money in dollars.
    Unrecognized columns, and a factor's further columns, are named `other:COLUMN`.
    """
    column_of: dict[str, str]
    """The file's own name for each role."""
    groups: pd.DataFrame
    """The groups of each protected attribute, under the file's own names."""
    notes: list[str]
    """What the user should know about how the file was read."""


def read_role_table(
    path: Path,
    roles: Mapping[str, str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    columns: Mapping[str, ColumnSettings] | None = None,
) -> RoleTable:
    """Read a CSV, Parquet or Excel table by what its columns mean.

    Args:
        path: The file.
        roles: The role of each column that would not be recognized rightly, by its name.
        sheet: The Excel sheet, if several could be meant.
        decimal: The decimal mark, if the file cannot tell.
        day_first: Whether 01/02/2024 is in February, if the file cannot tell.
        columns: Fuller settings for columns, as a study has them.

    Raises:
        MortgageError: The file, or a recognized column, cannot be read.
    """
    asked = {**(columns or {}), **{name: ColumnSettings(role=role) for name, role in (roles or {}).items()}}
    settings = StudySettings.model_construct(sheet=sheet, decimal=decimal, day_first=day_first, columns=asked)
    cells = read_sheet(path, settings)
    understood = understand(cells, settings)
    groups = audited_groups(understood)
    frame, column_of, faults = role_columns(understood, groups)
    if faults:
        raise MortgageError(faults[0])
    for column in with_role(understood, "loan_id")[:1]:
        frame["loan_id"], column_of["loan_id"] = identifiers(column.cells.raw), column.name
    return RoleTable(frame, column_of, groups, list(cells.file.notes))


def role_columns(columns: list[Column], groups: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """The first column of each role, the file's name for each, and why any could not be read."""
    found, column_of, faults = {}, {}, []
    for name, role in {column.role.name: column.role for column in columns if column.role}.items():
        usable = [c for c in with_role(columns, name, even_left_out=True) if not c.is_personal]
        if (
            not usable
            or name in (*_CATCH_ALLS, "loan_id")
            or (role.use == "protected" and usable[0].name not in groups)
        ):
            continue
        column = usable[0]
        try:
            values = groups[column.name] if role.use == "protected" else role_values(column, role)
        except MortgageError as error:
            faults.append(str(error))
            continue
        found["age" if name == "birth_date" else name] = values
        column_of["age" if name == "birth_date" else name] = column.name
    taken = set(column_of.values())
    for column in columns:
        if column.name not in taken and column.could_explain_decisions:
            with suppress(MortgageError):  # If it is a feature, the fault has been raised already.
                found[OTHER_COLUMN + column.name] = column.quantities
    return pd.DataFrame(found, groups.index), column_of, faults


def role_values(column: Column, role: Role) -> np.ndarray | pd.Categorical:
    """One column in its role's own unit and words."""
    if role.kind == "date":
        return column.cells.dates().astype("datetime64[s]")
    if column.is_number:
        return _quantities(column, role)
    categories = column.cells.categories
    if role.kind == "number":
        middles = np.array([*map(_middle_of_band, categories.categories), np.nan])[categories.codes]
        is_years = role.unit == "months" and any(re.search("(?i)y(ea)?r", text) for text in categories.categories)
        return middles * 12 if is_years else middles
    return renamed(categories, {text: _place_code(role, text) for text in categories.categories} | column.meanings())


def _quantities(column: Column, role: Role) -> np.ndarray:
    feature = column.feature
    values = column.quantities.to_numpy(float)
    known = values[np.isfinite(values)]
    if not len(known):
        return values
    if role.unit == "pct" and feature.unit == "share":
        return np.round(values * 100, 9)
    if feature.unit != "usd" and is_in_thousands(role, values):
        return values * 1000
    if feature.unit == "" and role.name == "term":
        return values * 12
    if role.name == "rate_spread" and np.median(np.abs(known)) > _MIN_BASIS_POINTS:
        return values / 100
    return values


def _middle_of_band(text: str) -> float:
    """36 for "36 months", and 25 for "20%-<30%"."""
    ends = [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]
    return float(np.mean(ends)) if 1 <= len(ends) <= 2 else np.nan


def _place_code(role: Role, text: str) -> str:
    """A ZIP, county or tract code with the leading zero that a spreadsheet drops, and a state's postal code."""
    if role.name == "state":
        return STATE_OF_FIPS.get(text.zfill(2), text.upper() if len(text) == 2 else text)
    if role.name == "zip" and (plus_four := re.fullmatch(r"(\d{4,5})-?\d{4}", text)):
        text = plus_four[1]
    width = _DIGITS.get(role.name, 0)
    return text.zfill(width) if text.isdigit() and len(text) == width - 1 else text
