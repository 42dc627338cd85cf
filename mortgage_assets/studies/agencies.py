"""The rows of a Freddie Mac or HMDA study."""

from dataclasses import replace

import duckdb
import pandas as pd

from mortgage_assets.errors import Skip, UsageError, nearest
from mortgage_assets.sources.hmda.people import FREE_FORM, NOT_GIVEN
from mortgage_assets.sources.places import REGION_OF_STATE
from mortgage_assets.studies.catalogue import CATALOGUES, select_list
from mortgage_assets.studies.dataset import NOT_PROVIDED, Population, Study
from mortgage_assets.studies.draft import Draft
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.schema import literal
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets.warehouse.tables.freddie import (
    CREDIT_EXITS,
    FREDDIE_COHORTS,
    FREDDIE_ORIGINATIONS,
    FREDDIE_OUTCOMES,
    FREDDIE_SAMPLE,
)
from mortgage_assets.warehouse.tables.hmda import HMDA_APPLICATIONS, HMDA_SAMPLE

OUTCOMES = {
    "is_90dpd_outside_relief": "90 or more days late outside forbearance and disaster relief",
    "is_90dpd": "90 or more days late",
    "is_troubled": "90 or more days late, modified or with a recovery",
}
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
MIN_RESOLVED, MIN_RESOLVED_SHARE, MIN_LOSSES = 100, 0.8, 20


def attribute_list(source: str) -> str:
    return ", ".join(
        f"{sql} AS {name}" for name, sql in HMDA_ATTRIBUTES.items() if source == "hmda" or name != "age_62_plus"
    )


def _study(stage: Stage, outcome: str, sources: list[Manifest]) -> Study:
    settings = stage.study
    catalogue = CATALOGUES[settings.source]
    optional = {feature.name: why for feature, why in catalogue.optional}
    every = [*catalogue.default, *(feature for feature, _ in catalogue.optional)]
    for name in [*settings.include, *settings.exclude, *settings.directions]:
        if name in catalogue.forbidden and name not in settings.exclude:
            raise UsageError(f"'{name}' can never be a feature: {catalogue.forbidden[name]}.")
        if name not in (known := [feature.name for feature in every]) and name not in catalogue.forbidden:
            raise UsageError(f"'{name}' is no feature of this source. {nearest(name, known)}")
    excluded = {
        name: f"on request only: {why}"
        for name, why in optional.items()
        if not settings.all_features and name not in settings.include
    } | dict.fromkeys(settings.exclude, "left out in the settings")
    return Study(
        stage.key,
        settings.source,
        is_decision=settings.source != "freddie",
        outcome=outcome,
        features=[feature for feature in every if feature.name not in excluded],
        optional_features=[f for f in every if f.name in excluded and f.name not in settings.exclude],
        excluded=excluded,
        periods=[manifest.key for manifest in sources],
        is_simulated=any(manifest.facts["is_simulated"] for manifest in sources),
        inputs={name: content for manifest in sources for name, content in manifest.facts["inputs"].items()},
    )


def _draft(study: Study, query: duckdb.DuckDBPyRelation, funnel: dict[str, int]) -> Draft:
    frame = query.to_arrow_table().to_pandas(strings_to_categorical=True)
    features = [feature.name for feature in study.features + study.optional_features]
    groups = [name for name in HMDA_ATTRIBUTES if name in frame]
    rows = frame.drop(columns=features + groups).astype({"row_id": "str", "period": "str", "is_bad": "boolean"})
    rows["region"] = rows["region"].astype("str").map(REGION_OF_STATE)
    return Draft(study, rows, frame[features], frame[groups], funnel, forbidden=CATALOGUES[study.source].forbidden)


