"""Every view, as users open it: from Python, from `mortgage sql` and in `warehouse.duckdb`."""

import os
import re

import duckdb

from mortgage_assets.pipeline.steps import all_tables
from mortgage_assets.warehouse.catalogue import add_views, connect
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.publishing import finish_releases
from mortgage_assets.warehouse.schema import Table

_CATALOGUE_WORDS = re.compile(r"show|information_schema|pragma|(duckdb|sqlite|pg)_\w*")


def tables_in(query: str) -> list[Table]:
    """The tables that a query may need. Opening only these keeps it quick in a large warehouse."""
    words = set(re.findall(r"\w+", query.lower()))
    if any(_CATALOGUE_WORDS.fullmatch(word) for word in words):
        return list(all_tables().values())
    needed: dict[str, Table] = {}
    for name, table in all_tables().items():
        if name in words:
            needed |= {inner.name: inner for inner in tables_in(table.query)}
            needed[name] = table
    return list(needed.values())


def open_warehouse(home: Home | str | os.PathLike[str] | None = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with every view. It holds no lock, so runs go on while it is open.

    Args:
        home: The home's folder. By default `MORTGAGE_HOME`, else `./data`.
    """
    return connect_for_user(home if isinstance(home, Home) else Home(home), *all_tables().values())


def connect_for_user(home: Home, *tables: Table) -> duckdb.DuckDBPyConnection:
    """A user's own query may have the machine's memory, not only a worker's share."""
    finish_releases(home)
    connection = connect(home, *tables)
    connection.execute("RESET memory_limit")
    return connection


def refresh_catalogue(home: Home) -> None:
    """Swap in a new warehouse.duckdb if the set of built tables or the home's place has changed."""
    stamp = home.root / "manifests" / "catalogue.txt"
    with home.lock("catalogue"):
        tables = all_tables().values()
        state = "\n".join([str(home.root), *(f"{t.name} {bool(home.paths(t))} {t.names}" for t in tables)])
        if home.catalogue.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == state:
            return
        draft = home.new_scratch("catalogue.duckdb")
        with duckdb.connect(draft, config={"autoinstall_known_extensions": False}) as connection:
            connection.begin()
            add_views(connection, home, tables)
            connection.commit()
        # A notebook's write-ahead log belongs to the old file and must not be replayed into the new one.
        home.catalogue.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        draft.replace(home.catalogue)
        stamp.write_text(state, encoding="utf-8")
