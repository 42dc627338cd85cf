"""An invented economy with a housing crisis, which drives the simulated loans. Its files say SIMULATED on every row."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.sources.economy.layouts import SIMULATED
from mortgage_assets.sources.economy.tables import HOUSE_PRICES, MORTGAGE_RATE, NATION, UNEMPLOYMENT
from mortgage_assets.sources.places import REGION_OF_STATE
from mortgage_assets.sources.simulate.writing import refuse_to_overwrite
from mortgage_assets.warehouse.storage import write_atomically

STATES = [state for state, region in REGION_OF_STATE.items() if region != "Territories"]
FIRST_MONTH = 1998 * 12
"""Months are counted from January of year 0."""
LAST_MONTH = 2026 * 12 + 5
CALM_UNEMPLOYMENT = 4.5
_RATES = {1999: 7.4, 2000.5: 8.1, 2003.5: 5.6, 2006.5: 6.5, 2008.7: 6.1, 2009.3: 4.9, 2012.9: 3.5, 2014: 4.4,
          2016.6: 3.7, 2018.9: 4.9, 2021: 2.8, 2022: 3.3, 2022.9: 6.7, 2026: 6.4}  # fmt: skip
_EXTRA_UNEMPLOYMENT = {2006.5: 0.5, 2008.9: 4.6, 2009.8: 5.5, 2011.5: 4.0, 2014: 1.5, 2017: 0.0}
_PRICE_BUBBLE = {2002: 0.0, 2006.5: 0.22, 2009.3: -0.13, 2012: -0.27, 2016: -0.15, 2020: -0.08, 2022.5: 0.08}
"""The logarithm of house prices, less their trend."""
_PRICE_TREND = 0.033
_SCENARIOS = {
    "Simulated baseline": {"prices": (100, 106, 110), "unemployment": (4.5, 4.5, 4.5), "rate": (6.4, 6.0, 5.8)},
    "Simulated severe": {"prices": (100, 68, 76), "unemployment": (4.5, 10.0, 7.5), "rate": (6.4, 5.0, 5.2)},
}
_SCENARIO_MONTHS = (0, 21, 39)


def along(curve: dict, year: float | np.ndarray) -> np.ndarray:
    """A curve's value between the years at which it is given."""
    return np.interp(year, list(curve), list(curve.values()))


def mortgage_rate(month: int | np.ndarray) -> np.ndarray:
    return along(_RATES, month / 12)


@cache
def _states_by_month() -> tuple[np.ndarray, np.ndarray]:
    """House prices and unemployment. States feel the crisis unequally, so that the two can be told apart."""
    years = np.arange(FIRST_MONTH, LAST_MONTH + 1) / 12
    rng = np.random.default_rng(0)
    price_exposure = rng.permutation(np.linspace(0.2, 1.8, len(STATES)))[:, None]
    job_exposure = rng.permutation(np.linspace(0.4, 1.6, len(STATES)))[:, None]
    local_cycle = 0.5 * np.sin(2 * np.pi * (years / 7 + rng.random((len(STATES), 1))))
    prices = 100 * np.exp(_PRICE_TREND * (years - years[0]) + price_exposure * along(_PRICE_BUBBLE, years))
    jobless = CALM_UNEMPLOYMENT + job_exposure * along(_EXTRA_UNEMPLOYMENT, years) + local_cycle
    return prices.round(2), jobless.round(1)


def house_prices(state: np.ndarray, month: int | np.ndarray) -> np.ndarray:
    """The index of states, given by their place in `STATES`."""
    return _states_by_month()[0][state, np.clip(month, FIRST_MONTH, LAST_MONTH) - FIRST_MONTH]


def unemployment(state: np.ndarray, month: int | np.ndarray) -> np.ndarray:
    return _states_by_month()[1][state, np.clip(month, FIRST_MONTH, LAST_MONTH) - FIRST_MONTH]


def _dates(months: np.ndarray) -> list[str]:
    return [f"{month // 12}-{month % 12 + 1:02d}" for month in months]


def _series() -> pd.DataFrame:
    months = np.arange(FIRST_MONTH, LAST_MONTH + 1)
    dates = _dates(months)
    prices, jobless = _states_by_month()
    by_state = {
        "date": dates * len(STATES),
        "area": np.repeat(STATES, len(months)),
        HOUSE_PRICES: prices.ravel(),
        UNEMPLOYMENT: jobless.ravel(),
    }
    national = {"date": dates, "area": NATION, MORTGAGE_RATE: mortgage_rate(months)}
    return pd.concat([pd.DataFrame(by_state), pd.DataFrame(national)])


def _scenarios() -> pd.DataFrame:
    ahead = np.arange(0, _SCENARIO_MONTHS[-1] + 1, 3)
    paths = []
    for name, points in _SCENARIOS.items():
        path = pd.DataFrame({"scenario": name, "date": _dates(LAST_MONTH + ahead)})
        for column, key in ((HOUSE_PRICES, "prices"), (UNEMPLOYMENT, "unemployment"), (MORTGAGE_RATE, "rate")):
            path[column] = np.interp(ahead, _SCENARIO_MONTHS, points[key])
        paths.append(path)
    return pd.concat(paths)


def write_economy(folder: Path) -> list[Path]:
    """Write the series and two scenarios, in the format for a user's own."""
    tables = {folder / "simulated_economy.csv": _series(), folder / "simulated_scenarios.csv": _scenarios()}
    for path in tables:
        refuse_to_overwrite(path)
    for path, table in tables.items():
        write_atomically(path, table.round(3).assign(source=SIMULATED).to_csv(index=False))
    return list(tables)
