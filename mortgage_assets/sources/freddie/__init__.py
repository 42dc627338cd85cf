"""Freddie Mac's Single-Family Loan-Level Dataset."""

from datetime import date

from mortgage_assets.loans import agency
from mortgage_assets.sources.freddie.tables import TABLES
from mortgage_assets.sources.interface import INPUT_FILES, Source
from mortgage_assets.sources.reading import READ_GATES
from mortgage_assets.sources.reading.tables import REJECTED_ROWS
from mortgage_assets.warehouse.step import Family, Step

VINTAGES = Family(
    "vintage",
    "Freddie Mac",
    "vintage",
    file_kinds=("originations", "performance"),
    file_names=r"(?i)^(sample|historical_data)",
)
FREDDIE = agency.Agency(
    "freddie", "Freddie Mac", VINTAGES, TABLES, "freddie_originations", relief_reported_from=date(2014, 1, 1)
)
_READ = Step(
    "freddie_originations",
    VINTAGES,
    "mortgage_assets.sources.freddie.vintage:build",
    "Freddie Mac's files, cleaned. A vintage's originations and performance are published together.",
    version=1,
    provides=("study_rows", agency.HISTORIES),
    files=INPUT_FILES,
    tables=(TABLES.originations, TABLES.performance, REJECTED_ROWS),
    also=("freddie_performance",),
    gates=READ_GATES | agency.LOAN_GATES,
    warnings={"loss_reconciles": "Each loss equals its parts within $1"},
)
_OFFERS = {
    "agency": "mortgage_assets.sources.freddie:FREDDIE",
    "applications": "mortgage_assets.sources.freddie.offers:applications",
    "loan_history": "mortgage_assets.sources.freddie.offers:loan_history",
}
SOURCES = (
    Source(
        "freddie",
        "Freddie Mac loans",
        families=(VINTAGES,),
        steps=(_READ, *FREDDIE.labeling_steps()),
        recognize="mortgage_assets.sources.freddie.recognition:recognize",
        survey="mortgage_assets.sources.freddie.survey:survey",
        review_files="mortgage_assets.sources.freddie.survey:review_files",
        is_replaced="mortgage_assets.sources.freddie.survey:is_replaced",
        study_rows=agency.STUDY_ROWS,
        built_in_study="delinquency",
        settings=agency.STUDY_SETTINGS,
        is_default=True,
        plausible_auc=agency.PLAUSIBLE_AUC,
        offers=agency.OFFERS | _OFFERS,
    ),
)
