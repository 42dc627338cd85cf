"""Does a challenger add anything over the baseline? Held-out training rows choose, and the test set only confirms."""

from dataclasses import dataclass

import numpy as np

from mortgage_assets.analyses.performance.assessment import Measured, calibration_fault, measure, say
from mortgage_assets.analyses.performance.review import Scores
from mortgage_assets.analyses.performance.segments import weights_at
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.stats.ranking import Estimate, delong, two_sided_p
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.warehouse.reader import Reader

LUCK_OF_THE_BEST = 1.16
"""The mean of the greatest of five standard normal values. The challengers' recipe is the best of up to five on the
held-out rows themselves, so chance alone adds about this many standard errors to their gain there."""


@dataclass(frozen=True)
class Verdict:
    """A model against the baseline, on the same rows."""

    gain: Estimate
    p_value: float
    verdict: str
    reason: str


def relative_fault(model: Measured, baseline: Measured, settings: ValidationSettings) -> str:
    """A fault in calibration counts against a model only if the baseline is better calibrated."""
    fault = calibration_fault(model, settings)
    if fault and calibration_fault(baseline, settings):
        is_worse = model.metrics["ece"].value > baseline.metrics["ece"].value + model.ece_noise
        return fault if is_worse else ""
    return fault


def judge(gain: Estimate, fault: str, material: float) -> tuple[str, str]:
    """The verdict on a gain in AUC, and its reason."""
    change = f"its AUC differs by {say(gain, '+.3f')}"
    if gain.low > 0 and gain.value > material:
        if fault:
            return "adds no value", f"{change}, but {fault}"
        return "adds value", f"{change}, and it is no worse calibrated"
    if gain.high < material or gain.low > 0:
        return "adds no value", f"{change}, short of the {material:g} that would be material"
    return "inconclusive", f"{change}, which fits both no gain and a gain of {material:g}"


def against_baseline(
    y: np.ndarray, p: np.ndarray, baseline: np.ndarray, weights: np.ndarray | None, fault: str, material: float
) -> Verdict:
    gain, error = delong(y, p, baseline, weights)
    return Verdict(gain, float(two_sided_p(gain.value, error)), *judge(gain, fault, material))


def without_luck(gain: Estimate, error: float) -> Estimate:
    """A held-out gain and its interval, less what choosing the recipe on those rows is expected to have added."""
    luck = LUCK_OF_THE_BEST * error
    return Estimate(gain.value - luck, gain.low - luck, gain.high - luck)


def on_held_out_rows(
    data: Dataset, scores: dict[str, Scores], baseline: str, challengers: list[str], settings: ValidationSettings
) -> dict[str, Verdict]:
    """Each challenger's verdict on the latest training rows, each predicted by a fit that did not see it."""
    rows = np.flatnonzero(data.rows["is_calibration"])
    y, weights = data.rows["is_bad"].iloc[rows].to_numpy(bool), weights_at(data.weights, rows)
    held_out = {name: scores[name].held_out_probability[rows] for name in (baseline, *challengers)}
    measured = {name: measure(y, p, weights, resamples=0, seed=0) for name, p in held_out.items()}
    verdicts = {}
    for name in challengers:
        fault = relative_fault(measured[name], measured[baseline], settings)
        gain, error = delong(y, held_out[name], held_out[baseline], weights)
        gain = without_luck(gain, error)
        verdicts[name] = Verdict(
            gain, float(two_sided_p(gain.value, error)), *judge(gain, fault, settings.material_gain)
        )
    return verdicts


def choose_champion(held_out: dict[str, Verdict], baseline: str) -> str:
    """The challenger that adds the most value, and otherwise the baseline."""
    winners = [name for name, found in held_out.items() if found.verdict == "adds value"]
    return max(winners, key=lambda name: held_out[name].gain.value, default=baseline)


def champion(home: Reader, study: str) -> str:
    """The champion's name, in a home of any format; empty where no model is fitted."""
    return str(home.require("metrics", study).facts["champion"])
