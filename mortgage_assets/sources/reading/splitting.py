"""Split a block of lines into columns of distinct texts, in one compiled pass.

This is the only hand-written parsing loop, and nothing in it knows about loans. It is here because the agencies' files
have dozens of short fields a line, nearly all empty or drawn from a few codes: finding fields and numbering their texts
in the same pass takes about half the time that a general CSV parser needs (`benchmarks/reading.py`). The tests hold it
equal to Python's `csv` and `float` on arbitrary lines.

For the block `A|1.5|x`, `B||x`, `A|n/a|y`, with the second field as an amount and then the first, `split` gives

    codes   [[PLAIN_NUMBER, EMPTY, 2], [2, 3, 2]]
    texts   [["", "", "n/a"], ["", "", "A", "B"]]
    numbers [[1.5, _, _]]

so a rule that gives "A" its meaning runs once, however many rows hold it. For each line, the loop

1. notes where each field starts, from a bitmap of the delimiters, 56 bytes at a time (byte by byte if the block has
   quotes, inside which a delimiter does not count);
2. converts an amount that is a plain decimal;
3. looks any other text up in one open-addressing hash table for all columns. `table` maps a slot to a row of `found`,
   which holds the text's key, column, start, size and code. If the table fills, the block is split again with a
   larger one.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba.cpython.unsafe.numbers import trailing_zeros

from mortgage_assets.compiled import compiled
from mortgage_assets.errors import MortgageError

EMPTY, PLAIN_NUMBER = 0, 1
"""The first two codes of every column."""
BLANK_LINE, UNCLOSED_QUOTE = -1, -2
MAX_LINE_BYTES = 1 << 16
LINE_FEED, CARRIAGE_RETURN, SPACE, QUOTE, MINUS, POINT, ZERO, NINE = b'\n\r "-.09'
_U = np.uint64
_ODD_MIXER = _U(0xFF51AFD7ED558CCD)
"""Odd, so that multiplying by it loses no bit."""


class Split(NamedTuple):
    codes: np.ndarray
    """[column, row], for the lines that have the right number of fields."""
    texts: list[pa.Array]
    """By column, the bytes of each code."""
    numbers: np.ndarray
    """[column, row], where the code is PLAIN_NUMBER."""
    lines: np.ndarray
    """Each line's number of fields, or BLANK_LINE or UNCLOSED_QUOTE."""
    line_ends: np.ndarray
    """The place of each line's last byte."""


def line_too_long() -> MortgageError:
    return MortgageError(f"it has a line of over {MAX_LINE_BYTES:,} bytes")


def pooled(kind: type, *shape: int) -> np.ndarray:
    """Uninitialized memory from Arrow's pool, which reuses pages where NumPy would ask the system for new ones."""
    size = math.prod(shape)
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(kind).itemsize), kind, size).reshape(shape)


def line_ends(block: np.ndarray) -> np.ndarray:
    """The place of each line feed."""
    return np.flatnonzero(np.equal(block, LINE_FEED, out=pooled(np.bool_, len(block))))


