"""Exact interventional Shapley values against a whole reference group.

What a leaf contributes depends only on which of its path's features a row satisfies. So for each fragment of at most
ten tests, the reference group's histogram of the 1,024 outcomes gives a table of contributions, and a row costs one
look-up a fragment.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import factorial
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.compiled import compiled
from mortgage_assets.models.boosting.estimator import Boosted
from mortgage_assets.models.boosting.trees import MAX_DEPTH, MAX_TESTS, Forest, cut_up
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.warehouse import machine

BLOCK, LANES, OUTCOMES = 2048, 16, 1 << MAX_TESTS
FRAGMENTS_AT_ONCE = 128


@cache
def _weights() -> np.ndarray:
    """[a, b]: the weight of each of a features that only the row satisfies, if only the reference satisfies b more."""
    span = range(MAX_DEPTH + 1)
    return np.array([[factorial(a - 1) * factorial(b) / factorial(a + b) if a else 0.0 for b in span] for a in span])


@compiled()
def _outcomes(block: np.ndarray, tests: Any, fragment: int, out: np.ndarray) -> None:
    """For each row of a block, the fragment's tests that send it left, as bits."""
    feature, missing_left, threshold, categories = tests
    for row in range(BLOCK):
        out[row] = 0
    for t in range(MAX_TESTS):
        if feature[fragment, t] < 0:
            break
        x, limit, bit = block[feature[fragment, t]], threshold[fragment, t], np.uint32(1 << t)
        if np.isnan(limit):
            codes = categories[fragment, t]
            for row in range(BLOCK):
                out[row] |= bit if codes >> np.uint64(np.int32(x[row]) & 63) & np.uint64(1) else np.uint32(0)
        elif missing_left[fragment, t]:
            for row in range(BLOCK):
                out[row] |= np.uint32(0) if x[row] >= limit else bit
        else:
            for row in range(BLOCK):
                out[row] |= bit if x[row] < limit else np.uint32(0)


@compiled()
def _tabulate(leaves: Any, first: int, last: int, shares: np.ndarray, weights: np.ndarray, table: np.ndarray) -> float:
    """Fill one fragment's table from its leaves, and return their mean value over the reference group."""
    value, turns, leaf_feature, leaf_tests = leaves
    mean, size = 0.0, 1 << MAX_DEPTH
    pattern, histogram, gains = np.empty(OUTCOMES, np.int32), np.empty(size), np.empty((size, MAX_DEPTH), np.float32)
    ones = np.zeros(size, np.int64)
    for a in range(1, size):
        ones[a] = ones[a >> 1] + (a & 1)
    for leaf in range(first, last):
        k, left = 0, np.int32(turns[leaf])
        pattern[:] = 0
        while k < MAX_DEPTH and leaf_feature[leaf, k] >= 0:
            own, bit = np.int32(leaf_tests[leaf, k]), np.int32(1 << k)
            for outcome in range(OUTCOMES):
                pattern[outcome] |= np.int32(0) if (np.int32(outcome) ^ left) & own else bit
            k += 1
        full = (1 << k) - 1
        histogram[:] = 0
        for outcome in range(OUTCOMES):
            histogram[pattern[outcome]] += shares[outcome] * value[leaf]
        mean += histogram[full]
        gains[:] = 0
        for b in range(full + 1):
            both = b  # Every feature must be satisfied by the row or by the reference: go through those that both do.
            while histogram[b] != 0:
                a = (full ^ b) | both
                up, down = weights[k - ones[b], k - ones[a]], weights[k - ones[a], k - ones[b]]
                for j in range(k):
                    gains[a, j] += histogram[b] * (up * (1 - (b >> j & 1)) - down * (1 - (a >> j & 1)))
                if both == 0:
                    break
                both = (both - 1) & b
        for j in range(k):
            group, lane = divmod(leaf_feature[leaf, j], LANES)
            for outcome in range(OUTCOMES):
                table[group, outcome, lane] += gains[pattern[outcome], j]
    return mean


