"""A points scorecard as a scikit-learn estimator."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.models.bins import Bins, exact
from mortgage_assets.models.estimator import AdditiveEstimator
from mortgage_assets.models.scorecard.binning import fit_bins
from mortgage_assets.models.tables import SCORECARD, SCORECARD_FEATURES
from mortgage_assets.settings.models import ScorecardSettings
from mortgage_assets.stats.logistic import fit_logistic
from mortgage_assets.studies.features import Feature, infer_features
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.schema import literal, quote

WARM_START_ROWS = 50_000


class Scorecard(ClassifierMixin, BaseEstimator, AdditiveEstimator):
    """Optimal bins, an L2 logistic regression on their WOE, and whole points that are the score.

    `directions` maps a column to 1 if risk must rise with it or -1 if it must fall. `settings` takes the options of
    `[studies.NAME.scorecard]` as a dictionary. The larger of the two classes in `y` is the bad one.
    """

    def __init__(
        self,
        directions: dict[str, int] | None = None,
        settings: ScorecardSettings | dict[str, Any] | None = None,
        features: list[Feature] | None = None,
    ) -> None:
        self.directions, self.settings, self.features = directions, settings, features

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, self.classes_ = _frame(X), np.unique(y)
        if len(self.classes_) != 2 or pd.isna(self.classes_).any() or len(X) != len(y):
            raise ValueError("y needs one of exactly two classes for each row of X")
        y, settings = np.asarray(y) == self.classes_[1], ScorecardSettings.model_validate(self.settings or {})
        features = {feature.name: feature for feature in self.features or infer_features(X)}
        numeric = [name for name, feature in features.items() if feature.kind == "number"]
        for name in {*settings.edges, *settings.special, *(self.directions or ())} - set(numeric):
            raise UsageError(f"'{name}' is no numeric feature. {nearest(name, numeric)}")
        for name, direction in (self.directions or {}).items():
            features[name] = replace(features[name], direction=direction)  # type: ignore[arg-type]
        woe = np.ones((len(features) + 1, len(X)))

        def bin_one(row: int, feature: Feature) -> Bins:
            bins = fit_bins(feature, X[feature.name], y, settings)
            np.take(bins.woe, bins.locate(X[feature.name]), out=woe[row], mode="clip")
            return bins

        with ThreadPoolExecutor(machine.threads()) as pool:
            self.bins_ = {b.name: b for b in pool.map(bin_one, range(1, len(features) + 1), features.values())}
        self.feature_names_in_, self.n_features_in_ = np.array(list(features), object), len(features)
        self.factor_ = settings.pdo / math.log(2)
        self.offset_ = settings.base_points - self.factor_ * math.log(settings.base_odds)
        self._regress(woe, ~y, settings)
        return self.rescale(1, 0)

    def _regress(self, woe: np.ndarray, is_good: np.ndarray, settings: ScorecardSettings) -> None:
        row = {name: i for i, name in enumerate(self.bins_, 1)}
        means = woe.mean(axis=1)
        covariance = woe @ woe.T / woe.shape[1] - np.outer(means, means)
        self.removed_ = {name: "its bins do not differ in risk" for name, i in row.items() if covariance[i, i] < 1e-10}
        kept = [name for name in row if name not in self.removed_]
        while len(kept) > 1:
            block = covariance[np.ix_(*[[row[name] for name in kept]] * 2)]
            correlation = block / np.sqrt(np.outer(block.diagonal(), block.diagonal()))
            vif = dict(zip(kept, np.linalg.inv(correlation + 1e-9 * np.eye(len(kept))).diagonal(), strict=True))
            if not (inflated := [name for name in kept if vif[name] > settings.max_vif]):
                break
            name = min(inflated[::-1], key=lambda name: self.bins_[name].information_value)
            twin = kept[np.argsort(np.abs(correlation[kept.index(name)]) * (np.array(kept) != name))[-1]]
            self.removed_[name] = f"it is collinear with {twin} (variance inflation {min(vif[name], 999):.1f})"
            kept.remove(name)
        while True:
            design = (woe if len(kept) == len(row) else woe[[0, *(row[name] for name in kept)]]).T
            l2, stride = np.array([0, *[settings.l2] * len(kept)]), max(1, len(design) // WARM_START_ROWS)
            beta = fit_logistic(design[::stride], is_good[::stride], stride, l2 + 1e-3)[0] if stride > 1 else None
            beta = fit_logistic(design, is_good, l2=l2, start=beta)[0]
            spans = beta[1:] * [self.factor_ * np.ptp(self.bins_[name].woe) for name in kept]
            if not kept or spans.min() >= 1:
                break
            weight, name = beta[1 + spans.argmin()], kept.pop(int(spans.argmin()))
            self.removed_[name] = (
                f"its coefficient ({weight:.2f}) would run the points against the bad rate"
                if weight < 0
                else "beside the other features it is worth less than a point"
            )
        self.intercept_, self.coefficients_ = float(beta[0]), dict(zip(kept, beta[1:].tolist(), strict=True))

    def rescale(self, slope: float, shift: float) -> Self:
        """Set the points from `slope * log-odds of bad + shift`, so that they agree with the calibrated odds."""
        base = self.offset_ + self.factor_ * (slope * self.intercept_ - shift)
        share = round(base / max(1, len(self.coefficients_)))
        self.points_: dict[str, list[int]] = {}
        for place, name in enumerate(self.coefficients_ or list(self.bins_)[:1]):
            own = share if place else base - share * (max(1, len(self.coefficients_)) - 1)
            weight = self.factor_ * slope * self.coefficients_.get(name, 0)
            self.points_[name] = [round(own + weight * woe) for woe in self.bins_[name].woe]
        return self

    def points_by_feature(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        X = _frame(X)
        return pd.DataFrame(
            {n: np.array(points)[self.bins_[n].locate(X[n])] for n, points in self.points_.items()}, X.index
        )

    def points(self, X: Any) -> np.ndarray:
        return self.points_by_feature(X).to_numpy().sum(axis=1)

    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds of the bad class, from the whole points."""
        points = self.points(X)
        return (self.offset_ - points) / self.factor_

    def raw_margin(self, X: Any) -> np.ndarray:
        """Log-odds of the bad class from the regression itself, before any rescaling."""
        X, total = _frame(X), np.full(len(X), -self.intercept_)
        for name, weight in self.coefficients_.items():
            total -= weight * np.array(self.bins_[name].woe)[self.bins_[name].locate(X[name])]
        return total

    margin = decision_function
    margin_is_calibrated = True

    def terms(self, X: Any) -> pd.DataFrame:
        return -self.points_by_feature(X) / self.factor_

    def terms_of_one(self, application: Any) -> np.ndarray:
        return -np.array(self._points_of_one(application)) / self.factor_

    def margin_of_one(self, application: Any) -> float:
        return (self.offset_ - sum(self._points_of_one(application))) / self.factor_

    def _points_of_one(self, application: Any) -> list[int]:
        return [points[self.bins_[name].locate_one(application[name])] for name, points in self.points_.items()]

    def used_bins(self) -> dict[str, Bins]:
        return {name: self.bins_[name] for name in self.points_}

    def quick_copy(self, features: list[Feature], seed: int) -> Self:
        return type(self)(settings=self.settings, features=features)

    @classmethod
    def for_study(cls, stage: Any, train: Any) -> Self:
        return cls(settings=stage.study.scorecard, features=train.study.features)

    def calibrate(self, stage: Any, held_out: Any, y: Any, weights: Any) -> Any:
        calibration = super().calibrate(stage, held_out, y, weights)
        self.rescale(calibration.slope, float(calibration(np.zeros(1))[0]))
        return calibration

    def publish(self, stage: Any, data: Any) -> None:
        with connect(stage.inputs) as connection:
            by_sql = (
                connection.from_arrow(pa.table(data.inputs)).project(f"{self.sql()} AS points").fetchnumpy()["points"]
            )
        differ = int((by_sql != self.points(data.inputs)).sum())
        stage.check("sql_agrees", not differ, f"SQL and Python differ on {differ:,} of {len(by_sql):,} rows")
        stage.study_file("scorecard.sql").write_text(self.sql() + "\n", encoding="utf-8")
        stage.write(SCORECARD, self.table())
        stage.write(
            SCORECARD_FEATURES,
            [
                {"feature": name, "shape": bins.shape, "information_value": bins.information_value}
                | {"coefficient": self.coefficients_.get(name), "removed_because": self.removed_.get(name)}
                for name, bins in self.bins_.items()
            ],
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        bad = expit(self.decision_function(X))
        return np.column_stack([1 - bad, bad])

    def predict(self, X: Any) -> np.ndarray:
        is_bad = self.decision_function(X) > 0
        return self.classes_[is_bad.astype(int)]

    def table(self) -> pd.DataFrame:
        parts = []
        for name, points in self.points_.items():
            bins = self.bins_[name]
            rows = {"feature": name, "bin": bins.labels, "woe": bins.woe, "points": points}
            edges = pd.DataFrame(bins.intervals, columns=["low", "high"], dtype=float).replace(
                [-np.inf, np.inf], np.nan
            )
            parts.append(pd.DataFrame(rows).assign(n=np.add(bins.good, bins.bad), bad=bins.bad).join(edges))
        return pd.concat(parts, ignore_index=True)

    def sql(self) -> str:
        """An SQL expression for the score, over columns named after the features."""
        terms = []
        for name, points in self.points_.items():
            bins, column = self.bins_[name], quote(name)
            cases = {f"{column} IS NULL": points[bins.missing]}
            for place, group in enumerate(bins.groups or ()):
                cases[f"CAST({column} AS VARCHAR) IN ({', '.join(map(literal, group))})"] = points[place]
            cases |= {f"{column} = {_double(v)}": points[len(bins.edges) + 1 + i] for i, v in enumerate(bins.special)}
            cases |= {f"{column} < {_double(edge)}": points[i] for i, edge in enumerate(bins.edges)}
            whens = "".join(f"\n  WHEN {test} THEN {value}" for test, value in cases.items())
            terms.append(f"CASE{whens}\n  ELSE {points[len(bins.edges) if bins.groups is None else -1]} END")
        return "\n+ ".join(terms)

    def to_json(self) -> dict[str, Any]:
        names = ("factor_", "offset_", "intercept_", "coefficients_", "points_", "removed_")
        return {name: getattr(self, name) for name in names} | {"bins_": list(map(asdict, self.bins_.values()))}

    @classmethod
    def from_json(cls, stored: dict[str, Any], features: list[Feature]) -> Self:
        card = cls(features=features)
        card.__dict__.update(
            stored, bins_={b["name"]: Bins(**b) for b in stored["bins_"]}, classes_=np.array([False, True])
        )
        return card


def _frame(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).rename(columns=str)


def _double(value: float) -> str:
    """An exponent makes a literal a double, which long decimals need if they are to compare exactly."""
    return text if len(text := exact(value)) < 12 or "e" in text else f"{text}e0"
