"""Adults by area, regrouped as the CFPB does for its proxy."""

import pandas as pd

from mortgage_assets.sources import inventory
from mortgage_assets.sources.census import files
from mortgage_assets.sources.census.tables import CENSUS_AREAS, LEVELS
from mortgage_assets.warehouse.stage import Stage

PUERTO_RICO = {"block group": ("72",), "tract": ("72",), "ZIP code": ("006", "007", "008", "009")}
"""How its codes start. The surname table does not cover it."""
_COUNTED_AS = {
    "white": ["nh_white_other"],
    "black": ["nh_black_other"],
    "api": ["nh_api_other", "nh_asian_hpi", "nh_asian_hpi_other"],
    "aian": ["nh_aian_other"],
}
"""Multiracial people whom the CFPB counts in one group, such as "White and some other race"."""


def build(stage: Stage) -> None:
    members = inventory.readable(stage.home, stage.step.family, stage.key)
    stage.origin = ", ".join(member.name for member in members)
    parts = []
    for level in sorted({member.layout for member in members}):
        member = files.fullest(member for member in members if member.layout == level)
        texts = files.read_text(member)
        adults = six_groups(files.read_numbers(member, texts[files.AREA_COLUMNS]))
        codes = texts["area"].str.zfill(LEVELS[level])
        in_states = adults.assign(level=level, area=codes)[~codes.str.startswith(PUERTO_RICO[level])]
        parts.append(in_states.sort_values("area"))
        stage.sizes[f"{level}s"] = len(in_states)
    stage.write(CENSUS_AREAS, pd.concat(parts))


def six_groups(counts: pd.DataFrame) -> pd.DataFrame:
    """Adults in the six exclusive groups, from the census's finer counts."""
    adults = pd.DataFrame({"multiracial": counts["nh_mult_total"]})
    for group, mixed_columns in _COUNTED_AS.items():
        mixed = counts[mixed_columns].sum(axis=1)
        adults[group] = counts[f"nh_{group}_alone"] + mixed
        adults["multiracial"] -= mixed
    # "Some other race alone" goes to the non-Hispanic groups by their size, or equally where all are empty.
    shares = adults.div(adults.sum(axis=1), axis=0).fillna(1 / adults.shape[1])
    adults += shares.mul(counts["nh_other_alone"], axis=0)
    return adults.assign(hispanic=counts["hispanic_total"])
