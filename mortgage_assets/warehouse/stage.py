"""Write, check, then publish: a step's results stay out of sight until every gate has passed."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeAlias

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from mortgage_assets.errors import MortgageError
from mortgage_assets.settings import StudySettings
from mortgage_assets.warehouse import gates
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.finding import FINDINGS
from mortgage_assets.warehouse.gates import Check
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest, flush, write_json
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import Step

Rows: TypeAlias = pd.DataFrame | pa.Table | duckdb.DuckDBPyRelation | list[dict[str, Any]]
Severity = Literal["high", "medium", "low", "note"]


class GateError(MortgageError):
    """A blocking check failed, so nothing was published."""


class Stage:
    """What a step's function is given: where to read, and a private place to write."""

    def __init__(self, home: Home, step: Step, key: str, basis: dict[str, str] | None = None) -> None:
        self.home, self.step, self.key = home, step, key
        self.basis = basis or {"inputs": ""}
        self.folder = home.new_scratch(step.name)
        self.checks: list[Check] = []
        self.facts: dict[str, Any] = {}
        """Small JSON values for the manifest and the UI."""
        self.notes: list[str] = []
        """Sentences for the run's summary."""
        self.origin = ""
        """The input files' names, for the message of a failed gate."""
        self.staged: dict[Table, Path] = {}
        self._files: dict[Path, Path] = {}
        self._findings: list[dict[str, Any]] = []
        self._proved_unique: set[Table] = set()
        self._started = time.monotonic()

    def __enter__(self) -> "Stage":
        self.folder.mkdir(parents=True)
        return self

    def __exit__(self, *error: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def study(self) -> StudySettings:
        return self.home.settings.studies[self.key]

    @property
    def seed(self) -> int:
        return self.home.settings.seed

    def file(self, final: Path) -> Path:
        """Where to write a file that will be published at `final`."""
        return self._files.setdefault(final, self.folder / f"{len(self._files)}-{final.name}")

    def study_file(self, name: str) -> Path:
        return self.file(self.home.study_file(self.key, name))

    @contextmanager
    def writer(self, table: Table, is_bulk: bool = False) -> Iterator[Callable[[Rows], None]]:
        """Stream rows into a table. The partition's own column is filled in.

        In bulk, text is taken dictionary-encoded, compression is lighter, and only keys get statistics.
        """
        path = self.staged[table] = self.file(self.home.path(table, self.key, self.step.name))
        schema, options = table.arrow, dict[str, Any](compression="zstd")
        if is_bulk:
            encoded = pa.dictionary(pa.int32(), pa.string())
            schema = pa.schema((f.name, encoded if f.type == pa.string() else f.type) for f in schema)
            options = {
                "use_dictionary": [c.name for c in table.columns if c.type == "VARCHAR"],
                "write_statistics": [self.step.family, *table.key],
                "compression": "lz4",
                "write_batch_size": 1 << 14,
                "max_rows_per_page": 1 << 18,
            }
        with pq.ParquetWriter(path, schema, store_schema=False, **options) as writer:

            def write(rows: Rows) -> None:
                for part in (
                    map(pa.table, rows.to_arrow_reader(1 << 17))
                    if isinstance(rows, duckdb.DuckDBPyRelation)
                    else [rows]
                ):
                    if len(part):
                        writer.write_table(self._typed(schema, part))

            yield write

    def write(self, table: Table, rows: Rows) -> None:
        with self.writer(table) as write:
            write(rows)

    def _typed(self, schema: pa.Schema, rows: Any) -> pa.Table:
        given = pd.DataFrame(rows) if isinstance(rows, list) else rows
        names = set(given.column_names if isinstance(given, pa.Table) else given.columns)
        if odd := (names | {self.step.family}) ^ {*schema.names, self.step.family}:
            raise ValueError(f"{self.step.name} wrote rows with these columns missing or undeclared: {sorted(odd)}")
        columns = []
        for field in schema:
            if field.name not in names:
                columns.append(pa.repeat(pa.scalar(self.key).cast(field.type), len(given)))
                continue
            values = given[field.name] if isinstance(given, pa.Table) else pa.array(given[field.name])
            is_empty = values.null_count == len(values) and values.type != field.type
            columns.append(pa.nulls(len(values), field.type) if is_empty else values.cast(field.type))
        return pa.table(columns, schema=schema)

    def sort(self, table: Table) -> None:
        """Put a written table in the order of its key. Most arrive in it, which also proves the key unique."""
        if gates.is_ascending(table, self.staged[table]):
            self._proved_unique.add(table)
            return
        draft = self.staged[table].replace(self.folder / f"unsorted-{table.name}.parquet")
        with connect(self.home) as connection:
            self.write(table, connection.sql(f"FROM {scan(draft)} ORDER BY {', '.join(table.key)}"))

    def check(
        self,
        name: str,
        passed: bool | None,
        message: str,
        sample: list[dict[str, Any]] | None = None,
        severity: Severity = "medium",
    ) -> None:
        """Record one of the step's declared checks. None means that it does not apply, and the message says why.

        A failed gate stops the step at once. A failed warning becomes a finding of the given severity.
        """
        if name not in self.step.gates | self.step.warnings:
            raise ValueError(f"{self.step.name} does not declare the check {name}")
        passed = None if passed is None else bool(passed)
        rows = (sample or [])[: gates.SAMPLE_ROWS]
        self.checks.append(Check(self.step.name, name, passed, message, name in self.step.gates, rows))
        self._stop_at_failed_gate()
        if passed is False and self.step.family == "study":
            self.finding(severity, name, message)
        elif passed is False:
            self.notes.append(message)

    def finding(self, severity: Severity, code: str, message: str) -> None:
        self._findings.append({"step": self.step.name, "severity": severity, "code": code, "message": message})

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
        with connect(self.home) as connection:
            for asset in self.step.assets:
                mine = [t for t in self.staged if (t.name if t.name in self.step.also else self.step.name) == asset]
                if not mine:
                    continue
                if self.step.family != "study":  # A study may rightly have no declines, or no bins.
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
            files=[final.relative_to(self.home.root).as_posix() for final in self._files],
            rows=rows,
            checks=[{"asset": c.asset, "name": c.name, "passed": c.passed, "message": c.message} for c in self.checks],
            facts=self.facts,
            notes=self.notes,
        )
        # All that can run out of disk comes first; after it there are only renames.
        for final, draft in self._files.items():
            flush(draft)
            final.parent.mkdir(parents=True, exist_ok=True)
        write_json(self.folder / "manifest.json", asdict(manifest))
        record = self.home.manifest_file(self.step.name, self.key)
        old = self.home.manifest(self.step.name, self.key) or replace(manifest, skipped="it is being built")
        write_json(record, asdict(replace(old, basis={}, files=sorted({*old.files, *manifest.files}))))
        for final, draft in self._files.items():
            draft.replace(final)
        for name in set(old.files) - set(manifest.files):
            (self.home.root / name).unlink(missing_ok=True)
        (self.folder / "manifest.json").replace(record)
        return manifest
