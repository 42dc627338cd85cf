"""The published series as one value for every area and month, with their gaps filled by stated rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.economy.tables import (
    HOUSE_PRICES,
    MEASURE_WORDS,
    MEASURES,
    MORTGAGE_RATE,
    NATION,
    UNEMPLOYMENT,
)
from mortgage_assets.sources.places import REGION_OF_STATE

AREAS = [NATION, *sorted(REGION_OF_STATE)]
"""The rows of every table of states by month. A loan whose state is not known is in the first."""
PRICE_STAND_INS = {"GU": "HI"}
"""FHFA has no index for the territories. It gives Guam Hawaii's, and the others the nation's (12 CFR 1240.33)."""
WHERE_TO_GET = {
    HOUSE_PRICES: "FHFA's hpi_at_state.csv (https://www.fhfa.gov/data/hpi/datasets)",
    UNEMPLOYMENT: "the Bureau of Labor Statistics' ststdsadata.xlsx (https://www.bls.gov/lau/)",
    MORTGAGE_RATE: "FRED's MORTGAGE30US (https://fred.stlouisfed.org/series/MORTGAGE30US) or the Federal Reserve's "
    "Historic Domestic file (https://www.federalreserve.gov/supervisionreg/dfa-stress-tests.htm)",
}


def to_months(dates: object) -> np.ndarray:
    """Months since January 1970, which index every array by month."""
    return np.asarray(dates).astype("datetime64[M]").astype(np.int64)


def month_dates(months: object) -> np.ndarray:
    """The first days of numbered months."""
    return np.asarray(months).astype("datetime64[M]").astype("datetime64[s]")


def month_name(month: int) -> str:
    """Such as "December 2023"."""
    return f"{pd.Timestamp(np.datetime64(int(month), 'M')):%B %Y}"


@dataclass(frozen=True)
class History:
    """The economy up to some month. Arrays are indexed by area, then by month number."""

    price_areas: list[str]
    """`AREAS`, then any three-digit ZIP codes."""
    house_prices: np.ndarray
    unemployment: np.ndarray
    mortgage_rate: np.ndarray
    first_month: int
    """From here on, all three measures are observed."""
    last_months: dict[str, int]
    """Each measure's last observation. Later months repeat it."""
    own_areas: dict[str, set[str]]
    """For each measure, the areas that have a series of their own."""

    @property
    def last_month(self) -> int:
        return min(self.last_months.values())


def monthly_history(series: pd.DataFrame, until: int | None = None) -> History:
    """Fill in every month.

    A value stands at the last month of its period. Between values, house prices are interpolated geometrically and
    rates linearly. Where a state has no series, or its series stops short, it follows the nation.

    Args:
        series: Rows of `economic_series`.
        until: The last month. Nothing that was observed after it is used. By default, the last that has any value.
    """
    rows = series[series["measure"].notna()]
    rows = rows.assign(month=to_months(rows["date"]) + (rows["period_months"].astype(int) - 1).clip(lower=0))
    rows = rows[rows["month"] >= 0]
    if until is not None:
        rows = rows[rows["month"] <= until]
    _require_every_measure(rows, until)
    months = pd.RangeIndex((int(rows["month"].max()) if until is None else until) + 1)
    observed = {measure: _observed(rows[rows["measure"] == measure], measure, months) for measure in MEASURES}
    zip_codes = [area for area in observed[HOUSE_PRICES] if area.isdigit()]
    national = {measure: _national(table) for measure, table in observed.items()}
    log_prices = _by_area(observed[HOUSE_PRICES], national[HOUSE_PRICES], AREAS + zip_codes, PRICE_STAND_INS)
    return History(
        price_areas=AREAS + zip_codes,
        house_prices=np.exp(log_prices),
        unemployment=_by_area(observed[UNEMPLOYMENT], national[UNEMPLOYMENT], AREAS, {}),
        mortgage_rate=national[MORTGAGE_RATE].ffill().bfill().to_numpy(),
        first_month=max(int(values.dropna().index[0]) for values in national.values()),
        last_months={measure: int(values.dropna().index[-1]) for measure, values in national.items()},
        own_areas={measure: set(table.columns) for measure, table in observed.items()},
    )


def _require_every_measure(rows: pd.DataFrame, until: int | None) -> None:
    present = set(rows.loc[rows["area"].isin(AREAS), "measure"])
    missing = [measure for measure in MEASURES if measure not in present]
    if missing:
        when = "" if until is None else f" up to {month_name(until)}"
        needs = " ".join(f"For {MEASURE_WORDS[measure]}, download {WHERE_TO_GET[measure]}." for measure in missing)
        names = " or ".join(MEASURE_WORDS[measure] for measure in missing)
        raise MortgageError(f"The home has no series of {names}{when}. {needs} Then give the files to `mortgage run`.")


def _observed(rows: pd.DataFrame, measure: str, months: pd.Index) -> pd.DataFrame:
    """Months by areas, null outside each area's span. House prices are in logarithms."""
    rows = rows[rows["area"].isin(AREAS) | rows["area"].str.fullmatch(r"\d{3}")]
    if measure == HOUSE_PRICES:
        rows = rows.assign(value=np.log(rows["value"]))

    def spread(part: pd.DataFrame) -> pd.DataFrame:
        table = part.groupby(["month", "area"])["value"].mean().unstack()
        return table.reindex(months).interpolate(limit_area="inside")

    table = spread(rows[rows["is_preferred"]])
    # Another series of the same area carries the preferred one on, where that starts later or ends sooner.
    for _, other in rows[~rows["is_preferred"]].groupby("series"):
        for area, values in spread(other).items():
            if area not in table:
                table[area] = values
            elif measure == HOUSE_PRICES:
                table[area] = _extended(table[area], values)
            else:
                table[area] = table[area].fillna(values).interpolate(limit_area="inside")
    return table


def _extended(own: pd.Series, guide: pd.Series) -> pd.Series:
    """A series, moving with a guide before it starts and after it ends."""
    return own.fillna(guide + (own - guide).ffill().bfill())


def _national(table: pd.DataFrame) -> pd.Series:
    """The nation's series, carried on by the states' average change; or that average, if there is none."""
    states = table[[area for area in AREAS[1:] if area in table]]
    if states.empty:
        return table[NATION]
    average = states.mean(axis=1)
    # Chained changes, so that a state that enters late does not move the level.
    chained = states.diff().mean(axis=1).fillna(0).cumsum().where(average.notna())
    average = chained + (average - chained).dropna().iloc[-1]
    return _extended(table[NATION], average) if NATION in table else average


def _by_area(table: pd.DataFrame, national: pd.Series, areas: list[str], stand_ins: dict[str, str]) -> np.ndarray:
    """Areas by months. Beyond its own series an area keeps its gap to the nation, and without one it has no gap."""
    sources = [area if area in table else stand_ins.get(area, area) for area in areas]
    gaps = table.reindex(columns=sources).sub(national, axis=0).ffill().bfill().fillna(0)
    return gaps.add(national, axis=0).ffill().bfill().to_numpy().T
