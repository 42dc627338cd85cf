"""Download the tables that race proxies need."""

from collections.abc import Iterator
from pathlib import Path

from mortgage_assets.sources.download import download
from mortgage_assets.warehouse.home import Home

_AREA_FILES = {2020: ("2024-update/input_files", "jan20"), 2010: ("input_files", "dec10")}
"""By census year, the folder of the CFPB's files and how their names end."""


def fetch(home: Home, census_year: int = 2020, block_groups: bool = False) -> Iterator[Path]:
    """Download the surnames of 2010 and 2000 and one census's areas into `raw/`, yielding each file as it arrives."""
    settings = home.settings.fetch
    for year in (2010, 2000):
        url = f"{settings.surnames_url.rstrip('/')}/{year}surnames/names.zip"
        yield download(home, url, f"census_surnames_{year}.zip", "surnames", str(year), "census surnames")
    folder, ending = _AREA_FILES[census_year]
    for level in ("zip", "tract", "blkgrp") if block_groups else ("zip", "tract"):
        name = f"{level}_over18_race_{ending}.dta"
        url = f"{settings.areas_url.rstrip('/')}/{folder}/{name}"
        yield download(home, url, name, "areas", str(census_year), "census areas")
