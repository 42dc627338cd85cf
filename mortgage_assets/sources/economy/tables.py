"""Economic series and scenarios. There is one partition, the United States."""

from mortgage_assets.warehouse.schema import Table, date, flag, number, text, tiny

FILE_KIND = "macro"
NATION = "US"

HOUSE_PRICES = "house_price_index"
UNEMPLOYMENT = "unemployment_rate"
MORTGAGE_RATE = "mortgage_rate"
MEASURES = (HOUSE_PRICES, UNEMPLOYMENT, MORTGAGE_RATE)
MEASURE_WORDS = {HOUSE_PRICES: "house prices", UNEMPLOYMENT: "unemployment", MORTGAGE_RATE: "mortgage rates"}

_COUNTRY = text("country", "Always US", required=True)
_MEASURE = text("measure", "What the loss model takes it for; null for any other series", values=MEASURES)
_AREA = text(
    "area",
    "US, a state's postal code, a census division, or the code of a three-digit ZIP or a metropolitan area",
    required=True,
)
_VALUE = number("value", "An index's level, or a rate in percent", required=True)
_FILE = text("file", "The file that it came from")
_IS_SIMULATED = flag("is_simulated", "It is invented")

ECONOMIC_SERIES = Table(
    "economic_series",
    "One observation of an economic series in one area.",
    (
        _COUNTRY,
        text("series", "FRED's id, or the publisher and the measure", required=True),
        _MEASURE,
        _AREA,
        date("date", "The first day of the period that it covers", required=True),
        tiny("period_months", "The length of that period; 0 for a week or a day"),
        _VALUE,
        flag("is_preferred", "Of the series for this measure and area, the loss model takes this one first"),
        _FILE,
        _IS_SIMULATED,
    ),
    key=("series", "area", "date"),
)

ECONOMIC_SCENARIOS = Table(
    "economic_scenarios",
    "One point on a scenario's path.",
    (
        _COUNTRY,
        text("scenario", "Its name in the file; with its year or file added if another has the same", required=True),
        _MEASURE,
        _AREA,
        date("start_month", "The month from whose end the scenario runs", required=True),
        date("month", "The last month of the period that the value covers", required=True),
        _VALUE,
        _FILE,
        text("content", "The checksum of that file"),
        _IS_SIMULATED,
    ),
    key=("scenario", "measure", "area", "month"),
)
