"""Read Fannie Mae's files in blocks of whole loans.

The single file repeats a loan's origination fields on every row. Those are parsed on three of its rows only, which
more than halves the work.
"""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.sources.fannie import SINGLE_FILE, layouts, originations, performance
from mortgage_assets.sources.fannie.recognition import HARP
from mortgage_assets.sources.reading import blocks, lines
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.parsing import BlockParser, ParsedBlock

SINGLE_BLOCK_BYTES = 32 << 20
"""Its lines are four times as long as other files', and each block has a fixed cost for each field."""
CORE_FIELDS = ("borrower_score", "ltv_pct", *originations.REQUIRED)
"""Nearly every loan has these, so where three rows lack one, it is worth looking through all of the loan's."""
Advance = Callable[[int], object]


@dataclass
class Batch:
    """Some whole loans."""

    loans: pa.Table
    """Their originations."""
    rows: dict[int, pa.Table]
    """Their performance, by vintage."""
    last_month: int
    repeated: list[str]
    """Loans with two rows for one month."""
    orphans: list[str]
    """Loans that no acquisition file has."""
    set_aside: int
    """The rows of orphans, and of loans that another file supplies."""


def _loan_of_line(member: Member, line: bytes) -> str | None:
    fields = next(
        csv.reader([line.decode(errors="replace").replace("\r", "").rstrip("\n")], delimiter=member.delimiter)
    )
    try:
        return layouts.loan_id(fields[member.columns.index("loan_id")].strip())
    except (IndexError, ValueError):
        return None


def _loans_of(rows: pa.Table) -> tuple[pa.Array, np.ndarray]:
    """The distinct loan ids, and each row's place among them."""
    column = rows["loan_id"].combine_chunks()
    return column.dictionary, column.indices.to_numpy()


def read_acquisitions(member: Member, tally: blocks.Tally, advance: Advance = int) -> Iterator[pa.Table]:
    """The originations in an acquisition file of the older pair."""
    parse = BlockParser(member, layouts.ORIGINATION_FIELDS)

    def work(block: np.ndarray) -> tuple[ParsedBlock, pa.Table]:
        parsed = parse(block)
        parsed.reject(originations.lacking(parsed.table))
        return parsed, originations.to_shared(blocks.with_plain_text(parsed.table), member.key == HARP)

    return blocks.map_blocks(member, lines.line_blocks(member, blocks.BLOCK_BYTES, advance), work, tally)


class Acquired:
    """The loans of a quarter's acquisition files, to look up by id."""

    def __init__(self, loans: pa.Table) -> None:
        self.loans = loans.sort_by("loan_id").combine_chunks()
        self.ids = layouts.id_numbers(self.loans["loan_id"])

    def find(self, rows: pa.Table) -> pa.Table:
        """The originations of these rows' loans, with the metropolitan area that only the rows have."""
        distinct, loan = _loans_of(rows)
        ids = layouts.id_numbers(distinct)
        row_with_area = np.full(len(ids), -1)
        known = np.flatnonzero(rows["msa"].is_valid().to_numpy())
        row_with_area[loan[known]] = known
        area = rows["msa"].take(pa.array(row_with_area, mask=row_with_area < 0)).cast(pa.string())

        places = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        is_found = self.ids[places] == ids
        loans = self.loans.take(places[is_found])
        return loans.set_column(loans.column_names.index("msa"), "msa", area.filter(is_found))


