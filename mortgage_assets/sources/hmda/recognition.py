"""Tell HMDA's layouts apart, and count a file's rows by year."""

import re
from collections import Counter

import numpy as np

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.hmda import headers, layouts, submission
from mortgage_assets.sources.reading import cells, splitting
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.survey import count_periods

HEADERLESS = {
    36: headers.MODIFIED_LAR_2017,
    44: headers.HISTORIC[:44],
    45: headers.HISTORIC,
    85: headers.MODIFIED_LAR,
    99: headers.SNAPSHOT,
}
"""The public layouts that come without a header, by their number of fields."""
TITLE_LINES = 30
MIN_NAMED_COLUMNS = 10
"""A narrower table with an `action_taken` is a lender's own."""
_YEAR = re.compile(r"20\d\d")
_LENDER_ID_LENGTHS = (10, 20)
_NEEDED = {
    *("loan_type", "loan_purpose", "lien_status", "action_taken"),
    *("applicant_race_1", "applicant_sex", "co_applicant_sex"),
}
_NEEDED_BY_LAYOUT = {
    "historic": {
        *("as_of_year", "loan_amount_000s", "applicant_income_000s"),
        *("owner_occupancy", "property_type", "applicant_ethnicity"),
    },
    "modern": {
        *("activity_year", "loan_amount", "income", "occupancy_type", "construction_method", "total_units"),
        *("debt_to_income_ratio", "combined_loan_to_value_ratio", "loan_term", "applicant_ethnicity_1"),
    },
}


def recognize(member: Member, rows: list[list[str]]) -> bool:
    """Fill in the member if these rows are HMDA's: by the header's names, else by the number of fields."""
    if submission.recognize(member, rows):
        return True
    names = _names_in_header(member, rows) or _names_by_width(member, rows)
    if not names:
        return False
    names = [headers.OTHER_SPELLINGS.get(name, name) for name in names]
    if "action_taken" not in names:
        raise MortgageError(
            "it is an export of the old HMDA Explorer, which has labels but no codes. Use the CFPB's file"
        )
    member.kind = "hmda"
    member.layout = "historic" if "as_of_year" in names else "modern"
    member.columns = [f"{name} {place}" if name in names[:place] else name for place, name in enumerate(names)]
    if missing := sorted((_NEEDED | _NEEDED_BY_LAYOUT[member.layout]) - set(names)):
        raise MortgageError(f"it is like an HMDA file, but lacks the columns {', '.join(missing)}")
    member.is_simulated = any(cell.startswith("SIMULATED") for row in rows for cell in row[:3])
    return True


def _names_in_header(member: Member, rows: list[list[str]]) -> list[str]:
    for line, row in enumerate(rows[:TITLE_LINES], 1):
        names = [cells.column_key(cell) for cell in row]
        if {"action_taken", "action_taken_name"} & set(names) and len(names) >= MIN_NAMED_COLUMNS:
            member.skip_lines = line
            return names
    return []


def _starts_like_a_record(row: list[str]) -> bool:
    """It starts with its year or the record type 2, perhaps after an index."""
    return any(code == "2" or _YEAR.fullmatch(code) for code in map(cells.code, row[:2]))


def _names_by_width(member: Member, rows: list[list[str]]) -> list[str]:
    lines = [line for line, row in enumerate(rows) if _starts_like_a_record(row)]
    if not lines:
        return []
    width = Counter(len(rows[line]) for line in lines).most_common(1)[0][0]
    lines = [line for line in lines if len(rows[line]) == width]
    record = rows[lines[-1]]
    index = ["index"] if width - 1 in HEADERLESS and (_YEAR.fullmatch(record[1]) or record[1] == "2") else []
    names = HEADERLESS.get(width - len(index), [])
    fields = record[len(index) :]
    if names == headers.MODIFIED_LAR_2017 and not _is_record_of_2017(fields):
        names = []
    if not names:
        if width > min(HEADERLESS) and _YEAR.fullmatch(record[0]) and len(record[1]) in _LENDER_ID_LENGTHS:
            raise MortgageError(f"it is like an HMDA file without a header, but no layout has {width} fields")
        return []
    # pandas gives a headerless file the header 0, 1, 2 and so on.
    numbered = [line for line in lines if rows[line][len(index) :][:3] == ["0", "1", "2"]]
    member.skip_lines = next((line for line in lines if line not in numbered), lines[0])
    return index + names


def _is_record_of_2017(fields: list[str]) -> bool:
    """The record type, a respondent id, then one-digit codes from the agency to the occupancy."""
    return cells.code(fields[0]) == "2" and all(re.fullmatch(r"[1-9]", cells.code(field)) for field in fields[2:7])


def survey(member: Member, head: bytes | None) -> None:
    """Count all of the member's rows by year."""
    if submission.is_submission(member):
        submission.survey(member)
        return
    field = layouts.year_field(member)

    def count_one_year(block: np.ndarray) -> dict[str, int] | None:
        if member.columns[0] != field.source or not (lines := _lines_that_start_alike(block)):
            return None
        try:
            return {str(field.parse(block[:4].tobytes().decode())): lines}
        except ValueError:
            return None

    count_periods(member, field, lambda years: map(str, years.to_pylist()), shortcut=count_one_year)


def _lines_that_start_alike(data: np.ndarray) -> int:
    """The number of lines if all start with the same year, else 0. It spares most files a second parse."""
    starts = splitting.line_ends(data)[:-1] + 1
    is_alike = len(data) > 4 and all((data.take(starts + i, mode="clip") == data[i]).all() for i in range(4))
    return len(starts) + 1 if is_alike else 0
