"""What is known about one kind of column, whichever source it comes from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from mortgage_assets.studies.features import Feature

Use = Literal["factor", "protected", "personal", "on_request", "after_decision", "never", "structural"]


@dataclass(frozen=True)
class Role:
    """A kind of column: how it is recognized, what its values mean, and what it may be used for.

    `names`, `whole` and `unless` are regular expressions, separated by commas. They are tried on a column's name
    after `names.phrase` has spelled it out in lower-case singular words, so `OrigLoanAmt` is "original loan amount".
    """

    name: str
    label: str
    """Plain words that fit inside a sentence."""
    use: Use
    kind: Literal["number", "category", "date", "any"] = "any"
    """A `category` stays one even where its values are digits. With `any`, the values decide."""
    names: str = ""
    """Words that mean this role wherever they stand in a name."""
    whole: str = ""
    """Words that mean it only as the whole name, apart from fillers such as "borrower" and "code"."""
    unless: str = ""
    """Words that overrule both."""
    values: str = ""
    """A pattern for lower-case values that give the role away, whatever the column is called."""
    why: str = ""
    """Why it is not a feature by default."""
    jurisdictions: tuple[str, ...] = ("US", "UK")
    unit: Literal["", "usd", "pct", "months"] = ""
    low: float | None = None
    high: float | None = None
    """The least and greatest possible values, in `unit`."""
    typical: tuple[float, float] | None = None
    """Where a column's median must lie, in `unit`, for the column to have this role."""
    unknown_codes: tuple[float, ...] = ()
    direction: Literal[-1, 0, 1] = 0
    group: str = ""
    """Its reason group, whose name in upper case is the reason code. By default it is the role's own name."""
    reason: str = ""
    """The adverse action reason for a category, around `{value}`."""
    too_high: str = ""
    too_low: str = ""
    """The reasons for a number on either side of the baseline."""
    hmda_codes: Mapping[str, str] = field(default_factory=dict)
    meanings: Mapping[str, str] = field(default_factory=dict)
    """The standard name of each category, with a pattern for its lower-case spellings. The first match counts."""

    def feature(self, name: str, **changes: Any) -> Feature:
        """A feature with this role's range, direction and wording.

        Args:
            name: The column's name.
            changes: Fields of `Feature` in which this source differs.
        """
        from mortgage_assets.studies.features import Feature

        kind = changes.get("kind", "number" if self.kind == "number" else "category")
        label = changes.get("label", self.label)
        # A bureau's "no score" is a thin file, and no gap in the application.
        is_score = self.group == "credit_score"
        feature = Feature(
            name,
            kind,
            label,
            role=self.name,
            story=self.group or self.name,
            reason_if_unknown=f"No {label} is available" if is_score else f"The application does not show the {label}",
        )
        if kind == "category":
            return replace(feature, **{"reason": self.reason, **changes})
        feature = replace(
            feature,
            direction=self.direction,
            unit=self.unit,
            low=self.low,
            high=self.high,
            unknown_codes=list(self.unknown_codes),
            reason={1: self.too_high, -1: self.too_low, 0: ""}[self.direction],
            reason_if_high=self.too_high,
            reason_if_low=self.too_low,
        )
        return replace(feature, **changes)
