"""Checks generated from a table's schema, run on the staged file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mortgage_assets.warehouse.catalogue import scan
from mortgage_assets.warehouse.schema import Column, Table, literal, quote

SAMPLE_ROWS = 5
SCHEMA_GATES = {
    "not_empty": "The table has rows",
    "types_and_ranges": "Every value has its column's type, range and allowed codes",
    "unique_key": "No two rows share a key",
}


@dataclass
class Check:
    asset: str
    name: str
    passed: bool | None
    """None if the check does not apply."""
    message: str
    is_blocking: bool = True
    sample: list[dict[str, Any]] = field(default_factory=list)

    def __str__(self) -> str:
        rows = "".join(f"\n    {', '.join(f'{k}={v}' for k, v in row.items())}" for row in self.sample)
        return f"{self.asset} failed the gate {self.name}: {self.message}{rows}"


def _rules(column: Column) -> Iterator[tuple[str, str]]:
    """Each rule on a column: SQL that is true where it is broken, and the same in words."""
    name = quote(column.name)
    if column.required:
        yield f"{name} IS NULL", "is empty"
    if column.low is not None:
        yield f"{name} < {column.low}", f"is under {column.low}"
    if column.high is not None:
        yield f"{name} > {column.high}", f"is over {column.high}"
    if column.values:
        yield f"{name} NOT IN ({', '.join(map(literal, column.values))})", f"is not one of {column.values}"


def _sample(connection: duckdb.DuckDBPyConnection, query: str) -> list[dict[str, Any]]:
    return list(connection.sql(f"{query} LIMIT {SAMPLE_ROWS}").to_arrow_table().to_pylist())


def range_fault(connection: duckdb.DuckDBPyConnection, table: Table, path: Path) -> tuple[str, list[dict[str, Any]]]:
    """The first broken rule of type or range, with rows that break it. Empty if there is none."""
    stored = pq.read_schema(path).names
    rules = [(column, *rule) for column in table.columns if column.name in stored for rule in _rules(column)]
    if not rules:
        return "", []
    # A filter of its own is tested on a column's dictionary, and not on every row.
    each = (f"(SELECT count(*) FROM {scan(path)} WHERE {sql})" for _, sql, _ in rules)
    counts = connection.sql(f"SELECT {', '.join(each)}")
    for (column, sql, words), broken in zip(rules, counts.fetchall()[0], strict=True):
        if broken:
            shown = ", ".join(map(quote, dict.fromkeys([*(table.key or table.names[:3]), column.name])))
            rows = _sample(connection, f"SELECT {shown} FROM {scan(path)} WHERE {sql}")
            return f"{table.name}.{column.name} {words} in {broken:,} rows", rows
    return "", []


def is_ascending(table: Table, path: Path) -> bool:
    """Whether every row's key is above the one before it, in one pass and constant memory."""
    before = table.arrow.empty_table().select(table.key)
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(1 << 17, columns=list(table.key), use_threads=False):
            rows = pa.concat_tables([before, pa.table(batch)])
            is_above = pa.scalar(False)
            for column in reversed(rows.columns):
                later, earlier = column[1:], column[:-1]
                is_above = pc.if_else(pc.equal(later, earlier), is_above, pc.greater(later, earlier))
            if pc.all(is_above, skip_nulls=False, min_count=0).as_py() is not True:
                return False
            before = rows[-1:]
    return True


def key_fault(connection: duckdb.DuckDBPyConnection, table: Table, path: Path) -> tuple[str, list[dict[str, Any]]]:
    """Keys that stand on more than one row. Empty if there are none."""
    if not table.key or is_ascending(table, path):
        return "", []
    key = ", ".join(map(quote, table.key))
    rows = _sample(connection, f"SELECT {key}, count(*) AS times FROM {scan(path)} GROUP BY ALL HAVING times > 1")
    return (f"rows of {table.name} share the same {' and '.join(table.key)}" if rows else ""), rows
