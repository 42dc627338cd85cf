"""The loss projection against vectorized NumPy doing the same sums, and its memory on a million loans."""

import sys
import time

import numpy as np
import pandas as pd
from measure import measure

from mortgage_assets.analyses.loss import kernel, states, terms
from mortgage_assets.analyses.loss.drivers import BURNOUT_FROM_AGE
from mortgage_assets.analyses.loss.model import Equation, LossModel
from mortgage_assets.analyses.loss.outlook import Outlook
from mortgage_assets.analyses.loss.projection import effect_tables, loan_arrays, project
from mortgage_assets.sources.economy.history import AREAS
from mortgage_assets.warehouse import machine

MONTHS = 360


def invented_case(count: int) -> tuple[pd.DataFrame, LossModel, Outlook]:
    """Loans that all have 360 months left, and a model with every equation and term that a fitted one can have."""
    rng = np.random.default_rng(0)
    loans = pd.DataFrame(
        {name: rng.uniform(term.knots[0], term.knots[-1], count) for name, term in terms.TERMS.items() if term.knots}
    ).assign(
        area=rng.integers(0, len(AREAS), count),
        status=rng.choice(states.OPEN_COUNT, count, p=[0.95] + [0.01] * 5),
        balance_usd=rng.uniform(50e3, 600e3, count),
        rate_pct=rng.uniform(3, 8, count),
        current_ltv_pct=rng.uniform(30, 100, count),
        months_left=MONTHS,
        refinance_below_pct=rng.uniform(3, 7, count),
    )

    def equation(intercept: float, signs: terms.Signs) -> Equation:
        slopes = {term.name: (0.03 * (sign or 1) * rng.random(term.width)).tolist() for term, sign in signs.items()}
        return Equation(intercept, slopes)

    intercepts = [[-12, -5, -6, None], *[[-6, -5, -1.5, -1]] * 3, [-3.5, -6, -3.5, -3], [-1.5, None, None, None]]
    moves = [
        [None if level is None else equation(level, terms.signs_of(state, move)) for move, level in enumerate(levels)]
        for state, levels in enumerate(intercepts)
    ]
    destinations = np.eye(states.OPEN_COUNT, k=1)
    destinations[1:, states.CURRENT] = 1
    years = np.arange(MONTHS) / 12
    slump = rng.uniform(0.5, 1.5, (len(AREAS), 1)) * years * np.exp(-years / 2)
    outlook = Outlook(np.exp(0.03 * years - 0.5 * slump), 4.5 + 7 * slump, 5 + np.cos(years))
    return loans, LossModel(moves, destinations.tolist(), equation(0.3, terms.SEVERITY_SIGNS)), outlook


def with_numpy(frame: pd.DataFrame, model: LossModel, outlook: Outlook) -> tuple[np.ndarray, np.ndarray]:
    """A loop over months, with every loan at once. It has the product's lookup tables, so it needs no exp either."""
    loans = loan_arrays(frame, model)
    effects = effect_tables(model)

    def look_up(table: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return table.take((steps + 0.5).astype(int), axis=0, mode="clip")

    now = np.eye(states.OPEN_COUNT)[loans.status]
    balance = loans.balance
    interest = loans.rate_pct / 1200
    payment = balance * interest / -np.expm1(-MONTHS * np.log1p(interest))
    ltv_per_dollar = loans.current_ltv / balance
    burnout = loans.burnout.copy()
    discount = np.ones(len(balance))
    monthly = np.zeros((MONTHS, 4))
    by_loan = np.zeros((2, len(balance)))
    for month in range(MONTHS):
        age = loans.age + month
        rate = outlook.mortgage_rate[month]
        burnout += (month > 0) & (age >= BURNOUT_FROM_AGE) & (rate < loans.refinance_below_pct)
        ltv_steps = balance * ltv_per_dollar / outlook.prices[loans.area, month] / kernel.LTV_STEP
        odds = loans.odds * look_up(effects.ltv, ltv_steps)
        odds *= look_up(effects.unemployment, outlook.unemployment[loans.area, month] / kernel.RATE_STEP)
        odds *= look_up(effects.incentive, (loans.rate_pct - rate - kernel.LOWEST_INCENTIVE) / kernel.RATE_STEP)
        odds *= look_up(effects.age, age)
        odds *= look_up(effects.burnout, burnout)
        odds /= 1 + odds
        chance = odds.reshape(-1, states.OPEN_COUNT, states.MOVE_COUNT)
        opening = now.sum(axis=1) @ balance
        moved = []
        for move in range(states.MOVE_COUNT):
            moved.append(now * chance[:, :, move])
            now -= moved[-1]
        now += moved[states.WORSENS] @ np.triu(effects.destinations)
        now += moved[states.IMPROVES] @ np.tril(effects.destinations)
        default = moved[states.LIQUIDATES].sum(axis=1) * balance
        loss = default * np.clip(loans.severity + look_up(effects.ltv_on_severity, ltv_steps), 0, kernel.MOST_SEVERITY)
        discount /= 1 + interest
        monthly[month] = opening, default.sum(), moved[states.PREPAYS].sum(axis=1) @ balance, loss.sum()
        by_loan += loss, loss * discount
        balance = balance * (1 + interest) - payment
    return monthly, by_loan.T


def main() -> None:
    if sys.argv[1:] == ["million"]:
        project(*invented_case(1_000_000))
        return
    project(*invented_case(10))  # Compile, or load what was compiled.
    case = invented_case(100_000)
    started = time.perf_counter()
    ours = project(*case)
    our_seconds = time.perf_counter() - started
    started = time.perf_counter()
    monthly, by_loan = with_numpy(*case)
    numpy_seconds = time.perf_counter() - started
    np.testing.assert_allclose(ours.monthly[["balance_usd", "default_usd", "prepaid_usd", "loss_usd"]], monthly, 1e-6)
    np.testing.assert_allclose(ours.by_loan[["loss_usd", "discounted_loss_usd"]], by_loan, 1e-4)
    print(
        f"Loss projection, 100,000 loans by {MONTHS} months, {machine.threads()} threads: {our_seconds:.2f} s against "
        f"{numpy_seconds:.2f} s for NumPy, {numpy_seconds / our_seconds:.1f} times as fast, with equal results"
    )
    seconds, gigabytes, _ = measure([sys.executable, __file__, "million"])
    print(f"Loss projection, 1,000,000 loans by {MONTHS} months: {seconds:.1f} s and {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
