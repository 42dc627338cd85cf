"""The folder that holds a user's settings, data and results."""

from __future__ import annotations

import os
import platform
import shutil
import tempfile
import uuid
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.warehouse.manifest import Manifest, manifest_file, read_manifest
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.schema import Table

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from mortgage_assets.settings import Settings


class Home(Reader):
    """What is published in a home.

    Args:
        root: Its folder. By default `MORTGAGE_HOME`, else `./data`.
    """

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(root or os.environ.get("MORTGAGE_HOME") or "data").expanduser().resolve()
        self.settings_file = self.root / "mortgage.toml"
        self.raw = self.root / "raw"
        self.reports = self.root / "reports"
        self.catalogue = self.root / "warehouse.duckdb"
        self.scratch = self.root / "scratch"
        self.monitored = self.root / "monitoring"
        self.pending = self.root / "pending"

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
        return self.root / table.file_name(key, step)

    def paths(self, table: Table, key: str = "*") -> list[Path]:
        pattern = self.path(table, key, "*")
        return sorted(pattern.parent.glob(pattern.name))

    def study_file(self, study: str, name: str) -> Path:
        return self.root / "studies" / study / name

    def manifest_file(self, step: str, key: str) -> Path:
        return manifest_file(self.root, step, key)

    def manifest(self, step: str, key: str) -> Manifest | None:
        return read_manifest(self.root, step, key)

    def manifests(self, step: str) -> dict[str, Manifest]:
        """Every partition for which a step has run, by key, whether or not it was skipped."""
        found = (self.manifest(step, path.stem) for path in sorted((self.root / "manifests" / step).glob("*.json")))
        return {manifest.key: manifest for manifest in found if manifest}

    def built(self, step: str) -> dict[str, Manifest]:
        return {key: manifest for key, manifest in self.manifests(step).items() if not manifest.skipped}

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
        """A name for temporary files that says whose they are. A home that is read-only lends no room."""
        folder = self.scratch if os.access(self.scratch, os.W_OK) else Path(tempfile.gettempdir())
        return folder / f"{platform.node()}~{os.getpid()}~{uuid.uuid4().hex[:8]}-{label}"

    def sweep_scratch(self) -> None:
        """Delete what killed processes of this machine left behind."""
        import psutil

        for path in self.scratch.glob(f"{platform.node()}~*~*"):
            process = path.name.split("~")[1]
            if not process.isdigit() or psutil.pid_exists(int(process)):
                continue
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
