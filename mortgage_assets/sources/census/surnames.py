"""Surnames: the Census Bureau's table of them, and the CFPB's way of cleaning one before looking it up."""

import re
import unicodedata

import pandas as pd

from mortgage_assets.sources import inventory
from mortgage_assets.sources.census import files
from mortgage_assets.sources.census.tables import CENSUS_SURNAMES
from mortgage_assets.warehouse.stage import Stage

SUPPRESSED = "(S)"
CATCH_ALL = "all other names"
SUFFIXES = {"jr", "sr", "ii", "iii", "iv", "dds", "md", "phd"}
PREFIX_LETTERS = {"o", "d"}
"""O Brien and D Angelo keep their first letter; other single letters are initials."""


def build(stage: Stage) -> None:
    member = files.fullest(inventory.readable(stage.home, stage.step.family, stage.key))
    stage.origin = member.name
    texts = files.read_text(member)
    texts = texts[texts["name"].str.lower() != CATCH_ALL]
    if member.layout == "counts":
        counts = files.read_numbers(member, texts[files.COUNT_COLUMNS]).clip(lower=0)
        shares = counts.div(counts.sum(axis=1), axis=0)
    else:
        percentages = files.read_numbers(member, texts[list(files.PERCENT_COLUMNS)], SUPPRESSED)
        shares = fill_suppressed(percentages.rename(columns=files.PERCENT_COLUMNS) / 100)
    stage.write(CENSUS_SURNAMES, shares.assign(surname=texts["name"].str.lower()).sort_values("surname"))
    stage.sizes = {"surnames": len(shares)}


def fill_suppressed(shares: pd.DataFrame) -> pd.DataFrame:
    """Share what is left of 1 equally among a row's missing cells."""
    left = (1 - shares.sum(axis=1)).clip(lower=0)
    return shares.mask(shares.isna(), left / shares.isna().sum(axis=1), axis=0)


def parts(surname: str) -> list[str]:
    """The first two parts of a surname, as the table spells names.

    It follows the CFPB's steps, except that accents are folded, so that Muñoz finds MUNOZ.
    """
    letters = unicodedata.normalize("NFKD", surname.lower())
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    text = re.sub(r"['’]", "", re.sub(r'[\d.,`{}\\"]', " ", text))
    words = [
        word for word in text.split() if word not in SUFFIXES and (len(word) > 1 or word in {*PREFIX_LETTERS, "-"})
    ]
    joined = "".join(words)
    return [] if joined in PREFIX_LETTERS else [part for part in re.split(r"[-‐–]", joined)[:2] if part]
