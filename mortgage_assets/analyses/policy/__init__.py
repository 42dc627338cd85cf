"""The cut-off, and what it does."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.policy import tables
from mortgage_assets.sources.freddie import VINTAGES as VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP as EVERY_STEP
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "cutoffs",
        STUDIES,
        "mortgage_assets.analyses.policy.cutoffs:build",
        "Each model's cut-off, the cost curve behind it, and what it does on the test set.",
        version=1,
        tables=(tables.CUTOFFS, tables.CUTOFF_RESULTS, tables.COST_CURVE, tables.SWAP_SETS),
        needs=("study_dataset", "model", "predictions"),
        settings=("costs",),
        warnings={"cutoff_pays": "On the test set the scorecard's cut-off costs no more than approving everyone"},
    ),
)
_SECTIONS = (Section("Cut-off", "mortgage_assets.analyses.policy.section:cutoff", 60),)
ANALYSES = (Analysis("policy", _STEPS, _SECTIONS),)
