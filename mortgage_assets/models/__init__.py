"""The scorecard, its boosted challengers, and their calibrated predictions."""

from mortgage_assets.models.tables import PREDICTIONS
from mortgage_assets.warehouse.step import STUDIES, Step

BOOSTERS = ("xgboost", "lightgbm")  # TRANSITIONAL
MODELS = ("scorecard", *BOOSTERS)  # TRANSITIONAL
MONOTONE = {"is_monotone": "Sweeping a directed feature never moves risk the wrong way"}

STEPS = (
    Step(
        "predictions",
        STUDIES,
        "mortgage_assets.models.predictions:build",
        "Every model's calibrated probability for every row.",
        version=1,
        tables=(PREDICTIONS,),
        needs=("study_dataset", "model"),
        if_skipped="No models",
    ),
)
