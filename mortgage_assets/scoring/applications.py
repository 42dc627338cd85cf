"""New applications, through the very transformations that the study's own rows went through."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.freddie import layouts as freddie
from mortgage_assets.sources.hmda import layouts as hmda
from mortgage_assets.sources.identify import identify
from mortgage_assets.sources.offered import select_list
from mortgage_assets.sources.reading import blocks, columns
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.table_file import BATCH_ROWS, TableFile
from mortgage_assets.studies.dataset import Study
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.home import Home

_AMOUNTS = ("loan_amount_usd", "income_usd")


def agency_members(path: Path, home: Home) -> list[Member]:
    home.scratch.mkdir(exist_ok=True)
    members, problems, _ = identify(path, home.scratch)
    # A table with the columns of hmda_applications looks like a HMDA file that lacks some.
    for problem in [problem for problem in problems if "lacks the columns" not in problem][:1]:
        raise MortgageError(problem)
    return [member for member in members if member.kind in ("originations", "hmda")]


def source_of(member: Member) -> str:
    return {"modern": "hmda", "historic": "hmda_historic"}.get(member.layout, "freddie")


def read_applications(study: Study, path: Path, home: Home) -> Iterator[tuple[pd.Series, pd.DataFrame]]:
    """Batches of row ids and features, in the file's order."""
    members = agency_members(path, home) if study.source != "table" else []
    file = TableFile(path, [feature.name for feature in study.features])
    done, decimal = 0, "." if members else ""
    for table in _agency_rows(study, members) if members else file.batches():
        decimal = decimal or columns.decimal_mark(
            table, file.delimiter, study.decimal if file.delimiter == ";" else None
        )
        yield prepare(study, table, decimal, done)
        done += len(table)


def _agency_rows(study: Study, members: list[Member]) -> Iterator[pa.Table]:
    for member in members:
        if (source := source_of(member)) != study.source:
            raise MortgageError(
                f"{member.name} is a file of the source {source}, but {study.name} is a {study.source} study."
            )
        fields = (freddie if source == "freddie" else hmda).fields(member)
        # A new application has no action yet.
        fields = [
            replace(f, column=replace(f.column, required=False)) if f.source == "action_taken" else f for f in fields
        ]
        finish = freddie.finish_originations if source == "freddie" else partial(hmda.finish, member)
        tally, waiting = blocks.Tally(), list[pa.Table]()
        for table in blocks.read_rows(member, fields, tally, finish):
            if tally.rejected:
                break
            waiting.append(
                table.cast(pa.schema(f.with_type(pa.string()) if f.type == blocks.TEXT else f for f in table.schema))
            )
            if sum(map(len, waiting)) >= BATCH_ROWS:
                yield pa.concat_tables(waiting)
                waiting = []
        for line, reason in tally.rejected[:1]:
            raise MortgageError(f"{member.name}: line {line} cannot be scored: {reason}.")
        if waiting:
            yield pa.concat_tables(waiting)


def prepare(study: Study, table: pa.Table, decimal: str = ".", rows_before: int = 0) -> tuple[pd.Series, pd.DataFrame]:
    """The row ids and features of a table that has the study's columns, under any letter case and spacing."""
    given = {column_key(name): table[name] for name in table.column_names}
    needed = {feature.name: feature for feature in study.features}
    for feature in study.features:
        if feature.sql and feature.name not in re.findall(r"\w+", feature.sql):  # It is computed from the amounts.
            del needed[feature.name]
            needed = {name: Feature(name, "number", name) for name in _AMOUNTS} | needed
    if missing := [name for name in needed if column_key(name) not in given]:
        raise MortgageError(f"The study {study.name} needs the column{'s' * (len(missing) > 1)} {', '.join(missing)}.")
    X = pd.DataFrame({name: _values(f, given[column_key(name)], decimal, rows_before) for name, f in needed.items()})
    if derived := [feature for feature in study.features if feature.sql]:
        with duckdb.connect() as connection:
            texts = X.astype({f.name: "str" for f in derived if f.kind == "category"})
            computed = connection.from_arrow(pa.table(texts)).project(select_list(derived)).to_arrow_table()
        X[computed.column_names] = computed.to_pandas(strings_to_categorical=True)
    id_column = next((key for key in (column_key(study.id_column or ""), "loan_id", "row_id") if key in given), None)
    numbers = pa.chunked_array([np.arange(rows_before + 1, rows_before + len(X) + 1)])
    return columns.identifiers(given[id_column] if id_column else numbers), X[[f.name for f in study.features]]


def _values(feature: Feature, column: pa.ChunkedArray, decimal: str, rows_before: int) -> np.ndarray | pd.Categorical:
    if feature.kind == "category":
        return columns.categories(column)
    values, is_text = columns.numbers(column, decimal)
    if is_text.any():
        row = int(is_text.argmax())
        raise MortgageError(
            f"Row {rows_before + row + 1} has {column[row].as_py()!r} for {feature.name}, which is no number."
        )
    return np.where(columns.percent_signs(column), values / 100, values) if feature.unit == "share" else values
