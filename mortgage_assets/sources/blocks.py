"""Stream a delimited file as typed Arrow tables, in bounded memory, keeping each unreadable line's number and reason.

Arrow splits a block into columns of distinct texts. Each field's rule then runs once per distinct text, so the rules
are plain Python and still cost almost nothing.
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
import pyarrow.csv as pa_csv
from isal import isal_zlib

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources import archives, cells
from mortgage_assets.sources.member import Member
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.schema import ARROW_TYPES, Column

BLOCK_BYTES = 12 << 20
MAX_LINE_BYTES = 1 << 16
MAX_REJECTED_SHARE = 0.001
MAX_THREADS = 6
TEXT = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class Field:
    source: str
    column: Column
    parse: cells.Parser
    unknown: tuple[str, ...] | None = None
    """Set for a number with many distinct values: Arrow converts it, with these texts as null, where it can."""


def amount(source: str, column: Column, *unknown: str) -> Field:
    return Field(source, column, cells.number(*map(str.upper, unknown)), unknown)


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


def line_blocks(member: Member, advance: Callable[[int], Any] = int) -> Iterator[memoryview]:
    """The rows' bytes in blocks of whole lines."""
    layers = [archives.Layer(*layer) for layer in member.layers]
    left = member.size or (layers[-1].size if layers else 0) or archives.size_limit(Path(member.path))
    with archives.open_text(Path(member.path), layers) as stream:
        for _ in range(member.skip_lines):
            stream.readline(MAX_LINE_BYTES)
        rest = stream.read(3).removeprefix(b"\xef\xbb\xbf")
        while True:
            block = np.empty(len(rest) + BLOCK_BYTES, np.uint8).data
            block[: len(rest)] = rest
            if not (size := stream.readinto(block[len(rest) :])):  # type: ignore[attr-defined]
                break
            if (left := left - size) < 0:
                raise MortgageError("it is still growing") if not layers else archives.too_large()
            advance(size)
            end = len(rest) + size
            tail = bytes(block[max(0, end - MAX_LINE_BYTES) : end])
            if len(rest := tail[tail.rfind(b"\n") + 1 :]) >= MAX_LINE_BYTES:
                raise MortgageError(f"it has a line of over {MAX_LINE_BYTES:,} bytes")
            if end > len(rest):
                yield block[: end - len(rest)]
    if last := rest.decode(errors="replace").strip("\r\x1a\0 "):
        if _count_fields(last, member.delimiter) < len(member.columns):
            raise MortgageError("it ends in the middle of a line, so it was cut short. Download it again")
        yield memoryview(rest + b"\n")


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


def _count_fields(line: str, delimiter: str) -> int:
    if '"' not in line:
        return line.count(delimiter) + 1
    try:
        return len(next(csv.reader([line], delimiter=delimiter, strict=True)))
    except csv.Error:
        return 0


