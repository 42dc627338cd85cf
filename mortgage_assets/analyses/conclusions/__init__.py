"""What a study concludes and recommends."""

from mortgage_assets.analyses.conclusions import findings, tables
from mortgage_assets.analyses.interface import Analysis
from mortgage_assets.warehouse.step import EVERY_STEP, STUDIES, Step

_STEP = Step(
    "recommendations",
    STUDIES,
    "mortgage_assets.analyses.conclusions.build:build",
    "The conclusions on performance, model fairness and treatment, and go or no-go.",
    version=1,
    tables=(tables.CONCLUSIONS, tables.RECOMMENDATIONS),
    needs=("study_dataset",),
    uses=(EVERY_STEP,),
    settings=("kind", "fairness.audited_elsewhere"),
    findings=findings.ALL,
)
ANALYSES = (Analysis("conclusions", (_STEP,)),)
