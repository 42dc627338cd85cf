"""Choose a feature's bins and find their weight of evidence (WOE). Higher WOE is safer."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from mortgage_assets.errors import UsageError
from mortgage_assets.models.bins import Bins, as_numbers, count_categories, key_of
from mortgage_assets.models.scorecard import edges as candidates
from mortgage_assets.models.scorecard.merging import (
    MIN_BIN_ROWS,
    STRONG_CHI_SQUARE,
    Limits,
    Partition,
    Tally,
    best_partitions,
    judge_segments,
    with_both_outcomes,
)
from mortgage_assets.settings.models import ScorecardSettings
from mortgage_assets.studies.features import MIN_PEOPLE, RARE, Feature

TURN_CHI_SQUARE = 20.0
"""What a peak or valley must earn over the best monotone shape."""
OPPOSED_CHI_SQUARE = 10.0
"""What bins against the required direction would have to earn, for us to say that risk runs that way."""
MANY_CATEGORIES, MAX_CATEGORY_BLOCKS = 20, 100
CATEGORY_BIN_ROWS = 50
"""Categories are few and each means something, so one of this size may stand alone whatever its share."""


@dataclass(frozen=True)
class Outcomes:
    """The training rows' outcomes. Weights are on the scale of `evidence_weights`, and None if all are alike."""

    is_bad: np.ndarray
    weights: np.ndarray | None
    total_good: float
    total_bad: float

    @classmethod
    def of(cls, is_bad: np.ndarray, weights: np.ndarray | None) -> "Outcomes":
        good, bad = np.bincount(is_bad, weights, 2)
        return cls(is_bad, weights, float(good), float(bad))

    def count(self, index: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
        """[outcome, bin]: good and bad rows, or the sum of these weights."""
        return np.bincount(2 * index.astype(np.intp) + self.is_bad, weights, 2 * size).reshape(size, 2).T

    def tally(self, index: np.ndarray, size: int) -> Tally:
        good, bad = self.count(index, size, self.weights)
        if self.weights is None:
            return Tally(good + bad, good, bad, good + bad)
        return Tally(np.bincount(index, minlength=size), good, bad, np.bincount(index, self.weights**2, size))


@dataclass
class Binned:
    feature: Feature
    bins: Bins
    choices: int = 0
    """The degrees of freedom that went into the ordinary bins."""
    is_opposed: bool = False
    """Its bad rate clearly runs against its required direction."""
    unfound: list[tuple[int, int]] = field(default_factory=list)
    """The group and the place, from 1, of each category set by hand that too few rows hold."""
    index: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int16))
    """Each training row's bin."""

    @property
    def is_learned(self) -> np.ndarray:
        """By bin: whether its points rest on its own rows. The others are neutral."""
        learned = np.add(self.bins.good, self.bins.bad) > 0
        learned[self.bins.missing] &= self.feature.learn_missing
        learned[self.bins.missing + 1 :] = False
        return np.asarray(learned)


def bin_feature(feature: Feature, column: pd.Series, outcomes: Outcomes, settings: ScorecardSettings) -> Binned:
    """The bins with the most information value that the settings and the feature's direction allow."""
    total = outcomes.total_good + outcomes.total_bad
    limits = Limits(outcomes.total_good, outcomes.total_bad, settings.min_bin_share * total, settings.bin_penalty)
    if feature.kind == "number":
        binned = _cut_numbers(feature, as_numbers(column), outcomes, settings, limits)
    elif feature.name in settings.groups:
        binned = _group_by_hand(feature, column, settings.groups[feature.name])
    else:
        binned = _group_categories(feature, column, outcomes, settings, limits)
    binned.index = binned.bins.locate(column)
    _count(binned.bins, binned.index, outcomes)
    binned.bins.woe = _weights_of_evidence(binned).tolist()
    return binned


def _count(bins: Bins, index: np.ndarray, outcomes: Outcomes) -> None:
    """Store the counts. A bin of a few people would show their outcomes, so they are counted in the largest bin."""
    counts = outcomes.count(index, bins.size)
    rows = counts.sum(axis=0)
    counted_in = np.where(rows < MIN_PEOPLE, rows.argmax(), np.arange(bins.size))
    bins.good, bins.bad = (np.bincount(counted_in, part, bins.size).astype(int).tolist() for part in counts)
    if outcomes.weights is not None:
        tally = outcomes.tally(counted_in[index], bins.size)
        bins.good_weight, bins.bad_weight = tally.good.tolist(), tally.bad.tolist()
        bins.effective_rows = ((tally.good + tally.bad) ** 2 / np.maximum(tally.squared_weight, 1e-300)).tolist()


