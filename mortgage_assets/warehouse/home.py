"""The folder that holds a user's settings, data and results."""

from __future__ import annotations

import os
import platform
import shutil
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.warehouse.manifest import Manifest, read_json
from mortgage_assets.warehouse.schema import Table

if TYPE_CHECKING:
    import pandas as pd
    from filelock import BaseFileLock

    from mortgage_assets.settings import Settings


class Home:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(root or os.environ.get("MORTGAGE_HOME") or "data").expanduser().resolve()
        self.settings_file = self.root / "mortgage.toml"
        self.raw = self.root / "raw"
        self.reports = self.root / "reports"
        self.catalogue = self.root / "warehouse.duckdb"
        self.scratch = self.root / "scratch"

    @cached_property
    def settings(self) -> Settings:
        from mortgage_assets.settings import parse_settings

        return parse_settings(self.settings_text(), self.settings_file)

    def settings_text(self) -> str:
        try:
            return self.settings_file.read_text(encoding="utf-8-sig") if self.settings_file.exists() else ""
        except UnicodeDecodeError:
            raise UsageError(f"{self.settings_file} is not UTF-8 text. Save it as UTF-8.") from None

    def path(self, table: Table, key: str, step: str = "") -> Path:
        """Where a partition of a table is published."""
        return self.root / "warehouse" / table.name / (f"{key}.{step}.parquet" if table.is_shared else f"{key}.parquet")

    def paths(self, table: Table, key: str = "*") -> list[Path]:
        """The published files of one partition, or of all."""
        pattern = self.path(table, key, "*")
        return sorted(pattern.parent.glob(pattern.name))

    def read(self, table: Table, key: str = "*", columns: list[str] | None = None) -> pd.DataFrame:
        """Published rows in their stored order; none if the table is not built."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        parts = [pq.ParquetFile(path).read(columns) for path in self.paths(table, key)]
        return (
            pa.concat_tables(parts) if parts else table.arrow.empty_table().select(columns or table.names)
        ).to_pandas()

    def study_file(self, study: str, name: str) -> Path:
        return self.root / "studies" / study / name

    def manifest_file(self, step: str, key: str) -> Path:
        return self.root / "manifests" / step / f"{key}.json"

    def manifest(self, step: str, key: str) -> Manifest | None:
        try:
            return Manifest(**read_json(self.manifest_file(step, key)))
        except FileNotFoundError:
            return None

    def built(self, step: str) -> dict[str, Manifest]:
        """The partitions that a step has published, by key."""
        found = (self.manifest(step, path.stem) for path in sorted((self.root / "manifests" / step).glob("*.json")))
        return {manifest.key: manifest for manifest in found if manifest and not manifest.skipped}

    def require(self, step: str, key: str) -> Manifest:
        """A step's manifest, provided that nothing it was built from has been replaced since."""
        manifest = self.manifest(step, key)
        if manifest and manifest.skipped:
            raise MortgageError(f"{key} has no {step}: {manifest.skipped}")
        if not manifest or not manifest.basis:
            raise MortgageError(f"{step} is not built for {key}. Run `mortgage run`.")
        for part, version in manifest.basis.items():
            if part.startswith("needs ") and self.require(part.removeprefix("needs "), key).version != version:
                raise MortgageError(f"{step} of {key} is older than what it was built from. Run `mortgage run`.")
        return manifest

    def has_simulated_data(self) -> bool:
        steps = ("freddie_originations", "hmda_applications")
        return any(manifest.facts["is_simulated"] for step in steps for manifest in self.built(step).values())

    def choose_study(self, name: str | None) -> str:
        """The study asked for, or the only one that is built."""
        built = [name for name in self.built("study_dataset") if name in self.settings.studies]
        if name is None and len(built) == 1:
            return built[0]
        if name in built:
            return str(name)
        if not built:
            raise UsageError(f"No study is built in {self.root}. Run `mortgage run` or `mortgage study` first.")
        if name is None:
            raise UsageError(f"Name a study: {', '.join(built)}.")
        raise UsageError(f"No study '{name}' is built. {nearest(name, built)}")

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which the system releases if its holder dies."""
        from filelock import FileLock

        return FileLock(self.root / "locks" / f"{name}.lock", is_singleton=True)

    def new_scratch(self, label: str) -> Path:
        """A name for temporary files that says whose they are."""
        with suppress(OSError):  # A home that is read-only or full can still be queried.
            self.scratch.mkdir(parents=True, exist_ok=True)
        return self.scratch / f"{platform.node()}~{os.getpid()}~{uuid.uuid4().hex[:8]}-{label}"

    def sweep_scratch(self) -> None:
        """Delete what killed processes of this machine left behind."""
        import psutil

        for path in self.scratch.glob(f"{platform.node()}~*"):
            if not psutil.pid_exists(int(path.name.split("~")[1])):
                shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
