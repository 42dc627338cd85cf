"""The lender's own decisions and prices, with legitimate factors held equal."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.treatment import findings, tables
from mortgage_assets.warehouse.step import STUDIES, Step

STEP = Step(
    "examiner_screens",
    STUDIES,
    "mortgage_assets.analyses.treatment.build:build",
    "Underwriting, overrides, pricing, steering, fallout, redlining, gaps by branch and officer, and files to review.",
    version=1,
    tables=(tables.ADJUSTED_GAPS, tables.GAP_FACTORS, tables.REDLINING, tables.UNIT_GAPS, tables.MATCHED_PAIRS),
    needs=("study_dataset",),
    reads_all=("applications", "race_proxy_tables"),
    files="mortgage_assets.analyses.treatment.inputs:extract_hash",
    settings=("source", "kind", "lender", "treatment", "fairness.main_group_share"),
    findings=findings.ALL,
)
_SECTIONS = (
    Section("Treatment", "mortgage_assets.analyses.treatment.section:screens", 84, leads="examination"),
    Section("Legal framing", "mortgage_assets.analyses.treatment.law:framing", 95),
)
ANALYSES = (Analysis("treatment", (STEP,), _SECTIONS),)
