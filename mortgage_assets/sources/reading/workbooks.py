"""Files that store cells and not lines of text: spreadsheets, and the Stata tables that the CFPB publishes."""

import io
import re
import struct
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import archives, sniffing
from mortgage_assets.sources.reading.member import Member

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_STATA = re.compile(rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00")
"""Releases from 117 start with a tag; releases 113 to 115 with their number, the byte order and the file type."""
_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
"""Excel's two built-in percent formats, or a custom one."""
_LITERAL_IN_FORMAT = re.compile(r'"[^"]*"|\\.')


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(len(_OLD_EXCEL)) == _OLD_EXCEL:
            return True
    try:
        with zipfile.ZipFile(path) as archive:
            return not _WORKBOOK_PARTS.isdisjoint(archive.namelist())
    except zipfile.BadZipFile:
        return False


def is_stata(head: bytes) -> bool:
    return _STATA.match(head) is not None


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except (CalamineError, zipfile.BadZipFile, ValueError, struct.error) as error:
        raise MortgageError(f"it is damaged or protected ({error})") from None


class Workbook:
    """A spreadsheet's cells as text. A row's position is its number in the sheet, less one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _naming_damage(), path.open("rb") as file:
            self._book = CalamineWorkbook.from_filelike(file)
        self.sheet_names: list[str] = self._book.sheet_names

    def top(self, sheet: str, rows: int | None) -> list[list[str]]:
        """The first rows, or all, with the numbers that they store."""
        with _naming_damage():
            stored = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
            return [[_as_text(cell) for cell in row] for row in stored.to_python(skip_empty_area=False, nrows=rows)]

    def rows(self, sheet: str) -> list[list[str]]:
        """Every row. A cell that stores 0.97 and shows 97% is "97%", as it would be in a CSV of the sheet."""
        rows = self.top(sheet, None)
        if self._has_percent_style():
            with _naming_damage(), self._path.open("rb") as file:
                for row, column, share in _percent_cells(file, sheet):
                    rows[row][column] = f"{Decimal(repr(share)).scaleb(2):f}%"
        return rows

    def _has_percent_style(self) -> bool:
        """Formats take a second, slower pass, which most workbooks are spared."""
        if not zipfile.is_zipfile(self._path):
            return False
        with zipfile.ZipFile(self._path) as archive:
            has_styles = "xl/styles.xml" in archive.namelist()
            return has_styles and _PERCENT_STYLE.search(archive.read("xl/styles.xml")) is not None


def _percent_cells(file: IO[bytes], sheet: str) -> Iterator[tuple[int, int, float]]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # They are about features that would be lost on saving.
        cells = load_workbook(file, read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        for row in cells.iter_rows():
            for cell in row:
                if type(cell.value) in (int, float) and "%" in _LITERAL_IN_FORMAT.sub("", cell.number_format):
                    yield cell.row - 1, cell.column - 1, cell.value


def _as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).strip()


def rows_of(member: Member, limit: int | None = None) -> list[list[str]]:
    """The rows of a file that fits in memory, or its first rows: a workbook's first sheet, a Stata table, or text."""
    path = Path(member.path)
    if not member.layers and is_workbook(path):
        book = Workbook(path)
        return book.top(book.sheet_names[0], limit)
    with archives.open_text(path, [archives.Layer(*layer) for layer in member.layers]) as stream:
        content = stream.read(archives.CHUNK)
        if limit is None or is_stata(content):
            content += stream.read(archives.size_limit(path))
    if is_stata(content):
        return _stata_rows(content, limit)
    text = content.decode(sniffing.encoding_of(content) or "utf_8", errors="replace").removeprefix("\ufeff")
    top = sniffing.sniff(text[: archives.CHUNK])
    if limit is not None:
        return top.rows[:limit]
    return sniffing.split_lines(io.StringIO(text, newline=None).readlines(), top.delimiter)


def _stata_rows(content: bytes, limit: int | None) -> list[list[str]]:
    import pandas as pd

    with _naming_damage(), pd.read_stata(io.BytesIO(content), iterator=True, convert_categoricals=False) as reader:
        table = reader.read(limit)
    return [list(table.columns), *table.astype("str").fillna("").to_numpy().tolist()]
