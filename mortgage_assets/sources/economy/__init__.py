"""Economic series and scenarios: FHFA, BLS, FRED, Freddie Mac's rate survey, the Federal Reserve and the user's own."""

from mortgage_assets.sources.economy.tables import ECONOMIC_SCENARIOS, ECONOMIC_SERIES, FILE_KIND
from mortgage_assets.sources.interface import INPUT_FILES, Source
from mortgage_assets.warehouse.step import Family, Step

ECONOMY = Family("economy", "Economic data", "country", file_kinds=(FILE_KIND,))
_STEP = Step(
    "economic_series",
    ECONOMY,
    "mortgage_assets.sources.economy.series:build",
    "House prices, unemployment, mortgage rates and other series as they were observed, and scenarios for them.",
    version=1,
    provides=("economy",),
    files=INPUT_FILES,
    tables=(ECONOMIC_SERIES, ECONOMIC_SCENARIOS),
    also=("economic_scenarios",),
    gates={
        "plausible_values": "House price indexes are positive, and rates are percentages",
        "one_value_a_date": "No file gives a series two different values for one area and date",
    },
    warnings={"no_long_gaps": "No house price, unemployment or mortgage rate series has a gap of over a year"},
)
SOURCES = (
    Source(
        "economy",
        "Economic series",
        families=(ECONOMY,),
        steps=(_STEP,),
        recognize="mortgage_assets.sources.economy.layouts:recognize",
        offers={"recognize_sheet": "mortgage_assets.sources.economy.layouts:recognize"},
    ),
)
