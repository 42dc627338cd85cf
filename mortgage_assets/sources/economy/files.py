"""Read each layout of economic file into the same rows."""

import re
from pathlib import Path

import pandas as pd

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.economy import layouts
from mortgage_assets.sources.economy.state_names import STATE_OF_NAME
from mortgage_assets.sources.economy.tables import (
    FILE_KIND,
    HOUSE_PRICES,
    MEASURE_WORDS,
    MEASURES,
    MORTGAGE_RATE,
    NATION,
    UNEMPLOYMENT,
)
from mortgage_assets.sources.identify import identify
from mortgage_assets.sources.places import REGION_OF_STATE, STATE_OF_FIPS
from mortgage_assets.sources.reading import workbooks
from mortgage_assets.sources.reading.member import Member

NOT_AVAILABLE = ("", ".", "-", "–", "—", "na", "n/a", "#n/a", "nan", "nd", "null")
HISTORY_NAMES = ("", "actual", "historic", "history")
"""In a scenario column, these mark what really happened."""
DAYS_IN_MONTH = 30.4
_NATIONAL_SERIES = {"MORTGAGE30US": MORTGAGE_RATE, "UNRATE": UNEMPLOYMENT, "USSTHPI": HOUSE_PRICES}
_STATE_SERIES = {"UR": UNEMPLOYMENT, "STHPI": HOUSE_PRICES}


def economic_members(path: Path, scratch: Path) -> list[Member]:
    """The economic files that a path is, or has packed in it."""
    members, problems, _ = identify(path, scratch)
    if problems:
        raise MortgageError(problems[0])
    return [member for member in members if member.kind == FILE_KIND]


def read_file(member: Member) -> pd.DataFrame:
    """A file's observations. Values that the publisher marks as not available are left out.

    Returns:
        The columns series, measure, area, scenario (empty for history), date, period_months and value.
    """
    # What is remembered of a file is its place. Its layout is told again, from the very rows that are read.
    lines = workbooks.rows_of(member)
    if not layouts.recognize(member, lines):
        raise MortgageError(f"{member.name} no longer holds economic series.")
    cells = _cells(lines, member)
    try:
        rows = _READERS[member.layout](cells, member)
        rows["value"] = _numbers(rows["value"])
    except _BadCell as error:
        raise MortgageError(f"{member.name}: {error}") from None
    if "scenario" not in rows:
        rows["scenario"] = ""
    rows = rows.dropna(subset="value").reset_index(drop=True)
    if rows.empty:
        raise MortgageError(f"{member.name} has no values.")
    if "period_months" not in rows:
        rows["period_months"] = rows.groupby(["series", "area", "scenario"])["date"].transform(_period_months)
    if member.layout == layouts.OWN:  # Unless they are quarters, a user's rows are points in time, however far apart.
        rows["period_months"] = rows["period_months"].where(rows["period_months"].isin([0, 3]), 1)
    # Some copies date a period by its last day.
    for months, frequency in ((1, "M"), (3, "Q"), (12, "Y")):
        is_such = (rows["period_months"] == months) & ((rows["scenario"] == "") | (member.layout == layouts.FED))
        rows.loc[is_such, "date"] = rows.loc[is_such, "date"].dt.to_period(frequency).dt.start_time
    return rows[["series", "measure", "area", "scenario", "date", "period_months", "value"]]


class _BadCell(Exception):
    def __init__(self, cells: pd.Series, expected: str) -> None:
        super().__init__(f"line {cells.index[0]} has '{cells.iloc[0][:40]}' where {expected} belongs. Correct it.")


