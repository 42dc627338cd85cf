"""The rows of a study on HMDA applications, from the years that can answer its question."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pandas as pd

from mortgage_assets.errors import Skip
from mortgage_assets.sources.agency import describe_study, draft_from
from mortgage_assets.sources.hmda import FIRST_MODERN_YEAR
from mortgage_assets.sources.hmda.people import FREE_FORM, NOT_GIVEN
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS, HMDA_SAMPLE
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.studies.dataset import Population, Study
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.features import select_list
from mortgage_assets.studies.roles.people import NOT_PROVIDED
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.schema import literal
from mortgage_assets.warehouse.stage import Stage

HMDA_ATTRIBUTES = {
    "race": "race",
    "ethnicity": "ethnicity",
    "race_ethnicity": f"""CASE
        WHEN race = 'White' AND ethnicity = 'Hispanic or Latino' THEN 'Hispanic White'
        WHEN race = 'White' AND ethnicity = 'Not Hispanic or Latino' THEN 'Non-Hispanic White'
        WHEN race = 'White' AND ethnicity = 'Joint' THEN 'Joint'
        WHEN race IN ('White', '{NOT_GIVEN["race"]}', '{FREE_FORM}') THEN '{NOT_PROVIDED}' ELSE race END""",
    "sex": "sex",
    "age_62_plus": (
        f"CASE is_age_62_plus WHEN true THEN '62 or older' WHEN false THEN 'under 62' ELSE '{NOT_PROVIDED}' END"
    ),
}
HOME_PURCHASES = "purpose = 'home purchase' AND lien = 'first lien' AND occupancy = 'principal residence'"
MIN_STATE_OVERLAP = 0.5
"""Two years are of one population only if this share of their applications can be paired state by state."""
ONE_LENDER_SHARE = 0.9
"""A year with this share from one lender is that lender's file, and not a market."""
HEADLINE_ROWS = 2000
"""Enough to find a denial ratio of 1.8 in a group of a tenth of them. Fewer are joined by earlier years."""


def attribute_list(source: str) -> str:
    return ", ".join(
        f"{sql} AS {name}" for name, sql in HMDA_ATTRIBUTES.items() if source == "hmda" or name != "age_62_plus"
    )


@dataclass(frozen=True)
class Footprint:
    """Whose applications a year's files hold."""

    by_state: pd.Series
    only_lender: str | None

    @property
    def rows(self) -> int:
        return int(self.by_state.sum())

    def is_like(self, other: "Footprint") -> bool:
        shares = pd.concat([self.by_state / self.rows, other.by_state / other.rows], axis=1).fillna(0)
        return self.only_lender == other.only_lender and bool(shares.min(axis=1).sum() >= MIN_STATE_OVERLAP)

    def __str__(self) -> str:
        states = self.by_state[self.by_state >= 0.1 * self.rows].index
        where = f"mostly in {' and '.join(states)}" if self.by_state[states].sum() > self.rows / 2 else "in many states"
        return f"{self.rows:,} decisions of {'one lender' if self.only_lender else 'several lenders'}, {where}"


def footprints(counts: pd.DataFrame) -> dict[str, Footprint]:
    """By year, earliest first, from the count `n` of each `period`, `state` and `lender`."""
    found = {}
    for year, rows in counts.fillna({"state": "an unknown state"}).groupby("period"):
        by_lender = rows.groupby("lender")["n"].sum()
        is_one_lender = by_lender.max() >= ONE_LENDER_SHARE * rows["n"].sum()
        found[str(year)] = Footprint(
            rows.groupby("state")["n"].sum(), str(by_lender.idxmax()) if is_one_lender else None
        )
    return found


def choose_years(years: dict[str, Footprint], named: set[str]) -> tuple[list[str], str]:
    """The years of the population with the most decisions, and those `named` in the settings, with a note on others."""
    populations = {anchor: [year for year in years if years[year].is_like(years[anchor])] for anchor in years}
    anchor = max(years, key=lambda anchor: (sum(years[year].rows for year in populations[anchor]), anchor))
    chosen = [year for year in years if year in populations[anchor] or year in named]
    sentences = []
    for year in [year for year in years if year not in populations[anchor]]:
        difference = f"its population ({years[year]}) differs from that of {anchor} ({years[anchor]})"
        if year in named:
            sentences.append(f"The settings name {year}, although {difference}.")
        else:
            sentences.append(f"The year {year} is set aside, as {difference}.")
    if len(chosen) < len(years):
        sentences.append(f"The study rests on {', '.join(chosen)}. The settings can name other years.")
    return chosen, " ".join(sentences)


