"""What a later file of an own table holds beside the model's inputs: periods, groups, weights and outcomes."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.reading import periods
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.sources.reading.table_file import TableFile
from mortgage_assets.sources.table import outcome
from mortgage_assets.sources.table.cells import Sheet
from mortgage_assets.sources.table.groups import audited_groups
from mortgage_assets.sources.table.loans import Loans, one_row_each
from mortgage_assets.sources.table.understanding import Column, named_as, understand, with_role

SHORTEST_WINDOW = 12
"""Where a file gives its loans' ages and the study names no window, a younger loan is still not mature."""
_OPPOSITES = [("1", "0"), ("Y", "N"), ("YES", "NO"), ("BAD", "GOOD")]


@dataclass
class LaterRows:
    """A row for each loan."""

    columns: list[str]
    """The names of the file's columns."""
    positions: np.ndarray
    """Each loan's row in the file."""
    rows: pd.DataFrame
    """row_id, period, is_bad and weight, each null where the file does not say."""
    groups: pd.DataFrame
    notes: list[str]


def read_later_rows(
    path: Path, settings: StudySettings, id_column: str | None, window_months: int | None, as_of: date | None
) -> LaterRows:
    """Read a file as the study read its own, although it may lack any of the columns.

    Args:
        path: The file.
        settings: The study's, as the version stored them.
        id_column: The id column in training.
        window_months: The age from which an outcome counts, if the study has one.
        as_of: When the outcomes were observed. By default the file's reporting date, else today.
    """
    named = [name for name in (settings.outcome, id_column, settings.period, *settings.protected) if name]
    file = TableFile(path, named)
    sheet = Sheet(file, file.read(), settings.decimal, settings.day_first)
    settings = _for_columns(settings, sheet.table.column_names, id_column)
    columns = understand(sheet, settings)
    notes: list[str] = []
    loans = _loans(columns, _outcomes(columns, settings, notes), window_months, settings.decision)
    if len(loans.rows) < len(sheet.table):
        notes.append(loans.note)
        columns = understand(sheet.take(loans.rows), settings)

    rows = pd.DataFrame({"is_bad": loans.is_bad.astype("boolean")})
    rows["row_id"] = loans.ids
    rows["period"] = _periods(columns)
    weight = outcome.weight_column(columns)
    rows["weight"] = outcome.amounts(weight.cells, "a weight") if weight else np.nan
    if not loans.window_months and not settings.decision and rows["is_bad"].notna().any():
        is_young = _is_young(columns, window_months, as_of) & rows["is_bad"].notna()
        rows["is_bad"] = rows["is_bad"].mask(is_young)
        if is_young.any():
            months = window_months or SHORTEST_WINDOW
            notes.append(f"Outcomes of loans not known to be {months} months old do not count yet: {is_young.sum():,}.")
    return LaterRows(sheet.table.column_names, loans.rows, rows, audited_groups(columns), notes)


def _for_columns(settings: StudySettings, names: list[str], id_column: str | None) -> StudySettings:
    """The settings without the columns that this file lacks."""
    keys = set(map(column_key, names))
    named = {"id": id_column, "outcome": settings.outcome, "period": settings.period, "weight": settings.weight}
    changes = {setting: name if name and column_key(name) in keys else None for setting, name in named.items()}
    lists = {
        setting: [name for name in getattr(settings, setting) if column_key(name) in keys]
        for setting in ("protected", "include", "exclude")
    }
    sections = {name: section for name, section in settings.columns.items() if column_key(name) in keys}
    return settings.model_copy(update={**changes, **lists, "columns": sections, "directions": {}, "score": None})


def _outcomes(columns: list[Column], settings: StudySettings, notes: list[str]) -> pd.Series:
    """Unlike the study's own table, a period may have no bad loan yet, or words such as "pending"."""
    column = named_as(columns, "outcome")
    unknown = pd.Series(pd.NA, range(len(columns[0].cells.raw)), "boolean")
    if column is None:
        return unknown
    keys = pd.Series(column.cells.categories).map(outcome.value_key, na_action="ignore")
    present = set(keys.dropna())
    bad = set(map(outcome.value_key, settings.bad if isinstance(settings.bad, list) else [settings.bad]))
    good = set(map(outcome.value_key, settings.good))
    if not good and not outcome.is_decision(column):
        good = {key for pair in _OPPOSITES if bad & set(pair) for key in pair} - bad
    if not settings.good and bad & present and not good & present:
        spelled = [text for text in column.cells.categories.categories if outcome.value_key(text) in bad]
        return outcome.outcomes(column, settings.model_copy(update={"bad": spelled}))[0]
    if len(present) > 1 and not present & (bad | good):
        raise MortgageError(f"The column '{column.name}' has none of the study's outcomes, such as {min(bad)}.")
    is_known = keys.isin(bad | good)
    if others := int((keys.notna() & ~is_known).sum()):
        notes.append(f"Rows whose '{column.name}' is neither a bad nor a good value have no outcome yet: {others:,}.")
    return keys.isin(bad).astype("boolean").where(is_known)


def _loans(columns: list[Column], is_bad: pd.Series, window_months: int | None, is_decision: bool) -> Loans:
    try:
        return one_row_each(columns, is_bad, window_months, is_decision)
    except UsageError:
        if not window_months or is_decision:
            raise
        # A servicing panel in which no loan has a whole window behind it yet.
        return one_row_each(columns, is_bad.mask(is_bad.notna()), None, is_decision)


def _months(column: Column) -> np.ndarray:
    return column.cells.dates().astype("datetime64[M]")


def _periods(columns: list[Column]) -> pd.Series | None:
    """Dates become months however long a time the file spans, so that two files agree on a loan's period."""
    column = named_as(columns, "period")
    if column is None:
        return None
    labels = periods.periods(column.cells.raw, column.name, column.cells.sheet.day_first)
    if periods.is_calendar(labels.categories) and len(np.unique(_months(column))) > len(labels.categories):
        return pd.Series(_months(column).astype(str))
    return pd.Series(labels.astype(str))


def _is_young(columns: list[Column], window_months: int | None, as_of: date | None) -> np.ndarray:
    """Young loans are left out whether they are good or bad so far, since either alone would bias the rate."""
    for column in with_role(columns, "loan_age", even_left_out=True):
        name = column.name.casefold()
        months_a_unit = 12 if "year" in name else 1 / 30.4 if "day" in name else 1
        return ~(column.cells.numbers[0] * months_a_unit >= (window_months or SHORTEST_WINDOW))
    starts = [c for role in ("origination_date", "first_payment_date") for c in with_role(columns, role, True)]
    if (period := named_as(columns, "period")) and periods.is_calendar(_periods(columns)):  # type: ignore[arg-type]
        starts.append(period)
    if not window_months or not starts:
        return np.zeros(len(columns[0].cells.raw), bool)
    observed = np.datetime64(as_of or date.today(), "M")
    reported = with_role(columns, "reporting_date", even_left_out=True)
    if reported and not as_of and reported[0] is not starts[0]:
        observed = pd.Series(_months(reported[0])).max().to_datetime64().astype("datetime64[M]")
    return ~(observed - _months(starts[0]) >= np.timedelta64(window_months, "M"))
