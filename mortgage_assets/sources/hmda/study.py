"""The rows of a study on HMDA applications."""

from dataclasses import replace

import pandas as pd

from mortgage_assets.errors import Skip
from mortgage_assets.sources.agency import describe_study, draft_from
from mortgage_assets.sources.hmda.people import FREE_FORM, NOT_GIVEN
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS, HMDA_SAMPLE
from mortgage_assets.sources.offered import select_list
from mortgage_assets.studies.dataset import NOT_PROVIDED, Population
from mortgage_assets.studies.draft import Draft
from mortgage_assets.warehouse.catalogue import connect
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


def attribute_list(source: str) -> str:
    return ", ".join(
        f"{sql} AS {name}" for name, sql in HMDA_ATTRIBUTES.items() if source == "hmda" or name != "age_62_plus"
    )


def hmda(stage: Stage) -> Draft:
    home, settings = stage.inputs, stage.study
    years = [key for key in home.built("hmda_sample") if (int(key) >= 2018) == (settings.source == "hmda")]
    every = [home.require("hmda_applications", key) for key in years]
    if not (sources := [manifest for manifest in every if manifest.facts["denied"]]):
        raise Skip(
            "its files have no denials, like originations-only files" if every else "no HMDA year of its era is built"
        )
    study = describe_study(stage, "denied", sources)
    study.where = f"year IN ({', '.join(study.periods)}) AND is_denied IS NOT NULL"
    if settings.lender:
        study.where += f" AND lender = {literal(settings.lender.strip().upper())}"
    with connect(home, HMDA_APPLICATIONS, HMDA_SAMPLE) as connection:
        counts = connection.sql(f"""
            SELECT year::VARCHAR AS period, concat_ws(', ', purpose, lien) AS segment, is_headline,
                sum(n)::BIGINT AS n, sum(bad)::BIGINT AS bad, {attribute_list(study.source)}
            FROM (
                SELECT year, purpose, lien, race, ethnicity, sex, is_age_62_plus,
                    coalesce({HOME_PURCHASES}, false) AS is_headline, count(*) AS n, count_if(is_denied) AS bad
                FROM hmda_applications WHERE {study.where} GROUP BY ALL)
            GROUP BY ALL ORDER BY ALL""").df()
        if counts.empty:
            raise Skip(f"the lender {settings.lender} has no decided applications in these files")
        latest = counts["period"].max()
        counts["is_headline"] &= counts["period"] == latest
        study.headline = f"first-lien, owner-occupied home purchases of {latest}" if counts["is_headline"].any() else ""
        rows = (
            "hmda_sample"
            if not settings.lender
            else f"""(FROM hmda_applications WHERE {study.where} QUALIFY
            row_number() OVER (PARTITION BY year ORDER BY md5('{stage.seed}:' || record)) <=
                {stage.settings.sample_rows})"""
        )
        query = f"""
            SELECT year || '-' || record AS row_id, year::VARCHAR AS period, is_denied AS is_bad, state AS region,
                loan_amount_usd AS exposure_usd, {select_list(study.features + study.optional_features)},
                {attribute_list(study.source)}
            FROM {rows} WHERE {study.where} ORDER BY year, record"""
        funnel = {
            "Records read": sum(manifest.rows["hmda_applications"] for manifest in every),
            "Approved or denied" + (f" by {settings.lender}" if settings.lender else ""): int(counts["n"].sum()),
        }
        draft = draft_from(study, connection.sql(query), funnel, HMDA_ATTRIBUTES)
    funnel["In the seeded sample"] = len(draft.rows)
    population = Population(counts.drop(columns=draft.groups.columns), pd.DataFrame(counts[draft.groups.columns]))
    return replace(draft, population=population, pairs=[("race_ethnicity", "sex")])
