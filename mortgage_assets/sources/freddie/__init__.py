"""Freddie Mac's Single-Family Loan-Level Dataset."""

from mortgage_assets.sources.freddie import tables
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
_STEPS = (
    Step(
        "freddie_originations",
        VINTAGES,
        "mortgage_assets.sources.freddie.vintage:build",
        "Freddie Mac's files, cleaned. A vintage's originations and performance are published together.",
        version=1,
        provides=("study_rows",),
        files=INPUT_FILES,
        tables=(tables.FREDDIE_ORIGINATIONS, tables.FREDDIE_PERFORMANCE, REJECTED_ROWS),
        also=("freddie_performance",),
        gates=READ_GATES
        | {
            "performance_has_origination": "Every loan with performance rows has an origination",
            "mature_loans_have_performance": "At most 1% of the loans a year into their life have no performance",
            "delinquency_is_known": "Most performance rows say how late the loan is",
        },
        warnings={"loss_reconciles": "Each loss equals its parts within $1"},
    ),
    Step(
        "freddie_cohorts",
        VINTAGES,
        "mortgage_assets.sources.freddie.labels:build",
        "Three delinquency labels at each horizon, on calendar months since the first payment.",
        version=1,
        provides=("study_rows",),
        reads_itself=True,
        if_skipped="No cohorts",
        tables=(tables.FREDDIE_COHORTS, tables.FREDDIE_OUTCOMES, tables.FREDDIE_RESTATEMENTS),
        needs=("freddie_originations",),
        settings=("horizons",),
    ),
    Step(
        "freddie_sample",
        VINTAGES,
        "mortgage_assets.sources.freddie.sample:build_freddie",
        "The loans with the smallest seeded hashes, which stay the same after a new release.",
        version=1,
        provides=("study_rows",),
        tables=(tables.FREDDIE_SAMPLE,),
        needs=("freddie_originations",),
        settings=("seed", "sample_rows"),
    ),
)
SOURCES = (
    Source(
        "freddie",
        "Freddie Mac loans",
        families=(VINTAGES,),
        steps=_STEPS,
        recognize="mortgage_assets.sources.freddie.layouts:recognise",
        survey="mortgage_assets.sources.freddie.survey:survey",
        study_rows="mortgage_assets.sources.freddie.study:freddie",
        built_in_study="delinquency",
        settings=("label", "horizon_months"),
        is_default=True,
        plausible_auc=0.90,
        offers={"observed_loss": "mortgage_assets.sources.freddie.study:observed_loss"},
    ),
)
