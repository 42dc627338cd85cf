"""XGBoost and LightGBM behind one estimator, with one encoding of the features."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin

from mortgage_assets.models.profile import Profile, profile
from mortgage_assets.models.scorecard.binning import factorize
from mortgage_assets.studies.features import Feature, infer_features
from mortgage_assets.warehouse import machine

MAX_CATEGORIES = 62
"""Rarer ones share a code and Missing has the next, so a set of categories fits in 64 bits."""
ROWS_PER_THREAD = 15_000


@dataclass(frozen=True)
class Recipe:
    depth: int = 4
    leaf_weight: float = 1.0
    feature_share: float = 0.5
    learning_rate: float = 0.1
    trees: int = 100
    scale_pos_weight: float = 1.0


def encode(features: list[Feature], profiles: list[Profile], X: pd.DataFrame, seed: int | None = None) -> np.ndarray:
    """float32 columns. An unseen category, or a gap that training never had or may not learn, takes the typical value.

    With a seed, for fitting, gaps that may not be learnt take random known values instead, so no tree can find them.
    """
    matrix = np.empty((len(features), len(X)), np.float32)
    for row, feature, known in zip(matrix, features, profiles, strict=True):
        is_learnt = feature.learn_missing and known.has_missing
        if known.categories is None:
            row[:] = X[feature.name].to_numpy(float, na_value=np.nan).clip(-1e30, 1e30)
            gaps, fill = np.isnan(row), np.nan if is_learnt or known.typical is None else known.typical
        else:
            places = {text: min(i, MAX_CATEGORIES) for i, text in enumerate(known.categories)}
            codes, texts = factorize(X[feature.name])
            row[:] = np.array([*(places.get(text, 0) for text in texts), 0])[codes]
            gaps, fill = codes < 0, min(len(places), MAX_CATEGORIES + 1) if is_learnt else 0
        if seed is not None and not feature.learn_missing and not gaps.all():
            fill = np.random.default_rng([seed, features.index(feature)]).choice(row[~gaps], gaps.sum())
        row[gaps] = fill
    return np.ascontiguousarray(matrix.T)


class Trainer:
    """One library's binned copy of some training rows, from which any number of recipes can be fitted."""

    def __init__(self, library: str, features: list[Feature], seed: int, *parts: tuple[np.ndarray, np.ndarray]) -> None:
        """`parts` are the training rows and, for early stopping, validation rows: each a matrix and its outcomes."""
        self.library, self.features, self.seed = library, features, seed
        self.threads = min(machine.threads(), 1 + len(parts[0][1]) // ROWS_PER_THREAD)
        self.sets: list[Any] = []
        for matrix, y in parts:
            first = self.sets[0] if self.sets else None
            if library == "xgboost":
                import xgboost

                kinds = ["c" if feature.kind == "category" else "q" for feature in features]
                options = {"feature_types": kinds, "enable_categorical": True, "nthread": self.threads}
                self.sets.append(xgboost.QuantileDMatrix(matrix, y, ref=first, **options))
            else:
                import lightgbm

                categorical = [i for i, feature in enumerate(features) if feature.kind == "category"]
                options = {"feature_pre_filter": False, "verbose": -1, "seed": seed, "num_threads": self.threads}
                self.sets.append(
                    lightgbm.Dataset(matrix, y, reference=first, categorical_feature=categorical, params=options)
                )

    def train(self, recipe: Recipe, patience: int | None = None) -> tuple[Any, int, float]:
        """The booster, its number of trees and, with early stopping, its validation AUC."""
        directions = [feature.direction for feature in self.features]
        shared = {
            "max_depth": recipe.depth,
            "learning_rate": recipe.learning_rate,
            "min_child_weight": recipe.leaf_weight,
            "colsample_bynode": recipe.feature_share,
            "scale_pos_weight": recipe.scale_pos_weight,
            "subsample": 0.8,
            "reg_lambda": max(recipe.leaf_weight, 0.3),
            "max_cat_to_onehot": 8,
            "seed": self.seed,
            "nthread": self.threads,
        }
        if self.library == "xgboost":
            import xgboost

            booster = xgboost.train(
                shared
                | {"objective": "binary:logistic", "eval_metric": "auc", "monotone_constraints": tuple(directions)},
                self.sets[0],
                recipe.trees,
                evals=[(part, "validation") for part in self.sets[1:]],
                early_stopping_rounds=patience,
                verbose_eval=False,
            )
            return (
                (booster, booster.best_iteration + 1, booster.best_score)
                if patience
                else (booster, recipe.trees, np.nan)
            )
        import lightgbm

        own = {
            "objective": "binary",
            "metric": "auc",
            "num_leaves": 2**recipe.depth,
            "subsample_freq": 1,
            "verbose": -1,
        }
        # The `advanced` method is not always monotone.
        own |= {"monotone_constraints": directions, "monotone_constraints_method": "basic", "min_data_in_leaf": 5}
        own |= {"deterministic": True, "force_col_wise": True, "min_data_per_group": 20}
        stopping = [lightgbm.early_stopping(patience, verbose=False)] if patience else []
        model = lightgbm.train(shared | own, self.sets[0], recipe.trees, self.sets[1:], callbacks=list(stopping))
        return (
            (model, model.best_iteration, model.best_score["valid_0"]["auc"])
            if patience
            else (model, recipe.trees, np.nan)
        )


class Boosted(ClassifierMixin, BaseEstimator):
    def __init__(
        self,
        library: str = "lightgbm",
        recipe: Recipe | None = None,
        features: list[Feature] | None = None,
        seed: int = 0,
    ) -> None:
        self.library, self.recipe, self.features, self.seed = library, recipe, features, seed

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        self.classes_, self.features_ = np.unique(y), self.features or infer_features(X)
        self.profiles_ = [profile(feature, X[feature.name]) for feature in self.features_]
        rows = encode(self.features_, self.profiles_, X, self.seed), np.asarray(y) == self.classes_[1]
        self.booster_ = Trainer(self.library, self.features_, self.seed, rows).train(self.recipe or Recipe())[0]
        return self

    def encode(self, X: pd.DataFrame) -> np.ndarray:
        return encode(self.features_, self.profiles_, X)

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        """Log-odds of the bad class, as the library itself computes them."""
        if not len(X):
            return np.zeros(0)
        if self.library == "xgboost":
            self.booster_.set_param({"nthread": machine.threads()})
            return np.asarray(self.booster_.inplace_predict(self.encode(X), predict_type="margin"), float)
        return np.asarray(self.booster_.predict(self.encode(X), raw_score=True, num_threads=machine.threads()))

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        bad = expit(self.decision_function(X))
        return np.column_stack([1 - bad, bad])

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[(self.decision_function(X) > 0).astype(int)]

    def to_json(self) -> dict[str, Any]:
        is_xgboost = self.library == "xgboost"
        native = self.booster_.save_raw("json").decode() if is_xgboost else self.booster_.model_to_string()
        recipe = asdict(self.recipe or Recipe())
        return {
            "library": self.library,
            "recipe": recipe,
            "profiles": list(map(asdict, self.profiles_)),
            "native": native,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], features: list[Feature]) -> Self:
        model = cls(stored["library"], Recipe(**stored["recipe"]), features)
        model.classes_, model.features_ = np.array([False, True]), features
        model.profiles_ = [Profile(**known) for known in stored["profiles"]]
        if model.library == "xgboost":
            import xgboost

            model.booster_ = xgboost.Booster(model_file=bytearray(stored["native"].encode()))
        else:
            import lightgbm

            model.booster_ = lightgbm.Booster(model_str=stored["native"])
        return model
