"""A credit model that is defined wholly outside the package."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from mortgage_assets.models.estimator import AdditiveEstimator
from mortgage_assets.models.interface import CreditModel


class StraightLines(AdditiveEstimator):
    """A logistic regression on the numeric features, where an unknown value counts as the median."""

    def fit(self, X, y, sample_weight=None):
        numbers = X[[feature.name for feature in self.features if feature.kind == "number"]]
        self.centers = numbers.median().round().to_dict()
        spreads = numbers.std()
        regression = LogisticRegression().fit(self._centered(X) / spreads, y, sample_weight)
        self.slopes = (regression.coef_[0] / spreads).to_dict()
        self.intercept = float(regression.intercept_[0])
        for feature in self.features:
            if self.slopes.get(feature.name, 0) * feature.direction < 0:
                self.slopes[feature.name] = 0.0
        return self

    def _centered(self, X):
        return (X[list(self.centers)].astype(float) - pd.Series(self.centers)).fillna(0)

    def terms(self, X):
        return self._centered(X) * pd.Series(self.slopes)

    def margin(self, X):
        return self.intercept + np.ascontiguousarray(self.terms(X)).sum(axis=1)

    def to_json(self):
        return {"centers": self.centers, "slopes": self.slopes, "intercept": self.intercept}

    @classmethod
    def from_json(cls, stored, features):
        estimator = cls(features)
        vars(estimator).update(stored)
        return estimator


TOY = CreditModel("toy", "the toy model", StraightLines)
