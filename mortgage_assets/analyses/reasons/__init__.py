"""What drives each model, and the adverse action reasons for declined rows."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.reasons import tables
from mortgage_assets.sources.freddie import VINTAGES as VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP as EVERY_STEP
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "shap_importance",
        STUDIES,
        "mortgage_assets.analyses.reasons.stored:build_importance",
        "What drives each model: exact Shapley values of test rows against all training rows.",
        version=1,
        tables=(tables.SHAP_IMPORTANCE, tables.SHAP_DEPENDENCE),
        needs=("study_dataset", "model", "predictions"),
        settings=("seed",),
        gates={"contributions_add_up": "Base plus contributions equals the margin on every row"},
    ),
    Step(
        "reason_codes",
        STUDIES,
        "mortgage_assets.analyses.reasons.stored:build_reasons",
        "Up to four reasons for each declined test row, from exact Shapley values.",
        version=1,
        tables=(tables.REASON_CODES, tables.ILLUSTRATIVE_REASON_CODES, tables.WORKED_EXAMPLES),
        needs=("study_dataset", "model", "predictions", "cutoffs"),
        settings=("reasons",),
        gates={
            "contributions_add_up": "Base plus contributions equals the margin on every row",
            "every_decline_has_a_reason": "Each declined row has at least one reason",
        },
    ),
)
_SECTIONS = (Section("Reasons", "mortgage_assets.analyses.reasons.section:reasons", 70),)
ANALYSES = (Analysis("reasons", _STEPS, _SECTIONS),)
