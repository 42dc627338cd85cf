"""Turn a block of lines into a typed Arrow table, keeping each unreadable line's number and reason.

The block is split into columns of distinct texts. Each field's rule then runs once per distinct text, so the rules are
plain Python and still cost almost nothing.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.sources.reading import cells, splitting
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.schema import ARROW_TYPES, Column

TEXT = pa.dictionary(pa.int32(), pa.string())
MAX_REMEMBERED_TEXTS = 20_000
Faults = dict[int, str]
"""By row, the first reason why it cannot be read."""


@dataclass(frozen=True)
class Field:
    """How one column of a table comes from one field of a line."""

    source: str
    """The field's name in `Member.columns`. If the file lacks it, the column is null."""
    column: Column
    parse: cells.Parser
    is_amount: bool = False
    """A number with many distinct values. Plain decimals stand for themselves, and only other texts are parsed."""
    plain: str = ""
    """For text with many distinct values: a pattern of those that `parse` would return as they are."""


def amount(source: str, column: Column, *unknown: str) -> Field:
    """A field of money or another number with many values. `unknown` are the words that stand for null."""
    return Field(source, column, cells.number(*unknown), is_amount=True)


@dataclass
class ParsedBlock:
    """A block's rows. Lines are numbered from 0 at its top."""

    table: pa.Table
    row_lines: np.ndarray
    """The line of each row."""
    line_ends: np.ndarray
    """The place of each line's last byte."""
    blank_lines: int
    rejected: list[tuple[int, str]]
    """Each unreadable line, with the reason."""

    def reject(self, faults: Faults) -> None:
        """Move these rows from the table to the rejected lines."""
        if not faults:
            return
        self.rejected = sorted([*self.rejected, *((int(self.row_lines[row]), why) for row, why in faults.items())])
        kept = np.delete(np.arange(len(self.table)), list(faults))
        self.row_lines = self.row_lines[kept]
        # The texts of rejected rows must leave the dictionaries too.
        rows = self.table.take(kept)
        columns = [c.cast(pa.string()).dictionary_encode() if c.type == TEXT else c for c in rows.columns]
        self.table = pa.table(columns, names=rows.column_names)


class BlockParser:
    """Parses the blocks of one member, on any number of threads."""

    def __init__(self, member: Member, fields: list[Field]) -> None:
        self.member = member
        self.fields = fields
        present = [field for field in fields if field.source in member.columns]
        amounts = [field.source for field in present if field.is_amount and member.decimal == "."]
        self.sources = list(dict.fromkeys([*amounts, *(field.source for field in present)]))
        self.amounts = len(amounts)
        self.remembered: dict[str, dict[bytes, Any]] = {field.column.name: {} for field in fields}

    def __call__(self, block: np.ndarray) -> ParsedBlock:
        width = len(self.member.columns)
        places = [self.member.columns.index(source) for source in self.sources]
        split = splitting.split(block, self.member.delimiter, width, places, self.amounts)
        is_blank = split.lines == splitting.BLANK_LINE
        is_whole = split.lines == width
        rejected = []
        for line in np.flatnonzero(~is_blank & ~is_whole).tolist():
            has_open_quote = split.lines[line] == splitting.UNCLOSED_QUOTE
            reason = "has an unclosed quote" if has_open_quote else f"has {split.lines[line]} fields, not {width}"
            rejected.append((line, reason))

        faults: Faults = {}
        table = pa.table({field.column.name: self._column(field, split, faults) for field in self.fields})
        parsed = ParsedBlock(table, np.flatnonzero(is_whole), split.line_ends, int(is_blank.sum()), rejected)
        parsed.reject(faults)
        return parsed

    def _column(self, field: Field, split: splitting.Split, faults: Faults) -> pa.Array:
        kind = pa.type_for_alias(ARROW_TYPES[field.column.type])
        if field.source not in self.sources:
            return pa.nulls(split.codes.shape[1], TEXT if kind == pa.string() else kind)
        place = self.sources.index(field.source)
        codes = split.codes[place]
        texts = split.texts[place]

        needs_parsing = np.ones(len(texts), bool)
        if field.plain:
            needs_parsing = ~pc.match_substring_regex(texts, f"^(?:{field.plain})$").to_numpy(zero_copy_only=False)
        values = [self._value(field, text) for text in texts.filter(needs_parsing).to_pylist()]
        values[splitting.PLAIN_NUMBER] = None
        _note_errors(codes, dict(zip(np.flatnonzero(needs_parsing).tolist(), values, strict=True)), faults)
        values = [None if isinstance(value, ValueError) else value for value in values]

        if field.plain:
            return spread(pc.replace_with_mask(texts, needs_parsing, pa.array(values, pa.binary())).cast(kind), codes)
        if place < self.amounts:
            return _amounts(field.column, codes, split.numbers[place], values, faults)
        return spread(pa.array(values, kind), codes)

    def _value(self, field: Field, raw: bytes) -> Any:
        """What a text means in a field, or the ValueError that says why it means nothing."""
        remembered = self.remembered[field.column.name]
        if raw in remembered:
            return remembered[raw]
        shown = raw.decode(errors="replace")
        text = shown.strip()
        if text[:1] == text[-1:] == '"':
            text = text[1:-1].replace('""', '"').strip()
        if self.member.decimal == "," and "," in text:
            with suppress(ValueError):
                text = repr(cells.to_number(text, ","))
        try:
            value = field.parse(text)
            _require_valid(field.column, value)
        except ValueError as error:
            value = ValueError(f"{field.column.name} {shown[:40]!r} {error}")
        if len(remembered) < MAX_REMEMBERED_TEXTS:
            remembered[raw] = value
        return value


