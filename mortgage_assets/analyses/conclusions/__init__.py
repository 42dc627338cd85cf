"""What a study concludes and recommends."""

from mortgage_assets.analyses.conclusions import tables
from mortgage_assets.analyses.interface import Analysis
from mortgage_assets.analyses.interface import Section as Section
from mortgage_assets.sources.freddie import VINTAGES as VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP, STUDIES, Step

_STEPS = (
    Step(
        "recommendations",
        STUDIES,
        "mortgage_assets.analyses.conclusions.recommendation:build",
        "Go or no-go, with the reasons and what would change it.",
        version=1,
        tables=(tables.RECOMMENDATIONS,),
        needs=("study_dataset",),
        uses=(EVERY_STEP,),
        settings=("fairness",),
    ),
)
ANALYSES = (Analysis("conclusions", _STEPS),)
