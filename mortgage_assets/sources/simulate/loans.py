"""Invented loans that move month by month through a housing crisis and a pandemic."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.sources.places import REGION_OF_STATE

STATES = [state for state, region in REGION_OF_STATE.items() if region != "Territories"]
REO = -1
_RATES = {1999: 7.4, 2000.5: 8.1, 2003.5: 5.6, 2006.5: 6.5, 2008.7: 6.1, 2009.3: 4.9, 2012.9: 3.5, 2014: 4.4,
          2016.6: 3.7, 2018.9: 4.9, 2021: 2.8, 2022: 3.3, 2022.9: 6.7, 2026: 6.4}  # fmt: skip
_STRESS = {2006.5: 0.1, 2008.9: 0.85, 2009.8: 1.15, 2011.5: 0.9, 2014: 0.3, 2017: 0.0}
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
_SEVERITY = {2003: 0.25, 2007: 0.40, 2010: 0.56, 2013: 0.55, 2017: 0.35, 2020: 0.22}


def _at(curve: dict, year: float | np.ndarray) -> np.ndarray:
    return np.interp(year, list(curve), list(curve.values()))


def originate(rng: np.random.Generator, vintage: int, quarter: int, size: int) -> pd.DataFrame:
    """Months are counted from January of year 0. `risk` is the hidden log-odds of falling behind."""
    loose = float(_at(_LOOSENESS, vintage))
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
    rate = _at(_RATES, loans["first"].to_numpy() / 12) + (750 - score) / 400 - 0.5 * (loans["term"] == 180)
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


def perform(rng: np.random.Generator, loans: pd.DataFrame, cutoff: int) -> dict[str, np.ndarray]:
    """Every loan's rows up to the cut-off month, ordered by loan and month."""
    first, term, risk, rate, principal = (loans[c].to_numpy() for c in ("first", "term", "risk", "rate", "balance"))
    late, forbearance_ends, modified_in = np.zeros((3, len(loans)), np.int64)
    is_open, months = np.ones(len(loans), bool), []
    for month in range(first.min() - 1, cutoff + 1):
        if not is_open.any():
            break
        i = np.flatnonzero(is_open & (first - 1 <= month))
        year, age, was = month / 12, month - first[i] + 1, late[i]
        stress, (move, event, way_out) = float(_at(_STRESS, year)), rng.random((3, len(i)))
        hardship = 0.0105 if 2020.2 < year < 2020.5 else 0.0012 * (2020.5 <= year < 2021.2)
        starts = (event < hardship * np.exp(0.55 * risk[i])) & (was >= 0) & (was < 3) & (age > 0)
        forbearance_ends[i[starts]] = month + rng.integers(3, 16, starts.sum())
        is_forborne, is_deferred = month < forbearance_ends[i], (month == forbearance_ends[i]) & (way_out < 0.93)
        slip = expit(-6.55 + risk[i] + 0.9 * stress) * np.clip(age / 14, 0, 1)
        stage = was.clip(0, 5)
        roll = np.array([0, 0.145, 0.36, 0.60, 0.72, 0.86])[stage] + 0.075 * stress * (stage < 5) + 0.012 * risk[i]
        cure = np.array([0, 0.42, 0.27, 0.22, 0.17, 0.045])[stage] * (1 - 0.3 * stress)
        now = np.where(move < np.where(was == 0, slip, roll), was + 1, np.where(move > 1 - cure, 0, was))
        now = np.where(was == REO, REO, np.where(is_forborne, was + 1, np.where(is_deferred, 0, now)))
        is_modified = (was >= 4) & (now == 0) & ~is_deferred & (way_out < 0.55)
        modified_in[i[is_modified]] = month
        incentive = rate[i] - _at(_RATES, year)
        speed = (
            (0.0075 + 0.028 * expit(3.5 * (incentive - 0.9)))
            * np.clip(age / 8, 0, 1)
            * expit(1.6 - 0.6 * risk[i] - stress)
        )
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
        late[i] = now = np.where(is_lost & (exit_code == 0), REO, now)
        is_open[i[exit_code > 0]] = False
        months.append((i, np.full(len(i), month), now, exit_code, modified_in[i], is_forborne, is_deferred))
    names = ("loan", "month", "late", "exit", "modified_in", "is_forborne", "is_deferred")
    rows = dict(zip(names, map(np.concatenate, zip(*months, strict=True)), strict=True))
    order = np.argsort(rows["loan"].astype(np.uint16), kind="stable")
    rows = {name: column[order] for name, column in rows.items()}
    i = rows["loan"]
    rows["age"] = rows["month"] - first[i] + 1
    growth = np.log1p(rate[i] / 1200)
    paid = (rows["age"] - rows["late"].clip(0)).clip(0, term[i])
    rows["balance"] = np.round(principal[i] * (1 - np.expm1(growth * paid) / np.expm1(growth * term[i])), 2)
    rows["severity"] = _at(_SEVERITY, rows["month"] / 12) + (loans["ltv"].to_numpy()[i] - 78) / 400
    return rows
