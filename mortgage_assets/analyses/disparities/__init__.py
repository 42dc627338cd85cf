"""Observed outcomes and each model's decisions group by group, and the fairness of the model under review."""

from mortgage_assets.analyses.disparities import findings, tables
from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.models.versions.approval import APPROVAL_HASH
from mortgage_assets.warehouse.step import STUDIES, Step

FAIRNESS_LIMITS = ("fairness.min_air", "fairness.max_denial_ratio", "fairness.main_group_share")
_IN_WRITING = ("fairness.business_necessity", "fairness.audited_elsewhere", "fairness.justifications")

_STEPS = (
    Step(
        "bias_audit",
        STUDIES,
        "mortgage_assets.analyses.disparities.groups:build",
        "Observed outcomes and each model's decisions by group, and calibration by group.",
        version=1,
        tables=(
            *(tables.BIAS_AUDIT, tables.DISPARITIES, tables.GROUP_METRICS, tables.GROUP_CURVE),
            *(tables.GROUP_CALIBRATION, tables.PROXIED_DISPARITIES, tables.SCORE_COVERAGE),
        ),
        needs=("study_dataset",),
        uses=("model", "predictions", "cutoffs", "metrics", "proxy_audit"),
        files=APPROVAL_HASH,
        settings=(*FAIRNESS_LIMITS, *_IN_WRITING, "fairness.max_overstatement"),
        gates={"totals_reconcile": "Each attribute's groups add up to all the rows"},
        findings=findings.OF_THE_AUDIT,
    ),
    Step(
        "companion_audit",
        STUDIES,
        "mortgage_assets.analyses.disparities.companion:build",
        "For agency loans, which have no race or sex: a partial audit of a companion model on public applicants.",
        version=1,
        tables=(tables.COMPANION_AUDIT,),
        needs=("study_dataset", "cutoffs", "metrics"),
        reads_all=("applications",),
        settings=FAIRNESS_LIMITS,
        findings=(findings.COMPANION_DISPARITY,),
    ),
)
_SECTIONS = (Section("Fair lending", "mortgage_assets.analyses.disparities.section:audit", 80),)
ANALYSES = (Analysis("disparities", _STEPS, _SECTIONS),)
