"""How well the models rank, how well they are calibrated, and how stable they are."""

from mortgage_assets.warehouse.columns import FEATURE, INTERVAL, PERIOD, ROWS, SEGMENT, SPLIT
from mortgage_assets.warehouse.schema import MODEL, STUDY, Table, count, flag, integer, number, text

_METRIC = (
    text("metric", "auc, gini, pr_auc, ks, brier, ece, slope or observed_over_expected; `raw_` is before calibration"),
    number("value", "The estimate"),
    *INTERVAL,
)

METRICS = Table(
    "metrics", "A metric of a model on a split.", (STUDY, MODEL, SPLIT, *_METRIC), key=("model", "split", "metric")
)
SEGMENT_METRICS = Table(
    "segment_metrics",
    "A metric of a model in one period, or in one census region of the test set.",
    (STUDY, MODEL, SPLIT, *SEGMENT, *ROWS, *_METRIC),
)
CURVES = Table(
    "curves",
    "A point of a model's test curves: what happens if the riskiest share is declined.",
    (
        STUDY,
        MODEL,
        number("declined", "Share of all rows declined"),
        number("good_declined", "Share of good rows declined: the false-positive rate"),
        number("bad_declined", "Share of bad rows declined: recall"),
        number("precision", "Share of declined rows that are bad"),
    ),
)
CALIBRATION_BANDS = Table(
    "calibration_bands",
    "A tenth of the test rows by score, with tests that its probability is not too low.",
    (
        STUDY,
        MODEL,
        *SEGMENT,
        integer("band", "1 is the safest"),
        *ROWS,
        number("expected", "Mean calibrated probability"),
        number("raw_expected", "Mean probability before calibration"),
        number("observed", "Bad rate"),
        *INTERVAL,
        number("binomial_p", "Chance of at least this many bad rows"),
        number("jeffreys_p", "Jeffreys test"),
        number("correlated_p", "The binomial test with defaults correlated through one factor"),
    ),
)
STABILITY = Table(
    "stability",
    "Drift of a feature or a model's score against frozen training bins, or in a validation those of the first period."
    " An empty bin counts as half a row.",
    (
        STUDY,
        text("kind", "`feature` or `score`"),
        text("subject", "The feature or model"),
        SPLIT,
        *SEGMENT,
        count("n", "Rows"),
        number("psi", "Population stability index"),
        number("noise", "The index that sampling alone stays under 99% of the time"),
        number("points_shift", "Change in the mean scorecard points from this feature"),
        text("reading", "Against the tolerances, after the noise", values=("stable", "watch", "act")),
    ),
)
SCORECARD_BY_PERIOD = Table(
    "scorecard_by_period",
    "A frozen scorecard bin in one period.",
    (STUDY, FEATURE, text("bin", "The bin"), SPLIT, PERIOD, *ROWS),
)
VERDICTS = Table(
    "verdicts",
    "A model against the scorecard, on the same test rows.",
    (
        STUDY,
        MODEL,
        number("auc_gain", "Its AUC less the scorecard's"),
        *INTERVAL,
        number("p_value", "DeLong's paired test"),
        number("interval_overlap", "Length of AUC shared by the two models' own intervals"),
        flag("is_calibrated", "Its calibration error and level are within tolerance"),
        text(
            "verdict", "The answer on the test set", values=("baseline", "adds value", "adds no value", "inconclusive")
        ),
        text("reason", "Why, in words"),
        flag("is_champion", "Scoring uses it by default"),
        number("held_out_gain", "A challenger's gain on held-out training rows, less the luck of tuning on them"),
        number("held_out_low", "Lower end of its 95% interval"),
        number("held_out_high", "Upper end of its 95% interval"),
    ),
    key=("model",),
)
