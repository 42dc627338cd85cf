"""Recognize the census tables as their publishers lay them out, and read them as text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import cells, workbooks
from mortgage_assets.sources.reading.member import Member

if TYPE_CHECKING:
    import pandas as pd

PERCENT_COLUMNS = {
    "pctwhite": "white",
    "pctblack": "black",
    "pctapi": "api",
    "pctaian": "aian",
    "pct2prace": "multiracial",
    "pcthispanic": "hispanic",
}
"""The surname tables of 2000 and 2010."""
COUNT_COLUMNS = ["white", "black", "aian", "api", "multiracial", "hispanic"]
"""The last six columns of the surname table of 2020, whose own names are long phrases."""
AREA_COLUMNS = [
    *("hispanic_total", "nh_white_alone", "nh_black_alone", "nh_aian_alone", "nh_api_alone", "nh_other_alone"),
    *("nh_mult_total", "nh_white_other", "nh_black_other", "nh_aian_other"),
    *("nh_api_other", "nh_asian_hpi", "nh_asian_hpi_other"),
]
_AREA_CODES = {"block group": r"geoid\d\d_blkgrp", "tract": r"geoid\d\d_tract", "ZIP code": r"zcta5"}
_SMITHS_IN_2000 = "2376206"
"""The tables of 2000 and 2010 have the same columns and no date, so the first row tells them apart."""
_TITLE_LINES = 10


def recognize(member: Member, rows: list[list[str]]) -> bool:
    """Fill in the member if it is a table of surnames or of areas. Its one period is the census year."""
    for line, row in enumerate(rows[:_TITLE_LINES], 1):
        names = [cells.column_key(cell) for cell in row]
        year = _as_surnames(member, names, rows[line:]) or _as_areas(member, names)
        if year:
            member.skip_lines = line
            member.rows, member.is_surveyed = {year: len(rows) - line}, False
            if not any(map(any, rows[line:])):
                raise MortgageError("it has a header but no rows")
            return True
    return False


def _as_surnames(member: Member, names: list[str], rows: list[list[str]]) -> str | None:
    if {"name", *PERCENT_COLUMNS} <= set(names):
        member.kind, member.layout, member.columns = "surnames", "percentages", names
        is_of_2000 = any(_SMITHS_IN_2000 in row for row in rows[:1]) or "app_c" in member.name
        return "2000" if is_of_2000 else "2010"
    if len(names) == 11 and names[0] == "last_name" and names[2] == "frequency_(count)":
        member.kind, member.layout, member.columns = "surnames", "counts", ["name", *names[1:5], *COUNT_COLUMNS]
        return "2020"
    return None


def _as_areas(member: Member, names: list[str]) -> str | None:
    if "nh_white_alone" not in names:
        return None
    if missing := [name for name in AREA_COLUMNS if name not in names]:
        raise MortgageError(f"it is like the CFPB's table of adults by area, but lacks {', '.join(missing)}")
    for level, pattern in _AREA_CODES.items():
        if code := next((name for name in names if re.fullmatch(pattern, name)), None):
            member.kind, member.layout = "areas", level
            member.columns = ["area" if name == code else name for name in names]
            is_of_2020 = any(re.search(r"(geoid|fips)20", name) for name in names) or "jan20" in member.name
            return "2020" if is_of_2020 else "2010"
    raise MortgageError("it is like the CFPB's table of adults by area, but has no ZCTA5 or GEOID column")


def fullest(members: Iterable[Member]) -> Member:
    """Of several copies of one table, the largest."""
    return max(members, key=lambda member: (member.size, member.content))


def read_text(member: Member) -> pd.DataFrame:
    """A recognized table's cells, indexed by line. Nothing is converted, since NULL, NAN and TRUE are surnames."""
    import pandas as pd

    width = len(member.columns)
    rows = {}
    for line, row in enumerate(workbooks.rows_of(member), 1):
        if line <= member.skip_lines or sum(map(bool, row)) < 2:  # Titles, empty lines and footnotes.
            continue
        if len(row) != width:
            raise MortgageError(f"{member.name}: line {line} has {len(row)} fields, not {width}. Download it again.")
        rows[line] = row
    return pd.DataFrame(list(rows.values()), list(rows), member.columns)


def read_numbers(member: Member, texts: pd.DataFrame, suppressed: str | None = None) -> pd.DataFrame:
    """Cells of `read_text` as numbers, with NaN for the mark of a suppressed cell."""
    import pandas as pd

    def number(text: str) -> float:
        return float("nan") if text == suppressed else cells.to_number(text, member.decimal)

    columns = {}
    for name, column in texts.items():
        values = {}
        for text in column.unique():
            try:
                values[text] = number(text)
            except ValueError:
                line = column.eq(text).idxmax()
                raise MortgageError(
                    f"{member.name}: line {line} has {text!r} for {name}, which is no number."
                ) from None
        columns[name] = column.map(values)
    return pd.DataFrame(columns, dtype=float)
