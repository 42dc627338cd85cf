"""Read one acquisition quarter's files into the originations and performance tables."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mortgage_assets.errors import MortgageError
from mortgage_assets.loans import gates
from mortgage_assets.sources import inventory
from mortgage_assets.sources.fannie import (
    ACQUISITION_FILE,
    PERFORMANCE_FILE,
    TABLES,
    layouts,
    originations,
    reading,
    releases,
)
from mortgage_assets.sources.fannie.releases import NO_LOANS
from mortgage_assets.sources.reading.accounts import Accounts
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.stage import Stage

ROW_GROUP_ROWS = 1 << 16


class RowsByVintage:
    """Gathers performance rows so that each row group holds one vintage, and a vintage reads only its own."""

    def __init__(self, write: Callable[[pa.Table], None]) -> None:
        self._write = write
        self._waiting: dict[int, list[pa.Table]] = defaultdict(list)
        self.rows = 0
        self.without_status = 0

    def add(self, vintage: int, rows: pa.Table) -> None:
        self.rows += len(rows)
        # A closing row seldom has a status, and needs none.
        self.without_status += pc.sum(pc.and_(rows["months_late"].is_null(), rows["exit_code"].is_null())).as_py()
        self._waiting[vintage].append(rows)
        if sum(map(len, self._waiting[vintage])) >= ROW_GROUP_ROWS:
            self._flush(vintage)

    def _flush(self, vintage: int) -> None:
        self._write(pa.concat_tables(self._waiting.pop(vintage)).unify_dictionaries().combine_chunks())

    def close(self) -> None:
        for vintage in sorted(self._waiting):
            self._flush(vintage)


@dataclass
class History:
    """What one file with histories has supplied."""

    member: Member
    draft: Path
    """The originations of its loans."""
    loans: np.ndarray = field(default_factory=lambda: NO_LOANS)
    last_month: int = 0
    """In days since 1970."""
    orphans: list[str] = field(default_factory=list)


def build(stage: Stage) -> None:
    """Parse each of the quarter's files once."""
    members = sorted(inventory.readable(stage.home, stage.step.family, stage.key), key=lambda member: member.content)
    stage.origin = ", ".join(member.name for member in members)
    acquisitions = [member for member in members if member.kind == ACQUISITION_FILE]
    choice = releases.choose([member for member in members if member.kind != ACQUISITION_FILE])
    if choice.superseded:
        stage.notes.append(f"Superseded by fuller or later files: {', '.join(m.name for m in choice.superseded)}.")

    accounts = Accounts(stage)
    acquired = _read_acquisitions(accounts, acquisitions)
    unreadable = sum(len(tally.rejected) for _, tally in accounts.tallies)
    if not len(acquired.ids) and any(member.kind == PERFORMANCE_FILE for member, _ in choice.left_out):
        raise MortgageError(f"{stage.origin}: the acquisition file that came with this performance file is missing.")

    histories: list[History] = []
    rows = 0
    if choice.left_out:
        with stage.writer(TABLES.performance, is_bulk=True) as write:
            writer = RowsByVintage(write)
            for member, left_out in choice.left_out:
                reader = reading.HistoryReader(member, acquired, left_out)
                histories.append(_read_history(stage, accounts, reader, writer))
                _check_orphans(stage, histories[-1], unreadable)
            writer.close()
        rows = writer.rows
        stage.check("one_row_a_month", True, "no loan has a month twice")
        gates.pass_with_orphans(stage, sum(len(history.orphans) for history in histories))
        gates.check_delinquency_is_known(stage, writer.without_status, rows)

    without_history = _loans_without_history(stage, acquired, histories, choice.superseded_loans)
    _write_originations(stage, histories, without_history)
    from_pairs = sum(len(history.loans) for history in histories if history.member.kind == PERFORMANCE_FILE)
    accounts.set_aside += len(acquired.ids) - from_pairs - len(without_history)
    accounts.close(rows + from_pairs + len(without_history))
    _count(stage, rows)


def _read_acquisitions(accounts: Accounts, members: list[Member]) -> reading.Acquired:
    """The loans of the acquisition files. Where two have a loan, the newer file speaks for it."""
    loans = originations.SCHEMA.empty_table()
    for member in sorted(members, key=lambda member: member.modified, reverse=True):
        with accounts.reading(member) as (tally, advance):
            found = pa.concat_tables([loans.slice(0, 0), *reading.read_acquisitions(member, tally, advance)])
        ids, times = np.unique(layouts.id_numbers(found["loan_id"]), return_counts=True)
        if (times > 1).any():
            raise MortgageError(f"{member.name} has the loan {ids[times > 1][0]:012d} on more than one line.")
        new = found.filter(pc.invert(pc.is_in(found["loan_id"], loans["loan_id"])))
        accounts.set_aside += len(found) - len(new)
        loans = pa.concat_tables([loans, new])
    return reading.Acquired(loans)


