"""What a model may know about a feature, whichever source it came from."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd


@dataclass(frozen=True)
class Feature:
    """In a frame, a number is float64 with NaN for unknown, and a category is a pandas Categorical of text."""

    name: str
    kind: Literal["number", "category"]
    label: str
    """Plain words that fit inside a sentence: "debt-to-income ratio"."""
    direction: Literal[-1, 0, 1] = 0
    """1 if risk must rise with the value, -1 if it must fall, 0 if it is free."""
    unit: Literal["", "usd", "pct", "months", "share"] = ""
    """`share` is an own table's number that stays near 0 to 1, so that a later 35% means 0.35."""
    story: str = ""
    """Features with the same story merge into one reason. Without one, the feature stands alone."""
    reason: str = ""
    """A sentence around `{value}`, true only while the feature keeps its direction."""
    names: dict[str, str] = field(default_factory=dict)
    """Words for values that are codes or stand for bands."""
    learn_missing: bool = True
    """False where an unknown value follows from the outcome: it must teach the model nothing and is never a reason."""
    sql: str = ""
    """How it is computed from the source's table, if it is not a column of the same name."""
    role: str = ""
    """The name of its column role; empty if it is not recognized."""
    low: float | None = None
    high: float | None = None
    """The least and greatest possible values. Anything beyond them, unless it is a code below, is nonsense."""
    unknown_codes: list[float] = field(default_factory=list)
    """Values, such as a credit score of 9999, that mean unknown. In a frame they are NaN."""
    special: list[float] = field(default_factory=list)
    """Values, such as a bureau's -7, that are codes and not quantities. In a frame they stay as they are."""
    special_words: dict[str, float] = field(default_factory=dict)
    """Words among the numbers, such as EXEMPT, in upper case, each with the special value that stands for it."""

    def say(self, value: Any) -> str:
        """A value as an applicant would recognise it."""
        if pd.isna(value):
            return "not available"
        if self.kind == "category":
            return self.names.get(value, str(value))
        digits = f"{value:,.{3 if abs(value) >= 0.1 else 6}f}".rstrip("0").rstrip(".")
        with_unit = {"usd": f"${digits}".replace("$-", "-$"), "pct": f"{digits}%", "months": f"{digits} months"}
        return self.names.get(digits) or with_unit.get(self.unit, digits)


def infer_features(frame: pd.DataFrame) -> list[Feature]:
    return [
        Feature(str(name), "number" if pd.api.types.is_numeric_dtype(column) else "category", str(name))
        for name, column in frame.items()
    ]
