"""Choose the challengers' recipe on training rows alone, never validating on a period before the ones fitted.

One search serves both libraries, since a recipe means the same to each. It runs on LightGBM, the faster of the two.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from mortgage_assets.models.boosting.encoding import Encoder
from mortgage_assets.models.boosting.estimator import HELD_OUT_FILE
from mortgage_assets.models.boosting.libraries import LightGBM, Recipe, Rows
from mortgage_assets.models.folds import Fold, calibration_folds, forward_folds, validation_folds
from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.models.tables import TUNING
from mortgage_assets.models.training import load_fittable
from mortgage_assets.models.weights import evidence_weights
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.warehouse.stage import Stage

CANDIDATES = (
    Recipe(depth=2, leaf_weight=3.0, feature_share=0.5, learning_rate=0.15),
    Recipe(depth=3, leaf_weight=10.0, feature_share=0.5, learning_rate=0.12),
    Recipe(depth=4, leaf_weight=3.0, feature_share=0.3, learning_rate=0.12),
    Recipe(depth=6, leaf_weight=10.0, feature_share=0.3, learning_rate=0.12),
    Recipe(depth=6, leaf_weight=0.001, feature_share=0.3, learning_rate=0.2),
)
"""From nearly additive to very flexible. The last suits outcomes that hang on narrow combinations of values.

With a smaller share of features, a node is often offered only a directed one that cannot split it, and the tree stops.
"""
CLEAR_LEAD = 0.01
"""A candidate that trails by this much AUC over two folds or more is not run on the rest."""
MAX_SEARCH_TREES, MAX_SEARCH_ROWS = 400, 60_000
MIN_TREES, MAX_TREES = 30, 1000
TREE_GROWTH = 0.3
"""The best number of trees is taken to grow with this power of the bad rows: a quarter more for twice as many."""
SMOOTHING = 9
"""The trees over which a curve of AUCs is averaged, so that one lucky tree does not pass for its peak."""


class Effort(NamedTuple):
    candidates: int
    patience: int
    """The trees without a better AUC after which a fit stops."""
    final_rate: float


def _effort(y: np.ndarray) -> Effort:
    if min(y.sum(), (~y).sum()) < 150:  # Deep trees could win only by chance, and fine steps would gain nothing.
        return Effort(3, 20, 0.05)
    if len(y) < 10_000:  # The validation curves are noisy, and trees are cheap.
        return Effort(len(CANDIDATES), 70, 0.025)
    return Effort(len(CANDIDATES), 25, 0.04 if len(y) < 100_000 else 0.08)


@dataclass
class Trial:
    """A candidate, with its fit and its AUC after each tree on each fold that it stayed in the race for."""

    recipe: Recipe
    boosters: list[Any] = field(default_factory=list)
    curves: list[list[float]] = field(default_factory=list)

    def run(self, parameters: dict[str, Any], fitted: Any, held: Any, patience: int) -> None:
        history: dict[str, Any] = {}
        callbacks: list[Any] = [lightgbm.record_evaluation(history), lightgbm.early_stopping(patience, verbose=False)]
        parameters = parameters | {"metric": "auc"}
        self.boosters.append(
            lightgbm.train(
                parameters, fitted, self.recipe.trees, [held], callbacks=callbacks, keep_training_booster=True
            )
        )
        self.curves.append(history["valid_0"]["auc"])

    def _mean_curve(self) -> np.ndarray:
        """A fold that stopped early counts with its last AUC."""
        longest = max(map(len, self.curves))
        padded = [np.pad(curve, (0, longest - len(curve)), mode="edge") for curve in self.curves]
        return np.asarray(uniform_filter1d(np.mean(padded, axis=0), SMOOTHING, mode="nearest"))

    @property
    def auc(self) -> float:
        return float(self._mean_curve().max())

    @property
    def trees(self) -> int:
        return int(self._mean_curve().argmax()) + 1


@dataclass(frozen=True)
class Search:
    recipe: Recipe
    """For the final fit on all training rows."""
    trials: list[Trial]
    chosen: Trial
    held_out_margins: np.ndarray
    """For each calibration row, from a fit of the chosen candidate that did not see it."""


def search(train: Dataset, seed: int, max_depth: int = 6, scale_pos_weight: float = 1) -> Search:
    """Race the candidates over the validation folds: after each, the worse half drops out."""
    encoder = Encoder.fit(train.study.features, train.X)
    is_sampled, weights = _sample(train, seed)
    fitting = Rows(encoder.encode(train.X, seed), train.y, weights)
    scoring = replace(fitting, matrix=encoder.encode(train.X))
    effort = _effort(train.y)
    trials = []
    for recipe in CANDIDATES[: effort.candidates]:
        depth = min(recipe.depth, max_depth)
        trials.append(Trial(replace(recipe, depth=depth, trees=MAX_SEARCH_TREES, scale_pos_weight=scale_pos_weight)))

    folds = validation_folds(train, seed)
    racing = trials
    for fitted, held in folds:
        fitted_rows = LightGBM.bin(encoder, fitting.take(fitted & is_sampled), seed)
        held_rows = LightGBM.bin(encoder, scoring.take(held & is_sampled), seed, like=fitted_rows)
        for trial in racing:
            parameters = LightGBM.parameters(encoder, trial.recipe, seed, int((fitted & is_sampled).sum()))
            trial.run(parameters, fitted_rows, held_rows, effort.patience)
        racing = sorted(racing, key=lambda trial: -trial.auc)[: max(2, (len(racing) + 1) // 2)]
        if len(racing[0].curves) >= 2:
            racing = [trial for trial in racing if trial.auc > racing[0].auc - CLEAR_LEAD]
    chosen = racing[0]

    if forward_folds(train):
        # A fit on earlier periods misses the latest level, which the final fit has seen and must not be given twice.
        held_folds = calibration_folds(train, seed)
        recipe = replace(chosen.recipe, trees=chosen.trees)
        boosters = [LightGBM.train(encoder, fitting.take(rows & is_sampled), recipe, seed) for rows, _ in held_folds]
    else:
        held_folds, boosters = folds, chosen.boosters
    margins = _held_out_margins(boosters, held_folds, scoring.matrix, chosen.trees)

    fitted_bad = np.mean([train.y[fitted & is_sampled].sum() for fitted, _ in folds])
    final = _final_recipe(chosen, effort.final_rate, train.y.sum() / fitted_bad)
    return Search(final, trials, chosen, margins[train.rows["is_calibration"].to_numpy(bool)])


def _sample(train: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows to search on, and weights that make them stand for all. The commoner outcome is thinned first."""
    y = train.y
    if len(y) <= MAX_SEARCH_ROWS:
        return np.ones(len(y), bool), None if train.weights is None else evidence_weights(y, train.weights)
    is_rarer = y if y.mean() < 0.5 else ~y
    rarer_rows = min(is_rarer.sum(), max(MAX_SEARCH_ROWS / 4, MAX_SEARCH_ROWS * is_rarer.mean()))
    chance = np.where(is_rarer, rarer_rows / is_rarer.sum(), (MAX_SEARCH_ROWS - rarer_rows) / (~is_rarer).sum())
    is_sampled = np.random.default_rng(seed).random(len(y)) < chance
    weights = is_sampled / chance * (1 if train.weights is None else train.weights)
    return is_sampled, evidence_weights(y, weights)


