"""What the steps about versions keep."""

from dataclasses import dataclass, field

from mortgage_assets.models.versions import store
from mortgage_assets.warehouse.home import Home


@dataclass(frozen=True)
class Candidate:
    """Of the step `model_version`."""

    version: str
    model: str
    threshold: float
    models: list[str]


@dataclass(frozen=True)
class Comparison:
    """Of the step `version_comparison`."""

    approved: str
    """The approved version's id."""
    approved_by: str
    approved_at: str
    note: str
    open_concerns: list[str]
    """Those that it was approved over."""
    rows: int = 0
    """Test rows that the two were compared on."""
    rows_left_out: int = 0
    """Test rows that the approved version was fitted on."""
    why_not: str = ""
    """Why there is no comparison, if the versions differ and there is none."""
    against_candidate: list[str] = field(default_factory=list)
    """Where the candidate is worse."""


@dataclass(frozen=True)
class Kept:
    """Of the step `stored_version`."""

    version: str
    review: store.Review


def lost_version(home: Home, step: object, study: str, found: object) -> list[str]:
    """The candidate's id if its folder has gone, so that the next run stores it again."""
    manifest = home.manifest(store.STORING_STEP, study)
    name = manifest.facts.get("version") if manifest else None
    return [name] if name and not (store.study_folder(home, study) / name / store.RECORD).exists() else []