def headline_years(rows: pd.Series) -> list[str]:
    """The fewest of the latest years that hold enough rows, and at least half as many as the largest year."""
    from_the_latest = rows.iloc[::-1].cumsum()
    too_few = int((from_the_latest < max(HEADLINE_ROWS, rows.max() / 2)).sum())
    return sorted(from_the_latest.index[: too_few + 1])


def _count_groups(connection: duckdb.DuckDBPyConnection, study: Study) -> pd.DataFrame:
    return connection.sql(f"""
        SELECT year::VARCHAR AS period, concat_ws(', ', purpose, lien) AS segment, is_headline,
            sum(n)::BIGINT AS n, sum(bad)::BIGINT AS bad, {attribute_list(study.source)}
        FROM (
            SELECT year, purpose, lien, race, ethnicity, sex, is_age_62_plus,
                coalesce({HOME_PURCHASES}, false) AS is_headline, count(*) AS n, count_if(is_denied) AS bad
            FROM hmda_applications WHERE {study.where} GROUP BY ALL)
        GROUP BY ALL ORDER BY ALL""").df()


def _set_headline(study: Study, counts: pd.DataFrame) -> None:
    """The product mix drives raw gaps, so the headline is one product in the latest years that have enough of it."""
    counts["is_headline"] &= counts["period"].isin(study.periods)
    in_scope = counts["is_headline"] if counts["is_headline"].any() else counts["period"].isin(study.periods)
    study.headline_periods = headline_years(counts[in_scope].groupby("period")["n"].sum())
    counts["is_headline"] &= counts["period"].isin(study.headline_periods)
    if counts["is_headline"].any():
        study.headline = f"first-lien, owner-occupied home purchases of {', '.join(study.headline_periods)}"


def _sample_query(stage: Stage, study: Study) -> str:
    rows = "hmda_sample"
    if stage.study.lender:
        place = f"row_number() OVER (PARTITION BY year ORDER BY md5('{stage.seed}:' || record))"
        rows = f"(FROM hmda_applications WHERE {study.where} QUALIFY {place} <= {stage.settings.sample_rows})"
    return f"""
        SELECT year || '-' || record AS row_id, year::VARCHAR AS period, is_denied AS is_bad, state AS region,
            loan_amount_usd AS exposure_usd, {select_list(study.features + study.optional_features)},
            {attribute_list(study.source)}
        FROM {rows} WHERE {study.where} ORDER BY year, record"""


def hmda(stage: Stage) -> Draft:
    home, settings = stage.inputs, stage.study
    years = [key for key in home.built("hmda_sample") if SOURCES[settings.source].has_key(key)]
    every = [home.require("hmda_applications", key) for key in years]
    # Prices and redlining can be examined without a denial.
    usable = [manifest for manifest in every if manifest.facts["denied"] or settings.kind == "examination"]
    if not usable:
        raise Skip(
            "its files have no denials, like originations-only files" if every else "no HMDA year of its era is built"
        )
    study = describe_study(stage, "denied", usable)
    decided = "is_denied IS NOT NULL"
    if settings.lender:
        decided += f" AND lender = {literal(settings.lender.strip().upper())}"
    study.where = f"year IN ({', '.join(study.periods)}) AND {decided}"
    with connect(home, HMDA_APPLICATIONS, HMDA_SAMPLE) as connection:
        counts = _count_groups(connection, study)
        if counts.empty:
            whose = f"the lender {settings.lender} has" if settings.lender else "there are"
            raise Skip(f"{whose} no decided applications in these files")
        if counts["period"].nunique() > 1 and not settings.lender:
            by_place = connection.sql(f"""
                SELECT year::VARCHAR AS period, state, lender, count(*) AS n
                FROM hmda_applications WHERE {study.where} GROUP BY ALL""").df()
            named = {str(year) for year in (*settings.train, *settings.test)}
            study.periods, study.population_note = choose_years(footprints(by_place), named)
            study.where = f"year IN ({', '.join(study.periods)}) AND {decided}"
        _set_headline(study, counts)
        funnel = {
            "Records read": sum(manifest.rows["hmda_applications"] for manifest in every),
            "Approved or denied" + (f" by {settings.lender}" if settings.lender else ""): int(counts["n"].sum()),
        }
        if study.population_note:
            funnel["In the years that are studied"] = int(counts.loc[counts["period"].isin(study.periods), "n"].sum())
        draft = draft_from(study, connection.sql(_sample_query(stage, study)), funnel, HMDA_ATTRIBUTES)
    funnel["In the seeded sample"] = len(draft.rows)
    population = Population(counts.drop(columns=draft.groups.columns), pd.DataFrame(counts[draft.groups.columns]))
    return replace(draft, population=population, pairs=[("race_ethnicity", "sex")])


