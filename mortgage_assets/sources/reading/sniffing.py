"""What the top of a text file shows: its encoding, its separator and its header. For agency files and tables alike."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from charset_normalizer import from_bytes

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading.cells import column_key

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What spreadsheets save as CSV UTF-8, Unicode text and plain CSV, in order of preference."""
SEPARATORS = "\t|;,"
SPACE = " "
TOP_LINES = 200
MAX_WRAPPED_LINES = 6
"""A quoted cell near the top, such as a wrapped column name, may span this many lines."""
HEADER_SHARE = 0.8
"""A header names at least this share of the columns that a usual row fills."""


@dataclass(frozen=True)
class Top:
    """The first lines of a file, split by its separator."""

    delimiter: str
    rows: list[list[str]]
    """One for each line. A row that spans lines stands at its last one, after empty rows."""


def encoding_of(sample: bytes) -> str | None:
    """The encoding of some text, or None if it is not text."""
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in ENCODINGS if name in possible), None)


def sniff(text: str, expected: Collection[str] = ()) -> Top:
    """Split the top of a text. `expected` holds the keys of columns that it should have, if any are known."""
    if not text.strip():
        raise MortgageError("it is empty")
    if re.match(r"\s*<(!doctype|html|head|body|\?xml)", text, re.IGNORECASE):
        raise MortgageError("it is an HTML page, probably an error or a login page saved in place of the data")
    lines = io.StringIO(text, newline=None if "\n" not in text else "\n").readlines()[:TOP_LINES]
    lines = [line.replace("\r", "") for line in lines]
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):  # Excel's own hint.
        return Top(declared[1], [[], *split_lines(lines[1:], declared[1])])
    tops = [Top(mark, split_lines(lines, mark)) for mark in SEPARATORS if mark in text]
    if not any(map(_is_regular, tops)):
        spaced = Top(SPACE, split_lines([single_spaced(line) for line in lines], SPACE))
        if _is_regular(spaced):
            tops.append(spaced)
    return _likeliest(tops, expected) if tops else Top(",", split_lines(lines, ","))


def single_spaced(line: str) -> str:
    """A line of a space-separated file without the padding that aligns its columns."""
    return SPACE.join(re.findall(r'"[^"]*"|\S+', line)) + "\n"


def split_lines(lines: list[str], delimiter: str) -> list[list[str]]:
    """A row of trimmed cells for each line, as in `Top.rows`."""
    rows: list[list[str]] = []
    while len(rows) < len(lines):
        start = len(rows)
        reader = csv.reader(lines[start : start + MAX_WRAPPED_LINES], delimiter=delimiter, strict=True)
        try:
            row = next(reader)
            if any(cell.count(delimiter) >= len(row) for cell in row if "\n" in cell):
                raise csv.Error("a quoted cell holds a whole row")
            rows += [[] for _ in range(reader.line_num - 1)]
        except csv.Error:  # A stray quote must not hide the lines below. Whoever reads the file will name it.
            row = [cell.strip().strip('"') for cell in lines[start].split(delimiter)]
        rows.append([cell.strip() for cell in row])
    return rows


def _usual_width(top: Top) -> int:
    widths = Counter(len(row) for row in top.rows if row)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _is_regular(top: Top) -> bool:
    """Whether at least half of the lines have the same number of fields, and more than one."""
    widths = [len(row) for row in top.rows if row]
    usual = _usual_width(top)
    return usual > 1 and 2 * widths.count(usual) >= len(widths)


def _first_regular_line(top: Top) -> int:
    """Where two rows of the usual width first follow one another."""
    usual = _usual_width(top)
    filled = [line for line, row in enumerate(top.rows) if row]
    for line, following in pairwise(filled):
        if len(top.rows[line]) == len(top.rows[following]) == usual:
            return line
    return len(top.rows)


def _likeliest(tops: list[Top], expected: Collection[str]) -> Top:
    """The split that finds the expected columns, else a wide and regular one. Decimal commas split the rows regularly
    too, but not the header, so the one that is regular from the earliest line wins."""
    widest = max(map(_usual_width, tops))

    def merit(top: Top) -> tuple[int, bool, bool, int, int]:
        width = _usual_width(top)
        named = find_header(top.rows, expected).expected_found if expected else 0
        return named, _is_regular(top), 2 * width > widest, -_first_regular_line(top), width

    return max(tops, key=merit)


@dataclass(frozen=True)
class Header:
    position: int
    """Among the rows that were searched, from 0."""
    expected_found: int
    width: int


def find_header(rows: list[list[str]], expected: Collection[str]) -> Header:
    """The first row that names the most expected columns and is about as wide as a usual row. Titles are narrower."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    best = Header(0, 0, 0)
    if not any(widths):
        return best
    usual = median_high(width for width in widths if width)
    wide_enough = int(HEADER_SHARE * usual + 0.5)
    for position, (row, width) in enumerate(zip(rows, widths, strict=True)):
        found = 0
        if expected and width > usual / 2:
            found = len({column_key(cell) for cell in row}.intersection(expected))
        if (found, min(width, wide_enough)) > (best.expected_found, best.width):
            best = Header(position, found, min(width, wide_enough))
        if best.expected_found == len(expected) and best.width == wide_enough:
            break
    return best
