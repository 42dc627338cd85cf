"""Fannie Mae's Single-Family Loan Performance data.

A file is an acquisition quarter and holds loans of several vintages. It is parsed once, into its own partition, and
each vintage then reads its own row groups of the quarters that hold its loans.
"""

from dataclasses import replace
from datetime import date

from mortgage_assets.loans import agency
from mortgage_assets.loans.schemas import loan_tables
from mortgage_assets.sources.interface import INPUT_FILES, Source
from mortgage_assets.sources.reading import READ_GATES
from mortgage_assets.sources.reading.tables import REJECTED_ROWS
from mortgage_assets.warehouse.step import Family, Step

SINGLE_FILE = "fannie_single"
ACQUISITION_FILE = "fannie_acquisition"
PERFORMANCE_FILE = "fannie_performance"

ACQUISITIONS = Family(
    "fannie_quarter",
    "Fannie Mae acquisitions",
    "vintage",
    file_kinds=(SINGLE_FILE, ACQUISITION_FILE, PERFORMANCE_FILE),
    file_names=r"(?i)^(acquisition_|performance_)?\d{4}Q\d",
)
VINTAGES = Family("fannie_vintage", "Fannie Mae", "vintage", keys="mortgage_assets.sources.fannie.vintage:vintages")

_SHARED = loan_tables("fannie")
# The rows are stored by vintage and not in the key's order, so the reader proves them unique as it goes.
TABLES = replace(_SHARED, performance=replace(_SHARED.performance, key=()))
FANNIE = agency.Agency(
    "fannie",
    "Fannie Mae",
    VINTAGES,
    TABLES,
    vintage_step="fannie_vintage",
    relief_reported_from=date(2020, 4, 1),
    prefix="fannie_",
    file_step="fannie_originations",
)
_STEPS = (
    Step(
        FANNIE.file_step,
        ACQUISITIONS,
        "mortgage_assets.sources.fannie.quarter:build",
        "An acquisition quarter's files, in the shared codes and with net losses. Both tables are published together.",
        version=1,
        provides=("study_rows", agency.HISTORIES),
        files=INPUT_FILES,
        tables=(TABLES.originations, TABLES.performance, REJECTED_ROWS),
        also=(TABLES.performance.name,),
        gates=READ_GATES | agency.LOAN_GATES | {"one_row_a_month": "A loan's rows stand together, one for each month"},
    ),
    Step(
        FANNIE.vintage_step,
        VINTAGES,
        "mortgage_assets.sources.fannie.vintage:build",
        "The acquisition quarters that hold an origination year's loans, and those that it still lacks.",
        version=1,
        provides=("study_rows", agency.HISTORIES),
        reads_all=(FANNIE.file_step,),
        gates={"loans_are_distinct": "No loan is in the files of two acquisition quarters"},
        warnings={"vintage_is_complete": "Every acquisition quarter up to six months after the year is loaded"},
    ),
    *FANNIE.labeling_steps(),
)
_OFFERS = {
    "agency": "mortgage_assets.sources.fannie:FANNIE",
    "applications": "mortgage_assets.sources.fannie.offers:applications",
    "loan_history": "mortgage_assets.sources.fannie.offers:loan_history",
}
SOURCES = (
    Source(
        "fannie",
        "Fannie Mae loans",
        families=(ACQUISITIONS, VINTAGES),
        steps=_STEPS,
        recognize="mortgage_assets.sources.fannie.recognition:recognize",
        review_files="mortgage_assets.sources.fannie.recognition:review_files",
        is_replaced="mortgage_assets.sources.fannie.recognition:is_replaced",
        study_rows=agency.STUDY_ROWS,
        built_in_study="delinquency_fannie",
        settings=agency.STUDY_SETTINGS,
        plausible_auc=agency.PLAUSIBLE_AUC,
        offers=agency.OFFERS | _OFFERS,
    ),
)
