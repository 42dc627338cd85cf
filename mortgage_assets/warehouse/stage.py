"""Write, check, then publish: a step's results stay out of sight until every gate has passed."""

import shutil
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import pyarrow.parquet as pq
from tqdm import tqdm

from mortgage_assets.errors import MortgageError
from mortgage_assets.settings import Settings
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.warehouse import gates, publishing
from mortgage_assets.warehouse.catalogue import connect, connect_briefly, scan
from mortgage_assets.warehouse.declared import Guarded, Inputs, UndeclaredRead, declared_values
from mortgage_assets.warehouse.finding import FINDINGS, Finding
from mortgage_assets.warehouse.gates import Check
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.parquet import Rows, parquet_writer
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import EVERY_SETTING, Step
from mortgage_assets.warehouse.storage import digest, file_hash

SMALL_TABLE_ROWS = 50_000
"""Up to here a table is checked on one thread, and in far less memory than DuckDB may use."""


class GateError(MortgageError):
    """A blocking check failed, so nothing was published."""


class Stage:
    """What a step's function is given: its declared inputs and settings, and a private place to write."""

    def __init__(
        self, home: Home, step: Step, key: str, inputs: Inputs | None = None, basis: dict[str, str] | None = None
    ) -> None:
        self._home, self.step, self.key = home, step, key
        self.inputs = inputs or Inputs(home)
        self.basis = basis or {"inputs": ""}
        claim(home)
        self.folder = home.new_scratch(step.name)
        self.checks: list[Check] = []
        self.facts: dict[str, Any] = {}
        """Small JSON values for the manifest. `keep` fills them from a typed result."""
        self.sizes: dict[str, int] = {}
        """Counts for the partition's headline, by what they count: `{"loans": 4000}`."""
        self.notes: list[str] = []
        """Sentences about the input data, for the terminal and the UI."""
        self.summary: list[str] = []
        """Sentences about the results, for the terminal."""
        self.origin = ""
        """The input files' names, for the message of a failed gate."""
        self.staged: dict[Table, Path] = {}
        self._files: dict[str, Path] = {}
        self._findings: list[dict[str, str | None]] = []
        self._proved_unique: set[Table] = set()
        self._started = time.monotonic()

    def __enter__(self) -> "Stage":
        self.folder.mkdir(parents=True)
        return self

    def __exit__(self, *error: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def home(self) -> Home:
        """The whole home, for a step that declares `files` to open them with."""
        if not self.step.files:
            raise UndeclaredRead("files outside the warehouse")
        return self._home

    @property
    def settings(self) -> Settings:
        """The home's settings, as far as the step declares them."""
        return cast(Settings, Guarded(self._home.settings, self.step.settings))

    @property
    def study(self) -> StudySettings:
        """The study's settings, as far as the step declares them."""
        study = self._home.settings.studies[self.key]
        return study if EVERY_SETTING in self.step.settings else cast(StudySettings, Guarded(study, self.step.settings))

    @property
    def declared_settings(self) -> dict[str, Any]:
        return declared_values(self._home, self.step, self.key)

    @property
    def seed(self) -> int:
        return self.settings.seed

    def file(self, name: str) -> Path:
        """Where to write a file that will be published under this name, which starts at the home."""
        return self._files.setdefault(name, self.folder / f"{len(self._files)}-{Path(name).name}")

    def study_file(self, name: str) -> Path:
        return self.file(f"studies/{self.key}/{name}")

    def keep(self, result: Any) -> None:
        """Store a small dataclass in the manifest. Later steps get it back from `Reader.result`."""
        self.facts |= asdict(result)

    def writer(
        self, table: Table, is_bulk: bool = False, leave_out: Collection[str] = ()
    ) -> AbstractContextManager[Callable[[Rows], None]]:
        """Stream rows into a table. The partition's own column is filled in.

        `parquet_writer` describes the options.
        """
        if table not in (*self.step.tables, FINDINGS):
            raise ValueError(f"{self.step.name} does not declare the table {table.name}")
        path = self.staged[table] = self.file(table.file_name(self.key, self.step.name))
        return parquet_writer(path, table, (self.step.family.column, self.key), is_bulk, leave_out)

    def write(self, table: Table, rows: Rows) -> None:
        with self.writer(table) as write:
            write(rows)

    def sort(self, table: Table) -> None:
        """Put a written table in the order of its key. Most arrive in it, which also proves the key unique."""
        if gates.is_ascending(table, self.staged[table]):
            self._proved_unique.add(table)
            return
        draft = self.staged[table].replace(self.folder / f"unsorted-{table.name}.parquet")
        with connect(self.inputs) as connection:
            self.write(table, connection.sql(f"FROM {scan(draft)} ORDER BY {', '.join(table.key)}"))

    def check(self, name: str, passed: bool | None, message: str, sample: list[dict[str, Any]] | None = None) -> None:
        """Record one of the step's gates or warnings. None means that it does not apply, and the message says why.

        A failed gate stops the step at once. A failed warning becomes a note.
        """
        if name not in self.step.gates | self.step.warnings:
            raise ValueError(f"{self.step.name} does not declare the check {name}")
        passed = None if passed is None else bool(passed)
        rows = (sample or [])[: gates.SAMPLE_ROWS]
        self.checks.append(Check(self.step.name, name, passed, message, name in self.step.gates, rows))
        self._stop_at_failed_gate()
        if passed is False:
            self.notes.append(message)

    def find(self, kind: Finding, **values: object) -> None:
        """Record a finding, with the values for its wording and remedy. If it has a rule, that check fails."""
        message = kind.wording.format(**values)
        self._record_rule(kind, False, message)
        self._findings.append(
            {
                "step": self.step.name,
                "severity": kind.severity,
                "code": kind.code,
                "message": message,
                "question": kind.question,
                "effect": kind.effect,
                "remedy": kind.remedy.format(**values) or None,
            }
        )

    def rule_out(self, kind: Finding, evidence: str) -> None:
        """Record that a finding was looked for and is absent, so its check passes."""
        self._record_rule(kind, True, evidence)

    def leave_unevaluated(self, kind: Finding, reason: str) -> None:
        """Record why a finding could not be looked for."""
        self._record_rule(kind, None, reason)

    def _record_rule(self, kind: Finding, passed: bool | None, message: str) -> None:
        if kind not in self.step.findings:
            raise ValueError(f"{self.step.name} does not declare the finding {kind.code}")
        if not kind.rule:
            return
        earlier = next((check for check in self.checks if check.name == kind.code), None)
        if earlier is None:
            self.checks.append(Check(self.step.name, kind.code, passed, message, is_blocking=False))
        elif earlier.passed == passed:
            earlier.message += f" {message}"
        elif passed is False or earlier.passed is None:  # One failure fails the check.
            earlier.passed, earlier.message = passed, message

    def progress(self, total: float | None, unit: str = "step") -> tqdm:
        """A bar on standard error, for work that turns out to be long."""
        return tqdm(
            desc=f"{self.key} {self.step.name}",
            total=total,
            unit=unit,
            unit_scale=unit == "B",
            delay=1,
            leave=False,
            disable=None,
        )

    def _stop_at_failed_gate(self) -> None:
        if failed := [str(check) for check in self.checks if check.is_blocking and check.passed is False]:
            raise GateError((f"{self.origin}: " if self.origin else "") + "\n  ".join(failed))

    def _check_schemas(self, rows: dict[str, int]) -> None:
        is_small = max(rows.values(), default=0) <= SMALL_TABLE_ROWS
        with connect_briefly() if is_small else connect(self.inputs) as connection:
            for asset in self.step.assets:
                mine = [t for t in self.staged if (t.name if t.name in self.step.also else self.step.name) == asset]
                if not mine:
                    continue
                if self.step.family.file_kinds:  # A study may rightly have no declines, or no bins.
                    self.checks.append(Check(asset, "not_empty", rows[asset] > 0, f"it has {rows[asset]:,} rows"))
                unproved = [table for table in mine if table not in self._proved_unique]
                for name, find, tables in (
                    ("types_and_ranges", gates.range_fault, mine),
                    ("unique_key", gates.key_fault, unproved),
                ):
                    faults = (find(connection, table, self.staged[table]) for table in tables)
                    message, sample = next((fault for fault in faults if fault[0]), ("", []))
                    self.checks.append(Check(asset, name, not message, message, sample=sample))
        self._stop_at_failed_gate()

    def publish(self, skipped: str | None = None) -> Manifest:
        """Run the schemas' gates, then swap the files in. A skipped step withdraws what it had published."""
        if skipped:
            self.staged.clear()
            self._files.clear()
        elif self._findings:
            self.write(FINDINGS, self._findings)
        rows = {table.name: pq.read_metadata(path).num_rows for table, path in self.staged.items()}
        self._check_schemas(rows)
        manifest = Manifest(
            self.step.name,
            self.key,
            self.basis,
            built_at=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - self._started, 3),
            skipped=skipped,
            files=list(self._files),
            hashes={name: file_hash(draft) for name, draft in self._files.items()},
            rows=rows,
            checks=[{"asset": c.asset, "name": c.name, "passed": c.passed, "message": c.message} for c in self.checks],
            facts=self.facts,
            notes=self.notes,
            sizes=self.sizes,
            summary=self.summary,
            root=self._home.root,
        )
        manifest.output = digest([skipped, manifest.hashes, manifest.checks, manifest.facts, manifest.notes])
        publishing.refuse_to_replace_users_files(self._home, manifest)
        if self.step.family.is_published_whole:
            manifest.root = publishing.pending_root(self._home, self.step.family, self.key)
        publishing.swap_in(manifest.root, manifest, self._files, self.folder)
        return manifest
