"""Choosing cut-offs. By default from costs: a funded bad loan costs LGD × EAD, and a declined good one margin × EAD."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.policy.tables import CUTOFFS
from mortgage_assets.scoring.policy import NEVER
from mortgage_assets.settings.policy import CostSettings
from mortgage_assets.studies.dataset import Study
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.warehouse.reader import Reader

FEW_DECLINES, ILLUSTRATIVE_DECLINES = 0.01, 0.05
CURVE_STEPS = 1000
# Assumptions for the user to replace, not estimates.
AGENCY_LGD, AGENCY_MARGIN_A_YEAR = 0.15, 0.0025
PORTFOLIO_LGD = 0.20
PORTFOLIO_MARGIN = 0.035
"""Half a percent a year, over a mortgage's life of seven years."""
EQUAL_EXPOSURE_USD = 300_000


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
    """The costs that the settings give, else those observed on the training loans, else the defaults."""
    if study.is_decision:
        return Costs(np.nan, np.nan, "none: a denial is not a loss")
    lgd, margin, source = PORTFOLIO_LGD, PORTFOLIO_MARGIN, "a default assumption"
    if study.horizon_months:
        lgd, margin = AGENCY_LGD, AGENCY_MARGIN_A_YEAR * study.horizon_months / 12
    if seen := study.observed_loss:
        lgd, source = (
            seen["lgd"],
            f"observed on {seen['resolved']:,.0f} resolved of {seen['bad']:,.0f} bad training loans",
        )
    if settings.lgd:
        lgd, source = settings.lgd, "the settings"
    return Costs(lgd, settings.margin or margin, source)


def threshold_passing(p: np.ndarray, weights: np.ndarray, weight_to_pass: float) -> float:
    """The cut-off, midway between two scores, under which the rows weigh as near to this as ties allow."""
    levels, index = np.unique(p, return_inverse=True)
    if not len(levels):
        return NEVER
    place = int(np.abs(np.bincount(index, weights).cumsum() - weight_to_pass).argmin())
    return float(levels[place : place + 2].mean()) if place + 1 < len(levels) else NEVER


def threshold_declining(p: np.ndarray, share: float, weights: np.ndarray | None = None) -> float:
    """The cut-off that declines as near to this share as ties allow."""
    weights = np.ones(len(p)) if weights is None else weights
    return threshold_passing(p, weights, (1 - share) * weights.sum())


def riskiest(p: np.ndarray, size: float, weights: np.ndarray | None = None) -> np.ndarray:
    """The riskiest rows that number, or weigh, this much. Ties are broken by a fixed shuffle."""
    order = np.lexsort([np.random.default_rng(0).random(len(p)), -p])
    running = np.arange(1, len(p) + 1) if weights is None else weights[order].cumsum()
    chosen = np.zeros(len(p), bool)
    chosen[order[running <= size * (1 + 1e-12)]] = True
    return chosen


def curve(
    p: np.ndarray,
    y: np.ndarray,
    exposure: np.ndarray,
    costs: Costs,
    thresholds: np.ndarray,
    weights: np.ndarray | None = None,
) -> pd.DataFrame:
    """What each of these ascending thresholds does."""
    weights = np.ones(len(p)) if weights is None else weights
    step = np.searchsorted(thresholds, p, side="right")

    def approved(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(step, weights * amounts, len(thresholds) + 1).cumsum()[:-1]

    rows = approved(np.ones(len(p)))
    found = pd.DataFrame({"threshold": thresholds, "approval_rate": rows / weights.sum()})
    found["bad_rate"] = approved(y) / np.where(rows, rows, np.nan)
    for prefix, cost, bad in (("", "realised", y), ("expected_", "expected", p)):
        good_usd = exposure * (1 - bad)
        lost = approved(exposure * bad)
        forgone = (weights @ good_usd - approved(good_usd)).clip(0)
        found[f"{prefix}bad_approved_usd"] = lost
        found[f"{prefix}good_declined_usd"] = forgone
        found[f"{cost}_cost_usd"] = costs.lgd * lost + costs.margin * forgone
    return found


def curve_thresholds(p: np.ndarray, exact: list[float]) -> np.ndarray:
    """Steps of at least ten rows, so that the curve shows no single loan, and these exact thresholds."""
    step = max(MIN_PEOPLE, len(p) // CURVE_STEPS)
    levels = np.sort(p)[step : -MIN_PEOPLE + 1 : step]
    return np.unique([0, *levels, *(threshold for threshold in exact if not np.isnan(threshold)), NEVER])


def shown_thresholds(reader: Reader, study: str) -> dict[str, tuple[float, bool]]:
    """By model: the illustrative cut-off and True where there is one, else the real cut-off and False."""
    shown = {}
    for row in reader.read(CUTOFFS, study).to_dict("records"):
        is_illustrative = not np.isnan(row["illustrative_threshold"])
        shown[row["model"]] = row["illustrative_threshold" if is_illustrative else "threshold"], is_illustrative
    return shown