@compiled()
def _explain(
    rows: np.ndarray, reference: np.ndarray, size: int, tests: Any, leaves: Any, starts: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """The contributions of some fragments: [group of 16 features, row, feature in the group]."""
    count, groups = len(starts) - 1, (rows.shape[1] + LANES - 1) // LANES
    outcomes, shares = np.empty(BLOCK, np.uint32), np.zeros((count, OUTCOMES))
    for b in range(len(reference)):
        for f in range(count):
            _outcomes(reference[b], tests, f, outcomes)
            for row in range(min(BLOCK, size - b * BLOCK)):
                shares[f, outcomes[row]] += 1 / size
    tables, mean = np.zeros((count + 3, groups, OUTCOMES, LANES), np.float32), 0.0
    for f in range(count):
        mean += _tabulate(leaves, starts[f], starts[f + 1], shares[f], weights, tables[f])
    out, four = np.zeros((groups, len(rows) * BLOCK, LANES), np.float32), np.zeros((4, BLOCK), np.uint32)
    for b in range(len(rows)):
        for f in range(0, count, 4):
            for i in range(min(4, count - f)):
                _outcomes(rows[b], tests, f + i, four[i])
            for group in range(groups):
                _add(out[group, b * BLOCK : (b + 1) * BLOCK], tables[f : f + 4], group, four)
    return out, mean


@compiled()
def _add(out: np.ndarray, tables: np.ndarray, group: int, four: np.ndarray) -> None:
    for row in range(BLOCK):
        a, b, c, d = (
            tables[0, group, four[0, row]],
            tables[1, group, four[1, row]],
            tables[2, group, four[2, row]],
            tables[3, group, four[3, row]],
        )
        total = out[row]
        for lane in range(len(total)):
            total[lane] += (a[lane] + b[lane]) + (c[lane] + d[lane])


def _in_blocks(matrix: np.ndarray) -> np.ndarray:
    padded = np.zeros((-(-len(matrix) // BLOCK) * BLOCK, matrix.shape[1]), np.float32)
    padded[: len(matrix)] = matrix
    return np.ascontiguousarray(padded.reshape(-1, BLOCK, matrix.shape[1]).transpose(0, 2, 1))


def tree_shapley(forest: Forest, matrix: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, float]:
    """Contributions [row, feature], and the reference group's mean margin. Categories are codes under 64."""
    rows, others, width = _in_blocks(matrix), _in_blocks(reference), matrix.shape[1]
    leaves = forest.value, forest.turns, forest.leaf_feature, forest.leaf_tests
    step = max(4, FRAGMENTS_AT_ONCE // (1 + width // LANES))

    def work(start: int) -> tuple[np.ndarray, float]:
        at = slice(start, start + step)
        tests = forest.feature[at], forest.missing_left[at], forest.threshold[at], forest.categories[at]
        return _explain(
            rows, others, len(reference), tests, leaves, forest.first_leaf[start : start + step + 1], _weights()
        )

    total, base = np.zeros((-(-width // LANES), len(matrix), LANES)), forest.base
    with ThreadPoolExecutor(machine.threads()) as pool:
        for part, mean in pool.map(work, range(0, len(forest.feature), step)):
            total += part[:, : len(matrix)]
            base += mean
    return np.hstack(list(total))[:, :width], base


def shapley_values(
    estimator: Scorecard | Boosted, X: pd.DataFrame, reference: pd.DataFrame
) -> tuple[pd.DataFrame, float]:
    """Each feature's contribution to the log-odds of a bad outcome, and the reference group's mean log-odds.

    For a scorecard a contribution is the shortfall in points against the reference group, on the log-odds scale.
    """
    if isinstance(estimator, Scorecard):
        mean = estimator.points_by_feature(reference).mean()
        return (mean - estimator.points_by_feature(X)) / estimator.factor_, (
            estimator.offset_ - mean.sum()
        ) / estimator.factor_
    values, base = tree_shapley(cut_up(estimator.booster_), estimator.encode(X), estimator.encode(reference))
    return pd.DataFrame(values, X.index, [feature.name for feature in estimator.features_]), base
