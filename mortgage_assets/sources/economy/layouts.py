"""Tell the publishers' economic files apart by their first rows."""

import re
from pathlib import Path

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.economy.tables import FILE_KIND, HOUSE_PRICES, MORTGAGE_RATE, NATION, UNEMPLOYMENT
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.sources.reading.member import Member

FED = "Federal Reserve"
OWN = "own"
FRED = "FRED"
SURVEY = "Freddie Mac survey"
BLS_SHEET = "BLS workbook"
BLS_FLAT = "BLS flat file"
FHFA_ALL = "FHFA all transactions"
FHFA_PURCHASES = "FHFA purchases"
FHFA_ZIP = "FHFA three-digit ZIP"
FHFA_METRO = "FHFA metropolitan"

TITLE_ROWS = 12
"""A header is looked for this far down."""
SIMULATED = "SIMULATED"
_SPELLINGS = {
    "date": ("date", "observation_date", "month", "period", "quarter"),
    "area": ("area", "state"),
    "scenario": ("scenario", "scenario_name"),
    HOUSE_PRICES: (HOUSE_PRICES, "house_price_index_level", "hpi"),
    UNEMPLOYMENT: (UNEMPLOYMENT, "unemployment"),
    MORTGAGE_RATE: (MORTGAGE_RATE,),
    "source": ("source",),
}
_OUR_NAME = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
_MEASURES = {HOUSE_PRICES, UNEMPLOYMENT, MORTGAGE_RATE}
_FRED_ID = re.compile(r"[A-Z][A-Z0-9_]{1,39}")
_YEAR_AND_QUARTER = r"(19|20)\d\d\|[1-4]\|"
_ROW_PATTERNS = (
    (FHFA_ALL, rf"([A-Z]{{2}}|USA|DV_[A-Z]+)\|{_YEAR_AND_QUARTER}[^|]*", ["area", "year", "quarter", "value"]),
    (FHFA_METRO, rf"[^|]+\|\d{{5}}\|{_YEAR_AND_QUARTER}[^|]*(\|[^|]*)?", ["name", "area", "year", "quarter", "value"]),
)
_BLS_COLUMNS = ["area", "name", "year", "month", *["level or share"] * 6, "value"]


def recognize(member: Member, rows: list[list[str]]) -> bool:
    """Fill in the member if its first rows are those of an economic file."""
    for line, row in enumerate(rows[:TITLE_ROWS]):
        cells = without_empty_end([cell.strip() for cell in row])
        if found := _as_header(cells):
            member.skip_lines = line + 1
        elif found := _as_first_row(cells, rows[:line]):
            member.skip_lines = line
        else:
            continue
        below = [row for row in rows[member.skip_lines :] if any(row)]
        if not below:
            raise MortgageError("it has a header but no rows")
        member.layout, member.columns = found
        member.kind = FILE_KIND
        member.rows = {NATION: len(below)}
        member.is_surveyed = False
        member.is_simulated = SIMULATED in below[0]
        return True
    return False


def without_empty_end(row: list[str]) -> list[str]:
    """A row without the empty cells that a spreadsheet leaves after it."""
    filled = [place for place, cell in enumerate(row) if cell]
    return row[: filled[-1] + 1] if filled else []


def file_stem(member: Member) -> str:
    return Path(member.name.split(" > ")[-1].removesuffix(".gz")).stem


def _as_header(cells: list[str]) -> tuple[str, list[str]] | None:
    """The layout and our names for its columns, if these cells are a known header."""
    keys = [column_key(re.sub(r"[()%]", " ", cell)) for cell in cells]
    ours = [_OUR_NAME.get(key, key) for key in keys]
    if "date" in ours and _MEASURES & set(ours):
        if "scenario_name" in keys and "house_price_index_level" in keys:
            return FED, ours
        # A table of loans may have such columns too, but it has others beside them.
        if set(ours) <= _SPELLINGS.keys() and len(set(ours)) == len(ours):
            return OWN, ours
    if keys[:2] == ["date", "pmms30"]:
        return SURVEY, ["date", "value"]
    if keys[:4] == ["series_id", "year", "period", "value"]:
        return BLS_FLAT, ["area", "year", "month", "value"]
    if keys[:5] == ["state", "yr", "qtr", "index_nsa", "index_sa"]:
        return FHFA_PURCHASES, ["area", "year", "quarter", "unadjusted", "value"]
    if keys[:3] == ["three_digit_zip_code", "year", "quarter"]:
        return FHFA_ZIP, ["area", "year", "quarter", "value"]
    if len(keys) == 2 and keys[0] in ("date", "observation_date"):
        return FRED, ["date", "value" if keys[1] == "value" else cells[1].upper()]
    if len(keys) > 2 and cells[0] == "observation_date" and all(_FRED_ID.fullmatch(cell) for cell in cells[1:]):
        return FRED, ["date", *cells[1:]]
    return None


def _as_first_row(cells: list[str], above: list[list[str]]) -> tuple[str, list[str]] | None:
    """The same for the files that have no header, or one that spans several rows."""
    line = "|".join(cells)
    for layout, pattern, columns in _ROW_PATTERNS:
        if re.fullmatch(pattern, line, re.IGNORECASE):
            return layout, columns
    is_under_bls_heading = any(column_key(row[0]) == "fips_code" for row in above if row)
    if is_under_bls_heading and len(cells) == len(_BLS_COLUMNS) and re.match(r"\d+\|[^|]+\|\d{4}\|\d\d?\|", line):
        return BLS_SHEET, _BLS_COLUMNS
    return None
