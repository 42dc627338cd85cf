"""What scoring asks of Fannie Mae's source."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from mortgage_assets.loans.lookup import history_in
from mortgage_assets.sources.fannie import ACQUISITION_FILE, FANNIE, SINGLE_FILE, reading
from mortgage_assets.sources.reading.applications import in_batches
from mortgage_assets.sources.reading.blocks import Tally
from mortgage_assets.sources.reading.member import Member

loan_history = partial(history_in, FANNIE)


def applications(member: Member, source_name: str) -> Iterator[pa.Table] | None:
    """The loans of an acquisition file or a single file, each once; None for any other file."""
    tally = Tally()
    if member.kind == ACQUISITION_FILE:
        return in_batches(member, reading.read_acquisitions(member, tally), tally)
    if member.kind == SINGLE_FILE:
        return in_batches(member, (batch.loans for batch in reading.HistoryReader(member).batches(tally)), tally)
    return None
