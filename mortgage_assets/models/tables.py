"""The models and what they predict."""

from mortgage_assets.warehouse.columns import FEATURE, SPLIT
from mortgage_assets.warehouse.schema import MODEL, ROW_ID, STUDY, Table, count, flag, integer, number, text

SCORECARD = Table(
    "scorecard",
    "A bin of the scorecard. A row's score is the sum of its bins' points.",
    (
        STUDY,
        FEATURE,
        text("bin", "An interval that includes its lower edge, a list of categories, Missing or Unseen"),
        number("woe", "ln(share of good rows / share of bad rows): higher is safer"),
        integer("points", "Points for a row in this bin"),
        count("n", "Training rows", low=0),
        count("bad", "Bad training rows", low=0),
        number("low", "Lower edge, included"),
        number("high", "Upper edge, excluded"),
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
        number("coefficient", "The weight of its WOE in the log-odds of a good outcome; null if removed"),
        text("removed_because", "Null if it is in the scorecard"),
    ),
    key=("feature",),
)

TUNING = Table(
    "tuning",
    "A setting that was tried for a challenger, by forward-only cross-validation on training rows.",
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
