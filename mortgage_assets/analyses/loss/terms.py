"""What each equation of the loss model depends on, and in which direction."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss.states import CURRENT, IMPROVES, LATE_180, LIQUIDATES, PREPAYS, WORSENS
from mortgage_assets.sources.economy.history import AREAS
from mortgage_assets.stats.splines import ramps


@dataclass(frozen=True)
class Term:
    """A linear spline in one driver."""

    name: str
    """The column that `drivers.with_drivers` gives it."""
    label: str
    knots: tuple[float, ...]
    unit: float = 1
    """Slopes are per this much of the driver, so that one prior suits all terms."""
    carries_on: bool = False
    """Where data runs out it keeps about its last slope, as a stress driver must. Other terms go flat there."""

    def columns(self, values: np.ndarray) -> np.ndarray:
        if self is STATE:
            return np.eye(len(AREAS))[np.asarray(values, int)]
        return ramps(values, self.knots) / self.unit

    @property
    def width(self) -> int:
        return len(AREAS) if self is STATE else len(self.knots) - 1


CURRENT_LTV = Term("current_ltv_pct", "Current LTV", (20, 40, 60, 80, 90, 100, 120, 150, 200), 20, carries_on=True)
UNEMPLOYMENT = Term("unemployment_pct", "State unemployment rate", (3, 5, 7, 9, 12, 15), 2, carries_on=True)
INCENTIVE = Term("incentive_pct", "Rate incentive", (-3, -1.5, -0.5, 0, 0.5, 1, 1.5, 2, 3), 0.5)
AGE = Term("age_months", "Loan age in months", (0, 3, 6, 12, 24, 48, 84, 120, 180), 6)
BURNOUT = Term("burnout_months", "Months in which refinancing paid", (0, 12, 36, 72), 24)
MONTHLY_TERMS = (CURRENT_LTV, UNEMPLOYMENT, INCENTIVE, AGE, BURNOUT)

SCORE = Term("credit_score", "Credit score", (540, 620, 660, 700, 740, 780, 830), 50, carries_on=True)
CLTV = Term("cltv_pct", "Original CLTV", (30, 60, 80, 105), 20)
DTI = Term("dti_pct", "DTI", (10, 30, 43, 65), 15)
SPREAD = Term("spread_pct", "Spread at origination", (-1, 0, 1, 2), 1)
SIZE = Term("original_balance_usd", "Original balance", (25e3, 75e3, 150e3, 300e3, 700e3), 100e3)
INSURANCE = Term("insurance_pct", "Mortgage insurance coverage", (0, 12, 35), 12)
FLAGS = tuple(
    Term(name, label, (0, 1))
    for name, label in {
        "is_cash_out": "Cash-out refinance",
        "is_investment": "Investment property",
        "is_short_term": "Term of 20 years or less",
        # Underwriting changed in ways that no field records.
        "is_before_2005": "Originated before 2005",
        "is_2005_to_2008": "Originated from 2005 to 2008",
        "is_after_2008": "Originated after 2008",
    }.items()
)
STATE = Term("area", "State", ())
ORIGINATION_TERMS = (SCORE, CLTV, DTI, SPREAD, SIZE, *FLAGS)
LOAN_TERMS = (*ORIGINATION_TERMS, INSURANCE, STATE)
TERMS = {term.name: term for term in (*MONTHLY_TERMS, *LOAN_TERMS)}

Signs = dict[Term, int]
"""An equation's terms: 1 if it may only rise with the driver, -1 if it may only fall, and 0 if it is free."""
SEVERITY_SIGNS: Signs = {CURRENT_LTV: 1, INSURANCE: -1, SIZE: 0, TERMS["is_investment"]: 0, STATE: 0}


def signs_of(state: int, move: int) -> Signs:
    """The terms of one move's equation.

    Lower house prices and higher unemployment can only make a loan likelier to fall behind, and less likely to catch
    up or prepay. How soon a foreclosure ends is left to the state's process alone: if a bad economy hastened sales,
    they could come before prices had fallen, and a worse scenario would show a lower loss.
    """
    if move == LIQUIDATES or state > LATE_180 or (state == LATE_180 and move == WORSENS):
        return {STATE: 0} if state >= LATE_180 else {}
    stress = 1 if move == WORSENS else -1
    signs = dict.fromkeys((AGE, *ORIGINATION_TERMS), 0) | {CURRENT_LTV: stress, UNEMPLOYMENT: stress}
    if move == PREPAYS:
        signs[INCENTIVE] = 1
    if state == CURRENT and move == PREPAYS:
        signs[BURNOUT] = -1
    if state == CURRENT and move == WORSENS:
        signs |= {SCORE: -1, CLTV: 1, DTI: 1}
    return {} if state == CURRENT and move == IMPROVES else signs


def design(rows: pd.DataFrame, terms: list[Term], usual: dict[str, float]) -> np.ndarray:
    """An intercept, then each term's columns. An unknown value counts as the usual one."""
    parts = [term.columns(rows[term.name].fillna(usual.get(term.name, 0)).to_numpy()) for term in terms]
    return np.vstack([np.ones(len(rows)), *(part.T for part in parts)]).T
