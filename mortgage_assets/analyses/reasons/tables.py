"""What drives each model, and the adverse action reasons."""

from mortgage_assets.warehouse.columns import FEATURE
from mortgage_assets.warehouse.schema import MODEL, ROW_ID, STUDY, Table, count, flag, number, text, tiny

_REASON = (
    STUDY,
    MODEL,
    ROW_ID,
    tiny("rank", "1 is the principal reason", low=1, high=4),
    text("feature", "The feature that weighs most in this reason"),
    number("contribution", "What it adds to the log-odds, against the baseline; null for a knock-out rule", low=0),
    text("reason", "The sentence, with the applicant's own value", required=True),
    text("code", "A stable code for the reason"),
)
REASON_CODES = Table("reason_codes", "A reason for declining a test row.", _REASON, key=("model", "row_id", "rank"))
ILLUSTRATIVE_REASON_CODES = Table(
    "illustrative_reason_codes",
    "A reason at the illustrative cut-off. Nobody is declined by that cut-off.",
    _REASON,
    key=("model", "row_id", "rank"),
)
SHAP_IMPORTANCE = Table(
    "shap_importance",
    "A feature's mean absolute Shapley value on test rows, against all training rows.",
    (STUDY, MODEL, FEATURE, number("importance", "In log-odds")),
    key=("model", "feature"),
)
SHAP_DEPENDENCE = Table(
    "shap_dependence",
    "A feature's mean Shapley value among the test rows in one of its frozen bins.",
    (
        STUDY,
        MODEL,
        FEATURE,
        text("bin", "The bin"),
        count("n", "Rows"),
        number("contribution", "Mean, in log-odds"),
        number("low", "10th percentile"),
        number("high", "90th percentile"),
    ),
)
WORKED_EXAMPLES = Table(
    "worked_examples",
    "A feature of an invented declined applicant, blended from many rows so that it is none of them.",
    (
        STUDY,
        MODEL,
        tiny("example", "The applicant, from 1"),
        flag("is_illustrative", "Declined only by the illustrative cut-off"),
        number("probability", "The applicant's probability"),
        FEATURE,
        text("value", "The value, in words"),
        number("contribution", "In log-odds, against the baseline"),
        tiny("rank", "Its place among the reasons, if it leads one"),
        text("reason", "The sentence"),
    ),
)
REASON_SUMMARY = Table(
    "reason_summary",
    "A sentence that declined test rows are given; at the illustrative cut-off where the model has one.",
    (
        STUDY,
        MODEL,
        text("code", "The reason's stable code"),
        text("feature", "The feature or column that it is about"),
        text("wording", "The sentence, with `{value}` where a number goes"),
        count("n", "Declined test rows that are given it"),
        count("principal", "Those for which it is the principal reason"),
        number("share", "Its share of the declined test rows"),
        flag("needs_wording", "Neither the column's role nor `reasons.wording` words it"),
        text("doubt", "Why it may make no credit sense; null if nothing suggests so"),
    ),
)