def _held_out_margins(boosters: list[Any], folds: list[Fold], matrix: np.ndarray, trees: int) -> np.ndarray:
    """Each fit stops at the common number of trees, since its own best was picked on the very rows held out."""
    margins = np.full(len(matrix), np.nan)
    for booster, (_, held) in zip(boosters, folds, strict=True):
        booster.best_iteration = trees
        margins[held] = LightGBM.predict(booster, matrix[held])
    return margins


def _final_recipe(chosen: Trial, least_rate: float, times_the_bad_rows: float) -> Recipe:
    """The same distance, in trees times rate, in smaller steps."""
    distance = chosen.trees * chosen.recipe.learning_rate * times_the_bad_rows**TREE_GROWTH
    rate = max(least_rate, round(float(distance) / MAX_TREES, 3))
    return replace(chosen.recipe, learning_rate=rate, trees=int(np.clip(distance / rate, MIN_TREES, MAX_TREES)))


def build(stage: Stage) -> None:
    settings = stage.study.boosting
    found = search(load_fittable(stage).split("train"), stage.seed, settings.max_depth, settings.scale_pos_weight)
    stage.keep(found.recipe)
    pd.DataFrame({"margin": found.held_out_margins}).to_parquet(stage.study_file(HELD_OUT_FILE))
    served = [model.name for model in CREDIT_MODELS.values() if stage.step.name in model.needs]
    rows = [
        {
            "model": name,
            "depth": trial.recipe.depth,
            "leaf_weight": trial.recipe.leaf_weight,
            "feature_share": trial.recipe.feature_share,
            "folds": len(trial.boosters),
            "trees": trial.trees,
            "auc": trial.auc,
            "is_chosen": trial is found.chosen,
        }
        for name in served
        for trial in found.trials
    ]
    stage.write(TUNING, rows)
