"""Users' own tables, as people save them: find the header and hand over the cells."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pa_csv
import pyarrow.parquet as pq

from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.sources.reading.cells import column_key

TOP_ROWS = 60
BATCH_ROWS = 1 << 18


class TableFile:
    """A CSV, Parquet or Excel file. Its columns come as text, or as numbers where the file stores numbers."""

    def __init__(self, path: Path, expected: Iterable[str] = (), sheet: str | None = None) -> None:
        self.path, self._expected, self._sheet = path, {column_key(name) for name in expected}, sheet
        self.delimiter = ""

    def read(self) -> pa.Table:
        return pa.concat_tables(self.batches())

    def batches(self) -> Iterator[pa.Table]:
        rows = 0
        with self._explaining():
            with self.path.open("rb") as file:
                magic = file.read(4)
            is_excel = magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
            for table in self._parquet() if magic == b"PAR1" else self._excel() if is_excel else self._csv():
                if len(table := self.tidy(table)):
                    rows += len(table)
                    yield table
        if not rows:
            raise MortgageError(f"{self.path.name} has a header but no rows.")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        from python_calamine import CalamineError

        try:
            yield
        except OSError as error:
            raise MortgageError(f"{self.path} cannot be read: {error.strerror or error}.") from None
        except (UnicodeDecodeError, pa.ArrowException, CalamineError, csv.Error) as error:
            cause = (
                "it is not UTF-8 text. Save it as CSV UTF-8" if "utf8" in str(error).lower().replace("-", "") else error
            )
            raise MortgageError(f"{self.path.name} cannot be read as a table: {cause}.") from None

    def tidy(self, table: pa.Table, keep_rows: bool = False) -> pa.Table:
        """Trim names and cells, and drop rows that are empty or repeat the header."""
        names = [" ".join(name.split()) or f"unnamed_{i}" for i, name in enumerate(table.column_names, 1)]
        if twice := [key for key, n in Counter(map(column_key, names)).items() if n > 1]:
            raise MortgageError(f"{self.path.name} has two columns named '{twice[0]}'. Rename one.")
        columns, is_filled, is_header = [], pa.scalar(False), pa.scalar(True)
        for name, column in zip(names, table.columns, strict=True):
            kind = column.type
            if pa.types.is_nested(kind) or pa.types.is_binary(kind):
                raise MortgageError(f"{self.path.name}: the column '{name}' holds {kind}, not single values.")
            if pa.types.is_floating(kind) or pa.types.is_integer(kind):
                is_filled, is_header = pc.or_(is_filled, pc.invert(column.is_null(nan_is_null=True))), pa.scalar(False)
            else:
                column = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
                is_filled = pc.or_(is_filled, pc.not_equal(column, ""))
                is_header = pc.and_(is_header, pc.equal(column, "" if name.startswith("unnamed_") else name))
            columns.append(column)
        table = pa.table(columns, names=names)
        return table if keep_rows else table.filter(pc.and_not(is_filled, is_header))

    def _header(self, rows: list[list[str]]) -> tuple[tuple[int, int], int]:
        """The row that is most like a header, and how much so: it names the expected columns, and is wide and early."""
        widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
        usual = sorted(filter(None, widths))[len(list(filter(None, widths))) // 2] if any(widths) else 0
        scores = [
            (len(self._expected & set(map(column_key, row))) * (width > usual / 2), min(width, int(0.8 * usual + 0.5)))
            for row, width in zip(rows, widths, strict=True)
        ]
        return max(scores, default=(0, 0)), scores.index(max(scores)) if scores else 0

    def _parquet(self) -> Iterator[pa.Table]:
        with pq.ParquetFile(self.path) as file:
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            yield from map(pa.table, file.iter_batches(BATCH_ROWS, columns=names))

    def _excel(self) -> Iterator[pa.Table]:
        from python_calamine import CalamineWorkbook

        with self.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if self._sheet and self._sheet not in book.sheet_names:
            raise UsageError(f"{self.path.name} has no sheet '{self._sheet}'. {nearest(self._sheet, book.sheet_names)}")
        names = [self._sheet] if self._sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        found = {n: self._header([list(map(_text, r)) for r in s.to_python(nrows=TOP_ROWS)]) for n, s in sheets.items()}
        best = max(found, key=lambda name: found[name][0])
        if len(alike := [name for name in found if found[name][0][0] == found[best][0][0] > 0]) > 1:
            raise UsageError(
                f"{self.path.name} has these columns on the sheets {', '.join(alike)}. Choose one with --sheet."
            )
        header, *rows = sheets[best].to_python()[found[best][1] :] or [[]]
        columns = [pa.array(map(_text, column), pa.string()) for column in zip(*rows, strict=True)]
        if rows:
            yield pa.table(columns, names=list(map(_text, header)))

    def _csv(self) -> Iterator[pa.Table]:
        with self.path.open(encoding="utf-8-sig") as file:
            top = "".join(file.readline(1 << 20) for _ in range(TOP_ROWS))
        if not top.strip():
            raise MortgageError(f"{self.path.name} is empty.")
        if top.lstrip()[:9].lower().startswith(("<!doctype", "<html")):
            raise MortgageError(f"{self.path.name} is an HTML page, not a table.")
        tries = {mark: list(csv.reader(io.StringIO(top), delimiter=mark)) for mark in "\t|;,"}
        found = {mark: self._header(rows) for mark, rows in tries.items()}
        # The right separator also makes the rows as wide as the header.
        widths = {
            m: Counter(map(len, rows))[len(rows[found[m][1]])] * (found[m][0][1] > 1) for m, rows in tries.items()
        }
        self.delimiter = max(found, key=lambda mark: (found[mark][0][0], widths[mark], found[mark][0][1]))
        above = found[self.delimiter][1]
        names = tries[self.delimiter][above]
        reader = csv.reader(io.StringIO(top), delimiter=self.delimiter)
        header_lines = [reader.line_num for _ in reader][above]
        ragged: list[Any] = []

        def on_ragged(row: Any) -> str:
            if row.text.strip(f' \t"\x1a{self.delimiter}'):
                ragged.append(row)
            return "skip"

        stream = (
            pa_csv.open_csv(
                self.path,
                pa_csv.ReadOptions(skip_rows=header_lines, column_names=names, block_size=16 << 20, use_threads=False),
                pa_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True, invalid_row_handler=on_ragged),
                pa_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            if len(tries[self.delimiter]) > above + 1
            else []
        )
        yield from (pa.table(batch) for batch in stream if not ragged)
        for row in ragged[:1]:
            raise MortgageError(
                f"{self.path.name}: line {row.number} has {row.actual_columns} fields where the header has "
                f"{row.expected_columns}: {row.text[:80]!r}. Mend or remove it."
            )


def _text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def find_column(name: str, names: Iterable[str], where: str) -> str:
    """The column that a user means, whatever their letter case and spacing."""
    by_key = {column_key(known): known for known in names}
    if column_key(name) not in by_key:
        raise UsageError(f"{where} has no column '{name}'. {nearest(name, by_key.values())}")
    return by_key[column_key(name)]
