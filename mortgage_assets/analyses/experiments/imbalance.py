"""Answers to rare bad loans. Each gives one score for every loan, and is judged on the whole test set.

Judging each cluster of bad loans apart, against all good ones, finds AUCs of 0.8 and more in pure noise: a cluster is
easy to tell from the rest by the very features that formed it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import kmedoids
import numpy as np
from imblearn.over_sampling import SMOTE
from scipy.special import logsumexp
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances

from mortgage_assets.analyses.experiments.bench import Bench
from mortgage_assets.analyses.experiments.matrix import Matrix
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.warehouse.stage import Stage

CLUSTERS = 4
MIN_CLUSTER_ROWS = 25
MAX_MEDOID_ROWS = 3_000


class Cluster(NamedTuple):
    """A cluster of one outcome's training rows, and the model that tells it from all rows of the other outcome."""

    rows: np.ndarray
    model: Any


class Method(NamedTuple):
    name: str
    scores: np.ndarray
    """Log-odds for the unseen rows."""
    cutoff: float = 0
    bad_clusters: tuple[Cluster, ...] = ()


def _logistic(X: np.ndarray, y: np.ndarray, class_weight: str | None = None) -> Any:
    return LogisticRegression(solver="newton-cholesky", class_weight=class_weight).fit(X, y)


def _cutoff_at_bad_rate(training_scores: np.ndarray, y: np.ndarray) -> float:
    """The cut-off that declines as many training rows as are bad."""
    return float(np.quantile(training_scores, 1 - y.mean()))


def _medoid_clusters(X: np.ndarray, seed: int) -> np.ndarray:
    some = X[np.random.default_rng(seed).permutation(len(X))[:MAX_MEDOID_ROWS]]
    count = int(np.clip(len(X) // MIN_CLUSTER_ROWS, 1, CLUSTERS))
    found = kmedoids.fasterpam(pairwise_distances(some, metric="manhattan"), count, random_state=seed, n_cpu=1)
    return np.asarray(pairwise_distances(X, some[found.medoids], metric="manhattan").argmin(axis=1))


def _fit_clusters(X: np.ndarray, is_clustered: np.ndarray, numbers: np.ndarray) -> tuple[Cluster, ...]:
    clusters = []
    for number in np.unique(numbers):
        rows = np.zeros(len(X), bool)
        rows[is_clustered] = numbers == number
        compared = rows | ~is_clustered
        clusters.append(Cluster(rows, _logistic(X[compared], rows[compared])))
    return tuple(clusters)


def _log_odds_of_any(clusters: tuple[Cluster, ...], X: np.ndarray) -> np.ndarray:
    """The odds of belonging to any cluster are the sum of the odds of belonging to each."""
    return np.asarray(logsumexp([cluster.model.decision_function(X) for cluster in clusters], axis=0))


def methods(X: np.ndarray, y: np.ndarray, unseen: np.ndarray, seed: int) -> Iterator[Method]:
    """Each method, fitted on X and y and applied to the unseen rows."""
    plain = _logistic(X, y)
    yield Method("plain, cut at 0.5", plain.decision_function(unseen))
    yield Method(
        "threshold moving", plain.decision_function(unseen), _cutoff_at_bad_rate(plain.decision_function(X), y)
    )
    yield Method("class weights", _logistic(X, y, "balanced").decision_function(unseen))

    smote = SMOTE(k_neighbors=min(5, int(min(y.sum(), (~y).sum())) - 1), random_state=seed)
    yield Method("SMOTE", _logistic(*smote.fit_resample(X, y.astype(int))).decision_function(unseen))

    good = _fit_clusters(X, ~y, KMeans(CLUSTERS, random_state=seed).fit_predict(X[~y]))
    cutoff = _cutoff_at_bad_rate(-_log_odds_of_any(good, X), y)
    yield Method("clusters of good loans", -_log_odds_of_any(good, unseen), cutoff)

    bad = _fit_clusters(X, y, _medoid_clusters(X[y], seed))
    cutoff = _cutoff_at_bad_rate(_log_odds_of_any(bad, X), y)
    yield Method("k-medoids clusters of bad loans", _log_odds_of_any(bad, unseen), cutoff, bad)


def build(stage: Stage) -> None:
    """Judge every method on the test set, and describe the clusters of bad loans."""
    bench = Bench(stage)
    matrix = Matrix(bench.data.study.features, bench.train.X)
    areas = []
    recalls = []
    for method in methods(matrix.train, bench.train.y, matrix(bench.test.X), bench.seed):
        metrics = bench.judge(
            method.name, len(matrix.train), bench.test.y, method.scores, method.scores > method.cutoff
        )
        areas.append(metrics["auc"])
        recalls.append(metrics["recall"])
        for number, cluster in enumerate(method.bad_clusters, 1):
            if cluster.rows.sum() >= MIN_PEOPLE:
                variant = f"cluster {number} ({cluster.rows.sum():,} bad loans)"
                center = matrix.train[cluster.rows].mean(axis=0)
                bench.detail(variant, "profile, in standard deviations", matrix.largest(center, 4))
                bench.detail(variant, "coefficient", matrix.largest(cluster.model.coef_[0], 4))
    bench.judge_everyone(bench.test.y)
    bench.finish_unweighted(
        f"Across the methods recall runs from {min(recalls):.0%} to {max(recalls):.0%}, and the AUC from "
        f"{min(areas):.3f} to {max(areas):.3f}; the plain logistic regression has {areas[0]:.3f}. Every method is "
        "judged on the whole test set."
    )
