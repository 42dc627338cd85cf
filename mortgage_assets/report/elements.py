"""What a report is made of. The page and the Markdown model card are both drawn from these."""

import csv
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mortgage_assets.warehouse.schema import as_text

Columns = Mapping[str, tuple[str, Any]]
"""By column, its label and its format: a format string for the value, or a function of the whole row."""


@dataclass
class Heading:
    text: str


@dataclass
class Chart:
    title: str
    spec: dict[str, Any]
    caption: str = ""
    is_wide: bool = False
    name: str = ""
    """Set on charts that the page's script redraws, or that the Dagster UI shows."""


@dataclass
class Grid:
    """A table. On screen it may start folded; in print it is always open."""

    title: str
    frame: pd.DataFrame
    columns: Columns
    is_folded: bool = False
    tones: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    """By column, a function of the row that gives its cell's color: `green`, `amber`, `red` or nothing."""
    numbers: pd.DataFrame | None = None
    """What the download holds, where `frame` has its numbers already turned into text."""

    def rows(self, most: int | None = None) -> list[dict[str, str]]:
        """Each row's cells as text, by their labels."""
        return [
            {label: _cell(row, name, form) for name, (label, form) in self.columns.items()}
            for row in self.frame.iloc[:most].to_dict("records")
        ]

    def cell_classes(self, most: int | None = None) -> list[list[str]]:
        """Each cell's style on the page: numbers align right, and some cells have a color."""
        alignment = dict(zip(self.columns, ("n" if numeric else "" for numeric in self.is_numeric), strict=True))
        if not self.tones:
            return [list(alignment.values())] * len(self.frame.iloc[:most])
        return [
            [f"{align} {self.tones[name](row) if name in self.tones else ''}" for name, align in alignment.items()]
            for row in self.frame.iloc[:most].to_dict("records")
        ]

    @property
    def is_numeric(self) -> list[bool]:
        return [pd.api.types.is_numeric_dtype(self.frame[name]) for name in self.columns]

    @property
    def csv(self) -> str:
        """Every column, unrounded."""
        frame = self.frame if self.numbers is None else self.numbers
        frame = frame.drop(columns="study", errors="ignore").astype(object)
        text = io.StringIO()
        for row in [frame.columns, *frame.where(frame.notna(), "").to_numpy()]:
            csv.writer(text).writerow(map(as_text, row))
        return text.getvalue()


def _cell(row: Any, name: str, form: Any) -> str:
    if pd.isna(row[name]):
        return "–"
    return str(form(row) if callable(form) else form.format(row[name]))


@dataclass
class Widget:
    """Controls that the page's script brings to life."""

    name: str
    data: dict[str, Any]


@dataclass
class Fold:
    title: str
    blocks: list[Any] = field(default_factory=list)


Block = str | Heading | Chart | Grid | Widget | Fold


def interval(form: str, value: str = "value", low: str = "low", high: str = "high") -> Callable[[Any], str]:
    """A column format for an estimate with its interval in brackets."""

    def show(row: Any) -> str:
        if pd.isna(row[low]):
            return format(row[value], form)
        upper = "∞" if pd.isna(row[high]) else format(row[high], form)
        return f"{row[value]:{form}} ({row[low]:{form}} to {upper})"

    return show


def p_value(name: str) -> Callable[[Any], str]:
    return lambda row: f"{row[name]:.3f}" if row[name] >= 0.001 else "<0.001"


def counted(count: float, noun: str, plural: str = "") -> str:
    """A count with its noun: 1 feature, 1,200 features."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def facts(title: str, values: dict[str, Any]) -> Grid:
    return Grid(
        title,
        pd.DataFrame({"item": values.keys(), "value": map(str, values.values())}),
        {"item": ("Item", "{}"), "value": ("Value", "{}")},
    )


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
