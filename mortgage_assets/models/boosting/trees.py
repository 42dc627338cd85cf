"""XGBoost's and LightGBM's trees in one form, cut into fragments of at most ten tests."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mortgage_assets.errors import MortgageError

MAX_TESTS, MAX_DEPTH = 10, 6
Test = tuple[int, bool, float, int]
"""Feature, whether a missing value goes left, the float32 that a value must be under to go left, and for a category
the set of codes that go left as bits, with NaN for the float."""
Node = tuple[Test, Any, Any] | float


@dataclass
class Forest:
    base: float
    feature: np.ndarray
    """[fragment, test]; -1 past the fragment's last test. The next three match it."""
    missing_left: np.ndarray
    threshold: np.ndarray
    categories: np.ndarray
    first_leaf: np.ndarray
    """Where each fragment's leaves start, with the end after them."""
    value: np.ndarray
    turns: np.ndarray
    """[leaf]: the fragment's tests at which the way to the leaf goes left, as bits."""
    leaf_feature: np.ndarray
    """[leaf, place]: the distinct features on the way; -1 past the last."""
    leaf_tests: np.ndarray
    """[leaf, place]: the tests of that feature on the way, as bits."""


def _xgboost(booster: Any) -> tuple[float, list[Node]]:
    learner = json.loads(booster.save_raw("json"))["learner"]
    rate = float(np.float32(learner["learner_model_param"]["base_score"].strip("[]")))

    def node(tree: dict[str, Any], sets: dict[int, int], i: int) -> Node:
        if tree["left_children"][i] < 0:
            return float(tree["split_conditions"][i])
        split = (np.nan, ~sets[i] & (2**64 - 1)) if i in sets else (tree["split_conditions"][i], 0)
        test = tree["split_indices"][i], bool(tree["default_left"][i]), split[0], split[1]
        return test, node(tree, sets, tree["left_children"][i]), node(tree, sets, tree["right_children"][i])

    roots = []
    for tree in learner["gradient_booster"]["model"]["trees"]:
        spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
        roots.append(node(tree, {i: sum(1 << c for c in tree["categories"][at : at + n]) for i, at, n in spans}, 0))
    return float(np.log(rate / (1 - rate))), roots


def _lightgbm(booster: Any) -> tuple[float, list[Node]]:
    def node(tree: dict[str, Any]) -> Node:
        if "leaf_value" in tree:
            return float(tree["leaf_value"])
        if tree["decision_type"] == "==":
            test = (False, np.nan, sum(1 << int(code) for code in str(tree["threshold"]).split("||")))
        else:
            limit = min(tree["threshold"], 1e38)
            above = np.float32(limit)
            above = above if float(above) > limit else np.nextafter(above, np.float32(np.inf))
            test = (tree["default_left"] if tree["missing_type"] == "NaN" else limit >= 0, float(above), 0)
        return (tree["split_feature"], *test), node(tree["left_child"]), node(tree["right_child"])

    return 0.0, [node(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]


def _leaves(
    node: Node, way: tuple[tuple[Test, bool], ...] = ()
) -> Iterator[tuple[float, tuple[tuple[Test, bool], ...]]]:
    if isinstance(node, float):
        yield node, way
    else:
        yield from _leaves(node[1], (*way, (node[0], True)))
        yield from _leaves(node[2], (*way, (node[0], False)))


@lru_cache(maxsize=2)
def cut_up(booster: Any) -> Forest:
    base, roots = (_lightgbm if hasattr(booster, "model_to_string") else _xgboost)(booster)
    fragments: list[dict[Test, int]] = []
    first_leaf, values, turns, features, tests = (list[Any]() for _ in range(5))
    for value, way in (leaf for root in roots for leaf in _leaves(root)):
        if len(way) > MAX_DEPTH:
            raise MortgageError(f"Exact Shapley values are computed for trees up to {MAX_DEPTH} deep.")
        if not fragments or len(fragments[-1]) + sum(test not in fragments[-1] for test, _ in way) > MAX_TESTS:
            fragments.append({})
            first_leaf.append(len(values))
        bits, left, by_feature = fragments[-1], 0, dict[int, int]()
        for test, is_left in way:
            bit = 1 << bits.setdefault(test, len(bits))
            by_feature[test[0]] = by_feature.get(test[0], 0) | bit
            left |= bit * is_left
        padding = [-1] * (MAX_DEPTH - len(by_feature))
        values.append(value)
        turns.append(left)
        features.append([*by_feature, *padding])
        tests.append([*by_feature.values(), *padding])
    padded = [[*fragment, *[(-1, False, 0.0, 0)] * (MAX_TESTS - len(fragment))] for fragment in fragments]
    kinds = (np.int64, np.bool_, np.float32, np.uint64)
    columns: list[Any] = [np.array([[test[i] for test in row] for row in padded], kind) for i, kind in enumerate(kinds)]
    leaves: list[Any] = [
        np.array([*first_leaf, len(values)]),
        np.array(values),
        np.array(turns),
        np.array(features),
        np.array(tests),
    ]
    return Forest(base, *columns, *leaves)
