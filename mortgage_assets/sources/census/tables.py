"""The two tables that race proxies are computed from."""

from mortgage_assets.warehouse.schema import Table, number, small, text

GROUPS = {
    "white": "Non-Hispanic White",
    "black": "Black",
    "api": "Asian or Pacific Islander",
    "aian": "American Indian or Alaska Native",
    "multiracial": "Multiracial",
    "hispanic": "Hispanic",
}
"""The six exclusive groups, by their columns' names. Hispanic people of every race are in the last."""
LEVELS = {"block group": 12, "tract": 11, "ZIP code": 5}
"""The kinds of area, finest first, with the digits of their codes."""
_CENSUS_YEAR = small("census_year", "The year of the census", required=True)

CENSUS_SURNAMES = Table(
    "census_surnames",
    "A surname that at least 100 people have.",
    (
        _CENSUS_YEAR,
        text("surname", "In lower case, without spaces or punctuation", required=True),
        *(number(name, f"Share of its bearers who are {words}", 0, 1, required=True) for name, words in GROUPS.items()),
    ),
    key=("surname",),
)

CENSUS_AREAS = Table(
    "census_areas",
    "An area of the fifty states and DC. Adults of some other race are shared among the non-Hispanic groups.",
    (
        _CENSUS_YEAR,
        text("level", "The kind of area", values=tuple(LEVELS), required=True),
        text("area", "Its code, of 12, 11 or 5 digits", required=True),
        *(number(name, f"Adults who are {words}", low=0, required=True) for name, words in GROUPS.items()),
    ),
    key=("level", "area"),
)
