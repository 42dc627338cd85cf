"""Read a user's delimited text, however it is packed and encoded, so that every line is a row or is named."""

import csv
import io
import tempfile
from collections.abc import Collection, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv as pa_csv

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import archives, sniffing, totals

BLOCK_BYTES = 16 << 20
TOP_CHARACTERS = 1 << 20
"""Room for a header and some rows of the widest table."""


class DelimitedText:
    """A text file's header and rows. Its errors are clauses that follow the file's name.

    Args:
        path: The text, or a zip or gzip file that holds it.
        expected: The keys of columns that it should have.
    """

    def __init__(self, path: Path, expected: Collection[str]) -> None:
        self._path = path
        self._content = _as_utf8(path)
        """None for a plain UTF-8 file, which is streamed from the disk."""
        with self._lines() as lines:
            text = lines.read(TOP_CHARACTERS)
        if "\0" in text:
            raise MortgageError("it is not text. Save it as CSV, Parquet or an Excel workbook")
        top = sniffing.sniff(text, expected)
        self.delimiter = top.delimiter
        if self.delimiter == sniffing.SPACE:
            with self._lines() as lines:
                self._content = "".join(map(sniffing.single_spaced, lines)).encode()
        header = sniffing.find_header(top.rows, expected).position
        self.names = _names(top.rows[header], top.rows[header + 1 :])
        self._lines_above = header + 1
        self._has_rows = any(top.rows[self._lines_above :])
        self.short_remarks = 0
        """Totals and footnotes that were left out because they have fewer fields than a row."""
        self._are_quotes_checked = False

    def _lines(self) -> IO[str]:
        stream = self._path.open("rb") if self._content is None else io.BytesIO(self._content)
        return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")

    def batches(self) -> Iterator[pa.Table]:
        """The rows as text, under the columns' positions."""
        if not self._has_rows:
            return
        positions = [str(position) for position in range(len(self.names))]
        has_ragged_rows = False

        def skip_ragged(row: pa_csv.InvalidRow) -> str:
            nonlocal has_ragged_rows
            has_ragged_rows = True
            return "skip"

        try:
            for batch in pa_csv.open_csv(
                pa.OSFile(str(self._path)) if self._content is None else pa.BufferReader(self._content),
                pa_csv.ReadOptions(
                    skip_rows=self._lines_above, column_names=positions, block_size=BLOCK_BYTES, use_threads=False
                ),
                pa_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True, invalid_row_handler=skip_ragged),
                pa_csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
            ):
                if any(map(_may_span_lines, batch.columns)):
                    self._refuse_unclosed_quote()
                yield pa.table(batch)
        except pa.ArrowInvalid as error:  # Its message may quote a row.
            self._refuse_ragged_rows()
            if "UTF8" in str(error):
                raise MortgageError("it mixes UTF-8 with another encoding. Save it as CSV UTF-8") from None
            raise MortgageError("its lines do not form rows. Save it again as CSV") from None
        if has_ragged_rows:
            self._refuse_ragged_rows()

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record below the header with its first line's number. It is slow, and only explains faults."""
        with self._lines() as lines:
            reader = csv.reader(islice(lines, self._lines_above, None), delimiter=self.delimiter)
            line = self._lines_above + 1
            try:
                for fields in reader:
                    yield line, fields
                    line = self._lines_above + reader.line_num + 1
            except csv.Error:
                raise _unclosed_quote(line) from None

    def line_of(self, record: int) -> int:
        """The line on which a row of `batches` starts, counting rows from 0."""
        whole = (line for line, fields in self._records() if len(fields) == len(self.names))
        return next(islice(whole, record, None))

    def _refuse_unclosed_quote(self) -> None:
        """A quoted cell may span lines, but not when each of those lines is a whole row by itself."""
        if self._are_quotes_checked:
            return
        separators = len(self.names) - 1
        is_within_cell = False
        with self._lines() as lines:
            filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
            end = [(0, self.delimiter * separators)]  # A quote that the last line opens is never closed either.
            for (number, line), (_, following) in pairwise(chain(filled, end)):
                if number <= self._lines_above or '"' not in line:
                    continue
                starts_row = not is_within_cell
                is_within_cell = self._ends_within_quotes(line if starts_row else f'"{line}')
                are_whole = min(line.count(self.delimiter), following.count(self.delimiter)) >= separators
                if starts_row and is_within_cell and are_whole:
                    raise _unclosed_quote(number)
        self._are_quotes_checked = True

    def _ends_within_quotes(self, line: str) -> bool:
        return next(csv.reader([line], delimiter=self.delimiter))[-1].endswith("\n")

    def _refuse_ragged_rows(self) -> None:
        self._refuse_unclosed_quote()
        width = len(self.names)
        footnotes: list[int] = []
        for line, fields in self._records():
            filled = [field.strip() for field in fields if field.strip(" \t\x1a")]
            if not filled:
                continue
            if len(fields) < width and len(filled) == 1 and totals.is_footnote(filled[0]):
                footnotes.append(line)
            elif footnotes:  # Rows follow it, so it may be a broken row.
                raise MortgageError(
                    f"line {footnotes[0]} has too few fields for its {width} columns. Mend or remove it"
                )
            elif len(fields) < width and totals.is_label(filled[0]):
                self.short_remarks += 1
            elif len(fields) != width and "\n" in fields[-1]:
                raise _unclosed_quote(line)
            elif len(fields) != width:
                count = f"{len(fields)} field{'' if len(fields) == 1 else 's'}"
                raise MortgageError(f"line {line} has {count} where the header has {width}. Mend or remove it")
        self.short_remarks += len(footnotes)


def _names(header: list[str], rows: list[list[str]]) -> list[str]:
    """Some programs end each row with a separator but not the header, or the header but not the rows."""
    filled = [row for row in rows if any(row)][:-1] or rows  # The last may be cut off, or a total.
    if filled and all(len(row) == len(header) + 1 and not row[-1] for row in filled):
        return [*header, ""]
    if filled and header[-1:] == [""] and all(len(row) == len(header) - 1 for row in filled):
        return header[:-1]
    return header


def _may_span_lines(column: pa.StringArray) -> bool:
    """Whether any cell has a control character, as a line end is. A look at the bytes is quicker than a search."""
    text = np.frombuffer(column.buffers()[2] or b"", np.uint8)
    return bool(text.min(initial=ord(" ")) < ord(" "))


def _unclosed_quote(line: int) -> MortgageError:
    return MortgageError(f"line {line} opens a quote that it does not close, which would hide the rows below. Mend it")


def _as_utf8(path: Path) -> bytes | None:
    """The text unpacked and in UTF-8, held in memory so that no copy is left on disk. None if the file is that text."""
    texts = [layers for layers, _ in archives.walk(path, Path(tempfile.gettempdir()))]
    if len(texts) != 1:
        names = ", ".join(layers[-1].name for layers in texts) or "no text file"
        raise MortgageError(f"it holds {names}. Unpack it and name the table that you mean")
    with archives.open_text(path, texts[0]) as stream:
        sample = b""
        while sample.isascii() and (chunk := stream.read(archives.CHUNK)):  # ASCII says nothing of the encoding.
            sample = chunk if b"\0" in chunk else chunk + stream.readline(archives.CHUNK)
    encoding = sniffing.encoding_of(sample)
    if encoding is None:
        raise MortgageError("it is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8")
    if encoding == "utf_8" and not texts[0]:
        return None
    with archives.open_text(path, texts[0]) as stream:
        content = stream.read(archives.size_limit(path))
        if stream.read(1):
            raise archives.too_large()
    return content if encoding == "utf_8" else content.decode(encoding).encode()
