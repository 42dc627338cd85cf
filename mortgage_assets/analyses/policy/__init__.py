"""The credit policy, and what it does."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.policy import findings, tables
from mortgage_assets.models.versions.approval import APPROVAL_HASH
from mortgage_assets.warehouse.step import STUDIES, Step

_STEP = Step(
    "cutoffs",
    STUDIES,
    "mortgage_assets.analyses.policy.step:build",
    "Each model's cut-off, the cost curve behind it, and what the credit policy does on the test set.",
    version=1,
    tables=(
        *(tables.CUTOFFS, tables.CUTOFF_RESULTS, tables.COST_CURVE, tables.SWAP_SETS),
        *(tables.KNOCK_OUT_RESULTS, tables.RATING_GRADES),
    ),
    needs=("study_dataset", "predictions", "metrics"),
    uses=("model",),
    files=APPROVAL_HASH,
    settings=("costs", "policy"),
    findings=findings.ALL,
)
_SECTIONS = (Section("Cut-off", "mortgage_assets.analyses.policy.section:cutoff", 60),)
ANALYSES = (Analysis("policy", (_STEP,), _SECTIONS),)
