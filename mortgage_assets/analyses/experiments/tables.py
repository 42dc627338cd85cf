"""The comparison experiments. Their models are for diagnosis: none is stored, so none can score."""

from mortgage_assets.warehouse.schema import STUDY, Table, count, integer, number, text

_WHICH = (
    STUDY,
    text("experiment", "The experiment's asset"),
    text("variant", "The learner, method or set of features"),
)

EXPERIMENT_RESULTS = Table(
    "experiment_results",
    "A metric of one variant. A bad row is the positive class, except in `f1_approve`.",
    (
        *_WHICH,
        text("protocol", "How the rows were split, or what is compared"),
        count("train_rows", "Rows that it was fitted on"),
        text("metric", "The metric, or a cell of the confusion matrix"),
        number("value", "The estimate"),
        number("low", "Lower end of its interval: 99% over repeated splits, else 95%"),
        number("high", "Upper end"),
        number("p_value", "For a difference"),
    ),
    is_shared=True,
)
EXPERIMENT_DETAILS = Table(
    "experiment_details",
    "A coefficient, score, profile value or point of a curve.",
    (
        *_WHICH,
        text("kind", "What the value is"),
        integer("position", "Its rank, epoch or step"),
        text("subject", "The feature"),
        number("value", "The value"),
    ),
    is_shared=True,
)
EXPERIMENT_TREES = Table(
    "experiment_trees",
    "A node of a diagnostic depth-4 tree, in drawing order.",
    (
        STUDY,
        text("variant", "The tree"),
        integer("node", "The node"),
        integer("parent", "Null at the root"),
        integer("depth", "0 at the root"),
        text("condition", "What its rows have that the parent's other rows lack"),
        count("n", "Training rows"),
        number("bad_rate", "Their bad rate"),
    ),
)
