"""Census tables of surnames and areas by race, from which race is estimated where it was not reported."""

from mortgage_assets.sources.census import tables
from mortgage_assets.sources.interface import INPUT_FILES, Source
from mortgage_assets.warehouse.step import Family, Step

SURNAMES = Family("surnames", "Census surnames", "census_year", file_kinds=("surnames",))
AREAS = Family("areas", "Census areas", "census_year", file_kinds=("areas",))
_STEPS = (
    Step(
        "census_surnames",
        SURNAMES,
        "mortgage_assets.sources.census.surnames:build",
        "The Census Bureau's surnames by race and ethnicity, with suppressed cells filled in.",
        version=1,
        provides=("race_proxy_tables",),
        files=INPUT_FILES,
        tables=(tables.CENSUS_SURNAMES,),
    ),
    Step(
        "census_areas",
        AREAS,
        "mortgage_assets.sources.census.areas:build",
        "Adults by race and ethnicity in each ZIP code, tract and block group, as the CFPB groups them.",
        version=1,
        provides=("race_proxy_tables",),
        files=INPUT_FILES,
        tables=(tables.CENSUS_AREAS,),
    ),
)
SOURCES = (
    Source(
        "census",
        "Census tables",
        families=(SURNAMES, AREAS),
        steps=_STEPS,
        recognize="mortgage_assets.sources.census.files:recognize",
        offers={
            "recognize_sheet": "mortgage_assets.sources.census.files:recognize",
            "race_proxy": "mortgage_assets.sources.census.bisg:race_proxy",
        },
    ),
)
