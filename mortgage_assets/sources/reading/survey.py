"""Count a file's rows by period, which says what partitions it feeds."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pyarrow as pa

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import blocks, lines
from mortgage_assets.sources.reading.member import Member


def count_periods(
    member: Member,
    field: blocks.Field,
    periods_of: Callable[[pa.Array], Iterable[str]],
    head: bytes | None = None,
    shortcut: Callable[[np.ndarray], Mapping[str, int] | None] | None = None,
) -> None:
    """Fill in `member.rows`.

    Args:
        member: The recognized file.
        field: The field that tells a row's period.
        periods_of: The period of each of that field's values.
        head: If given, only the rows in this top of the text are counted.
        shortcut: Counts a block of lines without parsing it, or returns None.
    """
    parse = blocks.BlockParser(member, [field])
    counts = Counter[str]()
    first_fault = ""
    parts: Iterable[np.ndarray] = lines.line_blocks(member, blocks.BLOCK_BYTES)
    if head:
        whole_lines = head.removeprefix(lines.BYTE_ORDER_MARK).split(b"\n")[member.skip_lines : -1]
        parts = [lines.as_block(b"\n".join(whole_lines))]
    for block in parts:
        if shortcut and (counted := shortcut(block)):
            counts.update(counted)
            continue
        parsed = parse(block)
        if parsed.rejected and not first_fault:
            first_fault = parsed.rejected[0][1]
        counts.update(periods_of(parsed.table[0].combine_chunks()))
    if not counts:
        raise MortgageError(
            f"none of its rows can be read; the first: {first_fault}" if first_fault else "it has a header but no rows"
        )
    member.rows = dict(sorted(counts.items()))
    member.is_surveyed = not head
