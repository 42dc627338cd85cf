"""Features as the float32 columns that both libraries and the Shapley kernel see."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mortgage_assets.models.bins import Bins, as_numbers
from mortgage_assets.models.estimator import Application
from mortgage_assets.models.profile import Profile, profile
from mortgage_assets.models.rounding import roundest, spread_of
from mortgage_assets.studies.features import MIN_PEOPLE, RARE, Feature

MAX_CATEGORIES = 62
"""Rarer ones share a code and Missing has the next, so a set of categories fits in 64 bits."""
LARGEST = 1e30
"""Anything beyond is as good as infinite, which XGBoost refuses."""
STEPS_IN_SPREAD = 300
"""A grid has at least this many steps over the middle 90% of the values: more than the libraries' 255 bins."""


class Grid(NamedTuple):
    """Numbers are rounded and top-coded, since both libraries write training values into the stored trees."""

    low: float
    high: float
    step: float

    @classmethod
    def fit(cls, values: np.ndarray) -> "Grid":
        ordered = np.sort(values[np.isfinite(values)]).astype(float)
        if len(ordered) < 2 * MIN_PEOPLE:
            return cls(0.0, 0.0, 1.0)
        step = 10.0 ** math.floor(math.log10(spread_of(ordered) / STEPS_IN_SPREAD))
        return cls(0.0 - _top_code(-ordered[::-1], step), _top_code(ordered, step), step)


def _top_code(ordered: np.ndarray, step: float) -> float:
    """A round number that ten rows reach."""
    twentieth, tenth = ordered[[-2 * MIN_PEOPLE]], ordered[[-MIN_PEOPLE]]
    return float(tenth[0] if tenth == twentieth else roundest(twentieth, tenth, np.array([step]))[0])


@dataclass(frozen=True)
class _Coding:
    """How one feature is coded."""

    feature: Feature
    bins: Bins
    """Tells categories apart, or ordinary numbers from codes."""
    gap: float
    """What an unknown value becomes."""
    codes: np.ndarray
    """For a category, the code of each bin."""
    marked: list[float]
    """The special values that have a column of their own."""

    @classmethod
    def of(cls, feature: Feature, known: Profile) -> Self:
        learns_gaps = feature.learn_missing and known.has_missing
        if known.categories is None:
            bins = Bins(feature.name, "", unknown_codes=feature.unknown_codes + known.special)
            bins.low, bins.high = feature.low, feature.high
            gap = math.nan if learns_gaps or known.typical is None else float(known.typical)
            return cls(feature, bins, gap, np.zeros(0), known.learned_special)
        singles = [[text] for text in known.categories]
        bins = Bins(feature.name, "", groups=singles, unknown_codes=feature.unknown_codes, rest=RARE)
        gap = min(len(known.categories), MAX_CATEGORIES + 1) if learns_gaps else 0
        codes = np.minimum(np.arange(len(known.categories)), MAX_CATEGORIES)
        return cls(feature, bins, gap, np.array([*codes, gap, 0], np.float32), [])


class Encoder:
    """A column for each feature, followed by a 0/1 column for each special value that training could learn.

    A special value is blank in its feature's own column, so neither a split nor a monotone constraint takes it for a
    quantity. An unseen category joins the pooled rare ones, if training had those. Otherwise it takes the typical
    value, as does a gap that training never had or may not learn.
    """

    def __init__(self, features: list[Feature], profiles: list[Profile], grids: dict[str, Grid]) -> None:
        self.grids = grids
        """Empty in a model of format 1."""
        self.features = features
        self.profiles = profiles
        self._codings = [_Coding.of(feature, known) for feature, known in zip(features, profiles, strict=True)]
        marks = [place for place, coding in enumerate(self._codings) for _ in coding.marked]
        self.owners = [*range(len(features)), *marks]
        """For each column, the position of its feature."""
        self.directions = [feature.direction for feature in features] + [0] * len(marks)
        self.is_category = [feature.kind == "category" for feature in features] + [False] * len(marks)

    @classmethod
    def fit(cls, features: list[Feature], X: pd.DataFrame) -> Self:
        grids = {}
        for feature in features:
            if feature.kind == "number":
                values = as_numbers(X[feature.name])
                grids[feature.name] = Grid.fit(values[~np.isin(values, feature.special + feature.unknown_codes)])
        return cls(features, [profile(feature, X[feature.name]) for feature in features], grids)

    def encode(self, X: pd.DataFrame, seed: int | None = None) -> np.ndarray:
        """With a seed, for fitting, gaps that may not be learned take random known values, so no tree finds them."""
        columns, marks = [], []
        for place, coding in enumerate(self._codings):
            column = X[coding.feature.name]
            is_marked = np.zeros(len(X), bool)
            if coding.feature.kind == "category":
                bin_of_row = coding.bins.locate(column)
                values = coding.codes[bin_of_row]
                is_gap = bin_of_row == coding.bins.missing
            else:
                numbers = as_numbers(column)
                for code in coding.marked:
                    marks.append(numbers == code)
                    is_marked |= marks[-1]
                if grid := self.grids.get(coding.feature.name):
                    values = np.rint(numbers.clip(grid.low, grid.high) / grid.step) * grid.step
                else:
                    values = numbers.clip(-LARGEST, LARGEST)
                values = values.astype(np.float32)
                values[is_marked] = np.nan
                is_gap = coding.bins.is_unknown(numbers) & ~is_marked
            known = values[~is_gap & ~is_marked] if seed is not None and not coding.feature.learn_missing else []
            if len(known):
                values[is_gap] = np.random.default_rng([seed or 0, place]).choice(known, is_gap.sum())
            else:
                values[is_gap] = coding.gap
            columns.append(values)
        return np.ascontiguousarray(np.array(columns + marks, np.float32).T)

    def encode_one(self, application: Application) -> np.ndarray:
        """The same for one row, as a matrix, without pandas."""
        values, marks = [], []
        for coding in self._codings:
            value = application[coding.feature.name]
            place = coding.bins.locate_one(value)
            if coding.feature.kind == "category":
                values.append(coding.codes[place])
            elif place != coding.bins.missing and (grid := self.grids.get(coding.feature.name)):
                values.append(round(min(max(value, grid.low), grid.high) / grid.step) * grid.step)
            elif place != coding.bins.missing:
                values.append(min(max(value, -LARGEST), LARGEST))
            elif value in coding.marked:
                values.append(math.nan)
            else:
                values.append(coding.gap)
            marks += [value == code for code in coding.marked]
        return np.array([values + marks], np.float32)
