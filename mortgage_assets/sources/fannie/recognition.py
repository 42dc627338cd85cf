"""Tell Fannie Mae's files by their content, and place each in its acquisition quarter."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import date
from typing import NamedTuple

import numpy as np

from mortgage_assets.errors import MortgageError
from mortgage_assets.loans.gates import REPLACEMENT_SIZE
from mortgage_assets.sources.fannie import ACQUISITION_FILE, PERFORMANCE_FILE, SINGLE_FILE, layouts
from mortgage_assets.sources.reading import blocks, cells, lines
from mortgage_assets.sources.reading.member import Member

HARP = "HARP"
"""The partition of the HARP set, which is one file for all years."""
HEAD_BYTES = 1 << 18
Row = dict[str, str]


def _is_month(cell: str) -> bool:
    try:
        return layouts.month(cell) is not None
    except ValueError:
        return False


def _has_origination(row: Row) -> bool:
    is_dated = _is_month(row["note_month"]) and _is_month(row["first_payment_month"])
    return is_dated and row["channel"].upper() in ("R", "B", "C") and row["purpose"].upper() in ("P", "C", "R", "U")


def _has_history(row: Row) -> bool:
    has_status = re.fullmatch(r"\d{0,3}|XX?", cells.code(row["months_late"]))
    return _is_month(row["month"]) and bool(has_status) and row["modified"].upper() in ("Y", "N", "")


def _has_pair_history(row: Row) -> bool:
    """Freddie Mac's files have had as many fields, but never a slash in a date."""
    is_spelled_out = bool(re.search("[/-]", row["month"]))
    return is_spelled_out and _has_history(row) and (_is_month(row["maturity"]) or bool(row["exit_code"]))


class Layout(NamedTuple):
    kind: str
    names: list[str]
    """The fields from the loan id on."""
    recognized_from: int
    """The fields that it takes to tell."""
    readable_from: int
    """The fields of the oldest release that can be read."""
    fits: Callable[[Row], bool]


_LAYOUTS = (
    Layout(SINGLE_FILE, layouts.SINGLE[1:], 45, 107, lambda row: _has_origination(row) and _has_history(row)),
    Layout(ACQUISITION_FILE, layouts.ACQUISITION, 20, 22, _has_origination),
    Layout(PERFORMANCE_FILE, layouts.PERFORMANCE, 14, 26, _has_pair_history),
)


def _shape(row: list[str]) -> tuple[int, int, int] | None:
    """A row's layout, the place of its loan id and its width; None if it is not Fannie Mae's.

    The single file's id is its second field, after an empty pool id. A script may have dropped that, or put an index
    column in front.
    """
    for place, cell in enumerate(row[:3]):
        if not re.fullmatch(r"[0-9]{6,12}(\.0)?", cell):
            continue
        for number, layout in enumerate(_LAYOUTS):
            fields = row[place:]
            is_too_wide = layout.kind != SINGLE_FILE and any(fields[len(layout.names) :])
            if len(fields) < layout.recognized_from or is_too_wide:
                continue
            if layout.fits(dict(zip(layout.names, fields, strict=False))):
                return number, place, len(row)
    return None


def recognize(member: Member, rows: list[list[str]]) -> bool:
    """Fill in the member if these rows are Fannie Mae's."""
    shapes = [_shape(row) for row in rows]
    counts = Counter(shape for shape in shapes if shape)
    if not counts:
        return False
    shape, matches = counts.most_common(1)[0]
    number, place, width = shape
    if 2 * matches < sum(len(row) == width for row in rows) - 1:
        return False
    layout = _LAYOUTS[number]
    if width - place < layout.readable_from:
        raise MortgageError(
            f"it is like a Fannie Mae file, but has only {width} fields. It was cut down, or is from before the "
            "release of July 2015. Download the quarter again"
        )
    member.kind = layout.kind
    member.layout = str(width)
    spare = [f"spare_{n}" for n in range(width)]
    member.columns = [*spare[:place], *layout.names, *spare[place:]][:width]
    data = [dict(zip(member.columns, row, strict=True)) for row, s in zip(rows, shapes, strict=True) if s == shape]
    if any(row.get("deal_name") or row.get("balance_at_issuance") for row in data):
        raise MortgageError(
            "it is a credit risk transfer file (CAS or CIRT), whose histories start at the deal and not at "
            "acquisition. Use the Single-Family Loan Performance data"
        )
    member.is_simulated = any(row.get("seller", "").upper().startswith("SIMULATED") for row in data)
    member.skip_lines = _first_row(rows, shapes.index(shape))
    member.key = _partition(member, data)
    member.rows = {member.key: len(data)}
    member.is_surveyed = False
    return True


