"""A fitted and calibrated model: all that code outside `models` knows of one."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.models import matrices
from mortgage_assets.models.bins import Bins
from mortgage_assets.models.calibration import UNCALIBRATED, Calibration
from mortgage_assets.models.estimator import Estimator, Json
from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.models.profile import Profile, profile
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.storage import read_json


@dataclass(frozen=True)
class Scale:
    """`base_points` stand for `base_odds` good loans to one bad, and every `pdo` more double the odds."""

    base_points: float = 600
    base_odds: float = 50
    pdo: float = 20

    @classmethod
    def of(cls, settings: Any) -> Self:
        return cls(settings.base_points, settings.base_odds, settings.pdo)

    def log_odds_of_bad(self, points: float) -> float:
        return (self.base_points - points) / self.pdo * math.log(2) - math.log(self.base_odds)

    def points(self, log_odds_of_bad: np.ndarray) -> np.ndarray:
        doublings = (-log_odds_of_bad - math.log(self.base_odds)) / math.log(2)
        return np.asarray(np.rint(self.base_points + self.pdo * doublings), np.int64)


@dataclass
class Model:
    """A frame `X` has a column for each feature: float with NaN for unknown, or text for a category."""

    name: str
    features: list[Feature]
    profiles: list[Profile]
    """What each feature looked like in training, in the same order."""
    estimator: Estimator
    calibration: Calibration
    provenance: Json = field(default_factory=dict)
    """The inputs, settings, seed and library versions that made it."""
    scale: Scale = field(default_factory=Scale)

    @property
    def title(self) -> str:
        """Its name inside a sentence."""
        return CREDIT_MODELS[self.name].title

    def margin(self, X: pd.DataFrame) -> np.ndarray:
        """The log-odds of a bad outcome that Shapley values add up to."""
        return self.estimator.margin(X)

    def probability(self, X: pd.DataFrame) -> np.ndarray:
        """The calibrated probability of a bad outcome."""
        return self.calibrated(self.margin(X))

    def points(self, X: pd.DataFrame) -> np.ndarray:
        """The score in whole points; higher is safer."""
        return self.scale.points(self._calibrated_log_odds(self.margin(X)))

    def calibrated(self, margin: np.ndarray) -> np.ndarray:
        """The probability for margins that are already at hand."""
        return np.asarray(expit(self._calibrated_log_odds(margin)))

    def _calibrated_log_odds(self, margin: np.ndarray) -> np.ndarray:
        return margin if self.estimator.margin_is_calibrated else self.calibration(margin)

    @property
    def bins(self) -> dict[str, Bins]:
        """The bins of each feature that has points; empty for a model that is no points table."""
        return self.estimator.used_bins()

    def points_by_feature(self, X: pd.DataFrame) -> pd.DataFrame | None:
        """The points that add up to each row's score, if the model is a points table."""
        return self.estimator.points_by_feature(X)

    def points_table(self) -> pd.DataFrame | None:
        """A row for each bin, if the model is a points table."""
        return self.estimator.table()

    def sql(self) -> str | None:
        """An SQL expression for the points, if the model has one."""
        return self.estimator.sql()

    @cached_property
    def used_features(self) -> list[str]:
        """The features that can move the score."""
        return list(self.bins) or [feature.name for feature in self.features]

    def to_matrix(self, X: pd.DataFrame) -> np.ndarray:
        """The rows as a matrix, the form in which one application is scored as quickly as a million."""
        return matrices.from_frame(self.profiles, X)

    def margin_of(self, matrix: np.ndarray) -> np.ndarray:
        if len(matrix) == 1:
            return np.array([self.estimator.margin_of_one(matrices.to_application(self.profiles, matrix[0]))])
        return self.margin(matrices.to_frame(self.profiles, matrix))

    def assess(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability and the points of each row of a matrix."""
        log_odds = self._calibrated_log_odds(self.margin_of(matrix))
        return expit(log_odds), self.scale.points(log_odds)

    def probability_at(self, points: float) -> float:
        """The probability that a score stands for."""
        return float(expit(self.scale.log_odds_of_bad(points)))

    def replaced(self, matrix: np.ndarray) -> np.ndarray:
        """[row, feature]: where the model never learned the row's own value, and scores a stand-in for it."""
        if len(matrix) == 1:
            application = matrices.to_application(self.profiles, matrix[0])
            return np.array([[flags[bins.locate_one(application[bins.name])] for bins, flags in self._unlearned]])
        X = matrices.to_frame(self.profiles, matrix)
        return np.column_stack([flags[bins.locate(X[bins.name])] for bins, flags in self._unlearned])

    @cached_property
    def _unlearned(self) -> list[tuple[Bins, np.ndarray]]:
        """For each feature, bins and whether the model learned nothing about each."""
        found = []
        own_bins = self.bins
        for feature, known in zip(self.features, self.profiles, strict=True):
            if feature.name in own_bins:
                bins = replace(own_bins[feature.name], rest="")
                flags = np.add(bins.good, bins.bad) == 0
                flags[: bins.ordinary] = False
            else:
                bins = replace(known.bins, edges=[])
                flags = np.zeros(bins.size, bool)
                flags[bins.ordinary : bins.missing] = ~np.isin(known.special, known.learned_special)
            flags[bins.missing] |= not (feature.learn_missing and known.has_missing)
            flags[bins.missing + 1 :] = True
            found.append((bins, flags))
        return found

    def baseline(self, reference: pd.DataFrame, weights: np.ndarray | None = None) -> Json:
        """A summary of a baseline group that gives exact Shapley values and holds none of its rows."""
        return self.estimator.baseline(reference, weights)

    def explainer(self, baseline: Json) -> matrices.MatrixExplainer:
        """Shapley values of matrices against a summarized group. Keep it: making one costs more than using it."""
        return matrices.MatrixExplainer(self.estimator.explainer(baseline), self.profiles)

    def shapley(
        self, X: pd.DataFrame, reference: pd.DataFrame, weights: np.ndarray | None = None
    ) -> tuple[pd.DataFrame, float]:
        """Each feature's contribution to each row's margin, and the mean margin of the `reference` rows."""
        explainer = self.estimator.explainer(self.baseline(reference, weights))
        return explainer.values(X), explainer.base

    def refit(
        self,
        X: pd.DataFrame,
        y: np.ndarray,
        weights: np.ndarray | None = None,
        features: list[Feature] | None = None,
        seed: int = 0,
    ) -> "Model":
        """A quick, uncalibrated model of the same kind and settings, on other rows, outcomes or features."""
        features = self.features if features is None else features
        estimator = self.estimator.quick_copy(features, seed).fit(X, y, weights)
        profiles = [profile(feature, X[feature.name], weights) for feature in features]
        return Model(self.name, features, profiles, estimator, UNCALIBRATED, scale=self.scale)

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "provenance": self.provenance,
            "scale": asdict(self.scale),
            "features": [asdict(feature) for feature in self.features],
            "profiles": [asdict(known) for known in self.profiles],
            "calibration": asdict(self.calibration),
            "estimator": self.estimator.to_json(),
        }

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        """A model that this or any earlier release stored."""
        features = [Feature(**feature) for feature in stored["features"]]
        # Format 1 has the scale only among the settings.
        scale = stored.get("scale") or stored["provenance"]["settings"]["scorecard"]
        return cls(
            stored["name"],
            features,
            [Profile(**known) for known in stored["profiles"]],
            CREDIT_MODELS[stored["name"]].estimator_class.from_json(stored["estimator"], features),
            Calibration(**stored["calibration"]),
            stored["provenance"],
            Scale(scale["base_points"], scale["base_odds"], scale["pdo"]),
        )


def load_model_file(path: Path) -> Model:
    return Model.from_json(read_json(path))


def read_model(home: Reader, study: str, name: str) -> Model:
    """A study's current model of that name."""
    return load_model_file(home.study_file(study, f"{name}.json"))
