"""The points scorecard."""

from mortgage_assets.models.interface import CreditModel
from mortgage_assets.models.tables import SCORECARD, SCORECARD_FEATURES

CREDIT_MODELS = (
    CreditModel(
        "scorecard",
        "the scorecard",
        "mortgage_assets.models.scorecard.estimator:Scorecard",
        "Optimal bins, a logistic regression that gives each bin its value, and whole points.",
        is_baseline=True,
        settings=("scorecard",),
        tables=(SCORECARD, SCORECARD_FEATURES),
        gates={"sql_agrees": "The SQL expression gives the same points as Python"},
    ),
)
