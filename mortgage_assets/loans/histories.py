"""Read any agency's loans. A step of another family declares `reads_all=("histories",)` for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

from mortgage_assets.loans.agency import Agency, agencies
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.schema import Table, quote

HISTORY_VIEWS = ("originations", "performance", "outcomes", "cohorts")


@dataclass(frozen=True)
class Provenance:
    """What a vintage was built from."""

    inputs: dict[str, str]
    """The content hash of each file, by its name."""
    is_simulated: bool
    incomplete: str = ""
    """A sentence on the loans that the vintage probably lacks, if it does."""


@dataclass(frozen=True)
class RowGroup:
    """A piece of a performance file. A loan's rows are together and in month order, but may run into the next piece."""

    path: Path
    number: int


def holds_vintage(manifest: Manifest, vintage: str) -> bool:
    """Whether a partition of an agency's `file_step` has loans of a vintage."""
    return vintage in manifest.facts.get("vintages", {})


def labeled_vintages(reader: Reader) -> list[tuple[Agency, str]]:
    """Every vintage of every agency that has performance and outcomes."""
    return [(agency, vintage) for agency in agencies() for vintage in reader.built(agency.tables.cohorts.name)]


def provenance(reader: Reader, agency: Agency, vintage: str) -> Provenance:
    """The files behind a vintage, and whether they are simulated."""
    facts = reader.require(agency.vintage_step, vintage).facts
    return Provenance(facts["inputs"], facts["is_simulated"], facts.get("incomplete", ""))


def _paths(reader: Reader, agency: Agency, table: Table, vintage: str) -> list[Path]:
    is_stored_by_file = agency.file_step and table in (agency.tables.originations, agency.tables.performance)
    if not is_stored_by_file or vintage == "*":
        return reader.paths(table, vintage)
    keys = [key for key, manifest in reader.built(agency.file_step).items() if holds_vintage(manifest, vintage)]
    return [path for key in keys for path in reader.paths(table, key)]


def rows_sql(reader: Reader, agency: Agency, view: str, vintage: str = "*") -> str:
    """A query for one of an agency's tables, named as in `LoanTables`: one vintage of it, or all."""
    table: Table = getattr(agency.tables, view)
    paths = _paths(reader, agency, table, vintage)
    if not paths:
        nulls = ", ".join(f"NULL::{column.type} AS {quote(column.name)}" for column in table.columns)
        return f"SELECT {nulls} WHERE false"
    if vintage == "*":
        return f"SELECT * FROM {scan(*paths)}"
    return f"SELECT * FROM {scan(*paths)} WHERE vintage = {int(vintage)}"


def connect_loans(reader: Reader, agency: Agency, vintage: str = "*", *views: str) -> duckdb.DuckDBPyConnection:
    """A connection in bounded memory, with an agency's tables under their neutral names.

    Args:
        reader: A step's inputs, or a home.
        agency: Whose loans.
        vintage: One vintage, or `*` for all.
        views: Which of `originations`, `performance`, `outcomes`, `cohorts` and `sample`. By default the first four.
    """
    connection = connect(reader)
    for view in views or HISTORY_VIEWS:
        connection.execute(f"CREATE VIEW {view} AS {rows_sql(reader, agency, view, vintage)}")
    return connection


def performance_row_groups(reader: Reader, agency: Agency, vintage: str) -> Iterator[RowGroup]:
    """The pieces of a vintage's performance, in order, for work that streams it without SQL."""
    import pyarrow.parquet as pq

    for path in _paths(reader, agency, agency.tables.performance, vintage):
        metadata = pq.read_metadata(path)
        for number in range(metadata.num_row_groups):
            if metadata.row_group(number).column(0).statistics.min == int(vintage):
                yield RowGroup(path, number)