def split(block: np.ndarray, delimiter: str, width: int, places: list[int], numeric: int) -> Split:
    """The fields at these places. In the first `numeric` of them, a plain decimal is converted and not kept as text."""
    ends = line_ends(block)
    if np.diff(ends, prepend=0).max() > MAX_LINE_BYTES:
        raise line_too_long()
    most = min(len(ends), len(block) // width + 1)
    codes = pooled(np.int32, len(places), most)
    numbers = pooled(np.float64, numeric, most)
    lines = pooled(np.int32, len(ends))
    marks = pooled(np.bool_, len(block))
    has_quotes = bool(np.equal(block, QUOTE, out=marks).any())
    breaks = np.append(
        np.packbits(np.equal(block, ord(delimiter), out=marks), bitorder="little"), np.zeros(8, np.uint8)
    )
    layout = _words(block), _words(breaks), _U(ord(delimiter)), has_quotes, width, np.array(places, _U)
    rows = -1
    bits = 14
    while rows < 0:  # The table of distinct texts was too small.
        bits += 2
        codes.fill(EMPTY)
        table = np.zeros(1 << bits, np.uint32)
        found = pooled(np.int64, 1 << (bits - 1), 5)
        scratch = np.empty(MAX_LINE_BYTES + 3, _U), np.full(len(places), 2, np.int64)
        rows = _split(block, ends.view(_U), *layout, codes, numbers, lines, table, found, *scratch)
    found = found[1 : 1 + np.count_nonzero(table)]
    texts = [_texts(block, found[found[:, 1] == column, 2:4]) for column in range(len(places))]
    return Split(codes[:, :rows], texts, numbers[:, :rows], lines, ends)


def _words(data: np.ndarray) -> np.ndarray:
    """The eight bytes from each place on, as one number."""
    data = data if len(data) > 8 else np.pad(data, (0, 9))
    return np.ndarray(len(data) - 7, "<u8", data, strides=1)


def _texts(block: np.ndarray, spans: np.ndarray) -> pa.Array:
    """Two empty texts, then those at these starts and sizes: the block is cut at both ends of each."""
    cuts = np.concatenate([np.zeros(4, int), spans.cumsum(axis=1).ravel()]).astype(np.int32)
    pieces = pa.Array.from_buffers(pa.binary(), len(cuts) - 1, [None, pa.py_buffer(cuts), pa.py_buffer(block)])
    return pieces.take(np.arange(0, len(pieces), 2))


@compiled(error_model="numpy")
def _split(
    data: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    breaks: np.ndarray,
    delimiter: np.uint64,
    has_quotes: bool,
    width: int,
    places: np.ndarray,
    codes: np.ndarray,
    numbers: np.ndarray,
    lines: np.ndarray,
    table: np.ndarray,
    found: np.ndarray,
    starts: np.ndarray,
    next_code: np.ndarray,
) -> int:
    """Fill `codes`, `numbers` and `lines`, and return the number of rows, or -1 if `found` is too small.

    Indices are unsigned throughout, which spares each look-up a test for a negative one.
    """
    zero, one, eight = _U(0), _U(1), _U(8)
    row, entries, mask, last_word = zero, zero, _U(len(table) - 1), _U(len(words) - 1)
    for line in range(len(lines)):
        first, end, fields, is_bare = ends[line - 1] + one if line else zero, ends[line], zero, one
        while end > first and data[end - one] == CARRIAGE_RETURN:
            end -= one
        # Note where each field starts, without a branch on the delimiter.
        starts[0] = first
        if has_quotes:
            for at in range(first, end):
                starts[fields + one], is_bare = at + one, is_bare ^ _U(data[at] == QUOTE)
                fields += _U(data[at] == delimiter) & is_bare
        else:
            for at in range(first, end, _U(56)):
                bits = breaks[at >> _U(3)] >> (at & _U(7)) & (one << min(end - at, _U(56))) - one
                while bits:
                    fields += one
                    starts[fields], bits = at + trailing_zeros(bits) + one, bits & bits - one  # type: ignore[call-arg]
        starts[fields + one] = end + one
        while first < end and (data[first] <= SPACE or data[first] == QUOTE or data[first] == delimiter):
            first += one
        lines[line] = BLANK_LINE if first >= end else np.int64(fields) + 1 if is_bare else UNCLOSED_QUOTE
        if lines[line] != width:
            continue
        for column in range(len(places)):
            place = places[column]
            start = starts[place]
            size, code = starts[place + one] - one - start, EMPTY
            if not size:
                continue
            if column < len(numbers):
                # Up to 15 digits over a power of ten is exact, so this is the double that float() gives.
                digits, scale, is_plain, has_digit = 0, 0, size <= 15, False
                for i in range(start + _U(data[start] == MINUS), start + size):
                    if ZERO <= data[i] <= NINE:
                        digits, scale, has_digit = digits * 10 + (data[i] - ZERO), scale * 10, True
                    else:
                        is_plain, scale = is_plain and data[i] == POINT and scale == 0, 1
                if is_plain and has_digit:
                    numbers[column, row], code = (
                        (-digits if data[start] == MINUS else digits) / (scale if scale else 1),
                        PLAIN_NUMBER,
                    )
            if code == EMPTY:
                # A text of up to eight bytes is its own key; a longer one is hashed word by word.
                if size <= eight:
                    near = min(start, last_word)
                    key = words[near] >> (start - near) * eight << (eight - size) * eight
                else:
                    key = words[start] * _ODD_MIXER ^ words[start + size - eight]
                    for i in range(start + eight, start + size - eight, eight):
                        key = key * _ODD_MIXER ^ words[i]
                slot = ((key >> _U(31) ^ key) + (_U(column) << _U(20))) * _U(0x9E3779B97F4A7C15) >> _U(36) & mask
                while table[slot]:
                    entry = table[slot]
                    if _U(found[entry, 0]) == key and found[entry, 1] == column and _U(found[entry, 3]) == size:
                        other, same = _U(found[entry, 2]), zero
                        while same + eight < size and words[other + same] == words[start + same]:
                            same += eight
                        if same + eight >= size:  # Equal keys then imply equal last words.
                            break
                    slot = (slot + one) & mask
                if not table[slot]:
                    entries += one
                    if entries == len(found):
                        return -1
                    table[slot], found[entries, 0], found[entries, 1] = entries, key, column
                    found[entries, 2], found[entries, 3], found[entries, 4] = start, size, next_code[column]
                    next_code[column] += 1
                code = found[table[slot], 4]
            codes[column, row] = code
        row += one
    return np.int64(row)  # type: ignore[return-value]
