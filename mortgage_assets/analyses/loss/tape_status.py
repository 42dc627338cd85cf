"""Which of a tape's loans have closed, and how late the others are, from every column that tells."""

import re

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss.tape_cells import YES, TapeCells
from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.sources.economy.history import month_name, to_months

REO_MONTHS = -1
"""Stands for REO among months late."""
FORECLOSURE_MONTHS = 6
STATUS_COLUMNS = r"(loan_?|payment_?|account_?|servicing_?)?status(_code|_desc(ription)?)?"
_LATENESS_COLUMNS = r"(current_)?(dpd|(days|months)_(past_due|delinquent|late))"
_STATUS_WORDS = {
    r"c|cur|curr|current|performing|no|n|false|not (delinquent|late|past due)|(paid|paying) as agreed": 0,
    r"fc|f|fcl|(in |pre.?)?foreclosure|default(ed)?|non.?accrual|non.?performing": FORECLOSURE_MONTHS,
    r"r|ra|o?reo|(other )?real estate owned|foreclosed": REO_MONTHS,
}
"""Months late, by the words for a status."""
_OPEN_WORDS = r"active|open|accruing|servicing|modified"
_RELIEF_WORDS = r"(in |active )?forbearance|fb|disaster( relief)?"
_CLOSED_WORDS = (
    r"paid.?(off|out|in.full)|pay.?off|pif|(fully |pre|re)paid|closed|(charged?|written|write).?off|(reo )?sold"
    r"|liquidated|repurchased|short sale"
)
_MOST_STATUSES_NAMED = 20

_CLOSING_DATES = r"(date_)?(pay_?off|paid_?(off|in_full|out)|pif|zero_bal(ance)?(_effective)?|liquidation)_?(date|dt)"
_CLOSING_DATES += r"|date_paid_?off"
_CLOSING_FLAGS = r"(is_)?(paid_?(off|in_full)|pay_?off|pif|liquidated)(_flag|_ind(icator)?)?"
_CLOSING_CODES = r"zero_bal(ance)?_code"
_STATUS_FLAGS = {
    r"(is_|in_)?(foreclosure|fc)(_flag|_ind(icator)?)?": FORECLOSURE_MONTHS,
    r"(is_|in_)?o?reo(_flag|_ind(icator)?)?": REO_MONTHS,
}
_DUE_DATES = {
    r"next_?(payment_?|pmt_?|pay_?)?due(_?(date|dt))?|(payment_)?due_?(date|dt)|next_(payment|pmt)_(date|dt)": 0,
    r"(interest_)?paid_?(through|thru)(_?date)?|paid_to_date|lpi_date|last_paid_installment(_date)?": 1,
}
"""The months from such a column's date to the oldest unpaid installment."""


def has_closed(cells: TapeCells, as_of: int) -> pd.Series:
    """Where a status, a flag or a date says that the loan had left the book by the as-of month."""
    is_closed = pd.Series(False, cells.frame.index)
    for column in [cells.column_of.get("delinquency_status"), *cells.free_columns(STATUS_COLUMNS)]:
        is_closed |= cells.written(column).str.fullmatch(_CLOSED_WORDS)
    for column in cells.free_columns(_CLOSING_FLAGS):
        is_closed |= cells.written(column).str.fullmatch(YES)
    for column in cells.free_columns(_CLOSING_CODES):
        is_closed |= cells.written(column).str.fullmatch(r"0?[1-9]\d?(\.0)?")
    for column in cells.free_columns(_CLOSING_DATES):
        # Systems write 1900 or January 1970 for no date. A loan that closed later was open at the as-of month.
        month = months_of(cells.dates(column))
        is_closed = (is_closed | month.between(1, as_of)) & ~((month > as_of) & (cells.number("current_balance") > 0))
    return is_closed


def months_of(dates: pd.Series) -> pd.Series:
    """Months since January 1970, and NaN for no date."""
    return pd.Series(to_months(dates), dates.index).where(dates.notna())


