"""New applications as a matrix, through the very transformations that the study's own rows went through."""

import math
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.errors import MortgageError
from mortgage_assets.scoring.fields import Field
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.reading import columns
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.sources.reading.table_file import TableFile
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.schema import quote

USUAL_IDS = ("loan_id", "row_id")


@dataclass
class Batch:
    ids: pa.Array
    matrix: np.ndarray
    table: pa.Table
    """The rows as they were given, with every column."""
    categories: dict[str, pa.ChunkedArray]
    """By field, each category as it was written, since the matrix has no place for one that is unseen."""
    has_ids: bool
    """False where there is no id column, so that rows are numbered from 1."""


class ApplicationReader:
    """Reads the columns that some fields need, under any letter case and spacing, and in any order.

    Args:
        study: The study's name, for messages.
        fields: The matrix's columns.
        id_column: The id column in training, if there was one.
    """

    def __init__(self, study: str, fields: list[Field], id_column: str | None) -> None:
        self._study, self._fields = study, fields
        self._id_keys = [column_key(name) for name in (id_column, *USUAL_IDS) if name]
        features = {own.name: own.feature for own in fields}
        self.needed: dict[str, Field] = {own.name: own for own in fields if not own.sources}
        """By the name of each column that an application must have, the field that reads it."""
        self._source_kinds: dict[str, str] = {}
        for own in fields:
            for name in own.sources:
                self._source_kinds[name] = features.get(name, own.feature).kind
                self.needed.setdefault(name, Field(Feature(name, "number", name)))
        self._find = lru_cache(maxsize=16)(self._find_columns)
        self._compute_one = lru_cache(maxsize=4096)(self._compute_uncached)
        self._turn = threading.Lock()

    def _find_columns(self, given: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
        """The given name of each needed column, and the columns that may hold the id, likeliest first."""
        by_key: dict[str, list[str]] = {}
        for name in given:
            by_key.setdefault(column_key(str(name)), []).append(name)
        missing = [name for name in self.needed if column_key(name) not in by_key]
        if missing:
            noun = "column" if len(missing) == 1 else "columns"
            raise MortgageError(f"The study {self._study} needs the {noun} {', '.join(missing)}.")
        for name in self.needed:
            if len(by_key[column_key(name)]) > 1:
                raise MortgageError(f"There are two columns named '{name}'. Rename one.")
        found = {name: by_key[column_key(name)][0] for name in self.needed}
        return found, [by_key[key][0] for key in self._id_keys if key in by_key]

    def read_one(self, application: Mapping[str, Any]) -> tuple[str, np.ndarray]:
        """The id and the one-row matrix of an application."""
        names, id_names = self._find(tuple(application))
        cells = []
        for own in self._fields:
            if not own.sources:
                cells.append(_cell(own, application[names[own.name]]))
                continue
            sources = [self._source(name, application[names[name]]) for name in own.sources]
            cells.append(math.inf if math.inf in sources else _cell(own, self._compute_one(own.name, *sources)))
        ids = [_text(application[name]) for name in id_names]
        return next(filter(None, ids), "1"), np.array([cells])

    def _source(self, name: str, value: Any) -> str | float | None:
        if self._source_kinds[name] == "category":
            return _text(value) or None
        number = _cell(self.needed[name], value)
        return None if math.isnan(number) else number

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        """A version's SQL computes a value from a row, and may touch nothing else."""
        return duckdb.connect(config={"enable_external_access": False, "threads": 1})

    def _compute_uncached(self, name: str, *values: str | float | None) -> Any:
        own = next(own for own in self._fields if own.name == name)
        given = ", ".join(f"?::{_sql_type(self._source_kinds[source])} AS {quote(source)}" for source in own.sources)
        with self._turn:
            query = f"SELECT ({own.feature.sql})::{_sql_type(own.feature.kind)} FROM (SELECT {given})"
            return self._connection.execute(query, values).fetchall()[0][0]

    def read_table(self, table: pa.Table, decimals: dict[str, str] | None = None, rows_before: int = 0) -> Batch:
        """A table of text or numbers. `decimals` has the decimal mark of each column that does not use a point."""
        names, id_names = self._find(tuple(table.column_names))

        def numbers(name: str) -> np.ndarray:
            return _numbers(self.needed[name], table[names[name]], (decimals or {}).get(name, "."))

        matrix = np.empty((len(table), len(self._fields)), order="F")
        categories = {}
        for place, own in enumerate(self._fields):
            is_unreadable = np.zeros(len(table), bool)
            if own.sources:
                sources = {}
                for name in own.sources:
                    if self._source_kinds[name] == "category":
                        sources[name] = _texts(table[names[name]])
                    else:
                        values = numbers(name)
                        is_unreadable |= np.isinf(values)
                        sources[name] = pa.array(values, mask=~np.isfinite(values))
                column = self._compute(own.feature, pa.table(sources))
            else:
                column = table[names[own.name]]
            if own.is_category:
                categories[own.name] = column.cast(pa.string())
                matrix[:, place] = _positions(own, column)
            else:
                matrix[:, place] = column.to_numpy() if own.sources else numbers(own.name)
            matrix[is_unreadable, place] = np.inf
        for name in id_names:
            ids = columns.identifiers(table[name])
            if (ids != "").any():
                return Batch(pa.array(ids, pa.string()), matrix, table, categories, has_ids=True)
        row_numbers = pa.array(np.arange(rows_before + 1, rows_before + len(table) + 1))
        return Batch(row_numbers.cast(pa.string()), matrix, table, categories, has_ids=False)

    def _compute(self, feature: Feature, sources: pa.Table) -> pa.ChunkedArray:
        with self._turn:
            query = f"({feature.sql})::{_sql_type(feature.kind)}"
            return self._connection.from_arrow(sources).project(query).to_arrow_table().column(0)

    def read_frame(self, frame: pd.DataFrame) -> Batch:
        names, id_names = self._find(tuple(frame.columns))
        used = {}
        for name in dict.fromkeys([*names.values(), *id_names]):
            column = frame[name]
            is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
            values = column if is_number else column.astype("str").str.strip().fillna("")
            used[str(name)] = pa.array(values, None if is_number else pa.string(), from_pandas=True)
        return self.read_table(pa.table(used))

    def read_file(self, path: Path, source: str, decimal: str | None, notes: list[str]) -> Iterator[Batch]:
        """Batches in the file's order: of a file of the study's own source, or of any table with the columns.

        Args:
            path: The file.
            source: The name of the study's source.
            decimal: The decimal mark in training, for a file whose numbers alone cannot tell.
            notes: What the reader has to say of the file is added to this.
        """
        tables: Iterable[pa.Table] | None = None
        if SOURCES[source].offer("applications"):
            found = source_applications(path)
            if found and source not in found:
                raise MortgageError(
                    f"{path.name} is a file of the source {min(found)}, but {self._study} is a {source} study."
                )
            tables = (table for member in found[source] for table in member) if found else None
        file, done = TableFile(path, self.needed), 0
        decimals: dict[str, str] = {}
        for table in tables or file.batches():
            if not tables and not done:
                default = decimal if file.delimiter == ";" else None
                for name, given in self._find(tuple(table.column_names))[0].items():
                    if not self.needed[name].is_category and self._source_kinds.get(name) != "category":
                        decimals[name] = columns.decimal_mark_of(table, given, file.delimiter, default)
            yield self.read_table(table, decimals, done)
            done += len(table)
        notes += file.notes


def source_applications(path: Path) -> dict[str, list[Iterator[pa.Table]]]:
    """By the name of a source, the rows of each of its files of applications that is in this file."""
    from mortgage_assets.sources.identify import identify  # It loads Numba, which an own table does not need.

    with tempfile.TemporaryDirectory() as scratch:
        members, problems, _ = identify(path, Path(scratch))
    found: dict[str, list[Iterator[pa.Table]]] = {}
    for name, source in SOURCES.items():
        read = source.offer("applications")
        for member in members if read else ():
            if (tables := read(member, name)) is not None:
                found.setdefault(name, []).append(tables)
    # A file that holds no source's data is left to the reader of tables, which has its own messages.
    if found and problems:
        raise MortgageError(problems[0])
    return found


def _sql_type(kind: str) -> str:
    return "VARCHAR" if kind == "category" else "DOUBLE"


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None or value is pd.NA or value != value:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _cell(own: Field, value: Any) -> float:
    """One value, as a cell of the matrix."""
    if own.is_category:
        return own.position(_text(value))
    try:
        number = float(value) if isinstance(value, float | int | Real) else own.number(_text(value))
    except (ValueError, OverflowError):
        number = math.inf
    return math.inf if math.isinf(number) else number


def _texts(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = column.cast(pa.string())
    return pc.if_else(pc.equal(text, ""), None, text)


def _distinct(column: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the column's distinct texts, and those texts."""
    encoded = column.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _positions(own: Field, column: pa.ChunkedArray) -> np.ndarray:
    index, texts = _distinct(column)
    return np.array([own.position(text) for text in texts], float)[index]


def _numbers(own: Field, column: pa.ChunkedArray, decimal: str) -> np.ndarray:
    values, is_text = columns.numbers(column, decimal)
    if column.type == pa.string():
        # Words and percent signs mean what the field says they mean.
        is_wordy = is_text | np.isnan(values) if own.feature.special_words else is_text
        if own.feature.unit == "share":
            is_wordy = is_wordy | columns.percent_signs(column)
        if is_wordy.any():
            index, texts = _distinct(column.filter(is_wordy))
            values = values.copy()
            values[is_wordy] = np.array([_number_or_infinity(own, text, decimal) for text in texts])[index]
    return values


def _number_or_infinity(own: Field, text: str, decimal: str) -> float:
    try:
        return own.number(text, decimal)
    except ValueError:
        return math.inf
