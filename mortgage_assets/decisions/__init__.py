"""From probabilities to decisions: costs, Shapley values, reasons and scoring."""

from mortgage_assets.warehouse.step import Step
from mortgage_assets.warehouse.tables import decisions as tables

STEPS = (
    Step(
        "cutoffs",
        "study",
        "mortgage_assets.decisions.cutoffs:build",
        "Each model's cut-off, the cost curve behind it, and what it does on the test set.",
        tables=(tables.CUTOFFS, tables.CUTOFF_RESULTS, tables.COST_CURVE, tables.SWAP_SETS),
        needs=("predictions",),
        settings=("costs",),
        warnings={"cutoff_pays": "On the test set the scorecard's cut-off costs no more than approving everyone"},
    ),
    Step(
        "shap_importance",
        "study",
        "mortgage_assets.decisions.explanations:build_importance",
        "What drives each model: exact Shapley values of test rows against all training rows.",
        tables=(tables.SHAP_IMPORTANCE, tables.SHAP_DEPENDENCE),
        needs=("predictions",),
        gates={"contributions_add_up": "Base plus contributions equals the margin on every row"},
    ),
    Step(
        "reason_codes",
        "study",
        "mortgage_assets.decisions.explanations:build_reasons",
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
