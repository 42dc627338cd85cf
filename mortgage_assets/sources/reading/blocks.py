"""Stream a delimited file as typed Arrow tables, in bounded memory, keeping each unreadable line's number and reason.

A block is split into columns of distinct texts. Each field's rule then runs once per distinct text, so the rules are
plain Python and still cost almost nothing.
"""

import csv
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import isal_zlib

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import archives, cells, splitting
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.splitting import MAX_LINE_BYTES, line_too_long
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.schema import ARROW_TYPES, Column

BLOCK_BYTES = 12 << 20
MAX_REJECTED_SHARE = 0.001
MAX_THREADS = 6
TEXT = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class Field:
    source: str
    column: Column
    parse: cells.Parser
    is_amount: bool = False
    """A number with many distinct values. Plain decimals stand for themselves, and only other texts are parsed."""
    plain: str = ""
    """For text with many distinct values: a pattern of those that `parse` would return as they are."""


def amount(source: str, column: Column, *unknown: str) -> Field:
    return Field(source, column, cells.number(*unknown), is_amount=True)


@dataclass
class Tally:
    """What became of a file's lines."""

    lines: int = 0
    """Neither blank nor above the first row."""
    rows: int = 0
    rejected: list[tuple[int, str]] = field(default_factory=list)

    @property
    def has_too_many_rejected(self) -> bool:
        return len(self.rejected) > MAX_REJECTED_SHARE * self.lines

    def describe_rejected(self) -> str:
        return f"{len(self.rejected):,} of the {self.lines:,} lines read are unreadable, more than 0.1%"


def line_blocks(member: Member, advance: Callable[[int], Any] = int) -> Iterator[np.ndarray]:
    """The rows' bytes in blocks of whole lines."""
    layers = [archives.Layer(*layer) for layer in member.layers]
    left = member.size or (layers[-1].size if layers else 0) or archives.size_limit(Path(member.path))
    with archives.open_text(Path(member.path), layers) as stream:
        for _ in range(member.skip_lines):
            stream.readline(MAX_LINE_BYTES)
        rest = stream.read(3).removeprefix(b"\xef\xbb\xbf")
        while True:
            block = splitting.pooled(np.uint8, len(rest) + min(BLOCK_BYTES, left + 1))
            block.data[: len(rest)] = rest
            if not (size := stream.readinto(block[len(rest) :])):  # type: ignore[attr-defined]
                break
            if (left := left - size) < 0:
                raise MortgageError("it is still growing") if not layers else archives.too_large()
            advance(size)
            end = len(rest) + size
            tail = bytes(block[max(0, end - MAX_LINE_BYTES) : end])
            if len(rest := tail[tail.rfind(b"\n") + 1 :]) >= MAX_LINE_BYTES:
                raise line_too_long()
            if end > len(rest):
                yield block[: end - len(rest)]
    if last := rest.decode(errors="replace").strip("\r\x1a\0 "):
        if len(next(csv.reader([last.replace("\r", "")], delimiter=member.delimiter))) < len(member.columns):
            raise MortgageError("it ends in the middle of a line, so it was cut short. Download it again")
        yield as_block(rest)


def as_block(lines: bytes) -> np.ndarray:
    return np.frombuffer(bytearray(lines + b"\n"), np.uint8)


def checksum(member: Member) -> tuple[int, int]:
    """CRC-32 and size of the text, which a zip records and anything else takes one pass to learn."""
    layers = [archives.Layer(*layer) for layer in member.layers]
    if layers and layers[-1].name:
        return layers[-1].crc, layers[-1].size
    crc, size, limit = 0, 0, archives.size_limit(Path(member.path))
    with archives.open_text(Path(member.path), layers) as stream:
        while chunk := stream.read(archives.CHUNK):
            crc, size = isal_zlib.crc32(chunk, crc), size + len(chunk)
            if size > limit:
                raise archives.too_large()
    return crc, size


