"""Classifiers for analyses that need one for a question of their own, whatever the study's models are."""

import numpy as np
import pandas as pd

from mortgage_assets.models.boosting.encoding import Encoder
from mortgage_assets.models.boosting.estimator import Boosted
from mortgage_assets.models.boosting.libraries import Recipe
from mortgage_assets.models.profile import profile
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.studies.features import Feature


def flexible_classifier(
    features: list[Feature] | None = None,
    seed: int = 0,
    depth: int = 4,
    trees: int = 100,
    learning_rate: float = 0.1,
    leaf_weight: float = 1.0,
) -> Boosted:
    """Unfitted boosted trees, with `fit(X, y, sample_weight)`, `margin(X)` and `predict_proba(X)`.

    Args:
        features: The columns to use, which keep their directions. By default all, with none.
        seed: For the sampling of rows and columns.
        depth: The most features that can interact, up to 6.
        trees: How many trees.
        learning_rate: The share of each tree's step that is taken.
        leaf_weight: The least sum of p(1 - p) over a leaf's rows.
    """
    return Boosted("lightgbm", Recipe(depth, leaf_weight, 0.7, learning_rate, trees), features, seed)


def baseline_classifier(features: list[Feature]) -> Scorecard:
    """An unfitted additive model with default settings, and the methods of `flexible_classifier`."""
    return Scorecard(features=features)


def numeric_matrix(
    features: list[Feature], train: pd.DataFrame, X: pd.DataFrame, seed: int | None = None
) -> np.ndarray:
    """A float32 column for each feature of X, coded as `Encoder.encode` does, but unrounded."""
    profiles = [profile(feature, train[feature.name]) for feature in features]
    return Encoder(features, profiles, {}).encode(X, seed)[:, : len(features)]
