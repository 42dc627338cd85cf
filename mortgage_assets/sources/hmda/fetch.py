"""Download HMDA files from the CFPB."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from mortgage_assets.errors import UsageError
from mortgage_assets.sources import inventory
from mortgage_assets.sources.download import NotPublished, download
from mortgage_assets.sources.hmda import FIRST_MODERN_YEAR, YEARS
from mortgage_assets.sources.hmda.submission import is_submission
from mortgage_assets.sources.places import REGION_OF_STATE
from mortgage_assets.warehouse.home import Home

FIRST_YEAR = 2007
YEARS_BACK = 2
"""In a home without HMDA files, the schedule starts this many years ago, which is sure to be published."""


@dataclass(frozen=True)
class _Request:
    url: str
    name: str
    """The name to keep the file under."""


def _request(home: Home, year: int, state: str | None, lei: str | None = None) -> _Request:
    state, lei = (state or "").upper(), (lei or "").upper()
    if not FIRST_YEAR <= year <= date.today().year:
        raise UsageError(f"HMDA files start in {FIRST_YEAR}, and there is none for {year}.")
    if state and state not in REGION_OF_STATE:
        raise UsageError(f"'{state}' is no state's postal code, such as NY.")
    if lei and (year < FIRST_MODERN_YEAR or not re.fullmatch(r"[A-Z0-9]{20}", lei)):
        raise UsageError(f"--lei takes a 20-character LEI, for a year from {FIRST_MODERN_YEAR} on.")
    settings = home.settings.fetch
    if year < FIRST_MODERN_YEAR:
        name = f"hmda_{year}_{state.lower() or 'nationwide'}_all-records_codes.zip"
        return _Request(f"{settings.historic_url.rstrip('/')}/{name}", name)
    filters = {key: value for key, value in {"states": state, "leis": lei}.items() if value}
    query = "&".join(f"{key}={value}" for key, value in ({"years": str(year)} | filters).items())
    path = "csv" if filters else "nationwide/csv"
    scope = "_".join(filters.values()) or "nationwide"
    return _Request(f"{settings.browser_url.rstrip('/')}/{path}?{query}", f"hmda_{year}_{scope}.csv")


def fetch(home: Home, year: int, state: str | None = None, lei: str | None = None) -> Path:
    """Download a year into `raw/`: of the nation, or of one state or lender."""
    request = _request(home, year, state, lei)
    return download(home, request.url, request.name, "hmda", str(year), "HMDA records")


def fetch_next(home: Home) -> str:
    """Try the year after the latest public one in the home, for each of the schedule's states. Says what happened."""
    found = inventory.remembered(home)
    years = [int(key) for key in found.keys(YEARS) if not all(map(is_submission, found.of(YEARS, key)))]
    year = max(years, default=date.today().year - YEARS_BACK - 1)
    states = home.settings.fetch.states
    wanted = [state for state in states if not (home.raw / _request(home, year, state).name).exists()]
    is_unfinished = 0 < len(wanted) < len(states)  # Only some states of the latest year arrived.
    if not is_unfinished:
        year, wanted = year + 1, states or [""]
    if year >= date.today().year:
        return f"{year} is not over yet."
    try:
        return f"Downloaded {', '.join(fetch(home, year, state).name for state in wanted)}."
    except NotPublished as error:
        return str(error)
