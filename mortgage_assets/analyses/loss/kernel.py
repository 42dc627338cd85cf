"""Roll each loan's state probabilities forward to maturity. This loop is all of a projection's arithmetic."""

from typing import NamedTuple

import numpy as np

from mortgage_assets.analyses.loss.drivers import BURNOUT_FROM_AGE
from mortgage_assets.analyses.loss.states import (
    IMPROVES,
    LIQUIDATES,
    MOVE_COUNT,
    OPEN_COUNT,
    PREPAYS,
    STRESS_MONTHS,
    WORSENS,
)
from mortgage_assets.compiled import compiled

EQUATION_COUNT = OPEN_COUNT * MOVE_COUNT
MOST_SEVERITY = 1.5
"""Expenses and interest can take a loss above the balance. Expected severity is held between 0 and this."""

# Drivers are rounded to these steps, so that their effects can be looked up.
LTV_STEP = 0.25
RATE_STEP = 0.025
LOWEST_INCENTIVE = -3.0

MONTHLY = (
    *("balance_usd", "default_usd", "prepaid_usd", "scheduled_principal_usd", "closing_balance_usd"),
    *("loss_usd", "discounted_loss_usd", "open_loans", "defaulted_loans", "prepaid_loans", "matured_loans"),
)
OPENING, DEFAULT, PREPAID, PRINCIPAL, CLOSING, LOSS, DISCOUNTED, N_OPEN, N_DEFAULTED, N_PREPAID, N_MATURED = range(11)
BY_LOAN = (
    *("default_probability", "prepayment_probability", "default_usd", "loss_usd", "discounted_loss_usd"),
    *("nine_quarter_loss_usd", "discounted_nine_quarter_loss_usd"),
)
LIFE_PD, LIFE_PREPAID, LIFE_DEFAULT, LIFE_LOSS, LIFE_DISCOUNTED, STRESS_LOSS, STRESS_DISCOUNTED = range(7)


class Loans(NamedTuple):
    """Loans at the as-of month."""

    status: np.ndarray
    balance: np.ndarray
    rate_pct: np.ndarray
    months_left: np.ndarray
    area: np.ndarray
    current_ltv: np.ndarray
    age: np.ndarray
    burnout: np.ndarray
    refinance_below_pct: np.ndarray
    odds: np.ndarray
    """By loan and equation, the odds of the move from all that never changes."""
    severity: np.ndarray
    """The same part of severity."""


class Effects(NamedTuple):
    """By a driver's step and equation, the factor by which the driver multiplies the odds."""

    ltv: np.ndarray
    unemployment: np.ndarray
    incentive: np.ndarray
    age: np.ndarray
    burnout: np.ndarray
    ltv_on_severity: np.ndarray
    """By step, what current LTV adds to severity."""
    destinations: np.ndarray


@compiled(inline="always")
def _row(steps: float, rows: int) -> int:
    """The nearest row of a table of effects."""
    return int(min(max(steps + 0.5, 0.0), rows - 1.0))


