"""The boosted challengers."""

from mortgage_assets.models import MONOTONE
from mortgage_assets.models.interface import CreditModel
from mortgage_assets.models.tables import TUNING
from mortgage_assets.warehouse.step import STUDIES, Step


def _challenger(library: str, title: str) -> CreditModel:
    step = Step(
        library,
        STUDIES,
        "mortgage_assets.models.training:build_booster",
        "Boosted trees with monotone constraints, tuned by forward-only cross-validation.",
        version=1,
        tables=(TUNING,),
        provides=("model",),
        needs=("study_dataset",),
        after=("proxy_audit",),
        settings=("boosting", "seed", "scorecard.base_points", "scorecard.base_odds", "scorecard.pdo"),
        gates=MONOTONE,
    )
    return CreditModel(library, title, (step,))


CREDIT_MODELS = (_challenger("xgboost", "XGBoost"), _challenger("lightgbm", "LightGBM"))
