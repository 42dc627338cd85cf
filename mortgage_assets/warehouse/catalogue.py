"""DuckDB views over the published Parquet files."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

import duckdb

from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.schema import Table, literal, quote
from mortgage_assets.warehouse.tables import all_tables


def scan(*paths: Path) -> str:
    """SQL that reads these Parquet files, whatever characters their folders have."""
    return f"read_parquet([{', '.join(literal(glob.escape(str(path))) for path in paths)}], hive_partitioning=false)"


def connect(home: Home, *tables: Table, key: str = "*") -> duckdb.DuckDBPyConnection:
    """A private in-memory connection, in bounded memory, with a view of each table: one partition or all."""
    connection = duckdb.connect(
        config={
            "threads": machine.threads(),
            "memory_limit": machine.DUCKDB_MEMORY,
            "temp_directory": str(home.new_scratch("spill")),
            "autoinstall_known_extensions": False,
        }
    )
    connection.execute("SET enable_progress_bar = false")
    add_views(connection, home, tables, key)
    return connection


def add_views(connection: duckdb.DuckDBPyConnection, home: Home, tables: Iterable[Table], key: str = "*") -> None:
    for table in sorted(tables, key=lambda table: bool(table.query)):
        if table.parameters:
            connection.execute(f"CREATE MACRO {table.name}({table.parameters}) AS TABLE {table.query}")
            continue
        if table.query:
            rows = table.query
        elif home.paths(table, key):
            pattern = home.path(table, key, "*")
            files = literal(os.path.join(glob.escape(str(pattern.parent)), pattern.name))
            rows = f"SELECT * FROM read_parquet({files}, hive_partitioning=false)"
        else:
            rows = f"SELECT {', '.join(f'NULL::{c.type} AS {quote(c.name)}' for c in table.columns)} WHERE false"
        connection.execute(f"CREATE VIEW {table.name} AS {rows}")


def tables_in(query: str) -> list[Table]:
    """The tables that a query may need. Opening only these keeps it quick in a large warehouse."""
    words = set(re.findall(r"\w+", query.lower()))
    if any(
        word in ("show", "information_schema", "pragma") or word.startswith(("duckdb_", "sqlite_", "pg_"))
        for word in words
    ):
        return list(all_tables().values())
    named = [table for name, table in all_tables().items() if name in words]
    return list(
        {
            table.name: table for first in named for table in (*(tables_in(first.query) if first.query else ()), first)
        }.values()
    )


def open_warehouse(home: Home | str | os.PathLike[str] | None = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with every view. It holds no lock, so runs go on while it is open."""
    return connect_for_user(home if isinstance(home, Home) else Home(home), *all_tables().values())


def connect_for_user(home: Home, *tables: Table) -> duckdb.DuckDBPyConnection:
    """A user's own query may have the machine's memory, not only a worker's share."""
    connection = connect(home, *tables)
    connection.execute("RESET memory_limit")
    return connection


def refresh_catalogue(home: Home) -> None:
    """Swap in a new warehouse.duckdb if the set of built tables or the home's place has changed."""
    stamp = home.root / "manifests" / "catalogue.txt"
    with home.lock("catalogue"):
        state = "\n".join(
            [str(home.root), *(f"{t.name} {bool(home.paths(t))} {t.names}" for t in all_tables().values())]
        )
        if home.catalogue.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == state:
            return
        draft = home.new_scratch("catalogue.duckdb")
        with duckdb.connect(draft, config={"autoinstall_known_extensions": False}) as connection:
            connection.begin()
            add_views(connection, home, all_tables().values())
            connection.commit()
        # A notebook's write-ahead log belongs to the old file and must not be replayed into the new one.
        home.catalogue.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        draft.replace(home.catalogue)
        stamp.parent.mkdir(exist_ok=True)
        stamp.write_text(state, encoding="utf-8")
