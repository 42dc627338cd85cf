"""What drives each model, and the adverse action reasons for declined rows."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.reasons import findings, tables
from mortgage_assets.warehouse.step import STUDIES, Step

_ADDS_UP = {"contributions_add_up": "Base plus contributions equals the margin on every row"}
_STEPS = (
    Step(
        "shap_importance",
        STUDIES,
        "mortgage_assets.analyses.reasons.importance:build",
        "What drives each model: exact Shapley values of test rows against all training rows.",
        version=1,
        tables=(tables.SHAP_IMPORTANCE, tables.SHAP_DEPENDENCE),
        needs=("study_dataset", "model"),
        settings=("seed",),
        gates=_ADDS_UP,
    ),
    Step(
        "reason_codes",
        STUDIES,
        "mortgage_assets.analyses.reasons.stored:build",
        "Up to four reasons for each declined test row, from the knock-out rules and exact Shapley values.",
        version=1,
        tables=(tables.REASON_CODES, tables.ILLUSTRATIVE_REASON_CODES, tables.WORKED_EXAMPLES, tables.REASON_SUMMARY),
        needs=("study_dataset", "model", "predictions", "cutoffs", "model_version"),
        settings=("reasons.reference",),
        gates=_ADDS_UP | {"every_decline_has_a_reason": "Each declined row has at least one reason"},
        findings=findings.ALL,
    ),
)
_SECTIONS = (Section("Reasons", "mortgage_assets.analyses.reasons.section:reasons", 70),)
ANALYSES = (Analysis("reasons", _STEPS, _SECTIONS),)
