"""Read one year's files into the applications table, never counting a row twice."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mortgage_assets.sources import inventory
from mortgage_assets.sources.hmda import layouts, overlaps
from mortgage_assets.sources.hmda.submission import is_submission
from mortgage_assets.sources.hmda.submitted import Submitted
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS, SUBMITTED_COLUMNS, YearRead
from mortgage_assets.sources.reading.accounts import Accounts
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.stage import Stage

BATCH_ROWS = 1 << 17


def build(stage: Stage) -> None:
    """Write the public rows, the larger files first, and then the submitted records."""
    members = inventory.readable(stage.home, stage.step.family, stage.key)
    members.sort(key=lambda member: (-member.rows[stage.key], -len(member.columns), member.content))
    stage.origin = ", ".join(member.name for member in members)
    public = [member for member in members if not is_submission(member)]
    accounts = Accounts(stage)
    submitted = Submitted(stage, accounts, [member for member in members if is_submission(member)])
    has_submitted = len(submitted.rows) > 0

    tables = _public_rows(stage, accounts, public)
    kept = _write(stage, _with_submitted(tables, submitted) if has_submitted else tables, has_submitted)
    public_rows = kept - len(submitted.rows)
    if len(public) > 1 and (contained := overlaps.contained_files(stage, public_rows)):
        left = _write(stage, _staged_rows_without(stage, contained, public_rows), has_submitted)
        accounts.set_aside += kept - left
        kept = left
    stage.check(overlaps.GATE, True if len(public) > 1 else None, f"Public files read: {len(public)}")
    accounts.close(kept)

    with connect(stage.inputs) as connection:
        counts = f"SELECT count(is_denied), count(*) FILTER (is_denied) FROM {scan(stage.staged[HMDA_APPLICATIONS])}"
        [(decided, denied)] = connection.sql(counts).fetchall()
    stage.keep(YearRead(decided, denied, dict(sorted(submitted.institutions.items()))))
    stage.sizes = {"records": kept, "decided": decided, "denied": denied}
    if not denied:
        stage.notes.append("It has no denials, like an originations-only file, so it cannot support a denial study.")


def _public_rows(stage: Stage, accounts: Accounts, members: list[Member]) -> Iterator[pa.Table]:
    names = [member.name for member in members]
    for member in members:
        # Files of one name in different folders must stay apart in the `file` column.
        shown = member if names.count(member.name) == 1 else replace(member, path=f"{member.content} {member.name}")
        for table in accounts.read(member, layouts.fields(member), partial(layouts.finish, shown)):
            of_year = table if len(member.keys) == 1 else table.filter(pc.field("year") == int(stage.key))
            accounts.set_aside += table.num_rows - of_year.num_rows
            yield of_year


def _with_submitted(public: Iterable[pa.Table], submitted: Submitted) -> Iterator[pa.Table]:
    yield from map(submitted.supersede, public)
    yield submitted.completed()


def _staged_rows_without(stage: Stage, files: list[str], public_rows: int) -> Iterator[pa.Table]:
    draft = stage.staged[HMDA_APPLICATIONS].replace(stage.folder / "all.parquet")
    is_kept = ~pc.field("file").isin(files) | (pc.field("record") > public_rows)
    batches = pq.ParquetFile(draft).iter_batches(BATCH_ROWS)
    return (pa.table(batch).filter(is_kept).drop_columns("record") for batch in batches)


def _write(stage: Stage, tables: Iterable[pa.Table], has_submitted: bool) -> int:
    """Number the rows and stage them. A year of public files stores no confidential columns; views show them null."""
    absent = [] if has_submitted else [column.name for column in SUBMITTED_COLUMNS]
    rows = 0
    with stage.writer(HMDA_APPLICATIONS, is_bulk=True, leave_out=absent) as write:
        for table in tables:
            records = np.arange(rows + 1, rows + len(table) + 1, dtype=np.int32)
            write(table.append_column("record", pa.array(records)))
            rows += table.num_rows
    return rows
