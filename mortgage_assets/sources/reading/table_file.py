"""Users' own tables, as people save them: find the header and hand over the cells."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.sources.reading import sniffing, totals, workbooks
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.sources.reading.delimited import DelimitedText

BATCH_ROWS = 1 << 18
MAX_COLUMNS = 2000
"""Twice a full set of bureau attributes. A wider file is more likely transposed, or has lost its line ends."""
_UNNAMED = "unnamed_"


class TableFile:
    """A CSV, Parquet or Excel file. Its columns come as text, or as numbers where Parquet stores numbers.

    Args:
        path: The file. Text may be in a zip or gzip file.
        expected: Columns that the caller needs. They help to find the header, and may not be repeated.
        sheet: The sheet of a workbook. By default the one that has the expected columns.
    """

    def __init__(self, path: Path, expected: Iterable[str] = (), sheet: str | None = None) -> None:
        self.path = path
        self.delimiter = ""
        """The separator of a text file, once reading has begun."""
        self.notes: list[str] = []
        """Sentences for the user about what was left out or renamed, complete when all rows have been read."""
        self._expected = {column_key(name) for name in expected}
        self._sheet = sheet
        self._text: DelimitedText | None = None
        self._rows_above = 0
        self._dropped: list[int] = []
        """Positions among the stored rows, in order."""

    def read(self) -> pa.Table:
        """All rows."""
        return pa.concat_tables(self.batches())

    def batches(self) -> Iterator[pa.Table]:
        """The rows in order, without empty rows, repeated headers, totals and footnotes."""
        self.notes, self._dropped = [], []
        remarks: list[int] = []
        start = 0
        for stored, is_last in _marking_last(self._stored_batches()):
            table = self.tidy(stored, keep_rows=True)
            is_kept = _is_record(table, stored.column_names)
            if self._text or self._rows_above:  # Nobody adds totals to a Parquet file.
                records = np.flatnonzero(is_kept)
                found = records[totals.find(table.filter(is_kept), is_first=start == 0, is_last=is_last)]
                is_kept[found] = False
                remarks += (start + found).tolist()
            self._dropped += (start + np.flatnonzero(~is_kept)).tolist()
            start += len(table)
            if is_kept.any():
                yield table if is_kept.all() else table.filter(is_kept)
        if start == len(self._dropped):
            raise MortgageError(f"{self.path.name} has a header but no rows.")
        self._note_remarks(remarks)

    def place(self, row: int) -> str:
        """Where a row that was read (from 0) stands in the file, such as "line 812"."""
        for dropped in self._dropped:
            if dropped > row:
                break
            row += 1
        return self._stored_place(row)

    def _stored_place(self, position: int) -> str:
        if self._text:
            return f"line {self._text.line_of(position)}"
        return f"row {self._rows_above + position + 1}"

    def _note_remarks(self, positions: list[int]) -> None:
        count = len(positions) + (self._text.short_remarks if self._text else 0)
        if not count:
            return
        what = f"{count:,} {'row' if count == 1 else 'rows'} of totals, footnotes or units"
        where = f" ({'from ' if count > 1 else ''}{self._stored_place(positions[0])})" if positions else ""
        self.notes.append(f"{self.path.name}: left out {what}{where}.")

    def tidy(self, table: pa.Table, keep_rows: bool = False) -> pa.Table:
        """Trim names and cells and tell repeated names apart. Unless `keep_rows`, drop empty rows and headers."""
        if table.num_columns > MAX_COLUMNS:
            raise MortgageError(
                f"{self.path.name} has {table.num_columns:,} columns, and at most {MAX_COLUMNS:,} can be read. "
                "Leave out those that you do not need."
            )
        names = self._distinct_names(table)
        columns = []
        for name, column in zip(names, table.columns, strict=True):
            if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
                raise MortgageError(f"{self.path.name}: the column '{name}' holds {column.type}, not single values.")
            if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
                columns.append(column)
            else:
                columns.append(pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null(""))
        tidied = pa.table(columns, names=names)
        return tidied if keep_rows else tidied.filter(_is_record(tidied, table.column_names))

    def _distinct_names(self, table: pa.Table) -> list[str]:
        """The second "notes" becomes "notes (2)". Of two columns that are needed and differ, neither is chosen."""
        names = []
        seen = Counter[str]()
        first_position: dict[str, int] = {}
        for position, given in enumerate(table.column_names):
            name = " ".join(given.split()) or f"{_UNNAMED}{position + 1}"
            key = column_key(name)
            seen[key] += 1
            first = first_position.setdefault(key, position)
            if seen[key] == 1:
                names.append(name)
                continue
            renamed = f"{name} ({seen[key]})"
            is_needed = key in self._expected and column_key(renamed) not in self._expected
            if is_needed and not table[position].equals(table[first]):
                raise MortgageError(f"{self.path.name} has two columns named '{key}', which differ. Rename one.")
            note = f"{self.path.name} repeats the name '{name}', so column {position + 1} is called '{renamed}'."
            if note not in self.notes:
                self.notes.append(note)
            names.append(renamed)
        return names

    def _stored_batches(self) -> Iterator[pa.Table]:
        with self._explaining():
            with self.path.open("rb") as file:
                is_parquet = file.read(4) == b"PAR1"
            if is_parquet:
                yield from self._parquet()
            elif workbooks.is_workbook(self.path):
                yield from self._workbook()
            else:
                self._text = DelimitedText(self.path, self._expected)
                self.delimiter = self._text.delimiter
                for batch in self._text.batches():
                    yield batch.rename_columns(self._text.names)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except OSError as error:
            raise MortgageError(f"{self.path} cannot be read: {error.strerror or error}.") from None
        except (MortgageError, UnicodeError, pa.ArrowException) as error:
            raise MortgageError(f"{self.path.name} cannot be read as a table: {error}.") from None

    def _parquet(self) -> Iterator[pa.Table]:
        with pq.ParquetFile(self.path) as file:
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            yield from map(pa.table, file.iter_batches(BATCH_ROWS, columns=names))

    def _workbook(self) -> Iterator[pa.Table]:
        book = workbooks.Workbook(self.path)
        if self._sheet and self._sheet not in book.sheet_names:
            raise UsageError(f"{self.path.name} has no sheet '{self._sheet}'. {nearest(self._sheet, book.sheet_names)}")
        headers = {
            sheet: sniffing.find_header(book.top(sheet, sniffing.TOP_LINES), self._expected)
            for sheet in ([self._sheet] if self._sheet else book.sheet_names)
        }
        best = max(headers, key=lambda sheet: (headers[sheet].expected_found, headers[sheet].width))
        alike = [sheet for sheet in headers if headers[sheet].expected_found == headers[best].expected_found > 0]
        if len(alike) > 1:
            raise UsageError(
                f"{self.path.name} has these columns on the sheets {', '.join(alike)}. Choose one with --sheet."
            )
        self._rows_above = headers[best].position + 1
        rows = book.rows(best)[headers[best].position :]
        if len(rows) > 1:
            filled = [column for column in zip(*rows, strict=True) if any(column)]
            yield pa.table([pa.array(column[1:], pa.string()) for column in filled], [column[0] for column in filled])


def _marking_last(batches: Iterator[pa.Table]) -> Iterator[tuple[pa.Table, bool]]:
    current = next(batches, None)
    while current is not None:
        following = next(batches, None)
        yield current, following is None
        current = following


def _is_record(table: pa.Table, header: list[str]) -> np.ndarray:
    """False for rows that are empty or repeat the header."""
    is_filled = np.zeros(len(table), bool)
    is_header = np.ones(len(table), bool)
    for name, column in zip(header, table.columns, strict=True):
        if column.type == pa.string():
            is_filled |= pc.not_equal(column, "").to_numpy()
            is_header &= pc.equal(column, name.strip()).to_numpy()
        else:
            is_filled |= ~column.is_null(nan_is_null=True).to_numpy()
            is_header[:] = False
        if is_filled.all() and not is_header.any():
            break
    return is_filled & ~is_header


def find_column(name: str, names: Iterable[str], where: str) -> str:
    """The column that a user means, whatever their letter case and spacing."""
    by_key = {column_key(known): known for known in names}
    if column_key(name) not in by_key:
        raise UsageError(f"{where} has no column '{name}'. {nearest(name, by_key.values())}")
    return by_key[column_key(name)]
