"""What scoring asks of Freddie Mac's source."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from mortgage_assets.loans.lookup import history_in
from mortgage_assets.sources.freddie import FREDDIE, layouts
from mortgage_assets.sources.reading.applications import read_strictly
from mortgage_assets.sources.reading.member import Member

loan_history = partial(history_in, FREDDIE)


def applications(member: Member, source_name: str) -> Iterator[pa.Table] | None:
    """The loans of an origination file; None for any other file."""
    if member.kind != "originations":
        return None
    return read_strictly(member, layouts.fields(member), layouts.finish_originations)
