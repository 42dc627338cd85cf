"""The groups of an own table's protected attributes."""

from contextlib import suppress

import numpy as np
import pandas as pd

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.table.meanings import renamed
from mortgage_assets.sources.table.understanding import Column, named_as, with_role
from mortgage_assets.studies import protected
from mortgage_assets.studies.roles import ROLES

MAX_GROUPS = 60
DAYS_A_YEAR = 365.25


def audited_groups(columns: list[Column]) -> pd.DataFrame:
    """A Categorical column for each audited attribute, missing where the value is not known."""
    groups = {column.name: _groups(column, columns) for column in columns if column.is_audited}
    return pd.DataFrame(groups, pd.RangeIndex(len(columns[0].cells.raw)))


def _groups(column: Column, columns: list[Column]) -> pd.Categorical:
    cells, role = column.cells, column.role.name if column.role else ""
    if role == "birth_date":
        with suppress(MortgageError):
            return _age_groups_from_birth(column, columns)
    if column.is_number and role == "age" and np.median(cells.sample_numbers) > 17:
        return protected.age_bands(cells.numbers[0])
    # Whole numbers are codes or counts, each a group, unless there are too many of them to be either.
    is_measure = cells.is_numeric and (cells.sample_numbers % 1).any()
    if (is_measure and cells.distinct > 12) or (column.is_number and cells.distinct > MAX_GROUPS):
        return protected.quartiles(cells.numbers[0])
    unknown = {f"{code:g}": "" for code in ROLES["age"].unknown_codes} if role == "age" else {}
    return renamed(cells.categories, unknown | column.meanings())


def _first_days(years: np.ndarray) -> pd.Series:
    return pd.to_datetime(pd.Series(years).map("{:.0f}".format), format="%Y", errors="coerce")


def _age_groups_from_birth(column: Column, columns: list[Column]) -> pd.Categorical:
    """Age when the application was made; or, in a table without such a date, the decade of birth."""
    cells = column.cells
    if cells.is_numeric and np.median(cells.sample_numbers) < 0:  # Days before the application.
        return protected.age_bands(-cells.numbers[0] / DAYS_A_YEAR)
    is_year = cells.is_numeric and 1900 <= np.median(cells.sample_numbers) <= 2100
    born = pd.DatetimeIndex(_first_days(cells.numbers[0]) if is_year else cells.dates())
    dated = [c for role in ("application_date", "decision_date", "origination_date") for c in with_role(columns, role)]
    for when in filter(None, [*dated, named_as(columns, "period"), *with_role(columns, "reporting_date")]):
        with suppress(MortgageError):
            applied = pd.DatetimeIndex(when.cells.dates())
            is_before_birthday = applied.month * 100 + applied.day < born.month * 100 + born.day
            years = np.asarray(applied.year - born.year - is_before_birthday, float)
            return protected.age_bands(np.where(years < 0, years + 100, years))  # A year written 55 was read as 2055.
    return pd.Categorical(pd.Series(born.year // 10 * 10).map("born in the {:.0f}s".format, na_action="ignore"))