@compiled(error_model="numpy", fastmath={"contract", "reassoc", "nsz"})
def roll_forward(
    loans: Loans, effects: Effects, prices: np.ndarray, unemployment: np.ndarray, mortgage_rate: np.ndarray, months: int
) -> tuple[np.ndarray, np.ndarray]:
    """Project loans through an outlook's arrays for at most some months.

    Returns:
        Sums by month, with the columns of `MONTHLY`, and sums by loan, with those of `BY_LOAN`.
    """
    by_ltv, by_jobs, by_incentive, by_age, by_burnout, ltv_on_severity, destinations = effects
    monthly = np.zeros((months, len(MONTHLY)))
    by_loan = np.zeros((len(loans.balance), len(BY_LOAN)))
    chance = np.empty(EQUATION_COUNT)
    now = np.empty(OPEN_COUNT)
    worsens = np.empty(OPEN_COUNT)
    improves = np.empty(OPEN_COUNT)
    for loan in range(len(loans.balance)):
        area = loans.area[loan]
        balance = loans.balance[loan]
        term = loans.months_left[loan]
        interest = loans.rate_pct[loan] / 1200
        payment = balance * interest / -np.expm1(-term * np.log1p(interest)) if interest > 0 else balance / term
        ltv_per_dollar = loans.current_ltv[loan] / balance
        burnout = loans.burnout[loan]
        first_age = loans.age[loan]
        note_rate = loans.rate_pct[loan]
        refinance_below = loans.refinance_below_pct[loan]
        lasting_odds = loans.odds[loan]
        lasting_severity = loans.severity[loan]
        discount = 1.0
        is_open = 1.0
        now[:] = 0
        now[loans.status[loan]] = 1
        for month in range(min(term, months)):
            # The drivers at the start of the month.
            age = first_age + month
            if month > 0 and age >= BURNOUT_FROM_AGE and mortgage_rate[month] < refinance_below:
                burnout += 1
            incentive = note_rate - mortgage_rate[month]
            ltv_row = _row(balance * ltv_per_dollar / prices[area, month] * (1 / LTV_STEP), len(by_ltv))
            job_row = _row(unemployment[area, month] * (1 / RATE_STEP), len(by_jobs))
            incentive_row = _row((incentive - LOWEST_INCENTIVE) * (1 / RATE_STEP), len(by_incentive))
            age_row = _row(age, len(by_age))
            burnout_row = _row(burnout, len(by_burnout))
            for equation in range(len(chance)):
                odds = (
                    lasting_odds[equation]
                    * by_ltv[ltv_row, equation]
                    * by_jobs[job_row, equation]
                    * by_incentive[incentive_row, equation]
                    * by_age[age_row, equation]
                    * by_burnout[burnout_row, equation]
                )
                chance[equation] = odds / (1 + odds)

            # Each state's probability is shared among the moves, in their order.
            liquidated = 0.0
            prepaid = 0.0
            for state in range(OPEN_COUNT):
                first = state * MOVE_COUNT
                liquidates = now[state] * chance[first + LIQUIDATES]
                rest = now[state] - liquidates
                prepays = rest * chance[first + PREPAYS]
                rest -= prepays
                worsens[state] = rest * chance[first + WORSENS]
                rest -= worsens[state]
                improves[state] = rest * chance[first + IMPROVES]
                now[state] = rest - improves[state]
                liquidated += liquidates
                prepaid += prepays
            stays_open = 0.0
            for state in range(OPEN_COUNT):
                arrives = now[state]
                for origin in range(OPEN_COUNT):
                    moved = worsens[origin] if origin < state else improves[origin]
                    arrives += moved * destinations[origin, state]
                now[state] = arrives
                stays_open += arrives

            is_last = month == term - 1
            next_balance = 0.0 if is_last else balance * (1 + interest) - payment
            severity = min(max(lasting_severity + ltv_on_severity[ltv_row], 0.0), MOST_SEVERITY)
            loss = liquidated * balance * severity
            discount /= 1 + interest

            monthly[month, OPENING] += is_open * balance
            monthly[month, DEFAULT] += liquidated * balance
            monthly[month, PREPAID] += prepaid * balance
            monthly[month, PRINCIPAL] += stays_open * (balance - next_balance)
            monthly[month, CLOSING] += stays_open * next_balance
            monthly[month, LOSS] += loss
            monthly[month, DISCOUNTED] += loss * discount
            monthly[month, N_DEFAULTED] += liquidated
            monthly[month, N_PREPAID] += prepaid
            monthly[month, N_MATURED if is_last else N_OPEN] += stays_open
            by_loan[loan, LIFE_PD] += liquidated
            by_loan[loan, LIFE_PREPAID] += prepaid
            by_loan[loan, LIFE_DEFAULT] += liquidated * balance
            by_loan[loan, LIFE_LOSS] += loss
            by_loan[loan, LIFE_DISCOUNTED] += loss * discount
            if month < STRESS_MONTHS:
                by_loan[loan, STRESS_LOSS] += loss
                by_loan[loan, STRESS_DISCOUNTED] += loss * discount
            balance = next_balance
            is_open = stays_open
    return monthly, by_loan
