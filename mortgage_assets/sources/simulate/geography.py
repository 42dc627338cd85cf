"""Invented census tracts. The higher a tract's number, the larger its minority share and the lower its income."""

import numpy as np

TRACTS = 1200
TRACTS_PER_MARKET = 200
_REAL_MARKETS = (
    ("CA", "06037", "31084"),
    ("GA", "13121", "12060"),
    ("IL", "17031", "16984"),
    ("NY", "36047", "35614"),
    ("TX", "48201", "26420"),
    ("OH", "39049", "18140"),
)
"""State, county and metropolitan area. Further markets get invented codes in the same states."""


def _market(number: int) -> tuple[str, str, str]:
    state, county, area = _REAL_MARKETS[number % len(_REAL_MARKETS)]
    if number < len(_REAL_MARKETS):
        return state, county, area
    return state, f"{county[:2]}{600 + number // len(_REAL_MARKETS)}", str(50_000 + number)


class Geography:
    """The lists have an entry for each tract."""

    def __init__(self, tracts: int = TRACTS) -> None:
        self.tracts = tracts
        markets = [_market(number) for number in range(max(len(_REAL_MARKETS), tracts // TRACTS_PER_MARKET))]
        of_tracts = [markets[tract % len(markets)] for tract in range(tracts)]
        self.states = [state for state, _, _ in of_tracts]
        self.counties = [county for _, county, _ in of_tracts]
        self.areas = [area for _, _, area in of_tracts]
        self.codes = [f"{county}{n % 9999 + 1:04d}{n // 9999:02d}" for n, county in enumerate(self.counties)]

    def draw_tracts(self, rng: np.random.Generator, is_minority: np.ndarray) -> np.ndarray:
        return (rng.beta(np.where(is_minority, 2.5, 1), np.where(is_minority, 1.5, 2.6)) * self.tracts).astype(int)

    def minority_pct(self, tract: np.ndarray) -> np.ndarray:
        return (100 * tract / self.tracts).round(2)

    def income_pct(self, tract: np.ndarray) -> np.ndarray:
        return (140 - 80 * tract / self.tracts).round(2)
