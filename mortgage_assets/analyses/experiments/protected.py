"""Readable trees with and without the protected attributes. They are for diagnosis, and are never stored."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from mortgage_assets.analyses.experiments.bench import (
    Bench,
    Matrix,
    held_rows,
    measure,
    repeated_interval,
    with_attributes,
)
from mortgage_assets.analyses.experiments.tables import EXPERIMENT_TREES
from mortgage_assets.errors import Skip
from mortgage_assets.models.profile import profile
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

METRICS = ("accuracy", "precision", "recall", "f1", "auc")
ROUNDS = ("all features", "without the root", "without two roots")
COMPONENTS = 8


def correspondence(features: list[Feature], X: pd.DataFrame) -> np.ndarray:
    """Multiple correspondence analysis of the binned features. It does not see the outcome."""
    indicators = np.hstack(
        [
            pd.get_dummies(
                profile(f, X[f.name]).bins.locate(X[f.name] if f.learn_missing else X[f.name].ffill().bfill())
            )
            for f in features
        ]
    )
    share = indicators.mean(axis=0)
    residuals = (indicators - share) / np.sqrt(share * len(features))
    return np.asarray(residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, ::-1][:, :COMPONENTS])


def _condition(matrix: Matrix, column: int, threshold: float, is_left: bool) -> str:
    place, kind, _ = matrix.columns[column]
    if kind in ("is", "unknown"):
        return " is not ".join(matrix.name(column).rsplit(" is ", 1)) if is_left else matrix.name(column)
    return f"{matrix.name(column)} {'≤' if is_left else '>'} {matrix.features[place].say(float(f'{threshold:.5g}'))}"


def _nodes(tree: Any, word: Callable[[int, float, bool], str], node: int = 0, **where: Any) -> Iterator[dict[str, Any]]:
    where = where or {"parent": None, "depth": 0, "condition": "all rows"}
    yield where | {"node": node, "n": tree.n_node_samples[node], "bad_rate": tree.value[node, 0, 1]}
    for child, is_left in ((tree.children_left[node], True), (tree.children_right[node], False)):
        if child >= 0:
            condition = word(tree.feature[node], tree.threshold[node], is_left)
            yield from _nodes(tree, word, child, parent=node, depth=where["depth"] + 1, condition=condition)


def build(stage: Stage) -> None:
    bench = Bench(stage)
    data = bench.train.at_most(bench.settings.rows // 2, bench.seed)
    (features, X, attributes), y = with_attributes(data), data.y
    if not attributes:
        raise Skip("the data has no protected attribute")
    new_tree = partial(
        DecisionTreeClassifier, criterion=bench.settings.criterion, max_depth=4, min_samples_leaf=20, random_state=0
    )
    nodes, remarks, removed, arms = [], [], list[str](), {}
    for step in [*ROUNDS, "correspondence components"]:
        kept = [feature for feature in features if feature.name not in removed or step not in ROUNDS]
        if len(kept) == len(attributes):
            continue
        for arm, chosen in (("with", kept), ("without", [f for f in kept if f.name not in attributes])):
            matrix = Matrix(chosen, X, is_scaled=False)
            arms[step, arm] = np.asarray(matrix.train if step in ROUNDS else correspondence(chosen, X), np.float32)
            tree = new_tree().fit(arms[step, arm], y).tree_
            word = (
                partial(_condition, matrix)
                if step in ROUNDS
                else lambda c, t, left: f"component {c + 1} {'≤' if left else '>'} {t:.2f}"
            )
            nodes += [node | {"variant": f"{step}, {arm} attributes"} for node in _nodes(tree, word)]
            used = [chosen[matrix.columns[column][0]].name for column in tree.feature if column >= 0 and step in ROUNDS]
            if entered := sorted(set(used) & set(attributes)):
                remarks.append(f"{', '.join(entered)} ({step})")
            removed += used[:1] * (arm == "without")

    def compare(split: int) -> dict[tuple[str, str, str], float]:
        held, found = held_rows(y, bench.seed + split), dict[tuple[str, str, str], float]()
        for key, matrix in arms.items():
            p = new_tree().fit(matrix[~held], y[~held]).predict_proba(matrix[held])[:, 1]
            # At the usual 0.5 a rare outcome is never predicted, so the cut-off is the training bad rate.
            found |= {
                (*key, name): value
                for name, value in measure(y[held], p, p > y[~held].mean()).items()
                if name in METRICS
            }
        return found

    splits, differing = pd.DataFrame(bench.each(compare, range(bench.settings.paired_splits))), []
    for step, metric in [(step, metric) for step, arm in arms if arm == "with" for metric in METRICS]:
        own, other = (splits[step, arm, metric].to_numpy() for arm in ("with", "without"))
        for protocol, values in (("with attributes", own), ("without attributes", other), ("difference", own - other)):
            found = repeated_interval(values) | ({} if protocol == "difference" else {"p_value": np.nan})
            bench.add(step, protocol, round(0.7 * len(y)), metric, **found)
        differing += [f"{metric} ({step})"] * int(found["p_value"] < 0.01)
    stage.write(EXPERIMENT_TREES, nodes)
    bench.finish(
        f"Over {len(splits)} paired splits of {len(y):,} rows, adding the protected attributes changes "
        f"{', '.join(differing) or 'none of five metrics'} at the 1% level. "
        + (f"They enter the trees as {'; '.join(remarks)}. " if remarks else "They enter none of the trees. ")
        + "Equal accuracy does not show that there are no proxies: other features may carry the same information. "
        "These trees are for diagnosis, and cannot be used to score."
    )
