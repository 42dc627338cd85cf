"""A feature's bins and their weight of evidence. Higher WOE is safer."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from mortgage_assets.models.bins import Bins, factorize
from mortgage_assets.models.scorecard.merging import Limits, best_partitions
from mortgage_assets.settings.models import ScorecardSettings
from mortgage_assets.studies.features import Feature

PRE_BINS, MANY_CATEGORIES = 100, 20
MAX_FINENESS, ROWS_PER_FINENESS = 3, 10_000
"""A number gets another hundred pre-bins for each 10,000 rows of the rarer outcome, which can place finer edges."""
MIN_OWN_ROWS = 20
"""A Missing or special bin with fewer rows, or any with one outcome only, is shrunk towards the overall rate."""
USUAL_SHARE, SMALL_BIN_COST = 0.05, 8
"""A bin with less than the usual 5% of the rows must earn this many penalties more."""
TURN_CHI_SQUARE = 20.0
"""What a peak or valley must earn over the best monotone shape."""


def fit_bins(feature: Feature, column: pd.Series, y: np.ndarray, settings: ScorecardSettings) -> Bins:
    totals = float(len(y) - y.sum()), float(y.sum())
    chi_square = 1 / totals[0] + 1 / totals[1]  # What noise adds to the information value for each bin.
    penalty = settings.bin_penalty * chi_square
    limits = Limits(
        settings.min_bin_share * len(y), settings.max_bins, penalty, USUAL_SHARE * len(y), SMALL_BIN_COST * penalty
    )
    if feature.kind == "category":
        bins, good, bad = _group_categories(feature, column, y, totals, limits)
    else:
        bins, good, bad = _cut_numbers(feature, column, y, settings, totals, limits, TURN_CHI_SQUARE * chi_square)
    bins.good, bins.bad = good.astype(int).tolist(), bad.astype(int).tolist()
    rate = totals[1] / len(y)
    is_apart = np.arange(len(good)) >= len(bins.intervals or bins.groups or ())
    is_thin = (good == 0) | (bad == 0) | (is_apart & (good + bad < MIN_OWN_ROWS))
    added = is_thin * max(MIN_OWN_ROWS, 1 / min(rate, 1 - rate))
    woe = np.log((good + added * (1 - rate)) * totals[1] / ((bad + added * rate) * totals[0]))
    woe[(good + bad == 0) | (np.arange(len(woe)) > bins.missing)] = 0
    if not feature.learn_missing:
        # Known values are weighed against each other only, or their WOE would carry the missing rows' lesson.
        known = np.arange(len(woe)) < bins.missing
        woe = np.where(
            known, woe - np.log((good[known].sum() or 1) * totals[1] / ((bad[known].sum() or 1) * totals[0])), 0
        )
    bins.woe = woe.tolist()
    return bins


def _cut_numbers(
    feature: Feature,
    column: pd.Series,
    y: np.ndarray,
    settings: ScorecardSettings,
    totals: tuple[float, float],
    limits: Limits,
    turn_penalty: float,
) -> tuple[Bins, np.ndarray, np.ndarray]:
    values = column.to_numpy(float, na_value=np.nan)
    bins = Bins(feature.name, "fixed", special=sorted(set(settings.special.get(feature.name, []))))
    is_apart = [*(values == value for value in bins.special), np.isnan(values)]
    is_ordinary = ~np.logical_or.reduce(is_apart)
    every, bad = np.sort(values if is_ordinary.all() else values[is_ordinary]), np.sort(values[is_ordinary & y])

    def counts(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, bads = (np.diff(np.searchsorted(part, edges), prepend=0, append=len(part)) for part in (every, bad))
        return rows - bads, bads

    if feature.name in settings.edges:
        bins.edges = sorted(set(settings.edges[feature.name]))
    else:
        cuts = _candidate_cuts(every, PRE_BINS * min(MAX_FINENESS, 1 + int(min(totals)) // ROWS_PER_FINENESS))
        goods, bads = counts(cuts)
        if not feature.learn_missing and goods.sum() and bads.sum():
            totals = goods.sum(), bads.sum()
        shapes = {}
        if feature.direction >= 0:
            shapes["rising"], shapes["peak"] = best_partitions(goods, bads, totals, limits)
        if feature.direction <= 0:
            shapes["falling"], shapes["valley"] = best_partitions(bads, goods, totals[::-1], limits)
        costs = dict.fromkeys(["peak", "valley"], np.inf if feature.direction else turn_penalty)
        bins.shape = max(shapes, key=lambda shape: shapes[shape][0] - costs.get(shape, 0))
        chosen = cuts[np.array(shapes[bins.shape][1], int) - 1]
        bins.edges = [_roundest(every[np.searchsorted(every, cut) - 1], cut) for cut in chosen]
        bins.shape = bins.shape if bins.edges else "flat"
    goods, bads = counts(np.array(bins.edges))
    apart = np.array([(np.count_nonzero(mask & ~y), np.count_nonzero(mask & y)) for mask in is_apart])
    return bins, np.append(goods, apart[:, 0]), np.append(bads, apart[:, 1])


def _candidate_cuts(ordered: np.ndarray, most: int) -> np.ndarray:
    """Every value if there are few, else quantiles and the values just past them, which set a heap of ties apart."""
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) > most:
        after = np.searchsorted(starts, np.arange(1, most) * len(ordered) // most).clip(1, len(starts) - 1)
        is_heap = starts[after] - starts[after - 1] > len(ordered) / (2 * most)
        starts = starts[np.union1d(after, after[is_heap] - 1)]
    return ordered[starts]


def _roundest(below: float, value: float) -> float:
    """The number with the fewest digits that is above `below` and no more than `value`."""
    for digits in range(-9, 10) if math.isfinite(value) else ():
        if below < (edge := round(math.floor(value * 10.0**digits + 1e-9) / 10.0**digits, digits)) <= value:
            return float(edge)
    return float(value)


def _group_categories(
    feature: Feature, column: pd.Series, y: np.ndarray, totals: tuple[float, float], limits: Limits
) -> tuple[Bins, np.ndarray, np.ndarray]:
    codes, texts = factorize(column)
    rows, bad = (np.bincount(part.astype(np.intp) + 1, minlength=len(texts) + 1) for part in (codes, codes[y]))
    # Categories are ordered by a shrunk bad rate, so that a rare one stays near the middle.
    rate = totals[1] / len(y)
    shrunk = (bad + 0.5) / (rows + 0.5 / rate) if rate < 0.5 else 1 - (rows - bad + 0.5) / (rows + 0.5 / (1 - rate))
    # Among many categories, a rare one would be placed by its own few outcomes, and printing it would give them away.
    least = MIN_OWN_ROWS if np.count_nonzero(rows) > MANY_CATEGORIES else 1
    seen = sorted(np.flatnonzero(rows[1:] >= least) + 1, key=lambda i: (shrunk[i], texts[i - 1]))
    blocks = np.array_split(np.array(seen, int), max(1, min(len(seen), PRE_BINS)))
    goods, bads = (np.array([counts[block].sum() for block in blocks]) for counts in (rows - bad, bad))
    # Categories are few and each means something, so a small one may stand alone where the evidence is strong.
    cuts = best_partitions(goods, bads, totals, limits._replace(min_rows=min(limits.min_rows, 50)))[0][1]
    merged = [np.concatenate(blocks[low:high]) for low, high in pairwise([0, *cuts, len(blocks)]) if seen]
    bins = Bins(feature.name, "grouped", groups=[sorted(texts[i - 1] for i in group) for group in merged])
    good, bad = (
        np.array([*(counts[group].sum() for group in merged), counts[0], counts[1:].sum() - counts[seen].sum()])
        for counts in (rows - bad, bad)
    )
    return bins, good, bad
