"""Readable trees with and without the protected attributes. They are for diagnosis, and are never stored."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from mortgage_assets.analyses.experiments.bench import (
    HELD_SHARE,
    Bench,
    held_rows,
    measure,
    repeated_interval,
    with_attributes,
)
from mortgage_assets.analyses.experiments.matrix import Matrix
from mortgage_assets.analyses.experiments.tables import EXPERIMENT_TREES
from mortgage_assets.errors import Skip
from mortgage_assets.models.profile import profile
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

METRICS = ("accuracy", "precision", "recall", "f1", "auc")
ROUNDS = ("all features", "without the root", "without two roots")
ON_COMPONENTS = "correspondence components"
COMPONENTS = 8
LEVEL = 0.01
Wording = Callable[[int, float, bool], str]
"""A split's column, threshold and whether this is its left side, in words."""


class Node(NamedTuple):
    variant: str
    node: int
    parent: int | None
    depth: int
    condition: str
    n: int
    bad_rate: float


class Pair(NamedTuple):
    """The same rows with and without the protected attributes."""

    name: str
    with_attributes: np.ndarray
    without_attributes: np.ndarray


def correspondence(features: list[Feature], X: pd.DataFrame) -> np.ndarray:
    """Multiple correspondence analysis of the binned features. It does not see the outcome."""
    dummies = []
    for feature in features:
        column = X[feature.name] if feature.learn_missing else X[feature.name].ffill().bfill()
        dummies.append(pd.get_dummies(profile(feature, X[feature.name]).bins.locate(column)))
    indicators = np.hstack(dummies)
    share = indicators.mean(axis=0)
    residuals = (indicators - share) / np.sqrt(share * len(features))
    _, directions = np.linalg.eigh(residuals.T @ residuals)
    return np.asarray(residuals @ directions[:, ::-1][:, :COMPONENTS])


def _fit_tree(bench: Bench, X: np.ndarray, y: np.ndarray) -> Any:
    tree = DecisionTreeClassifier(criterion=bench.settings.criterion, max_depth=4, min_samples_leaf=20, random_state=0)
    return tree.fit(X, y)


def _feature_condition(matrix: Matrix, column: int, threshold: float, is_left: bool) -> str:
    name = matrix.name(column)
    if matrix.terms[column].kind in ("is", "unknown"):
        return " is not ".join(name.rsplit(" is ", 1)) if is_left else name
    rounded = float(f"{threshold:.4g}")
    return f"{name} {'≤' if is_left else '>'} {matrix.feature_of(column).say(rounded)}"


def _component_condition(column: int, threshold: float, is_left: bool) -> str:
    return f"component {column + 1} {'≤' if is_left else '>'} {threshold:.2f}"


def _nodes(variant: str, tree: Any, word: Wording) -> Iterator[Node]:
    """A fitted tree's nodes in drawing order."""

    def visit(node: int, parent: int | None, depth: int, condition: str) -> Iterator[Node]:
        yield Node(variant, node, parent, depth, condition, tree.n_node_samples[node], tree.value[node, 0, 1])
        for child, is_left in ((tree.children_left[node], True), (tree.children_right[node], False)):
            if child >= 0:
                yield from visit(child, node, depth + 1, word(tree.feature[node], tree.threshold[node], is_left))

    return visit(0, None, 0, "all rows")


class Trees:
    """The trees that are drawn, and the matrices that they were grown on."""

    def __init__(self, bench: Bench, X: pd.DataFrame, y: np.ndarray) -> None:
        self.bench = bench
        self.X = X
        self.y = y
        self.nodes: list[Node] = []

    def on_features(self, variant: str, features: list[Feature]) -> tuple[np.ndarray, list[Feature]]:
        """The matrix, and the feature of each split from the root on."""
        matrix = Matrix(features, self.X, is_scaled=False)
        tree = _fit_tree(self.bench, matrix.train, self.y).tree_
        self.nodes += _nodes(variant, tree, partial(_feature_condition, matrix))
        return matrix.train.astype(np.float32), [matrix.feature_of(column) for column in tree.feature if column >= 0]

    def on_components(self, variant: str, features: list[Feature]) -> np.ndarray:
        components = correspondence(features, self.X).astype(np.float32)
        self.nodes += _nodes(variant, _fit_tree(self.bench, components, self.y).tree_, _component_condition)
        return components


