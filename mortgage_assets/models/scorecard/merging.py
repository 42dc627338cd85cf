"""The best way to merge ordered pre-bins into bins, found exactly by dynamic programming.

A segment [i, j] is the bin made of pre-bins i to j - 1, and square arrays hold something about every segment.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from mortgage_assets.compiled import compiled
from mortgage_assets.studies.features import MIN_PEOPLE

MIN_BIN_ROWS = 20
USUAL_SHARE, SMALL_BIN_COST = 0.05, 8
"""A bin with less than the usual 5% of the rows must earn this many penalties more."""
STRONG_CHI_SQUARE = 25.0
"""Five standard errors: chance does not reach it even among a thousand features' segments."""
CLIFF_ODDS_RATIO, FEW_VALUES = 4.0, 12
"""A feature with more values than this must also jump in risk, or every steady trend would end in a tiny bin."""
NEIGHBOR_SIZE = 5
"""A segment at either end is compared with this many times its weight next to it, and at least the usual share."""


class Tally(NamedTuple):
    """Sums over the rows of each bin. `good` and `bad` are weighted."""

    rows: np.ndarray
    good: np.ndarray
    bad: np.ndarray
    squared_weight: np.ndarray

    def reversed(self) -> "Tally":
        return Tally(*(sums[::-1] for sums in self))


@dataclass(frozen=True)
class Limits:
    total_good: float
    total_bad: float
    min_weight: float
    """The least that an ordinary bin weighs."""
    penalty: float = 0
    """The chi-square that each bin must earn."""

    @property
    def chi_square(self) -> float:
        """The information value that stands for a chi-square of 1, which is what noise adds for each bin."""
        return 1 / self.total_good + 1 / self.total_bad

    @property
    def usual_weight(self) -> float:
        return USUAL_SHARE * (self.total_good + self.total_bad)


class Partition(NamedTuple):
    worth: float
    """Information value less the penalties; minus infinity if there is no partition of this shape."""
    starts: list[int]
    """The pre-bins at which a bin after the first starts."""


def with_both_outcomes(good: np.ndarray, bad: np.ndarray, odds_of_bad: float) -> tuple[np.ndarray, np.ndarray]:
    """A bin with one outcome only gets rows at the overall odds, until it has half a row of the other."""
    added_good = 0.5 * (good <= 0) + 0.5 * (bad <= 0) / odds_of_bad
    return good + added_good, bad + added_good * odds_of_bad


