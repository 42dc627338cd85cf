"""A tape's cells as they were written, beside their cleaned values, so that no value is dropped or misread unsaid."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.economy.history import AREAS
from mortgage_assets.sources.economy.state_names import STATE_OF_NAME
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.sources.table.cells import Cells, Sheet

YES = r"y|yes|t|true|1(?:\.0+)?"
NO = r"n|no|f|false|0(?:\.0+)?"
_NOT_KNOWN = ("", "x", "xx", "na", "n/a", "nan", "null", "unknown", "-")
_LARGEST_FRACTION = {
    "note_rate": 0.2,
    "current_rate": 0.2,
    "ltv": 1.5,
    "cltv": 1.5,
    "dti": 0.99,
    "mortgage_insurance": 0.5,
}
"""In a column of percents, a value up to this is a fraction."""
HIGHEST_RATE_PCT = 25
"""Mortgage rates peaked under 19% in 1981."""
_TERMS_IN_YEARS = (10, 15, 20, 25, 30, 40)
_SHORTEST_USUAL_TERM_MONTHS = 120
_NUMBER_ROLES = (
    *("current_balance", "loan_amount", "note_rate", "current_rate", "ltv", "cltv", "current_ltv"),
    *("property_value", "dti", "credit_score", "term", "remaining_term", "loan_age"),
)
_OTHER_ROLES = ("delinquency_status", "mortgage_insurance", "first_payment_date", "maturity_date")
_SHORT_STATES = {"FLA": "FL", "MISS": "MS", "PENNA": "PA", "WVA": "WV", "NMEX": "NM", "NDAK": "ND", "SDAK": "SD"}
"""The customary abbreviations that are not the start of just one state's name."""


@dataclass
class TapeCells:
    """The columns of a tape. Every series is indexed by the row's position in the file."""

    sheet: Sheet
    frame: pd.DataFrame
    """The cleaned values by role, of the rows still in use."""
    column_of: dict[str, str]
    assigned: list[str]
    """The columns whose role the user has given."""
    notes: list[str]

    def free_columns(self, pattern: str) -> list[str]:
        """The columns whose `column_key` matches, and that have no other use on a tape."""
        used = [column for role, column in self.column_of.items() if role in (*_NUMBER_ROLES, *_OTHER_ROLES)]
        taken = set(map(column_key, [*used, *self.assigned]))
        keys = {name: column_key(name) for name in self.sheet.table.column_names}
        return [name for name, key in keys.items() if key not in taken and re.fullmatch(pattern, key)]

    def number(self, role: str) -> pd.Series:
        """A role's cleaned numbers."""
        return self.frame[role].astype(float) if role in self.frame else pd.Series(np.nan, self.frame.index)

    def text(self, role: str) -> pd.Series:
        """A role's cleaned text."""
        return self.frame[role].astype("str") if role in self.frame else pd.Series(None, self.frame.index, "str")

    def written(self, column: str | None) -> pd.Series:
        """A column's own text in lower case; missing where it says nothing."""
        if column is None:
            return pd.Series(None, self.frame.index, "str")
        text = self.sheet.table[column].cast(pa.string()).to_pandas().astype("str").loc[self.frame.index]
        text = text.str.strip().str.lower()
        return text.mask(text.isin(_NOT_KNOWN))

    def written_numbers(self, role: str) -> pd.Series:
        """A role's numbers before any was found impossible or put in another unit."""
        if role not in self.column_of:
            return self.number(role)
        return pd.Series(Cells(self.sheet, self.column_of[role]).numbers[0]).loc[self.frame.index]

    def dates(self, column: str) -> pd.Series:
        """A column's dates. One that holds something else is not used, with a note."""
        try:
            return pd.Series(Cells(self.sheet, column).dates().astype("datetime64[s]")).loc[self.frame.index]
        except MortgageError:
            self.notes.append(f"{column} could not be read as dates, so it is not used.")
            return pd.Series(pd.NaT, self.frame.index, "datetime64[s]")

    def where(self, is_such: pd.Series) -> str:
        """Such as "3 loans (first in line 12)". A note quotes no value, since it goes into the report."""
        place = self.sheet.place(int(is_such.idxmax()))
        return f"1 loan ({place})" if is_such.sum() == 1 else f"{is_such.sum():,} loans (first in {place})"

    def note(self, role: str, is_such: pd.Series, fault: str, outcome: str) -> None:
        """Say what is wrong with some cells of a role's column, if there are any, and what became of them."""
        if is_such.any():
            self.notes.append(f"{self.column_of[role]} {fault} for {self.where(is_such)}. {outcome}")

    def mend_numbers(self) -> None:
        """Put stray values in their column's unit, and name those that cannot be used."""
        for role, largest in _LARGEST_FRACTION.items():
            written = self.written_numbers(role)
            positive = written[written > 0]
            if len(positive) and positive.median() > 5 * largest:
                is_fraction = (written > 0) & (written <= largest)
                self.frame[role] = self.number(role).mask(is_fraction, 100 * written)
                self.note(role, is_fraction, "has a fraction among percents", "It is multiplied by 100.")
        term = self.number("term")
        if term.notna().any() and term.median() >= _SHORTEST_USUAL_TERM_MONTHS:
            is_in_years = term.isin(_TERMS_IN_YEARS) & (self.written_numbers("term") == term)
            self.frame["term"] = term.mask(is_in_years, 12 * term)
            self.note("term", is_in_years, "has years among months", "It is multiplied by 12.")
        for role in ("note_rate", "current_rate"):
            if role in self.frame:
                self.frame[role] = self.number(role).mask(self.number(role) > HIGHEST_RATE_PCT)
                self.note(role, self.number(role) == 0, "is 0", "It is taken for a loan without interest.")
        for role in _NUMBER_ROLES:
            if role in self.frame and self.number(role).isna().any():
                is_unusable = self.number(role).isna() & self.written(self.column_of[role]).notna()
                self.note(role, is_unusable, "has a code or an impossible value", "It counts as missing.")


def state_code(text: str) -> str | None:
    """The postal code for a code, a name or an abbreviation such as Nev. or N.Y."""
    letters = re.sub(r"[^A-Z]", "", text.upper())
    if letters in AREAS[1:]:
        return letters
    names = {name.replace(" ", ""): code for name, code in STATE_OF_NAME.items()} | _SHORT_STATES
    if letters in names:
        return names[letters]
    codes = {code for name, code in names.items() if name.startswith(letters)}
    return codes.pop() if len(codes) == 1 and len(letters) >= 3 else None
