"""DuckDB views over Parquet files."""

import glob
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import duckdb

from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.schema import Table, literal, quote


def _read_parquet(patterns: Iterable[str]) -> str:
    return f"read_parquet([{', '.join(map(literal, patterns))}], hive_partitioning=false, union_by_name=true)"


def scan(*paths: Path) -> str:
    """SQL that reads these Parquet files, whatever characters their folders have."""
    return _read_parquet(glob.escape(str(path)) for path in paths)


def connect(reader: Reader, *tables: Table, key: str = "*") -> duckdb.DuckDBPyConnection:
    """A private in-memory connection, in bounded memory, with a view of each table: one partition or all."""
    connection = duckdb.connect(
        config={
            "threads": machine.threads(),
            "memory_limit": machine.DUCKDB_MEMORY,
            "temp_directory": str(reader.new_scratch("spill")),
            "autoinstall_known_extensions": False,
        }
    )
    connection.execute("SET enable_progress_bar = false")
    add_views(connection, reader, tables, key)
    return connection


def connect_briefly() -> duckdb.DuckDBPyConnection:
    """A connection for queries of small files, which must create nothing: its database is shared and cannot spill."""
    connection = _shared_database().cursor()
    connection.execute("SET enable_progress_bar = false")
    return connection


@cache
def _shared_database() -> duckdb.DuckDBPyConnection:
    """Starting a database takes longer than checking a small table."""
    return duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": machine.DUCKDB_MEMORY,
            "temp_directory": "",
            "enable_external_file_cache": False,
            "autoinstall_known_extensions": False,
        }
    )


def add_views(connection: duckdb.DuckDBPyConnection, reader: Reader, tables: Iterable[Table], key: str = "*") -> None:
    for table in sorted(tables, key=lambda table: bool(table.query)):
        if table.parameters:
            connection.execute(f"CREATE MACRO {table.name}({table.parameters}) AS TABLE {table.query}")
        else:
            connection.execute(f"CREATE VIEW {table.name} AS {table.query or _stored_rows(reader, table, key)}")


def _stored_rows(reader: Reader, table: Table, key: str) -> str:
    no_rows = f"SELECT {', '.join(f'NULL::{c.type} AS {quote(c.name)}' for c in table.columns)} WHERE false"
    paths = reader.paths(table, key)
    if not paths:
        return no_rows
    files = scan(*paths)
    if isinstance(reader, Home):  # A view that stays open must show partitions that are published later.
        pattern = reader.path(table, key, "*")
        files = _read_parquet([str(Path(glob.escape(str(pattern.parent)), pattern.name))])
    # A column that the files of an earlier release lack is null.
    return f"{no_rows} UNION ALL BY NAME SELECT * FROM {files}"
