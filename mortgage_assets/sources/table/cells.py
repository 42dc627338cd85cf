"""One column of an own table, parsed only as far as it is needed."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mortgage_assets.sources.reading import columns, periods
from mortgage_assets.sources.reading.table_file import TableFile

SAMPLE_ROWS = 2000
"""Enough cells to tell what a column is, and few enough that a column of names or ids costs nothing."""
USUAL_WORDS = re.compile(
    r"EXEMPT|NOT? \w+|UN(AVAILABLE|SCOR\w+|DEFINED|VERIFIED)|THIN FILE|NEVER|TBD|PENDING|NA?[DN]|X+"
)
"""What files write, in upper case, where there is no number to give."""


@dataclass(frozen=True)
class Sheet:
    """A table's cells, with what is needed to read them and to point at one."""

    file: TableFile
    table: pa.Table
    decimal: str | None = None
    day_first: bool | None = None
    file_rows: NDArray[np.int64] | None = None
    """Each row's position in the file, if some rows were left out."""

    def take(self, rows: NDArray[np.int64]) -> "Sheet":
        """The rows at these positions."""
        in_file = rows if self.file_rows is None else self.file_rows[rows]
        return Sheet(self.file, self.table.take(rows), self.decimal, self.day_first, in_file)

    def place(self, row: int) -> str:
        """Where a row is in the file, in words."""
        return self.file.place(row if self.file_rows is None else int(self.file_rows[row]))


class Cells:
    """The cells of one column."""

    def __init__(self, sheet: Sheet, name: str) -> None:
        self.sheet = sheet
        self.name = name
        self.raw: pa.ChunkedArray = sheet.table[name]

    @cached_property
    def _sampled(self) -> pa.ChunkedArray:
        is_text = self.raw.type == pa.string()
        filled = self.raw.filter(
            pc.not_equal(self.raw, "") if is_text else pc.invert(self.raw.is_null(nan_is_null=True))
        )
        if len(filled) <= SAMPLE_ROWS:
            return filled
        return filled.take(np.random.default_rng(0).choice(len(filled), SAMPLE_ROWS, replace=False))

    @cached_property
    def sample(self) -> Counter[str]:
        """How often each text occurs in a sample of the filled cells."""
        texts = self._sampled.cast(pa.string()).to_pylist()
        return Counter(text for text in texts if text.upper() not in columns.NO_NUMBER)

    @cached_property
    def sample_numbers(self) -> NDArray[np.float64]:
        """The numbers in that sample, under whichever decimal mark reads more of them."""
        values, is_text = columns.numbers(self._sampled, self.sheet.decimal or ".")
        if is_text.any() and not self.sheet.decimal:
            with_comma, is_still_text = columns.numbers(self._sampled, ",")
            values = with_comma if is_still_text.sum() < is_text.sum() else values
        return np.asarray(values[np.isfinite(values)])

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it holds numbers, perhaps with a word such as Exempt or a typing error among them."""
        filled, numbers = self.sample.total(), self.sample_numbers
        if len(numbers) == filled:
            return filled > 0
        words = [text for text in self.sample if not any(map(str.isdigit, text))]
        mixed_cells = filled - len(numbers) - sum(self.sample[word] for word in words)
        # Many cells such as "30-35" or "10+ years" are bands, which make the column a category.
        are_usual = not mixed_cells and all(USUAL_WORDS.fullmatch(word.upper()) for word in words)
        has_many_numbers = len(np.unique(numbers)) > (2 if are_usual else 10)
        return has_many_numbers and len(words) <= 10 and mixed_cells <= max(1, 0.01 * filled)

    @cached_property
    def distinct(self) -> int:
        """The number of different spellings in the whole column, a blank among them."""
        return int(pc.count_distinct(self.raw, mode="all").as_py())

    @cached_property
    def decimal(self) -> str:
        sheet = self.sheet
        return columns.decimal_mark_of(sheet.table, self.name, sheet.file.delimiter, sheet.decimal)

    @cached_property
    def numbers(self) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The values, with NaN for a blank, and where a cell holds text that is no number."""
        return columns.numbers(self.raw, self.decimal)

    @cached_property
    def categories(self) -> pd.Categorical:
        return columns.categories(self.raw)

    def dates(self) -> NDArray[np.datetime64]:
        return periods.dates(self.raw, self.name, self.sheet.day_first)

    def show(self, row: int) -> str:
        """A cell and its place, for a message: "line 12 has '12O'". Words are not quoted, as they may be a name."""
        cell = self.raw[row].as_py()
        text = "" if cell is None else str(cell)
        if not re.search(r"(?i)\d|^[-+]?inf(inity)?$", text) or len(text) > 20:
            return f"{self.sheet.place(row)} {'has text' if text else 'is empty'}"
        return f"{self.sheet.place(row)} has {text!r}"
