"""The lender's own decisions and prices, with legitimate factors held equal."""

from mortgage_assets.analyses.treatment import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "examiner_screens",
        "study",
        "mortgage_assets.analyses.treatment.screens:build",
        "Raw and adjusted odds ratios and, on HMDA, pricing gaps, matched pairs and a redlining screen.",
        tables=(tables.ADJUSTED_GAPS, tables.MATCHED_PAIRS, tables.REDLINING),
        needs=("study_dataset",),
        warnings={
            "no_adjusted_gap": "No group has significantly higher adjusted odds of denial",
            "no_pricing_gap": "No group pays significantly and materially more, after controls",
            "matched_pairs_are_listed": "Denied applicants are set beside similar approved ones",
            "no_redlining_sign": "No lender trails its peers in majority-minority tracts",
        },
    ),
)
