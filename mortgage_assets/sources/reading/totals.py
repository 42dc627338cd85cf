"""Rows that a spreadsheet's user adds to a table and that are no records: totals, footnotes and units."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.sources.reading import columns

_LABEL = r"(?i)^((grand |sub-? ?)?totals?\b.*|.* (sub)?total|sum|average|avg|mean|count):?$"
_UNIT = re.compile(r"(?i)|[-=%$£€#]+|[(\[]\D*(000s?)?[)\]]|usd|dollars|percent|pct|months|years|days|points")
"""What stands in a row of units or a rule below the header."""
LABEL_COLUMNS = 3
"""A label stands in one of the first columns."""
MAX_CLOSING_ROWS = 10
"""Totals and footnotes at the end of a table take no more rows than this."""
MIN_SUMMED_ROWS = 10
"""Among fewer rows, a record may equal the sum of the others by chance."""
ROUNDING = 1e-4


def is_label(text: str) -> bool:
    return re.match(_LABEL, text) is not None


def is_footnote(text: str) -> bool:
    """Whether the only cell of a row is a remark, such as "Source: servicing system", and not a record's id."""
    return len(text.split()) >= 3 or re.match(r"(?i)(source|notes?)\b|\(?\d[\d,]* (rows|records)|\*", text) is not None


def find(table: pa.Table, is_first: bool, is_last: bool) -> np.ndarray:
    """Which rows are totals, footnotes or units.

    Args:
        table: Some rows of text, trimmed, without empty rows.
        is_first: They start the file.
        is_last: They end the file.
    """
    found = np.zeros(len(table), bool)
    end = len(table)
    while is_last and end > max(1, len(table) - MAX_CLOSING_ROWS) and _is_footnote_row(table, end - 1):
        end -= 1
        found[end] = True
    for position in range(min(LABEL_COLUMNS, table.num_columns)):
        found[_labeled_rows(table.slice(0, end), position, is_last)] = True
    if is_first and is_last and not found[:end].any() and _ends_in_sums(table.slice(0, end)):
        found[end - 1] = True
    if is_first and len(table) > 1 and all(_UNIT.fullmatch(column[0].as_py()) for column in table.columns):
        found[0] = True
    return found


def _is_footnote_row(table: pa.Table, row: int) -> bool:
    first, *others = (column[row].as_py() for column in table.columns)
    return len(others) > 1 and not any(others) and is_footnote(first)


def _blanks(column: pa.ChunkedArray) -> np.ndarray:
    return pc.equal(column, "").to_numpy()


def _labeled_rows(table: pa.Table, position: int, is_last: bool) -> np.ndarray:
    """Rows whose first cell with text is a label at this position.

    "TOTAL" is also an underwriting system and "Average" a grade, so all such rows must look unlike records: they lack
    what every record has, or a single one closes a column of other things, such as ids or years.
    """
    none = np.array([], int)
    column = table[position]
    is_candidate = pc.match_substring_regex(column, _LABEL).to_numpy()
    rows = np.flatnonzero(is_candidate)
    if not 0 < len(rows) < len(table):
        return none
    if not all(_blanks(table[earlier].take(rows)).all() for earlier in range(position)):
        return none
    lacks_something = np.zeros(len(rows), bool)
    for other in table.columns:
        is_blank = _blanks(other)
        if not is_blank[~is_candidate].any():
            lacks_something |= is_blank[rows]
    closes_table = is_last and rows[0] == len(table) - len(rows) and len(pc.unique(column.take(rows))) == len(rows)
    are_others_numbered = pc.all(pc.match_substring_regex(column.filter(~is_candidate), r"\d")).as_py()
    return rows if lacks_something.all() or (closes_table and are_others_numbered) else none


def _ends_in_sums(table: pa.Table) -> bool:
    """Whether the last row has no label and no first cell, and each of its cells is the sum of its column."""
    if len(table) <= MIN_SUMMED_ROWS or table[0][-1].as_py():
        return False
    sums = []
    for column in table.columns:
        if column[-1].as_py():
            values, _ = columns.numbers(column, columns.evident_decimal_mark(column) or ".")
            if not np.isclose(values[-1], np.nansum(values[:-1]), rtol=ROUNDING):
                return False
            sums.append(values[-1])
    return any(sums)
