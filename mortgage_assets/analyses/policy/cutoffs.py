"""Cut-offs from a cost matrix: a funded bad loan costs LGD × EAD, and a declined good one forgoes margin × EAD."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.performance.evaluation import segments
from mortgage_assets.analyses.performance.verdict import NAMES
from mortgage_assets.analyses.policy.tables import COST_CURVE, CUTOFF_RESULTS, CUTOFFS, SWAP_SETS
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.settings.policy import CostSettings
from mortgage_assets.stats.ranking import confusion
from mortgage_assets.studies.dataset import Study, load_dataset
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.stage import Stage

FEW_DECLINES, ILLUSTRATIVE_DECLINES = 0.01, 0.05
EQUAL_EXPOSURE_USD = 10_000
CURVE_STEPS, MIN_STEP_ROWS = 1000, 10
NEVER = 1.0 + 1e-9


@dataclass(frozen=True)
class Costs:
    lgd: float
    margin: float
    lgd_source: str

    @property
    def threshold(self) -> float:
        """Where the expected loss of lending equals the expected margin. The exposure cancels."""
        return self.margin / (self.margin + self.lgd)


def assume(study: Study, settings: CostSettings) -> Costs:
    if study.is_decision:
        return Costs(np.nan, np.nan, "none: a denial is not a loss")
    lgd, margin = (0.15, 0.0025 * study.horizon_months / 12) if study.horizon_months else (0.45, 0.08)
    source = "a default assumption"
    if seen := study.observed_loss:
        lgd, source = seen["lgd"], f"observed on {seen['resolved']:,} resolved of {seen['bad']:,} bad training loans"
    return Costs(settings.lgd or lgd, settings.margin or margin, "the settings" if settings.lgd else source)


def threshold_declining(p: np.ndarray, share: float) -> float:
    """The cut-off, midway between two scores, that declines as near to this share as ties allow."""
    levels, counts = np.unique(p, return_counts=True)
    place = int(np.abs(1 - counts.cumsum() / len(p) - share).argmin())
    return float(levels[place : place + 2].mean()) if place + 1 < len(levels) else NEVER


def riskiest(p: np.ndarray, rows: int) -> np.ndarray:
    """Exactly this many rows, with ties broken by a fixed shuffle."""
    order = np.lexsort([np.random.default_rng(0).random(len(p)), -p])
    return np.bincount(order[:rows], minlength=len(p)) > 0


def curve(p: np.ndarray, y: np.ndarray, exposure: np.ndarray, costs: Costs, thresholds: np.ndarray) -> pd.DataFrame:
    """What each of these ascending thresholds does."""
    step = np.searchsorted(thresholds, p, side="right")

    def approved(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(step, weights, len(thresholds) + 1).cumsum()[:-1]

    found = pd.DataFrame({"threshold": thresholds, "approval_rate": approved(None) / len(p)})
    found["bad_rate"] = approved(y) / np.where(approved(None), approved(None), np.nan)
    for prefix, cost, bad in (("", "realised", y), ("expected_", "expected", p)):
        lost = found[f"{prefix}bad_approved_usd"] = approved(exposure * bad)
        forgone = found[f"{prefix}good_declined_usd"] = (exposure @ (1 - bad) - approved(exposure * (1 - bad))).clip(0)
        found[f"{cost}_cost_usd"] = costs.lgd * lost + costs.margin * forgone
    return found


def _grid(p: np.ndarray, exact: list[float]) -> np.ndarray:
    """Steps of at least ten rows, so that the curve shows no single loan."""
    levels, step = np.sort(p), max(MIN_STEP_ROWS, len(p) // CURVE_STEPS)
    return np.unique([0, *levels[step : -MIN_STEP_ROWS + 1 : step], *(t for t in exact if not np.isnan(t)), NEVER])


def shown_thresholds(home: Reader, study: str) -> dict[str, tuple[float, bool]]:
    """By model: the illustrative cut-off and True where there is one, else the real cut-off and False."""
    rows: Any = home.read(CUTOFFS, study)
    return {
        r.model: (r.threshold, False) if np.isnan(r.illustrative_threshold) else (r.illustrative_threshold, True)
        for r in rows.itertuples()
    }


def build(stage: Stage) -> None:
    data, scores = load_dataset(stage.inputs, stage.key), load_predictions(stage.inputs, stage.key)
    study, rows, costs = data.study, data.rows, assume(data.study, stage.study.costs)
    y, is_held = rows["is_bad"].fillna(False).to_numpy(float), rows["is_calibration"].to_numpy(bool)
    exposure = rows["exposure_usd"].fillna(EQUAL_EXPOSURE_USD).to_numpy()
    exposure = np.full(len(y), stage.study.costs.ead_usd) if stage.study.costs.ead_usd else exposure
    parts = [(where, at) for where, at in segments(data) if where.pop("split") == "test"]
    test = parts[0][1]
    chosen, results, curves = list[dict[str, Any]](), [], []
    for name, found in scores.items():
        p, held = found["probability"].to_numpy(), found["held_out_probability"].to_numpy()[is_held]
        threshold = threshold_declining(held, y[is_held].mean()) if study.is_decision else costs.threshold
        declines = float((held >= threshold).mean())
        illustrative = threshold_declining(held, ILLUSTRATIVE_DECLINES) if declines < FEW_DECLINES else np.nan
        chosen.append(
            {"model": name, "threshold": threshold, "rule": "approval rate" if study.is_decision else "costs"}
            | {"decline_rate": declines, "illustrative_threshold": illustrative, **vars(costs)}
        )
        for sample, at, values in (("calibration", is_held, held), ("test", test, p[test])):
            grid = _grid(values, [threshold, illustrative])
            curves.append(curve(values, y[at], exposure[at], costs, grid).assign(model=name, sample=sample))
        policies = {"chosen": threshold, "illustrative": illustrative, "0.5": 0.5, "approve everyone": NEVER}
        policies = dict(sorted(((k, t) for k, t in policies.items() if not np.isnan(t)), key=lambda pair: pair[1]))
        for where, at in parts:
            counts = pd.DataFrame([confusion(y[at] > 0, p[at] >= t) for t in policies.values()])
            done = curve(p[at], y[at], exposure[at], costs, np.array(list(policies.values())))
            results.append(done.join(counts).assign(model=name, policy=list(policies), **where))
    stage.write(CUTOFFS, chosen)
    stage.write(COST_CURVE, pd.concat(curves))
    stage.write(CUTOFF_RESULTS, pd.concat(results)[CUTOFF_RESULTS.names[1:]])
    tested = {name: found["probability"].to_numpy()[test] for name, found in scores.items()}
    shown = np.fmin(chosen[0]["threshold"], chosen[0]["illustrative_threshold"])
    stage.write(SWAP_SETS, swap_sets(tested, tested["scorecard"] >= shown, y[test], exposure[test]))
    cost = results[0].set_index("policy")["realised_cost_usd"]
    excess = cost["chosen"] / max(cost["approve everyone"], 1) - 1
    message = f"On the test set the scorecard's cut-off changes the cost of approving everyone by {excess:+.1%}."
    if not study.is_decision:
        stage.check("cutoff_pays", excess <= 0.01, message)
    if closed := [NAMES[name] for name, p in tested.items() if not study.is_decision and p.min() >= costs.threshold]:
        message = (
            f"The costs set a cut-off of {costs.threshold:.1%}, at which {' and '.join(closed)} would decline all."
        )
        stage.finding("high" if len(closed) == len(tested) else "medium", "declines_everyone", message)
    stage.facts |= {
        "mean_exposure_usd": exposure[test].mean(),
        "recent_bad_rate": y[is_held].mean(),
        "long_run_bad_rate": y[rows["split"] == "train"].mean(),
    }


def swap_sets(
    scores: dict[str, np.ndarray], base: np.ndarray, y: np.ndarray, exposure: np.ndarray
) -> list[dict[str, Any]]:
    rows = []
    for name in [name for name in scores if name != "scorecard"]:
        own = riskiest(scores[name], int(base.sum()))
        sets = {
            "both approve": ~own & ~base,
            "swap in": ~own & base,
            "swap out": own & ~base,
            "both decline": own & base,
        }
        rows += [
            {"model": name, "swap": swap, "n": at.sum(), "bad": int(y[at].sum()), "exposure_usd": exposure[at].sum()}
            for swap, at in sets.items()
        ]
    return rows
