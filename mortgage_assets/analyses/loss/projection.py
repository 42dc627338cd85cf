"""Project loans under a model and an outlook."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss import kernel, terms
from mortgage_assets.analyses.loss.model import Equation, LossModel
from mortgage_assets.analyses.loss.outlook import LONGEST_TERM_MONTHS, Outlook
from mortgage_assets.warehouse import machine

LOANS_A_TASK = 4096
"""It is fixed, so that sums do not depend on the number of threads."""
RECONCILIATION_TOLERANCE = 1e-9
_NEVER = Equation(-np.inf)


@dataclass(frozen=True)
class Projection:
    monthly: pd.DataFrame
    """A row for each month ahead, with the columns of `kernel.MONTHLY`."""
    by_loan: pd.DataFrame
    """A row for each loan, with the columns of `kernel.BY_LOAN`."""


def _equations(model: LossModel) -> list[Equation]:
    return [equation or _NEVER for moves in model.moves for equation in moves]


def effect_tables(model: LossModel) -> kernel.Effects:
    """The monthly drivers' effects, at every step up to their last knots."""

    def grid(term: terms.Term, first: float, step: float) -> np.ndarray:
        return np.arange(first, term.knots[-1] + step, step)

    def factors(term: terms.Term, first: float, step: float) -> np.ndarray:
        slopes = np.column_stack([equation.coefficients(term) for equation in _equations(model)])
        return np.exp(term.columns(grid(term, first, step)) @ slopes)

    return kernel.Effects(
        ltv=factors(terms.CURRENT_LTV, 0, kernel.LTV_STEP),
        unemployment=factors(terms.UNEMPLOYMENT, 0, kernel.RATE_STEP),
        incentive=factors(terms.INCENTIVE, kernel.LOWEST_INCENTIVE, kernel.RATE_STEP),
        age=factors(terms.AGE, 0, 1),
        burnout=factors(terms.BURNOUT, 0, 1),
        ltv_on_severity=model.severity.effect(terms.CURRENT_LTV, grid(terms.CURRENT_LTV, 0, kernel.LTV_STEP)),
        destinations=np.array(model.destinations, float),
    )


def _lasting_coefficients(model: LossModel) -> np.ndarray:
    """The coefficients of what never changes about a loan: a column for each move, and a last for severity."""
    equations = [*_equations(model), model.severity]
    return np.column_stack(
        [np.concatenate([each.coefficients(term) for term in terms.LOAN_TERMS]) for each in equations]
    )


def loan_arrays(loans: pd.DataFrame, model: LossModel, coefficients: np.ndarray | None = None) -> kernel.Loans:
    """Rows of `drivers.with_drivers` as the kernel takes them."""
    if coefficients is None:
        coefficients = _lasting_coefficients(model)
    sums = terms.design(loans, list(terms.LOAN_TERMS), model.usual)[:, 1:] @ coefficients
    sums += [equation.intercept for equation in (*_equations(model), model.severity)]

    def column(name: str, kind: type) -> np.ndarray:
        return np.array(loans[name].fillna(model.usual.get(name, 0)), kind)

    return kernel.Loans(
        status=column("status", np.int64),
        balance=column("balance_usd", float),
        rate_pct=column("rate_pct", float),
        months_left=column("months_left", np.int64).clip(1, LONGEST_TERM_MONTHS),
        area=column("area", np.int64),
        current_ltv=column("current_ltv_pct", float),
        age=column("age_months", np.int64),
        burnout=column("burnout_months", np.int64),
        refinance_below_pct=column("refinance_below_pct", float),
        odds=np.exp(sums[:, :-1]),
        severity=sums[:, -1].copy(),
    )


def project(loans: pd.DataFrame, model: LossModel, outlook: Outlook, months: int = LONGEST_TERM_MONTHS) -> Projection:
    """Expected balances, defaults, prepayments and losses on scheduled balances.

    Args:
        loans: Open loans, from `drivers.with_drivers`.
        model: Their transitions and severity.
        outlook: The economy from their month on.
        months: Stop after this many, if the loans and the outlook last that long.
    """
    months = min(months, len(outlook.mortgage_rate))
    effects = effect_tables(model)
    coefficients = _lasting_coefficients(model)
    economy = [
        np.array(path, float, order="C") for path in (outlook.prices, outlook.unemployment, outlook.mortgage_rate)
    ]

    def task(start: int) -> tuple[np.ndarray, np.ndarray]:
        part = loan_arrays(loans.iloc[start : start + LOANS_A_TASK], model, coefficients)
        return kernel.roll_forward(part, effects, *economy, months)

    with ThreadPoolExecutor(machine.threads()) as pool:
        parts = list(pool.map(task, range(0, len(loans), LOANS_A_TASK)))
    return Projection(
        pd.DataFrame(np.sum([monthly for monthly, _ in parts], axis=0), columns=kernel.MONTHLY),
        pd.DataFrame(np.concatenate([by_loan for _, by_loan in parts]), loans.index, kernel.BY_LOAN),
    )


def reconciliation_fault(monthly: pd.DataFrame, loan_count: int, balance_usd: float) -> str:
    """What does not add up in some month; empty if everything does."""
    left = monthly["default_usd"] + monthly["prepaid_usd"] + monthly["scheduled_principal_usd"]
    ended = monthly[["defaulted_loans", "prepaid_loans", "matured_loans"]].sum(axis=1).cumsum()
    opening = monthly["closing_balance_usd"].shift(fill_value=balance_usd)
    errors = {
        "the flows do not lead from the opening to the closing balance": (
            (monthly["balance_usd"] - left - monthly["closing_balance_usd"]) / balance_usd
        ),
        "the opening balance is not the last closing balance": (monthly["balance_usd"] - opening) / balance_usd,
        "the probabilities do not add up to 1": (monthly["open_loans"] + ended) / loan_count - 1,
    }
    for fault, error in errors.items():
        is_wrong = ~(error.abs() <= RECONCILIATION_TOLERANCE)
        if is_wrong.any():
            return f"{fault} in month {int(is_wrong.to_numpy().argmax()) + 1}"
    return ""
