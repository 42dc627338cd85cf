"""Count a file's rows by period, which says what partitions it feeds."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pyarrow as pa

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import blocks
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
    counts, first_fault = Counter[str](), ""
    parts: Iterable[np.ndarray] = blocks.line_blocks(member)
    if head:
        whole_lines = head.removeprefix(b"\xef\xbb\xbf").split(b"\n")[member.skip_lines : -1]
        parts = [blocks.as_block(b"\n".join(whole_lines))]
    for block in parts:
        if shortcut and (counted := shortcut(block)):
            counts.update(counted)
            continue
        table, _, _, rejected = parse(block)
        if rejected and not first_fault:
            first_fault = rejected[0][1]
        counts.update(periods_of(table[0].combine_chunks()))
    if not counts:
        raise MortgageError(
            f"none of its rows can be read; the first: {first_fault}" if first_fault else "it has a header but no rows"
        )
    member.rows, member.is_surveyed = dict(sorted(counts.items())), not head