def _weights_of_evidence(binned: Binned) -> np.ndarray:
    bins = binned.bins
    good, bad = bins.weighted_counts
    # Where Missing may not be learned, known values are weighed against each other, or they would carry its lesson.
    among = slice(None if binned.feature.learn_missing else bins.missing)
    if not good[among].sum() or not bad[among].sum():
        return np.zeros(bins.size)
    odds = bad[among].sum() / good[among].sum()
    rate = odds / (1 + odds)
    # A Missing, special or hand-set bin never had to earn its place, so a thin one is shrunk unless it is beyond doubt.
    excess = bad - (good + bad) * rate
    is_doubtful = excess**2 < STRONG_CHI_SQUARE * (good + bad) * rate * (1 - rate)
    is_thin = (np.add(bins.good, bins.bad) < MIN_BIN_ROWS) | (good == 0) | (bad == 0)
    added = np.where(is_thin & is_doubtful, max(MIN_BIN_ROWS, 1 / min(rate, 1 - rate)), 0)
    good, bad = with_both_outcomes(good + added * (1 - rate), bad + added * rate, odds)
    return np.where(binned.is_learned, np.log(good / bad * odds), 0)


def _cut_numbers(
    feature: Feature, values: np.ndarray, outcomes: Outcomes, settings: ScorecardSettings, limits: Limits
) -> Binned:
    is_by_hand = feature.name in settings.edges
    bins = Bins(
        feature.name,
        "fixed" if is_by_hand else "flat",
        edges=sorted(set(settings.edges.get(feature.name, []))),
        special=sorted({*feature.special, *settings.special.get(feature.name, [])}),
        closed=settings.closed.get(feature.name, "left" if is_by_hand else candidates.usual_side(feature)),
        unknown_codes=feature.unknown_codes,
        low=feature.low,
        high=feature.high,
        special_words=feature.special_words,
    )
    is_ordinary = ~(bins.is_unknown(values) | np.isin(values, bins.special))
    if not is_ordinary.all():
        values = values[is_ordinary]
        weights = None if outcomes.weights is None else outcomes.weights[is_ordinary]
        outcomes = Outcomes.of(outcomes.is_bad[is_ordinary], weights)
    if is_by_hand or not outcomes.total_good or not outcomes.total_bad:
        return Binned(feature, bins, len(bins.edges))
    if not feature.learn_missing:
        limits = replace(limits, total_good=outcomes.total_good, total_bad=outcomes.total_bad)

    edge_costs = candidates.usual_edges(feature)
    usual_edges = np.array(list(edge_costs))
    if bins.closed == "left":
        edges, tally = _pre_bins(values, outcomes, usual_edges)
    else:  # A value is at most an edge when its negative is at least the edge's negative.
        edges, tally = _pre_bins(-values, outcomes, -usual_edges)
        edges, tally = 0.0 - edges[::-1], tally.reversed()
    worth, bad_rate = judge_segments(tally, limits)
    if edge_costs and limits.penalty:
        costs = np.array([edge_costs.get(edge, candidates.ODD_CHI_SQUARE) for edge in edges.tolist()])
        worth[1:-1] -= costs[:, None] * limits.chi_square

    shape, partition = _best_shape(worth, bad_rate, feature.direction, settings.max_bins, limits)
    if partition.starts:
        bins.shape = shape
        bins.edges = [float(edges[start - 1]) for start in partition.starts]
    # Each edge chose a place as well as a step, unless there were too few places to choose from.
    binned = Binned(feature, bins, min(2 * len(bins.edges), len(edges)))
    if feature.direction and not bins.edges:
        _, opposite = _best_shape(worth, bad_rate, -feature.direction, settings.max_bins, limits)
        binned.is_opposed = opposite.worth > max(partition.worth, 0) + OPPOSED_CHI_SQUARE * limits.chi_square
    return binned


