"""Answers to rare bad loans. Each gives one score for every loan, and is judged on the whole test set.

Judging each cluster of bad loans apart, against all good ones, finds AUCs of 0.8 and more in pure noise: a cluster is
easy to tell from the rest by the very features that formed it.
"""

from collections.abc import Iterator
from typing import Any

import kmedoids
import numpy as np
from imblearn.over_sampling import SMOTE
from scipy.special import logsumexp
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances

from mortgage_assets.analyses.experiments.bench import Bench, Matrix, largest
from mortgage_assets.analyses.policy.cutoffs import threshold_declining
from mortgage_assets.warehouse.stage import Stage

CLUSTERS, MAX_MEDOID_ROWS = 4, 3_000


def _logistic(X: np.ndarray, y: np.ndarray, **options: Any) -> Any:
    return LogisticRegression(solver="newton-cholesky", **options).fit(X, y)


def cluster_bad(X: np.ndarray, seed: int) -> np.ndarray:
    some = X[np.random.default_rng(seed).permutation(len(X))[:MAX_MEDOID_ROWS]]
    count = int(np.clip(len(X) // 25, 1, CLUSTERS))
    medoids = some[
        kmedoids.fasterpam(pairwise_distances(some, metric="manhattan"), count, random_state=seed, n_cpu=1).medoids
    ]
    return np.unique(pairwise_distances(X, medoids, metric="manhattan").argmin(axis=1), return_inverse=True)[1]


def methods(
    X: np.ndarray, y: np.ndarray, unseen: np.ndarray, seed: int
) -> Iterator[tuple[str, np.ndarray, float, list[Any]]]:
    """Each method's name, log-odds for the unseen rows, cut-off, and its models with the training rows of each."""
    plain = _logistic(X, y)
    moved = threshold_declining(plain.decision_function(X), y.mean())
    yield "plain, cut at 0.5", plain.decision_function(unseen), 0, []
    yield "threshold moving", plain.decision_function(unseen), moved, []
    yield "class weights", _logistic(X, y, class_weight="balanced").decision_function(unseen), 0, []
    smote = SMOTE(k_neighbors=min(5, int(min(y.sum(), (~y).sum())) - 1), random_state=seed)
    yield "SMOTE", _logistic(*smote.fit_resample(X, y.astype(int))).decision_function(unseen), 0, []
    for name, is_clustered, sign in (("clusters of good loans", ~y, -1), ("k-medoids clusters of bad loans", y, 1)):
        cluster = np.full(len(y), -1)
        cluster[is_clustered] = (
            cluster_bad(X[y], seed) if sign > 0 else KMeans(CLUSTERS, random_state=seed).fit_predict(X[~y])
        )
        models = [
            (_logistic(X[(cluster == k) | ~is_clustered], y[(cluster == k) | ~is_clustered]), cluster == k)
            for k in np.unique(cluster[is_clustered])
        ]
        # The odds of belonging to any cluster are the sum of the odds of belonging to each.
        fitted, scores = (
            sign * logsumexp([sign * m.decision_function(part) for m, _ in models], axis=0) for part in (X, unseen)
        )
        yield name, scores, threshold_declining(fitted, y.mean()), models * (sign > 0)


def build(stage: Stage) -> None:
    bench = Bench(stage)
    matrix, y, found = Matrix(bench.data.study.features, bench.train.X), bench.test.y, {}
    for name, scores, cut, models in methods(matrix.train, bench.train.y, matrix(bench.test.X), bench.seed):
        found[name] = bench.judge(name, len(matrix.train), y, scores, scores >= cut)
        for number, (model, rows) in enumerate(models, 1):
            if rows.sum() >= 10:
                variant = f"cluster {number} ({rows.sum():,} bad loans)"
                bench.detail(
                    variant, "profile, in standard deviations", largest(matrix, matrix.train[rows].mean(axis=0), 4)
                )
                bench.detail(variant, "coefficient", largest(matrix, model.coef_[0], 4))
    bench.judge_everyone(y)
    areas, recalls = ([metrics[name] for metrics in found.values()] for name in ("auc", "recall"))
    bench.finish(
        f"Across the methods recall runs from {min(recalls):.0%} to {max(recalls):.0%}, and the AUC from "
        f"{min(areas):.3f} to {max(areas):.3f}; the plain logistic regression has {areas[0]:.3f}. Every method is "
        "judged on the whole test set."
    )
