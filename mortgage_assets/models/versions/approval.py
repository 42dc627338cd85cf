"""Which version is approved, by whom and why. A study's history is one file, which is replaced in one rename."""

from __future__ import annotations

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.models.versions import store
from mortgage_assets.models.versions.store import Review, Version
from mortgage_assets.models.versions.tables import APPROVALS
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.storage import file_hash

if TYPE_CHECKING:
    import numpy as np

    from mortgage_assets.models.model import Model
    from mortgage_assets.studies.dataset import Dataset

APPROVED = "approved"
"""In a `model` column, the approved version."""
APPROVAL_HASH = "mortgage_assets.models.versions.approval:approval_hash"
"""`Step.files` for a step that reads the approved version."""


@dataclass
class Approval:
    """A row of the view `approvals`."""

    study: str
    sequence: int
    version: str
    action: str
    approved_by: str | None
    approved_at: str
    note: str | None
    open_concerns: str | None


@dataclass
class ApprovedModel:
    version: str
    model: Model
    threshold: float
    """It declines from this PD."""
    folder: Path

    def was_trained_on(self, data: Dataset) -> np.ndarray:
        """Which of a dataset's rows it learned from, and so cannot be tested on."""
        from mortgage_assets.models.versions.training_rows import were_trained_on

        return were_trained_on(self.folder, self.model.features, data)


def history(home: Home, study: str) -> list[Approval]:
    path = home.path(APPROVALS, study)
    if not path.exists():
        return []
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return [Approval(**row) for row in pq.ParquetFile(path).read().to_pylist()]
    except (pa.ArrowInvalid, OSError):
        raise MortgageError(f"{path} is damaged, so the approved version is unknown. Restore it.") from None


def in_force(home: Home, study: str) -> Approval | None:
    approvals = history(home, study)
    return approvals[-1] if approvals and approvals[-1].action == "approved" else None


def approved(home: Home, study: str) -> Version | None:
    approval = in_force(home, study)
    return store.find_version(home, study, approval.version) if approval else None


def approved_version(home: Home, study: str) -> ApprovedModel | None:
    """The approved version with its model loaded; None if the study has none."""
    from mortgage_assets.models.model import load_model_file

    version = approved(home, study)
    if not version:
        return None
    path = store.verified_file(store.folder_of(home, version), version, f"{version.model}.json")
    return ApprovedModel(version.version, load_model_file(path), version.threshold, path.parent)


def approval_hash(home: Home, step: object, study: str, found: object) -> list[str]:
    path = home.path(APPROVALS, study)
    return [file_hash(path)] if path.exists() else []


def latest_review(home: Home, version: Version) -> Review:
    """A candidate may have been reviewed again since it was stored, as when a business necessity was recorded."""
    manifest = home.manifest(store.STORING_STEP, version.study)
    if manifest and manifest.facts.get("version") == version.version:
        return Review(**manifest.facts["review"])
    return version.review


def approve(home: Home, study: str, by: str, name: str | None = None, note: str | None = None) -> Approval:
    """Make a version the one that scores. Approving an earlier one rolls back.

    Args:
        home: The home.
        study: The study's name.
        by: Who approves it.
        name: The version's id. By default the candidate.
        note: Why. It is required unless the version's recommendation is go.
    """
    by, note = by.strip(), (note or "").strip()
    if not by:
        raise UsageError("Say who approves it, with --by NAME.")
    claim(home)
    with store.lock(home, study):
        version = store.find_version(home, study, name) if name is not None else store.candidate(home, study)
        if not version:
            raise UsageError(f"The study {study} has no candidate to approve. See `mortgage models {study}`.")
        if name and "-" in name:
            raise UsageError(
                f"{name} is a challenger, and the report of {version.version} reviews {version.model}. To approve "
                "the challenger, make it the study's `champion`, run again, and approve the version that results."
            )
        for file in version.hashes:
            store.verified_file(store.folder_of(home, version), version, file)
        review = latest_review(home, version)
        still_open = [*review.concerns, *review.missing_evidence]
        if still_open and not note:
            what = "open concerns" if review.concerns else "a no-go for missing evidence"
            listed = "".join(f"\n  {item}" for item in still_open)
            raise UsageError(
                f"{version.version} has {what}, so approving it needs a note that says why (--note):{listed}"
            )
        return _record(home, version, "approved", by, note or None, "\n".join(still_open) or None)


def _record(
    home: Home, version: Version, action: str, by: str | None, note: str | None, still_open: str | None
) -> Approval:
    earlier = history(home, version.study)
    entry = Approval(version.study, len(earlier) + 1, version.version, action, by, store.now(), note, still_open)
    store.write_register(home, APPROVALS, version.study, [asdict(row) for row in [*earlier, entry]])
    return entry


def was_approved(home: Home, version: Version) -> bool:
    return any(entry.version == version.version for entry in history(home, version.study))


def remove_version(home: Home, study: str, name: str, is_confirmed: bool = False) -> Version:
    """Delete one version, with the applications that it scored. The history of approvals stays.

    Args:
        home: The home.
        study: The study's name.
        name: The version's id.
        is_confirmed: Required for a version that is approved, or ever was.
    """
    with store.lock(home, study):
        version = store.find_version(home, study, name)
        if "-" in name:
            raise UsageError(f"{name} is part of {version.version}, and cannot be removed alone.")
        if was_approved(home, version) and not is_confirmed:
            raise UsageError(
                f"{version.version} has been approved, and its decisions cannot be reproduced without it. "
                "To remove it all the same, add --yes."
            )
        approval = in_force(home, study)
        if approval and approval.version == version.version:
            _record(home, version, "removed", None, None, None)
        store.write_index(home, study, [other for other in store.versions_of(home, study) if other != version])
        # Renamed first, so that a kill never leaves half a version.
        discarded = store.folder_of(home, version).rename(home.new_scratch("removed"))
        shutil.rmtree(discarded)
        for path in (home.root / "decisions" / study).glob(f"*{version.version}*"):
            path.unlink()
    return version


def after_study_removal(home: Home, study: str) -> str:
    """Forget a removed study's scored applications. Its versions stay; returns a sentence that says so, if any do."""
    shutil.rmtree(home.root / "decisions" / study, ignore_errors=True)
    kept = store.versions_of(home, study)
    if not kept:
        return ""
    return (
        f"Its model versions ({', '.join(version.version for version in kept)}) are kept. "
        f"`mortgage models {study} --remove VERSION` deletes one."
    )
