"""The folders under `versions/STUDY/`. One appears whole or not at all, and its files never change."""

from __future__ import annotations

import os
import shutil
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.models.versions.tables import STORED_VERSIONS
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.storage import DamagedFile, file_hash, flush, read_json, write_json

if TYPE_CHECKING:
    from filelock import BaseFileLock

RECORD, RULES = "version.json", "rules.json"
REPORT, CARD = "report.html", "card.md"
STORING_STEP = "stored_version"


@dataclass
class Review:
    """What stood against a version when it was reviewed."""

    concerns: list[str] = field(default_factory=list)
    missing_evidence: list[str] = field(default_factory=list)
    """Approving over one of these, as over a concern, needs a note."""


@dataclass
class Version:
    """The content of `version.json`."""

    version: str
    study: str
    model: str
    """The model that it scores with."""
    threshold: float
    """That model declines from this PD."""
    models: list[str]
    """That model and its challengers, each in a file `NAME.json`."""
    settings: dict[str, Any]
    inputs: dict[str, str]
    """The content hash of each input, by name."""
    review: Review
    is_simulated: bool = False
    created_at: str = ""
    hashes: dict[str, str] = field(default_factory=dict)
    """Of the files that decide, so that a change to one is noticed."""

    def id_of(self, model: str) -> str:
        """What a decision by one of its models carries as `model_version`."""
        return self.version if model == self.model else f"{self.version}-{model}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def study_folder(home: Home, study: str) -> Path:
    return home.root / "versions" / study


def folder_of(home: Home, version: Version) -> Path:
    return study_folder(home, version.study) / version.version


def lock(home: Home, study: str) -> BaseFileLock:
    """Held by whoever adds, approves or removes a version. Readers need none."""
    return home.lock(f"versions-{study}")


def read_version(folder: Path) -> Version:
    try:
        stored = read_json(folder / RECORD)
        stored["review"] = Review(**stored["review"])
        return Version(**stored)
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(f"{folder} is not a model version: it has no {RECORD}.") from None
    except (DamagedFile, TypeError, KeyError):
        raise MortgageError(f"{folder / RECORD} is damaged. Restore the folder from a backup.") from None


def verified_file(folder: Path, version: Version, name: str) -> Path:
    """One of a version's files, provided that it is as it was stored."""
    path = folder / name
    if not path.is_file() or file_hash(path) != version.hashes.get(name):
        raise MortgageError(
            f"{path} is missing or has changed since {version.version} was stored. Restore it from a backup."
        )
    return path


def studies_with_versions(home: Home) -> list[str]:
    return sorted({record.parent.parent.name for record in home.root.glob(f"versions/*/*/{RECORD}")})


def versions_of(home: Home, study: str) -> list[Version]:
    """A study's versions, oldest first."""
    found = [read_version(record.parent) for record in study_folder(home, study).glob(f"*/{RECORD}")]
    return sorted(found, key=lambda version: version.created_at)


def find_version(home: Home, study: str, name: str) -> Version:
    """The version with this id. A challenger's id, such as `v1a2b-lightgbm`, finds the version that holds it."""
    known = [record.parent.name for record in study_folder(home, study).glob(f"*/{RECORD}")]
    own_id = name.strip().lower().partition("-")[0]
    if own_id not in known:
        raise UsageError(f"The study {study} has no version '{name}'. {nearest(name, known)}")
    return read_version(study_folder(home, study) / own_id)


def candidate(home: Home, study: str) -> Version | None:
    """The version that the study's published results describe, or else its newest."""
    manifest = home.manifest(STORING_STEP, study)
    if manifest and manifest.skipped:
        return None
    if manifest and manifest.facts:
        folder = study_folder(home, study) / manifest.facts["version"]
        return read_version(folder) if folder.exists() else None
    stored = versions_of(home, study)
    return stored[-1] if stored else None


def add_version(home: Home, version: Version, deciding: dict[str, Path], documents: dict[str, Path]) -> Version:
    """Keep a version, unless it is kept already.

    Args:
        home: Where to keep it.
        version: Its record. The hashes are filled in here, and the time if it has none.
        deciding: The models and the rules, by their names in the version.
        documents: The report and the card. They are added to a stored version that lacks them.
    """
    folder = folder_of(home, version)
    with lock(home, version.study):
        draft = home.new_scratch("version")
        draft.mkdir(parents=True)
        try:
            for name, source in (deciding | documents).items():
                if not (folder / name).exists():
                    shutil.copyfile(source, draft / name)
                    flush(draft / name)
            if folder.exists():
                for path in draft.iterdir():
                    path.replace(folder / path.name)
            if not (folder / RECORD).exists():
                hashes = {name: file_hash(source) for name, source in deciding.items()}
                record = asdict(version) | {"hashes": hashes, "created_at": version.created_at or now()}
                write_json((folder if folder.exists() else draft) / RECORD, record)
            if not folder.exists():
                folder.parent.mkdir(parents=True, exist_ok=True)
                draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        write_index(home, version.study, versions_of(home, version.study))
    return read_version(folder)


def write_index(home: Home, study: str, versions: list[Version]) -> None:
    rows = [{name: getattr(version, name) for name in STORED_VERSIONS.names} for version in versions]
    write_register(home, STORED_VERSIONS, study, rows)


def write_register(home: Home, table: Table, study: str, rows: list[dict[str, Any]]) -> None:
    """Replace a study's rows in one rename."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    draft = home.new_scratch(table.name)
    try:
        pq.write_table(pa.Table.from_pylist(rows, table.arrow), draft)
        flush(draft)
        os.replace(draft, home.path(table, study))
    finally:
        draft.unlink(missing_ok=True)
