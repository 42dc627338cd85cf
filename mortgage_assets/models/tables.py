"""The models and what they predict."""

from mortgage_assets.warehouse.columns import FEATURE, SPLIT
from mortgage_assets.warehouse.schema import MODEL, ROW_ID, STUDY, Table, count, flag, integer, number, text

SCORECARD = Table(
    "scorecard",
    "A bin of the scorecard. A row's score is the sum of its bins' points.",
    (
        STUDY,
        FEATURE,
        text("bin", "An interval, a special value, a list of categories, Missing or Unseen"),
        number("woe", "ln(share of good rows / share of bad rows): higher is safer"),
        integer("points", "Points for a row in this bin"),
        count("n", "Training rows. Those of a bin with fewer than ten are counted in the feature's largest", low=0),
        count("bad", "Bad training rows", low=0),
        number("low", "Lower edge, included unless `closed` is `right`"),
        number("high", "Upper edge, excluded unless `closed` is `right`"),
        text("closed", "The side on which an interval includes its edge", values=("left", "right")),
        number("bad_rate", "The share of bad rows, weighted if the study has weights", low=0, high=1),
        number("bad_rate_low", "Its exact 95% interval, on the effective sample size", low=0, high=1),
        number("bad_rate_high", "The interval's upper end", low=0, high=1),
    ),
)

SCORECARD_FEATURES = Table(
    "scorecard_features",
    "A feature that was offered to the scorecard.",
    (
        STUDY,
        FEATURE,
        text("shape", "How risk runs across its bins"),
        number("information_value", "On the training rows"),
        number("coefficient", "The slope of its bins' log-odds of a good outcome on their WOE; null if removed"),
        text("removed_because", "Null if it is in the scorecard"),
    ),
    key=("feature",),
)

TUNING = Table(
    "tuning",
    "A setting that was tried in the challengers' shared search, by forward-only cross-validation on training rows.",
    (
        STUDY,
        MODEL,
        integer("depth", "Tree depth"),
        number("leaf_weight", "Least hessian weight in a leaf"),
        number("feature_share", "Share of features offered at a split"),
        integer("folds", "Folds that it was tried on before it was dropped"),
        integer("trees", "Mean trees at the early stop"),
        number("auc", "Mean validation AUC on those folds"),
        flag("is_chosen", "The setting of the final model"),
    ),
    is_shared=True,
)

PREDICTIONS = Table(
    "predictions",
    "A model's prediction for a row.",
    (
        STUDY,
        MODEL,
        SPLIT,
        ROW_ID,
        flag("is_bad", "The outcome; null on unlabelled rows"),
        number("probability", "Calibrated probability of a bad outcome", low=0, high=1, required=True),
        number("raw_probability", "The same before calibration", low=0, high=1),
        number("held_out_probability", "On calibration rows: from a fit that did not see the row", low=0, high=1),
    ),
    key=("model", "row_id"),
)
