"""What a policy's decisions come to on the test set."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mortgage_assets.analyses.policy.cutoffs import Costs, riskiest
from mortgage_assets.analyses.policy.decisions import Screening
from mortgage_assets.scoring.policy import APPROVE, DECLINE, REFER, RatingScale
from mortgage_assets.stats.ranking import confusion
from mortgage_assets.studies.features import MIN_PEOPLE

Row = dict[str, Any]


@dataclass(frozen=True)
class PolicyFacts:
    """What the step `cutoffs` keeps."""

    mean_exposure_usd: float
    recent_bad_rate: float
    long_run_bad_rate: float
    has_own_exposures: bool = False


@dataclass(frozen=True)
class Loans:
    """Some rows' outcomes, exposures and weights."""

    y: np.ndarray
    exposure: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Loans":
        return Loans(self.y[rows], self.exposure[rows], self.weights[rows])

    def mean(self, values: np.ndarray, among: np.ndarray | None = None) -> float:
        """The weighted mean, of all rows or of some. NaN if there are none."""
        weights = self.weights if among is None else self.weights * among
        return float(weights @ values / weights.sum()) if weights.sum() else np.nan

    def shown_mean(self, values: np.ndarray, among: np.ndarray) -> float:
        """The same, unless the rows are few enough to give one person away."""
        return self.mean(values, among) if among.sum() >= MIN_PEOPLE else np.nan

    def costs(self, bad: np.ndarray, is_declined: np.ndarray, costs: Costs) -> np.ndarray:
        """Each row's loss or forgone margin, by its outcome or by its PD."""
        return np.asarray(
            self.weights * self.exposure * np.where(is_declined, costs.margin * (1 - bad), costs.lgd * bad)
        )


def policy_result(decision: np.ndarray, p: np.ndarray, loans: Loans, costs: Costs) -> Row:
    is_declined = decision == DECLINE
    return {
        "approval_rate": loans.mean(decision == APPROVE),
        "referral_rate": loans.mean(decision == REFER),
        "bad_rate": loans.mean(loans.y, ~is_declined),
        "expected_cost_usd": loans.costs(p, is_declined, costs).sum(),
        "realised_cost_usd": loans.costs(loans.y, is_declined, costs).sum(),
        **confusion(loans.y > 0, is_declined, weights=loans.weights),
    }


def swaps(is_declined: np.ndarray, was_declined: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "both approve": ~is_declined & ~was_declined,
        "swap in": ~is_declined & was_declined,
        "swap out": is_declined & ~was_declined,
        "both decline": is_declined & was_declined,
    }


def swap_sets(p: np.ndarray, baseline_declines: np.ndarray, loans: Loans) -> list[Row]:
    """Where a model and the baseline model agree and differ, when both decline as many."""
    declines = riskiest(p, loans.weights @ baseline_declines, loans.weights)
    found = []
    for name, rows in swaps(declines, baseline_declines).items():
        is_shown = not 0 < rows.sum() < MIN_PEOPLE
        bad, exposure = (loans.y[rows].sum(), loans.exposure[rows].sum()) if is_shown else (np.nan, np.nan)
        found.append({"swap": name, "n": rows.sum(), "bad": bad, "exposure_usd": exposure})
    return found


def knock_out_results(screening: Screening, test: np.ndarray, loans: Loans) -> list[Row]:
    rows = []
    for rule, is_met in zip(screening.rules, screening.is_met[test].T, strict=True):
        own = screening.fields[rule.column]
        values = " or ".join(own.feature.say(own.value(cell)) for cell in rule.values)
        rows.append(
            {
                "column_name": rule.column,
                "rule": f"{own.feature.label} is {'' if rule.test == 'among' else rule.test + ' '}{values}".strip(),
                "n": is_met.sum(),
                "share": loans.mean(is_met),
                "bad_rate": loans.shown_mean(loans.y, is_met),
            }
        )
    return rows


def rating_grades(scale: RatingScale, p: np.ndarray, loans: Loans) -> list[Row]:
    places = scale.locate(p)
    return [
        {
            "grade": grade,
            "highest_pd": scale.highest_pds[place],
            "n": (places == place).sum(),
            "share": loans.mean(places == place),
            "mean_pd": loans.shown_mean(p, places == place),
            "bad_rate": loans.shown_mean(loans.y, places == place),
        }
        for place, grade in enumerate(scale.grades)
    ]