class BlockParser:
    def __init__(self, member: Member, fields: list[Field]) -> None:
        self.member, self.fields = member, fields
        present = [f for f in fields if f.source in member.columns]
        numeric = [f.source for f in present if f.is_amount and member.decimal == "."]
        self.sources, self.numeric = list(dict.fromkeys([*numeric, *(f.source for f in present)])), len(numeric)
        self.known: dict[str, dict[bytes, Any]] = {f.column.name: {} for f in fields}

    def __call__(self, block: np.ndarray) -> tuple[pa.Table, int, int, list[tuple[int, str]]]:
        """The rows, the number of lines and of blank ones, and the rejected lines counted from the block's top."""
        width, places = len(self.member.columns), list(map(self.member.columns.index, self.sources))
        found = splitting.split(block, self.member.delimiter, width, places, self.numeric)
        faults: dict[int, str] = {}
        table = pa.table({f.column.name: self._column(f, found, faults) for f in self.fields})
        is_blank, is_whole = found.lines == splitting.BLANK_LINE, found.lines == width
        rejected = [
            (line + 1, f"has {n} fields, not {width}" if (n := found.lines[line]) > 0 else "has an unclosed quote")
            for line in np.flatnonzero(~is_blank & ~is_whole).tolist()
        ]
        if faults:
            rejected += zip((np.flatnonzero(is_whole)[list(faults)] + 1).tolist(), faults.values(), strict=True)
            table = table.take(np.delete(np.arange(len(table)), list(faults)))
            # The texts of rejected rows must leave the dictionaries too.
            fresh = [c.cast(pa.string()).dictionary_encode() if c.type == TEXT else c for c in table.columns]
            table = pa.table(fresh, names=table.column_names)
        return table, len(found.lines), int(is_blank.sum()), sorted(rejected)

    def _column(self, f: Field, found: splitting.Split, faults: dict[int, str]) -> pa.Array:
        kind, rows = pa.type_for_alias(ARROW_TYPES[f.column.type]), found.codes.shape[1]
        if f.source not in self.sources:
            return pa.nulls(rows, TEXT if kind == pa.string() else kind)
        place = self.sources.index(f.source)
        codes, texts = found.codes[place], found.texts[place]
        is_odd = np.ones(len(texts), bool)
        if f.plain:
            is_odd = ~pc.match_substring_regex(texts, f"^(?:{f.plain})$").to_numpy(zero_copy_only=False)
        odd, values = np.flatnonzero(is_odd), [self._value(f, text) for text in texts.filter(is_odd).to_pylist()]
        values[splitting.PLAIN_NUMBER] = None
        if broken := {odd[i]: str(value) for i, value in enumerate(values) if isinstance(value, ValueError)}:
            if broken.keys() != {splitting.EMPTY} or not codes.all():
                for row in np.flatnonzero(np.isin(codes, list(broken))).tolist():
                    faults.setdefault(row, broken[codes[row]])
            values = [None if isinstance(value, ValueError) else value for value in values]
        if f.plain:
            return spread(pc.replace_with_mask(texts, is_odd, pa.array(values, pa.binary())).cast(kind), codes)
        if place >= self.numeric:
            return spread(pa.array(values, kind), codes)
        if not codes.any():
            return pa.nulls(rows, kind)
        numbers, is_known = found.numbers[place], codes == splitting.PLAIN_NUMBER
        if f.column.low is not None:
            for row in np.flatnonzero(is_known & (numbers < f.column.low)).tolist():
                faults.setdefault(row, f"{f.column.name} {numbers[row]:g} is under {f.column.low}")
        if any(value is not None for value in values):
            worded = np.array(values, float)[codes]
            numbers, is_known = np.where(is_known, numbers, worded), is_known | ~np.isnan(worded)
        return _array(kind, numbers, is_known)

    def _value(self, f: Field, raw: bytes) -> Any:
        known = self.known[f.column.name]
        if raw in known:
            return known[raw]
        text = (shown := raw.decode(errors="replace")).strip()
        if text[:1] == text[-1:] == '"':
            text = text[1:-1].replace('""', '"').strip()
        if self.member.decimal == "," and "," in text:
            with suppress(ValueError):
                text = repr(cells.to_number(text, ","))
        try:
            value = f.parse(text)
            if rule := _broken_rule(f.column, value):
                raise ValueError(rule)
        except ValueError as error:
            value = ValueError(f"{f.column.name} {shown[:40]!r} {error}")
        if len(known) < 20_000:
            known[raw] = value
        return value


