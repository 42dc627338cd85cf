"""The file that a lender submits: a transmittal sheet, then records of 110 fields, many of them confidential.

Only the fields named here are parsed, so street addresses, cities and free text never reach the warehouse.
"""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.hmda import codes, headers, layouts
from mortgage_assets.sources.hmda.layouts import COLUMNS, field
from mortgage_assets.sources.hmda.tables import SUBMITTED_COLUMNS
from mortgage_assets.sources.reading import cells, sniffing, workbooks
from mortgage_assets.sources.reading.blocks import Field, amount
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.survey import count_periods
from mortgage_assets.warehouse.schema import text

LAYOUT = "submission"
ANNUAL = "4"
"""The transmittal sheet's quarter in the annual filing."""
SHEET_FIELDS = 15
_LEI = re.compile(r"[A-Za-z0-9]{20}")
_DATE_FORMATS = ("%Y%m%d", "%Y-%m-%d", "%m/%d/%Y", "%m/%d/%y")
"""As filed, and as a US spreadsheet shows it."""
_AGE_BANDS = {25: "<25", 35: "25-34", 45: "35-44", 55: "45-54", 65: "55-64", 75: "65-74"}
_DTI_BANDS = {20: "<20%", 30: "20%-<30%", 36: "30%-<36%", 50: None, 61: "50%-60%"}
"""The public bands, each by the whole number that it is under."""
_LATER_REASONS = ("denial_reason_2", "denial_reason_3", "denial_reason_4")


@dataclass(frozen=True)
class Transmittal:
    """The first line, without its contact's details."""

    institution: str
    year: int
    is_annual: bool
    records: int


def is_submission(member: Member) -> bool:
    return member.layout == LAYOUT


def _start_of_record(row: list[str]) -> int | None:
    """Where a record's fields start: at once, or after an index column."""
    for start in (0, 1):
        if len(row) > start + 3 and cells.code(row[start]) == "2" and _LEI.fullmatch(row[start + 1]):
            return start
    return None


def recognize(member: Member, rows: list[list[str]]) -> bool:
    """Fill in the member if these rows are a submission file's, with or without its first line."""
    starts = {line: start for line, row in enumerate(rows) if (start := _start_of_record(row)) is not None}
    has_sheet = _transmittal_in(rows) is not None
    if not starts:
        if has_sheet:
            raise MortgageError("it has a transmittal sheet but no records")
        return False
    start = starts[min(starts)]
    lei = rows[min(starts)][start + 1]
    # A record whose type is spoiled still has the LEI, and must be rejected by its line, not passed over as a title.
    first_line = next(
        line for line, row in enumerate(rows) if row[start + 1 : start + 2] == [lei] and row[start] != "1"
    )
    width = Counter(len(rows[line]) for line in starts).most_common(1)[0][0]
    padding = width - start - len(headers.SUBMISSION)
    if padding < 0:
        if has_sheet:
            raise MortgageError(f"it has a transmittal sheet, but its records have {width - start} fields, not 110")
        return False
    member.kind = "hmda"
    member.layout = LAYOUT
    member.columns = [*(["index"] if start else []), *headers.SUBMISSION, *(f"extra {n}" for n in range(padding))]
    member.skip_lines = first_line
    member.is_simulated = lei.startswith("SIMULATED")
    return True


def _transmittal_in(rows: list[list[str]]) -> Transmittal | None:
    for row in rows:
        if _start_of_record(row) is not None:
            break
        for sheet in (row[:SHEET_FIELDS], row[1 : SHEET_FIELDS + 1]):
            if len(sheet) == SHEET_FIELDS and cells.code(sheet[0]) == "1" and _LEI.fullmatch(sheet[14]):
                with suppress(ValueError):
                    year, quarter = layouts.modern_year(cells.code(sheet[2])), cells.code(sheet[3])
                    return Transmittal(sheet[1], year, quarter == ANNUAL, int(cells.to_number(sheet[12])))
    return None


def transmittal(member: Member) -> Transmittal | None:
    """A recognized file's transmittal sheet, if it still has it."""
    return _transmittal_in(workbooks.rows_of(member, member.skip_lines)) if member.skip_lines else None


def lender_of(member: Member) -> str:
    """The LEI of a recognized file's first record."""
    record = workbooks.rows_of(member, sniffing.TOP_LINES)[member.skip_lines]
    return record[member.columns.index("lei")].upper()


@contextmanager
def as_text(member: Member) -> Iterator[Member]:
    """The member, or for a workbook or UTF-16 text a private copy as plain lines, without addresses and free text."""
    if member.delimiter:
        yield member
        return
    is_read = [name in _SOURCES for name in member.columns]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, member.name)
        with path.open("w", encoding="utf-8") as file:
            for line, row in enumerate(workbooks.rows_of(member)):
                kept = [cell if is_wanted else "" for cell, is_wanted in zip(row, is_read, strict=False)]
                kept += [""] * (len(row) - len(kept))  # A line that is too long must stay so.
                print("|".join(map(_on_one_line, kept)) if line >= member.skip_lines else "", file=file)
        yield replace(member, path=str(path), layers=[], delimiter="|", size=path.stat().st_size)


