"""What a model may know about a feature, whichever source it came from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mortgage_assets.studies.roles import ROLES

Unit = Literal["", "usd", "pct", "months", "share"]
Direction = Literal[-1, 0, 1]
RARE = "Other (rare)"
"""Stands for every category that too few people hold to be modeled or shown."""
FIRST_WORD_CODE = -999_999_001.0
"""The special value for the first word among a column's numbers. No real quantity is this."""
MIN_PEOPLE = 10
"""Fewer people than this could be recognized from their category or group."""


@dataclass(frozen=True)
class Feature:
    """In a frame, a number is float64 with NaN for unknown, and a category is a pandas Categorical of text."""

    name: str
    kind: Literal["number", "category"]
    label: str
    """Plain words that fit inside a sentence: "debt-to-income ratio"."""
    direction: Direction = 0
    """1 if risk must rise with the value, -1 if it must fall, 0 if it is free."""
    unit: Unit = ""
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
    reason_if_high: str = ""
    reason_if_low: str = ""
    """Sentences around `{value}` for a number above or below the baseline's, whatever its direction."""
    reason_if_unknown: str = ""
    categories: list[str] = field(default_factory=list)
    """The categories that enough training rows hold, if others were pooled as `RARE`. Empty if none was."""

    @property
    def reason_code(self) -> str:
        """The stable code of its reason group."""
        return re.sub(r"\W+", "_", self.story or self.name).upper()

    @property
    def is_standard_factor(self) -> bool:
        """Whether it is a recognized underwriting factor, such as a credit score or an LTV."""
        return self.role in ROLES and ROLES[self.role].use == "factor"

    def clean(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Numbers with NaN in place of the codes for unknown."""
        return np.where(np.isin(values, self.unknown_codes), np.nan, values)

    def pool(self, values: pd.Categorical | pd.Series) -> pd.Categorical:
        """Categories as the models see them: where rare ones were pooled in training, any but the kept are `RARE`."""
        return pooled(values, self.categories) if self.categories else pd.Categorical(values)

    def say(self, value: Any) -> str:
        """A value as an applicant would recognize it."""
        if pd.isna(value):
            return "not available"
        if self.kind == "category":
            return self.names.get(value, str(value))
        if self.unit == "share" and self.role and value not in self.special:
            return f"{round(100 * value, 3):g}%"
        digits = f"{value:,.{3 if abs(value) >= 0.1 else 6}f}".rstrip("0").rstrip(".")
        with_unit = {"usd": f"${digits}".replace("$-", "-$"), "pct": f"{digits}%", "months": f"{digits} months"}
        return self.names.get(digits) or with_unit.get(self.unit, digits)


def pooled(values: pd.Categorical | pd.Series, kept: Iterable[str]) -> pd.Categorical:
    """Categories with `RARE` in place of all but the kept."""
    given = pd.Categorical(values)
    names = given.categories.astype("str").where(given.categories.isin(kept), RARE)
    return pd.Categorical(names).take(given.codes, allow_fill=True)


def select_list(features: list[Feature]) -> str:
    """SQL that computes the features from the source's table: the same for training and for scoring."""
    return ", ".join(
        f"({f.sql or f.name})::{'DOUBLE' if f.kind == 'number' else 'VARCHAR'} AS {f.name}" for f in features
    )


def infer_features(frame: pd.DataFrame) -> list[Feature]:
    """A feature without a role for each column, a number or a category by its type."""
    return [
        Feature(str(name), "number" if pd.api.types.is_numeric_dtype(column) else "category", str(name))
        for name, column in frame.items()
    ]
