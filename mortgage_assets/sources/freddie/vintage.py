"""Read one vintage's files into the originations and performance tables."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mortgage_assets.errors import MortgageError
from mortgage_assets.loans import gates
from mortgage_assets.sources import inventory
from mortgage_assets.sources.freddie import layouts, releases
from mortgage_assets.sources.freddie.releases import Download, among
from mortgage_assets.sources.freddie.tables import FREDDIE_ORIGINATIONS, FREDDIE_PERFORMANCE
from mortgage_assets.sources.reading.accounts import Accounts
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.stage import Stage

MAX_ORPHANS_KEPT = 100_000
"""With files that share no loan, more would only fill the memory."""


def build(stage: Stage) -> None:
    """Read the files that speak for the vintage, and publish both tables together."""
    members = inventory.readable(stage.home, stage.step.family, stage.key)
    members.sort(key=lambda member: (min(member.rows), member.content))
    stage.origin = ", ".join(member.name for member in members)
    if all(member.kind == "performance" for member in members):
        raise MortgageError(
            f"{stage.origin}: no origination file has loans of {stage.key}. Add the one that came with it."
        )
    downloads = [Download(member) for member in members]
    if releases.files_compete(members, stage.key):
        downloads = sorted(releases.choose(members, stage.key), key=lambda d: d.loans[0])
        _note_superseded(stage, members, downloads)

    accounts = Accounts(stage)
    draft = stage.folder / "originations.parquet"
    originations = [d for d in downloads if d.member.kind == "originations"]
    histories = [d for d in downloads if d.member.kind == "performance"]
    kept = _read_originations(stage, accounts, originations, draft)
    loans = releases.of_vintage([d.loans for d in originations], stage.key)
    unreadable = sum(len(tally.rejected) for _, tally in accounts.tallies)
    if histories:
        kept += _read_performance(stage, accounts, histories, loans, unreadable)
        stage.sort(FREDDIE_PERFORMANCE)
        _reconcile_losses(stage)
    _write_originations(stage, draft, loans, originations, histories)
    accounts.close(kept)
    for table, what in ((FREDDIE_ORIGINATIONS, "loans"), (FREDDIE_PERFORMANCE, "performance rows")):
        if table in stage.staged:
            stage.sizes[what] = pq.read_metadata(stage.staged[table]).num_rows
    if any(d.member.layout == "23" for d in histories):
        stage.notes.append(
            "Its performance is from before Release 24, whose delinquency status is offset by one month."
        )


def _note_superseded(stage: Stage, members: list[Member], downloads: list[Download]) -> None:
    if dropped := [m.name for m in members if all(d.member is not m for d in downloads)]:
        stage.notes.append(f"Superseded by fuller or later files: {', '.join(dropped)}.")
    if len({d.is_sample for d in downloads if d.member.kind == "originations"}) > 1:
        stage.notes.append(
            "Some quarters come from the full files and others from the sample, so they weigh unequally."
        )


def _rows(stage: Stage, accounts: Accounts, download: Download) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """The rows that a file supplies to this vintage, each block with its distinct loans."""
    member = download.member
    is_history = member.kind == "performance"
    finish = partial(layouts.finish_performance, member) if is_history else layouts.finish_originations
    for table in accounts.read(member, layouts.fields(member), finish):
        if is_history:
            download.cutoff = max(download.cutoff, pc.max(table["month"]).value)
        column = table["loan_id"].combine_chunks()
        ids = layouts.id_bytes(column.dictionary)
        vintages = layouts.quarters(ids) // 10
        if strays := set(map(str, np.unique(vintages))) - set(member.keys):
            raise MortgageError(f"{member.name} also holds loans of {min(strays)}, but no origination file spans both.")
        is_wanted = among(ids, download.loans) if len(download.loans) else vintages == int(stage.key)
        if not is_wanted.all():
            wanted = table.filter(is_wanted[column.indices.to_numpy()])
            accounts.set_aside += table.num_rows - wanted.num_rows
            table = wanted
        yield table, ids[is_wanted]


def _read_originations(stage: Stage, accounts: Accounts, downloads: list[Download], draft: Path) -> int:
    schema = FREDDIE_ORIGINATIONS.arrow.remove(FREDDIE_ORIGINATIONS.names.index("cutoff_month"))
    kept = 0
    with pq.ParquetWriter(draft, schema) as writer:
        for download in downloads:
            found = []
            for table, ids in _rows(stage, accounts, download):
                writer.write_table(table.select(schema.names).cast(schema))
                found.append(ids)
                kept += table.num_rows
            download.loans = releases.of_vintage(found, stage.key)
    return kept


def _read_performance(
    stage: Stage, accounts: Accounts, downloads: list[Download], loans: np.ndarray, unreadable_originations: int
) -> int:
    kept = 0
    unknown = 0
    orphans: set[bytes] = set()
    with stage.writer(FREDDIE_PERFORMANCE, is_bulk=True) as write:
        for download in downloads:
            found = []
            for table, ids in _rows(stage, accounts, download):
                is_known = among(ids, loans)
                if not is_known.all():
                    if len(orphans) < MAX_ORPHANS_KEPT:
                        orphans.update(ids[~is_known].tolist())
                    known = table.filter(pc.is_in(table["loan_id"], pa.array(ids[is_known].astype(str), pa.string())))
                    accounts.set_aside += table.num_rows - known.num_rows
                    table = known
                write(table)
                found.append(ids[is_known])
                kept += table.num_rows
                unknown += table["months_late"].null_count - (pc.sum(table["is_reo"]).as_py() or 0)
            download.loans = releases.of_vintage(found, stage.key)
            # A loan whose origination line was unreadable takes its history with it.
            if len(orphans) > unreadable_originations:
                _fail_for_orphans(stage, download, orphans)
    gates.pass_with_orphans(stage, len(orphans))
    gates.check_delinquency_is_known(stage, unknown, kept)
    return kept


def _fail_for_orphans(stage: Stage, download: Download, orphans: set[bytes]) -> None:
    message = f"{len(orphans):,} loans of {download.member.name} have no origination"
    if not len(download.loans):
        message = (
            f"{download.member.name} and the origination files share no loan. Freddie Mac's format examples are like "
            "this, and so are files from either side of Release 27, which changed the ids"
        )
    sample = gates.loan_sample([loan.decode() for loan in sorted(orphans)])
    stage.check("performance_has_origination", False, message, sample)


def _write_originations(
    stage: Stage, draft: Path, loans: np.ndarray, originations: list[Download], histories: list[Download]
) -> None:
    """Add each loan's cut-off month, which is that of the performance file that has or should have its rows."""
    cutoff = np.zeros(len(loans), np.int32)
    has_rows = np.zeros(len(loans), bool)
    for download in originations:
        related = [history.cutoff for history in histories if among(history.loans, download.loans).any()]
        cutoff[np.searchsorted(loans, download.loans)] = max(related, default=0)
    for history in histories:
        places = np.searchsorted(loans, history.loans)
        cutoff[places] = history.cutoff
        has_rows[places] = True

    is_mature = np.zeros(len(loans), bool)
    with stage.writer(FREDDIE_ORIGINATIONS) as write:
        for batch in pq.ParquetFile(draft).iter_batches(1 << 17):
            places = np.searchsorted(loans, layouts.id_bytes(batch["loan_id"]))
            months = pa.array(cutoff[places], mask=cutoff[places] == 0).cast(pa.date32())
            write(pa.table(batch).append_column("cutoff_month", months))
            first_payment = batch["first_payment_month"].cast(pa.int32()).to_numpy()
            is_mature[places] = first_payment + gates.MATURE_AFTER_DAYS <= cutoff[places]
    stage.sort(FREDDIE_ORIGINATIONS)
    lacking = loans[is_mature & ~has_rows].astype(str).tolist()
    gates.check_mature_loans_have_performance(stage, lacking, int(is_mature.sum()))
    if histories and (alone := int((cutoff == 0).sum())):
        stage.notes.append(f"{alone:,} loans have no cohort, because no performance file covers them.")


def _reconcile_losses(stage: Stage) -> None:
    with connect(stage.inputs) as connection:
        [(losses, off)] = connection.sql(f"""
            SELECT count(gap), count(*) FILTER (gap > 1) FROM (
                SELECT abs(loss_usd - ({layouts.LOSS_FROM_PARTS})) AS gap
                FROM {scan(stage.staged[FREDDIE_PERFORMANCE])} WHERE loss_usd <> 0)""").fetchall()
    message = f"{off:,} of {losses:,} losses differ from the sum of their parts by over $1."
    stage.check("loss_reconciles", not off if losses else None, message if losses else "no loss has its parts")
