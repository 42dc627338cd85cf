"""What drives each model, and the adverse action reasons for declined rows."""

from mortgage_assets.analyses.reasons import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "shap_importance",
        "study",
        "mortgage_assets.analyses.reasons.stored:build_importance",
        "What drives each model: exact Shapley values of test rows against all training rows.",
        tables=(tables.SHAP_IMPORTANCE, tables.SHAP_DEPENDENCE),
        needs=("predictions",),
        gates={"contributions_add_up": "Base plus contributions equals the margin on every row"},
    ),
    Step(
        "reason_codes",
        "study",
        "mortgage_assets.analyses.reasons.stored:build_reasons",
        "Up to four reasons for each declined test row, from exact Shapley values.",
        tables=(tables.REASON_CODES, tables.ILLUSTRATIVE_REASON_CODES, tables.WORKED_EXAMPLES),
        needs=("cutoffs",),
        settings=("reasons",),
        gates={
            "contributions_add_up": "Base plus contributions equals the margin on every row",
            "every_decline_has_a_reason": "Each declined row has at least one reason",
        },
    ),
)