class BlockParser:
    def __init__(self, member: Member, fields: list[Field]) -> None:
        self.member, self.fields = member, fields
        self.present = [f for f in fields if f.source in member.columns]
        self.types = {f.source: pa.float64() for f in self.present if f.unknown is not None and member.decimal == "."}
        self.types |= {f.source: TEXT for f in self.present if f.unknown is None or member.decimal != "."}
        self.known: dict[str, dict[str, Any]] = {f.column.name: {} for f in fields}

    def __call__(self, block: memoryview) -> tuple[pa.Table, int, int, list[tuple[int, str]]]:
        """The rows, the number of lines and of blank ones, and the rejected lines counted from the block's top."""
        lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10))
        with suppress(pa.ArrowInvalid):
            table, faults = self._convert(self._split(block, self.types))
            if table.num_rows == lines and not faults:
                return table, lines, 0, []
        numbers, kept, rejected, width = [], [], [], len(self.member.columns)
        for number, line in enumerate(str(block, "utf-8", "replace").replace("\r", "").split("\n")[:-1], 1):
            if len(line) > MAX_LINE_BYTES:
                raise MortgageError(f"it has a line of over {MAX_LINE_BYTES:,} bytes")
            if not line.strip(f' \t"\x1a{self.member.delimiter}'):
                continue
            if (found := _count_fields(line, self.member.delimiter)) == width:
                numbers.append(number)
                kept.append(line)
            else:
                rejected.append((number, f"has {found} fields, not {width}" if found else "has an unclosed quote"))
        blank = lines - len(kept) - len(rejected)
        table, faults = self._convert(self._split("\n".join([*kept, "", ""]).encode(), dict.fromkeys(self.types, TEXT)))
        is_good = np.ones(table.num_rows, bool)
        is_good[list(faults)] = False
        rejected += [(numbers[row], reason) for row, reason in faults.items()]
        return table.filter(is_good), lines, blank, sorted(rejected)

    def _split(self, block: bytes | memoryview, types: dict[str, pa.DataType]) -> pa.Table:
        # Arrow has one list of null texts for all columns, so the cheap conversion takes only those that all share.
        shared = set.intersection(*(set(f.unknown) for f in self.present if f.unknown is not None), {"NA", "Exempt"})
        return pa_csv.read_csv(
            pa.py_buffer(block),
            pa_csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=self.member.columns),
            pa_csv.ParseOptions(delimiter=self.member.delimiter),
            pa_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=["", *shared]),
        )

    def _convert(self, raw: pa.Table) -> tuple[pa.Table, dict[int, str]]:
        columns, faults = {}, dict[int, str]()
        for f in self.fields:
            kind = pa.type_for_alias(ARROW_TYPES[f.column.type])
            if f.source not in self.types:
                columns[f.column.name] = pa.nulls(raw.num_rows, TEXT if kind == pa.string() else kind)
                continue
            column = raw[f.source].chunk(0) if raw[f.source].num_chunks == 1 else raw[f.source].combine_chunks()
            if column.type != TEXT:
                extremes = [value.as_py() for value in pc.min_max(column).values()]
                has_gap = f.column.required and column.null_count
                is_odd = not np.isfinite(pc.sum(column).as_py() or 0)
                if has_gap or is_odd or any(_broken_rule(f.column, value) for value in extremes):
                    raise pa.ArrowInvalid("a value needs a closer look")
                columns[f.column.name] = column
                continue
            values = [self._value(f, text) for text in column.dictionary.to_pylist()]
            if broken := [i for i, value in enumerate(values) if isinstance(value, ValueError)]:
                indices = column.indices.to_numpy()
                for row in np.flatnonzero(np.isin(indices, broken)):
                    faults.setdefault(int(row), str(values[indices[row]]))
                values = [None if isinstance(value, ValueError) else value for value in values]
            columns[f.column.name] = spread(pa.array(values, kind), column.indices)
        return pa.table(columns), faults

    def _value(self, f: Field, raw: str) -> Any:
        known = self.known[f.column.name]
        if raw in known:
            return known[raw]
        text = raw.strip()
        if self.member.decimal == "," and "," in text:
            with suppress(ValueError):
                text = repr(cells.to_number(text, ","))
        try:
            value = f.parse(text)
            if rule := _broken_rule(f.column, value):
                raise ValueError(rule)
        except ValueError as error:
            value = ValueError(f"{f.column.name} {raw[:40]!r} {error}")
        if len(known) < 20_000:
            known[raw] = value
        return value


def spread(values: pa.Array, indices: Any) -> pa.Array:
    """`values[indices]`. Text stays dictionary-encoded, which Parquet writes without looking at it again."""
    if values.null_count == len(values):
        return pa.nulls(len(indices), TEXT if values.type == pa.string() else values.type)
    if values.type != pa.string():
        return values.take(indices)
    encoded = values.dictionary_encode()
    if len(encoded.dictionary) < len(values):
        indices = encoded.indices.take(indices)
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32()), encoded.dictionary, safe=False)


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

    def work(pending: Future[memoryview | None]) -> Any:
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
