"""Measure one model on some rows, and say what that shows about its performance."""

from dataclasses import dataclass

import numpy as np

from mortgage_assets.analyses.conclusions.result import Raised
from mortgage_assets.analyses.performance import findings
from mortgage_assets.report.elements import capital
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.stats import reliability
from mortgage_assets.stats.ranking import Estimate, Z, ranking_metrics

AUC_MARGIN = 0.05
"""A test set could have shown poor ranking if its interval excludes an AUC this far under the minimum."""
GROSS_LEVEL_ERROR = 2
"""A test set could have shown a wrong level if its interval excludes a PD that is off by this factor."""
SLOPE_Z = 2.576
"""The slope is tested at 1%, so that with the level's test at 5% a right PD is seldom faulted by either."""


@dataclass(frozen=True)
class Measured:
    rows: int
    bad: int
    metrics: dict[str, Estimate]
    """Those of ranking and, for a probability, those of calibration."""
    mean_probability: float
    ece_noise: float

    @property
    def auc(self) -> Estimate:
        return self.metrics["auc"]

    @property
    def level(self) -> Estimate | None:
        """The actual-to-expected ratio; None for a score in points."""
        return self.metrics.get("observed_over_expected")


def measure(
    y: np.ndarray, p: np.ndarray, weights: np.ndarray | None, resamples: int, seed: int, is_probability: bool = True
) -> Measured:
    metrics = ranking_metrics(y, p, resamples, seed, weights)
    if is_probability:
        metrics |= reliability.calibration_metrics(y, p, weights)
    mean = float(np.average(p, weights=weights))
    return Measured(len(y), int(y.sum()), metrics, mean, reliability.ece_noise(y, p, weights))


def say(estimate: Estimate, form: str = ".3f") -> str:
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def level_fault(measured: Measured, settings: ValidationSettings) -> str:
    """Words for a level that is out of tolerance, and off by more than chance; otherwise empty."""
    level = measured.level
    if not level or abs(level.value - 1) <= settings.level_tolerance or level.low <= 1 <= level.high:
        return ""
    return f"its actual-to-expected ratio is {say(level, '.2f')}, beyond 1 ± {settings.level_tolerance:g}"


def slope_fault(measured: Measured, settings: ValidationSettings) -> str:
    """Words for probabilities that spread too little or too much, by more than chance; otherwise empty."""
    slope = measured.metrics.get("slope")
    # A slope of 0 or less is a fault of ranking, and is found there.
    if not slope or not slope.value > 0:
        return ""
    chance = SLOPE_Z * (slope.high - slope.value) / Z
    if abs(slope.value - 1) <= max(settings.slope_tolerance, chance):
        return ""
    shape = "too flat" if slope.value > 1 else "too extreme"
    return (
        f"its probabilities are {shape}, with a calibration slope of {say(slope, '.2f')}, "
        f"beyond 1 ± {settings.slope_tolerance:g}"
    )


def bands_fault(measured: Measured, settings: ValidationSettings) -> str:
    """Words for bands that are further off than a tolerable level and chance together would put them."""
    if not measured.level:
        return ""
    error = measured.metrics["ece"].value
    if error <= settings.level_tolerance * measured.mean_probability + measured.ece_noise:
        return ""
    return (
        f"its score bands are off by {error:.2%} on average, beside a mean probability of "
        f"{measured.mean_probability:.2%}"
    )


def material_fault(measured: Measured, settings: ValidationSettings) -> str:
    """Words for a fault that is large beside the bad rate, whatever that is; otherwise empty."""
    return level_fault(measured, settings) or slope_fault(measured, settings) or bands_fault(measured, settings)


def calibration_fault(measured: Measured, settings: ValidationSettings) -> str:
    """Words for a material fault, or for a calibration error over the absolute limit; otherwise empty."""
    if fault := material_fault(measured, settings):
        return fault
    if measured.level and measured.metrics["ece"].value >= max(settings.max_ece, measured.ece_noise):
        return f"its calibration error is {measured.metrics['ece'].value:.3f}, over {settings.max_ece:g}"
    return ""


def assess(
    measured: Measured,
    title: str,
    settings: ValidationSettings,
    level_sets_decisions: bool,
    plausible_auc: float = 1,
    noun: str = "test rows",
) -> list[Raised]:
    """The findings on a model's test performance.

    Parameters
    ----------
    measured : on the test rows.
    title : the model's name inside a sentence.
    settings : the tolerances.
    level_sets_decisions : true of a PD. A model of past decisions is cut at an approval rate, whatever its level.
    plausible_auc : the AUC above which the outcome has probably leaked.
    noun : what the rows are called.
    """
    area, level = measured.auc, measured.level
    values = {"model": title, "Model": capital(title), "auc": say(area), "minimum": settings.min_auc}
    values |= {"rows": measured.rows, "bad": measured.bad, "noun": noun}
    found = []
    if area.high < 0.5 - AUC_MARGIN:
        found.append(Raised(findings.RANKS_BACKWARDS, values))
    if area.high < settings.min_auc:
        found.append(Raised(findings.RANKS_POORLY, values))
    elif not (area.value >= settings.min_auc and area.low > max(0.5, settings.min_auc - AUC_MARGIN)):
        found.append(Raised(findings.RANKING_UNSETTLED, values))
    if area.low > plausible_auc:
        found.append(Raised(findings.IMPLAUSIBLE, values | {"limit": plausible_auc}))

    fault = calibration_fault(measured, settings)
    if level and level_sets_decisions and material_fault(measured, settings):
        found.append(Raised(findings.MISCALIBRATED, values | {"fault": fault}))
    elif level and level_sets_decisions and not 1 / GROSS_LEVEL_ERROR < level.low < level.high < GROSS_LEVEL_ERROR:
        found.append(Raised(findings.LEVEL_UNSETTLED, values | {"ratio": say(level, ".2f")}))
    elif fault and level_sets_decisions:
        found.append(Raised(findings.TOLERABLE_ERROR, values | {"fault": fault, "mean": measured.mean_probability}))
    elif fault:
        found.append(Raised(findings.CALIBRATION_REMARK, values | {"fault": fault}))

    if all(raised.kind.effect == "remark" for raised in found):
        ratio = f" and its actual-to-expected ratio {say(level, '.2f')}" if level and level_sets_decisions else ""
        if not level:
            ratio = ", and as a score in points it has no level to test"
        found.append(Raised(findings.PERFORMS, values | {"level": ratio}))
    return found


def assess_periods(
    periods: dict[str, Measured], title: str, settings: ValidationSettings, is_in_use: bool
) -> list[Raised]:
    """Faults that pooling the test periods, earliest first, could hide.

    A PD or score that `is_in_use` is tested on its whole history, so a failure in the latest period is a concern.
    """
    if len(periods) < 2:
        return []
    values = {"model": title, "Model": capital(title)}
    latest, newest = list(periods.items())[-1]
    fault = level_fault(newest, settings)
    if newest.auc.high < settings.min_auc:
        fault = f"its AUC is {say(newest.auc)}, and the minimum is {settings.min_auc:.2f}"
    if fault and is_in_use:
        return [Raised(findings.LATEST_PERIOD_FAILS, {**values, "period": latest, "fault": fault})]
    for period, measured in reversed(periods.items()):
        if fault := level_fault(measured, settings):
            return [Raised(findings.PERIOD_IS_OFF, {**values, "period": period, "fault": fault})]
    return []
