"""The search for a less discriminatory alternative."""

from mortgage_assets.analyses.alternatives import tables
from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.sources.freddie import VINTAGES as VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP as EVERY_STEP
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "alternatives",
        STUDIES,
        "mortgage_assets.analyses.alternatives.search:build",
        "The search for a less discriminatory model, with every candidate logged.",
        version=1,
        tables=(tables.ALTERNATIVES,),
        needs=("study_dataset", "model", "predictions", "bias_audit", "cutoffs", "metrics"),
        settings=("fairness.auc_tolerance", "scorecard", "exclude", "seed"),
    ),
)
_SECTIONS = (Section("Alternatives", "mortgage_assets.analyses.alternatives.section:alternatives", 86),)
ANALYSES = (Analysis("alternatives", _STEPS, _SECTIONS),)
