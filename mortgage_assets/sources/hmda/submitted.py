"""A year's submitted records, and how they take the place of their lenders' public rows."""

from collections import Counter
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.sources.hmda import submission
from mortgage_assets.sources.hmda.submission import Transmittal
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS, SUBMITTED_COLUMNS
from mortgage_assets.sources.reading.accounts import Accounts
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.stage import Stage

COUNT_GATE = "agrees_with_transmittal_sheet"
_SCHEMA = pa.schema(field for field in HMDA_APPLICATIONS.arrow if field.name != "record")
_FROM_PUBLIC_ROWS = {
    "tract": ["tract_population", "tract_minority_pct", "tract_income_pct"],
    "county": ["msa", "area_income_usd"],
}
"""What a submission lacks, by the place that determines it."""


class Submitted:
    """The records of a year's submission files, held in memory while its public files stream past."""

    def __init__(self, stage: Stage, accounts: Accounts, members: list[Member]) -> None:
        self._stage, self._accounts = stage, accounts
        self.rows = _SCHEMA.empty_table()
        self.institutions: dict[str, str] = {}
        """Names by LEI."""
        self._filed_annually: set[str] = set()
        self._superseded = Counter[str]()
        self._places: list[pd.DataFrame] = []
        sheets = {member.content: submission.transmittal(member) for member in members}

        def precedence(member: Member) -> tuple[bool, float, str]:
            sheet = sheets[member.content]
            return bool(sheet and sheet.is_annual), member.modified, member.content

        counted = []
        for member in sorted(members, key=precedence, reverse=True):
            sheet = sheets[member.content]
            self._add(member, sheet, self._read(member, sheet))
            if sheet:
                counted.append(f"{member.name} has its {sheet.records:,} records")
        stage.check(COUNT_GATE, True if counted else None, "; ".join(counted) or "no file has a transmittal sheet")
        self._counties = pc.unique(self.rows["county"]).drop_null()

    def _read(self, member: Member, sheet: Transmittal | None) -> pa.Table:
        with submission.as_text(member) as readable:
            fields = submission.fields(member, sheet)
            tables = self._accounts.read(readable, fields, partial(submission.finish, member))
            rows = pa.concat_tables([_SCHEMA.empty_table(), *(table.cast(_SCHEMA) for table in tables)])
        _, tally = self._accounts.tallies[-1]
        if sheet and sheet.records != tally.lines:
            self._stage.origin = member.name
            message = f"its transmittal sheet says {sheet.records:,} records, but it has {tally.lines:,}"
            self._stage.check(COUNT_GATE, False, f"{message}. Export the whole file again")
        of_year = rows.filter(pc.field("year") == int(self._stage.key))
        self._accounts.set_aside += len(rows) - len(of_year)
        return of_year

    def _add(self, member: Member, sheet: Transmittal | None, rows: pa.Table) -> None:
        """A lender's newest annual filing is all of its year. Other files add the loans that are not yet there."""
        is_covered = pc.or_(
            pc.is_in(rows["lender"], pa.array(self._filed_annually, pa.string())),
            pc.is_in(_loan_keys(rows), _loan_keys(self.rows).combine_chunks(), skip_nulls=True),
        )
        new = rows.filter(pc.invert(is_covered))
        if covered := len(rows) - len(new):
            self._accounts.set_aside += covered
            self._stage.notes.append(
                f"{member.name}: {covered:,} of its {len(rows):,} records are left out, because an annual or newer "
                "submission file of the same lender covers them."
            )
        if len(new) and not (sheet and sheet.is_annual):
            why = "is a quarterly filing" if sheet else "has no transmittal sheet"
            self._stage.notes.append(f"{member.name} {why}, so it may not hold the whole year.")
        for lei in pc.unique(new["lender"]).drop_null().to_pylist():
            self.institutions[lei] = self.institutions.get(lei) or (sheet.institution if sheet else "")
            if sheet and sheet.is_annual:
                self._filed_annually.add(lei)
        self.rows = pa.concat_tables([self.rows, new])

    def supersede(self, public: pa.Table) -> pa.Table:
        """Public rows without those of the submitting lenders, and with the confidential columns as nulls."""
        nearby = public.filter(pc.is_in(public["county"].cast(pa.string()), self._counties))
        names = [name for place, facts in _FROM_PUBLIC_ROWS.items() for name in (place, *facts)]
        places = nearby.select(names).cast(pa.schema(map(_SCHEMA.field, names)))
        self._places.append(places.to_pandas().drop_duplicates())
        lenders = public["lender"].cast(pa.string())
        is_superseded = pc.is_in(lenders, pa.array(list(self.institutions), pa.string()))
        self._superseded.update(lenders.filter(is_superseded).to_pylist())
        kept = public.filter(pc.invert(is_superseded))
        self._accounts.set_aside += len(public) - len(kept)
        for column in SUBMITTED_COLUMNS:
            kept = kept.append_column(column.name, pa.nulls(len(kept)))
        return kept

    def completed(self) -> pa.Table:
        """The submitted records, with what the public rows that have passed say of their tracts and counties."""
        rows = self.rows
        places = pd.concat(self._places) if self._places else _SCHEMA.empty_table().to_pandas()
        for place, facts in _FROM_PUBLIC_ROWS.items():
            known = places.groupby(place)[facts].first().reindex(rows[place].to_pandas())
            for name in facts:
                values = pa.array(known[name], _SCHEMA.field(name).type, from_pandas=True)
                rows = rows.set_column(rows.column_names.index(name), name, values)
        submitted = Counter(rows["lender"].to_pylist())
        for lei, public in sorted(self._superseded.items()):
            self._stage.notes.append(
                f"The {submitted[lei]:,} submitted records of {lei} replace its {public:,} public rows."
            )
        if unplaced := rows["tract_population"].null_count - rows["tract"].null_count:
            self._stage.notes.append(
                f"{unplaced:,} of {len(rows):,} submitted records lack tract demographics, which come from public rows "
                f"of the same tract and year. `mortgage fetch hmda --year {self._stage.key}` gets them, with "
                "--state for one state."
            )
        return rows


def _loan_keys(rows: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(rows["lender"], rows["loan_id"], " ")
