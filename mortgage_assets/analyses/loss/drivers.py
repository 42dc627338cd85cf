"""What was known about a loan at the end of a month. The same code serves fitting and projection."""

import numpy as np
import pandas as pd

from mortgage_assets.sources.economy.history import AREAS, History, to_months

PRICE_LAG_MONTHS = 2
"""A month's index is interpolated toward its quarter's end, up to two months on. The lag keeps that in the past."""
MONTHS_TO_FIRST_PAYMENT = 2
"""A loan that closes in January first pays in March."""
BURNOUT_FALL_PCT = 0.5
BURNOUT_FROM_AGE = 6
"""FHFA counts the months from this age in which rates were that much below their level at origination."""
SHORT_TERM_MONTHS = 240


def scheduled_balance(
    principal: np.ndarray, rate_pct: np.ndarray, term: np.ndarray, payments: np.ndarray
) -> np.ndarray:
    """The balance of a level-payment loan after some payments."""
    growth = np.log1p(np.maximum(rate_pct, 1e-9) / 1200)
    return principal * (1 - np.expm1(growth * np.clip(payments, 0, term)) / np.expm1(growth * term))


def current_ltv(loans: pd.DataFrame, history: History, lag_months: int = 0) -> np.ndarray:
    """The balance over the original value, moved with the index of the ZIP code, else the state, else the nation."""
    areas = pd.Index(history.price_areas)
    area = areas.get_indexer(loans["postal_prefix"])
    area = np.where(area >= 0, area, areas.get_indexer(loans["state"]).clip(0))
    now = to_months(loans["month"]) - lag_months
    then = (_origination_months(loans) - lag_months).clip(0, now)
    original_value = loans["original_balance_usd"].to_numpy(float) / (loans["ltv_pct"].to_numpy(float) / 100)
    value = original_value * history.house_prices[area, now] / history.house_prices[area, then]
    indexed = 100 * loans["balance_usd"] / value
    return np.asarray(loans["reported_ltv_pct"].fillna(indexed) if "reported_ltv_pct" in loans else indexed)


def _origination_months(loans: pd.DataFrame) -> np.ndarray:
    return to_months(loans["first_payment_month"]) - MONTHS_TO_FIRST_PAYMENT


def _burnout(rates: np.ndarray) -> np.ndarray:
    """By month of origination and month, the months so far in which refinancing paid."""
    months = np.arange(len(rates))
    ages = months - (months[:, None] + MONTHS_TO_FIRST_PAYMENT) + 1
    paid = (rates < rates[:, None] - BURNOUT_FALL_PCT) & (ages >= BURNOUT_FROM_AGE)
    return paid.cumsum(axis=1)


def with_drivers(loans: pd.DataFrame, history: History) -> pd.DataFrame:
    """Loans in some month, as `tables.LOAN_COLUMNS` has them, with a column for every term of the model."""
    month = to_months(loans["month"])
    originated = _origination_months(loans).clip(0, month)
    area = pd.Index(AREAS).get_indexer(loans["state"]).clip(0)
    market_then = history.mortgage_rate[originated]
    return loans.assign(
        area=area,
        current_ltv_pct=current_ltv(loans, history, PRICE_LAG_MONTHS),
        unemployment_pct=history.unemployment[area, month],
        incentive_pct=loans["rate_pct"] - history.mortgage_rate[month],
        age_months=(month - to_months(loans["first_payment_month"]) + 1).clip(0),
        burnout_months=_burnout(history.mortgage_rate)[originated, month],
        refinance_below_pct=market_then - BURNOUT_FALL_PCT,
        spread_pct=loans["original_rate_pct"] - market_then,
        cltv_pct=np.fmax(loans["cltv_pct"], loans["ltv_pct"]),
        is_short_term=(loans["term_months"] <= SHORT_TERM_MONTHS).astype(float),
        is_before_2005=(loans["vintage"] < 2005).astype(float),
        is_2005_to_2008=loans["vintage"].between(2005, 2008).astype(float),
        is_after_2008=(loans["vintage"] > 2008).astype(float),
    )
