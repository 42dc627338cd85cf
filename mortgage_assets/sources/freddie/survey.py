"""Count a Freddie Mac file's rows by origination quarter."""

from contextlib import suppress

from mortgage_assets.errors import MortgageError
from mortgage_assets.loans.gates import REPLACEMENT_SIZE
from mortgage_assets.sources.freddie import layouts
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.survey import count_periods

SURVEY_BYTES = 8 << 20
"""A performance file above this size is placed by its top rows, unless an origination file spans vintages."""


def survey(member: Member, head: bytes | None) -> None:
    """Fill in the member's rows by quarter."""
    is_large_history = member.kind == "performance" and member.size > SURVEY_BYTES
    count_periods(member, layouts.LOAN, layouts.quarter_names, head if is_large_history else None)


def review_files(members: list[Member]) -> None:
    """Count in full each performance file that may hold several vintages, since an origination file does."""
    spanning = [member for member in members if member.kind == "originations" and len(member.keys) > 1]
    spanned = {vintage for member in spanning for vintage in member.keys}
    for member in members:
        if not member.is_surveyed and spanned.intersection(member.keys):
            with suppress(MortgageError):  # Reading it will say the same, against its vintage.
                survey(member, None)


def is_replaced(lost: Member, usable: list[Member]) -> bool:
    """Whether files of the same kind cover a lost file's quarters, and are about as large."""
    heirs = [member for member in usable if member.kind == lost.kind and member.rows.keys() & lost.rows.keys()]
    are_quarters_known = all(member.is_surveyed for member in [lost, *heirs])
    if are_quarters_known and not lost.rows.keys() <= {quarter for member in heirs for quarter in member.rows}:
        return False
    return sum(member.size for member in heirs) >= REPLACEMENT_SIZE * lost.size
