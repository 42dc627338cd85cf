"""Home Mortgage Disclosure Act records. The fields changed in 2018, so each era is a source."""

from mortgage_assets.sources.hmda import tables
from mortgage_assets.sources.interface import INPUT_FILES, Source
from mortgage_assets.sources.reading import READ_GATES
from mortgage_assets.sources.reading.tables import REJECTED_ROWS
from mortgage_assets.warehouse.step import Family, Step

FIRST_MODERN_YEAR = 2018
YEARS = Family("year", "HMDA", "year", file_kinds=("hmda",), file_names=r"(?i)hmda|lar|^state_|^year_")
_STEPS = (
    Step(
        "hmda_applications",
        YEARS,
        "mortgage_assets.sources.hmda.year:build",
        "HMDA files of any public layout, and lenders' submission files, brought to one schema.",
        version=1,
        provides=("study_rows", "applications"),
        files=INPUT_FILES,
        tables=(tables.HMDA_APPLICATIONS, REJECTED_ROWS),
        gates=READ_GATES
        | {
            "files_do_not_overlap": "Two public files hold different rows, or one holds all of the other's",
            "agrees_with_transmittal_sheet": "A submission file has as many records as its first line says",
        },
    ),
    Step(
        "hmda_sample",
        YEARS,
        "mortgage_assets.sources.hmda.sample:build_hmda",
        "A uniform, seeded sample of the year's records.",
        version=1,
        provides=("study_rows",),
        tables=(tables.HMDA_SAMPLE,),
        needs=("hmda_applications",),
        settings=("seed", "sample_rows"),
    ),
)
_OFFERS = {
    "lending_records": "mortgage_assets.sources.hmda.records:lending_records",
    "applications": "mortgage_assets.sources.hmda.offers:applications",
    "post_decision_fields": "mortgage_assets.sources.hmda.post_decision:post_decision_fields",
}
SOURCES = (
    Source(
        "hmda",
        "HMDA applications",
        families=(YEARS,),
        has_key=lambda year: int(year) >= FIRST_MODERN_YEAR,
        steps=_STEPS,
        recognize="mortgage_assets.sources.hmda.recognition:recognize",
        survey="mortgage_assets.sources.hmda.recognition:survey",
        study_rows="mortgage_assets.sources.hmda.study:hmda",
        built_in_study="denial",
        settings=("lender",),
        plausible_auc=0.95,
        offers=_OFFERS
        | {
            "scheduled_fetch": "mortgage_assets.sources.hmda.fetch:fetch_next",
            "features": "mortgage_assets.sources.hmda.features:MODERN",
            "applicants": "mortgage_assets.sources.hmda.study:Applicants",
            "recognize_sheet": "mortgage_assets.sources.hmda.submission:recognize",
            "register_in": "mortgage_assets.sources.hmda.offers:register_in",
        },
    ),
    Source(
        "hmda_historic",
        "HMDA applications before 2018",
        families=(YEARS,),
        has_key=lambda year: int(year) < FIRST_MODERN_YEAR,
        study_rows="mortgage_assets.sources.hmda.study:hmda",
        built_in_study="denial_historic",
        settings=("lender",),
        plausible_auc=0.85,
        offers=_OFFERS | {"features": "mortgage_assets.sources.hmda.features:HISTORIC"},
    ),
)