def _on_one_split(bench: Bench, X: np.ndarray, y: np.ndarray, split: int) -> dict[str, float]:
    held = held_rows(y, bench.seed + split)
    p = _fit_tree(bench, X[~held], y[~held]).predict_proba(X[held])[:, 1]
    # At the usual 0.5 a rare outcome is never predicted, so the cut-off is the training bad rate.
    return measure(y[held], p, p > y[~held].mean())


def _compare(bench: Bench, pair: Pair, y: np.ndarray) -> list[str]:
    """Log both arms and their difference over paired splits. Returns the metrics that differ."""
    splits = range(bench.settings.paired_splits)
    with_them = pd.DataFrame(bench.each(partial(_on_one_split, bench, pair.with_attributes, y), splits))
    without = pd.DataFrame(bench.each(partial(_on_one_split, bench, pair.without_attributes, y), splits))
    rows = round((1 - HELD_SHARE) * len(y))
    differing = []
    for metric in METRICS:
        for protocol, arm in (("with attributes", with_them), ("without attributes", without)):
            mean = repeated_interval(arm[metric].to_numpy())
            bench.add(pair.name, protocol, rows, metric, mean.value, mean.low, mean.high)
        difference = repeated_interval((with_them[metric] - without[metric]).to_numpy())
        bench.add(pair.name, "difference", rows, metric, *difference)
        if difference.p_value < LEVEL:
            differing.append(f"{metric} ({pair.name})")
    return differing


def build(stage: Stage) -> None:
    """Grow pairs of trees, dropping the strongest feature each round so that a weaker attribute can show."""
    bench = Bench(stage)
    data = bench.train.at_most(bench.settings.rows // 2, bench.seed)
    features, X, attributes = with_attributes(data)
    if not attributes:
        raise Skip("the data has no protected attribute")
    protected = [feature for feature in features if feature.name in attributes]
    ordinary = [feature for feature in features if feature.name not in attributes]
    if not ordinary:
        raise Skip("every feature is a protected attribute")

    trees = Trees(bench, X, data.y)
    pairs = []
    entered = []
    remaining = list(ordinary)
    for name in ROUNDS:
        with_them, used = trees.on_features(f"{name}, with attributes", remaining + protected)
        if labels := sorted({feature.label for feature in used if feature in protected}):
            entered.append(f"{', '.join(labels)} ({name})")
        without, used = trees.on_features(f"{name}, without attributes", remaining)
        pairs.append(Pair(name, with_them, without))
        if used:
            remaining.remove(used[0])
        if not remaining:
            break
    with_them = trees.on_components(f"{ON_COMPONENTS}, with attributes", features)
    pairs.append(Pair(ON_COMPONENTS, with_them, trees.on_components(f"{ON_COMPONENTS}, without attributes", ordinary)))

    differing = [metric for pair in pairs for metric in _compare(bench, pair, data.y)]
    stage.write(EXPERIMENT_TREES, pd.DataFrame(trees.nodes))
    entry = f"They enter the trees as {'; '.join(entered)}." if entered else "They enter none of the trees."
    bench.finish_unweighted(
        f"Over {bench.settings.paired_splits} paired splits of {len(X):,} rows, adding the protected attributes "
        f"changes {', '.join(differing) or 'none of five metrics'} at the 1% level. {entry} Equal accuracy does not "
        "show that there are no proxies: other features may carry the same information. These trees are for "
        "diagnosis, and cannot be used to score."
    )
