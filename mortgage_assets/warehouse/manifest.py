"""The record of what a step built for one partition, and from what."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mortgage_assets.warehouse.storage import DamagedFile, digest, file_hash, read_json, write_json

PARQUET_END = b"PAR1"


@dataclass
class Manifest:
    step: str
    key: str
    basis: dict[str, str]
    """A digest each of the inputs, settings, version and upstream steps. Empty while files are being swapped in."""
    built_at: str = ""
    seconds: float = 0.0
    skipped: str | None = None
    files: list[str] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    checks: list[dict[str, Any]] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    output: str = ""
    """A digest of all that it built. Format 1 did not record one."""
    root: Path = field(default=Path(), compare=False)
    """The folder that its files are under. It is not stored, so that the home can move."""

    @property
    def version(self) -> str:
        """Steps that follow are rebuilt only when this changes."""
        return self.output or digest(self.basis)

    @property
    def is_simulated(self) -> bool:
        return bool(self.facts.get("is_simulated"))

    @property
    def is_damaged(self) -> bool:
        """Its own file could not be read, so what it lists is not known."""
        return not self.built_at and not self.files

    def save(self, path: Path) -> None:
        write_json(path, {name: value for name, value in asdict(self).items() if name != "root"})

    def damaged_file(self) -> str:
        """The first of its files that is missing or is not as it was built; empty if there is none."""
        record = manifest_file(self.root, self.step, self.key)
        verified_at = record.stat().st_mtime_ns
        is_touched = False
        for name in self.files:
            path = self.root / name
            if not path.is_file() or (path.suffix == ".parquet" and not _has_parquet_end(path)):
                return name
            # Only a file that changed after it was verified is read again. A report's stale warning changes in place.
            if name in self.hashes and path.suffix != ".html" and path.stat().st_mtime_ns > verified_at:
                if file_hash(path) != self.hashes[name]:
                    return name
                is_touched = True
        if is_touched:
            with suppress(OSError):
                os.utime(record)
        return ""


def _has_parquet_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(PARQUET_END)))
        return file.read() == PARQUET_END


def manifest_file(root: Path, step: str, key: str) -> Path:
    return root / "manifests" / step / f"{key}.json"


def read_manifest(root: Path, step: str, key: str) -> Manifest | None:
    """None if the step has not run. One that is damaged comes back without a basis, so the step is built again."""
    try:
        return Manifest(**read_json(manifest_file(root, step, key)), root=root)
    except FileNotFoundError:
        return None
    except (DamagedFile, TypeError):
        return Manifest(step, key, {}, root=root)