def _cells(lines: list[list[str]], member: Member) -> pd.DataFrame:
    """The rows below the header as text, indexed by line. Empty rows, notes and repeated headers are dropped."""
    width = len(member.columns)
    header: list[str] = []
    rows = {}
    for line, row in enumerate(lines, 1):
        if member.layout == layouts.SURVEY and row and "," in row[0]:  # Its late rows are quoted whole.
            row = row[0].split(",")
        cells = layouts.without_empty_end([cell.strip(" \t\xa0\x1a") for cell in row])
        if line <= member.skip_lines:
            header = cells
            continue
        is_note = len(cells) == 1 and not cells[0][0].isdigit()
        if not cells or is_note or cells == header:
            continue
        if len(cells) > width and member.layout in (layouts.OWN, layouts.FRED, layouts.FED):
            raise MortgageError(f"{member.name}: line {line} has {len(cells)} fields where the header has {width}.")
        rows[line] = (cells + [""] * width)[:width]
    return pd.DataFrame(list(rows.values()), list(rows), member.columns, dtype="str")


def _numbers(cells: pd.Series) -> pd.Series:
    has_decimal_commas = cells.str.contains(r"\d,(?:\d\d?|\d{4,})\s*%?$").any()
    decimal, thousands = (",", ".") if has_decimal_commas else (".", ",")
    plain = cells.str.replace(rf"[{thousands}](?=\d{{3}}(\D|$))|\s*%$", "", regex=True).str.replace(decimal, ".")
    numbers = pd.to_numeric(plain.str.replace("−", "-"), errors="coerce").astype(float)
    is_bad = ~numbers.abs().lt(float("inf")) & ~cells.str.lower().isin(NOT_AVAILABLE)
    if is_bad.any():
        raise _BadCell(cells[is_bad], "a number")
    return numbers


def _dates(cells: pd.Series) -> pd.Series:
    """Dates in any usual spelling. A quarter stands for its last month."""
    text = cells.str.replace(r"(?i)^Q([1-4])\W?(\d{4})$", r"\2Q\1", regex=True)
    text = text.str.replace(r"(?i)^(\d{4})\W?Q([1-4])$", lambda found: f"{found[1]}-{3 * int(found[2])}", regex=True)
    text = text.str.replace(r"^(\d{4})(\d\d)$", r"\1-\2", regex=True)
    parts = text.str.extract(r"^(\d\d?)[/.-](\d\d?)[/.-]\d+").astype(float)
    # 01/02/2024 beside 01/03/2024 in an economic file are the first days of two months, not two days of January.
    is_day_first = bool((parts[0] > 12).any() or ((parts[0] == 1).all() and parts[1].nunique() > 1))
    dates = pd.to_datetime(text, format="mixed", dayfirst=is_day_first, errors="coerce", utc=True)
    is_bad = ~dates.dt.year.between(1800, 2200)
    if is_bad.any():
        raise _BadCell(cells[is_bad], "a date such as 2024-03-31")
    return dates.dt.tz_localize(None).dt.normalize()


def _period_months(dates: pd.Series) -> int:
    gaps = dates.drop_duplicates().sort_values().diff().dropna()
    return min(12, round(gaps.median().days / DAYS_IN_MONTH)) if len(gaps) else 1


def _first_days(years: pd.Series, periods: pd.Series, months: int) -> pd.Series:
    """The start of numbered months or quarters."""
    for cells, pattern, expected in ((years, r"\d{4}", "a year"), (periods, r"0?[1-9]|1[0-2]", "a month or quarter")):
        is_bad = ~cells.str.fullmatch(pattern)
        if is_bad.any():
            raise _BadCell(cells[is_bad], expected)
    first_months = (periods.astype(int) - 1) * months + 1
    if (first_months > 12).any():
        raise _BadCell(periods[first_months > 12], "a quarter")
    return pd.to_datetime(pd.DataFrame({"year": years.astype(int), "month": first_months, "day": 1}))


def _fhfa(cells: pd.DataFrame, member: Member) -> pd.DataFrame:
    areas = cells["area"].str.upper().replace("USA", NATION)
    if member.layout == layouts.FHFA_ZIP:
        areas = areas.str.zfill(3)  # The workbook stores 010 as 10.
    dates = _first_days(cells["year"], cells["quarter"], 3)
    rows = pd.DataFrame({"area": areas, "date": dates, "value": cells["value"]})
    return rows.assign(series=f"{member.layout} house prices", measure=HOUSE_PRICES, period_months=3)