def _first_row(rows: list[list[str]], first_whole: int) -> int:
    """A damaged first row is to be rejected and counted, not passed over like a title or a header."""
    first = first_whole
    while first and len(rows[first - 1]) > 3 and any(map(_is_month, rows[first - 1])):
        first -= 1
    return first


def _quarter(month: date) -> str:
    return f"{month.year}Q{(month.month + 2) // 3}"


def _partition(member: Member, rows: list[Row]) -> str:
    """The acquisition quarter in the file's name or, failing that, the quarter in which most histories start."""
    name = re.split(r"[/>]", member.name.upper())[-1]
    if re.search(r"(?<![A-Z])HARP", name) or _looks_like_harp(rows):
        return HARP
    if named := re.search(r"(?:19|20)\d\dQ[1-4]", name):
        return named[0]
    starts: dict[str, date] = {}
    for row in rows:
        month = layouts.month(row.get("month") or row["note_month"])
        assert month is not None
        starts[row["loan_id"]] = min(month, starts.get(row["loan_id"], month))
    return Counter(map(_quarter, starts.values())).most_common(1)[0][0]


def _looks_like_harp(rows: list[Row]) -> bool:
    """HARP loans are refinances above 80% LTV with no DTI, as very few others are."""
    if "dti" not in rows[0] or any(row["dti"] or row["purpose"].upper() == "P" for row in rows):
        return False
    ratios = [cells.code(row["ltv"]) for row in rows]
    return len({row["loan_id"] for row in rows}) > 1 and all(ltv.isdigit() and int(ltv) > 80 for ltv in ratios)


def loans_in(member: Member) -> np.ndarray:
    """The distinct loan ids of a whole file, as sorted integers."""
    tables = blocks.read_rows(member, [layouts.LOAN], blocks.Tally())
    ids = [layouts.id_numbers(table["loan_id"].combine_chunks().dictionary) for table in tables]
    return np.unique(np.concatenate([np.array([], np.int64), *ids]))


def _first_loans(member: Member) -> np.ndarray:
    with closing(lines.line_blocks(member, HEAD_BYTES)) as head:  # type: ignore[type-var]
        return layouts.id_numbers(blocks.BlockParser(member, [layouts.LOAN])(next(head)).table["loan_id"])


def review_files(members: list[Member]) -> None:
    """An acquisition file has no reporting month, so one that was renamed joins the performance file of its loans."""
    histories = [member for member in members if member.kind == PERFORMANCE_FILE]
    acquisitions = [member for member in members if member.kind == ACQUISITION_FILE]
    unnamed = [member for member in acquisitions if member.key not in member.name.upper()]
    lone = [member for member in histories if all(other.key != member.key for other in acquisitions)]
    for acquisition in acquisitions:
        candidates = histories if acquisition in unnamed else lone
        if not candidates:
            continue
        with suppress(MortgageError):  # Reading it will say the same, against its quarter.
            loans = loans_in(acquisition)
            for history in [history for history in candidates if np.isin(_first_loans(history), loans).any()]:
                if acquisition in unnamed and acquisition.key != HARP:
                    acquisition.key = history.key
                else:
                    history.key = acquisition.key


def is_replaced(lost: Member, usable: list[Member]) -> bool:
    """Whether another download of the quarter, about as large or larger, takes a lost file's place."""
    heirs = [member for member in usable if member.kind in (lost.kind, SINGLE_FILE)]
    return sum(member.size for member in heirs) >= REPLACEMENT_SIZE * lost.size
