"""Read one year's files into the applications table, never counting a row twice."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mortgage_assets.sources import inventory
from mortgage_assets.sources.hmda import layouts
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.sources.reading.accounts import Accounts
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.stage import Stage

# What every layout of an era carries, and a re-save leaves alone.
CONTENT = """lender, action_taken, loan_amount_usd, income_usd, loan_type, purpose, occupancy, lien, property_type,
    state, county, tract, race, ethnicity, sex, has_co_applicant, purchaser_type, preapproval, dti_band, age_band,
    property_value_usd, term_months, is_open_end, round(interest_rate_pct, 3), round(cltv_pct, 3)"""
CONTAINED_SHARE = 0.99


def build(stage: Stage) -> None:
    members = inventory.readable(stage.home, stage.step.family, stage.key)
    members.sort(key=lambda m: (-m.rows[stage.key], -len(m.columns), m.content))
    stage.origin = ", ".join(member.name for member in members)
    accounts = Accounts(stage)
    kept = _write(stage, _rows(stage, accounts, members))
    if len(members) > 1 and (contained := _contained_files(stage)):
        draft = stage.staged[HMDA_APPLICATIONS].replace(stage.folder / "all.parquet")
        with pq.ParquetFile(draft) as file:
            tables = (pa.table(batch).drop_columns("record") for batch in file.iter_batches(1 << 17))
            left = _write(stage, (table.filter(~pc.field("file").isin(contained)) for table in tables))
        accounts.set_aside += kept - left
        kept = left
    stage.check("files_do_not_overlap", True if len(members) > 1 else None, f"{len(members)} files were read")
    accounts.close(kept)
    with connect(stage.inputs) as connection:
        counts = f"SELECT count(is_denied), count(*) FILTER (is_denied) FROM {scan(stage.staged[HMDA_APPLICATIONS])}"
        [(stage.facts["decided"], stage.facts["denied"])] = connection.sql(counts).fetchall()
    stage.sizes = {"records": kept, "decided": stage.facts["decided"], "denied": stage.facts["denied"]}
    if not stage.facts["denied"]:
        stage.notes.append("It has no denials, like an originations-only file, so it cannot support a denial study.")


def _rows(stage: Stage, accounts: Accounts, members: list[Member]) -> Iterator[pa.Table]:
    names = [member.name for member in members]
    for member in members:
        # Files of one name in different folders must stay apart in the `file` column.
        shown = member if names.count(member.name) == 1 else replace(member, path=f"{member.content} {member.name}")
        for table in accounts.read(member, layouts.fields(member), partial(layouts.finish, shown)):
            of_year = table if len(member.keys) == 1 else table.filter(pc.field("year") == int(stage.key))
            accounts.set_aside += table.num_rows - of_year.num_rows
            yield of_year


def _write(stage: Stage, tables: Iterable[pa.Table]) -> int:
    rows = 0
    with stage.writer(HMDA_APPLICATIONS, is_bulk=True) as write:
        for table in tables:
            write(table.append_column("record", pa.array(np.arange(rows + 1, rows + len(table) + 1, dtype=np.int32))))
            rows += table.num_rows
    return rows


def _contained_files(stage: Stage) -> list[str]:
    """Files whose rows a larger file has too. A partial overlap fails the gate."""
    with connect(stage.inputs) as connection:
        rows = scan(stage.staged[HMDA_APPLICATIONS])
        connection.execute(f"""
            CREATE TABLE files AS SELECT file, min(record) AS place, count(*) AS size FROM {rows} GROUP BY file;
            CREATE TABLE copies AS
            SELECT place, hash({CONTENT}) AS content, count(*)::INTEGER AS n FROM {rows} JOIN files USING (file)
            GROUP BY ALL""")
        pairs = connection.sql("""
            WITH repeated AS (FROM copies WHERE content IN (SELECT content FROM copies
                GROUP BY ALL HAVING count(*) > 1)),
            shared AS (
                SELECT a.place AS larger, b.place AS smaller, sum(least(a.n, b.n)) AS common
                FROM repeated a JOIN repeated b ON a.content = b.content AND a.place < b.place GROUP BY ALL)
            SELECT a.file, b.file, common, b.size, (SELECT sum(n - 1) FROM copies WHERE place = smaller)
            FROM shared JOIN files a ON a.place = larger JOIN files b ON b.place = smaller
            ORDER BY larger, smaller""").fetchall()
    contained: list[str] = []
    for larger, smaller, common, size, _ in pairs:
        if common >= CONTAINED_SHARE * size and larger not in contained and smaller not in contained:
            contained.append(smaller)
            stage.notes.append(f"{smaller} is left out: {larger} has {common:,} of its {size:,} rows.")
    for larger, smaller, common, size, twins in pairs:
        if larger in contained or smaller in contained:
            continue
        message = f"{larger} and {smaller} have {common:,} rows in common"
        # Different applications can look alike, about as often across two files as within one.
        if common > min(0.005 * size, 3 * twins + 2):
            stage.check(
                "files_do_not_overlap", False, f"{message}, and neither has all. Drop one with `mortgage remove`"
            )
        stage.notes.append(f"{message}, no more than look alike by chance; they are kept.")
    return contained
