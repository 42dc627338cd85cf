"""A lender's own tape of open loans, read through the column roles. Whatever has to be assumed is said."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss import states
from mortgage_assets.analyses.loss.drivers import MONTHS_TO_FIRST_PAYMENT, scheduled_balance
from mortgage_assets.analyses.loss.outlook import LONGEST_TERM_MONTHS
from mortgage_assets.analyses.loss.tape_cells import NO, YES, TapeCells, state_code
from mortgage_assets.analyses.loss.tape_status import REO_MONTHS, STATUS_COLUMNS, has_closed, lateness, months_of
from mortgage_assets.analyses.loss.wording import loans_with_balance
from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.settings.loss import PortfolioSettings
from mortgage_assets.sources.economy.history import month_dates, month_name
from mortgage_assets.sources.reading.table_file import TableFile
from mortgage_assets.sources.table.cells import Sheet
from mortgage_assets.sources.table.role_table import read_role_table

USUAL_TERM_MONTHS = 360
_TAPE_NAMES = {
    "current_balance": r"(loan_|principal_)?bal(ance)?(_usd)?|principal|exposure|ead",
    "delinquency_status": STATUS_COLUMNS,
    "mortgage_insurance": r"(has_)?(p?mi|mortgage_insurance)(_flag|_ind(icator)?|_type)?",
}
"""In a table of applications these could mean other things."""
_FACTORS = {"credit_score": "credit score", "dti": "DTI"}
_CASH_OUT = r"^(?:c|co|cor)$|^(?!.*(?:\bno|\bnon|limited|ltd|without)).*(?:cash.?out|\bc[/-]?o\b|equity take)"
_NOT_CASH_OUT = r"refi|purch|improve|construct|rate.{0,5}term|^r[/&]?t$|\bc[/-]?o\b|^lcor?$"
_INVESTMENT = r"^inv|^n/?o/?o$|^no[nt].?(?:owner|occ)|tenant|rental"
_NOT_INVESTMENT = r"^o/?o$|^o$|^prim|^princ|^owner|second|2nd|vacation"
_OTHER_PRODUCTS = (
    r"(?:^|[^a-z])(?:arm|io|va|fha|usda|rhs|heloc)(?:[^a-z]|$)|adjust|variable|hybrid|interest.only|balloon|reverse"
    r"|\b(?:3|5|7|10)/[16]\b"
)
_STANDARD_COVERAGE_PCT = {85: 12, 90: 25, 95: 30, np.inf: 35}
"""The agencies' standard mortgage insurance on a 30-year loan, by the highest LTV that it applies to."""
NOTABLE_GROWTH = 1.25
IMPOSSIBLE_GROWTH = 3
"""A balance over the loan amount. Capitalized arrears can explain the first, but not the second."""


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
    file = TableFile(path, sheet=settings.sheet)
    sheet = Sheet(file, file.read(), settings.decimal, settings.day_first)
    cells = TapeCells(sheet, table.frame, table.column_of, list(settings.columns), [])
    missing = [role for role in _TAPE_NAMES if role not in table.column_of]
    if implied := {name: role for role in missing for name in cells.free_columns(_TAPE_NAMES[role])[:1]}:
        table = read(roles=settings.columns | implied)
    cells = TapeCells(sheet, table.frame.reset_index(drop=True), table.column_of, cells.assigned, list(table.notes))
    return _TapeReader(cells, path.name, as_of, is_month_known=bool(settings.as_of)).read()


