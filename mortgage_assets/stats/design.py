"""A regression's columns, stored so compactly that tens of millions of rows fit in memory.

A category takes two bytes a row however many levels it has, and a number four. One category, the *strata*, gets no
columns at all: its effects are absorbed, by eliminating them from the normal equations.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mortgage_assets.compiled import compiled

CHUNK_ROWS = 1 << 18
NO_COLUMN = 0
"""The column of a category's base level. Its coefficient is always zero."""


@dataclass(frozen=True)
class Design:
    """Column 0 is `NO_COLUMN`, the numbers' columns follow it, and the categories' columns come last."""

    numbers: np.ndarray
    """float32, with one line for each number and one entry for each row."""
    levels: np.ndarray
    """uint16, with one line for each category: the column in which each row has a one."""
    strata: np.ndarray
    """int32 codes from 0. Each stratum has an intercept of its own."""
    stratum_count: int
    width: int

    def __len__(self) -> int:
        return len(self.strata)

    def take(self, rows: slice | np.ndarray) -> "Design":
        numbers = np.ascontiguousarray(self.numbers[:, rows])
        levels = np.ascontiguousarray(self.levels[:, rows])
        return Design(numbers, levels, self.strata[rows], self.stratum_count, self.width)

    def chunks(self) -> Iterator[tuple[slice, "Design"]]:
        for start in range(0, len(self), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            yield rows, self.take(rows)

    def predict(self, coefficients: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """Each row's linear predictor."""
        return np.asarray(_predict(self.numbers, self.levels, self.strata, coefficients, intercepts))


class NormalEquations:
    """The sums X'WX and X'r, added up a chunk at a time, with the strata's part kept apart."""

    def __init__(self, design: Design) -> None:
        self._half_gram = np.zeros((design.width, design.width))
        self.score = np.zeros(design.width)
        self.stratum_sums = np.zeros((design.stratum_count, design.width))
        self.stratum_weights = np.zeros(design.stratum_count)
        self.stratum_scores = np.zeros(design.stratum_count)

    def add(self, part: Design, weights: np.ndarray, residuals: np.ndarray) -> None:
        """Add rows. `residuals` are already weighted."""
        _add_rows(
            part.numbers, part.levels, part.strata, weights, residuals, self._half_gram, self.score, self.stratum_sums
        )
        self.stratum_weights += np.bincount(part.strata, weights, part.stratum_count)
        self.stratum_scores += np.bincount(part.strata, residuals, part.stratum_count)

    @property
    def gram(self) -> np.ndarray:
        return self._half_gram + self._half_gram.T

    def per_stratum_weight(self, sums: np.ndarray) -> np.ndarray:
        """Sums by stratum as weighted means. An empty stratum gets zeros."""
        return np.asarray((sums.T / np.maximum(self.stratum_weights, 1e-12)).T)


@compiled()
def _predict(
    numbers: np.ndarray, levels: np.ndarray, strata: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    total = np.empty(len(strata))
    for row in range(len(strata)):
        value = intercepts[strata[row]]
        for line in range(len(numbers)):
            value += coefficients[1 + line] * numbers[line, row]
        for line in range(len(levels)):
            value += coefficients[levels[line, row]]
        total[row] = value
    return total


@compiled()
def _add_rows(
    numbers: np.ndarray,
    levels: np.ndarray,
    strata: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    half_gram: np.ndarray,
    score: np.ndarray,
    stratum_sums: np.ndarray,
) -> None:
    """Visit each pair of a row's nonzero entries once, so the work does not grow with the number of levels."""
    columns = np.empty(len(numbers) + len(levels), np.uint32)
    values = np.ones(len(columns))
    for line in range(len(numbers)):
        columns[line] = 1 + line
    for row in range(len(strata)):
        if weights[row] == 0 and residuals[row] == 0:
            continue
        for line in range(len(numbers)):
            values[line] = numbers[line, row]
        entries = len(numbers)
        for line in range(len(levels)):
            columns[entries] = levels[line, row]
            entries += levels[line, row] != NO_COLUMN
        for first in range(entries):
            column = columns[first]
            weighted = weights[row] * values[first]
            score[column] += residuals[row] * values[first]
            stratum_sums[strata[row], column] += weighted
            half_gram[column, column] += weighted * values[first] / 2
            for second in range(first):
                half_gram[column, columns[second]] += weighted * values[second]
