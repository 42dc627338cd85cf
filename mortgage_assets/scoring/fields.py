"""What a version takes as input, and which values it will not decide on.

Applications are held as a matrix of floats, a row each and a column for each field. A number is itself, a category is
its position in `Field.categories`, NaN is unknown, and infinity is a cell that should be a number and is not.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from mortgage_assets.sources.reading import cells, columns
from mortgage_assets.studies.features import RARE, Feature

UNSEEN = -1.0
"""A category that the version does not list."""
ABSENT = 0.5
"""An application that lacks more than this share of the inputs that training usually had is referred."""
FAR_BELOW = 30
"""A percentage or an amount under the training range, and this many times under the median, is in another unit.
A fraction is a hundredth of its percentage, and the rest allows for values above the median."""


@dataclass
class Field:
    """One input: a feature of the model, or a column that only a knock-out rule tests."""

    feature: Feature
    categories: list[str] = field(default_factory=list)
    """Those of the model's profile, in its order, and then any that only a knock-out rule names."""
    sources: list[str] = field(default_factory=list)
    """The columns that `feature.sql` computes it from."""
    is_feature: bool = True
    low: float | None = None
    high: float | None = None
    """Its range in training. A value beyond it is flagged, and still decided."""
    least: float | None = None
    most: float | None = None
    """A value beyond these is impossible, or so far from training that it is a mistake."""
    tiny: float | None = None
    """A positive value under this is in another unit, such as an LTV of 0.97 or an income in thousands."""
    placeholders: list[float] = field(default_factory=list)
    """Values such as 0 or 999 that training had nothing near, so that they stand for "not filled in"."""
    refers_unseen: bool = False
    """The model uses it and has learned nothing of other categories than those listed."""
    had_missing: bool = True
    """Training had rows without it."""
    is_required: bool = False
    """The model uses it and never saw it missing, so an application without it is referred."""
    is_usual: bool = False
    """The model uses it, and most training rows had it."""

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def is_category(self) -> bool:
        return self.feature.kind == "category"

    @cached_property
    def _positions(self) -> dict[str, float]:
        """By every spelling's key: the category's own, and the words that stand for a code."""
        own = {columns.category_key(text): float(place) for place, text in enumerate(self.categories)}
        by_words = {
            columns.category_key(words): own[columns.category_key(code)]
            for code, words in self.feature.names.items()
            if columns.category_key(code) in own
        }
        return by_words | own | {"": math.nan}

    @cached_property
    def _exact_positions(self) -> dict[str, float]:
        return {text: float(place) for place, text in enumerate(self.categories)}

    @cached_property
    def unlisted(self) -> float:
        """Where any other category goes: with the rare ones if training pooled them, else UNSEEN."""
        return self._exact_positions.get(RARE, UNSEEN) if self.is_category else math.nan

    def add_category(self, text: str) -> None:
        self.categories.append(text)
        for cached in ("_positions", "_exact_positions"):
            self.__dict__.pop(cached, None)

    def position(self, text: str) -> float:
        """A category's place in the matrix, whatever its letter case and spacing."""
        if text in self._exact_positions:
            return self._exact_positions[text]
        return self._positions.get(columns.category_key(text), self.unlisted)

    def number(self, text: str, decimal: str = ".") -> float:
        """The value of a cell of text. Raises ValueError if it is no number."""
        word = text.strip().upper()
        if word in self.feature.special_words:
            return self.feature.special_words[word]
        if word in columns.NO_NUMBER:
            return math.nan
        value = cells.to_number(word, decimal)
        return value / 100 if self.feature.unit == "share" and word.endswith("%") else value

    def encode(self, column: pd.Series) -> np.ndarray:
        """A column of a study's dataset, as a column of the matrix."""
        if not self.is_category:
            return column.to_numpy(float, na_value=np.nan)
        values = pd.Categorical(column)
        positions = [self.position(str(text)) for text in values.categories]
        return np.array([*positions, np.nan])[values.codes]  # A missing value's code is -1.

    def value(self, cell: float) -> float | str | None:
        """What a cell of the matrix stands for. None is unknown."""
        if not math.isfinite(cell):
            return None
        if not self.is_category:
            return cell
        return RARE if cell == UNSEEN else self.categories[int(cell)]


@dataclass
class Checked:
    """Applications with what is odd about them. Each mask has the matrix's shape."""

    matrix: np.ndarray
    """With NaN for each code that means unknown, and for each nonsensical value."""
    flags: dict[str, np.ndarray]
    """By the flag's name."""
    is_mostly_absent: np.ndarray
    """One value a row."""
    is_mistaken: np.ndarray
    """A value was given, and is nonsense."""
    refers: np.ndarray
    """The cell refers its application, whatever the score."""


