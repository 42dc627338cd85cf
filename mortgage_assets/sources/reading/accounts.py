"""Account for every line that a partition's files hold."""

from collections.abc import Callable, Iterator

import pyarrow as pa

from mortgage_assets.sources.reading.blocks import Field, Tally, read_rows
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.tables import REJECTED_ROWS
from mortgage_assets.warehouse.stage import Stage


class Accounts:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.tallies: list[tuple[Member, Tally]] = []
        self.set_aside = 0
        """Readable rows that belong to another partition or are superseded."""

    def read(self, member: Member, fields: list[Field], finish: Callable[[pa.Table], pa.Table]) -> Iterator[pa.Table]:
        tally = Tally()
        self.tallies.append((member, tally))
        with self.stage.progress(member.size, "B") as bar:
            yield from read_rows(member, fields, tally, finish, bar.update)
        if tally.has_too_many_rejected:
            self.stage.origin = member.name
            sample = [{"line": line, "reason": reason} for line, reason in tally.rejected[:5]]
            self.stage.check("few_rejected_rows", False, tally.describe_rejected(), sample)

    def close(self, kept: int) -> None:
        stage = self.stage
        lines, rejected = sum(t.lines for _, t in self.tallies), sum(len(t.rejected) for _, t in self.tallies)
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
        if stage.facts["is_simulated"] and not all(m.is_simulated for m in members if m.kind != "performance"):
            stage.notes.append("Simulated and real files are mixed, so all results are marked as simulated.")
