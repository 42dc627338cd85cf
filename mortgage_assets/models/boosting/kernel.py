"""The compiled loops behind exact Shapley values for trees. `shapley.py` explains the method and calls them.

They are written by hand because no library computes these values against a whole group at a usable speed
(`benchmarks/modelling.py`), and are tested against the definition by brute force and against the `shap` package.

Words used throughout:
    outcome: which of a fragment's ten tests send a row left, as bits.
    pattern: for which of a leaf's features a row passes all of the path's tests, as bits.
    gain: what a leaf adds to one feature's Shapley value for a row with one pattern, in whole `UNIT`s.
    block: 2,048 rows stored column by column, so that a test runs over neighboring values.
"""

import numpy as np

from mortgage_assets.compiled import compiled
from mortgage_assets.models.boosting.trees import MAX_DEPTH, MAX_TESTS, Forest

BLOCK = 2048
LANES = 16
"""The features whose gains are added by one vector instruction."""
OUTCOMES = 1 << MAX_TESTS
UNIT = 2.0**-26
"""In log-odds. Whole numbers add up to the same in any order, so a row's values never depend on its batch."""


@compiled(inline="always")
def _pattern(outcome: int, turns: int, leaf_tests: np.ndarray, leaf: int, width: int) -> int:
    wrong_turns = outcome ^ turns
    pattern = 0
    for place in range(width):
        pattern |= ((wrong_turns & leaf_tests[leaf, place]) == 0) << place
    return pattern


@compiled()
def _block_outcomes(forest: Forest, fragment: int, block: np.ndarray, outcomes: np.ndarray) -> None:
    for row in range(BLOCK):
        outcomes[row] = 0
    none = np.uint32(0)
    for test in range(MAX_TESTS):
        if forest.column[fragment, test] < 0:
            break
        values = block[forest.column[fragment, test]]
        threshold = forest.threshold[fragment, test]
        bit = np.uint32(1 << test)
        if np.isnan(threshold):
            left_codes = forest.categories[fragment, test]
            for row in range(BLOCK):
                outcomes[row] |= bit if left_codes >> np.uint64(np.int32(values[row]) & 63) & np.uint64(1) else none
        elif forest.missing_left[fragment, test]:  # Any comparison with NaN is false.
            for row in range(BLOCK):
                outcomes[row] |= none if values[row] >= threshold else bit
        else:
            for row in range(BLOCK):
                outcomes[row] |= bit if values[row] < threshold else none


