"""The economy that a projection runs through: a scenario's path, then a reversion to the long run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss.drivers import PRICE_LAG_MONTHS
from mortgage_assets.settings.loss import LossSettings
from mortgage_assets.sources.economy.history import AREAS, History, to_months
from mortgage_assets.sources.economy.tables import HOUSE_PRICES, MORTGAGE_RATE, NATION, UNEMPLOYMENT

LONGEST_TERM_MONTHS = 600
LONG_RUN_MONTHS = 240
LOWEST_UNEMPLOYMENT_PCT = 1.0
_AHEAD = np.arange(LONGEST_TERM_MONTHS + 1)


@dataclass(frozen=True)
class Outlook:
    """Arrays by the states of `AREAS`, then by months ahead. Month 0 is the as-of month."""

    prices: np.ndarray
    """House prices as the model sees them, `PRICE_LAG_MONTHS` late. They are 1 in month 0."""
    unemployment: np.ndarray
    mortgage_rate: np.ndarray

    def after(self, months: int) -> "Outlook":
        """What is left of it some months later. Its last month repeats."""
        ahead = np.clip(np.arange(len(self.mortgage_rate)) + months, 0, len(self.mortgage_rate) - 1)
        prices = self.prices[:, ahead]
        return Outlook(prices / prices[:, :1], self.unemployment[:, ahead], self.mortgage_rate[ahead])


@dataclass(frozen=True)
class LongRun:
    """Where every scenario ends up."""

    house_price_growth_pct: float
    unemployment_pct: list[float]
    """For each of `AREAS`."""
    mortgage_rate_pct: float
    reversion_months: int


def long_run(history: History, settings: LossSettings) -> LongRun:
    """The averages of the last 20 years, except where the settings give a value."""
    last = history.last_month
    first = min(max(history.first_month, last - LONG_RUN_MONTHS), last - 1)
    growth = settings.long_run_house_price_growth_pct
    if growth is None:
        growth = 100 * ((history.house_prices[0, last] / history.house_prices[0, first]) ** (12 / (last - first)) - 1)
    unemployment = history.unemployment[:, first : last + 1].mean(axis=1)
    if settings.long_run_unemployment_pct is not None:
        unemployment += settings.long_run_unemployment_pct - unemployment[0]
    rate = settings.long_run_mortgage_rate_pct or history.mortgage_rate[first : last + 1].mean()
    return LongRun(float(growth), unemployment.tolist(), float(rate), settings.reversion_months)


def realized(history: History, start: int) -> Outlook:
    """The economy as it turned out after a month."""
    prices = history.house_prices[: len(AREAS), start - PRICE_LAG_MONTHS :]
    return Outlook(prices / prices[:, :1], history.unemployment[:, start:], history.mortgage_rate[start:])


def under_scenario(points: pd.DataFrame, history: History, ending: LongRun) -> Outlook:
    """Run a scenario from the last month of a history.

    House prices take the scenario's changes, and rates its levels. A state without a path of its own takes the
    nation's change in prices, and keeps its gap to the nation's unemployment. A measure with no path reverts at once.

    Args:
        points: One scenario's rows of `loss_scenarios`; none for a plain reversion.
        history: The economy up to the as-of month.
        ending: What follows the scenario.
    """
    points = points.assign(ahead=to_months(points["month"]) - to_months(points["start_month"]))
    paths = {key: path.set_index("ahead")["value"].sort_index() for key, path in points.groupby(["measure", "area"])}
    no_path = pd.Series([], dtype=float)
    prices = []
    unemployment = []
    for place, area in enumerate(AREAS):
        price_path = paths.get((HOUSE_PRICES, area), paths.get((HOUSE_PRICES, NATION), no_path))
        recent = history.house_prices[place, -1 - PRICE_LAG_MONTHS :]
        levels = np.concatenate([recent[:-1], recent[-1] * _price_growth(price_path, ending)])
        prices.append(levels[: len(_AHEAD)] / levels[0])

        now = history.unemployment[place, -1]
        like_the_nation = paths.get((UNEMPLOYMENT, NATION), no_path) + now - history.unemployment[0, -1]
        job_path = paths.get((UNEMPLOYMENT, area), like_the_nation)
        unemployment.append(_rate_path(now, job_path, ending.unemployment_pct[place], ending.reversion_months))
    rate_path = paths.get((MORTGAGE_RATE, NATION), no_path)
    rates = _rate_path(history.mortgage_rate[-1], rate_path, ending.mortgage_rate_pct, ending.reversion_months)
    return Outlook(np.array(prices), np.maximum(unemployment, LOWEST_UNEMPLOYMENT_PCT), rates)


def _price_growth(path: pd.Series, ending: LongRun) -> np.ndarray:
    """Prices over their start. After the path they grow at the long-run rate, and make up no lost ground."""
    if path.empty:
        path = pd.Series([1.0])
    on_path = np.interp(_AHEAD, path.index, np.log(path / path.iloc[0]))
    years_beyond = (_AHEAD - path.index[-1]).clip(0) / 12
    return np.exp(on_path + years_beyond * np.log1p(ending.house_price_growth_pct / 100))


def _rate_path(now: float, path: pd.Series, long_run_level: float, reversion_months: int) -> np.ndarray:
    """From today's level along the path, then in a straight line to the long-run level."""
    future = path[path.index > 0]
    months = [0, *future.index]
    return np.interp(_AHEAD, [*months, months[-1] + reversion_months], [now, *future, long_run_level])


def _without_lag(prices: np.ndarray) -> np.ndarray:
    """Each month's own prices over the as-of month's. The last months go on at the same growth."""
    growth = prices[:, -1:] / prices[:, -2:-1]
    last_months = prices[:, -1:] * growth ** np.arange(1, PRICE_LAG_MONTHS + 1)
    levels = np.hstack([prices[:, PRICE_LAG_MONTHS:], last_months])
    return np.asarray(levels / levels[:, :1])


def paths_table(outlooks: dict[str, Outlook]) -> pd.DataFrame:
    """The rows of `scenario_paths`."""
    return pd.concat(
        pd.DataFrame(
            {
                "scenario": name,
                "area": np.repeat(AREAS, len(_AHEAD)),
                "months_ahead": np.tile(_AHEAD, len(AREAS)),
                "house_prices": _without_lag(outlook.prices).ravel(),
                "lagged_house_prices": outlook.prices.ravel(),
                "unemployment_pct": outlook.unemployment.ravel(),
                "mortgage_rate_pct": np.tile(outlook.mortgage_rate, len(AREAS)),
            }
        )
        for name, outlook in outlooks.items()
    )


def from_paths_table(paths: pd.DataFrame) -> dict[str, Outlook]:
    """The outlooks that `paths_table` stored."""
    outlooks = {}
    for name, rows in paths.groupby("scenario"):
        prices, unemployment, rates = (
            rows[column].to_numpy().reshape(len(AREAS), -1)
            for column in ("lagged_house_prices", "unemployment_pct", "mortgage_rate_pct")
        )
        outlooks[str(name)] = Outlook(prices, unemployment, rates[0])
    return outlooks
