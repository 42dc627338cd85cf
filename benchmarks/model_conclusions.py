"""How often the conclusions on a model follow the truth, over seeded invented lenders.

    python benchmarks/model_conclusions.py [LENDERS]

Each lender's score goes through the functions that `mortgage validate` uses, with the default settings.
"""

import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from mortgage_assets.analyses.conclusions.result import conclude
from mortgage_assets.analyses.disparities import assessment as fairness
from mortgage_assets.analyses.disparities.evidence import gather
from mortgage_assets.analyses.performance import assessment as performance
from mortgage_assets.models.own.score import own_score
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.studies.dataset import Attribute, Dataset, Study

GROUP_SHARE = 0.2
DECLINED_SHARE = 0.15
LOANS_FOR_300_DEFAULTS = 4_400
"""At the invented default rate of 6.8%."""
LOW_RATE = -4.78
"""The intercept that gives a default rate of 1.5%."""


@dataclass(frozen=True)
class Truth:
    title: str
    question: str
    loans: int = 20_000
    score_gap: float = 0
    """Credit score points by which the group trails."""
    group_odds: float = 1
    """What the score multiplies the group's true odds by."""
    level: float = 1
    """What the score multiplies everyone's true PD by."""
    spread: float = 1
    """What the score multiplies the true log-odds' spread by. Its mean PD stays right."""
    intercept: float = -3.1
    in_points: bool = False
    has_necessity: bool = False
    """A business necessity is recorded, so that a disparity in decisions is not what raises a concern."""


TRUTHS = (
    Truth("A fair score", "model_fairness"),
    Truth("A fair score, a 40-point gap, a necessity recorded", "model_fairness", score_gap=40, has_necessity=True),
    Truth("A fair score, a 40-point gap, no necessity recorded", "model_fairness", score_gap=40),
    Truth("Doubles one group's odds at equal risk", "model_fairness", group_odds=2),
    Truth("The same, a necessity recorded", "model_fairness", group_odds=2, has_necessity=True),
    Truth("The same, in points", "model_fairness", group_odds=2, has_necessity=True, in_points=True),
    Truth("The same, for a group 40 points ahead", "model_fairness", score_gap=-40, group_odds=2, has_necessity=True),
    Truth("A right PD, 300 defaults", "performance", LOANS_FOR_300_DEFAULTS),
    Truth("A PD half the truth, 300 defaults", "performance", LOANS_FOR_300_DEFAULTS, level=0.5),
    Truth("A PD twice the truth, 300 defaults", "performance", LOANS_FOR_300_DEFAULTS, level=2),
    Truth("A right PD, 60 defaults", "performance", LOANS_FOR_300_DEFAULTS // 5),
    Truth("A right PD, 300 defaults at a rate of 1.5%", "performance", intercept=LOW_RATE),
    Truth("A PD too flat (slope 2), 300 defaults at 1.5%", "performance", intercept=LOW_RATE, spread=0.5),
    Truth("A PD too flat (slope 1.5), 300 defaults at 1.5%", "performance", intercept=LOW_RATE, spread=2 / 3),
    Truth("A PD too extreme (slope 0.67), 300 defaults at 1.5%", "performance", intercept=LOW_RATE, spread=1.5),
)


def lender(truth: Truth, seed: int) -> Dataset:
    """Loans whose risk follows the credit score and the LTV, and never the group."""
    generator = np.random.default_rng(seed)
    in_group = generator.random(truth.loans) < GROUP_SHARE
    credit_score = generator.normal(730, 50, truth.loans) - truth.score_gap * in_group
    log_odds = truth.intercept + (730 - credit_score) / 50 + (generator.uniform(55, 97, truth.loans) - 76) / 25
    scored = log_odds + np.log(truth.group_odds) * in_group
    if truth.spread != 1:
        scored = truth.spread * scored
        scored += brentq(lambda shift: expit(scored + shift).mean() - expit(log_odds).mean(), -10, 10)
    probability = (truth.level * expit(scored)).clip(max=0.999)
    rows = pd.DataFrame(
        {
            "is_bad": generator.random(truth.loans) < expit(log_odds),
            "own_score": (600 - 30 * scored).round() if truth.in_points else probability,
            "own_probability": np.nan if truth.in_points else probability,
            "split": pd.Categorical.from_codes(np.zeros(truth.loans, int), ["test"]),
            "weight": np.nan,
        }
    )
    study = Study("invented", "", False, "default", [], attributes=[Attribute("race", "White", [])], unfit="validation")
    groups = pd.DataFrame({"race": pd.Categorical.from_codes(in_group.astype(int), ["White", "Black"])})
    return Dataset(study, rows, rows[[]], groups)


def conclusion(truth: Truth, seed: int) -> str:
    data = lender(truth, seed)
    score = own_score(data, None, None)
    assert score is not None
    if truth.question == "performance":
        settings = ValidationSettings()
        measured = performance.measure(data.y, score.probability, None, settings.resamples, seed)
        raised = performance.assess(measured, "the score", settings, level_sets_decisions=True)
    else:
        limits = FairnessSettings(business_necessity="It predicts default." if truth.has_necessity else "")
        is_declined = score.probability >= np.quantile(score.probability, 1 - DECLINED_SHARE)
        evidence = gather(data, score.probability, is_declined, limits)
        raised = fairness.assess(evidence, data.study, "the score", False, limits)
    return conclude(truth.question, "the score", [one.recorded() for one in raised]).result


def shares(truth: Truth, lenders: int) -> dict[str, float]:
    """The share of lenders with each result."""
    counts = Counter(conclusion(truth, seed) for seed in range(lenders))
    return {result: counts[result] / lenders for result in ("concern", "undetermined", "clear")}


def main(lenders: int) -> None:
    print(f"| Truth ({lenders} lenders a row) | Question | Concern | Undetermined | Clear |\n|---|---|---|---|---|")
    for truth in TRUTHS:
        cells = " | ".join(f"{share:.1%}" for share in shares(truth, lenders).values())
        print(f"| {truth.title} | `{truth.question}` | {cells} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
