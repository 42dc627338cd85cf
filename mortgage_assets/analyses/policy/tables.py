"""Cut-offs, and what the credit policy does."""

from mortgage_assets.warehouse.columns import SEGMENT
from mortgage_assets.warehouse.schema import MODEL, STUDY, Table, count, number, text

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
        text("rule", "What set it: `costs`, `score`, `pd`, `approval rate`, or `given` with the model"),
        number("decline_rate", "Share of the held-out calibration rows that it declines"),
        number("illustrative_threshold", "Declines 5%; set only where the real cut-off declines under 1%"),
        number("lgd", "Assumed loss per dollar lent to a bad loan"),
        number("margin", "Assumed margin per dollar lent to a good loan"),
        text("lgd_source", "Where the loss comes from"),
        number("refer_threshold", "A row that is not declined is referred from this probability; null without a band"),
    ),
    key=("model",),
)
CUTOFF_RESULTS = Table(
    "cutoff_results",
    "What a policy does on the test set.",
    (
        STUDY,
        MODEL,
        text(
            "policy",
            "Its cut-off. Only `chosen` has knock-out rules and referrals",
            values=("chosen", "illustrative", "0.5", "approve everyone"),
        ),
        *SEGMENT,
        THRESHOLD,
        *_RATES,
        *CONFUSION,
        number("referral_rate", "Share of rows referred. Bad rates, costs and counts take them as approved"),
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
    "Test rows on which a model and the baseline model agree or differ, when both decline as many.",
    (
        STUDY,
        MODEL,
        text("swap", "`swap in` is approved by this model and declined by the baseline model"),
        count("n", "Rows"),
        count("bad", "Bad rows; null under ten rows"),
        number("exposure_usd", "Their exposure; null under ten rows"),
    ),
)
KNOCK_OUT_RESULTS = Table(
    "knock_out_results",
    "What a knock-out rule does on the test set.",
    (
        STUDY,
        text("column_name", "The column that it tests"),
        text("rule", "The test, in words"),
        count("n", "Test rows that it declines"),
        number("share", "Their share of the test set"),
        number("bad_rate", "Their bad rate; null under ten rows"),
    ),
)
RATING_GRADES = Table(
    "rating_grades",
    "A grade of the rating scale, on the test set.",
    (
        STUDY,
        MODEL,
        text("grade", "Its name"),
        number("highest_pd", "The highest PD that it holds"),
        count("n", "Test rows"),
        number("share", "Their share of the test set"),
        number("mean_pd", "Their mean PD; null under ten rows"),
        number("bad_rate", "Their bad rate; null under ten rows"),
    ),
    key=("model", "grade"),
)
