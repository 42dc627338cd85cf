"""A lender's own tape of open loans, read through the column roles. Whatever has to be assumed is said."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss import states
from mortgage_assets.analyses.loss.drivers import MONTHS_TO_FIRST_PAYMENT, scheduled_balance
from mortgage_assets.analyses.loss.outlook import LONGEST_TERM_MONTHS
from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.settings.loss import PortfolioSettings
from mortgage_assets.sources.economy.history import AREAS, month_dates, month_name, to_months
from mortgage_assets.sources.economy.state_names import STATE_OF_NAME
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.sources.reading.table_file import TableFile
from mortgage_assets.sources.table.role_table import read_role_table

USUAL_TERM_MONTHS = 360
_TAPE_NAMES = {
    "current_balance": r"(loan_|principal_)?bal(ance)?(_usd)?|principal|exposure|ead",
    "delinquency_status": r"(loan_|payment_)?status",
}
"""In a table of applications these could mean other things."""
_NOT_KNOWN = ("", "xx", "na", "n/a", "unknown")
_STATUS_WORDS = {
    r"c|cur|curr|current|performing|active|no|n|false": 0,
    r"fc|f|fcl|(in )?foreclosure|default(ed)?|non-?accrual|non-?performing": 6,
}
"""Months late, by the words for a status."""
_REO_WORDS = r"r|ra|reo|real estate owned"
_REO_MONTHS = -1
_FACTORS = {"credit_score": "credit score", "dti": "DTI", "purpose": "loan purpose", "occupancy": "occupancy"}


@dataclass(frozen=True)
class Tape:
    loans: pd.DataFrame
    """The rows of `portfolio_loans`."""
    has_ids: bool
    notes: list[str]


def read_tape(path: Path, settings: PortfolioSettings, as_of: int) -> Tape:
    """The loans of a tape at the end of a month."""
    read = partial(read_role_table, path, sheet=settings.sheet, decimal=settings.decimal, day_first=settings.day_first)
    table = read(roles=settings.columns)
    if implied := _roles_on_a_tape(path, settings, table.column_of):
        table = read(roles=settings.columns | implied)
    reader = _TapeReader(table.frame, table.column_of, path.name, as_of)
    reader.notes += table.notes
    return reader.read()


def _roles_on_a_tape(path: Path, settings: PortfolioSettings, column_of: dict[str, str]) -> dict[str, str]:
    """The roles that are still missing, for columns whose names are plain only on a tape."""
    missing = [role for role in _TAPE_NAMES if role not in column_of]
    if not missing:
        return {}
    taken = set(map(column_key, [*column_of.values(), *settings.columns]))
    names = next(TableFile(path, sheet=settings.sheet).batches()).column_names
    free = [name for name in names if column_key(name) not in taken]
    return {name: role for role in missing for name in free if re.fullmatch(_TAPE_NAMES[role], column_key(name))}


class _TapeReader:
    def __init__(self, frame: pd.DataFrame, column_of: dict[str, str], file: str, as_of: int) -> None:
        self.frame = frame.reset_index(drop=True)
        self.column_of = column_of
        self.file = file
        self.as_of = as_of
        self.notes: list[str] = []

    def read(self) -> Tape:
        self._require("balance", "current_balance", "loan_amount")
        self._require("interest rate", "note_rate", "current_rate")
        self._require("original LTV", "ltv", "cltv", "property_value", "current_ltv")
        self._keep_open_loans()
        first_payment = self._first_payment()
        payments = (self.as_of - first_payment + 1).clip(lower=0)
        term, months_left = self._terms(payments)
        rate = self._number("current_rate").fillna(self._number("note_rate"))
        rate = self._assume(rate, rate.mean(), "interest rate", "the tape's average")
        original_rate = self._number("note_rate").fillna(rate)
        share_left = scheduled_balance(np.array(1.0), original_rate, term, np.minimum(payments, term - 1))
        original = self._number("loan_amount").where(lambda amount: amount > 0)
        scheduled = original * share_left
        balance = self._assume(self._number("current_balance"), scheduled, "current balance", "the schedule")
        original = original.fillna(balance / share_left)
        ltv, reported_ltv = self._ltvs(original)
        self._note_unknown_factors()
        loans = pd.DataFrame(
            {
                "loan_id": self._ids(),
                "vintage": 1970 + (first_payment - MONTHS_TO_FIRST_PAYMENT) // 12,
                "state": self._states(),
                "postal_prefix": self._text("zip").str[:3],
                "first_payment_month": month_dates(first_payment),
                "original_balance_usd": original,
                "original_rate_pct": original_rate,
                "term_months": term,
                "ltv_pct": ltv,
                "cltv_pct": self._number("cltv"),
                "dti_pct": self._number("dti"),
                "credit_score": self._number("credit_score"),
                "insurance_pct": self._assume(self._number("mortgage_insurance"), 0, "insurance coverage", "none"),
                "is_cash_out": self._flag("purpose", r"c|cash.?out.*|.*refi\w*\W+cash.?out"),
                "is_investment": self._flag("occupancy", r"i|inv.*|non.?owner.*|rental"),
                "month": month_dates(np.full(len(self.frame), self.as_of)),
                "status": self._status(),
                "balance_usd": balance,
                "rate_pct": rate,
                "is_relief": False,
                "months_left": months_left,
                "reported_ltv_pct": reported_ltv,
            }
        )
        return Tape(loans, "loan_id" in self.frame, self.notes)

    def _require(self, what: str, *roles: str) -> None:
        if not any(role in self.frame and self.frame[role].notna().any() for role in roles):
            raise UsageError(
                f"{self.file} has no column of the {what}, which a loss projection needs. If it is there under another "
                f"name, say which with --column NAME={roles[0]}."
            )

    def _number(self, role: str) -> pd.Series:
        return self.frame[role].astype(float) if role in self.frame else pd.Series(np.nan, self.frame.index)

    def _text(self, role: str) -> pd.Series:
        return self.frame[role].astype("str") if role in self.frame else pd.Series(None, self.frame.index, "str")

    def _month(self, role: str) -> pd.Series:
        if role not in self.frame:
            return self._number(role)
        return pd.Series(to_months(self.frame[role]), self.frame.index).where(self.frame[role].notna())

    def _flag(self, role: str, pattern: str) -> pd.Series:
        text = self._text(role)
        return text.str.fullmatch(pattern, case=False).astype(float).where(text.notna())

    def _share(self, is_such: pd.Series) -> str:
        return "any loan" if is_such.all() else f"{is_such.sum():,} of its {len(is_such):,} loans"

    def _assume(self, values: pd.Series, fallback: float | pd.Series, what: str, instead: str) -> pd.Series:
        if values.isna().any():
            self.notes.append(f"The tape has no {what} for {self._share(values.isna())}. Assumed: {instead}.")
        return values.fillna(fallback)

    def _keep_open_loans(self) -> None:
        reported = self._month("reporting_date")
        if reported.notna().any() and not (reported.dropna() == self.as_of).all():
            if not (reported == self.as_of).any():
                latest = int(reported.max())
                raise UsageError(
                    f"{self.file} is dated {month_name(latest)}, but the as-of month is {month_name(self.as_of)}. Pass "
                    f"--as-of {np.datetime64(latest, 'M')}."
                )
            self.notes.append(f"Of the tape's several months, only the rows of {month_name(self.as_of)} are used.")
            self.frame = self.frame[reported == self.as_of]
        is_open = self._number("current_balance").fillna(self._number("loan_amount")) > 0
        if not is_open.any():
            raise MortgageError(f"{self.file} has no loan with a balance above zero.")
        if not is_open.all():
            self.notes.append(f"The tape has no balance above zero for {self._share(~is_open)}, which are left out.")
        self.frame = self.frame[is_open]

    def _ids(self) -> pd.Series:
        numbers = pd.Series(self.frame.index + 1, self.frame.index).astype("str")
        if "loan_id" not in self.frame:
            return numbers
        ids = self._text("loan_id").fillna("row " + numbers)
        if ids.duplicated().any():
            raise MortgageError(
                f"{self.file} has the same {self.column_of['loan_id']} on several rows, first again on row "
                f"{numbers[ids.duplicated()].iloc[0]} below the header. A tape has one row for each loan."
            )
        return ids

    def _first_payment(self) -> pd.Series:
        months_left = self._number("remaining_term").fillna(self._month("maturity_date") - self.as_of)
        age = self._number("loan_age").fillna(self._number("term") - months_left)
        first = self._month("first_payment_date").fillna(self._month("origination_date") + MONTHS_TO_FIRST_PAYMENT)
        if first.max() - MONTHS_TO_FIRST_PAYMENT > self.as_of + 1:  # A late closing first pays a month later.
            latest = int(first.max()) - MONTHS_TO_FIRST_PAYMENT
            raise UsageError(
                f"{self.file} has loans originated as late as {month_name(latest)}, after the as-of month, "
                f"{month_name(self.as_of)}. Pass the tape's own month with --as-of."
            )
        first = first.fillna(self.as_of + 1 - age)
        first = self._assume(first, self.as_of + 1, "origination date or age", "a new loan")
        return first.round().astype(int)

    def _terms(self, payments: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The original term, and the months left."""
        left = self._number("remaining_term").fillna(self._month("maturity_date") - self.as_of)
        term = self._assume(self._number("term").fillna(left + payments), USUAL_TERM_MONTHS, "term", "360 months")
        left = left.fillna(term - payments)
        if (left < 1).any():
            self.notes.append(f"The tape is past maturity for {self._share(left < 1)}. Assumed: one month is left.")
        return term.clip(lower=1), left.clip(1, LONGEST_TERM_MONTHS).round().astype(int)

    def _ltvs(self, original_balance: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The original LTV, and the current LTV where the tape has its own."""
        reported = self._number("current_ltv").where(lambda ltv: ltv > 0)
        if reported.notna().any():
            self.notes.append(f"{self.column_of['current_ltv']} is taken for the LTV at today's house prices.")
        ltv = self._number("ltv").fillna(100 * original_balance / self._number("property_value"))
        ltv = ltv.fillna(self._number("cltv")).where(lambda ltv: np.isfinite(ltv) & (ltv > 0)).fillna(reported)
        return self._assume(ltv, ltv.mean(), "LTV", "the tape's average"), reported

    def _states(self) -> pd.Series:
        text = self._text("state").str.strip().str.upper()
        codes = text.replace(STATE_OF_NAME)
        codes = codes.where(codes.isin(AREAS[1:]))
        if codes.isna().any():
            self.notes.append(f"The tape has no state for {self._share(codes.isna())}. Assumed: the national economy.")
        return codes

    def _note_unknown_factors(self) -> None:
        for role, what in _FACTORS.items():
            is_unknown = self._text(role).isna()
            if is_unknown.any():
                self.notes.append(f"The tape has no {what} for {self._share(is_unknown)}. Assumed: the agency average.")
        for role, usual, what in (
            ("loan_type", r"conv.*|frm|fixed.*", "conventional"),
            ("lien", r"1|first.*", "first-lien"),
        ):
            is_other = self._flag(role, usual) == 0
            if is_other.any():
                self.notes.append(
                    f"The model has seen only fixed-rate, {what} loans, and {self.column_of[role]} says otherwise for "
                    f"{is_other.sum():,} of the tape's {len(is_other):,}. They are projected as such loans."
                )

    def _status(self) -> pd.Series:
        text = self._text("delinquency_status").str.strip().str.lower()
        text = text.mask(text.isin(_NOT_KNOWN))
        column = self.column_of.get("delinquency_status", "")
        late = text.map(months_late_by_status(list(text.dropna().unique()), column)).astype(float)
        late = self._assume(late, 0, "delinquency status", "current")
        status = np.select(
            [late == _REO_MONTHS, late >= 6, late >= 3], [states.REO, states.LATE_180, states.LATE_90], late
        )
        return pd.Series(status.astype(int), self.frame.index)


def months_late_by_status(statuses: list[str], column: str) -> dict[str, int]:
    """Months late for each of a column's lowercase values, which may be words, months or days; -1 for REO."""
    late = {}
    numbers = {}
    for status in statuses:
        by_word = [months for words, months in _STATUS_WORDS.items() if re.fullmatch(words, status)]
        if re.fullmatch(_REO_WORDS, status):
            late[status] = _REO_MONTHS
        elif by_word:
            late[status] = by_word[0]
        elif found := re.match(r"(<\s*)?(?:d|dq|dpd|>=?)?\s*(\d+)", status):
            numbers[status] = 0 if found[1] else int(found[2])
        else:
            raise MortgageError(
                f"The column {column} has the status '{status[:30]}', which does not say how late the loan is. Write "
                "months or days past due, or Current, Foreclosure or REO."
            )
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
