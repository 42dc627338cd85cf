"""From a matrix of applications to decisions. One application and a million go through the same code."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mortgage_assets.scoring.fields import REFERRING_FLAGS, Checked, Checker
from mortgage_assets.scoring.policy import DECLINE, REFER, KnockOuts, apply_knock_outs
from mortgage_assets.scoring.reasons import (
    MAX_REASONS,
    NO_FEATURE,
    NOBODY_QUALIFIES,
    NOBODY_QUALIFIES_CODE,
    Explainer,
)
from mortgage_assets.scoring.rules import ModelRules

if TYPE_CHECKING:
    from mortgage_assets.models.model import Model

NO_REASON = -1


@dataclass
class Decisions:
    checked: Checked
    knock_outs: KnockOuts
    probability: np.ndarray
    points: np.ndarray
    decision: np.ndarray
    """APPROVE, REFER or DECLINE."""
    reasons: np.ndarray
    """[row, rank]: a position in `Decider.subjects`, or NO_REASON."""
    contributions: np.ndarray
    """[row, rank]: what the reason adds to the log-odds; NaN for a knock-out rule."""
    is_unexplained: np.ndarray
    """The score would decline it, but only for values that the model replaced, so it is referred."""


@dataclass
class Subject:
    """What a reason can be about: a feature, a knock-out rule, or neither."""

    column: int
    """The column of the matrix that its sentence quotes."""
    rule: int | None = None
    is_nobody_qualifies: bool = False


class Decider:
    """One model with its rules."""

    def __init__(self, model: "Model", rules: ModelRules) -> None:
        self.model, self.rules = model, rules
        self.fields = rules.fields
        self.names = [own.name for own in rules.fields]
        self.checker = Checker(rules.fields)
        self._width = len(model.features)
        self.explainer = Explainer(
            model, rules.fields[: self._width], rules.wordings, rules.baselines, rules.cites_any_gap
        )
        sizes = [np.nan if known.categories is None else len(known.categories) for known in model.profiles]
        self._category_counts = np.array(sizes, float)
        self._unlisted = np.array([own.unlisted for own in rules.fields[: self._width]])
        self.subjects = [Subject(place) for place in range(self._width)]
        self.subjects += [Subject(self.names.index(rule.column), n) for n, rule in enumerate(rules.knock_outs)]
        self.subjects.append(Subject(0, is_nobody_qualifies=True))
        # A rule belongs to its column's reason group, so that the group is cited once.
        groups = [wording.group for wording in rules.wordings] + self.names[self._width :]
        self._groups = np.array([groups.index(groups[subject.column]) for subject in self.subjects])

    def for_model(self, matrix: np.ndarray) -> np.ndarray:
        """The model's own columns. A category that only a knock-out rule names is unseen to it."""
        own = matrix[:, : self._width]
        return np.where(own >= self._category_counts, self._unlisted, own) if self.rules.knock_outs else own

    def decide(self, matrix: np.ndarray, with_reasons: bool = True) -> Decisions:
        checked = self.checker.check(matrix)
        inputs = self.for_model(checked.matrix)
        probability, points = self.model.assess(inputs)
        is_special = self.checker.is_special(checked.matrix)
        knock_outs = apply_knock_outs(self.rules.knock_outs, self.names, checked.matrix, is_special)
        for number, rule in enumerate(self.rules.knock_outs):  # A mistaken value is not a missing one.
            knock_outs.is_met[:, number] &= ~checked.is_mistaken[:, self.names.index(rule.column)]
        is_knocked_out = np.asarray(knock_outs.is_met.any(axis=1))
        is_untestable = np.asarray(knock_outs.is_untested.any(axis=1))
        decision = self.rules.cut_off.decide(probability, is_knocked_out, is_untestable)
        is_nonsense = checked.refers.any(axis=1) | checked.is_mostly_absent
        decision[is_nonsense & ~is_knocked_out] = REFER
        reasons = np.full((len(matrix), MAX_REASONS), NO_REASON)
        contributions = np.full((len(matrix), MAX_REASONS), np.nan)
        found = Decisions(
            checked, knock_outs, probability, points, decision, reasons, contributions, np.zeros(len(matrix), bool)
        )
        if with_reasons:
            fails_cut_off = (probability >= self.rules.cut_off.threshold) & ~is_nonsense
            self._give_reasons(found, inputs, np.flatnonzero(fails_cut_off))
        return found

    def _give_reasons(self, found: Decisions, inputs: np.ndarray, rows: np.ndarray) -> None:
        """Fill in the reasons: the knock-out rules that a row meets, then the score's for the rows that fail it."""
        if len(rows):
            ranking = self.explainer.rank(inputs[rows])
            found.reasons[rows, : ranking.features.shape[1]] = ranking.features
            found.contributions[rows, : ranking.features.shape[1]] = ranking.contributions
            unexplained = rows[ranking.features[:, 0] == NO_FEATURE]
        else:
            unexplained = rows
        if self.rules.knock_outs:
            self._put_rules_first(found)
            unexplained = unexplained[found.reasons[unexplained, 0] == NO_REASON]
        if self.rules.approves_nobody:
            found.reasons[unexplained, 0] = len(self.subjects) - 1
            found.contributions[unexplained, 0] = 0
        else:
            found.is_unexplained[unexplained] = True
            found.decision[unexplained] = REFER

    def _put_rules_first(self, found: Decisions) -> None:
        rows = np.flatnonzero(found.knock_outs.is_met.any(axis=1))
        is_met = found.knock_outs.is_met[rows]
        by_rule = np.where(is_met, self._width + np.arange(is_met.shape[1]), NO_REASON)
        by_score = found.reasons[rows]
        for subjects in by_rule.T:
            is_said = (subjects != NO_REASON)[:, None] & (self._groups[by_score] == self._groups[subjects][:, None])
            by_score[is_said] = NO_REASON
        every = np.hstack([by_rule, by_score])
        contributions = np.hstack([np.full(by_rule.shape, np.nan), found.contributions[rows]])
        order = np.argsort(every == NO_REASON, axis=1, kind="stable")[:, :MAX_REASONS]
        found.reasons[rows] = np.take_along_axis(every, order, axis=1)
        found.contributions[rows] = np.take_along_axis(contributions, order, axis=1)

    def say(self, subject: Subject, cell: float) -> tuple[str, str]:
        """A reason's sentence and code, given the applicant's cell in the subject's column."""
        own = self.fields[subject.column]
        if subject.is_nobody_qualifies:
            return NOBODY_QUALIFIES, NOBODY_QUALIFIES_CODE
        if subject.rule is None:
            return self.rules.wordings[subject.column].say(own, cell)
        rule = self.rules.knock_outs[subject.rule]
        is_code = cell in own.feature.special
        return rule.reason.replace("{value}", "a code" if is_code else own.feature.say(own.value(cell))), rule.code

    def remarks(self, found: Decisions) -> list[tuple[str, str, np.ndarray]]:
        """Each flag that any row has: its name, the cause of referral that it is (if it is one), and its rows."""
        raised = []
        kinds, masks = list(found.checked.flags), list(found.checked.flags.values())
        for place, number in np.argwhere(np.array([mask.any(axis=0) for mask in masks]).T).tolist():
            cause = REFERRING_FLAGS.get(kinds[number], "").format(label=self.fields[place].feature.label)
            if not found.checked.refers[masks[number][:, place], place].any():
                cause = ""
            raised.append((f"{kinds[number]}:{self.names[place]}", cause, masks[number][:, place]))
        if found.checked.is_mostly_absent.any():
            raised.append(("mostly_missing", "most inputs are missing", found.checked.is_mostly_absent))
        by_rule = zip(self.rules.knock_outs, found.knock_outs.is_untested.T, strict=True)
        untested = {rule.column: rows for rule, rows in by_rule if rows.any()}
        for name, rows in untested.items():
            label = self.fields[self.names.index(name)].feature.label
            raised.append((f"rule_untested:{name}", f"the rule on {label} has no value to test", rows))
        if found.is_unexplained.any():
            cause = "the score fails the cut-off only on values that the model does not know"
            raised.append(("no_true_reason", cause, found.is_unexplained))
        is_in_band = (found.probability >= self.rules.cut_off.refer_threshold) & (found.decision != DECLINE)
        if is_in_band.any():
            is_in_band &= found.probability < self.rules.cut_off.threshold
            raised.append(("referral_band", "the score is in the referral band", is_in_band))
        return raised
