"""The lender's own decisions and prices, with legitimate factors held equal."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.treatment import tables
from mortgage_assets.sources.freddie import VINTAGES as VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP as EVERY_STEP
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "examiner_screens",
        STUDIES,
        "mortgage_assets.analyses.treatment.screens:build",
        "Raw and adjusted odds ratios and, on HMDA, pricing gaps, matched pairs and a redlining screen.",
        version=1,
        tables=(tables.ADJUSTED_GAPS, tables.MATCHED_PAIRS, tables.REDLINING),
        needs=("study_dataset",),
        reads=("applications",),
        settings=("lender",),
        warnings={
            "no_adjusted_gap": "No group has significantly higher adjusted odds of denial",
            "no_pricing_gap": "No group pays significantly and materially more, after controls",
            "matched_pairs_are_listed": "Denied applicants are set beside similar approved ones",
            "no_redlining_sign": "No lender trails its peers in majority-minority tracts",
        },
    ),
)
_SECTIONS = (Section("Treatment", "mortgage_assets.analyses.treatment.section:screens", 84),)
ANALYSES = (Analysis("treatment", _STEPS, _SECTIONS),)
