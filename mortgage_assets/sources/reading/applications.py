"""New applications in an agency's layout, of which every line must be readable."""

from collections.abc import Callable, Iterator

import pyarrow as pa

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import blocks
from mortgage_assets.sources.reading.member import Member

BATCH_ROWS = 1 << 18


def refuse_rejected(member: Member, tally: blocks.Tally) -> None:
    """An application that is passed over would get no decision, so one unreadable line stops the scoring."""
    if tally.rejected:
        line, reason = tally.rejected[0]
        raise MortgageError(f"{member.name}: line {line} cannot be scored: {reason}.")


def read_strictly(
    member: Member, fields: list[blocks.Field], finish: Callable[[pa.Table], pa.Table]
) -> Iterator[pa.Table]:
    """The file's rows in order, in large batches with plain text columns."""
    tally = blocks.Tally()
    return in_batches(member, blocks.read_rows(member, fields, tally, finish), tally)


def in_batches(member: Member, tables: Iterator[pa.Table], tally: blocks.Tally) -> Iterator[pa.Table]:
    """Tables as they are read from a file, joined into large batches with plain text columns."""
    waiting: list[pa.Table] = []
    for table in tables:
        refuse_rejected(member, tally)
        waiting.append(blocks.with_plain_text(table))
        if sum(map(len, waiting)) >= BATCH_ROWS:
            yield pa.concat_tables(waiting)
            waiting = []
    refuse_rejected(member, tally)
    if waiting:
        yield pa.concat_tables(waiting)
