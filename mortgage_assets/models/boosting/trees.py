"""XGBoost's and LightGBM's trees in one form, cut into fragments of at most ten tests for the Shapley kernel."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mortgage_assets.errors import MortgageError

MAX_TESTS, MAX_DEPTH = 10, 6
_ALL_CODES = 2**64 - 1
_NOT_A_NUMBER = math.nan
"""One object, so that equal tests of a category compare equal."""


class Test(NamedTuple):
    column: int
    missing_left: bool
    threshold: float
    """A value under this float32 goes left. NaN for a category."""
    categories: int = 0
    """The codes that go left, as bits."""


class Split(NamedTuple):
    test: Test
    left: "Split | float"
    right: "Split | float"


Path: TypeAlias = tuple[tuple[Test, bool], ...]
"""The tests on the way to a leaf, each with whether the way goes left."""


class Forest(NamedTuple):
    """Trees as arrays. A fragment is a run of leaves whose paths use at most ten distinct tests in all."""

    base: float
    column: np.ndarray
    """[fragment, test]; -1 past the fragment's last test. The next three match it."""
    missing_left: np.ndarray
    threshold: np.ndarray
    categories: np.ndarray
    first_leaf: np.ndarray
    """Where each fragment's leaves start, with the end after them."""
    value: np.ndarray
    """[leaf]"""
    turns: np.ndarray
    """[leaf]: the fragment's tests at which the path goes left, as bits."""
    width: np.ndarray
    """[leaf]: how many distinct features the path tests."""
    leaf_feature: np.ndarray
    """[leaf, place]: those features."""
    leaf_tests: np.ndarray
    """[leaf, place]: the path's tests of that feature, as bits."""
    first_pattern: np.ndarray
    """Where each leaf's 2 ** width patterns start in a flat array, with the end after them."""


def _read_xgboost(booster: Any) -> tuple[float, list[Split | float]]:
    def node(tree: dict[str, Any], right_codes: dict[int, int], at: int) -> Split | float:
        if tree["left_children"][at] < 0:
            return float(tree["split_conditions"][at])
        column, missing_left = tree["split_indices"][at], bool(tree["default_left"][at])
        if at in right_codes:
            test = Test(column, missing_left, _NOT_A_NUMBER, _ALL_CODES ^ right_codes[at])
        else:
            test = Test(column, missing_left, tree["split_conditions"][at])
        left = node(tree, right_codes, tree["left_children"][at])
        return Split(test, left, node(tree, right_codes, tree["right_children"][at]))

    learner = json.loads(booster.save_raw("json"))["learner"]
    roots = []
    for tree in learner["gradient_booster"]["model"]["trees"]:
        spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
        right_codes = {at: _bits(tree["categories"][start : start + size]) for at, start, size in spans}
        roots.append(node(tree, right_codes, 0))
    rate = float(np.float32(learner["learner_model_param"]["base_score"].strip("[]")))
    return math.log(rate / (1 - rate)), roots


def _read_lightgbm(booster: Any) -> tuple[float, list[Split | float]]:
    def node(tree: dict[str, Any]) -> Split | float:
        if "leaf_value" in tree:
            return float(tree["leaf_value"])
        if tree["decision_type"] == "==":
            codes = _bits([int(code) for code in str(tree["threshold"]).split("||")])
            test = Test(tree["split_feature"], False, _NOT_A_NUMBER, codes)
        else:
            limit = min(max(tree["threshold"], -1e38), 1e38)
            # Where training had no gaps, LightGBM takes a gap for zero.
            missing_left = tree["default_left"] if tree["missing_type"] == "NaN" else limit >= 0
            test = Test(tree["split_feature"], missing_left, _float32_above(limit))
        return Split(test, node(tree["left_child"]), node(tree["right_child"]))

    return 0.0, [node(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]


def _bits(codes: list[int]) -> int:
    return sum(1 << code for code in codes)


def _float32_above(limit: float) -> float:
    """LightGBM's `value <= limit` in double precision is `value <` this in single precision."""
    nearest = np.float32(limit)
    return float(nearest if float(nearest) > limit else np.nextafter(nearest, np.float32(np.inf)))


def _leaves(node: Split | float, path: Path = ()) -> Iterator[tuple[float, Path]]:
    if isinstance(node, Split):
        yield from _leaves(node.left, (*path, (node.test, True)))
        yield from _leaves(node.right, (*path, (node.test, False)))
    elif len(path) > MAX_DEPTH:
        raise MortgageError(f"Exact Shapley values are computed for trees up to {MAX_DEPTH} deep.")
    else:
        yield node, path


def cut_up(booster: Any, owners: Sequence[int]) -> Forest:
    """A library's booster as a Forest. `owners` gives each column's feature: a feature's columns share one value."""
    base, roots = _read_lightgbm(booster) if hasattr(booster, "model_to_string") else _read_xgboost(booster)
    fragments: list[dict[Test, int]] = []  # The bit of each test.
    first_leaf, turns, values = [], [], list[float]()
    tests_by_feature: list[dict[int, int]] = []
    for value, path in (leaf for root in roots for leaf in _leaves(root)):
        if not fragments or len(fragments[-1]) + sum(test not in fragments[-1] for test, _ in path) > MAX_TESTS:
            fragments.append({})
            first_leaf.append(len(values))
        left_turns = 0
        by_feature: dict[int, int] = {}
        for test, goes_left in path:
            bit = fragments[-1].setdefault(test, 1 << len(fragments[-1]))
            by_feature[owners[test.column]] = by_feature.get(owners[test.column], 0) | bit
            if goes_left:
                left_turns |= bit
        values.append(value)
        turns.append(left_turns)
        tests_by_feature.append(by_feature)

    tests = [_padded(list(fragment), MAX_TESTS, Test(-1, False, 0.0)) for fragment in fragments]
    widths = np.array([len(leaf) for leaf in tests_by_feature], np.int32)
    return Forest(
        base,
        column=np.array([[test.column for test in row] for row in tests], np.int32),
        missing_left=np.array([[test.missing_left for test in row] for row in tests], np.bool_),
        threshold=np.array([[test.threshold for test in row] for row in tests], np.float32),
        categories=np.array([[test.categories for test in row] for row in tests], np.uint64),
        first_leaf=np.array([*first_leaf, len(values)], np.int64),
        value=np.array(values),
        turns=np.array(turns, np.int32),
        width=widths,
        leaf_feature=np.array([_padded(list(leaf), MAX_DEPTH, 0) for leaf in tests_by_feature], np.int32),
        leaf_tests=np.array([_padded(list(leaf.values()), MAX_DEPTH, 0) for leaf in tests_by_feature], np.int32),
        first_pattern=np.append(0, np.cumsum(2 ** widths.astype(np.int64))),
    )


def _padded(items: list[Any], length: int, filler: Any) -> list[Any]:
    return items + [filler] * (length - len(items))
