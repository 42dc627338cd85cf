"""Cut-offs and the reasons for declining."""

from mortgage_assets.warehouse.schema import MODEL, ROW_ID, STUDY, Table, count, flag, number, text, tiny
from mortgage_assets.warehouse.tables.models import FEATURE
from mortgage_assets.warehouse.tables.validation import SEGMENT

THRESHOLD = number("threshold", "A row is declined if its probability is this or more")
CONFUSION = (
    count("bad_declined", "Bad rows declined"),
    count("good_declined", "Good rows declined"),
    count("bad_approved", "Bad rows approved"),
    count("good_approved", "Good rows approved"),
    number("accuracy", "Share of rows decided rightly"),
    number("precision", "Share of declined rows that are bad"),
    number("recall", "Share of bad rows that are declined"),
    number("f1", "Harmonic mean of precision and recall"),
)
_RATES = (
    number("approval_rate", "Share of rows approved"),
    number("bad_rate", "Bad rate among the approved"),
    number("expected_cost_usd", "Losses and forgone margin that the probabilities expect; null for a decision outcome"),
    number("realised_cost_usd", "The same from the outcomes"),
)

CUTOFFS = Table(
    "cutoffs",
    "A model's cut-off, chosen without the test set.",
    (
        STUDY,
        MODEL,
        THRESHOLD,
        text("rule", "`costs`, or the observed `approval rate` where the outcome is a decision"),
        number("decline_rate", "Share of the held-out calibration rows that it declines"),
        number("illustrative_threshold", "Declines 5%; set only where the real cut-off declines under 1%"),
        number("lgd", "Assumed loss per dollar lent to a bad loan"),
        number("margin", "Assumed margin per dollar lent to a good loan"),
        text("lgd_source", "Where the loss comes from"),
    ),
    key=("model",),
)
CUTOFF_RESULTS = Table(
    "cutoff_results",
    "What a policy does on the test set.",
    (
        STUDY,
        MODEL,
        text("policy", "Its cut-off", values=("chosen", "illustrative", "0.5", "approve everyone")),
        *SEGMENT,
        THRESHOLD,
        *_RATES,
        *CONFUSION,
    ),
)
COST_CURVE = Table(
    "cost_curve",
    "A possible cut-off, on the held-out calibration rows or the test set.",
    (
        STUDY,
        MODEL,
        text("sample", "`calibration` or `test`"),
        THRESHOLD,
        *_RATES,
        number("bad_approved_usd", "Exposure of the bad rows approved"),
        number("good_declined_usd", "Exposure of the good rows declined"),
        number("expected_bad_approved_usd", "The same by the probabilities"),
        number("expected_good_declined_usd", "The same by the probabilities"),
    ),
)
SWAP_SETS = Table(
    "swap_sets",
    "Test rows on which a model and the scorecard agree or differ, when both decline as many.",
    (
        STUDY,
        MODEL,
        text("swap", "`swap in` is approved by this model and declined by the scorecard"),
        count("n", "Rows"),
        count("bad", "Bad rows"),
        number("exposure_usd", "Their exposure"),
    ),
)
_REASON = (
    STUDY,
    MODEL,
    ROW_ID,
    tiny("rank", "1 is the principal reason", low=1, high=4),
    text("feature", "The feature that weighs most in this reason"),
    number("contribution", "What the reason adds to the log-odds of a bad outcome, against the reference group", low=0),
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
        number("contribution", "In log-odds, against the reference group"),
        tiny("rank", "Its place among the reasons, if it leads one"),
        text("reason", "The sentence"),
    ),
)
