"""The points scorecard."""

from mortgage_assets.models import MONOTONE
from mortgage_assets.models.interface import CreditModel
from mortgage_assets.models.tables import SCORECARD, SCORECARD_FEATURES
from mortgage_assets.warehouse.step import STUDIES, Step

_STEP = Step(
    "scorecard",
    STUDIES,
    "mortgage_assets.models.training:build_scorecard",
    "Optimal monotone bins, a logistic regression on their WOE, and whole points.",
    version=1,
    tables=(SCORECARD, SCORECARD_FEATURES),
    provides=("model",),
    needs=("study_dataset",),
    after=("proxy_audit",),
    settings=("scorecard", "seed"),
    gates=MONOTONE | {"sql_agrees": "The SQL expression gives the same points as Python"},
)
CREDIT_MODELS = (CreditModel("scorecard", "the scorecard", (_STEP,), is_baseline=True),)