class HistoryReader:
    """Reads a single file, or a performance file with the loans of its acquisition file.

    Args:
        member: The file.
        acquired: The quarter's acquisition files, which a single file does not need.
        left_out: Loans that another file supplies.
    """

    def __init__(self, member: Member, acquired: Acquired | None = None, left_out: np.ndarray | None = None) -> None:
        self.member = member
        self.is_single = member.kind == SINGLE_FILE
        self.acquired = acquired
        self.left_out = np.array([], np.int64) if left_out is None else left_out
        fields = layouts.PERFORMANCE_FIELDS if self.is_single else layouts.PAIR_PERFORMANCE_FIELDS
        self._parse_rows = BlockParser(member, fields)
        self._parse_loans = BlockParser(member, layouts.ORIGINATION_FIELDS)

    def batches(self, tally: blocks.Tally, advance: Advance = int) -> Iterator[Batch]:
        size = SINGLE_BLOCK_BYTES if self.is_single else blocks.BLOCK_BYTES
        whole_loans = lines.line_blocks(self.member, size, advance, partial(_loan_of_line, self.member))
        return filter(None, blocks.map_blocks(self.member, whole_loans, self._work, tally))

    def _work(self, block: np.ndarray) -> tuple[ParsedBlock, Batch | None]:
        parsed = self._parse_rows(block)
        if not len(parsed.table):
            return parsed, None
        if self.is_single:
            loans = self._originations_in(block, parsed)
        else:
            assert self.acquired is not None
            loans = self.acquired.find(parsed.table)
        return parsed, self._batch(parsed.table, loans) if len(parsed.table) else None

    def _originations_in(self, block: np.ndarray, parsed: ParsedBlock) -> pa.Table:
        """Each loan's origination. A loan whose origination is unreadable has all its lines rejected."""
        ids, loan = _loans_of(parsed.table)
        in_time = np.lexsort((parsed.table["month"].cast(pa.int32()).to_numpy(), loan))
        firsts = np.flatnonzero(np.diff(loan[in_time], prepend=-1))
        lasts = np.append(firsts[1:], len(loan)) - 1
        # Some fields start in a later release, some end in one, and a closing row lacks others.
        is_chosen = np.zeros(len(loan), bool)
        is_chosen[np.concatenate([firsts, np.maximum(firsts, lasts - 1), lasts])] = True
        loans, faults = self._parse_originations(block, parsed, in_time[is_chosen])

        has_gap = np.any([loans[name].is_null().to_numpy() for name in CORE_FIELDS], axis=0)
        if has_gap.any():
            with_gap = pc.index_in(loans["loan_id"].filter(has_gap), ids).to_numpy()
            loans, faults = self._parse_originations(
                block, parsed, in_time[is_chosen | np.isin(loan[in_time], with_gap)]
            )

        places = pc.index_in(loans["loan_id"], ids).to_numpy()
        faults = {int(places[row]): reason for row, reason in originations.lacking(loans).items()} | faults
        if faults:
            parsed.reject({row: faults[loan[row]] for row in np.flatnonzero(np.isin(loan, list(faults))).tolist()})
            loans = loans.filter(~np.isin(places, list(faults)))
        return originations.to_shared(loans, self.member.key == HARP)

    def _parse_originations(
        self, block: np.ndarray, parsed: ParsedBlock, rows: np.ndarray
    ) -> tuple[pa.Table, dict[int, str]]:
        """The origination fields of these rows, merged by loan, and what is wrong with each loan that has a fault."""
        chosen = parsed.row_lines[rows]
        ends = parsed.line_ends[chosen] + 1
        starts = np.where(chosen > 0, parsed.line_ends[chosen - 1] + 1, 0)
        found = self._parse_loans(np.concatenate([block[start:end] for start, end in zip(starts, ends, strict=True)]))
        _, loan = _loans_of(parsed.table)
        faults = {int(loan[rows[line]]): reason for line, reason in found.rejected}
        return originations.last_known(blocks.with_plain_text(found.table)), faults

    def _batch(self, rows: pa.Table, loans: pa.Table) -> Batch:
        last_month = pc.max(rows["month"]).value
        ids, loan = _loans_of(rows)
        is_left_out = np.isin(layouts.id_numbers(ids), self.left_out)
        is_orphan = ~pc.is_in(ids, loans["loan_id"]).to_numpy(zero_copy_only=False) & ~is_left_out
        orphans = ids.filter(is_orphan).to_pylist()
        is_wanted = ~is_left_out & ~is_orphan
        kept = rows if is_wanted.all() else rows.filter(is_wanted[loan])
        loans = loans.take(pc.index_in(ids, loans["loan_id"]))
        if not len(kept):
            return Batch(loans.slice(0, 0), {}, last_month, [], orphans, len(rows))

        histories = performance.Histories(kept, loans)
        repeated = histories.rows["loan_id"].take(histories.repeated_rows).to_pylist()
        shared = performance.to_shared(histories)
        loans = loans.filter(is_wanted)
        vintages = pc.unique(loans["vintage"]).to_pylist()
        by_vintage = {vintage: shared.filter(pc.equal(shared["vintage"], vintage)) for vintage in vintages}
        return Batch(loans, by_vintage, last_month, repeated, orphans, len(rows) - len(kept))
