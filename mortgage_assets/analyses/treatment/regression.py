"""Gaps between groups with legitimate factors held equal."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from mortgage_assets.stats.logistic import CHUNK_ROWS, fit_logistic, weighted_gram
from mortgage_assets.stats.ranking import Z, two_sided_p
from mortgage_assets.studies.dataset import Attribute

MAX_LEVELS, MIN_EVENTS = 200, 5
RIDGE = 1e-4
"""On controls only. It keeps a control that repeats another, or has one outcome, from stopping the fit."""


class Design:
    """An intercept, a dummy for each group but the references, and the controls: numbers linear, categories as dummies.

    `n` is how many applications each row stands for.
    """

    def __init__(
        self, groups: pd.DataFrame, attributes: list[Attribute], controls: pd.DataFrame, n: np.ndarray
    ) -> None:
        self.n, self.terms, self.width = n, dict[tuple[str, str], int](), 1
        self._columns: list[tuple[Any, Any]] = [(0, 1.0)]
        self.members: dict[str, np.ndarray] = {}
        for attribute in attributes:
            column = groups[attribute.name].astype("category")
            if (column == attribute.reference).any():
                places = self._add_levels(column, attribute.reference)
                self.members[attribute.name] = self._columns[-1][0]
                self.terms |= {(attribute.name, g): at for g, at in places.items() if g not in attribute.not_given}
        self.first_control = self.width
        for _, column in controls.items():
            if column.dtype == "category":
                self._add_levels(column, None)
                continue
            values, gaps = column.to_numpy(float), column.isna().to_numpy()
            if not gaps.all() and (spread := np.nanstd(values)) > 0:
                # An unknown number takes the place of its column with a dummy of its own.
                scaled = np.where(gaps, 1.0, (values - np.nanmean(values)) / spread)
                self._columns.append(((self.width + gaps).astype(np.int16), scaled))
                self.width += 1 + int(gaps.any())

    def _add_levels(self, column: pd.Series, base: str | None) -> dict[str, int]:
        codes, names = column.cat.codes.to_numpy().astype(np.int32) + 1, ["", *column.cat.categories]
        sizes = np.bincount(codes, self.n, len(names))
        order = [int(i) for i in np.argsort(-sizes, kind="stable") if sizes[i]]
        order.remove(order[0] if base is None else names.index(base))
        places = np.zeros(len(names), np.int16)
        places[order] = self.width + np.minimum(np.arange(len(order)), MAX_LEVELS)
        self._columns.append((places[codes], places[codes] > 0))
        self.width += min(len(order), MAX_LEVELS + 1)
        return {names[i]: int(places[i]) for i in order}

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.n), self.width

    def __getitem__(self, at: slice) -> Any:
        """Some rows as a sparse matrix, so that millions of rows are never dense at once."""
        index, values = (
            np.column_stack([np.broadcast_to(column[side], len(self.n))[at] for column in self._columns])
            for side in (0, 1)
        )
        starts = np.arange(0, index.size + 1, index.shape[1], dtype=np.int32)
        part = sparse.csr_array((values.ravel(), index.ravel().astype(np.int32), starts), (len(index), self.width))
        part.eliminate_zeros()
        return part.copy()

    def chunks(self) -> Iterator[tuple[Any, slice]]:
        return ((self[at], at) for at in (slice(i, i + CHUNK_ROWS) for i in range(0, len(self.n), CHUNK_ROWS)))

    @property
    def ridge(self) -> np.ndarray:
        return np.where(np.arange(self.width) >= self.first_control, RIDGE, 1e-8)


def _row(
    measure: str, term: tuple[str, str], n: float, value: float, error: float, scale: Any = float
) -> dict[str, Any]:
    ends = {"value": scale(value), "low": scale(value - Z * error), "high": scale(value + Z * error)}
    names = {"measure": measure, "attribute": term[0], "group_name": term[1], "n": int(n)}
    return names | ends | {"p_value": float(two_sided_p(value, error))}


def denial_gaps(design: Design, bad: np.ndarray) -> Iterator[dict[str, Any]]:
    """Odds ratios, and for the group's own applicants the mean change in the chance of denial, by the delta method."""
    n = design.n
    start = np.zeros(design.width)
    start[0] = np.log(bad.sum() / (n - bad).sum())
    beta, covariance = fit_logistic(design, bad / n, n, design.ridge, start=start)
    sizes, shifts = np.zeros((2, design.width))
    slopes = np.zeros((design.first_control, design.width))
    for part, at in design.chunks():
        z = part @ beta
        for members in design.members.values():
            own = members[at]
            p, q = expit(z), expit(z - np.where(own > 0, beta[own], 0))
            sizes += np.bincount(own, n[at], design.width)
            shifts += np.bincount(own, n[at] * (p - q), design.width)
            change = sparse.csr_array(
                (n[at] * (p * (1 - p) - q * (1 - q)), (own, np.arange(len(z)))), (len(slopes), len(z))
            )
            slopes += (change @ part).toarray() + np.eye(*slopes.shape) * np.bincount(
                own, n[at] * q * (1 - q), design.width
            )
    for term, place in design.terms.items():
        members = design.members[term[0]]
        counts = [(bad[members == i].sum(), (n - bad)[members == i].sum()) for i in (place, 0)]
        if np.min(counts) >= MIN_EVENTS and (error := np.sqrt(covariance[place, place])) < 10:
            yield _row("denial odds ratio", term, sizes[place], beta[place], error, np.exp)
            gradient = 100 * slopes[place] / sizes[place]
            gap, error = 100 * shifts[place] / sizes[place], np.sqrt(gradient @ covariance @ gradient)
            yield _row("denial gap in points", term, sizes[place], gap, error)


def price_gaps(design: Design, price: np.ndarray, measure: str) -> Iterator[dict[str, Any]]:
    """Least squares, with HC1 standard errors."""
    parts = list(design.chunks())
    gram = sum(weighted_gram(part, design.n[at]) for part, at in parts)
    bread = np.linalg.inv(gram + np.diag(design.ridge))
    beta = bread @ sum(part.T @ price[at] for part, at in parts)
    meat = sum(weighted_gram(part, (price[at] - part @ beta) ** 2) for part, at in parts)
    errors = np.sqrt(np.diag(bread @ meat @ bread).clip(0) * len(price) / max(1, len(price) - design.width))
    for term, place in design.terms.items():
        if (size := np.diag(gram)[place]) >= 4 * MIN_EVENTS:
            yield _row(measure, term, size, beta[place], errors[place])