def _require_valid(column: Column, value: Any) -> None:
    if value is None:
        if column.required:
            raise ValueError("is empty")
        return
    if column.values and value not in column.values:
        raise ValueError(f"is not one of {', '.join(map(str, column.values))}")
    if column.low is not None and value < column.low:
        raise ValueError(f"is under {column.low}")
    if column.high is not None and value > column.high:
        raise ValueError(f"is over {column.high}")


def _note_errors(codes: np.ndarray, value_of_code: dict[int, Any], faults: Faults) -> None:
    errors = {code: str(value) for code, value in value_of_code.items() if isinstance(value, ValueError)}
    if splitting.EMPTY in errors and codes.all():  # The empty text has its code whether or not a row holds it.
        del errors[splitting.EMPTY]
    if errors:
        for row in np.flatnonzero(np.isin(codes, list(errors))).tolist():
            faults.setdefault(row, errors[codes[row]])


def _amounts(column: Column, codes: np.ndarray, numbers: np.ndarray, values: list[Any], faults: Faults) -> pa.Array:
    """The numbers that the splitter converted, joined by those that had to be parsed."""
    if not codes.any():
        return pa.nulls(len(codes), pa.float64())
    is_known = codes == splitting.PLAIN_NUMBER
    if column.low is not None:
        for row in np.flatnonzero(is_known & (numbers < column.low)).tolist():
            faults.setdefault(row, f"{column.name} {numbers[row]:g} is under {column.low}")
    if any(value is not None for value in values):
        parsed = np.array(values, float)[codes]
        numbers = np.where(is_known, numbers, parsed)
        is_known |= ~np.isnan(parsed)
    return masked(pa.float64(), numbers, is_known)


def spread(values: pa.Array, indices: Any) -> pa.Array:
    """`values[indices]`. Text stays dictionary-encoded, which Parquet writes without looking at it again."""
    if values.null_count == len(values):
        return pa.nulls(len(indices), TEXT if values.type == pa.string() else values.type)
    if values.type == pa.string():
        encoded = values.dictionary_encode()
        return pa.DictionaryArray.from_arrays(spread(encoded.indices, indices), encoded.dictionary, safe=False)
    places = np.asarray(indices, np.intp)
    is_known = values.is_valid().to_numpy(zero_copy_only=False)
    plain = values.view(pa.int32()) if values.type == pa.date32() else values
    taken = plain.fill_null(plain[int(is_known.argmax())]).to_numpy(zero_copy_only=False).take(places)
    # The nulls are mostly among the first codes, so the lowest code that is used often shows that there are none.
    if is_known[places.min(initial=len(is_known)) :].all():
        return masked(values.type, taken, None)
    return masked(values.type, taken, is_known.take(places))


def masked(kind: pa.DataType, values: np.ndarray, is_known: np.ndarray | None) -> pa.Array:
    """An array without the copy, and the look at every value, that `pa.array` makes of a mask."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    validity = None if is_known is None else pa.py_buffer(np.packbits(is_known, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(data)])