def _pre_bins(values: np.ndarray, outcomes: Outcomes, preferred: np.ndarray) -> tuple[np.ndarray, Tally]:
    """Candidate edges, and the tally of the pre-bins that they start."""
    ordered, good_values = np.sort(values), values[~outcomes.is_bad]
    most = candidates.pre_bin_count(min(outcomes.total_good, outcomes.total_bad))
    edges = candidates.candidate_edges(ordered, most, preferred, np.array([good_values.min(), good_values.max()]))
    cuts = edges.astype(values.dtype)
    if outcomes.weights is not None:
        return edges, outcomes.tally(np.searchsorted(cuts, values, side="right"), len(edges) + 1)
    # Without weights, looking the edges up among the sorted rows is much faster than the reverse.
    ordered_bad = np.sort(values[outcomes.is_bad])
    rows, bad = (np.diff(part.searchsorted(cuts), prepend=0, append=len(part)) for part in (ordered, ordered_bad))
    return edges, Tally(rows, rows - bad, bad, rows)


def _best_shape(
    worth: np.ndarray, bad_rate: np.ndarray, direction: int, max_bins: int, limits: Limits
) -> tuple[str, Partition]:
    monotone, turning = {}, {}
    if direction >= 0:
        monotone["rising"], turning["peak"] = best_partitions(worth, bad_rate, max_bins)
    if direction <= 0:
        monotone["falling"], turning["valley"] = best_partitions(worth, -bad_rate, max_bins)
    best_monotone, best_turning = (max(found.items(), key=lambda item: item[1].worth) for found in (monotone, turning))
    if not direction and best_turning[1].worth > best_monotone[1].worth + TURN_CHI_SQUARE * limits.chi_square:
        return best_turning
    return best_monotone


def _category_bins(feature: Feature, shape: str, groups: list[list[str]]) -> Bins:
    return Bins(feature.name, shape, groups=groups, unknown_codes=feature.unknown_codes, rest=RARE)


def _group_categories(
    feature: Feature, column: pd.Series, outcomes: Outcomes, settings: ScorecardSettings, limits: Limits
) -> Binned:
    sizes = count_categories(column, feature.unknown_codes)
    # Among many categories, the smallest would be placed by little more than chance.
    least = MIN_BIN_ROWS if len(sizes) > MANY_CATEGORIES else MIN_PEOPLE
    texts = sorted(text for text, rows in sizes.items() if rows >= least)
    if not texts:
        return Binned(feature, _category_bins(feature, "grouped", []))
    singles = _category_bins(feature, "", [[text] for text in texts])
    tally = outcomes.tally(singles.locate(column), singles.size)
    # Half a row of the rarer outcome at the overall odds keeps a small category near the middle of the order.
    prior = 0.5 / min(limits.total_good, limits.total_bad)
    shrunk_odds = (tally.bad + prior * limits.total_bad) / (tally.good + prior * limits.total_good)
    blocks = np.array_split(np.argsort(shrunk_odds[: len(texts)], kind="stable"), min(len(texts), MAX_CATEGORY_BLOCKS))
    by_block = Tally(*(np.array([sums[block].sum() for block in blocks]) for sums in tally))
    limits = replace(limits, min_weight=min(limits.min_weight, CATEGORY_BIN_ROWS))
    partition, _ = best_partitions(*judge_segments(by_block, limits), settings.max_bins)
    groups = [
        sorted(texts[place] for place in np.concatenate(blocks[start:end]))
        for start, end in pairwise([0, *partition.starts, len(blocks)])
    ]
    return Binned(feature, _category_bins(feature, "grouped", groups), len(texts) - 1 if partition.starts else 0)


def _group_by_hand(feature: Feature, column: pd.Series, wanted: list[list[str | int]]) -> Binned:
    sizes = count_categories(column, feature.unknown_codes)
    ungrouped = {key_of(text): text for text, rows in sizes.items() if rows >= MIN_PEOPLE}
    code_of_words = {key_of(words): key_of(code) for code, words in feature.names.items()}
    listed, groups, unfound = set(), [], []
    for number, given in enumerate(wanted, 1):
        group = []
        for place, text in enumerate(map(str, given), 1):
            key = code_of_words.get(key_of(text), key_of(text))
            if key in listed:
                raise UsageError(f"scorecard.groups lists '{text}' twice for {feature.name}.")
            listed.add(key)
            if key in ungrouped:
                group.append(ungrouped.pop(key))
            else:
                unfound.append((number, place))
        groups.append(group)
    groups = [sorted(group) for group in [*groups, list(ungrouped.values())] if group]
    return Binned(feature, _category_bins(feature, "fixed", groups), max(0, len(groups) - 1), unfound=unfound)
