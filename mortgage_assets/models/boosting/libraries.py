"""XGBoost and LightGBM behind the same few calls. Each is imported only when it is used."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mortgage_assets.models.boosting.encoding import Encoder
from mortgage_assets.warehouse import machine

ROWS_PER_THREAD = 15_000
"""With fewer rows, another thread costs more than it saves."""
ROW_SHARE = 0.8
"""The share of the rows that each tree sees."""
MIN_L2 = 0.01
MAX_ONE_HOT = 8
"""With more categories than this, a split may take any set of them."""

Objective: TypeAlias = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the training rows' margins, the first and second derivatives of a loss."""


@dataclass(frozen=True)
class Recipe:
    """Settings that mean the same to both libraries."""

    depth: int = 4
    leaf_weight: float = 1.0
    """The least sum of p(1 - p) in a leaf, and also the L2 penalty on leaf values."""
    feature_share: float = 0.5
    learning_rate: float = 0.1
    trees: int = 100
    scale_pos_weight: float = 1.0


@dataclass(frozen=True)
class Rows:
    matrix: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None

    def take(self, mask: np.ndarray) -> "Rows":
        return Rows(self.matrix[mask], self.y[mask], None if self.weights is None else self.weights[mask])


def _threads(rows: int) -> int:
    return 1 if rows < ROWS_PER_THREAD else min(machine.threads(), 1 + rows // ROWS_PER_THREAD)


def _shared_parameters(recipe: Recipe, seed: int, rows: int) -> dict[str, Any]:
    return {
        "max_depth": recipe.depth,
        "learning_rate": recipe.learning_rate,
        "min_child_weight": recipe.leaf_weight,
        "colsample_bynode": recipe.feature_share,
        "scale_pos_weight": recipe.scale_pos_weight,
        "subsample": ROW_SHARE,
        "reg_lambda": max(recipe.leaf_weight, MIN_L2),
        "max_cat_to_onehot": MAX_ONE_HOT,
        "seed": seed,
        "nthread": _threads(rows),
    }


class XGBoost:
    @staticmethod
    def train(encoder: Encoder, rows: Rows, recipe: Recipe, seed: int, objective: Objective | None = None) -> Any:
        import xgboost

        binned = xgboost.QuantileDMatrix(
            rows.matrix,
            rows.y,
            weight=rows.weights,
            feature_types=["c" if is_category else "q" for is_category in encoder.is_category],
            enable_categorical=True,
            nthread=_threads(len(rows.y)),
        )
        parameters = _shared_parameters(recipe, seed, len(rows.y))
        parameters |= {"objective": "binary:logistic", "monotone_constraints": tuple(encoder.directions)}
        if objective is None:
            return xgboost.train(parameters, binned, recipe.trees)
        parameters["base_score"] = 0.5  # A margin of zero, where LightGBM starts too.
        return xgboost.train(parameters, binned, recipe.trees, obj=lambda margin, _: objective(margin))

    @staticmethod
    def predict(booster: Any, matrix: np.ndarray) -> np.ndarray:
        threads = _threads(len(matrix) * 10)  # Predicting shares out better than fitting does.
        if getattr(booster, "threads", None) != threads:  # Setting it makes the next prediction slow.
            booster.set_param({"nthread": threads})
            booster.threads = threads
        return np.asarray(booster.inplace_predict(matrix, predict_type="margin", validate_features=False), float)

    @staticmethod
    def dump(booster: Any) -> str:
        return str(booster.save_raw("json").decode())

    @staticmethod
    def load(text: str) -> Any:
        import xgboost

        return xgboost.Booster(model_file=bytearray(text.encode()))


class LightGBM:
    @staticmethod
    def bin(encoder: Encoder, rows: Rows, seed: int, like: Any = None) -> Any:
        """The library's binned copy of some rows, from which any number of recipes can be fitted."""
        import lightgbm

        return lightgbm.Dataset(
            rows.matrix,
            rows.y,
            reference=like,
            weight=rows.weights,
            categorical_feature=np.flatnonzero(encoder.is_category).tolist(),
            params={"feature_pre_filter": False, "verbose": -1, "seed": seed, "num_threads": _threads(len(rows.y))},
        )

    @staticmethod
    def parameters(encoder: Encoder, recipe: Recipe, seed: int, rows: int) -> dict[str, Any]:
        return _shared_parameters(recipe, seed, rows) | {
            "objective": "binary",
            "num_leaves": 2**recipe.depth,
            "subsample_freq": 1,
            "monotone_constraints": encoder.directions,
            "monotone_constraints_method": "basic",  # The `advanced` method is not always monotone.
            "min_data_in_leaf": 5,
            "min_data_per_group": 20,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }

    @classmethod
    def train(cls, encoder: Encoder, rows: Rows, recipe: Recipe, seed: int, objective: Objective | None = None) -> Any:
        import lightgbm

        parameters = cls.parameters(encoder, recipe, seed, len(rows.y))
        if objective is not None:
            parameters["objective"] = lambda margin, _: objective(margin)
        return lightgbm.train(parameters, cls.bin(encoder, rows, seed), recipe.trees)

    @staticmethod
    def predict(booster: Any, matrix: np.ndarray) -> np.ndarray:
        return np.asarray(booster.predict(matrix, raw_score=True, num_threads=_threads(len(matrix) * 10)))

    @staticmethod
    def dump(booster: Any) -> str:
        return str(booster.model_to_string())

    @staticmethod
    def load(text: str) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=text)


LIBRARIES: dict[str, type[XGBoost] | type[LightGBM]] = {"xgboost": XGBoost, "lightgbm": LightGBM}