def freddie(stage: Stage) -> Draft:
    home, label, horizon = stage.home, stage.study.label, stage.study.horizon_months
    sources = [home.require("freddie_originations", key) for key in home.built("freddie_sample")]
    for step in ("freddie_cohorts", "freddie_sample"):
        for key in home.built(step):
            home.require(step, key)
    if not home.built("freddie_cohorts"):
        raise Skip("no Freddie Mac vintage with performance is built")
    study = _study(stage, f"{OUTCOMES[label]} within {horizon} months", sources)
    study.horizon_months, study.where = horizon, "NOT is_relief_refinance"
    with connect(home, FREDDIE_SAMPLE, FREDDIE_COHORTS, FREDDIE_OUTCOMES, FREDDIE_ORIGINATIONS) as connection:
        connection.execute(f"""
            CREATE TABLE loans AS FROM freddie_sample
            LEFT JOIN (SELECT loan_id, status, {label} AS is_bad FROM freddie_cohorts WHERE horizon_months = {horizon})
                USING (loan_id)
            LEFT JOIN (SELECT loan_id, {label}_at AS bad_at, exit_at, exit_code FROM freddie_outcomes)
                USING (loan_id)""")
        usable = f"{study.where} AND (is_bad IS NOT NULL OR coalesce(status, 'immature') = 'immature')"
        [counts] = connection.sql(
            f"SELECT count(*), count(*) FILTER ({study.where}), count(*) FILTER ({usable}) FROM loans"
        ).fetchall()
        stages = ("In the seeded sample", "Not a relief refinance", "Not removed or lost from view in the window")
        funnel = {"Loans read": sum(m.rows["freddie_originations"] for m in sources)} | dict(
            zip(stages, counts, strict=True)
        )
        query = f"""
            SELECT loan_id AS row_id, vintage::VARCHAR AS period, is_bad, balance_usd AS exposure_usd, state AS region,
                greatest(1, least(bad_at, exit_at, {horizon})) AS months_observed,
                coalesce(NOT is_bad AND exit_code = '01' AND exit_at <= {horizon}, false) AS is_prepaid,
                {select_list(study.features + study.optional_features)}
            FROM loans WHERE {usable} ORDER BY vintage, loan_id"""
        return _draft(study, connection.sql(query), funnel)


def observed_loss(stage: Stage, vintages: list[str]) -> dict[str, float]:
    """Loss per dollar lent to a bad loan, cures included, from every bad loan of these vintages that has resolved."""
    with connect(stage.home, FREDDIE_ORIGINATIONS, FREDDIE_OUTCOMES) as connection:
        [(bad, resolved, losses, lgd)] = connection.sql(f"""
            SELECT count(*), count(*) FILTER (is_resolved), count(loss_usd),
                sum(loss_usd) / sum(balance_usd) FILTER (is_resolved)
            FROM (
                SELECT balance_usd, loss_usd, CASE
                    WHEN exit_code IN {CREDIT_EXITS} THEN loss_usd IS NOT NULL
                    WHEN exit_code IS NOT NULL THEN exit_code IN ('01', '16')
                    ELSE last_current_at = last_row_at END AS is_resolved
                FROM freddie_outcomes JOIN freddie_originations USING (vintage, loan_id)
                WHERE vintage IN ({", ".join(vintages)}) AND NOT is_relief_refinance
                    AND {stage.study.label}_at <= {stage.study.horizon_months})""").fetchall()
    is_enough = resolved >= max(MIN_RESOLVED, MIN_RESOLVED_SHARE * bad) and losses >= MIN_LOSSES and lgd > 0
    return {"lgd": round(min(lgd, 1.0), 4), "bad": bad, "resolved": resolved} if is_enough else {}


def hmda(stage: Stage) -> Draft:
    home, settings = stage.home, stage.study
    years = [key for key in home.built("hmda_sample") if (int(key) >= 2018) == (settings.source == "hmda")]
    every = [home.require("hmda_applications", key) for key in years]
    if not (sources := [manifest for manifest in every if manifest.facts["denied"]]):
        raise Skip(
            "its files have no denials, like originations-only files" if every else "no HMDA year of its era is built"
        )
    study = _study(stage, "denied", sources)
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
                {home.settings.sample_rows})"""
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
        draft = _draft(study, connection.sql(query), funnel)
    funnel["In the seeded sample"] = len(draft.rows)
    population = Population(counts.drop(columns=draft.groups.columns), pd.DataFrame(counts[draft.groups.columns]))
    return replace(draft, population=population, pairs=[("race_ethnicity", "sex")])
