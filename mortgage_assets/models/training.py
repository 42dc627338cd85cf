"""Fit, calibrate, verify and store a study's models."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit
from sklearn.base import clone

from mortgage_assets.errors import Skip
from mortgage_assets.models.boosting.estimator import Boosted, Recipe
from mortgage_assets.models.boosting.tuning import stratified_folds, tune
from mortgage_assets.models.calibration import calibrate
from mortgage_assets.models.model import Model
from mortgage_assets.models.profile import profile
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.models.tables import SCORECARD, SCORECARD_FEATURES, TUNING
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage

SWEPT_ROWS = 300
SCALE = ("base_points", "base_odds", "pdo")


def _load(stage: Stage) -> Dataset:
    data = load_dataset(stage.inputs, stage.key)
    if data.study.unfit:
        raise Skip(data.study.unfit)
    return data


def _raw_margin(estimator: Any, X: pd.DataFrame) -> np.ndarray:
    return estimator.unrounded_log_odds(X) if isinstance(estimator, Scorecard) else estimator.decision_function(X)


def held_out_margins(estimator: Any, train: Dataset, seed: int, advance: Callable[[], Any] = int) -> np.ndarray:
    """For each calibration row, the log-odds from a fit on all the other training rows but its fold."""
    places, X, y = np.flatnonzero(train.rows["is_calibration"]), train.inputs, train.y
    # Where the calibration rows are a small part of the training rows, leaving out half of them changes little.
    folds = 2 if len(places) <= len(y) / 3 else 3 if len(y) > 10_000 else 5
    fold, margins = stratified_folds(y[places], folds, seed), np.zeros(len(places))
    for k in range(folds):
        is_fitted = np.ones(len(y), bool)
        is_fitted[places[fold == k]] = False
        margins[fold == k] = _raw_margin(clone(estimator).fit(X[is_fitted], y[is_fitted]), X[~is_fitted])
        advance()
    return margins


def reversals(
    margin: Callable[[pd.DataFrame], np.ndarray], feature: Feature, X: pd.DataFrame, apart: list[float]
) -> int:
    """Rows for which risk moves against the feature's direction somewhere along its range."""
    if not len(grid := np.setdiff1d(X[feature.name].dropna().quantile(np.linspace(0, 1, 41)).dropna(), apart)):
        return 0
    rows = X.iloc[:: max(1, len(X) // SWEPT_ROWS)]
    swept = rows.iloc[np.repeat(np.arange(len(rows)), len(grid))].assign(**{feature.name: np.tile(grid, len(rows))})
    steps = np.diff(margin(swept).reshape(len(rows), len(grid)), axis=1) * feature.direction
    return int((steps < -1e-5).any(axis=1).sum())


def _finish(stage: Stage, data: Dataset, estimator: Scorecard | Boosted, method: str) -> Model:
    train, features = data.split("train"), data.study.features
    with stage.progress(None, "fit") as bar:
        held_out = held_out_margins(estimator, train, stage.seed, bar.update)
        estimator.fit(train.inputs, train.y)
    calibration = calibrate(held_out, train.y[train.rows["is_calibration"]], method, stage.seed)
    if isinstance(estimator, Scorecard):
        estimator.rescale(calibration.slope, float(calibration(np.zeros(1))[0]))
    libraries = {name: version(name) for name in ("mortgage-assets", "numpy", "pandas", "scipy", "scikit-learn")}
    if isinstance(estimator, Boosted):
        libraries[estimator.library] = __import__(estimator.library).__version__
    provenance = {
        "inputs": data.study.inputs,
        "settings": stage.declared_settings | {"scorecard": {n: getattr(stage.study.scorecard, n) for n in SCALE}},
        "seed": stage.seed,
        "versions": libraries,
        "is_simulated": data.study.is_simulated,
    }
    profiles = [profile(feature, train.X[feature.name]) for feature in features]
    model = Model(stage.step.name, features, profiles, estimator, calibration, provenance)
    special = stage.study.scorecard.special if isinstance(estimator, Scorecard) else {}
    found = {f.name: reversals(model.margin, f, train.inputs, special.get(f.name, [])) for f in features if f.direction}
    wrong = ", ".join(name for name, rows in found.items() if rows)
    message = (
        f"risk runs the wrong way in {wrong}"
        if wrong
        else f"swept {', '.join(found) or 'no feature: none is directed'}"
    )
    stage.check("is_monotone", not wrong if found else None, message)
    model.save(stage.study_file(f"{model.name}.json"))
    held = np.full(len(data.rows), np.nan)
    held[data.rows["is_calibration"]] = expit(calibration(held_out))
    raw = _raw_margin(estimator, data.inputs)
    probability = model.probability(data.inputs) if isinstance(estimator, Scorecard) else model.calibrated(raw)
    columns = {"probability": probability, "raw_probability": expit(raw), "held_out_probability": held}
    pd.DataFrame(columns).to_parquet(stage.study_file(f"{model.name}.parquet"))
    stage.facts["calibration"] = calibration.method
    return model


def build_scorecard(stage: Stage) -> None:
    data = _load(stage)
    card = Scorecard(settings=stage.study.scorecard, features=data.study.features)
    _finish(stage, data, card, "platt")
    with connect(stage.inputs) as connection:
        by_sql = connection.from_arrow(pa.table(data.inputs)).project(f"{card.sql()} AS points").fetchnumpy()["points"]
    differ = int((by_sql != card.points(data.inputs)).sum())
    stage.check("sql_agrees", not differ, f"SQL and Python differ on {differ:,} of {len(by_sql):,} rows")
    stage.study_file("scorecard.sql").write_text(card.sql() + "\n", encoding="utf-8")
    stage.write(SCORECARD, card.table())
    stage.write(
        SCORECARD_FEATURES,
        [
            {"feature": name, "shape": bins.shape, "information_value": bins.information_value}
            | {"coefficient": card.coefficients_.get(name), "removed_because": card.removed_.get(name)}
            for name, bins in card.bins_.items()
        ],
    )


def build_booster(stage: Stage) -> None:
    data, library = _load(stage), stage.step.name
    recipe, log = tune(library, data.split("train"), stage.study.boosting, stage.seed)
    _finish(stage, data, Boosted(library, recipe, data.study.features, stage.seed), stage.study.boosting.calibration)
    stage.write(TUNING, [entry | {"model": library} for entry in log])
    stage.facts |= {"depth": recipe.depth, "trees": recipe.trees}


def quick_copy(model: Model, features: list[Feature], seed: int) -> Boosted:
    """An unfitted challenger of the same shape in fewer, larger steps, for analyses that refit many times."""
    assert isinstance(model.estimator, Boosted)
    recipe = model.estimator.recipe or Recipe()
    trees = int(np.clip(recipe.trees * recipe.learning_rate / 0.15, 20, 120))
    return Boosted(model.name, replace(recipe, learning_rate=0.15, trees=trees), features, seed)
