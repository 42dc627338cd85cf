"""What scoring asks of a study on both agencies."""

from collections.abc import Iterator

import pyarrow as pa

from mortgage_assets.sources.fannie import offers as fannie
from mortgage_assets.sources.freddie import offers as freddie
from mortgage_assets.sources.reading.member import Member


def applications(member: Member, source_name: str) -> Iterator[pa.Table] | None:
    """The loans of either agency's file; None for any other file."""
    return freddie.applications(member, source_name) or fannie.applications(member, source_name)