def _bls(cells: pd.DataFrame, member: Member) -> pd.DataFrame:
    if member.layout == layouts.BLS_FLAT:  # Of its many series, the states' adjusted rates; M13 is a year's average.
        cells = cells[cells["area"].str.fullmatch(r"LASST\d\d0{12}3") & (cells["month"] != "M13")]
        cells = cells.assign(area=cells["area"].str[5:7], month=cells["month"].str.removeprefix("M"))
    # Los Angeles County is 037, which a spreadsheet may save as North Carolina's 37.
    if "name" in cells:
        cells = cells[~cells["name"].str.contains("county|city", case=False)]
    states = cells["area"].str.zfill(2).map(STATE_OF_FIPS)
    dates = _first_days(cells["year"], cells["month"], 1)
    rows = pd.DataFrame({"area": states, "date": dates, "value": cells["value"]}).dropna(subset="area")
    return rows.assign(series="BLS unemployment", measure=UNEMPLOYMENT, period_months=1)


def _survey(cells: pd.DataFrame, member: Member) -> pd.DataFrame:
    rows = cells.assign(date=_dates(cells["date"]))
    return rows.assign(series="MORTGAGE30US", measure=MORTGAGE_RATE, area=NATION)


def _meaning_of_fred_id(series: str) -> tuple[str | None, str]:
    """The measure and area of a FRED series, such as NVUR."""
    if series[:2] in REGION_OF_STATE and series[2:] in _STATE_SERIES:
        return _STATE_SERIES[series[2:]], series[:2]
    return _NATIONAL_SERIES.get(series), NATION


def _fred(cells: pd.DataFrame, member: Member) -> pd.DataFrame:
    dates = _dates(cells["date"])
    parts = []
    for column in member.columns[1:]:
        series = column
        if column == "value":  # Only the file's name says which it is. A browser numbers a second download.
            series = re.sub(r"\s*\(\d+\)$", "", layouts.file_stem(member)).upper()
        measure, area = _meaning_of_fred_id(series)
        rows = pd.DataFrame({"date": dates, "value": cells[column]})
        parts.append(rows.assign(series=series, measure=measure, area=area))
    return pd.concat(parts)


def _one_column_a_measure(cells: pd.DataFrame, member: Member) -> pd.DataFrame:
    """The Federal Reserve's files and the user's own."""
    rows = pd.DataFrame({"date": _dates(cells["date"]), "area": NATION, "scenario": ""})
    if "area" in cells:
        rows["area"] = cells["area"].str.upper().replace(["", "USA"], NATION).replace(STATE_OF_NAME)
        is_known = rows["area"].isin([NATION, *REGION_OF_STATE]) | rows["area"].str.fullmatch(r"\d{3}")
        if not is_known.all():
            raise _BadCell(cells.loc[~is_known, "area"], "US, a state's postal code or a three-digit ZIP")
    if "scenario" in cells:
        rows["scenario"] = cells["scenario"].mask(cells["scenario"].str.lower().isin(HISTORY_NAMES), "")
    publisher = "Simulated" if member.is_simulated else "Own"
    if member.layout == layouts.FED:
        publisher = layouts.FED
        rows["period_months"] = 3
        rows.loc[cells["scenario"] == "", "scenario"] = layouts.file_stem(member)  # Its history says Actual.
    return pd.concat(
        rows.assign(series=f"{publisher} {MEASURE_WORDS[measure]}", measure=measure, value=cells[measure])
        for measure in MEASURES
        if measure in cells
    )


_READERS = {
    layouts.FED: _one_column_a_measure,
    layouts.OWN: _one_column_a_measure,
    layouts.FRED: _fred,
    layouts.SURVEY: _survey,
    layouts.BLS_SHEET: _bls,
    layouts.BLS_FLAT: _bls,
    layouts.FHFA_ALL: _fhfa,
    layouts.FHFA_PURCHASES: _fhfa,
    layouts.FHFA_ZIP: _fhfa,
    layouts.FHFA_METRO: _fhfa,
}
