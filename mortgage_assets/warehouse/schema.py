"""A table is declared once. The declaration gives its Arrow types, its gates, its view and its dictionary entry."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

ARROW_TYPES = {
    "VARCHAR": "string",
    "TINYINT": "int8",
    "SMALLINT": "int16",
    "INTEGER": "int32",
    "BIGINT": "int64",
    "FLOAT": "float32",
    "DOUBLE": "float64",
    "BOOLEAN": "bool",
    "DATE": "date32",
}
FORMULA_START = r"^[=+\-@\t\r]"
"""Text that starts so is run by a spreadsheet, unless an apostrophe is put before it."""


@dataclass(frozen=True)
class Column:
    type: str
    name: str
    doc: str
    low: float | None = None
    high: float | None = None
    values: tuple[str | int, ...] = ()
    required: bool = False


text = partial(Column, "VARCHAR")
tiny = partial(Column, "TINYINT")
small = partial(Column, "SMALLINT")
integer = partial(Column, "INTEGER")
count = partial(Column, "BIGINT")
number = partial(Column, "DOUBLE")
flag = partial(Column, "BOOLEAN")
date = partial(Column, "DATE")

STUDY = text("study", "The study's name", required=True)
VINTAGE = small("vintage", "Origination year, from the loan id", required=True)
YEAR = small("year", "HMDA activity year", required=True)
MODEL = text("model", "The model's name; `own` is the user's own score", required=True)
ROW_ID = text("row_id", "The loan id, the table's id, or the row's number", required=True)


@dataclass(frozen=True)
class Table:
    """One Parquet file per partition, and one view over them all."""

    name: str
    row: str
    """What one row is."""
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    """Columns that no two rows of a partition share."""
    is_shared: bool = False
    """Several steps write to it, each a file of its own."""
    query: str = ""
    """Set if nothing is stored: the view is this query on other tables."""
    parameters: str = ""
    """Set if the query is a table macro."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def file_name(self, key: str, step: str = "") -> str:
        """Where a partition is kept, from the home."""
        return (
            f"warehouse/{self.name}/{key}.{step}.parquet" if self.is_shared else f"warehouse/{self.name}/{key}.parquet"
        )

    @cached_property
    def arrow(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema((column.name, pa.type_for_alias(ARROW_TYPES[column.type])) for column in self.columns)


def as_text(value: object) -> object:
    """A cell for a CSV file, which a spreadsheet will not run."""
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA_START, value) else value


def quote(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """A value as an SQL string, for the places that take no parameter."""
    return "'" + str(value).replace("'", "''") + "'"
