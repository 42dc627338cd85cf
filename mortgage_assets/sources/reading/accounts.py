"""Account for every line that a partition's files hold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from mortgage_assets.sources.reading.blocks import Field, Tally, read_rows
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.tables import REJECTED_ROWS
from mortgage_assets.warehouse.stage import Stage


class Accounts:
    """The lines of every file that one step reads."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.tallies: list[tuple[Member, Tally]] = []
        self.set_aside = 0
        """Readable rows that belong to another partition or are superseded."""

    def read(self, member: Member, fields: list[Field], finish: Callable[[pa.Table], pa.Table]) -> Iterator[pa.Table]:
        """A file's rows, a block at a time."""
        with self.reading(member) as (tally, advance):
            yield from read_rows(member, fields, tally, finish, advance)

    @contextmanager
    def reading(self, member: Member) -> Iterator[tuple[Tally, Callable[[int], object]]]:
        """A file's tally and its progress bar. Too many unreadable lines then fail the gate."""
        tally = Tally()
        self.tallies.append((member, tally))
        with self.stage.progress(member.size, "B") as bar:
            yield tally, bar.update
        if tally.has_too_many_rejected:
            self.stage.origin = member.name
            sample = [{"line": line, "reason": reason} for line, reason in tally.rejected[:5]]
            self.stage.check("few_rejected_rows", False, tally.describe_rejected(), sample)

    def close(self, kept: int) -> None:
        """Check that the lines add up, list the unreadable ones, and record the files in the manifest."""
        stage = self.stage
        lines = sum(tally.lines for _, tally in self.tallies)
        rejected = sum(len(tally.rejected) for _, tally in self.tallies)
        stage.check("few_rejected_rows", True, f"{rejected:,} of {lines:,} lines are unreadable")
        stage.check(
            "rows_accounted_for",
            lines == kept + self.set_aside + rejected,
            f"{lines:,} lines read: {kept:,} kept, {self.set_aside:,} superseded or of other periods, "
            f"{rejected:,} rejected",
        )
        # A file with several periods is read once for each; its first keeps the unreadable lines.
        listed = [
            {"file": member.name, "line": line, "reason": reason}
            for member, tally in self.tallies
            if member.keys[0] == stage.key
            for line, reason in tally.rejected
        ]
        if listed:
            stage.write(REJECTED_ROWS, listed)
            stage.notes.append(f"{len(listed):,} unreadable lines are listed in rejected_rows.")
        members = [member for member, _ in self.tallies]
        stage.facts |= {
            "inputs": {member.name: member.content for member in members},
            "is_simulated": any(member.is_simulated for member in members),
        }
        # A performance file names no seller, so it cannot show that it is simulated.
        has_real_files = any(not m.is_simulated and not m.kind.endswith("performance") for m in members)
        if stage.facts["is_simulated"] and has_real_files:
            stage.notes.append("Simulated and real files are mixed, so all results are marked as simulated.")
