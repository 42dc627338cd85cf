"""A query's rows as a table, CSV or JSON."""

import csv
import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TextIO

import duckdb

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.pipeline.steps import all_tables
from mortgage_assets.pipeline.views import connect_for_user, tables_in
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.schema import as_text

TABLE_ROWS = 1000


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)


def _rows(result: Any) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(10_000):
        yield from rows


def print_query(home: Home, query: str, form: str, out: TextIO) -> None:
    try:
        with connect_for_user(home, *tables_in(query)) as connection:
            if form == "table":
                if (relation := connection.sql(query)) is not None:
                    relation.show(max_rows=TABLE_ROWS, max_width=100_000, max_col_width=200)
                return
            result = connection.execute(query)
            columns = [column[0] for column in result.description or ()]
            if form == "csv":
                writer = csv.writer(out, lineterminator="\n")
                writer.writerow(map(as_text, columns))
                writer.writerows(
                    [str(v).lower() if isinstance(v, bool) else as_text(v) for v in row] for row in _rows(result)
                )
            else:
                names = [f"{name}_{i}" if name in columns[:i] else name for i, name in enumerate(columns)]
                opening = "["
                for row in _rows(result):
                    out.write(f"{opening}\n{json.dumps(dict(zip(names, map(_plain, row), strict=True)))}")
                    opening = ","
                out.write("[]\n" if opening == "[" else "\n]\n")
    except duckdb.Error as error:
        if unknown := re.search(r'Table with name "?(\w+)"? does not exist', str(error)):
            raise UsageError(f"There is no view '{unknown[1]}'. {nearest(unknown[1], all_tables())}") from None
        raise UsageError(str(error)) from None
