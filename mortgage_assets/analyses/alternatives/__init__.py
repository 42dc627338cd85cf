"""The search for a less discriminatory alternative."""

from mortgage_assets.analyses.alternatives import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "alternatives",
        "study",
        "mortgage_assets.analyses.alternatives.search:build",
        "The search for a less discriminatory model, with every candidate logged.",
        tables=(tables.ALTERNATIVES,),
        needs=("bias_audit", "cutoffs", "metrics"),
        settings=("fairness.auc_tolerance",),
    ),
)
