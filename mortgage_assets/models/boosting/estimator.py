"""Boosted trees from either library as one estimator."""

import importlib
from copy import copy
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mortgage_assets.models.boosting import SEARCH
from mortgage_assets.models.boosting.encoding import Encoder, Grid
from mortgage_assets.models.boosting.libraries import LIBRARIES, Objective, Recipe, Rows
from mortgage_assets.models.boosting.shapley import TreeShapley, count_patterns, pack, unpack
from mortgage_assets.models.boosting.trees import Forest, cut_up
from mortgage_assets.models.calibration import Calibration, calibrate
from mortgage_assets.models.estimator import Application, Estimator, Explainer, Fitter, Json, Penalty
from mortgage_assets.models.profile import Profile
from mortgage_assets.models.weights import evidence_weights
from mortgage_assets.stats.ranking import or_ones
from mortgage_assets.studies.features import Feature, infer_features

if TYPE_CHECKING:
    from mortgage_assets.studies.dataset import Dataset
    from mortgage_assets.warehouse.stage import Stage

HELD_OUT_FILE = "booster_search.parquet"
QUICK_RATE, QUICK_TREES = 0.15, (20, 120)
"""A quick copy covers about the same distance in this many larger steps."""


class Boosted(Estimator):
    """Boosted trees, held monotone in each directed feature.

    Args:
        library: `xgboost` or `lightgbm`.
        recipe: The trees' settings.
        features: The columns to use; by default all of them.
        seed: For the sampling of rows and columns.
    """

    def __init__(
        self,
        library: str = "lightgbm",
        recipe: Recipe | None = None,
        features: list[Feature] | None = None,
        seed: int = 0,
    ) -> None:
        self.library = library
        self.recipe = recipe or Recipe()
        self.features = features
        self.seed = seed
        self.intercept_ = 0.0
        """Added to the library's own margin. Only a fit with a penalty has one."""
        self._searched_margins: np.ndarray | None = None

    def fit(
        self, X: pd.DataFrame, y: Any, sample_weight: np.ndarray | None = None, penalty: Penalty | None = None
    ) -> Self:
        """Learn from rows whose `y` is true where the outcome is bad. A `penalty` is added to the mean log loss."""
        return self._fit_rows(self._encode(X, y, sample_weight), penalty)

    @property
    def takes_penalty(self) -> bool:
        return True

    def fitter(self, X: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> Fitter:
        prepared = copy(self)
        rows = prepared._encode(X, y, weights)
        return lambda penalty: copy(prepared)._fit_rows(rows, penalty)

    def _encode(self, X: pd.DataFrame, y: Any, weights: np.ndarray | None) -> Rows:
        y = np.asarray(y, bool)
        self.encoder_ = Encoder.fit(self.features or infer_features(X), X)
        return Rows(self.encoder_.encode(X, self.seed), y, None if weights is None else evidence_weights(y, weights))

    def _fit_rows(self, rows: Rows, penalty: Penalty | None) -> Self:
        objective = None
        self.intercept_ = 0.0
        if penalty is not None:
            weights = or_ones(rows.weights, len(rows.y)) * np.where(rows.y, self.recipe.scale_pos_weight, 1)
            self.intercept_ = float(logit(np.average(rows.y, weights=weights)))
            objective = _penalized_log_loss(rows.y, weights, self.intercept_, penalty)
        self.booster_ = LIBRARIES[self.library].train(self.encoder_, rows, self.recipe, self.seed, objective)
        vars(self).pop("forest", None)
        return self

    def margin(self, X: pd.DataFrame) -> np.ndarray:
        return self._margin(self.encoder_.encode(X))

    def margin_of_one(self, application: Application) -> float:
        return float(self._margin(self.encoder_.encode_one(application))[0])

    def _margin(self, matrix: np.ndarray) -> np.ndarray:
        if not len(matrix):
            return np.zeros(0)
        return LIBRARIES[self.library].predict(self.booster_, matrix) + self.intercept_

    decision_function = margin

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """The uncalibrated probabilities of a good and of a bad outcome."""
        bad = expit(self.margin(X))
        return np.column_stack([1 - bad, bad])

    @cached_property
    def forest(self) -> Forest:
        return _forest_of(self.library, LIBRARIES[self.library].dump(self.booster_), tuple(self.encoder_.owners))

    def baseline(self, reference: pd.DataFrame, weights: np.ndarray | None = None) -> Json:
        return {"pattern_counts": pack(count_patterns(self.forest, self.encoder_.encode(reference), weights))}

    def explainer(self, baseline: Json) -> Explainer:
        return TreeExplainer(self, unpack(baseline["pattern_counts"]))

    def quick_copy(self, features: list[Feature], seed: int) -> Self:
        trees = int(np.clip(self.recipe.trees * (self.recipe.learning_rate / QUICK_RATE), *QUICK_TREES))
        return type(self)(self.library, replace(self.recipe, learning_rate=QUICK_RATE, trees=trees), features, seed)

    @classmethod
    def for_study(cls, stage: "Stage", train: "Dataset") -> Self:
        return cls(
            stage.step.name, stage.inputs.result(SEARCH.name, stage.key, Recipe), train.study.features, stage.seed
        )

    def for_features(self, stage: "Stage", train: "Dataset") -> Self:
        from mortgage_assets.models.boosting.search import search  # It imports this module.

        estimator = type(self)(self.library, None, train.study.features, stage.seed)
        if len(train.study.features) == len(self.encoder_.features):
            estimator.recipe = stage.inputs.result(SEARCH.name, stage.key, Recipe) or self.recipe
        else:
            found = search(train, stage.seed, stage.study.boosting.max_depth, stage.study.boosting.scale_pos_weight)
            estimator.recipe = found.recipe
            estimator._searched_margins = found.held_out_margins
        return estimator

    def held_out_margins(self, stage: "Stage", train: "Dataset") -> np.ndarray:
        """The search has already predicted each calibration row from a fit of this recipe that did not see it."""
        if self._searched_margins is not None:
            return self._searched_margins
        return pd.read_parquet(stage.inputs.study_file(stage.key, HELD_OUT_FILE))["margin"].to_numpy()

    def calibrate(self, stage: "Stage", held_out: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Calibration:
        return calibrate(held_out, y, stage.study.boosting.calibration, stage.seed, weights)

    def native_files(self) -> dict[str, str]:
        from mortgage_assets.models.boosting.native import native_files

        return native_files(self)

    def library_versions(self) -> dict[str, str]:
        return {self.library: importlib.import_module(self.library).__version__}

    def to_json(self) -> Json:
        return {
            "library": self.library,
            "recipe": asdict(self.recipe),
            "profiles": [asdict(known) for known in self.encoder_.profiles],
            "grids": self.encoder_.grids,
            "intercept": self.intercept_,
            "native": LIBRARIES[self.library].dump(self.booster_),
        }

    @classmethod
    def from_json(cls, stored: Json, features: list[Feature]) -> Self:
        model = cls(stored["library"], Recipe(**stored["recipe"]), features)
        grids = {name: Grid(*grid) for name, grid in stored.get("grids", {}).items()}
        model.encoder_ = Encoder(features, [Profile(**known) for known in stored["profiles"]], grids)
        model.intercept_ = stored.get("intercept", 0.0)
        model.booster_ = LIBRARIES[model.library].load(stored["native"])
        return model


@lru_cache(maxsize=4)
def _forest_of(library: str, native: str, owners: tuple[int, ...]) -> Forest:
    """Several steps of a study read and explain the same booster, and cutting it up can take longer than fitting it."""
    return cut_up(LIBRARIES[library].load(native), owners)


def _penalized_log_loss(y: np.ndarray, weights: np.ndarray, intercept: float, penalty: Penalty) -> Objective:
    """The libraries minimize a sum over rows, so the penalty on the mean is multiplied by the total weight."""

    def derivatives(library_margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        margin = library_margin.astype(float) + intercept
        probability = expit(margin)
        _, penalty_gradient = penalty(margin)
        gradient = weights * (probability - y) + weights.sum() * penalty_gradient
        return gradient, weights * probability * (1 - probability)

    return derivatives


class TreeExplainer(Explainer):
    def __init__(self, estimator: Boosted, pattern_counts: np.ndarray) -> None:
        self._estimator = estimator
        self.features = [feature.name for feature in estimator.encoder_.features]
        self._shapley = TreeShapley(estimator.forest, pattern_counts, len(self.features))
        self.base = self._shapley.base + estimator.intercept_

    def values(self, X: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(self._shapley.values(self._estimator.encoder_.encode(X)), X.index, self.features)

    def of_one(self, application: Application) -> np.ndarray:
        return np.asarray(self._shapley.values(self._estimator.encoder_.encode_one(application))[0])
