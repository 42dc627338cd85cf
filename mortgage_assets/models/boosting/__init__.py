"""The boosted challengers."""

from mortgage_assets.models.interface import CreditModel
from mortgage_assets.models.tables import TUNING
from mortgage_assets.warehouse.step import STUDIES, Step

SEARCH = Step(
    "booster_search",
    STUDIES,
    "mortgage_assets.models.boosting.search:build",
    "One search for both challengers' settings, by forward-only cross-validation, with held-out predictions.",
    version=1,
    tables=(TUNING,),
    needs=("study_dataset",),
    after=("proxy_audit",),
    settings=("boosting.max_depth", "boosting.scale_pos_weight", "seed"),
)


def _challenger(library: str, title: str, further_steps: tuple[Step, ...] = ()) -> CreditModel:
    return CreditModel(
        library,
        title,
        "mortgage_assets.models.boosting.estimator:Boosted",
        "Boosted trees with monotone constraints.",
        needs=(SEARCH.name,),
        settings=("boosting",),
        further_steps=further_steps,
    )


CREDIT_MODELS = (_challenger("xgboost", "XGBoost", (SEARCH,)), _challenger("lightgbm", "LightGBM"))
