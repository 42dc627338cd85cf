"""Invented loans that move month by month through the simulated economy's housing crisis, and a pandemic."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.sources.simulate import economy

STATES = economy.STATES
REO = -1

# The planted drivers. Stress is 1 at this much extra unemployment, or at this much current LTV above 80.
UNEMPLOYMENT_PER_STRESS = 6
LTV_PER_STRESS = 65
MOST_STRESS = 2.5
SLIP_PER_STRESS = 0.9
"""The log-odds of missing a payment."""
SCORE_PER_RISK = 62
SEVERITY_PER_LTV = 0.006

_ROLL_RATES = np.array([0, 0.145, 0.36, 0.60, 0.72, 0.86])
"""By months late, the share that falls a month further behind."""
_CURE_RATES = np.array([0, 0.42, 0.27, 0.22, 0.17, 0.045])
_LOOSENESS = {
    2002: 0.3,
    2005: 0.7,
    2007: 1.0,
    2008: 0.65,
    2009: -0.35,
    2012: -0.2,
    2016: 0.0,
    2019: 0.0,
    2020: -0.3,
    2022: 0.15,
}


def originate(rng: np.random.Generator, vintage: int, quarter: int, size: int) -> pd.DataFrame:
    """Months are counted from January of year 0. `risk` is the hidden log-odds of falling behind."""
    loose = float(economy.along(_LOOSENESS, vintage))
    score = np.clip(np.round(830 - rng.gamma(3.2, 25 + 8 * loose, size)), 520, 850)
    purpose = rng.choice(3, size, p=[0.45, 0.26, 0.29])
    ltv = np.clip(np.round(rng.normal(np.where(purpose == 0, 82, 67), 15)), 15, 97)
    ltv = np.where(rng.random(size) < 0.18, 80, ltv)
    cltv = np.minimum(ltv + (rng.random(size) < 0.08 + 0.06 * loose) * rng.integers(5, 20, size), 105)
    dti = np.clip(np.round(rng.normal(34.8 + 2 * loose, 10, size)), 3, 65 if vintage < 2010 else 50)
    loans = pd.DataFrame({"score": score, "purpose": purpose, "ltv": ltv, "cltv": cltv, "dti": dti}).astype(int)
    loans["first"] = vintage * 12 + quarter * 3 - 1 + rng.integers(0, 3, size)
    loans["term"] = rng.choice([360, 180, 240], size, p=[0.78, 0.17, 0.05])
    loans["balance"] = (
        np.clip(rng.lognormal(np.log(120 + 7 * (vintage - 1999)), 0.5, size), 20, 1100).astype(int) * 1000
    )
    rate = economy.mortgage_rate(loans["first"].to_numpy()) + (750 - score) / 400 - 0.5 * (loans["term"] == 180)
    loans["rate"] = np.round((rate + rng.normal(0, 0.25, size)) * 8) / 8
    for name, shares in {
        "occupancy": [0.89, 0.07, 0.04],
        "property": [0.68, 0.22, 0.085, 0.01, 0.005],
        "channel": [0.55, 0.13, 0.32],
        "units": [0.975, 0.018, 0.004, 0.003],
        "borrowers": [0.46, 0.54],
    }.items():
        loans[name] = rng.choice(len(shares), size, p=shares)
    loans["state"] = rng.integers(0, len(STATES), size)
    loans["is_relief"] = (purpose == 2) & (rng.random(size) < 0.3 * (2009 <= vintage <= 2015))
    loans["risk"] = (
        (745 - score) / 62
        + (cltv - 75) / 45
        + (dti - 35) / 42
        + 0.3 * (purpose == 1)
        + 0.15 * (loans["occupancy"] == 1)
        + 0.15 * (loans["channel"] > 0)
        - 0.4 * loans["borrowers"]
        - 0.35 * (loans["term"] == 180)
        + 0.4 * loans["is_relief"]
        + 0.65 * loose
        + rng.normal(0, 0.55, size)
    )
    return loans


def _balance_after(payments: np.ndarray, principal: np.ndarray, rate: np.ndarray, term: np.ndarray) -> np.ndarray:
    growth = np.log1p(rate / 1200)
    return principal * (1 - np.expm1(growth * payments.clip(0, term)) / np.expm1(growth * term))


def _stress(unemployment: np.ndarray, current_ltv: np.ndarray) -> np.ndarray:
    from_jobs = (unemployment - economy.CALM_UNEMPLOYMENT) / UNEMPLOYMENT_PER_STRESS
    from_equity = (current_ltv - 80).clip(0) / LTV_PER_STRESS
    return np.minimum(from_jobs + from_equity, MOST_STRESS)


def _next_status(
    was: np.ndarray, age: np.ndarray, risk: np.ndarray, stress: np.ndarray, draw: np.ndarray
) -> np.ndarray:
    """Months late after one more month without relief."""
    stage = was.clip(0, 5)
    slip = expit(-6.6 + risk + SLIP_PER_STRESS * stress) * np.clip(age / 14, 0, 1)
    roll = _ROLL_RATES[stage] + 0.075 * stress * (stage < 5) + 0.012 * risk
    cure = _CURE_RATES[stage] * (1 - 0.3 * stress)
    falls_behind = draw < np.where(was == 0, slip, roll)
    return np.select([was == REO, falls_behind, draw > 1 - cure], [REO, was + 1, 0], was)


def _prepayment_rate(incentive: np.ndarray, age: np.ndarray, risk: np.ndarray, stress: np.ndarray) -> np.ndarray:
    wish = 0.0075 + 0.028 * expit(3.5 * (incentive - 0.9))
    return wish * np.clip(age / 8, 0, 1) * expit(1.6 - 0.6 * risk - stress)


def _hardship_rate(year: float) -> float:
    """The monthly share of loans that enter pandemic forbearance."""
    if 2020.2 < year < 2020.5:
        return 0.0105
    return 0.0012 if 2020.5 <= year < 2021.2 else 0.0


def perform(rng: np.random.Generator, loans: pd.DataFrame, cutoff: int) -> dict[str, np.ndarray]:
    """Every loan's rows up to the cut-off month, ordered by loan and month."""
    first, term, risk, rate, principal, ltv, state = (
        loans[name].to_numpy() for name in ("first", "term", "risk", "rate", "balance", "ltv", "state")
    )
    value_per_index_point = principal / (ltv / 100) / economy.house_prices(state, first - 2)
    late, forbearance_ends, modified_in = np.zeros((3, len(loans)), np.int64)
    balance = principal.astype(float)
    is_open = np.ones(len(loans), bool)
    months = []
    for month in range(first.min() - 1, cutoff + 1):
        if not is_open.any():
            break
        i = np.flatnonzero(is_open & (first - 1 <= month))
        year = month / 12
        age = month - first[i] + 1
        was = late[i]
        move, event, way_out = rng.random((3, len(i)))
        current_ltv = 100 * balance[i] / (value_per_index_point[i] * economy.house_prices(state[i], month - 1))
        stress = _stress(economy.unemployment(state[i], month - 1), current_ltv)

        starts = (event < _hardship_rate(year) * np.exp(0.55 * risk[i])) & (was >= 0) & (was < 3) & (age > 0)
        forbearance_ends[i[starts]] = month + rng.integers(3, 16, starts.sum())
        is_forborne = month < forbearance_ends[i]
        is_deferred = (month == forbearance_ends[i]) & (way_out < 0.93)
        unrelieved = _next_status(was, age, risk[i], stress, move)
        now = np.select([was == REO, is_forborne, is_deferred], [REO, was + 1, 0], unrelieved)
        is_modified = (was >= 4) & (now == 0) & ~is_deferred & (way_out < 0.55)
        modified_in[i[is_modified]] = month

        speed = _prepayment_rate(rate[i] - economy.mortgage_rate(month), age, risk[i], stress)
        is_lost = (now >= 7) & ~is_forborne & (event < 0.055)
        exit_code = np.select(
            [
                (now == 0) & ((event > 1 - speed) | (age >= term[i])),
                (was == REO) & (event < 0.17),
                is_lost & (way_out < 0.45),
                (age > 0) & (way_out > 0.99994),
                (modified_in[i] > 0) & (now == 0) & (year > 2016) & (way_out < 0.006),
            ],
            [1, 9, np.select([way_out < 0.25, way_out < 0.4], [3, 2], 15), 96, 16],
        )
        now = np.where(is_lost & (exit_code == 0), REO, now)
        late[i] = now
        is_open[i[exit_code > 0]] = False
        owed = _balance_after(age - now, principal[i], rate[i], term[i]).round(2)
        balance[i] = np.where(now == REO, balance[i], owed)
        months.append(
            {
                "loan": i,
                "month": np.full(len(i), month),
                "age": age,
                "late": now,
                "exit": exit_code,
                "modified_in": modified_in[i],
                "is_forborne": is_forborne,
                "is_deferred": is_deferred,
                "balance": balance[i],
                "severity": _severity(current_ltv, ltv[i], principal[i]),
            }
        )
    order = np.argsort(np.concatenate([rows["loan"] for rows in months]).astype(np.uint16), kind="stable")
    return {name: np.concatenate([rows[name] for rows in months])[order] for name in months[0]}


def _severity(current_ltv: np.ndarray, original_ltv: np.ndarray, principal: np.ndarray) -> np.ndarray:
    """The expected loss on a dollar of balance. Insurance lowers it, and fixed costs weigh on small loans."""
    insurance = np.where(original_ltv > 80, 0.08, 0)
    return 0.40 + SEVERITY_PER_LTV * (current_ltv.clip(30, 140) - 70) - insurance - 0.08 * np.log(principal / 180_000)
