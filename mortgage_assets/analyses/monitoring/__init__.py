"""Later periods, scored by a fixed version and held against the thresholds in its model card."""

from mortgage_assets.analyses.interface import Analysis
from mortgage_assets.analyses.monitoring.tables import CHECKS, MEASURES
from mortgage_assets.warehouse.step import STUDIES, Family, Step

MONITORING = Family(
    "monitoring",
    "Monitoring of",
    "study",
    keys="mortgage_assets.analyses.monitoring.register:monitored_studies",
    after=(STUDIES.name,),
    is_published_whole=True,
)
PLAN_STEP = "monitoring_plan"

_STEPS = (
    Step(
        PLAN_STEP,
        STUDIES,
        "mortgage_assets.analyses.monitoring.plan:build",
        "The thresholds and the baseline that the version will be monitored against. They are kept with it.",
        version=1,
        provides=("version_document",),
        needs=("study_dataset", "model", "model_version"),
        files="mortgage_assets.analyses.monitoring.register:kept_with_version",
        settings=("monitoring", "validation", "fairness.min_air", "window_months"),
    ),
    Step(
        "monitoring",
        MONITORING,
        "mortgage_assets.analyses.monitoring.step:build",
        "Each fixed version's later periods, in green, amber and red, with `reports/STUDY.monitoring.html`.",
        version=1,
        tables=(MEASURES,),
        provides=("report",),
        reads=("study_rows",),
        files="mortgage_assets.analyses.monitoring.register:hashes",
        settings=("seed", "sample_rows"),
        warnings={name: f"No measure of {words} is red in its latest period" for name, words in CHECKS.items()},
    ),
)
ANALYSES = (Analysis("monitoring", _STEPS),)
