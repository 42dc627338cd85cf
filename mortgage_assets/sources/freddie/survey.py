"""Count a Freddie Mac file's rows by origination quarter."""

from mortgage_assets.sources.freddie import layouts
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.survey import count_periods

SURVEY_BYTES = 8 << 20
"""A performance file above this size is placed by its top rows, unless an origination file spans vintages."""


def survey(member: Member, head: bytes | None) -> None:
    is_large_history = member.kind == "performance" and member.size > SURVEY_BYTES
    count_periods(member, layouts.LOAN, layouts.quarter_names, head if is_large_history else None)