def _read_history(stage: Stage, accounts: Accounts, reader: reading.HistoryReader, writer: RowsByVintage) -> History:
    member = reader.member
    history = History(member, stage.folder / f"loans-{len(accounts.tallies)}.parquet")
    ids = [NO_LOANS]
    with accounts.reading(member) as (tally, advance), pq.ParquetWriter(history.draft, originations.SCHEMA) as draft:
        for batch in reader.batches(tally, advance):
            if batch.repeated:
                message = f"{member.name} has two rows for one month of a loan"
                stage.check("one_row_a_month", False, message, gates.loan_sample(batch.repeated))
            ids.append(layouts.id_numbers(batch.loans["loan_id"]))
            _check_together(stage, member, ids[-2:])  # A file that is sorted by month need not be read to its end.
            draft.write_table(batch.loans)
            for vintage, rows in batch.rows.items():
                writer.add(vintage, rows)
            history.last_month = max(history.last_month, batch.last_month)
            history.orphans += batch.orphans
            accounts.set_aside += batch.set_aside
    _check_together(stage, member, ids)
    history.loans = np.concatenate(ids)
    return history


def _check_together(stage: Stage, member: Member, ids_by_block: list[np.ndarray]) -> None:
    ids, blocks = np.unique(np.concatenate(ids_by_block), return_counts=True)
    if scattered := [f"{loan:012d}" for loan in ids[blocks > 1][:5]]:
        message = f"the rows of a loan are far apart in {member.name}. Use it as downloaded, or sort it by loan id"
        stage.check("one_row_a_month", False, message, gates.loan_sample(scattered))


def _check_orphans(stage: Stage, history: History, unreadable_originations: int) -> None:
    """A loan whose acquisition line was unreadable takes its history with it. Any other orphan is a wrong pairing."""
    if len(history.orphans) > unreadable_originations:
        message = f"{len(history.orphans):,} loans of {history.member.name} are in no acquisition file"
        stage.check("performance_has_origination", False, message, gates.loan_sample(history.orphans))


def _loans_without_history(
    stage: Stage, acquired: reading.Acquired, histories: list[History], superseded: np.ndarray
) -> pa.Table:
    """Acquired loans that have no performance rows, with the cut-off of the file that should have had them."""
    has_history = np.isin(acquired.ids, np.concatenate([superseded, *(history.loans for history in histories)]))
    loans = acquired.loans.filter(~has_history)
    last_month = max((h.last_month for h in histories if h.member.kind == PERFORMANCE_FILE), default=0)
    first_payment = acquired.loans["first_payment_month"].cast(pa.int32()).to_numpy()
    is_mature = first_payment + gates.MATURE_AFTER_DAYS <= last_month
    lacking = acquired.loans["loan_id"].filter(is_mature & ~has_history).to_pylist()
    gates.check_mature_loans_have_performance(stage, lacking, int(is_mature.sum()))
    if histories and len(loans) and not last_month:
        stage.notes.append(f"{len(loans):,} loans have no cohort, because no performance file covers them.")
    return _with_cutoff(loans, last_month)


def _with_cutoff(loans: pa.Table, last_month: int) -> pa.Table:
    return loans.append_column("cutoff_month", pa.repeat(pa.scalar(last_month or None, pa.date32()), len(loans)))


def _write_originations(stage: Stage, histories: list[History], without_history: pa.Table) -> None:
    with stage.writer(TABLES.originations) as write:
        for history in histories:
            for loans in pq.ParquetFile(history.draft).iter_batches(1 << 17):
                write(_with_cutoff(pa.table(loans), history.last_month))
        write(without_history)
    stage.sort(TABLES.originations)


def _count(stage: Stage, performance_rows: int) -> None:
    """Record the loans of each vintage, by which a vintage finds its quarters."""
    with connect(stage.inputs) as connection:
        query = (
            f"SELECT vintage::VARCHAR, count(*) FROM {scan(stage.staged[TABLES.originations])} GROUP BY 1 ORDER BY 1"
        )
        loans = Counter(dict(connection.sql(query).fetchall()))
    stage.facts["vintages"] = dict(loans)
    stage.sizes["loans"] = loans.total()
    if performance_rows:
        stage.sizes["performance rows"] = performance_rows