REFERRING_FLAGS = {
    "not_a_number": "the value for {label} is not a number",
    "placeholder": "the value for {label} looks like a placeholder, since training had none near it",
    "impossible": "the value for {label} is outside its possible range",
    "wrong_unit": "the value for {label} seems to be in another unit than in training",
    "missing_required": "there is no value for {label}, which the model never saw missing",
    "unseen_category": "the value for {label} is a category that the model never saw",
}
"""The flags that can refer an application, each with its cause in words."""


class Checker:
    """All the fields' limits as arrays, so that one application costs no more calls than a million."""

    def __init__(self, fields: list[Field]) -> None:
        def limits(name: str) -> np.ndarray:
            return np.array([getattr(own, name) for own in fields], float)  # None becomes NaN, which no test meets.

        self._low, self._high = limits("low"), limits("high")
        self._least, self._most, self._tiny = limits("least"), limits("most"), limits("tiny")
        self._unknown_codes = _code_rows([own.feature.unknown_codes for own in fields])
        self._special = _code_rows([own.feature.special for own in fields])
        self._placeholders = _code_rows([own.placeholders for own in fields])
        self._refers_unseen = np.array([own.refers_unseen for own in fields])
        # A column that only a rule tests lists just the values that it declines, so no other is odd.
        self._unlisted = np.array([own.unlisted if own.is_feature else np.nan for own in fields])
        self._never_missing = np.array([not own.had_missing for own in fields])
        self._is_required = np.array([own.is_required for own in fields])
        self._is_usual = np.array([own.is_usual for own in fields])
        self._most_absent = ABSENT * self._is_usual.sum()

    def is_special(self, matrix: np.ndarray) -> np.ndarray:
        return _is_among(matrix, self._special)

    def check(self, matrix: np.ndarray) -> Checked:
        is_missing = np.isnan(matrix) | _is_among(matrix, self._unknown_codes)
        is_unreadable = np.isinf(matrix)
        is_placeholder = _is_among(matrix, self._placeholders)
        is_quantity = ~(is_missing | is_unreadable | is_placeholder | self.is_special(matrix))
        is_wrong_unit = is_quantity & (matrix > 0) & (matrix < self._tiny)
        is_impossible = is_quantity & ~is_wrong_unit & ((matrix < self._least) | (matrix > self._most))
        flags = {
            "not_a_number": is_unreadable,
            "placeholder": is_placeholder,
            "impossible": is_impossible,
            "wrong_unit": is_wrong_unit,
            "missing_required": is_missing & self._is_required,
            "missing_unseen": is_missing & self._never_missing,
            "unseen_category": matrix == self._unlisted,
            "out_of_range": is_quantity & ((matrix < self._low) | (matrix > self._high)),
        }
        is_mistaken = is_unreadable | is_placeholder | is_impossible | is_wrong_unit
        return Checked(
            np.where(is_missing | is_mistaken, np.nan, matrix),
            flags,
            is_mostly_absent=(is_missing & self._is_usual).sum(axis=1) > self._most_absent,
            is_mistaken=is_mistaken,
            refers=is_mistaken | flags["missing_required"] | (flags["unseen_category"] & self._refers_unseen),
        )


def _code_rows(codes: list[list[float]]) -> np.ndarray:
    """[k, field]: each field's kth code, or NaN if it has fewer."""
    rows = np.full((max(map(len, codes), default=0), len(codes)), np.nan)
    for place, own in enumerate(codes):
        rows[: len(own), place] = own
    return rows


def _is_among(matrix: np.ndarray, code_rows: np.ndarray) -> np.ndarray:
    found = np.zeros_like(matrix, bool)
    for codes in code_rows:
        found |= matrix == codes
    return found


def encode_frame(fields: list[Field], frame: pd.DataFrame) -> np.ndarray:
    """The matrix of a study's own rows. A field that the frame lacks is unknown."""
    matrix = np.full((len(frame), len(fields)), np.nan, order="F")
    for place, own in enumerate(fields):
        if own.name in frame:
            matrix[:, place] = own.encode(frame[own.name])
    return matrix


def decode_column(own: Field, cells: np.ndarray) -> pd.Series:
    """A column of the matrix as a column of a study's dataset. An unseen category is the pooled, rare one."""
    if not own.is_category:
        return pd.Series(cells)
    texts = own.categories if RARE in own.categories else [*own.categories, RARE]
    codes = np.where(cells == UNSEEN, texts.index(RARE), np.nan_to_num(cells, nan=-1)).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts, dtype="str")))


def decode_frame(fields: list[Field], matrix: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({own.name: decode_column(own, matrix[:, place]) for place, own in enumerate(fields)})
