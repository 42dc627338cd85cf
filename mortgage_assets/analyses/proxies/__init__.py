"""What is examined before any model is fitted."""

from mortgage_assets.analyses.disparities import FAIRNESS_LIMITS
from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.proxies import tables
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "proxy_audit",
        STUDIES,
        "mortgage_assets.analyses.proxies.associations:build",
        "Before any model: exclusions, outcome gaps, proxies and missingness, recorded as a trail.",
        version=1,
        tables=(tables.AUDIT_TRAIL, tables.PROXY_AUDIT, tables.GROUP_PREDICTABILITY, tables.MISSINGNESS),
        needs=("study_dataset",),
        settings=(*FAIRNESS_LIMITS, "fairness.strong_proxy", "seed"),
    ),
)
_SECTIONS = (Section("Proxies", "mortgage_assets.analyses.proxies.section:proxies", 82),)
ANALYSES = (Analysis("proxies", _STEPS, _SECTIONS),)
