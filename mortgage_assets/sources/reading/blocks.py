"""Read a delimited file block by block on several threads, in bounded memory, and count what became of its lines."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pyarrow as pa

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading.lines import as_block, checksum, line_blocks
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.parsing import TEXT, BlockParser, Field, ParsedBlock, amount, spread
from mortgage_assets.warehouse import machine

__all__ = ["TEXT", "BlockParser", "Field", "Tally", "amount", "as_block", "checksum", "read_rows", "spread"]

BLOCK_BYTES = 12 << 20
MAX_REJECTED_SHARE = 0.001
HOPELESS_LINES = 100_000
HOPELESS_SHARE = 0.01
"""Reading stops once the rejected lines are over both of these."""
MAX_THREADS = 6
"""One thread inflates for all, and cannot feed more."""
Result = TypeVar("Result")


@dataclass
class Tally:
    """What became of a file's lines."""

    lines: int = 0
    """Neither blank nor above the first row."""
    rows: int = 0
    rejected: list[tuple[int, str]] = field(default_factory=list)
    """Each unreadable line's number, from 1, with the reason."""

    @property
    def has_too_many_rejected(self) -> bool:
        return len(self.rejected) > MAX_REJECTED_SHARE * self.lines

    def describe_rejected(self) -> str:
        return f"{len(self.rejected):,} of the {self.lines:,} lines read are unreadable, more than 0.1%"


def map_blocks(
    member: Member,
    blocks: Iterator[np.ndarray],
    work: Callable[[np.ndarray], tuple[ParsedBlock, Result]],
    tally: Tally,
) -> Iterator[Result]:
    """What `work` makes of each block that has rows, in the file's order. It stops early in a hopeless file."""

    def work_on(reading: Future[np.ndarray | None]) -> tuple[ParsedBlock, Result] | None:
        block = reading.result()
        return None if block is None else work(block)

    threads = min(machine.threads(), MAX_THREADS)
    first_line = member.skip_lines + 1
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(threads) as pool:
        queue: deque[Future[tuple[ParsedBlock, Result] | None]] = deque()
        while len(tally.rejected) <= max(HOPELESS_LINES, HOPELESS_SHARE * tally.lines):
            while len(queue) < threads + 2:
                queue.append(pool.submit(work_on, reader.submit(lambda: next(blocks, None))))
            try:
                done = queue.popleft().result()
            except MortgageError as error:
                raise MortgageError(f"{member.name}: {error}.") from None
            if done is None:
                return
            parsed, result = done
            tally.lines += len(parsed.line_ends) - parsed.blank_lines
            tally.rows += len(parsed.table)
            tally.rejected += [(first_line + line, reason) for line, reason in parsed.rejected]
            first_line += len(parsed.line_ends)
            if len(parsed.table):
                yield result


def read_rows(
    member: Member,
    fields: list[Field],
    tally: Tally,
    finish: Callable[[pa.Table], pa.Table] = lambda table: table,
    advance: Callable[[int], object] = int,
) -> Iterator[pa.Table]:
    """The file's rows in order, a block at a time.

    Args:
        member: A recognized file.
        fields: The columns to read.
        tally: Is kept up to date.
        finish: Runs on each block's table, on the worker threads.
        advance: Told the number of bytes as they are read.
    """
    parse = BlockParser(member, fields)

    def work(block: np.ndarray) -> tuple[ParsedBlock, pa.Table]:
        parsed = parse(block)
        return parsed, finish(parsed.table)

    return map_blocks(member, line_blocks(member, BLOCK_BYTES, advance), work, tally)


def with_plain_text(table: pa.Table) -> pa.Table:
    """The same rows, with text that is no longer dictionary-encoded."""
    return table.cast(pa.schema(f.with_type(pa.string()) if f.type == TEXT else f for f in table.schema))
