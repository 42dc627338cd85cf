"""Build a finalist exactly as the study would once it is adopted, and compare it on the test set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.alternatives.candidates import Candidate
from mortgage_assets.analyses.alternatives.yardstick import MIN_AIR_GAIN, Yardstick, harmed_group
from mortgage_assets.analyses.policy import cutoffs
from mortgage_assets.analyses.policy.decisions import Policy, Screening
from mortgage_assets.analyses.policy.step import choose_cut_off, loans_of
from mortgage_assets.models.estimator import Estimator
from mortgage_assets.models.model import Model
from mortgage_assets.models.predictions import Entry, load_predictions
from mortgage_assets.models.training import predict_as_if
from mortgage_assets.scoring.policy import DECLINE
from mortgage_assets.stats.ranking import Estimate, delong
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.warehouse.stage import Stage

FINALIST_ALPHA = 0.025
"""Two-sided. With three finalists, the chance of confirming a gain where there is none is still under 4%."""


@dataclass(frozen=True)
class Decided:
    """A model's probabilities and approvals, row for row."""

    probability: np.ndarray
    approved: np.ndarray

    def take(self, rows: np.ndarray) -> "Decided":
        return Decided(self.probability[rows], self.approved[rows])


@dataclass(frozen=True)
class Tested:
    """A finalist on the test set."""

    auc: float
    air: float
    approval_rate: float
    air_gain: Estimate
    """At the present model's approval rate."""
    auc_change: Estimate
    by_group: pd.DataFrame
    fault: str
    """Why it is not confirmed; empty if it is."""


class Refits:
    """Candidates' predictions of every row, without repeating what the study or another candidate has done."""

    def __init__(self, stage: Stage, data: Dataset, models: dict[str, Model]) -> None:
        self._stage = stage
        self._data = data
        self._models = models
        self._unfitted: dict[tuple[str, tuple[str, ...]], Estimator] = {}
        """By model and removed features. Making one can take a whole search for its settings."""

    def predictions(self, candidate: Candidate) -> pd.DataFrame:
        """What the model's step would store with the candidate's setting."""
        stage = self._stage
        adopted = stage.study.fairness_penalty
        present_penalty = adopted if adopted and adopted.model == candidate.model else None
        if not candidate.removed and candidate.penalty == present_penalty:
            return load_predictions(stage.inputs, stage.key)[candidate.model]
        data = candidate.view_of(self._data)
        kind = candidate.model, candidate.removed
        if kind not in self._unfitted:
            self._unfitted[kind] = self._models[candidate.model].estimator.for_features(stage, data.split("train"))
        return predict_as_if(stage, candidate.model, self._unfitted[kind], data, candidate.penalty)


def decide_as_adopted(
    stage: Stage, data: Dataset, model: Model, predictions: pd.DataFrame, screening: Screening, is_illustrative: bool
) -> Decided:
    """What the study's policy would decide on every row, if these were the model's predictions."""
    probability = predictions["probability"].to_numpy()
    held = np.flatnonzero(data.rows["is_calibration"])
    held_out = predictions["held_out_probability"].to_numpy()[held]
    loans = loans_of(data, stage.study.costs.ead_usd).take(held)
    is_open = ~(screening.is_knocked_out | screening.is_untestable)
    costs = cutoffs.assume(data.study, stage.study.costs)
    rule, cut_off = choose_cut_off(stage, Entry(model.name, model.title), costs, held_out, loans, is_open[held])
    threshold = cut_off.threshold
    if is_illustrative:
        threshold = min(threshold, cutoffs.threshold_declining(held_out, cutoffs.ILLUSTRATIVE_DECLINES, loans.weights))
    decisions = Policy(rule, cut_off, screening, probability).decide(threshold)
    return Decided(probability, (decisions != DECLINE).astype(float))


def compare(
    yardstick: Yardstick, present: Decided, new: Decided, least_auc: float, shares_policy: bool = True
) -> Tested:
    """Whether the test set confirms a finalist.

    The gain is measured at the present approval rate, since approving more people raises an AIR by itself. It must
    also show at the finalist's own cut-off, which is what adopting it would bring. Without `shares_policy`, the
    present cut-off was set in another way, and the finalist is judged at the present approval rate alone.
    """
    at_same_rate = yardstick.approvals(new.probability, yardstick.approval_rate(present.approved))
    gain = yardstick.air_gain(present.approved, at_same_rate, FINALIST_ALPHA)
    auc_change, _ = delong(yardstick.y, new.probability, present.probability, yardstick.weights)
    auc, air = yardstick.auc(new.probability), yardstick.lowest_air(new.approved)
    judged = new.approved if shares_policy else at_same_rate
    by_group = yardstick.by_group(present.approved, judged)
    fault = ""
    if not gain.low > 0:
        fault = "the gain could be chance"
    elif gain.value < MIN_AIR_GAIN:
        fault = f"the gain is under {MIN_AIR_GAIN:g}"
    elif not auc >= least_auc:
        fault = "it loses more AUC than the tolerance allows"
    elif not yardstick.lowest_air(judged) >= yardstick.lowest_air(present.approved) + MIN_AIR_GAIN:
        fault = "the gain does not hold at its own cut-off"
    elif harm := harmed_group(by_group):
        fault = f"it makes a group materially worse off ({harm})"
    return Tested(auc, air, yardstick.approval_rate(new.approved), gain, auc_change, by_group, fault)
