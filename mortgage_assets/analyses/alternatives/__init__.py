"""The search for a less discriminatory alternative."""

from mortgage_assets.analyses.alternatives import findings, tables
from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.warehouse.step import STUDIES, Step

# A finalist is built as its model's own step would build it.
_MODELS_NEED = sorted({step for model in CREDIT_MODELS.values() for step in model.needs})
_MODELS_SETTINGS = sorted({name for model in CREDIT_MODELS.values() for name in model.settings})

_STEP = Step(
    "alternatives",
    STUDIES,
    "mortgage_assets.analyses.alternatives.step:build",
    "The search for a less discriminatory model, with every candidate logged and the best checked on the test set.",
    version=1,
    tables=(tables.ALTERNATIVES, tables.ALTERNATIVE_GROUPS, tables.GAP_SHARES),
    needs=("study_dataset", "model", "predictions", "bias_audit", "cutoffs", "metrics", *_MODELS_NEED),
    settings=(
        *("fairness.auc_tolerance", "fairness.alternative_response", "fairness.main_group_share"),
        *("fairness.min_air", "fairness.max_denial_ratio", "fairness_penalty"),
        *("costs", "policy", "exclude", "seed"),
        *_MODELS_SETTINGS,
    ),
    findings=findings.ALL,
)
_SECTIONS = (Section("Alternatives", "mortgage_assets.analyses.alternatives.section:alternatives", 86),)
ANALYSES = (Analysis("alternatives", (_STEP,), _SECTIONS),)
