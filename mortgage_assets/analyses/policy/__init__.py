"""The cut-off, and what it does."""

from mortgage_assets.analyses.policy import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "cutoffs",
        "study",
        "mortgage_assets.analyses.policy.cutoffs:build",
        "Each model's cut-off, the cost curve behind it, and what it does on the test set.",
        tables=(tables.CUTOFFS, tables.CUTOFF_RESULTS, tables.COST_CURVE, tables.SWAP_SETS),
        needs=("predictions",),
        settings=("costs",),
        warnings={"cutoff_pays": "On the test set the scorecard's cut-off costs no more than approving everyone"},
    ),
)