def _on_one_line(cell: str) -> str:
    return re.sub(r'[|"\r\n]', " ", cell)


def survey(member: Member) -> None:
    """Count the member's records by year."""
    year = _year_field(transmittal(member))
    with as_text(member) as readable:
        count_periods(readable, year, lambda years: map(str, years.to_pylist()))
    member.rows = readable.rows


def _date(cell: str) -> date | None:
    day = cells.code(cell).split(" ")[0]
    if not day:
        return None
    if len(day) == len("20190315") or not day.isdigit():  # strptime would take 2019111 for the first of November.
        for form in _DATE_FORMATS:
            with suppress(ValueError):
                return datetime.strptime(day, form).date()
    raise ValueError("is not a date such as 20190315")


def _year_field(sheet: Transmittal | None) -> Field:
    """The sheet's year. Without a sheet, the year of the action, which is the year that a record is reported in."""

    def year_of_action(cell: str) -> int:
        day = _date(cell)
        return layouts.modern_year(day.year if day else "")

    if sheet:
        return field("record_identifier", "year", cells.choice({"2": sheet.year}))
    return field("action_taken_date", "year", year_of_action)


_age = cells.whole("8888", "9999")
_dti = cells.number("EXEMPT")
_credit_score = cells.whole("7777", "8888", "9999", "1111", "EXEMPT")


def _age_band(cell: str) -> str | None:
    age = _age(cell)
    return None if age is None else next((band for limit, band in _AGE_BANDS.items() if age < limit), ">74")


def _is_62_plus(cell: str) -> bool | None:
    age = _age(cell)
    return None if age is None else age >= 62


def _dti_band(cell: str) -> str | None:
    """The band that the agency would publish. It truncates first, so 60.9 is in 50%-60%."""
    ratio = _dti(cell)
    if ratio is None:
        return codes.EXEMPT if cells.code(cell) == "EXEMPT" else None
    return next((band or str(int(ratio)) for limit, band in _DTI_BANDS.items() if ratio < limit), ">60%")


def _zip_code(cell: str) -> str | None:
    return codes.fips(5)(cell.split("-")[0]) or (codes.fips(9)(cell) or "")[:5] or None


_OWN_FIELDS = [
    field("total_units", "units", cells.whole()),
    field("debt_to_income_ratio", "dti_band", _dti_band),
    field("debt_to_income_ratio", "dti_pct", _dti),
    field("debt_to_income_ratio", "is_exempt", lambda cell: _dti_band(cell) == codes.EXEMPT),
    field("applicant_age", "age_band", _age_band),
    field("applicant_age", "is_age_62_plus", _is_62_plus),
    Field("uli", COLUMNS["loan_id"], cells.words, plain=r"[A-Za-z0-9]+"),
    field("application_date", "application_date", _date),
    field("action_taken_date", "action_date", _date),
    field("applicant_credit_score", "credit_score", _credit_score),
    field("co_applicant_credit_score", "co_applicant_credit_score", _credit_score),
    field("applicant_age", "age", _age),
    field("co_applicant_age", "co_applicant_age", _age),
    field("aus_result_1", "aus_result", codes.aus_result),
    field("aus_result_1", "is_aus_approved", codes.is_aus_approved),
    field("nmlsr_id", "loan_officer", cells.letters("EXEMPT")),
    field("zip_code", "zip_code", _zip_code),
    field("submission_of_application", "channel", codes.channel),
    amount("total_points_and_fees", COLUMNS["points_and_fees_usd"], "EXEMPT"),
    *(Field(name, text(name, ""), codes.denial_reason) for name in _LATER_REASONS),
]
"""The confidential fields, and those that are exact here and banded in public."""
_SOURCES = {name for name in headers.SUBMISSION if not name.endswith("_text")} - {"street_address", "city"}


def fields(member: Member, sheet: Transmittal | None) -> list[Field]:
    """What to parse in a submission file."""
    own = {own.column.name for own in _OWN_FIELDS}
    public = [public for public in layouts.modern_fields(member) if public.column.name not in own]
    return [_year_field(sheet), *public, *_OWN_FIELDS]


def finish(member: Member, table: pa.Table) -> pa.Table:
    """All columns of `hmda_applications` but `record`."""
    reasons = [table[name].cast(pa.string()).fill_null("") for name in _LATER_REASONS]
    joined = pc.utf8_trim(pc.replace_substring(pc.binary_join_element_wise(*reasons, "; "), "; ; ", "; "), "; ")
    derived = {
        "is_submitted": pa.array(np.ones(len(table), bool)),
        "other_denial_reasons": pc.if_else(pc.equal(joined, ""), None, joined),
    }
    finished = layouts.finish(member, table)
    for name in (column.name for column in SUBMITTED_COLUMNS):
        finished = finished.append_column(name, derived[name] if name in derived else table[name])
    return finished
