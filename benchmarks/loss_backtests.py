"""The loss model's back-test and its recovery of planted drivers, over several simulated histories."""

import tempfile
from pathlib import Path

import numpy as np

from mortgage_assets.analyses.loss import PORTFOLIOS, states, terms
from mortgage_assets.analyses.loss.backtest import Backtest
from mortgage_assets.analyses.loss.model import Equation, LossModel
from mortgage_assets.pipeline import execution, plan
from mortgage_assets.pipeline.steps import all_steps, waves
from mortgage_assets.sources import inventory
from mortgage_assets.sources.simulate import loans as planted
from mortgage_assets.sources.simulate.economy import write_economy
from mortgage_assets.sources.simulate.files import write_files
from mortgage_assets.warehouse.home import Home

LOANS_A_VINTAGE = 8000
CASES = (
    (1, (2005, 2006, 2007, 2008), ""),
    (2, (2003, 2007, 2009, 2011), ""),
    (3, (2004, 2006, 2007, 2009), "2010-12"),
    (4, (2005, 2007, 2008, 2012), "2013-12"),
    (5, (2001, 2003, 2005, 2006), "2006-12"),
)
"""The seed, the vintages and the back-test's start. The last has seen no downturn."""


def build(root: Path, seed: int, vintages: tuple[int, ...], start: str) -> Home:
    home = Home(root)
    write_files(home.raw, dict.fromkeys(vintages, LOANS_A_VINTAGE), {}, seed)
    write_economy(home.raw)
    settings = "[loss]\nsample_months = 80000\n[loss.portfolios.agency]\n"
    home.settings_file.write_text(settings + (f"backtest_from = '{start}'" if start else ""))
    found = inventory.scan(home)
    names = plan.data_steps() + [step.name for step in plan.steps_of(PORTFOLIOS)]
    for families in waves():
        for partition in plan.partitions(home, found, families):
            for name in plan.out_of_date(home, partition, found, names):
                execution.refresh(home, all_steps()[name], partition.key)
    return home


def slope(equation: Equation, term: terms.Term, low: float, high: float) -> float:
    return np.diff(equation.effect(term, np.array([low, high])))[0] / (high - low)


def main() -> None:
    for seed, vintages, start in CASES:
        with tempfile.TemporaryDirectory() as folder:
            home = build(Path(folder), seed, vintages, start)
            backtest = home.result("loss_backtest", "agency", Backtest)
            model = home.result("loss_model", "agency", LossModel)
        slips = model.moves[states.CURRENT][states.WORSENS]
        per_stress = planted.SLIP_PER_STRESS
        recovered = {
            "unemployment": slope(slips, terms.UNEMPLOYMENT, 5, 12) * planted.UNEMPLOYMENT_PER_STRESS / per_stress,
            "current LTV": slope(slips, terms.CURRENT_LTV, 80, 140) * planted.LTV_PER_STRESS / per_stress,
            "score": -slope(slips, terms.SCORE, 640, 780) * planted.SCORE_PER_RISK,
            "LTV in severity": slope(model.severity, terms.CURRENT_LTV, 60, 120) / planted.SEVERITY_PER_LTV,
        }
        print(f"Vintages {vintages}: {backtest or 'No back-test.'}")
        print(
            "  Fitted over planted:", ", ".join(f"{name} {ratio:.2f}" for name, ratio in recovered.items()), flush=True
        )


if __name__ == "__main__":
    main()
