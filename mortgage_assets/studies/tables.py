"""What every study starts from, and what any of its steps may add to."""

from mortgage_assets.warehouse.columns import SPLIT
from mortgage_assets.warehouse.schema import ROW_ID, STUDY, Table, count, flag, number, small, text

STUDY_DATASET = Table(
    "study_dataset",
    "A loan or application in a study. Its features are in `studies/STUDY/dataset.parquet`, in the same order.",
    (
        STUDY,
        ROW_ID,
        text("period", "The vintage, year or own period; `all` if there is none", required=True),
        SPLIT,
        flag("is_calibration", "A training row from the latest periods, which set calibration and the cut-off"),
        flag("is_bad", "The outcome; null on unlabelled rows"),
        number("exposure_usd", "The amount lent; null where exposures are taken as equal", low=0),
        text("region", "US census region, where the state is known"),
        small("months_observed", "Months to the event, the prepayment or the horizon, where there is a history"),
        flag("is_prepaid", "The loan was paid off in the window without the event"),
        number("weight", "The row's sampling weight, with a mean of 1; null where rows weigh alike", low=0),
        number("own_score", "The user's own score as it was given, in points or as a probability"),
        number("own_probability", "The user's own model's probability of a bad outcome", low=0, high=1),
    ),
    key=("row_id",),
)

STUDY_COLUMNS = Table(
    "study_columns",
    "A column of a study's table or source, with what it was taken for.",
    (
        STUDY,
        text("column_name", "The column's name in the table", required=True),
        text("role", "Its column role, or `unrecognized`", required=True),
        flag("is_feature", "The models may use it"),
        text("reason", "Why it is a feature, or why not"),
    ),
    key=("column_name",),
)

STUDY_FUNNEL = Table(
    "study_funnel",
    "A stage on the way from rows read to rows modeled, in order.",
    (STUDY, text("stage", "What the remaining rows have in common"), count("rows", "Rows that remain", low=0)),
)