_AS_AGENCY_FEATURES = {
    "cltv_pct": "round(cltv_pct)::DOUBLE",
    "dti_pct": "dti_pct::DOUBLE",
    "balance_usd": "loan_amount_usd::DOUBLE",
    "term_months": "term_months::DOUBLE",
    "units": "units::DOUBLE",
    "purpose": "CASE purpose WHEN 'home purchase' THEN 'P' WHEN 'refinance' THEN 'N' ELSE 'C' END",
    "occupancy": "CASE occupancy WHEN 'principal residence' THEN 'P' WHEN 'second home' THEN 'S' ELSE 'I' END",
}
_LIKE_AGENCY_LOANS = """is_denied IS NOT NULL AND loan_type = 'conventional' AND lien = 'first lien' AND units <= 4
    AND purpose IN ('home purchase', 'refinance', 'cash-out refinance')
    AND NOT (is_open_end OR is_reverse OR is_business)
    AND dti_pct IS NOT NULL AND cltv_pct IS NOT NULL AND term_months IS NOT NULL"""
_BATCH_ROWS = 500_000


class Applicants:
    """The offer `applicants`: people of known race and sex who applied for loans like the agencies', in one year."""

    shared_features = tuple(_AS_AGENCY_FEATURES)

    def __init__(self, inputs: Reader) -> None:
        built = inputs.built("hmda_applications")
        sizes = {year: m.rows["hmda_applications"] for year, m in built.items() if int(year) >= FIRST_MODERN_YEAR}
        if not sizes:
            raise Skip(f"no HMDA year from {FIRST_MODERN_YEAR} on is built")
        self._inputs = inputs
        self._year = max(year for year, rows in sizes.items() if rows >= max(sizes.values()) / 2)
        self.is_simulated = built[self._year].is_simulated
        self.title = f"{'simulated ' if self.is_simulated else ''}HMDA {self._year} applicants"

    def as_published(self, X: pd.DataFrame) -> pd.DataFrame:
        """Agency features as coarse as HMDA's, which gives a DTI under 36 or from 50 only as a band."""
        if "dti_pct" not in X:
            return X
        dti = X["dti_pct"]
        return X.assign(
            dti_pct=np.select([dti < 20, dti < 30, dti < 36, dti > 60, dti >= 50], [15, 25, 33, 65, 55], dti)
        )

    def batches(self, features: list[str]) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """These features and the protected attributes, for a part of the applicants at a time."""
        columns = ", ".join(f"{_AS_AGENCY_FEATURES[name]} AS {name}" for name in features)
        query = f"""SELECT {columns}, {attribute_list("hmda")}
            FROM (FROM hmda_applications WHERE {_LIKE_AGENCY_LOANS})"""
        with connect(self._inputs, HMDA_APPLICATIONS, key=self._year) as connection:
            for batch in connection.sql(query).to_arrow_reader(_BATCH_ROWS):
                rows = batch.to_pandas(strings_to_categorical=True)
                yield rows[features], rows[list(HMDA_ATTRIBUTES)]
