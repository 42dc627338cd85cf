"""Find loans that have several rows, and make one row of each."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.sources.reading.columns import identifiers
from mortgage_assets.sources.table.panel import Clock, outcomes_in_window
from mortgage_assets.sources.table.understanding import Column, named_as, with_role
from mortgage_assets.studies.roles.matching import phrase

MOSTLY = 0.9
MIN_TELLING_VALUES = 10
"""A column with fewer values can be the same on two different loans by chance."""
MIN_REPEATED_SHARE = 0.05
"""Of rows with an earlier row's very inputs, before a table without ids is suspected of repeating loans."""


@dataclass(frozen=True)
class Loans:
    """One row for each loan."""

    rows: NDArray[np.int64]
    """The position of each loan's first row, in the file's order."""
    is_bad: pd.Series
    ids: pd.Series | None = None
    id_column: str | None = None
    alike: NDArray[np.int64] | None = None
    """Rows that may be one loan, or one borrower's, share a number. They stay on one side of the split."""
    window_months: int | None = None
    note: str = ""
    """What was done about repeated loans, if there were any."""


def one_row_each(columns: list[Column], is_bad: pd.Series, window_months: int | None, is_decision: bool) -> Loans:
    """The table's loans.

    Args:
        columns: The table.
        is_bad: Each row's outcome.
        window_months: The months in which a loan of a servicing panel can go bad, if the settings say.
        is_decision: The outcome is a decision, which has no window.

    Raises:
        MortgageError: Loans repeat, and their outcome cannot be settled.
    """
    every = np.arange(len(is_bad))
    column = _id_column(columns)
    ids = identifiers(column.cells.raw) if column else None
    if column and ids is not None and (ids == "").any():
        if column.named_as:
            raise MortgageError(
                f"The id column '{column.name}' is empty in {column.cells.sheet.place(int((ids == '').argmax()))}."
            )
        column, ids = None, None
    if column and ids is not None and ids.is_unique:
        return Loans(every, is_bad, ids, column.name)

    key = pd.factorize(ids)[0] if ids is not None else _repeated_inputs(columns)
    if key is None:
        return Loans(every, is_bad)
    clock = None if is_decision else _clock(columns, key, is_guessed=column is None)
    if column is None and clock is None:
        share = pd.Series(key).duplicated().mean()
        note = (
            f"{share:.0%} of rows repeat an earlier row's inputs, and are kept on its side of the split. "
            "If they are the same loans, name their id with --id."
        )
        return Loans(every, is_bad, alike=key, note=note)
    if column and not _are_same_loans(columns, key):
        if column.named_as:
            raise MortgageError(
                f"{_first_repeat(column, key)}, and the rows describe different loans. Give each its own id."
            )
        note = (
            f"'{column.name}' repeats on rows that describe different loans. "
            "Rows that share it stay on one side of the split."
        )
        return Loans(every, is_bad, alike=key, note=note)

    is_settled = is_bad.groupby(key).nunique().max() <= 1
    if window_months and is_settled and is_bad[pd.Series(key).duplicated()].any():
        raise UsageError(
            "Each loan has the same outcome on all of its rows, so the table does not say when a loan went bad. "
            "Leave out --window-months, or name a column with each month's own status as the outcome."
        )
    if clock and (window_months or not is_settled):
        first, outcome, window_months, note = outcomes_in_window(key, clock, is_bad, window_months)
    elif is_settled:
        first = pd.Series(clock.months if clock else every).groupby(key).idxmin().to_numpy()
        outcome, window_months, note = is_bad.groupby(key).max(), None, "the outcome that all of its rows share"
    else:
        assert column is not None
        remedy = (
            "Keep one row for each application."
            if is_decision
            else (
                "If the table has a row for each loan and month, name the month's column with --period "
                "and the outcome's window with --window-months."
            )
        )
        raise UsageError(f"{_first_repeat(column, key)}, and a loan's rows differ in their outcome. {remedy}")
    in_order = np.argsort(first)
    rows = first[in_order]
    by = f"'{column.name}'" if column else "their inputs"
    return Loans(
        rows,
        outcome.iloc[in_order].reset_index(drop=True).astype("boolean"),
        None if ids is None else ids.iloc[rows].reset_index(drop=True),
        column.name if column else None,
        window_months=window_months,
        note=f"The {len(key):,} rows are {len(rows):,} loans, by {by}. "
        f"Each has the inputs of its first row, and {note}.",
    )


def _first_repeat(column: Column, key: NDArray[np.int64]) -> str:
    row = int(pd.Series(key).duplicated().argmax())
    first = int(np.argmax(key == key[row]))
    place = column.cells.sheet.place
    return f"The id in '{column.name}' is repeated, first in {place(first)} and {place(row)}"


