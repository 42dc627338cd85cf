"""Does boosting add anything over the scorecard?"""

from typing import Any

import numpy as np

from mortgage_assets.models import BOOSTERS
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.stats.ranking import Estimate, delong, two_sided_p
from mortgage_assets.stats.reliability import ece_noise
from mortgage_assets.warehouse.reader import Reader

NAMES = {"scorecard": "the scorecard", "xgboost": "XGBoost", "lightgbm": "LightGBM", "own": "your own model"}


def level_fault(level: Estimate, settings: ValidationSettings) -> str:
    """Out of tolerance, and by more than chance."""
    is_off = abs(level.value - 1) > settings.level_tolerance and not level.low <= 1 <= level.high
    return f"observed over expected is {level.value:.2f}, beyond 1 ± {settings.level_tolerance}" if is_off else ""


def calibration_fault(metrics: dict[str, Estimate], p: np.ndarray, settings: ValidationSettings) -> str:
    error = metrics["ece"].value
    is_off = error >= max(settings.max_ece, ece_noise(p, p))
    return level_fault(metrics["observed_over_expected"], settings) or (
        f"the calibration error is {error:.3f}, over {settings.max_ece}" if is_off else ""
    )


def judge(gain: Estimate, fault: str, material: float) -> tuple[str, str]:
    change = f"its AUC differs from the scorecard's by {gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})"
    if gain.low > 0 and gain.value > material:
        return (
            ("adds no value", f"{change}, but {fault}") if fault else ("adds value", f"{change}, and it is calibrated")
        )
    if gain.low <= 0 and gain.high >= material:
        return "inconclusive", f"{change}, which fits both no gain and a gain of {material}"
    return "adds no value", f"{change}, short of the {material} that would be material"


def verdicts(
    y: np.ndarray,
    scores: dict[str, np.ndarray],
    metrics: dict[str, dict[str, Estimate]],
    preference: dict[str, float],
    settings: ValidationSettings,
    chosen: str | None,
) -> list[dict[str, Any]]:
    """Between two challengers that both add value, `preference`, measured without the test set, decides."""
    rows = []
    for name, p in scores.items():
        gain, error = delong(y, p, scores["scorecard"])
        fault = calibration_fault(metrics[name], p, settings)
        verdict, reason = judge(gain, fault, settings.material_gain)
        own, base = metrics[name]["auc"], metrics["scorecard"]["auc"]
        rows.append(
            {"model": name, "auc_gain": gain.value, "low": gain.low, "high": gain.high, "is_calibrated": not fault}
            | {"p_value": float(two_sided_p(gain.value, error)), "verdict": verdict, "reason": reason}
            | {"interval_overlap": max(0, min(own.high, base.high) - max(own.low, base.low))}
            | ({"verdict": "baseline", "reason": "it is the model to beat"} if name == "scorecard" else {})
        )
    winners = [str(row["model"]) for row in rows if row["verdict"] == "adds value" and row["model"] in BOOSTERS]
    best = chosen or max(winners, key=preference.__getitem__, default="scorecard")
    return [row | {"is_champion": row["model"] == best} for row in rows]


def say_verdict(row: Any) -> str:
    name, verdict = NAMES[row.model], "is inconclusive" if row.verdict == "inconclusive" else row.verdict
    return f"{name[0].upper()}{name[1:]} {verdict}: {row.reason}."


def champion(home: Reader, study: str) -> str:
    return str(home.require("metrics", study).facts["champion"])