@compiled()
def count_patterns(forest: Forest, blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each pattern of each leaf, the weight of the rows that have it."""
    counts = np.zeros(forest.first_pattern[-1])
    outcomes = np.empty(BLOCK, np.uint32)
    leaf_tests = forest.leaf_tests
    for fragment in range(len(forest.column)):
        by_outcome = np.zeros(OUTCOMES)
        for block in range(len(blocks)):
            _block_outcomes(forest, fragment, blocks[block], outcomes)
            for row in range(min(BLOCK, len(weights) - block * BLOCK)):
                by_outcome[outcomes[row]] += weights[block * BLOCK + row]
        for outcome in range(OUTCOMES):
            if by_outcome[outcome] > 0:
                for leaf in range(forest.first_leaf[fragment], forest.first_leaf[fragment + 1]):
                    pattern = _pattern(outcome, forest.turns[leaf], leaf_tests, leaf, forest.width[leaf])
                    counts[forest.first_pattern[leaf] + pattern] += by_outcome[outcome]
    return counts


@compiled()
def leaf_gains(forest: Forest, shares: np.ndarray, coalition_weights: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """[pattern, place]: the gains against a group that has these shares of each leaf's patterns."""
    gains = np.zeros((len(shares), MAX_DEPTH), np.int32)
    sums = np.zeros(MAX_DEPTH)
    for leaf in range(len(forest.value)):
        width = forest.width[leaf]
        first = forest.first_pattern[leaf]
        every = (1 << width) - 1
        for own in range(every + 1):
            only_theirs = every ^ own  # A mix of the two rows reaches the leaf only if they pass all that it fails.
            for shared in range(own + 1):
                share = shares[first + (only_theirs | shared)]
                if shared & only_theirs or share == 0:
                    continue
                only_own = own ^ shared
                for place in range(width):
                    if only_own >> place & 1:
                        sums[place] += share * coalition_weights[bits[only_own], bits[only_theirs]]
                    elif only_theirs >> place & 1:
                        sums[place] -= share * coalition_weights[bits[only_theirs], bits[only_own]]
            for place in range(width):
                gains[first + own, place] = round(sums[place] * forest.value[leaf] / UNIT)
                sums[place] = 0
    return gains


@compiled()
def add_leaf_by_leaf(forest: Forest, gains: np.ndarray, matrix: np.ndarray, totals: np.ndarray) -> None:
    """Add every leaf's gains to `totals` [row, feature]. It needs no preparation, which suits a few rows."""
    leaf_tests, leaf_feature = forest.leaf_tests, forest.leaf_feature
    for fragment in range(len(forest.column)):
        for row in range(len(matrix)):
            outcome = 0
            for test in range(MAX_TESTS):
                if forest.column[fragment, test] < 0:
                    break
                value = matrix[row, forest.column[fragment, test]]
                if np.isnan(forest.threshold[fragment, test]):
                    goes_left = (forest.categories[fragment, test] >> np.uint64(value) & np.uint64(1)) > 0
                elif np.isnan(value):
                    goes_left = forest.missing_left[fragment, test]
                else:
                    goes_left = value < forest.threshold[fragment, test]
                outcome |= goes_left << test
            for leaf in range(forest.first_leaf[fragment], forest.first_leaf[fragment + 1]):
                width = forest.width[leaf]
                pattern = forest.first_pattern[leaf] + _pattern(outcome, forest.turns[leaf], leaf_tests, leaf, width)
                for place in range(width):
                    totals[row, leaf_feature[leaf, place]] += gains[pattern, place]


@compiled()
def _tabulate(forest: Forest, gains: np.ndarray, fragment: int, table: np.ndarray) -> None:
    """Fill `table` [group of features, outcome, lane] with the gains of all of a fragment's leaves."""
    patterns = np.empty(OUTCOMES, np.int32)
    for leaf in range(forest.first_leaf[fragment], forest.first_leaf[fragment + 1]):
        turns = forest.turns[leaf]
        patterns[:] = 0
        for place in range(forest.width[leaf]):  # `_pattern` for every outcome at once.
            tests, bit = forest.leaf_tests[leaf, place], np.int32(1 << place)
            for outcome in range(OUTCOMES):
                patterns[outcome] |= np.int32(0) if (np.int32(outcome) ^ turns) & tests else bit
        own_gains = gains[forest.first_pattern[leaf] :]
        for place in range(forest.width[leaf]):
            group, lane = divmod(forest.leaf_feature[leaf, place], LANES)
            for outcome in range(OUTCOMES):
                table[group, outcome, lane] += own_gains[np.uint32(patterns[outcome]), place]


@compiled()
def _add_four(totals: np.ndarray, tables: np.ndarray, group: int, outcomes: np.ndarray) -> None:
    """Four fragments at a time, so that each row's totals are loaded and stored a quarter as often."""
    for row in range(BLOCK):
        first = tables[0, group, outcomes[0, row]]
        second = tables[1, group, outcomes[1, row]]
        third = tables[2, group, outcomes[2, row]]
        fourth = tables[3, group, outcomes[3, row]]
        total = totals[row]
        for lane in range(len(total)):
            total[lane] += first[lane] + second[lane] + third[lane] + fourth[lane]


@compiled()
def sum_by_table(
    forest: Forest, gains: np.ndarray, blocks: np.ndarray, start: int, end: int, groups: int
) -> np.ndarray:
    """[group of features, row, lane]: the gains of some fragments, at one look-up for each fragment and row."""
    count = end - start
    tables = np.zeros((count + 3, groups, OUTCOMES, LANES), np.int32)  # Tables of zeros fill the last four.
    for at in range(count):
        _tabulate(forest, gains, start + at, tables[at])
    totals = np.zeros((groups, len(blocks) * BLOCK, LANES), np.int32)
    outcomes = np.zeros((4, BLOCK), np.uint32)
    for block in range(len(blocks)):
        for at in range(0, count, 4):
            for offset in range(min(4, count - at)):
                _block_outcomes(forest, start + at + offset, blocks[block], outcomes[offset])
            for group in range(groups):
                _add_four(totals[group, block * BLOCK : (block + 1) * BLOCK], tables[at : at + 4], group, outcomes)
    return totals