def judge_segments(tally: Tally, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's worth as a bin, minus infinity where it may not be one, and its bad rate."""
    running = [np.append(0, np.cumsum(sums)) for sums in tally[:3]]
    rows, good, bad = (sums[None, :] - sums[:, None] for sums in running)
    weight = good + bad
    is_allowed = (good > 0) & (bad > 0) & (weight >= limits.min_weight) & (rows >= MIN_BIN_ROWS)
    is_allowed[0, 1:-1] |= _stands_apart(tally, limits)
    is_allowed[1:-1, -1] |= _stands_apart(tally.reversed(), limits)[::-1]

    good, bad = with_both_outcomes(good[is_allowed], bad[is_allowed], limits.total_bad / limits.total_good)
    good_share, bad_share = good / limits.total_good, bad / limits.total_bad
    penalties = np.where(weight[is_allowed] < limits.usual_weight, 1 + SMALL_BIN_COST, 1)
    worth = np.full(weight.shape, -np.inf)
    worth[is_allowed] = (good_share - bad_share) * np.log(good_share / bad_share)
    worth[is_allowed] -= penalties * limits.penalty * limits.chi_square
    bad_rate = np.zeros(weight.shape)
    bad_rate[is_allowed] = bad / (good + bad)
    return worth, bad_rate


def _stands_apart(tally: Tally, limits: Limits) -> np.ndarray:
    """For the first pre-bin, the first two and so on: whether their risk differs beyond doubt from their neighbors'.

    Such a segment may be a bin although it is rare or has one outcome only, as a knockout rule does.
    """
    rows, good, bad, squared_weight = (np.cumsum(sums) for sums in tally)
    weight = good + bad
    reach = weight[:-1] + np.maximum(NEIGHBOR_SIZE * weight[:-1], limits.usual_weight)
    end = np.minimum(np.searchsorted(weight, reach), len(weight) - 1)
    table = np.array([[good[:-1], bad[:-1]], [good[end] - good[:-1], bad[end] - bad[:-1]]])
    expected = table.sum(axis=0, keepdims=True) * table.sum(axis=1, keepdims=True) / weight[end]
    chi_square = 2 * (xlogy(table, table) - xlogy(table, expected)).sum(axis=(0, 1))
    chi_square *= np.minimum(1, weight[:-1] / squared_weight[:-1])  # Heavy rows are fewer than they weigh.
    is_apart = (chi_square >= STRONG_CHI_SQUARE) & (rows[:-1] >= MIN_PEOPLE)
    if len(weight) > FEW_VALUES:
        own_odds, neighbors_odds = (table[:, 1] + 0.5) / (table[:, 0] + 0.5)
        is_apart &= np.abs(np.log(own_odds / neighbors_odds)) >= np.log(CLIFF_ODDS_RATIO)
    return np.asarray(is_apart)


RISING, TURNED = 0, 1


def best_partitions(worth: np.ndarray, rate: np.ndarray, max_bins: int) -> tuple[Partition, Partition]:
    """The best partition whose rate rises throughout, and the best whose rate falls after any rise.

    Negate `rate` for falling rates and valleys.
    """
    size = len(worth) - 1
    # best[phase, i, j, k]: the most that k + 1 bins over pre-bins 0 to j - 1 are worth, if the last starts at i.
    best = np.full((2, size + 1, size + 1, min(max_bins, size)), -np.inf)
    best[RISING, 0, :, 0] = worth[0]
    _extend(best, worth, rate.astype(float), np.argsort(rate.T), np.argsort(rate))
    return _trace_back(best, rate, RISING), _trace_back(best, rate, TURNED)


@compiled()
def _extend(best: np.ndarray, worth: np.ndarray, rate: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    """Fill `best`. `before[i]` and `after[i]` list the far ends of the segments that meet at i, by rising rate.

    Both lists are walked together, so the best bin that may precede a segment is a running maximum.
    """
    last, counts = len(worth) - 1, best.shape[3] - 1
    running = np.empty(counts)
    for start in range(1, last):
        for phase in (RISING, TURNED):
            sign = 1 if phase == RISING else -1  # After the turn both lists are walked from the highest rate.
            for k in range(counts):
                running[k] = -np.inf
            taken = 0
            for place in range(last + 1):
                end = after[start, place if phase == RISING else last - place]
                if worth[start, end] == -np.inf:
                    continue
                while taken <= last:
                    previous = before[start, taken if phase == RISING else last - taken]
                    if sign * rate[previous, start] >= sign * rate[start, end]:
                        break
                    taken += 1
                    if worth[previous, start] > -np.inf:
                        for k in range(counts):
                            either = max(best[RISING, previous, start, k], best[phase, previous, start, k])
                            running[k] = max(running[k], either)
                for k in range(counts):
                    best[phase, start, end, k + 1] = running[k] + worth[start, end]


def _trace_back(best: np.ndarray, rate: np.ndarray, phase: int) -> Partition:
    end = len(rate) - 1
    complete = best[phase, :, end].T  # Of equally good partitions, the first has the fewest bins.
    earlier_bins, start = divmod(int(complete.argmax()), end + 1)
    found = Partition(float(complete.max()), [])
    while earlier_bins:
        found.starts.insert(0, start)
        earlier_bins -= 1
        may_precede = rate[:, start] > rate[start, end] if phase == TURNED else rate[:, start] < rate[start, end]
        options = np.where(may_precede, best[: phase + 1, :, start, earlier_bins], -np.inf)
        end = start
        phase, start = divmod(int(options.argmax()), len(rate))
    return found
