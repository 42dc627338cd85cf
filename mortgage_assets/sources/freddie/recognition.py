"""Tell Freddie Mac's files, and their releases, by their content."""

import re
from collections import Counter

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.freddie import layouts
from mortgage_assets.sources.reading import cells
from mortgage_assets.sources.reading.member import Member

ID_PLACE = layouts.ORIGINATIONS_TO_46.index("loan_id")
"""In an origination file. A performance file starts with the id."""
MIN_FIELDS = 11
Rows = list[list[str]]


def _id_place(row: list[str]) -> int | None:
    return next((place for place, cell in enumerate(row) if layouts.LOAN_ID.fullmatch(cell.upper())), None)


def recognize(member: Member, rows: Rows) -> bool:
    """Fill in the member if these rows are Freddie Mac's. The loan id's place tells the two files apart."""
    places = [_id_place(row) for row in rows]
    shapes = Counter((place, len(row)) for place, row in zip(places, rows, strict=True) if place is not None)
    if not shapes:
        return False
    (id_place, fields), _ = shapes.most_common(1)[0]
    is_performance = id_place < ID_PLACE
    index_columns = id_place if is_performance else id_place - ID_PLACE  # A script may have put one in front.
    if index_columns > 1 or fields < MIN_FIELDS:
        return False
    whole = [row for place, row in zip(places, rows, strict=True) if place == id_place and len(row) == fields]
    data = [row[index_columns:] for row in whole]
    width = fields - index_columns

    names = _as_performance(member, data) if is_performance else _as_originations(member, data)
    if any(any(row[len(names) :]) for row in data):
        raise MortgageError(f"it is like a Freddie Mac {member.kind} file, but no known release has {width} fields")
    member.columns = [*names[:width], *(f"empty_{place}" for place in range(len(names), width))]
    if index_columns:
        member.columns.insert(0, "index")
    member.skip_lines = _first_row(rows, places)
    return True


def _as_performance(member: Member, data: Rows) -> list[str]:
    member.kind = "performance"
    width = len(data[0])
    if width < 24:
        raise _too_old(member, width)
    is_from_47 = width > 33 or any(any(row[32:]) for row in data)  # Lines may end in a spare separator.
    member.layout = _layout(is_from_47, width)
    return layouts.PERFORMANCE


def _as_originations(member: Member, data: Rows) -> list[str]:
    member.kind = "originations"
    width = len(data[0])
    has_old_occupancy_code = any(row[7].upper() == "O" for row in data)
    if width < 26 or (width < 28 and has_old_occupancy_code):
        raise _too_old(member, width)
    # Two layouts have 31 fields. The last is a score in Release 47, and a letter before it.
    is_from_47 = width >= 31 and sum(cells.code(row[30]).isdigit() for row in data) > len(data) / 2
    member.layout = _layout(is_from_47, width)
    member.is_simulated = any(row[23].upper().startswith("SIMULATED") for row in data)
    return layouts.ORIGINATIONS_FROM_47 if is_from_47 else layouts.ORIGINATIONS_TO_46


def _layout(is_from_47: bool, width: int) -> str:
    """A release that has this layout."""
    if is_from_47:
        return "47"
    if width > 30:
        return "46"
    return "26" if width > 26 else "23"


def _too_old(member: Member, width: int) -> MortgageError:
    return MortgageError(
        f"it is a Freddie Mac {member.kind} file of {width} fields from before Release 19 (March 2018), when "
        "codes and unknown values differed. Download the vintage again: every release reissues all vintages"
    )


def _first_row(rows: Rows, places: list[int | None]) -> int:
    """A damaged first row is to be rejected and counted, not passed over like a title."""
    first = next(line for line, place in enumerate(places) if place is not None)
    while first and len(rows[first - 1]) > 3 and any(re.fullmatch(r"(19|20)\d{4}", cell) for cell in rows[first - 1]):
        first -= 1
    return first
