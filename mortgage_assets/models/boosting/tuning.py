"""Choose a challenger's settings on training rows alone, never validating on a period before the ones fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from mortgage_assets.models.boosting.estimator import Recipe, Trainer, encode
from mortgage_assets.models.profile import profile
from mortgage_assets.settings.models import BoostingSettings
from mortgage_assets.studies.dataset import Dataset

FOLDS, MIN_FOLD_ROWS = 3, 25
MAX_TUNING_ROWS = 120_000
TUNING_RATE, MAX_TREES, PATIENCE = 0.12, 500, 30
SPACE = [(2, 3.0, 0.5), (3, 10.0, 0.5), (4, 3.0, 0.3), (4, 30.0, 0.6), (6, 10.0, 0.3), (6, 1.0, 0.5), (6, 0.05, 0.2)]
"""Depth, least leaf weight and share of features, from nearly additive to very flexible."""


def stratified_folds(y: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, with both outcomes spread evenly."""
    order = np.random.default_rng(seed).permutation(len(y))
    fold = np.empty(len(y), int)
    fold[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % folds
    return fold


def validation_folds(train: Dataset, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Masks of rows to fit and to validate on, latest block first. Without usable periods the folds are random."""
    order, y = train.period_order, train.y
    found, end = [], order.max() + 1
    for start in np.unique(order)[:0:-1]:
        fit, held = order < start, (order >= start) & (order < end)
        is_enough = all(min(y[part].sum(), (~y[part]).sum()) >= MIN_FOLD_ROWS for part in (fit, held))
        if is_enough and y[held].sum() >= 0.1 * y.sum() and y[fit].sum() >= 0.25 * y.sum():
            found.append((fit, held))
            end = start
    fold = stratified_folds(y, 5, seed)
    return found[:FOLDS] or [(fold != k, fold == k) for k in range(FOLDS if len(y) > 10_000 else 5)]


def tune(library: str, train: Dataset, settings: BoostingSettings, seed: int) -> tuple[Recipe, list[dict[str, Any]]]:
    """Race the candidates: after each fold the worse half drops out. Returns the final recipe and the log."""
    features, sample = train.study.features, _thin(train, seed)
    profiles = [profile(feature, sample.X[feature.name]) for feature in features]
    fitting, scoring = (encode(features, profiles, sample.X, s) for s in (seed, None))
    results: dict[Recipe, list[tuple[float, int]]] = {
        Recipe(min(depth, settings.max_depth), weight, share, TUNING_RATE, MAX_TREES, settings.scale_pos_weight): []
        for depth, weight, share in SPACE
    }
    alive, fitted_bad = list(results), []
    for fit, held in validation_folds(sample, seed):
        trainer = Trainer(library, features, seed, (fitting[fit], sample.y[fit]), (scoring[held], sample.y[held]))
        for recipe in alive:
            _, trees, auc = trainer.train(recipe, PATIENCE)
            results[recipe].append((auc, trees))
        alive.sort(key=lambda recipe: -np.mean([auc for auc, _ in results[recipe]]))
        alive = alive[: max(2, (len(alive) + 1) // 2)]
        fitted_bad.append(sample.y[fit].sum())
    best = alive[0]
    # More rows bear more trees, and smaller steps gain a little where they cost little.
    rate = 0.04 if len(train.rows) < 100_000 else 0.08
    growth = (train.y.sum() / np.mean(fitted_bad)) ** 0.3
    trees = int(np.clip(np.mean([n for _, n in results[best]]) * growth * TUNING_RATE / rate, 30, 1000))
    log = [
        {"depth": r.depth, "leaf_weight": r.leaf_weight, "feature_share": r.feature_share, "folds": len(tries)}
        | {"auc": np.mean(tries, axis=0)[0], "trees": round(np.mean(tries, axis=0)[1]), "is_chosen": r == best}
        for r, tries in results.items()
    ]
    return replace(best, learning_rate=rate, trees=trees), log


def _thin(train: Dataset, seed: int, rows: int = MAX_TUNING_ROWS) -> Dataset:
    """Fewer good rows rank almost as well, so they go first."""
    y = train.y
    bad = min(y.sum(), max(rows // 4, rows * y.mean()))
    keep = np.where(y, bad / y.sum(), (rows - bad) / (~y).sum())
    return train if len(y) <= rows else train.take(np.random.default_rng(seed).random(len(y)) < keep)
