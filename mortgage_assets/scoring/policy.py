"""A credit policy: the cut-off, the referral band, the knock-out rules and the rating scale."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

APPROVE, REFER, DECLINE = 0, 1, 2
DECISIONS = ("approve", "refer", "decline")
NEVER = 1.0 + 1e-9
"""A threshold that no probability reaches."""


@dataclass
class KnockOut:
    """A rule that declines whatever the score. It makes one test, so that its reason is always the true one."""

    column: str
    test: Literal["above", "below", "among", "missing"]
    values: list[float]
    """The limit, or the values or categories' positions that are declined."""
    reason: str
    """A sentence around `{value}`."""
    code: str
    refers_missing: bool = False
    """An application without a value, which the rule cannot test, is referred."""

    def is_met(self, cells: np.ndarray, is_special: np.ndarray) -> np.ndarray:
        """Which of these cells of the matrix it declines. A special value is a code, so no limit applies to it."""
        if self.test == "above":
            return np.asarray((cells > self.values[0]) & ~is_special)
        if self.test == "below":
            return np.asarray((cells < self.values[0]) & ~is_special)
        if self.test == "among":
            return np.asarray((cells[:, None] == np.array(self.values)).any(axis=1))
        return np.asarray(np.isnan(cells))


@dataclass
class CutOff:
    threshold: float
    """A PD of this or more is declined."""
    refer_threshold: float = NEVER
    """A PD of this or more is referred, unless it is declined."""

    def decide(self, probability: np.ndarray, is_knocked_out: np.ndarray, is_untestable: np.ndarray) -> np.ndarray:
        """APPROVE, REFER or DECLINE for each row."""
        decision = np.full(len(probability), APPROVE, np.int8)
        decision[(probability >= self.refer_threshold) | is_untestable] = REFER
        decision[(probability >= self.threshold) | is_knocked_out] = DECLINE
        return decision


@dataclass
class KnockOuts:
    """What the rules say of some applications."""

    is_met: np.ndarray
    """[row, rule]"""
    is_untested: np.ndarray
    """[row, rule]: the value is missing, and the rule then refers."""


def apply_knock_outs(rules: list[KnockOut], names: list[str], matrix: np.ndarray, is_special: np.ndarray) -> KnockOuts:
    """Apply the rules to a matrix whose columns have these names."""
    found = KnockOuts(np.zeros((len(matrix), len(rules)), bool), np.zeros((len(matrix), len(rules)), bool))
    for number, rule in enumerate(rules):
        place = names.index(rule.column)
        found.is_met[:, number] = rule.is_met(matrix[:, place], is_special[:, place])
        if rule.refers_missing:
            found.is_untested[:, number] = np.isnan(matrix[:, place])
    return found


@dataclass
class RatingScale:
    grades: list[str] = field(default_factory=list)
    """Safest first."""
    highest_pds: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, highest_pds: dict[str, float]) -> "RatingScale":
        grades = sorted(highest_pds, key=highest_pds.__getitem__)
        return cls(grades, [highest_pds[grade] for grade in grades])

    def locate(self, probability: np.ndarray) -> np.ndarray:
        """Each row's grade, as its position. A grade includes its highest PD."""
        return np.searchsorted(self.highest_pds, probability, side="left")
