"""One design matrix for the learners that take only numbers."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from mortgage_assets.models.general import numeric_matrix
from mortgage_assets.models.profile import profile
from mortgage_assets.studies.features import Feature

MAX_DUMMIES = 12
MAX_SKEW = 1
"""A number that is more skewed than this, and never negative, enters as its logarithm."""


class Term(NamedTuple):
    """One column of the matrix."""

    feature: int
    kind: Literal["value", "log", "unknown", "is"]
    category: int = 0


class Matrix:
    """Numbers and dummies, with vocabulary, medians, logs and scales all taken from the training rows.

    Args:
        features: The columns to use.
        train: The training rows, whose matrix is `self.train`.
        is_scaled: Standardize, and take logs. A tree needs neither, and reads better without.
    """

    def __init__(self, features: list[Feature], train: pd.DataFrame, is_scaled: bool = True) -> None:
        self.features = features
        self.profiles = [profile(feature, train[feature.name]) for feature in features]
        self._train_rows = train
        self.terms: list[Term] = []
        for place, (feature, known) in enumerate(zip(features, self.profiles, strict=True)):
            if known.categories is not None:
                self.terms += [Term(place, "is", code) for code in range(min(len(known.categories), MAX_DUMMIES))]
                continue
            is_skewed = (known.low or 0) >= 0 and train[feature.name].skew() > MAX_SKEW
            self.terms.append(Term(place, "log" if is_scaled and is_skewed else "value"))
            if known.has_missing and feature.learn_missing:
                self.terms.append(Term(place, "unknown"))

        unscaled = self._unscaled(train, seed=0)
        self.center = np.zeros(len(self.terms))
        self.scale = np.ones(len(self.terms))
        if is_scaled:
            spread = unscaled.std(axis=0)
            self.center = unscaled.mean(axis=0)
            self.scale = np.where(spread > 0, spread, 1)
        self.train = (unscaled - self.center) / self.scale

    def __call__(self, X: pd.DataFrame) -> np.ndarray:
        return np.asarray((self._unscaled(X) - self.center) / self.scale)

    def _unscaled(self, X: pd.DataFrame, seed: int | None = None) -> np.ndarray:
        coded = numeric_matrix(self.features, self._train_rows, X, seed).astype(float)
        matrix = np.empty((len(X), len(self.terms)))
        for column, term in enumerate(self.terms):
            values = coded[:, term.feature]
            if term.kind == "is":
                matrix[:, column] = values == term.category
            elif term.kind == "unknown":
                matrix[:, column] = np.isnan(values)
            else:
                filled = np.nan_to_num(values, nan=float(self.profiles[term.feature].typical or 0))
                matrix[:, column] = np.log1p(filled.clip(0)) if term.kind == "log" else filled
        return matrix

    def feature_of(self, column: int) -> Feature:
        return self.features[self.terms[column].feature]

    def name(self, column: int) -> str:
        """A column in words."""
        term = self.terms[column]
        feature = self.feature_of(column)
        if categories := self.profiles[term.feature].categories:
            return f"{feature.label} is {feature.say(categories[term.category])}"
        if term.kind == "unknown":
            return f"{feature.label} is unknown"
        return f"log of {feature.label}" if term.kind == "log" else feature.label

    def largest(self, values: np.ndarray, count: int) -> list[tuple[str, float]]:
        """The columns whose values are furthest from 0, by name."""
        columns = np.argsort(-np.abs(values), kind="stable")[:count]
        return [(self.name(column), values[column]) for column in columns if values[column]]
