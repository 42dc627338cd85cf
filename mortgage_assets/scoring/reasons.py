"""Adverse action reasons: only what really raised this applicant's risk, in a sentence that is true of them."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mortgage_assets.scoring.fields import Field

if TYPE_CHECKING:
    from mortgage_assets.models.model import Model

MAX_REASONS = 4
LEAST_CONTRIBUTIONS = np.array([1e-6, 0.01, 0.01, 0.01])
"""By rank, in log-odds. The first must exceed rounding error, and a later one raise the odds by 1%."""
NO_FEATURE = -1
NOBODY_QUALIFIES = "The risk of this kind of loan is above the cut-off even for the strongest applicants"
NOBODY_QUALIFIES_CODE = "NOBODY_QUALIFIES"
"""The only true reason for one of the safest rows, where the cut-off approves no training row."""
CREDIT_SCORE_NOTE = (
    "A notice that rests on a credit score must also disclose the score and the credit bureau's key factors, which "
    "you must add. The key factors do not replace these specific reasons."
)
Case = Literal["unknown", "special", "high", "low", "other"]


@dataclass
class Wording:
    """One feature's sentences, each around `{value}`."""

    group: str
    """Features of one reason group give one reason between them."""
    code: str
    unknown: str
    special: str
    """For a value that is a code, such as a bureau's -7. It never quotes the code."""
    high: str
    low: str
    other: str
    """For a category, or for a number that lies in the feature's safest range."""
    safe_from: float | None = None
    safe_to: float | None = None
    """A number under the first is too low, and one of the second or more too high. None is no limit."""
    direction: int = 0
    """1 if every number that raises the risk is too high, and -1 if too low."""
    generic_cases: list[str] = field(default_factory=list)
    """The cases that neither the column's role nor the user worded."""

    def case(self, own: Field, cell: float) -> Case:
        if math.isnan(cell):
            return "unknown"
        if own.is_category:
            return "other"
        if cell in own.feature.special:
            return "special"
        if self.direction > 0 or (self.safe_to is not None and cell >= self.safe_to):
            return "high"
        if self.direction < 0 or (self.safe_from is not None and cell < self.safe_from):
            return "low"
        return "other"

    def say(self, own: Field, cell: float) -> tuple[str, str]:
        """The sentence and the code for a cell of the matrix."""
        case = self.case(own, cell)
        if case in ("unknown", "special"):
            return getattr(self, case).replace("{value}", "not available"), f"{self.code}_UNKNOWN"
        return getattr(self, case).replace("{value}", own.feature.say(own.value(cell))), self.code


@dataclass
class Ranking:
    """[row, rank], principal reason first."""

    features: np.ndarray
    """The position of the feature that words the reason, or NO_FEATURE."""
    contributions: np.ndarray
    """What the reason's whole group adds to the log-odds."""


class Explainer:
    """Ranks one model's reasons against stored baselines.

    Args:
        model: The model.
        fields: Its features' fields, in its order.
        wordings: Likewise their sentences.
        baselines: The baseline, then safer ones for a declined row that falls short of it in nothing.
        cites_any_gap: Whether a missing value can be a reason although the model never saw one.
    """

    def __init__(
        self,
        model: "Model",
        fields: list[Field],
        wordings: list[Wording],
        baselines: list[dict[str, Any]],
        cites_any_gap: bool = False,
    ) -> None:
        self._cites_any_gap = cites_any_gap
        self.model, self._baseline_count = model, len(baselines)
        self.against = cache(lambda place: model.explainer(baselines[place]))
        """The model's Shapley values against the baseline at a position, prepared on first use."""
        groups: dict[str, list[int]] = {}
        for place, wording in enumerate(wordings):
            groups.setdefault(wording.group, []).append(place)
        # [group, member]. Shorter groups are padded with a column past the features, which holds zeros.
        self._members = np.full((len(groups), max(map(len, groups.values()))), len(fields))
        for row, places in zip(self._members, groups.values(), strict=True):
            row[: len(places)] = places
        self._learns_missing = np.array([own.feature.learn_missing for own in fields])
        self._unlisted = np.array([own.unlisted for own in fields])

    def cannot_cite(self, matrix: np.ndarray) -> np.ndarray:
        """Where the model did not use the applicant's own value, so that a reason about it would not be true."""
        is_replaced = self.model.replaced(matrix) | (matrix == self._unlisted)
        if self._cites_any_gap:
            return np.where(np.isnan(matrix), ~self._learns_missing, is_replaced)
        return np.asarray(is_replaced)

    def rank(self, matrix: np.ndarray, values: np.ndarray | None = None) -> Ranking:
        """The reasons of declined rows. `values` are their Shapley values against the baseline, if already known."""
        ranking = self._rank(matrix, self.against(0).values(matrix) if values is None else values)
        for place in range(1, self._baseline_count):
            waiting = np.flatnonzero(ranking.features[:, 0] == NO_FEATURE)
            if not len(waiting):
                break
            safer = self._rank(matrix[waiting], self.against(place).values(matrix[waiting]))
            ranking.features[waiting] = safer.features
            ranking.contributions[waiting] = safer.contributions
        return ranking

    def _rank(self, matrix: np.ndarray, values: np.ndarray) -> Ranking:
        padded = np.zeros((len(matrix), matrix.shape[1] + 1))
        padded[:, :-1] = np.where(self.cannot_cite(matrix), 0, values)
        by_group = padded[:, self._members]
        totals = by_group.sum(axis=2)
        groups = np.argsort(-totals, axis=1, kind="stable")[:, :MAX_REASONS]
        rows = np.arange(len(matrix))[:, None]
        contributions = totals[rows, groups]
        leaders = self._members[groups, by_group[rows, groups].argmax(axis=2)]
        is_reason = contributions > LEAST_CONTRIBUTIONS[: groups.shape[1]]
        return Ranking(np.where(is_reason, leaders, NO_FEATURE), contributions)
