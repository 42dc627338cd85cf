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
    title: str
    frame: pd.DataFrame
    columns: Columns
    is_folded: bool = False

    def rows(self, most: int | None = None) -> list[dict[str, str]]:
        return [
            {
                label: "–" if pd.isna(row[name]) else form(row) if callable(form) else form.format(row[name])
                for name, (label, form) in self.columns.items()
            }
            for row in self.frame.iloc[:most].to_dict("records")
        ]

    @property
    def is_numeric(self) -> list[bool]:
        return [pd.api.types.is_numeric_dtype(self.frame[name]) for name in self.columns]

    @property
    def csv(self) -> str:
        """Every column, unrounded."""
        frame, text = self.frame.drop(columns="study", errors="ignore").astype(object), io.StringIO()
        csv.writer(text).writerows(
            [map(as_text, row) for row in [frame.columns, *frame.where(frame.notna(), "").to_numpy()]]
        )
        return text.getvalue()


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
    def show(row: Any) -> str:
        ends = (
            ""
            if pd.isna(row[low])
            else f" ({row[low]:{form}} to {'∞' if pd.isna(row[high]) else format(row[high], form)})"
        )
        return f"{row[value]:{form}}{ends}"

    return show


def p_value(name: str) -> Callable[[Any], str]:
    return lambda row: (
        f"{row[name]:.3f}" if row[name] >= 0.001 else f"{row[name]:.0e}" if row[name] > 1e-12 else "<1e-12"
    )


def facts(title: str, values: dict[str, Any]) -> Grid:
    return Grid(
        title,
        pd.DataFrame({"item": values.keys(), "value": map(str, values.values())}),
        {"item": ("Item", "{}"), "value": ("Value", "{}")},
    )


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