class _TapeReader:
    def __init__(self, cells: TapeCells, file: str, as_of: int, is_month_known: bool) -> None:
        self.cells = cells
        self.column_of = cells.column_of
        self.notes = cells.notes
        self.file = file
        self.as_of = as_of
        self.is_month_known = is_month_known or "reporting_date" in cells.frame

    def read(self) -> Tape:
        self._require("balance", "current_balance", "loan_amount")
        self._require("interest rate", "note_rate", "current_rate")
        self._require("original LTV", "ltv", "cltv", "property_value", "current_ltv")
        self._keep_open_loans()
        self.cells.mend_numbers()
        self._check_balances()
        first_payment = self._first_payment()
        payments = (self.as_of - first_payment + 1).clip(lower=0)
        status, is_relief = self._status()
        term, months_left = self._terms(payments, status)
        rate = self.cells.number("current_rate").fillna(self.cells.number("note_rate"))
        rate = self._assume(rate, rate.mean(), "interest rate", "the tape's average")
        original_rate = self.cells.number("note_rate").fillna(rate)
        share_left = scheduled_balance(np.array(1.0), original_rate, term, np.minimum(payments, term - 1))
        original = self.cells.number("loan_amount").where(lambda amount: amount > 0)
        scheduled = original * share_left
        balance = self._assume(self.cells.number("current_balance"), scheduled, "current balance", "the schedule")
        original = original.fillna(balance / share_left)
        ltv, reported_ltv = self._ltvs(original)
        self._note_unknown_factors()
        loans = pd.DataFrame(
            {
                "loan_id": self._ids(),
                "vintage": 1970 + (first_payment - MONTHS_TO_FIRST_PAYMENT) // 12,
                "state": self._states(),
                "postal_prefix": self.cells.text("zip").str[:3],
                "first_payment_month": month_dates(first_payment),
                "original_balance_usd": original,
                "original_rate_pct": original_rate,
                "term_months": term,
                "ltv_pct": ltv,
                "cltv_pct": self.cells.number("cltv"),
                "dti_pct": self.cells.number("dti"),
                "credit_score": self.cells.number("credit_score"),
                "insurance_pct": self._insurance(ltv),
                "is_cash_out": self._flag("purpose", "loan purpose", _CASH_OUT, _NOT_CASH_OUT),
                "is_investment": self._is_investment(),
                "month": month_dates(np.full(len(self.cells.frame), self.as_of)),
                "status": status,
                "balance_usd": balance,
                "rate_pct": rate,
                "is_relief": is_relief,
                "months_left": months_left,
                "reported_ltv_pct": reported_ltv,
            }
        )
        return Tape(loans, "loan_id" in self.cells.frame, self.notes)

    def _require(self, what: str, *roles: str) -> None:
        if not any(role in self.cells.frame and self.cells.frame[role].notna().any() for role in roles):
            raise UsageError(
                f"{self.file} has no column of the {what}, which a loss projection needs. If it is there under another "
                f"name, say which with --column NAME={roles[0]}."
            )

    def _month(self, role: str) -> pd.Series:
        return months_of(self.cells.frame[role]) if role in self.cells.frame else self.cells.number(role)

    def _flag(self, role: str, what: str, yes: str, no: str) -> pd.Series:
        """1 or 0 by the pattern that a role's own or standard spelling has, and NaN if it has neither."""
        written = self.cells.written(self.column_of.get(role))
        standard = self.cells.text(role).str.lower()
        is_yes = written.str.contains(yes) | standard.str.contains(yes)
        is_no = written.str.contains(no) | standard.str.contains(no)
        flag = is_yes.astype(float).where(is_yes | is_no)
        self.cells.note(role, flag.isna() & written.notna(), f"names no known {what}", "It counts as missing.")
        return self._assume(flag, np.nan, what, "the agency average")

    def _is_investment(self) -> pd.Series:
        if "occupied" in self.column_of.get("occupancy", "").lower():  # A flag, as in Owner Occupied.
            yes, no = (YES, NO) if self.column_of["occupancy"].lower().startswith("no") else (NO, YES)
            return self._flag(
                "occupancy", "occupancy", f"{_INVESTMENT}|{_whole(yes)}", f"{_NOT_INVESTMENT}|{_whole(no)}"
            )
        return self._flag("occupancy", "occupancy", _INVESTMENT, _NOT_INVESTMENT)

    def _insurance(self, ltv: pd.Series) -> pd.Series:
        """The coverage, which is the standard one where the tape says only that a loan is insured."""
        role = "mortgage_insurance"
        written = self.cells.written(self.column_of.get(role))
        is_insured = written.str.fullmatch(f"{YES}|[bl]?pmi|mi|insured|(borrower|lender).paid")
        coverage = self.cells.number(role).mask(written.str.fullmatch(f"{NO}|none|no p?mi|uninsured"), 0)
        standard = np.select([ltv <= top for top in _STANDARD_COVERAGE_PCT], list(_STANDARD_COVERAGE_PCT.values()))
        coverage = coverage.mask(is_insured, standard)
        self.cells.note(
            role, is_insured, "says insured but gives no coverage", "Assumed: the standard one for the LTV."
        )
        self.cells.note(role, coverage.isna() & written.notna(), "gives no usable coverage", "It counts as missing.")
        return self._assume(coverage, 0, "insurance coverage", "none")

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
            self.cells.frame = self.cells.frame[reported == self.as_of]
        balance = self.cells.number("current_balance")
        # A negative balance is an overpaid loan, and not a missing value.
        is_open = (balance.fillna(self.cells.number("loan_amount")) > 0) & ~(
            self.cells.written_numbers("current_balance") < 0
        )
        is_closed = is_open & has_closed(self.cells, self.as_of)
        if not (is_open & ~is_closed).any():
            raise MortgageError(f"{self.file} has no open loan with a balance above zero.")
        if not is_open.all():
            self.notes.append(f"The tape has no balance above zero for {self._share(~is_open)}, which are left out.")
        if is_closed.any():
            closed = loans_with_balance(int(is_closed.sum()), balance[is_closed].sum(), int(balance[is_closed].count()))
            self.notes.append(f"Left out, since the tape shows a payoff, sale or charge-off: {closed}.")
        self.cells.frame = self.cells.frame[is_open & ~is_closed]

    def _check_balances(self) -> None:
        growth = self.cells.number("current_balance") / self.cells.number("loan_amount").where(
            lambda amount: amount > 0
        )
        if (growth > IMPOSSIBLE_GROWTH).any():
            raise MortgageError(
                f"In {self.file}, {self.column_of['current_balance']} is over {IMPOSSIBLE_GROWTH} times "
                f"{self.column_of['loan_amount']} for {self.cells.where(growth > IMPOSSIBLE_GROWTH)}. Correct "
                "whichever is wrong, since the current LTV rests on both."
            )
        fault = f"is over {NOTABLE_GROWTH:.0%} of the loan amount"
        self.cells.note("current_balance", growth > NOTABLE_GROWTH, fault, "It is used as given.")

    def _ids(self) -> pd.Series:
        numbers = pd.Series(self.cells.frame.index + 1, self.cells.frame.index).astype("str")
        if "loan_id" not in self.cells.frame:
            return numbers
        ids = self.cells.text("loan_id").fillna("row " + numbers)
        if ids.duplicated().any():
            raise MortgageError(
                f"{self.file} has the same {self.column_of['loan_id']} on several rows, first again on row "
                f"{numbers[ids.duplicated()].iloc[0]} below the header. A tape has one row for each loan."
            )
        return ids

    def _first_payment(self) -> pd.Series:
        months_left = self.cells.number("remaining_term").fillna(self._month("maturity_date") - self.as_of)
        age = self.cells.number("loan_age").fillna(self.cells.number("term") - months_left)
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

    def _terms(self, payments: pd.Series, status: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The original term, and the months left."""
        left = self.cells.number("remaining_term").fillna(self._month("maturity_date") - self.as_of)
        term = self._assume(self.cells.number("term").fillna(left + payments), USUAL_TERM_MONTHS, "term", "360 months")
        left = left.fillna(term - payments)
        is_in_default = (left < 1) & (status >= states.LATE_90)
        if is_in_default.any():
            self.notes.append(
                f"The tape is past maturity and 90 or more days late for {self._share(is_in_default)}. Assumed: the "
                "balance stays owed until the loan is resolved."
            )
            left = left.mask(is_in_default, USUAL_TERM_MONTHS)
        if (left < 1).any():
            self.notes.append(f"The tape is past maturity for {self._share(left < 1)}. Assumed: one month is left.")
        return term.clip(lower=1), left.clip(1, LONGEST_TERM_MONTHS).round().astype(int)

    def _ltvs(self, original_balance: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The original LTV, and the current LTV where the tape has its own."""
        reported = self.cells.number("current_ltv").where(lambda ltv: ltv > 0)
        if reported.notna().any():
            self.notes.append(f"{self.column_of['current_ltv']} is taken for the LTV at today's house prices.")
        ltv = self.cells.number("ltv").fillna(100 * original_balance / self.cells.number("property_value"))
        ltv = ltv.fillna(self.cells.number("cltv")).where(lambda ltv: np.isfinite(ltv) & (ltv > 0)).fillna(reported)
        return self._assume(ltv, ltv.mean(), "LTV", "the tape's average"), reported

    def _states(self) -> pd.Series:
        text = self.cells.text("state")
        codes = text.map({spelling: state_code(spelling) for spelling in text.dropna().unique()}).astype("str")
        self.cells.note("state", codes.isna() & text.notna(), "names no state", "It counts as missing.")
        if codes.isna().any():
            self.notes.append(f"The tape has no state for {self._share(codes.isna())}. Assumed: the national economy.")
        return codes

    def _note_unknown_factors(self) -> None:
        for role, what in _FACTORS.items():
            is_unknown = self.cells.text(role).isna()
            if is_unknown.any():
                self.notes.append(f"The tape has no {what} for {self._share(is_unknown)}. Assumed: the agency average.")
        for role, other, what in (
            ("loan_type", _OTHER_PRODUCTS, "fixed-rate, conventional"),
            ("amortization_type", _OTHER_PRODUCTS, "fixed-rate, fully amortizing"),
            ("lien", r"subordinate|third|3rd|^3$", "first-lien"),
        ):
            written = self.cells.written(self.column_of.get(role))
            is_other = written.str.contains(other) | self.cells.text(role).str.lower().str.contains(other)
            if is_other.any():
                self.notes.append(
                    f"The model has seen only {what} loans, and {self.column_of[role]} says otherwise for "
                    f"{is_other.sum():,} of the tape's {len(is_other):,}. They are projected as such loans."
                )

    def _status(self) -> tuple[pd.Series, pd.Series]:
        """Each loan's state, and whether it is under relief."""
        late, is_relief = lateness(self.cells, self.as_of, self.is_month_known)
        if (is_relief & (late > 0)).any():
            self.notes.append("Loans in forbearance start as 30 days late, unless the tape shows them as current.")
        late = self._assume(late, 0, "delinquency status", "current")
        status = np.select(
            [late == REO_MONTHS, late >= 6, late >= 3], [states.REO, states.LATE_180, states.LATE_90], late
        )
        return pd.Series(status.astype(int), self.cells.frame.index), is_relief


def _whole(pattern: str) -> str:
    return f"^(?:{pattern})$"
