"""Bayesian Improved Surname Geocoding (BISG), by the CFPB's method.

P(group | surname, area) is proportional to P(group | surname) x P(area | group), where P(area | group) is the area's
share of the nation's adults of that group.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.errors import Skip
from mortgage_assets.sources.census.surnames import parts
from mortgage_assets.sources.census.tables import CENSUS_AREAS, CENSUS_SURNAMES, GROUPS, LEVELS
from mortgage_assets.warehouse.reader import Reader

SURNAME_YEARS = (2010, 2000, 2020)
"""The CFPB looks a name up in the table of 2010, then of 2000. That of 2020 is newer than its method."""
_HOW_TO_GET = "`mortgage fetch census` downloads the tables, and `mortgage run` loads them"


@dataclass(frozen=True)
class RaceProxy:
    """Estimates for groups of people. They must never be a feature, decide a case, or stand beside a name."""

    probabilities: pd.DataFrame
    """A column for each group, under its name in words. A row without a proxy is NaN."""
    rows_by_area: dict[str, int]
    """Rows with a proxy, by the kind of area that gave it, such as "2020 ZIP code"."""
    unlisted_surnames: int
    """Rows whose surname is blank or not in the table. They get no proxy, not even from their area."""

    @property
    def coverage(self) -> float:
        """The share of rows that have a proxy."""
        return sum(self.rows_by_area.values()) / max(1, len(self.probabilities))

    @property
    def description(self) -> str:
        rows, covered = len(self.probabilities), sum(self.rows_by_area.values())
        areas = " or ".join(self.rows_by_area) or "area"
        sentence = (
            f"Race and ethnicity are estimated by BISG from surname and {areas} for {covered:,} of {rows:,} rows "
            f"({self.coverage:.1%})."
        )
        if covered == rows:
            return sentence
        return (
            f"{sentence} Rows without a listed surname: {self.unlisted_surnames:,}; "
            f"without a known area: {rows - covered - self.unlisted_surnames:,}."
        )


def race_proxy(
    inputs: Reader,
    surnames: pd.Series,
    co_surnames: pd.Series | None = None,
    zip_codes: pd.Series | None = None,
    tracts: pd.Series | None = None,
    block_groups: pd.Series | None = None,
    census_year: int | None = None,
) -> RaceProxy:
    """Each row's probability of belonging to each of six groups. The finest area that gives a result is used.

    Args:
        inputs: A home, or the inputs of a step that has `race_proxy_tables` in `reads_all`.
        surnames: The applicants'. The other columns have the same rows, in the same order.
        co_surnames: Used where the applicant's surname is not in the table.
        zip_codes: Of five or nine digits, as text or numbers.
        tracts: Of eleven digits.
        block_groups: Of twelve digits.
        census_year: The census whose tract numbers these are. By default the one in the home that knows most of them.

    Raises:
        Skip: The home lacks the surname table, or a table of any kind of area that is given.
    """
    by_name = _name_probabilities(inputs.read(CENSUS_SURNAMES), surnames, co_surnames)
    areas = inputs.read(CENSUS_AREAS)
    given = {"block group": block_groups, "tract": tracts, "ZIP code": zip_codes}
    result = np.full(by_name.shape, np.nan)
    rows_by_area = {}
    has_table = False
    for level, codes in given.items():
        table = areas[areas["level"] == level]
        if census_year and level != "ZIP code":
            table = table[table["census_year"] == census_year]
        if codes is None or table.empty:
            continue
        has_table = True
        year, by_area = _area_likelihoods(table, _area_codes(codes, LEVELS[level]))
        joint = by_name * by_area
        total = joint.sum(axis=1, keepdims=True)
        is_new = np.isnan(result[:, 0]) & (total[:, 0] > 0)
        result[is_new] = joint[is_new] / total[is_new]
        if is_new.any():
            rows_by_area[f"{year} {level}"] = int(is_new.sum())
    if not has_table:
        levels = " or ".join(level for level, codes in given.items() if codes is not None) or "area"
        raise Skip(f"the home has no census table of adults by {levels}; {_HOW_TO_GET}")
    probabilities = pd.DataFrame(result, surnames.index, list(GROUPS.values()))
    return RaceProxy(probabilities, rows_by_area, int(np.isnan(by_name[:, 0]).sum()))


def _name_probabilities(table: pd.DataFrame, surnames: pd.Series, co_surnames: pd.Series | None) -> np.ndarray:
    """P(group | surname), from the first listed part of the applicant's surname, then of the co-applicant's."""
    if table.empty:
        raise Skip(f"the home has no census table of surnames; {_HOW_TO_GET}")
    in_order = pd.concat(table[table["census_year"] == year] for year in SURNAME_YEARS)
    shares = in_order.drop_duplicates("surname").set_index("surname")[list(GROUPS)]
    listed = set(shares.index)

    def first_listed(column: pd.Series) -> pd.Series:
        texts = column.astype("str").fillna("").reset_index(drop=True)
        found = {text: next((part for part in parts(text) if part in listed), None) for text in texts.unique()}
        return texts.map(found).astype("str")

    keys = first_listed(surnames)
    if co_surnames is not None:
        keys = keys.fillna(first_listed(co_surnames))
    return shares.reindex(keys).to_numpy(float)


def _area_codes(column: pd.Series, digits: int) -> pd.Series:
    """Codes with the zeros that they lost as numbers, and ZIP codes without their last four digits."""

    def tidy(text: str) -> str:
        if digits == LEVELS["ZIP code"]:
            code = re.split(r"[-. ]", text.strip())[0]
            return code.zfill(9)[:digits] if len(code) > digits + 1 else code.zfill(digits)
        return re.sub(r"[-. ]", "", re.sub(r"\.0$", "", text)).zfill(digits)

    texts = column.astype("str").fillna("")
    return texts.map({text: tidy(text) for text in texts.unique()})


def _area_likelihoods(table: pd.DataFrame, codes: pd.Series) -> tuple[int, np.ndarray]:
    """The census that knows most of these codes, or the latest of equals, and by it P(area | group) for each."""
    by_year = {year: rows.set_index("area")[list(GROUPS)] for year, rows in table.groupby("census_year")}
    year = max(by_year, key=lambda year: (codes.isin(by_year[year].index).sum(), year))
    adults = by_year[year]
    return int(year), (adults / adults.sum()).fillna(0).reindex(codes).to_numpy(float)
