"""The view `monitoring`."""

from mortgage_assets.models.versions.tables import VERSION
from mortgage_assets.warehouse.schema import STUDY, Table, count, flag, number, text

STATUSES = ("green", "amber", "red")
"""Best first."""
CHECKS = {
    "stability": "the score's and the features' stability",
    "decisions": "approvals, referrals and reasons",
    "fairness": "adverse impact",
    "performance": "ranking and calibration",
}
"""The topics of the measures. Each has an asset check."""

MEASURES = Table(
    "monitoring",
    "One measure of one period, as scored by a fixed version.",
    (
        STUDY,
        VERSION,
        text("period", "From the study's period column, `--period`, or the file's name", required=True),
        text("measure", "Such as `score_psi`, `feature_psi:ltv`, `air:sex:Female` or `auc`", required=True),
        number("value", "The estimate"),
        text("status", "By the model card's thresholds, allowing for sample size", values=STATUSES, required=True),
        text("topic", "What it bears on", values=tuple(CHECKS)),
        text("label", "The measure in words"),
        count("rows", "The applications, declines, group members or mature loans that it rests on", low=10),
        number("low", "The lower end of its 95% interval"),
        number("high", "The upper end"),
        number("expected", "What it would be had nothing changed"),
        number("limit_low", "The threshold below which it is out of bounds"),
        number("limit_high", "The threshold above which it is"),
        flag("is_settled", "False where the rows are too few to tell on which side of a threshold it lies"),
    ),
    key=("version", "period", "measure"),
)
