"""The points scorecard."""

from mortgage_assets.models.interface import CreditModel
from mortgage_assets.models.scorecard import findings
from mortgage_assets.models.tables import SCORECARD, SCORECARD_FEATURES

CREDIT_MODELS = (
    CreditModel(
        "scorecard",
        "the scorecard",
        "mortgage_assets.models.scorecard.in_study:StudyScorecard",
        "Optimal bins, a logistic regression that gives each bin its value, and whole points.",
        is_baseline=True,
        settings=("scorecard",),
        tables=(SCORECARD, SCORECARD_FEATURES),
        findings=(findings.BINS_AGAINST_DIRECTION, findings.CATEGORY_NOT_FOUND, findings.NOT_CONVERGED),
        gates={"sql_agrees": "The SQL expression gives the same points as Python"},
    ),
)
