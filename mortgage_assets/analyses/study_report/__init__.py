"""A study's report, made of every analysis's sections, and its model card."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.warehouse.step import EVERY_SETTING, EVERY_STEP, STUDIES, Step

_STEP = Step(
    "report",
    STUDIES,
    "mortgage_assets.analyses.study_report.assembly:build",
    "The report for the model-risk committee, in `reports/STUDY.html`, and the model card beside it.",
    version=1,
    provides=("report",),
    needs=("recommendations",),
    uses=(EVERY_STEP, "experiment"),
    reads=("portfolio",),
    settings=(EVERY_SETTING, "seed", "sample_rows"),
)
_SECTIONS = (
    Section("Data", "mortgage_assets.analyses.study_report.data:data", 10),
    Section("Model card", "mortgage_assets.analyses.study_report.card:model_card", 100),
)
ANALYSES = (Analysis("study_report", (_STEP,), _SECTIONS),)
