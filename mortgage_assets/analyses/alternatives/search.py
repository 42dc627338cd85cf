"""Fit candidates on some training rows and measure them on others. Nothing here sees the test set."""

from dataclasses import dataclass, replace

import numpy as np

from mortgage_assets.analyses.alternatives.candidates import Candidate
from mortgage_assets.analyses.alternatives.yardstick import MIN_AIR_GAIN, Yardstick, harmed_group
from mortgage_assets.models.estimator import Estimator, Fitter
from mortgage_assets.models.fairness_penalty import penalty_on
from mortgage_assets.settings.fairness_penalty import PenaltySettings
from mortgage_assets.studies.dataset import Dataset

FIRST_WEIGHT = 0.04
WEIGHT_STEP = 2.5
LEAST_MOVE = 0.15
"""A new weight lies at least this share of the way inside the two that it is between."""
MAX_WEIGHT = 3
"""Past this the gaps are closed as far as the features allow, and boosting's steps overshoot."""
FINALIST_GAINS = (1.0, 0.8, 0.45)
"""Shares of the best gain in validation. A gentler change is the fallback where a bolder one costs too much."""
MAX_SINGLE_REMOVALS = 3


@dataclass(frozen=True)
class Trial:
    """A candidate on the validation rows."""

    candidate: Candidate
    auc: float
    air: float
    harm: str | None

    @property
    def weight(self) -> float:
        """Of its penalty."""
        return self.candidate.penalty.weight if self.candidate.penalty else 0.0


class Search:
    """Quick fits of candidates, all compared at one approval rate.

    Args:
        estimators: The study's fitted estimators by model, whose settings the candidates keep.
        fitted: The rows to fit on.
        held: The rows to measure on.
        yardstick: Of the held rows.
        approval_rate: The share of them that every candidate approves.
        seed: For the fits.
    """

    def __init__(
        self,
        estimators: dict[str, Estimator],
        fitted: Dataset,
        held: Dataset,
        yardstick: Yardstick,
        approval_rate: float,
        seed: int,
    ) -> None:
        self._estimators = estimators
        self._fitted = fitted
        self._held = held
        self._yardstick = yardstick
        self._approval_rate = approval_rate
        self._seed = seed
        self._fitters: dict[tuple[str, tuple[str, ...]], Fitter] = {}
        self._scores: dict[str, np.ndarray] = {}
        self._present_approvals = np.zeros(0)
        self.trials: list[Trial] = []
        """The model as it is comes first."""

    def score(self, candidate: Candidate) -> np.ndarray:
        """The held rows' margins under a quick fit of the candidate."""
        if repr(candidate) not in self._scores:
            kind = candidate.model, candidate.removed
            if kind not in self._fitters:
                rows = candidate.view_of(self._fitted)
                estimator = self._estimators[candidate.model].quick_copy(rows.study.features, self._seed)
                self._fitters[kind] = estimator.fitter(rows.inputs, rows.y, rows.weights)
            penalty = penalty_on(self._fitted, candidate.penalty) if candidate.penalty else None
            self._scores[repr(candidate)] = self._fitters[kind](penalty).margin(self._held.inputs)
        return self._scores[repr(candidate)]

    def start_from(self, present: Candidate, score: np.ndarray) -> None:
        """Measure the model as it is, from its scores of the held rows."""
        self._present_approvals = self._yardstick.approvals(score, self._approval_rate)
        self.trials = [self._measure(present, score)]

    def _measure(self, candidate: Candidate, score: np.ndarray) -> Trial:
        approved = self._yardstick.approvals(score, self._approval_rate)
        harm = harmed_group(self._yardstick.by_group(self._present_approvals, approved, is_screening=True))
        return Trial(candidate, self._yardstick.auc(score), self._yardstick.lowest_air(approved), harm)

    def attempt(self, candidate: Candidate) -> Trial:
        """Fit, measure and log a candidate, unless it has been."""
        for trial in self.trials:
            if trial.candidate == candidate:
                return trial
        self.trials.append(self._measure(candidate, self.score(candidate)))
        return self.trials[-1]

    def sweep(self, plain: Candidate, penalty: PenaltySettings, least_auc: float, fits: int) -> float:
        """Trace one model's frontier, closing in on the heaviest penalty that keeps `least_auc` and harms no group.

        Args:
            plain: The model without a penalty.
            penalty: The first to try. Later ones differ in their weight.
            least_auc: On the held rows.
            fits: The most weights to try.

        Returns:
            The heaviest weight that passed, or else the next that it would have tried.
        """
        passed, failed = self.attempt(plain), None
        weight = penalty.weight
        for _ in range(fits):
            update = {"model": plain.model, "weight": float(f"{min(weight, MAX_WEIGHT):.2g}")}
            trial = self.attempt(replace(plain, penalty=penalty.model_copy(update=update)))
            if trial.auc >= least_auc and not trial.harm:
                passed = trial
            else:
                failed = trial
            weight = _weight_between(passed, failed, least_auc) if failed else passed.weight * WEIGHT_STEP
        return passed.weight or weight

    def remove(self, plain: Candidate, ranked: list[str]) -> list[Trial]:
        """Try the model without each of the features that carry most of the gap, and without the first two."""
        removals: list[tuple[str, ...]] = [(name,) for name in ranked[:MAX_SINGLE_REMOVALS]]
        if len(ranked) > 1:
            removals.append(tuple(ranked[:2]))
        candidates = [replace(plain, removed=(*plain.removed, *names)) for names in removals]
        return [self.attempt(each) for each in candidates if each.view_of(self._fitted).study.features]


def _weight_between(passed: Trial, failed: Trial, least_auc: float) -> float:
    """Where a straight line between the two reaches `least_auc`; at most halfway to one that harms a group."""
    share = 0.5
    if failed.auc < least_auc <= passed.auc:
        share = float(np.clip((passed.auc - least_auc) / (passed.auc - failed.auc), LEAST_MOVE, 1 - LEAST_MOVE))
    if failed.harm:
        share = min(share, 0.5)
    return passed.weight + share * (failed.weight - passed.weight)


def finalists(trials: list[Trial], least_auc: float) -> list[Trial]:
    """The fairest harmless candidate that keeps `least_auc`, then gentler ones; none unless materially fairer."""
    present, *others = trials
    usable = [
        trial
        for trial in others
        if trial.air >= present.air + MIN_AIR_GAIN and trial.auc >= least_auc and not trial.harm
    ]
    usable.sort(key=lambda trial: (-trial.air, -trial.auc))
    chosen: list[Trial] = []
    for share in FINALIST_GAINS:
        left = [trial for trial in usable if trial not in chosen]
        gentle = [trial for trial in left if trial.air - present.air <= share * (usable[0].air - present.air)]
        if left:
            chosen.append(gentle[0] if gentle else left[-1])
    return chosen


def is_on_frontier(trial: Trial, trials: list[Trial]) -> bool:
    return not any(other.auc > trial.auc and other.air > trial.air for other in trials)
