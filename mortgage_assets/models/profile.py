"""What each feature looked like in training: its range, its categories and frozen bins to measure drift on.

A profile holds no single person's value: its numbers are round or shared by ten rows, as its categories are.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.models.bins import Bins, as_numbers, count_categories
from mortgage_assets.models.rounding import finest_steps, round_beyond, roundest
from mortgage_assets.studies.features import MIN_PEOPLE, Feature

DRIFT_CATEGORIES = 19
"""The commonest categories each have a bin for drift, and the rest share one."""


@dataclass
class Profile:
    name: str
    typical: float | str | None
    """A round number near the median, or the commonest category."""
    has_missing: bool
    low: float | None = None
    high: float | None = None
    """The training range, rounded outward."""
    edges: list[float] = field(default_factory=list)
    categories: list[str] | None = None
    """Commonest first."""
    counts: list[int] = field(default_factory=list)
    """The rows in each frozen bin. With weights, the weighted shares of the effective sample size."""
    special: list[float] = field(default_factory=list)
    learned_special: list[float] = field(default_factory=list)
    """The special values that enough training rows had to learn from."""

    @cached_property
    def bins(self) -> Bins:
        """Deciles and special values, or the commonest categories and the rest."""
        if self.categories is None:
            return Bins(self.name, "frozen", self.edges, self.special)
        singles = [[text] for text in self.categories[:DRIFT_CATEGORIES]]
        return Bins(self.name, "frozen", groups=[*singles, self.categories[DRIFT_CATEGORIES:]])

    def count(self, column: pd.Series) -> np.ndarray:
        """The rows in each frozen bin."""
        return np.bincount(self.bins.locate(column), minlength=self.bins.size)

    def flags(self, column: pd.Series) -> dict[str, np.ndarray]:
        """Where a value is unlike those in training, by kind."""
        missing_unseen = column.isna().to_numpy() & (not self.has_missing)
        if self.categories is not None:
            return {"missing_unseen": missing_unseen, "unseen_category": self.bins.locate(column) > self.bins.missing}
        values = as_numbers(column)
        is_outside = (values < (self.low or 0)) | (values > (self.high or 0))
        for code in self.special:
            is_outside &= values != code
        return {"missing_unseen": missing_unseen, "out_of_range": is_outside}


def profile(feature: Feature, column: pd.Series, weights: np.ndarray | None = None) -> Profile:
    """Describe a feature from its column in the training rows."""
    has_missing = bool(column.hasnans)
    if feature.kind == "category":
        sizes = count_categories(column, feature.unknown_codes)
        categories = [text for text, rows in sizes.items() if rows >= MIN_PEOPLE]
        found = Profile(feature.name, next(iter(categories), None), has_missing, categories=categories)
    else:
        found = Profile(feature.name, None, has_missing, special=sorted(set(feature.special)))
        values = as_numbers(column).astype(float)
        found.learned_special = [code for code in found.special if (values == code).sum() >= MIN_PEOPLE]
        ordered = np.sort(values[np.isfinite(values) & ~np.isin(values, found.special)])
        if len(ordered):
            found.low = -_upper_limit(-ordered[::-1]) + 0.0
            found.high = _upper_limit(ordered)
            found.typical, found.edges = _median_and_deciles(ordered)
    effective_weights = None if weights is None else weights * weights.sum() / (weights @ weights)
    counts = np.bincount(found.bins.locate(column), effective_weights, found.bins.size)
    found.counts = counts.round().astype(int).tolist()
    return found


def _holders(ordered: np.ndarray, values: Any) -> Any:
    return np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values, "left")


def _upper_limit(ordered: np.ndarray) -> float:
    """The greatest value if ten rows share it, and otherwise a round number beyond it."""
    greatest = float(ordered[-1])
    if _holders(ordered, greatest) >= MIN_PEOPLE or greatest == 0:
        return greatest
    return round_beyond(greatest, greatest - float(ordered[0]) or abs(greatest))


def _median_and_deciles(ordered: np.ndarray) -> tuple[float, list[float]]:
    places = np.arange(1, 10) * len(ordered) // 10
    reach = max(MIN_PEOPLE // 2, len(ordered) // 100)  # Rounding may move a decile by this many rows.
    below, above = ordered.take(places - reach, mode="clip"), ordered.take(places + reach, mode="clip")
    rounded = roundest(below, above, finest_steps(above, ordered) / 10)
    deciles = np.where(below == above, ordered[places], rounded)
    edges = deciles[deciles > ordered[0]]
    if len(edges) < len(deciles) and ordered[-1] > ordered[0]:  # A heap of ties at the bottom gets a bin of its own.
        next_place = np.searchsorted(ordered, ordered[:1], "right")
        above = ordered.take(next_place + MIN_PEOPLE - 1, mode="clip")
        edges = np.append(edges, roundest(ordered[:1], above, finest_steps(above, ordered)))
    return float(deciles[4]), np.unique(edges).tolist()
