"""Write rows to a Parquet file under a table's declared types."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mortgage_assets.warehouse.schema import Table

Rows: TypeAlias = pd.DataFrame | pa.Table | duckdb.DuckDBPyRelation | list[dict[str, Any]]
QUERY_BATCH_ROWS = 1 << 17
ENCODED_TEXT = pa.dictionary(pa.int32(), pa.string())


@contextmanager
def parquet_writer(
    path: Path, table: Table, partition: tuple[str, str], is_bulk: bool = False, leave_out: Collection[str] = ()
) -> Iterator[Callable[[Rows], None]]:
    """A function that appends rows to a new file.

    Args:
        path: The file.
        table: Its schema. The rows must have exactly these columns.
        partition: The partition's column and key. That column is filled in where the rows lack it.
        is_bulk: For hundreds of millions of rows: text is taken dictionary-encoded, compression is lighter, and only
            the keys get statistics.
        leave_out: Columns that are not stored, and read as null.
    """
    schema = pa.schema(field for field in table.arrow if field.name not in leave_out)
    options: dict[str, Any] = {"compression": "zstd"}
    if is_bulk:
        schema = pa.schema(field.with_type(ENCODED_TEXT) if field.type == pa.string() else field for field in schema)
        options = {
            "use_dictionary": [field.name for field in schema if field.type == ENCODED_TEXT],
            "write_statistics": [partition[0], *table.key],
            "compression": "lz4",
            "write_batch_size": 1 << 14,
            "max_rows_per_page": 1 << 18,
        }
    with pq.ParquetWriter(path, schema, store_schema=False, **options) as writer:

        def write(rows: Rows) -> None:
            for part in _parts(rows):
                if len(part):
                    writer.write_table(_typed(part, table, schema, partition))

        yield write


def _parts(rows: Rows) -> Iterator[pd.DataFrame | pa.Table]:
    if isinstance(rows, duckdb.DuckDBPyRelation):
        yield from map(pa.table, rows.to_arrow_reader(QUERY_BATCH_ROWS))
    else:
        yield pd.DataFrame(rows) if isinstance(rows, list) else rows


def _typed(rows: pd.DataFrame | pa.Table, table: Table, schema: pa.Schema, partition: tuple[str, str]) -> pa.Table:
    partition_column, key = partition
    given = set(rows.column_names if isinstance(rows, pa.Table) else rows.columns)
    if odd := given.symmetric_difference(schema.names) - {partition_column}:
        raise ValueError(f"rows of {table.name} have these columns missing or undeclared: {sorted(odd)}")
    columns = []
    for field in schema:
        if field.name not in given:
            columns.append(pa.repeat(pa.scalar(key).cast(field.type), len(rows)))
            continue
        values = rows[field.name] if isinstance(rows, pa.Table) else pa.array(rows[field.name])
        is_empty = values.null_count == len(values) and values.type != field.type
        columns.append(pa.nulls(len(values), field.type) if is_empty else values.cast(field.type))
    return pa.table(columns, schema=schema)
