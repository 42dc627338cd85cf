"""What a model may know about a feature, whichever source it came from."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Feature:
    """In a frame, a number is float64 with NaN for unknown, and a category is a pandas Categorical of text."""

    name: str
    kind: Literal["number", "category"]
    label: str
    """Plain words that fit inside a sentence: "debt-to-income ratio"."""
    direction: Literal[-1, 0, 1] = 0
    """1 if risk must rise with the value, -1 if it must fall, 0 if it is free."""
    unit: Literal["", "usd", "pct", "months"] = ""
    story: str = ""
    """Features with the same story merge into one reason. Without one, the feature stands alone."""
    learn_missing: bool = True
    """False where an unknown value follows from the outcome: it must teach the model nothing and is never a reason."""
    sql: str = ""
    """How it is computed from the source's table; empty for a column of an own table."""
