"""A lender's own decisions and prices, in one schema whichever source they come from.

A source that has them offers `lending_records`: a function of a Stage and a Study that is a context manager and
yields `LendingRecords`. Columns are named by role (`credit_score`, `note_rate`, `loan_officer`), with ratios and
rates in percent, money in dollars and text as Categoricals. These have no role of their own:

| Column | Holds |
|---|---|
| `row_id`, `loan_id` | The study's id of the row, and the lender's own |
| `is_decided`, `is_bad` | The row has an outcome; it is a denial, or in a study of performance a bad loan |
| `is_originated`, `is_fallout` | The loan was made; the file was withdrawn or closed as incomplete |
| `is_recommended` | 1 if the underwriting system recommended approval, 0 if it did not, else NaN |
| `product`, `market`, `period`, `month` | What is screened apart, and where and when the application was made |
| `days_to_decision`, `weight` | Calendar days from application to decision; a sampling weight |
| `group:ATTRIBUTE`, `proxy:GROUP` | The protected group; the probability of a race where it is not given |
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
import pandas as pd

from mortgage_assets.studies.dataset import Attribute

GROUP = "group:"
PROXY = "proxy:"
Selection = Literal["is_decided", "is_originated", "every"]


@dataclass(frozen=True)
class Factor:
    """A column that may be held equal."""

    column: str
    label: str
    names: tuple[str, ...] = ()
    """What else the settings may call it, such as its name in the user's file."""
    is_default: bool = True


@dataclass(frozen=True)
class Product:
    name: str
    rows: int
    kinds: tuple[str, ...] = ()
    """The wider classes to which it belongs, such as its loan type and its purpose."""


class Rows(Protocol):
    """Frames are indexed by an integer key, which names the same application in every call."""

    def read(self, columns: Sequence[str], selection: Selection, products: Sequence[str] | None = None) -> pd.DataFrame:
        """Some columns of the selected rows, of these products or of all."""

    def files(self, keys: np.ndarray) -> pd.DataFrame:
        """Every column of a few rows."""


@dataclass(frozen=True)
class RowsInMemory:
    frame: pd.DataFrame

    def read(self, columns: Sequence[str], selection: Selection, products: Sequence[str] | None = None) -> pd.DataFrame:
        is_chosen = np.ones(len(self.frame), bool) if selection == "every" else self.frame[selection].to_numpy(bool)
        if products is not None:
            is_chosen = is_chosen & self.frame["product"].isin(products).to_numpy()
        return self.frame.loc[is_chosen, list(columns)]

    def files(self, keys: np.ndarray) -> pd.DataFrame:
        return self.frame.loc[keys]


@dataclass(frozen=True)
class Market:
    """The business of every lender where the examined one works."""

    counts: pd.DataFrame
    """lender, market, basis (`applications` or `loans`), segment (a kind of tract or of applicant), volume (the
    lender's rows in the market), n (those of which the segment is known) and inside (those in the segment)."""
    lender: str | None
    """The examined lender in `counts`, or None if every lender is screened."""
    scope: str
    """Where the peers' rows come from, in words."""
    lacking: list[str] = field(default_factory=list)
    """Sentences about the segments that could not be counted."""


@dataclass(frozen=True)
class LendingRecords:
    subject: str
    """Whose decisions these are, as words that fit inside a sentence."""
    rows: Rows
    columns: frozenset[str]
    """Those that have a value on some row."""
    products: list[Product]
    attributes: list[Attribute]
    factors: list[Factor]
    proxy_groups: list[str] = field(default_factory=list)
    """The groups that have a `proxy:` column, with the control group first."""
    is_decision: bool = True
    """False if the outcome is loan performance, so that only the prices are the lender's own."""
    is_public: bool = False
    """These are public rows, which have no credit score."""
    is_whole_market: bool = False
    """They are those of every lender, and may be too many to hold in memory at once."""
    is_spread_censored: bool = False
    """A rate spread is reported only on higher-priced loans."""
    has_usual_control_groups: bool = False
    """Each control group is the one that examiners use, so a gap in another group's favor is not a concern."""
    market: Market | str = "It needs each application's census tract."
    """The peers' business, or a sentence that says what is lacking."""
    notes: list[str] = field(default_factory=list)
    """Sentences about which rows these are."""


def products_of(frame: pd.DataFrame) -> tuple[pd.Series, list[Product]]:
    """Each row's product, from its loan type, purpose and lien, and the list of products.

    Args:
        frame: Rows with any of the columns `loan_type`, `purpose`, `lien` and `open_end`. Each row counts once,
            unless there is a column `rows`.
    """
    parts = [role for role in ("loan_type", "purpose", "lien", "open_end") if role in frame]
    sizes = frame["rows"] if "rows" in frame else pd.Series(1, frame.index)
    if not parts:
        return pd.Series("all products", frame.index, "category"), [Product("all products", int(sizes.sum()))]
    cells = sizes.groupby([frame[role] for role in parts], observed=True, dropna=False)
    products: dict[str, Product] = {}
    names = []
    totals = cells.sum()
    for cell, rows in zip(totals.index.to_frame().to_dict("records"), totals, strict=True):
        kinds = _kinds({role: str(value) for role, value in cell.items() if pd.notna(value)})
        name = " ".join(kinds) or "unspecified product"
        earlier = products[name].rows if name in products else 0
        products[name] = Product(name, earlier + int(rows), kinds)
        names.append(name)
    of_rows = pd.Categorical(names).take(cells.ngroup().to_numpy())
    return pd.Series(of_rows, frame.index), sorted(products.values(), key=lambda product: -product.rows)


def _kinds(cell: dict[str | object, str]) -> tuple[str, ...]:
    if cell.get("open_end", "").lower() in ("1", "y", "yes", "true"):
        return ("line of credit",)
    if cell.get("lien") == "subordinate lien":
        return ("subordinate lien",)
    return tuple(cell[role] for role in ("loan_type", "purpose") if role in cell)


def known_columns(frame: pd.DataFrame) -> frozenset[str]:
    return frozenset(str(name) for name, column in frame.items() if column.notna().any())
