"""Stream a member's bytes in blocks of whole lines."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
from isal import isal_zlib

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import archives, splitting
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.splitting import MAX_LINE_BYTES, line_too_long

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
MAX_GROUP_BYTES = 1 << 20
"""Room for the lines that must stay in one block: forty years of one loan take a third of it."""
GroupOf = Callable[[bytes], object]
"""What a line belongs to, such as its loan; None if that cannot be told."""


def as_block(lines: bytes) -> np.ndarray:
    """Lines without a final line end, as a block."""
    return np.frombuffer(bytearray(lines + b"\n"), np.uint8)


def _fill(stream: IO[bytes], room: np.ndarray) -> int:
    """Read until the room is full or the text ends. Small reads stay in the processor's cache."""
    filled = 0
    while size := stream.readinto(room[filled : filled + archives.CHUNK]):  # type: ignore[attr-defined]
        filled += size
    return filled


def _unfinished(block: np.ndarray, group_of: GroupOf | None) -> bytes:
    """The end of a block that belongs in the next: a partial line, and the last group's lines."""
    tail = bytes(block[-(MAX_GROUP_BYTES if group_of else MAX_LINE_BYTES) :])
    cut = tail.rfind(b"\n") + 1
    if len(tail) - cut >= MAX_LINE_BYTES:
        raise line_too_long()
    last_group = None
    while group_of and cut:
        start = tail.rfind(b"\n", 0, cut - 1) + 1
        group = group_of(tail[start:cut])
        last_group = last_group or group
        if group not in (None, last_group):
            break
        cut = start
    return tail[cut:]


def _with_last_line_ended(member: Member, block: np.ndarray, end: int) -> np.ndarray:
    """The text's last block. There is room for one more byte after `end`."""
    unended = _unfinished(block[:end], None)
    last = unended.decode(errors="replace").strip("\r\x1a\0 ").replace("\r", "")
    if not last:
        return block[: end - len(unended)]
    if len(next(csv.reader([last], delimiter=member.delimiter))) < len(member.columns):
        raise MortgageError("it ends in the middle of a line, so it was cut short. Download it again")
    block[end] = ord("\n")
    return block[: end + 1]


def line_blocks(
    member: Member, block_bytes: int, advance: Callable[[int], object] = int, group_of: GroupOf | None = None
) -> Iterator[np.ndarray]:
    """The rows' bytes in blocks of whole lines.

    Args:
        member: A recognized file.
        block_bytes: How much is read for each block.
        advance: Told the size of each read.
        group_of: If given, neighboring lines of one group stay in one block.
    """
    layers = [archives.Layer(*layer) for layer in member.layers]
    left = member.size or (layers[-1].size if layers else 0) or archives.size_limit(Path(member.path))
    with archives.open_text(Path(member.path), layers) as stream:
        for _ in range(member.skip_lines):
            stream.readline(MAX_LINE_BYTES)
        carried = stream.read(3).removeprefix(BYTE_ORDER_MARK)
        while True:
            wanted = min(block_bytes, left + 1)
            block = splitting.pooled(np.uint8, len(carried) + wanted + 1)
            block.data[: len(carried)] = carried
            size = _fill(stream, block[len(carried) : -1])
            left -= size
            if left < 0:
                raise archives.too_large() if layers else MortgageError("it is still growing")
            advance(size)
            end = len(carried) + size
            if size < wanted:
                break
            carried = _unfinished(block[:end], group_of)
            if end > len(carried):
                yield block[: end - len(carried)]
    last_block = _with_last_line_ended(member, block, end)
    if len(last_block):
        yield last_block


def checksum(member: Member) -> tuple[int, int]:
    """CRC-32 and size of the text, which a zip records and anything else takes one pass to learn."""
    layers = [archives.Layer(*layer) for layer in member.layers]
    if layers and layers[-1].name:
        return layers[-1].crc, layers[-1].size
    limit = archives.size_limit(Path(member.path))
    crc = size = 0
    with archives.open_text(Path(member.path), layers) as stream:
        while chunk := stream.read(archives.CHUNK):
            crc = isal_zlib.crc32(chunk, crc)
            size += len(chunk)
            if size > limit:
                raise archives.too_large()
    return crc, size
