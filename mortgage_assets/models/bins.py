"""A feature's bins: which values fall in which, and what training found in each."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from mortgage_assets.sources.reading.columns import category_key


@dataclass
class Bins:
    """Ordinary bins come first, then special values, Missing, and for a category Unseen."""

    name: str
    shape: str
    """How risk runs across the ordinary bins."""
    edges: list[float] = field(default_factory=list)
    special: list[float] = field(default_factory=list)
    groups: list[list[str]] | None = None
    """The categories in each ordinary bin; None for a number."""
    good: list[int] = field(default_factory=list)
    bad: list[int] = field(default_factory=list)
    woe: list[float] = field(default_factory=list)
    closed: Literal["left", "right"] = "left"
    """The side on which a bin includes its edge."""
    unknown_codes: list[float] = field(default_factory=list)
    """These, and any value beyond `low` and `high` that is not special, are Missing."""
    low: float | None = None
    high: float | None = None
    special_words: dict[str, float] = field(default_factory=dict)
    rest: str = ""
    """The category, if any, that stands for every category in no group."""
    good_weight: list[float] = field(default_factory=list)
    bad_weight: list[float] = field(default_factory=list)
    effective_rows: list[float] = field(default_factory=list)
    """The weighted counts, and Kish's effective size of each bin. Empty where rows weigh alike."""

    @property
    def ordinary(self) -> int:
        """The number of ordinary bins."""
        return len(self.edges) + 1 if self.groups is None else len(self.groups)

    @property
    def missing(self) -> int:
        """The position of the Missing bin. Unseen follows it."""
        return self.ordinary + len(self.special)

    @property
    def unseen(self) -> int:
        """The bin of a category in no group."""
        return self._places.get(self.rest, self.missing + 1) if self.rest else self.missing + 1

    @property
    def size(self) -> int:
        return self.missing + (1 if self.groups is None else 2)

    @property
    def weighted_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Good and bad, by bin."""
        return np.array(self.good_weight or self.good, float), np.array(self.bad_weight or self.bad, float)

    @property
    def information_value(self) -> float:
        good, bad = self.weighted_counts
        return float((good / good.sum() - bad / bad.sum()) @ self.woe)

    @property
    def intervals(self) -> list[tuple[float, float]]:
        return [] if self.groups is not None else list(pairwise([-math.inf, *self.edges, math.inf]))

    @property
    def labels(self) -> list[str]:
        if self.groups is not None:
            return [*map(", ".join, self.groups), "Missing", "Unseen"]
        labels = []
        for low, high in self.intervals:
            opening = "[" if self.closed == "left" and math.isfinite(low) else "("
            closing = "]" if self.closed == "right" and math.isfinite(high) else ")"
            labels.append(f"{opening}{exact(low)}, {exact(high)}{closing}")
        words = {value: word.capitalize() for word, value in self.special_words.items()}
        labels += [words.get(value, f"= {exact(value)}") for value in self.special]
        return [*labels, "Missing"]

    def locate(self, column: pd.Series) -> np.ndarray:
        """Each row's bin."""
        if self.groups is not None:
            codes, texts = factorize(column)
            return np.array([*map(self.locate_one, texts), self.missing], np.int16)[codes]
        values = as_numbers(column)
        index = np.zeros(len(values), np.int16)
        for edge in self.edges:  # For a few edges this is several times as fast as a binary search.
            index += values >= edge if self.closed == "left" else values > edge
        index[self.is_unknown(values)] = self.missing
        for place, value in enumerate(self.special, self.ordinary):
            index[values == value] = place
        return index

    def locate_one(self, value: Any) -> int:
        """One value's bin."""
        if value is None or value is pd.NA or value != value:
            return self.missing
        if self.groups is not None:
            text = as_text(value)
            places = self._places
            return places[text] if text in places else places.get(key_of(text), self.unseen)
        if value in self.special:
            return self.ordinary + self.special.index(value)
        is_impossible = (self.low is not None and value < self.low) or (self.high is not None and value > self.high)
        if is_impossible or value in self.unknown_codes:
            return self.missing
        return bisect_right(self.edges, value) if self.closed == "left" else bisect_left(self.edges, value)

    def is_unknown(self, values: np.ndarray) -> np.ndarray:
        """Where a number is blank, a code for unknown, or impossible."""
        found = np.isnan(values)
        for code in self.unknown_codes:
            found |= values == code
        if self.low is not None:
            found |= values < self.low
        if self.high is not None:
            found |= values > self.high
        return np.asarray(found)

    @cached_property
    def _places(self) -> dict[str, int]:
        """The bin of each category, as it was spelled in training and as any other spelling is keyed."""
        spelled = {text: place for place, group in enumerate(self.groups or ()) for text in group}
        unknown = dict.fromkeys(["", *map(exact, self.unknown_codes)], self.missing)
        return unknown | {key_of(text): place for text, place in spelled.items()} | spelled


key_of = lru_cache(maxsize=4096)(category_key)


def exact(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def as_text(value: Any) -> str:
    """A category's text. One blank makes pandas turn whole codes into floats, so 1.0 is the code 1."""
    return exact(float(value)) if isinstance(value, float | np.floating) else str(value)


def as_numbers(column: pd.Series) -> np.ndarray:
    """Floats with NaN for unknown. Single precision stays so, or its 0.35 would fall under an edge of 0.35."""
    is_single = getattr(column.dtype, "numpy_dtype", column.dtype) == np.float32
    return column.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan)


def factorize(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes with -1 for unknown, and the text of each."""
    values = column.array
    if isinstance(values, pd.Categorical):
        return values.codes, [as_text(value) for value in values.categories.tolist()]
    codes, distinct = pd.factorize(column)
    return codes, [as_text(value) for value in distinct.tolist()]


def count_categories(column: pd.Series, unknown_codes: list[float]) -> dict[str, int]:
    """The rows of each category, commonest first, under its commonest spelling."""
    codes, texts = factorize(column)
    sizes = np.bincount(codes[codes >= 0], minlength=len(texts)).tolist()
    unknown = {"", *map(exact, unknown_codes)}
    spellings: dict[str, str] = {}
    counts: dict[str, int] = {}
    for text, size in sorted(zip(texts, sizes, strict=True), key=_commonest_first):
        if size and key_of(text) not in unknown:
            spelling = spellings.setdefault(key_of(text), text)
            counts[spelling] = counts.get(spelling, 0) + size
    return dict(sorted(counts.items(), key=_commonest_first))


def _commonest_first(category: tuple[str, int]) -> tuple[int, str]:
    text, size = category
    return -size, text
