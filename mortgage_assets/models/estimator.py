"""What a credit model's estimator must offer. A margin is the log-odds of a bad outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import pandas as pd

from mortgage_assets.models.bins import Bins
from mortgage_assets.models.calibration import Calibration, calibrate
from mortgage_assets.models.folds import calibration_folds
from mortgage_assets.studies.features import Feature

if TYPE_CHECKING:
    from mortgage_assets.studies.dataset import Dataset
    from mortgage_assets.warehouse.stage import Stage

MAX_PENALIZED_FOLD_ROWS = 60_000
"""A penalty makes a fit several times slower, and these fits only serve to calibrate.

With 20,000 of 42,000 rows they were noisier than the final fit, whose approval rate then missed by two points.
"""

Json: TypeAlias = dict[str, Any]
Application: TypeAlias = Mapping[str, Any]
"""One row: a float or a text for each feature, and None or NaN where it is unknown."""
Penalty: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From every training row's margin, a cost to add to the mean log loss, and its derivative by each margin."""
Fitter: TypeAlias = "Callable[[Penalty | None], Estimator]"
"""Gives a newly fitted estimator for each penalty, always on the same rows."""


class Explainer(ABC):
    """Exact Shapley values against one baseline group. With `base`, a row's values add up to its margin."""

    features: list[str]
    """The features that the model uses, in the order of the values."""
    base: float
    """The baseline group's mean margin."""

    @abstractmethod
    def values(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each feature's contribution to each row's margin."""

    def of_one(self, application: Application) -> np.ndarray:
        """One row's contributions, exactly as in a batch. Override it to spare the frame."""
        return self.values(pd.DataFrame([application])).to_numpy()[0]


class Estimator(ABC):
    """The part of a model that is learned. The methods that are not abstract suit a model with no settings."""

    def __init__(self, features: list[Feature]) -> None:
        self.features: Any = features

    @abstractmethod
    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        """Learn from rows whose `y` is true where the outcome is bad."""

    @abstractmethod
    def margin(self, X: pd.DataFrame) -> np.ndarray:
        """Each row's log-odds of a bad outcome."""

    @abstractmethod
    def baseline(self, reference: pd.DataFrame, weights: np.ndarray | None = None) -> Json:
        """All that Shapley values need to know of a baseline group, which is never a row of it."""

    @abstractmethod
    def explainer(self, baseline: Json) -> Explainer:
        """Shapley values against the group that `baseline` summarized."""

    @abstractmethod
    def to_json(self) -> Json:
        """What `from_json` needs to score identically."""

    @classmethod
    @abstractmethod
    def from_json(cls, stored: Json, features: list[Feature]) -> Self:
        """The fitted estimator that `to_json` stored."""

    def margin_of_one(self, application: Application) -> float:
        """One row's margin, exactly as in a batch. Override it to spare the frame."""
        return float(self.margin(pd.DataFrame([application]))[0])

    def quick_copy(self, features: list[Feature], seed: int) -> Self:
        """An unfitted estimator like this one, for analyses that refit many times."""
        return type(self)(features)

    def native_files(self) -> dict[str, str]:
        """By file name, the text of all that scores with the model's own library alone; nothing if it has none."""
        return {}

    @property
    def takes_penalty(self) -> bool:
        """Whether its `fitter` can add a penalty to the loss."""
        return False

    def fitter(self, X: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> Fitter:
        """Prepare these rows once, for any number of fits. This estimator stays as it is."""
        return lambda penalty: copy(self).fit(X, y, weights)

    # What a study's training step asks, in this order.

    @classmethod
    def for_study(cls, stage: "Stage", train: "Dataset") -> Self:
        """An unfitted estimator with the study's settings."""
        return cls(train.study.features)

    def for_features(self, stage: "Stage", train: "Dataset") -> Self:
        """What `for_study` would give if the study had only the features of `train`. Any step may ask it."""
        return self.for_study(stage, train)

    def held_out_margins(self, stage: "Stage", train: "Dataset") -> np.ndarray:
        """For each calibration row, the raw margin from a fit that did not see the row."""
        return self.margins_from_refits(train, stage.seed)

    def margins_from_refits(
        self, train: "Dataset", seed: int, penalty_on: "Callable[[Dataset], Penalty] | None" = None
    ) -> np.ndarray:
        """Held-out margins from quick copies, each with the penalty for its own rows if there is one."""
        margins = np.zeros(len(train.rows))
        for fitted, held in calibration_folds(train, seed):
            rows, penalty = train.take(fitted), None
            if penalty_on:
                rows = rows.at_most(MAX_PENALIZED_FOLD_ROWS, seed)
                penalty = penalty_on(rows)
            fit = self.quick_copy(train.study.features, seed).fitter(rows.inputs, rows.y, rows.weights)
            margins[held] = fit(penalty).raw_margin(train.inputs[held])
        return margins[train.rows["is_calibration"].to_numpy()]

    def calibrate(self, stage: "Stage", held_out: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Calibration:
        """The map from raw margins to calibrated ones."""
        return calibrate(held_out, y, "platt", stage.seed, weights)

    def publish(self, stage: "Stage", data: "Dataset") -> None:  # noqa: B027
        """Write the tables, checks and findings that only this kind of model has."""

    def library_versions(self) -> dict[str, str]:
        """The version of each library that only this kind of model uses."""
        return {}

    # A model whose points are its score overrides the rest.

    margin_is_calibrated = False
    """Its `calibrate` puts the calibration into the margin itself."""

    def raw_margin(self, X: pd.DataFrame) -> np.ndarray:
        """The margin before any calibration or rounding."""
        return self.margin(X)

    def used_bins(self) -> dict[str, Bins]:
        """The bins of each feature that has points."""
        return {}

    def points_by_feature(self, X: pd.DataFrame) -> pd.DataFrame | None:
        return None

    def table(self) -> pd.DataFrame | None:
        return None

    def sql(self) -> str | None:
        return None


class AdditiveEstimator(Estimator):
    """A margin that is a constant plus a term for each feature. A Shapley value is then a term less its mean."""

    @abstractmethod
    def terms(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each feature's part of each row's margin."""

    def baseline(self, reference: pd.DataFrame, weights: np.ndarray | None = None) -> Json:
        terms = self.terms(reference)
        means = np.average(terms.to_numpy(), axis=0, weights=weights)
        return {
            "features": list(terms.columns),
            "mean_terms": means.tolist(),
            "base": float(np.average(self.margin(reference), weights=weights)),
        }

    def explainer(self, baseline: Json) -> Explainer:
        return AdditiveExplainer(self, baseline)

    def terms_of_one(self, application: Application) -> np.ndarray:
        """One row's terms. Override it to spare the frame."""
        return self.terms(pd.DataFrame([application])).to_numpy()[0]


class AdditiveExplainer(Explainer):
    def __init__(self, estimator: AdditiveEstimator, baseline: Json) -> None:
        self._estimator = estimator
        self._mean_terms = np.array(baseline["mean_terms"])
        self.features = baseline["features"]
        self.base = baseline["base"]

    def values(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._estimator.terms(X) - self._mean_terms

    def of_one(self, application: Application) -> np.ndarray:
        return np.asarray(self._estimator.terms_of_one(application) - self._mean_terms)
