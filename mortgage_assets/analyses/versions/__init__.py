"""The version that a study's results describe: its id, its comparison with the approved one, and keeping it."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.versions import findings, tables
from mortgage_assets.models.versions.approval import APPROVAL_HASH
from mortgage_assets.models.versions.store import STORING_STEP
from mortgage_assets.models.versions.tables import APPROVALS, MODEL_VERSIONS, STORED_VERSIONS
from mortgage_assets.warehouse.step import EVERY_SETTING, STUDIES, Step

MONITORING_THRESHOLDS = (
    *("monitoring", "window_months", "fairness.min_air"),
    *("validation.psi_watch", "validation.psi_act", "validation.min_auc", "validation.level_tolerance"),
)
"""A version's card states them, so other thresholds make another version."""
_STEPS = (
    Step(
        "model_version",
        STUDIES,
        "mortgage_assets.analyses.versions.steps:draft",
        "The candidate's input handling, policy and reasons, and the id that follows from them and the models.",
        version=1,
        needs=("study_dataset", "model", "predictions", "metrics", "cutoffs"),
        settings=("policy", "reasons", "scorecard.special", *MONITORING_THRESHOLDS),
    ),
    Step(
        "version_comparison",
        STUDIES,
        "mortgage_assets.analyses.versions.comparison:build",
        "The candidate against the approved version, on test rows that neither was fitted on.",
        version=1,
        tables=(tables.VERSION_COMPARISON, tables.VERSION_SWAPS, tables.VERSION_FAIRNESS),
        needs=("study_dataset", "predictions", "cutoffs", "model_version"),
        files=APPROVAL_HASH,
        settings=("fairness.min_air", "validation.material_gain", "file"),
        findings=findings.ALL,
    ),
    Step(
        STORING_STEP,
        STUDIES,
        "mortgage_assets.analyses.versions.steps:keep",
        "The candidate, kept for good under `versions/` with its report, card, settings and input hashes.",
        version=1,
        needs=("study_dataset", "model", "predictions", "model_version"),
        uses=("version_comparison", "recommendations", "report", "version_document"),
        files="mortgage_assets.analyses.versions.results:lost_version",
        settings=(EVERY_SETTING, "seed", "sample_rows"),
    ),
)
_SECTIONS = (Section("Versions", "mortgage_assets.analyses.versions.section:versions", 75),)
ANALYSES = (Analysis("versions", _STEPS, _SECTIONS, views=(STORED_VERSIONS, APPROVALS, MODEL_VERSIONS)),)
