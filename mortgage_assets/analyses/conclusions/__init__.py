"""What a study concludes and recommends."""

from mortgage_assets.analyses.conclusions import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "recommendations",
        "study",
        "mortgage_assets.analyses.conclusions.recommendation:build",
        "Go or no-go, with the reasons and what would change it.",
        tables=(tables.RECOMMENDATIONS,),
        needs=("study_dataset",),
        uses=(
            "proxy_audit",
            "metrics",
            "robustness",
            "bias_audit",
            "examiner_screens",
            "companion_audit",
            "alternatives",
        ),
        settings=("fairness",),
    ),
)
