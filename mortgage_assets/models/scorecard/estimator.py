"""A points scorecard as a scikit-learn estimator."""

import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from mortgage_assets.models.bins import Bins
from mortgage_assets.models.estimator import AdditiveEstimator, Application, Fitter, Json, Penalty
from mortgage_assets.models.scorecard import arguments, findings, sql, table
from mortgage_assets.models.scorecard.binning import Binned, Outcomes, bin_feature
from mortgage_assets.models.scorecard.joint import JointFitter
from mortgage_assets.models.scorecard.regression import Fit, screen, woe_regression
from mortgage_assets.models.weights import evidence_weights
from mortgage_assets.settings.models import ScorecardSettings
from mortgage_assets.studies.features import Feature, infer_features
from mortgage_assets.warehouse import machine

ROWS_PER_THREAD = 50_000
"""With fewer rows, binning is mostly Python, which threads only slow down."""


class Scorecard(ClassifierMixin, BaseEstimator, AdditiveEstimator):
    """Optimal bins, a jointly fitted value for each, and whole points that are the score. Higher points are safer.

    Args:
        directions: By column, 1 if risk must rise with it, or -1 if it must fall.
        settings: The options of `[studies.NAME.scorecard]`, as a dictionary.
        features: What is known about the columns to use. By default all are used, by their types.
        bad_label: The value of `y` for a bad outcome. By default a word such as "bad" or "default", or else the
            larger of the two labels.

    Attributes:
        bins_: Every feature's bins.
        points_: The points of each bin, for the features that are used.
        removed_: Why each other feature is not used.
        converged_: Whether the fit converged.
    """

    margin_is_calibrated = True

    def __init__(
        self,
        directions: dict[str, int] | None = None,
        settings: ScorecardSettings | dict[str, Any] | None = None,
        features: list[Feature] | None = None,
        bad_label: Any = None,
    ) -> None:
        self.directions = directions
        self.settings = settings
        self.features = features
        self.bad_label = bad_label

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, penalty: Penalty | None = None) -> Self:
        """Bin each feature and fit the points.

        Args:
            X: A frame or array of numbers and categories, with gaps where values are unknown.
            y: One of two labels for each row.
            sample_weight: Sampling weights in any unit. Evidence is judged on the effective sample size.
            penalty: A cost of the margins of the rows with a weight above zero, added to the mean log loss.
        """
        if penalty is not None and not self.takes_penalty:
            raise ValueError("A penalty needs the joint fit, but scorecard.method is 'woe'.")
        binned, fit_values = self._bin(X, y, sample_weight)
        return self._adopt(binned, fit_values(penalty))

    @property
    def takes_penalty(self) -> bool:
        return ScorecardSettings.model_validate(self.settings or {}).method == "joint"

    def fitter(self, X: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> Fitter:
        """The fits share their bins, and each starts where the last one ended."""
        prepared = copy(self)
        binned, fit_values = prepared._bin(X, y, weights)
        return lambda penalty: copy(prepared)._adopt(binned, fit_values(penalty))

    def _bin(self, X: Any, y: Any, sample_weight: Any) -> tuple[list[Binned], Callable[[Penalty | None], Fit]]:
        """Every feature's bins, and a function that fits their values under any penalty."""
        settings = ScorecardSettings.model_validate(self.settings or {})
        X, y = arguments.as_frame(X), arguments.as_labels(y)
        check_consistent_length(X, y)
        weights = None if sample_weight is None else arguments.as_weights(sample_weight, len(y))
        if weights is not None and not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.classes_ = np.sort(pd.unique(y))
        self.bad_label_ = arguments.bad_class(self.classes_, self.bad_label)
        is_bad = y == self.bad_label_
        outcomes = Outcomes.of(is_bad, None if weights is None else evidence_weights(is_bad, weights))
        features = arguments.with_directions(self.features or infer_features(X), self.directions or {}, settings)
        self.feature_names_in_ = np.array([feature.name for feature in features], object)
        self.n_features_in_ = len(features)
        self.factor_ = settings.pdo / math.log(2)
        self.offset_ = settings.base_points - self.factor_ * math.log(settings.base_odds)

        columns = [X[feature.name] for feature in features]
        with ThreadPoolExecutor(min(machine.threads(), 1 + len(X) // ROWS_PER_THREAD)) as pool:
            binned = list(
                pool.map(lambda each, column: bin_feature(each, column, outcomes, settings), features, columns)
            )
        self.bins_ = {each.feature.name: each.bins for each in binned}
        return binned, _values_fitter(binned, outcomes, settings, one_point=1 / self.factor_)

    def _adopt(self, binned: list[Binned], fit: Fit) -> Self:
        self.intercept_ = fit.intercept
        self.values_ = {name: values.tolist() for name, values in fit.values.items()}
        self.coefficients_ = {name: _slope_on_woe(self.bins_[name], values) for name, values in fit.values.items()}
        self.removed_ = fit.removed
        self.converged_ = fit.has_converged

        remarks = [remark for each in binned for remark in table.remarks_on(each)]
        if not fit.has_converged:
            remarks.append((findings.NOT_CONVERGED, {}))
        self._tell(remarks)
        return self.rescale(1, 0)

    def _tell(self, remarks: list[table.Remark]) -> None:
        for kind, values in remarks:
            category = ConvergenceWarning if kind is findings.NOT_CONVERGED else UserWarning
            warnings.warn(f"{kind.wording.format(**values)} {kind.remedy}", category, stacklevel=3)

    def rescale(self, slope: float, shift: float) -> Self:
        """Set the points from `slope * log-odds of bad + shift`, so that they agree with the calibrated odds."""
        first_bins = next(iter(self.bins_.values()))
        values = self.values_ or {first_bins.name: [0.0] * first_bins.size}  # Some feature must carry the base points.
        base = self.offset_ + self.factor_ * (slope * self.intercept_ - shift)
        shares: list[float] = [round(base / len(values))] * len(values)
        shares[0] += base - sum(shares)
        self.points_ = {
            name: [round(share + self.factor_ * slope * value) for value in values[name]]
            for name, share in zip(values, shares, strict=True)
        }
        return self

    def _rows_to_score(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        frame = arguments.as_frame(X)
        if not hasattr(X, "columns"):
            if frame.shape[1] != self.n_features_in_:
                expected = f"{self.n_features_in_} features as input"
                raise ValueError(f"X has {frame.shape[1]} features, but Scorecard is expecting {expected}.")
            return frame.set_axis(self.feature_names_in_, axis=1)
        if absent := [name for name in self.points_ if name not in frame]:
            raise ValueError(f"X lacks the columns {', '.join(absent)}.")
        return frame

    def points_by_feature(self, X: Any) -> pd.DataFrame:
        """The points of each row's bin of each feature that is used."""
        X = self._rows_to_score(X)
        columns = {name: np.take(points, self.bins_[name].locate(X[name])) for name, points in self.points_.items()}
        return pd.DataFrame(columns, X.index)

    def points(self, X: Any) -> np.ndarray:
        """Each row's score."""
        return np.asarray(self.points_by_feature(X).to_numpy().sum(axis=1))

    def margin(self, X: Any) -> np.ndarray:
        """The log-odds of a bad outcome, from the whole points."""
        points = self.points(X)
        return np.asarray((self.offset_ - points) / self.factor_)

    def raw_margin(self, X: Any) -> np.ndarray:
        """The log-odds of a bad outcome from the fit itself, before rounding and any rescaling."""
        X = self._rows_to_score(X)
        margin = np.full(len(X), -self.intercept_)
        for name, values in self.values_.items():
            margin -= np.take(values, self.bins_[name].locate(X[name]))
        return margin

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of `classes_[1]`, as everywhere in scikit-learn. `margin` is always that of a bad outcome."""
        margin = self.margin(X)
        return margin if self.classes_[1] == self.bad_label_ else -margin

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`."""
        second = expit(self.decision_function(X))
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier label."""
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def table(self) -> pd.DataFrame:
        """A row for each bin, with its points, WOE, counts, and bad rate with a 95% interval."""
        check_is_fitted(self)
        parts = [table.rows_of(self.bins_[name], points) for name, points in self.points_.items()]
        return pd.concat(parts, ignore_index=True)

    def sql(self) -> str:
        """An SQL expression for the score, over columns named after the features."""
        check_is_fitted(self)
        return sql.expression(self.points_, self.bins_)

    def used_bins(self) -> dict[str, Bins]:
        return {name: self.bins_[name] for name in self.points_}

    def terms(self, X: Any) -> pd.DataFrame:
        return -self.points_by_feature(X) / self.factor_

    def terms_of_one(self, application: Application) -> np.ndarray:
        return -np.array(self._points_of_one(application)) / self.factor_

    def margin_of_one(self, application: Application) -> float:
        return (self.offset_ - sum(self._points_of_one(application))) / self.factor_

    def _points_of_one(self, application: Application) -> list[int]:
        return [points[self.bins_[name].locate_one(application[name])] for name, points in self.points_.items()]

    def quick_copy(self, features: list[Feature], seed: int) -> Self:
        settings = ScorecardSettings.model_validate(self.settings or {})
        names = {feature.name for feature in features}
        by_feature = {
            setting: {name: value for name, value in getattr(settings, setting).items() if name in names}
            for setting in ("edges", "closed", "groups", "special")
        }
        return type(self)(settings=settings.model_copy(update=by_feature), features=features)

    def to_json(self) -> Json:
        names = ("factor_", "offset_", "intercept_", "coefficients_", "values_", "points_", "removed_", "converged_")
        return {name: getattr(self, name) for name in names} | {
            "bins_": [asdict(bins) for bins in self.bins_.values()],
            "settings": ScorecardSettings.model_validate(self.settings or {}).model_dump(),
        }

    @classmethod
    def from_json(cls, stored: Json, features: list[Feature]) -> Self:
        # Format 1 has only what the classic regression needs.
        card = cls(settings=stored.get("settings", {"method": "woe"}), features=features)
        card.bins_ = {bins["name"]: Bins(**bins) for bins in stored["bins_"]}
        card.factor_ = stored["factor_"]
        card.offset_ = stored["offset_"]
        card.intercept_ = stored["intercept_"]
        card.coefficients_ = stored["coefficients_"]
        card.points_ = stored["points_"]
        card.removed_ = stored["removed_"]
        card.converged_ = stored.get("converged_", True)
        classic = {name: [slope * woe for woe in card.bins_[name].woe] for name, slope in card.coefficients_.items()}
        card.values_ = stored.get("values_", classic)
        card.classes_ = np.array([False, True])
        card.bad_label_ = True
        card.feature_names_in_ = np.array(list(card.bins_), object)
        card.n_features_in_ = len(card.bins_)
        return card


def _values_fitter(
    binned: list[Binned], outcomes: Outcomes, settings: ScorecardSettings, one_point: float
) -> Callable[[Penalty | None], Fit]:
    screened_out = screen(binned, settings)
    kept = [each for each in binned if each.feature.name not in screened_out]
    classic = woe_regression(kept, outcomes, settings, one_point, is_start=settings.method == "joint")
    joint = JointFitter(kept, outcomes, classic, settings.ridge, one_point) if settings.method == "joint" else None

    def fit_values(penalty: Penalty | None) -> Fit:
        fit = joint.fit(penalty) if joint else classic
        fit.removed |= screened_out
        return fit

    return fit_values


def _slope_on_woe(bins: Bins, values: np.ndarray) -> float:
    """In the classic regression, this is the feature's coefficient."""
    covariance = np.cov(bins.woe, values, aweights=np.add(*bins.weighted_counts), bias=True)
    return float(covariance[0, 1] / covariance[0, 0]) if covariance[0, 0] else 0.0
