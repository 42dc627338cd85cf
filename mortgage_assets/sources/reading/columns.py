"""What the cells of an own table mean: numbers, ids or categories. What is ambiguous is refused by name."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import cells

NO_NUMBER = cells.BLANKS | {"-", "--", "–", "—", ".", "?", "NONE", "MISSING", "UNKNOWN", "N.A."} | cells.FORMULA_ERRORS
SAMPLED_CELLS = 2000
"""About this many of a column's cells, evenly spaced, are asked for its decimal mark."""


def _reads_as(text: str, decimal: str) -> float | None:
    try:
        return cells.to_number(text, decimal)
    except ValueError:
        return None


@dataclass
class _Spellings:
    """A column's distinct numbers with a point or a comma, by the decimal mark under which they can be read."""

    point: list[str] = field(default_factory=list)
    comma: list[str] = field(default_factory=list)
    either: list[str] = field(default_factory=list)
    """Such as 1,200, whose value depends on the mark."""

    @property
    def evident_mark(self) -> str | None:
        if not self.point and not self.comma:
            return None
        return "," if len(self.comma) > len(self.point) else "."


def _spellings(column: pa.ChunkedArray) -> _Spellings:
    found = _Spellings()
    if column.type != pa.string():
        return found
    marked = column.filter(pc.match_substring_regex(column, r"[.,]\d"))
    for text in pc.unique(marked[:: max(1, len(marked) // SAMPLED_CELLS)]).to_pylist():
        with_point, with_comma = _reads_as(text, "."), _reads_as(text, ",")
        if with_point == with_comma:
            continue
        if with_comma is None:
            found.point.append(text)
        elif with_point is None:
            found.comma.append(text)
        else:
            found.either.append(text)
    return found


def evident_decimal_mark(column: pa.ChunkedArray) -> str | None:
    """The decimal mark that a column's own numbers show, if they show one."""
    return _spellings(column).evident_mark


def decimal_mark_of(table: pa.Table, name: str, delimiter: str, default: str | None = None) -> str:
    """One column's decimal mark. Other columns never change its numbers: they can only cast doubt on them.

    Args:
        table: The rows that were read.
        name: The column.
        delimiter: The file's separator, or nothing if it is not text.
        default: The mark for a column whose numbers, such as 1,200, can be read either way.

    Raises:
        MortgageError: The numbers can be read either way, there is no default, and the file gives cause for doubt.
    """
    column = table[name]
    has_commas = column.type == pa.string() and pc.any(pc.match_substring(column, ",")).as_py()
    if not has_commas and delimiter in (",", "") and default != ",":
        return "."
    found = _spellings(column)
    # One "85,00" among amounts such as "150,000" may be a slip, and must not divide them all by a thousand.
    may_be_slip = found.evident_mark == "," and delimiter != ";" and len(found.either) > len(found.comma)
    if found.evident_mark and not may_be_slip:
        return found.evident_mark
    if default or not found.either:
        return default or "."
    if may_be_slip or delimiter == ";" or (delimiter != "," and _mostly_has_decimal_commas(table)):
        raise MortgageError(
            f"{found.either[0]!r} in the column '{name}' may have a decimal mark or a thousands separator. "
            "Say which mark is the decimal one with --decimal."
        )
    return "."


def _mostly_has_decimal_commas(table: pa.Table) -> bool:
    marks = [evident_decimal_mark(column) for column in table.slice(0, SAMPLED_CELLS).columns]
    return marks.count(",") > marks.count(".")


def numbers(column: pa.ChunkedArray, decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """The values, with NaN for unknown, and where a cell holds text that is no number."""
    if column.type != pa.string():
        values = column.cast(pa.float64(), safe=False).to_numpy()
        return values, np.isinf(values)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # Most columns hold plain numbers only.
            values = pc.if_else(pc.equal(column, ""), None, column).cast(pa.float64()).to_numpy()
            return values, np.isinf(values)
    index, texts = pd.factorize(column.to_pandas())
    parsed = [np.nan if text.upper() in NO_NUMBER else _reads_as(text, decimal) for text in texts]
    is_text = np.array([value is None for value in parsed], bool)
    return np.array(parsed, float)[index], is_text[index]


def percent_signs(column: pa.ChunkedArray) -> np.ndarray:
    """Where a cell is written as a percentage, such as 35% or (2.5%)."""
    if column.type != pa.string():
        return np.zeros(len(column), bool)
    return pc.match_substring(column, "%").to_numpy()


def identifiers(column: pa.ChunkedArray) -> pd.Series:
    """Ids as text, with 17.0 as 17 and nothing for a blank."""
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    return pc.replace_substring_regex(column.cast(pa.string()).fill_null(""), r"^(\d+)\.0$", r"\1").to_pandas()


def _plainly_spelled(text: str) -> str:
    return re.sub(r"^(\d+)(?:\.0+|,00?)$", r"\1", " ".join(text.split()))


def category_key(text: str) -> str:
    """Spellings with the same key are one category: Male and ' male.', 1 and 1.0."""
    spelled = _plainly_spelled(unicodedata.normalize("NFKC", text))
    return cells.code(re.sub(r"(?<=[A-Za-z])\.$", "", spelled))


def categories(column: pa.ChunkedArray) -> pd.Categorical:
    """Each category under its commonest spelling."""
    index, texts = pd.factorize(column.cast(pa.string()).fill_null("").to_pandas())
    spellings = list(texts)
    keys = [category_key(text) for text in spellings]
    commonest_first = np.argsort(-np.bincount(index, minlength=len(spellings)), kind="stable")
    names: dict[str, str] = {}
    for position in commonest_first:
        names.setdefault(keys[position], _plainly_spelled(spellings[position]))
    return pd.Categorical(pd.array([names[key] if key else None for key in keys], "str")).take(index)
