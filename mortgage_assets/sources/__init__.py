"""Find, identify, read and label the agencies' files and users' own tables."""

from mortgage_assets.sources.freddie import tables as freddie
from mortgage_assets.sources.hmda import tables as hmda
from mortgage_assets.sources.reading.tables import REJECTED_ROWS
from mortgage_assets.warehouse.step import Step

_READ_GATES = {
    "rows_accounted_for": "Lines read equal rows kept, superseded and rejected",
    "few_rejected_rows": "At most 0.1% of a file's lines are unreadable",
}

STEPS = (
    Step(
        "freddie_originations",
        "vintage",
        "mortgage_assets.sources.freddie.vintage:build",
        "Freddie Mac's files, cleaned. A vintage's originations and performance are published together.",
        tables=(freddie.FREDDIE_ORIGINATIONS, freddie.FREDDIE_PERFORMANCE, REJECTED_ROWS),
        also=("freddie_performance",),
        gates=_READ_GATES
        | {
            "performance_has_origination": "Every loan with performance rows has an origination",
            "mature_loans_have_performance": "At most 1% of the loans a year into their life have no performance",
            "delinquency_is_known": "Most performance rows say how late the loan is",
        },
        warnings={"loss_reconciles": "Each loss equals its parts within $1"},
    ),
    Step(
        "freddie_cohorts",
        "vintage",
        "mortgage_assets.sources.freddie.labels:build",
        "Three delinquency labels at each horizon, on calendar months since the first payment.",
        tables=(freddie.FREDDIE_COHORTS, freddie.FREDDIE_OUTCOMES, freddie.FREDDIE_RESTATEMENTS),
        needs=("freddie_originations",),
        settings=("horizons",),
    ),
    Step(
        "freddie_sample",
        "vintage",
        "mortgage_assets.sources.freddie.sample:build_freddie",
        "The loans with the smallest seeded hashes, which stay the same after a new release.",
        tables=(freddie.FREDDIE_SAMPLE,),
        needs=("freddie_originations",),
        settings=("seed", "sample_rows"),
    ),
    Step(
        "hmda_applications",
        "year",
        "mortgage_assets.sources.hmda.year:build",
        "HMDA files of any public layout, brought to one schema.",
        tables=(hmda.HMDA_APPLICATIONS, REJECTED_ROWS),
        gates=_READ_GATES | {"files_do_not_overlap": "Two files hold different rows, or one holds all of the other's"},
    ),
    Step(
        "hmda_sample",
        "year",
        "mortgage_assets.sources.hmda.sample:build_hmda",
        "A uniform, seeded sample of the year's records.",
        tables=(hmda.HMDA_SAMPLE,),
        needs=("hmda_applications",),
        settings=("seed", "sample_rows"),
    ),
)
