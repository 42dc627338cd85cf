"""The step that every credit model gets: fit, calibrate, verify and store."""

from copy import deepcopy
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.errors import Skip, UsageError
from mortgage_assets.models.bins import Bins
from mortgage_assets.models.calibration import Calibration
from mortgage_assets.models.estimator import Estimator
from mortgage_assets.models.fairness_penalty import check_penalty, penalty_on
from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.models.model import Model, Scale
from mortgage_assets.models.profile import profile
from mortgage_assets.settings.fairness_penalty import PenaltySettings
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets.warehouse.storage import write_json

LIBRARIES = ("mortgage-assets", "numpy", "pandas", "scipy", "scikit-learn")
SWEPT_ROWS, MIN_SWEPT_ROWS = 600, 10
"""The rows that are swept, shared among the directed features, and the least for each."""
SWEPT_VALUES = 41
ROUNDING_ERROR = 1e-5
"""In log-odds. XGBoost adds its trees in single precision."""


@dataclass(frozen=True)
class Trained:
    calibration: str
    """The method that was chosen."""


def load_fittable(stage: Stage) -> Dataset:
    """The study's dataset. The step is skipped if no model can be fitted on it."""
    data = load_dataset(stage.inputs, stage.key)
    if data.study.unfit:
        raise Skip(data.study.unfit)
    return data


def _fit(
    stage: Stage, estimator: Estimator, train: Dataset, penalty: PenaltySettings | None
) -> tuple[Estimator, Calibration, np.ndarray]:
    """The fitted estimator, its calibration, and the calibration rows' held-out margins."""
    if penalty is None:
        estimator.fit(train.inputs, train.y, train.weights)
        held_out = estimator.held_out_margins(stage, train)
    else:
        check_penalty(penalty, train)
        if not estimator.takes_penalty:
            title = CREDIT_MODELS[penalty.model].title
            raise UsageError(f"With its present settings, {title} cannot be trained with `fairness_penalty`.")
        # A quick copy, since that is what the search for alternatives chose the penalty's weight on.
        quick = estimator.quick_copy(train.study.features, stage.seed)
        estimator = quick.fitter(train.inputs, train.y, train.weights)(penalty_on(train, penalty))
        held_out = quick.margins_from_refits(train, stage.seed, lambda rows: penalty_on(rows, penalty))
    is_calibration = train.rows["is_calibration"].to_numpy(bool)
    weights = None if train.weights is None else train.weights[is_calibration]
    return estimator, estimator.calibrate(stage, held_out, train.y[is_calibration], weights), held_out


def predict_as_if(
    stage: Stage, name: str, unfitted: Estimator, data: Dataset, penalty: PenaltySettings | None
) -> pd.DataFrame:
    """The predictions that a model's step would store if the study had the features of `data` and this penalty.

    `unfitted` comes from `Estimator.for_features`, and stays as it is. The caller declares the `needs` and `settings`
    of the model's `CreditModel`.
    """
    estimator, calibration, held_out = _fit(stage, deepcopy(unfitted), data.split("train"), penalty)
    return _predictions(Model(name, data.study.features, [], estimator, calibration), data, held_out)


def build(stage: Stage) -> None:
    data = load_fittable(stage)
    train = data.split("train")
    penalty = stage.study.fairness_penalty
    if penalty and penalty.model != stage.step.name:
        penalty = None
    unfitted = CREDIT_MODELS[stage.step.name].estimator_class.for_study(stage, train)
    estimator, calibration, held_out = _fit(stage, unfitted, train, penalty)

    provenance = {
        "inputs": data.study.inputs,
        "settings": stage.declared_settings,
        "seed": stage.seed,
        "versions": {name: version(name) for name in LIBRARIES} | estimator.library_versions(),
        "is_simulated": data.study.is_simulated,
    }
    features = data.study.features
    profiles = [profile(feature, train.X[feature.name], train.weights) for feature in features]
    scale = Scale.of(stage.study.scorecard)
    model = Model(stage.step.name, features, profiles, estimator, calibration, provenance, scale)
    _check_directions(stage, model, train.inputs)
    estimator.publish(stage, data)
    write_json(stage.study_file(f"{model.name}.json"), model.to_json())
    _predictions(model, data, held_out).to_parquet(stage.study_file(f"{model.name}.parquet"))
    stage.keep(Trained(calibration.method))


def _predictions(model: Model, data: Dataset, held_out: np.ndarray) -> pd.DataFrame:
    margin = model.margin(data.inputs)
    raw_margin = model.estimator.raw_margin(data.inputs) if model.estimator.margin_is_calibrated else margin
    held_out_probability = np.full(len(margin), np.nan)
    held_out_probability[data.rows["is_calibration"]] = expit(model.calibration(held_out))
    return pd.DataFrame(
        {
            "probability": model.calibrated(margin),
            "raw_probability": expit(raw_margin),
            "held_out_probability": held_out_probability,
        }
    )


def _check_directions(stage: Stage, model: Model, X: pd.DataFrame) -> None:
    directed = [feature for feature in model.features if feature.direction]
    if not directed:
        stage.check("is_monotone", None, "no feature has a required direction")
        return
    rows = max(MIN_SWEPT_ROWS, SWEPT_ROWS // len(directed))
    wrong = [feature.name for feature in directed if reversals(model.estimator, feature, X, rows)]
    if wrong:
        stage.check("is_monotone", False, f"risk runs the wrong way in {', '.join(wrong)}")
    else:
        stage.check("is_monotone", True, f"swept {', '.join(feature.name for feature in directed)}")


def reversals(estimator: Estimator, feature: Feature, X: pd.DataFrame, rows: int = SWEPT_ROWS) -> int:
    """Of about `rows` rows of X, those whose risk moves against the feature's direction somewhere along its range."""
    codes = feature.unknown_codes + feature.special
    one_bin = Bins(feature.name, "", unknown_codes=codes, low=feature.low, high=feature.high)
    bins = estimator.used_bins().get(feature.name, one_bin)
    values = X[feature.name][bins.locate(X[feature.name]) < bins.ordinary]  # Codes and impossible values have no order.
    if values.empty:
        return 0
    grid = np.unique(np.quantile(values, np.linspace(0, 1, SWEPT_VALUES), method="lower"))
    chosen = np.arange(0, len(X), max(1, len(X) // rows))
    swept = X.iloc[np.repeat(chosen, len(grid))].copy()
    swept[feature.name] = np.tile(grid, len(chosen))
    changes = np.diff(estimator.margin(swept).reshape(len(chosen), len(grid)), axis=1)
    return int((changes * feature.direction < -ROUNDING_ERROR).any(axis=1).sum())