def lateness(cells: TapeCells, as_of: int, is_month_known: bool) -> tuple[pd.Series, pd.Series]:
    """Each loan's months late, or NaN if nothing tells, and whether it is under relief.

    Args:
        cells: The open loans.
        as_of: The month at whose end lateness is counted.
        is_month_known: The user or the tape gave that month, so it is no mere default.
    """
    column = cells.column_of.get("delinquency_status")
    text = cells.written(column)
    is_relief = text.str.fullmatch(_RELIEF_WORDS)
    # A loan that is still here with a closed status closed after the as-of month.
    text = text.mask(is_relief | text.str.fullmatch(f"{_OPEN_WORDS}|{_CLOSED_WORDS}"))
    late = text.map(months_late_by_status(list(text.dropna().unique()), column or "")).astype(float)
    for other in cells.free_columns(_LATENESS_COLUMNS):
        counts = cells.written(other)
        by_count = counts.map(months_late_by_status(list(counts.dropna().unique()), other)).astype(float)
        late = late.mask(late.isna() | ((late >= 0) & (by_count > late)), by_count)
    if late.isna().any():
        late = late.fillna(_late_by_due_date(cells, as_of, is_month_known))
    for other in cells.free_columns(STATUS_COLUMNS):
        words = cells.written(other)
        is_relief |= words.str.fullmatch(_RELIEF_WORDS)
        for pattern, months in _STATUS_WORDS.items():
            if months:  # In a second column, a single letter may be a code of anything.
                late = _at_least(late, words.str.fullmatch(pattern) & (words.str.len() > 1), months)
    for pattern, months in _STATUS_FLAGS.items():
        for flag in cells.free_columns(pattern):
            late = _at_least(late, cells.written(flag).str.fullmatch(YES), months)
    _refuse_unread(cells, text[late.isna()].dropna())
    # As for the agencies' loans, relief is not default.
    return late.mask(is_relief & ~(late <= 0), 1), is_relief


def _at_least(late: pd.Series, is_such: pd.Series, months: int) -> pd.Series:
    if months == REO_MONTHS:
        return late.mask(is_such, REO_MONTHS)
    return late.mask(is_such & (late != REO_MONTHS) & ~(late > months), months)


def _late_by_due_date(cells: TapeCells, as_of: int, is_month_known: bool) -> pd.Series:
    for pattern, months_to_due in _DUE_DATES.items():
        for column in cells.free_columns(pattern):
            dates = cells.dates(column)
            due = months_of(dates).where(lambda month: month > 0) + months_to_due
            if due.isna().all():
                continue
            usual_due = int(due.median())
            if not is_month_known and not as_of < usual_due <= as_of + 2:
                raise UsageError(
                    f"By {column}, the usual loan is next due in {month_name(usual_due)}, which does not fit the as-of "
                    f"month, {month_name(as_of)}. Pass the tape's own month, such as --as-of "
                    f"{np.datetime64(usual_due - 1, 'M')}."
                )
            cells.notes.append(f"Where no status says how late a loan is, that is counted from {column}.")
            # An installment that was due on the first is 30 days late at the end of its month.
            return (as_of - due + (dates.dt.day == 1)).clip(lower=0)
    return pd.Series(np.nan, cells.frame.index)


def _refuse_unread(cells: TapeCells, unread: pd.Series) -> None:
    if unread.empty:
        return
    statuses = unread.value_counts().index
    listed = [f"'{status[:30]}' for {cells.where(unread == status)}" for status in statuses[:_MOST_STATUSES_NAMED]]
    if len(statuses) > len(listed):
        listed.append(f"{len(statuses) - len(listed):,} more")
    raise MortgageError(
        f"The column {cells.column_of['delinquency_status']} does not say how late some loans are: "
        f"{'; '.join(listed)}. Write months or days past due, or Current, Forbearance, Foreclosure, REO or Paid Off; "
        "or add a column Next Due Date."
    )


def months_late_by_status(statuses: list[str], column: str) -> dict[str, int]:
    """Months late for those of a column's lowercase values that tell it in words, months or days; -1 for REO."""
    late = {}
    numbers = {}
    for status in statuses:
        by_word = [months for words, months in _STATUS_WORDS.items() if re.fullmatch(words, status)]
        if by_word:
            late[status] = by_word[0]
        elif found := re.match(r"(<\s*)?(?:d|dq|dpd|>=?)?\s*(\d+)", status):
            numbers[status] = 0 if found[1] else int(found[2])
    words = " ".join([column.lower(), *numbers])
    positive = [number for number in numbers.values() if number]
    if re.search(r"month|mth|payments", words):
        is_in_days = False
    elif re.search(r"day|dpd", words):
        is_in_days = True
    else:
        # Most late loans are a month or two behind, so a column of months has small numbers, and few of 30 or more.
        is_in_days = bool(positive) and sum(number >= 30 for number in positive) >= len(positive) / 2
        is_in_days = is_in_days and not {1, 2, 3} <= set(positive)
    return late | {status: number // 30 if is_in_days else number for status, number in numbers.items()}