def spread(values: pa.Array, indices: Any) -> pa.Array:
    """`values[indices]`. Text stays dictionary-encoded, which Parquet writes without looking at it again."""
    if values.null_count == len(values):
        return pa.nulls(len(indices), TEXT if values.type == pa.string() else values.type)
    if values.type == pa.string():
        encoded = values.dictionary_encode()
        return pa.DictionaryArray.from_arrays(spread(encoded.indices, indices), encoded.dictionary, safe=False)
    at, known = np.asarray(indices, np.intp), values.is_valid().to_numpy(zero_copy_only=False)
    plain = values.view(pa.int32()) if values.type == pa.date32() else values
    taken = plain.fill_null(plain[int(known.argmax())]).to_numpy(zero_copy_only=False).take(at)
    return _array(values.type, taken, None if known[at.min(initial=len(known)) :].all() else known.take(at))


def _array(kind: pa.DataType, values: np.ndarray, is_known: np.ndarray | None) -> pa.Array:
    """Without the copy, and the look at every value, that `pa.array` makes of a mask."""
    parts = [np.packbits(a, bitorder="little") if a is not None and a.dtype == bool else a for a in (is_known, values)]
    return pa.Array.from_buffers(kind, len(values), [None if part is None else pa.py_buffer(part) for part in parts])


def _broken_rule(column: Column, value: Any) -> str:
    if value is None:
        return "is empty" if column.required else ""
    if column.values and value not in column.values:
        return f"is not one of {', '.join(map(str, column.values))}"
    if column.low is not None and value < column.low:
        return f"is under {column.low}"
    return f"is over {column.high}" if column.high is not None and value > column.high else ""


def read_rows(
    member: Member,
    fields: list[Field],
    tally: Tally,
    finish: Callable[[pa.Table], pa.Table] = lambda table: table,
    advance: Callable[[int], Any] = int,
) -> Iterator[pa.Table]:
    """The file's rows in order, parsed and finished on worker threads. It stops early in a hopeless file."""
    parser, blocks, line = BlockParser(member, fields), line_blocks(member, advance), member.skip_lines

    def work(pending: Future[np.ndarray | None]) -> Any:
        if (block := pending.result()) is None:
            return None
        table, *counts = parser(block)
        return table.num_rows, finish(table), *counts

    threads = min(machine.threads(), MAX_THREADS)
    with ThreadPoolExecutor(1) as inflater, ThreadPoolExecutor(threads) as pool:
        queue: deque[Future[Any]] = deque()
        while True:
            while len(queue) < threads + 2:
                queue.append(pool.submit(work, inflater.submit(partial(next, blocks, None))))
            try:
                if (result := queue.popleft().result()) is None:
                    return
            except MortgageError as error:
                raise MortgageError(f"{member.name}: {error}.") from None
            rows, table, lines, blank, rejected = result
            tally.lines += lines - blank
            tally.rows += rows
            tally.rejected += [(line + number, reason) for number, reason in rejected]
            line += lines
            if rows:
                yield table
            if len(tally.rejected) > max(100_000, 0.01 * tally.lines):
                return


def with_plain_text(table: pa.Table) -> pa.Table:
    """The same rows, with text that is no longer dictionary-encoded."""
    return table.cast(pa.schema(f.with_type(pa.string()) if f.type == TEXT else f for f in table.schema))