def _id_column(columns: list[Column]) -> Column | None:
    """The named id; else one named after the loan; else any that is recognized, but not a mere count of the rows."""
    if named := named_as(columns, "id"):
        return named
    found = [column for column in with_role(columns, "loan_id") if not column.named_as]
    found.sort(
        key=lambda c: (
            not c.asked.role,
            not {"loan", "application", "uli"} & set(phrase(c.name).split()),
            "row" in phrase(c.name),
        )
    )
    unnamed = [c for c in columns if c.why_excluded == "it is an id" and not c.role and "unnamed" not in c.name.lower()]
    return next(iter(found + unnamed), None)


def _codes(column: Column) -> NDArray[np.int32]:
    return column.cells.raw.combine_chunks().dictionary_encode(null_encoding="encode").indices.to_numpy()


def _telling(columns: list[Column]) -> list[Column]:
    return [column for column in columns if not column.why_excluded and column.cells.distinct > MIN_TELLING_VALUES]


def _are_same_loans(columns: list[Column], key: NDArray[np.int64]) -> bool:
    """Rows with one id are one loan if some input with many values nearly always stays the same on them."""
    is_repeat = pd.Series(key).duplicated().to_numpy()
    first = np.unique(key, return_index=True)[1][key]
    telling = _telling(columns)
    return not telling or any((codes == codes[first])[is_repeat].mean() >= MOSTLY for codes in map(_codes, telling))


def _repeated_inputs(columns: list[Column]) -> NDArray[np.int64] | None:
    """A number for each combination of inputs, if they repeat far more often than chance would have it."""
    features = [column for column in columns if not column.why_excluded]
    factors = [column for column in features if column.role]
    generator = np.random.default_rng(0)
    # A panel's other columns may change every month, so the recognized factors are tried on their own too.
    for chosen in (factors, features):
        if len(_telling(chosen)) < 2:
            continue
        codes = pd.DataFrame({column.name: _codes(column) for column in chosen})
        hashes = pd.util.hash_pandas_object(codes, index=False)
        repeated = hashes.duplicated().mean()
        if repeated >= MIN_REPEATED_SHARE:
            by_chance = pd.util.hash_pandas_object(codes.apply(generator.permutation), index=False).duplicated().mean()
            if repeated > 5 * by_chance:
                return pd.factorize(hashes)[0]
    return None


def _months(column: Column) -> NDArray[np.float64]:
    """A column of dates, or of counted months, as months."""
    if column.cells.is_numeric and np.abs(column.cells.sample_numbers).max() < 1000:
        return column.cells.numbers[0]
    dates = column.cells.dates()
    return np.where(np.isnat(dates), np.nan, dates.astype("datetime64[M]").astype(float))


def _clock(columns: list[Column], key: NDArray[np.int64], is_guessed: bool) -> Clock | None:
    """The column that tells a loan's rows apart in time. Without ids, it must also run on from month to month."""
    period = named_as(columns, "period")
    dated = [*with_role(columns, "reporting_date"), *filter(None, [period]), *with_role(columns, "date")]
    ages = with_role(columns, "loan_age")
    repeats = len(key) - (key.max() + 1)
    for column in [*dated, *ages]:
        if pd.DataFrame({"key": key, "time": _codes(column)}).duplicated().sum() > (1 - MOSTLY) * repeats:
            continue
        months = _months(column)
        if np.isnan(months).any():
            raise MortgageError(
                f"The column '{column.name}' orders each loan's rows, but "
                f"{column.cells.show(int(np.isnan(months).argmax()))}."
            )
        steps = pd.Series(months).sort_values().groupby(pd.Series(key)).diff()
        if is_guessed and (steps.dropna() == steps.median()).mean() < MOSTLY:
            continue
        is_calendar = column not in ages
        for start in (
            [] if is_calendar else [*with_role(columns, "first_payment_date"), *with_role(columns, "origination_date")]
        ):
            with suppress(MortgageError):
                if np.isfinite(started := _months(start)).all() and len(np.unique(started % 12)) > 1:
                    return Clock(months + started, is_calendar=True, is_paid_off=_is_paid_off(columns))
        return Clock(months, is_calendar, _is_paid_off(columns))
    return None


def _is_paid_off(columns: list[Column]) -> NDArray[np.bool_]:
    """The rows that show a loan's end: a payoff code or date, or a balance of zero."""
    is_ended = np.zeros(len(columns[0].cells.raw), bool)
    for column in with_role(columns, "payoff"):
        texts = pd.Series(column.cells.categories).astype("str").str.upper()
        is_ended |= (texts.notna() & ~texts.isin(["0", "N", "NO", "FALSE"])).to_numpy()
    for column in with_role(columns, "current_balance")[:1]:
        is_ended |= column.cells.numbers[0] == 0
    return is_ended
