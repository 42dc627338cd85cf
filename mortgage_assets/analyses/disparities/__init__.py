"""Observed outcomes and each model's decisions, group by group."""

from mortgage_assets.analyses.disparities import tables
from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.sources.freddie import VINTAGES as VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP as EVERY_STEP
from mortgage_assets.warehouse.step import STUDIES, Step

FAIRNESS_LIMITS = ("fairness.min_air", "fairness.max_denial_ratio", "fairness.main_group_share")

_STEPS = (
    Step(
        "bias_audit",
        STUDIES,
        "mortgage_assets.analyses.disparities.groups:build",
        "Observed outcomes and each model's decisions by group, with intervals, power and a verdict.",
        version=1,
        tables=(tables.BIAS_AUDIT, tables.DISPARITIES, tables.GROUP_METRICS, tables.GROUP_CURVE),
        needs=("study_dataset",),
        uses=("model", "cutoffs", "metrics"),
        settings=FAIRNESS_LIMITS,
        gates={"totals_reconcile": "Each attribute's groups add up to all the rows"},
        warnings={
            "no_observed_disparity": "The observed outcomes show no disparity",
            "no_model_disparity": "The champion's decisions show no disparity",
            "main_groups_are_settled": "No main group's result is inconclusive",
        },
    ),
    Step(
        "companion_audit",
        STUDIES,
        "mortgage_assets.analyses.disparities.companion:build",
        "For Freddie Mac, which has no race or sex: a partial audit of a companion model on HMDA applicants.",
        version=1,
        tables=(tables.COMPANION_AUDIT,),
        needs=("study_dataset", "cutoffs", "metrics"),
        reads_all=("applications",),
        settings=(*FAIRNESS_LIMITS, "source"),
    ),
)
_SECTIONS = (Section("Fair lending", "mortgage_assets.analyses.disparities.section:audit", 80),)
ANALYSES = (Analysis("disparities", _STEPS, _SECTIONS),)
