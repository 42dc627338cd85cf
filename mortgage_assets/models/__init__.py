"""The scorecard, its boosted challengers, and their calibrated predictions."""

from mortgage_assets.models.tables import PREDICTIONS, SCORECARD, SCORECARD_FEATURES, TUNING
from mortgage_assets.warehouse.step import Step

BOOSTERS = ("xgboost", "lightgbm")
MODELS = ("scorecard", *BOOSTERS)
_MONOTONE = {"is_monotone": "Sweeping a directed feature never moves risk the wrong way"}

STEPS = (
    Step(
        "scorecard",
        "study",
        "mortgage_assets.models.training:build_scorecard",
        "Optimal monotone bins, a logistic regression on their WOE, and whole points.",
        tables=(SCORECARD, SCORECARD_FEATURES),
        needs=("study_dataset",),
        after=("proxy_audit",),
        settings=("scorecard",),
        gates=_MONOTONE | {"sql_agrees": "The SQL expression gives the same points as Python"},
    ),
    *(
        Step(
            library,
            "study",
            "mortgage_assets.models.training:build_booster",
            "Boosted trees with monotone constraints, tuned by forward-only cross-validation.",
            tables=(TUNING,),
            needs=("study_dataset",),
            after=("proxy_audit",),
            settings=("boosting",),
            gates=_MONOTONE,
        )
        for library in BOOSTERS
    ),
    Step(
        "predictions",
        "study",
        "mortgage_assets.models.predictions:build",
        "Every model's calibrated probability for every row.",
        tables=(PREDICTIONS,),
        needs=MODELS,
    ),
)
