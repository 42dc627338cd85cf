"""What is examined before any model is fitted."""

from mortgage_assets.analyses.disparities import FAIRNESS_LIMITS
from mortgage_assets.analyses.proxies import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "proxy_audit",
        "study",
        "mortgage_assets.analyses.proxies.associations:build",
        "Before any model: exclusions, outcome gaps, proxies and missingness, recorded as a trail.",
        tables=(tables.AUDIT_TRAIL, tables.PROXY_AUDIT, tables.GROUP_PREDICTABILITY, tables.MISSINGNESS),
        needs=("study_dataset",),
        settings=(*FAIRNESS_LIMITS, "fairness.strong_proxy"),
    ),
)
