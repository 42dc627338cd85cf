"""Exact interventional Shapley values of trees, against a whole baseline group.

Take one applicant, one member of the group and one leaf, and mix the two rows feature by feature. The mix reaches the
leaf when it takes from the applicant the `a` features whose tests only the applicant passes, and from the member the
`b` that only the member passes. By Shapley's formula each of the first gains (a - 1)! b! / (a + b)! of the leaf's
value, and each of the second loses a! (b - 1)! / (a + b)! of it.

So all that matters about a row is its pattern: which of the leaf's features it passes. The group is summarized by how
many members have each pattern, which holds no row and loses nothing, and an applicant's values are a sum of look-ups.
"""

import base64
import math
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from mortgage_assets.errors import MortgageError
from mortgage_assets.models.boosting import kernel
from mortgage_assets.models.boosting.trees import MAX_DEPTH, Forest
from mortgage_assets.warehouse import machine

FRAGMENTS_AT_ONCE = 128
"""Their tables take 8 MB for 16 features."""
MIN_TABLE_ROWS, MAX_TABLE_FEATURES = 500, 256
"""A table of 1,024 outcomes by all features repays its making only for many rows, and if it is not mostly zeros."""

_BITS = np.array([pattern.bit_count() for pattern in range(1 << MAX_DEPTH)])
_COALITION_WEIGHTS = np.array(
    [[1 / (a * math.comb(a + b, a)) if a else 0.0 for b in range(MAX_DEPTH + 1)] for a in range(MAX_DEPTH + 1)]
)
"""[a, b]: (a - 1)! b! / (a + b)!"""


def count_patterns(forest: Forest, matrix: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Summarize a baseline group: for each pattern of each leaf, how many of its rows have it."""
    weights = np.ones(len(matrix)) if weights is None else np.asarray(weights / np.mean(weights), float)
    return np.asarray(kernel.count_patterns(forest, _in_blocks(matrix), weights), np.float32)


def pack(counts: np.ndarray) -> str:
    """The counts as text for JSON: little-endian float32, compressed with zlib, in base 64."""
    return base64.b64encode(zlib.compress(counts.astype("<f4").tobytes(), level=1)).decode()


def unpack(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f4")


class TreeShapley:
    """Shapley values against one group.

    Args:
        forest: The trees.
        pattern_counts: The group, from `count_patterns`.
        features: How many features there are.
    """

    def __init__(self, forest: Forest, pattern_counts: np.ndarray, features: int) -> None:
        if len(pattern_counts) != forest.first_pattern[-1]:
            raise MortgageError("The stored baseline group belongs to another model.")
        self._forest = forest
        self._features = features
        counts = pattern_counts.astype(float)
        shares = counts / counts[: forest.first_pattern[1]].sum()  # Every leaf's counts add up to the whole group.
        self._gains = kernel.leaf_gains(forest, shares, _COALITION_WEIGHTS, _BITS)
        share_in_leaf = shares[forest.first_pattern[1:] - 1]  # A leaf's last pattern passes every test.
        self.base = forest.base + float(forest.value @ share_in_leaf)
        """The group's mean margin."""

    def values(self, matrix: np.ndarray) -> np.ndarray:
        """Contributions [row, feature] for encoded rows."""
        if len(matrix) >= MIN_TABLE_ROWS and self._features <= MAX_TABLE_FEATURES:
            return self._by_table(matrix) * kernel.UNIT
        totals = np.zeros((len(matrix), self._features), np.int64)
        kernel.add_leaf_by_leaf(self._forest, self._gains, matrix, totals)
        return totals * kernel.UNIT

    def _by_table(self, matrix: np.ndarray) -> np.ndarray:
        blocks = _in_blocks(matrix)
        groups = math.ceil(self._features / kernel.LANES)
        fragments = len(self._forest.column)
        step = FRAGMENTS_AT_ONCE // groups

        def sum_from(start: int) -> Any:
            return kernel.sum_by_table(self._forest, self._gains, blocks, start, min(start + step, fragments), groups)

        totals = np.zeros((groups, len(matrix), kernel.LANES), np.int64)
        with ThreadPoolExecutor(machine.threads()) as pool:
            for part in pool.map(sum_from, range(0, fragments, step)):
                totals += part[:, : len(matrix)]
        return np.hstack(list(totals))[:, : self._features]


def _in_blocks(matrix: np.ndarray) -> np.ndarray:
    """[block, column, row], padded with zeros."""
    rows, columns = matrix.shape
    padded = np.zeros((math.ceil(rows / kernel.BLOCK) * kernel.BLOCK, columns), np.float32)
    padded[:rows] = matrix
    return np.ascontiguousarray(padded.reshape(-1, kernel.BLOCK, columns).transpose(0, 2, 1))
