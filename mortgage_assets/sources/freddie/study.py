"""The rows of a study on Freddie Mac loans."""

from mortgage_assets.errors import Skip
from mortgage_assets.sources.agency import describe_study, draft_from
from mortgage_assets.sources.freddie.tables import (
    CREDIT_EXITS,
    FREDDIE_COHORTS,
    FREDDIE_ORIGINATIONS,
    FREDDIE_OUTCOMES,
    FREDDIE_SAMPLE,
)
from mortgage_assets.sources.offered import select_list
from mortgage_assets.studies.draft import Draft
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage

OUTCOMES = {
    "is_90dpd_outside_relief": "90 or more days late outside forbearance and disaster relief",
    "is_90dpd": "90 or more days late",
    "is_troubled": "90 or more days late, modified or with a recovery",
}
MIN_RESOLVED, MIN_RESOLVED_SHARE, MIN_LOSSES = 100, 0.8, 20


def freddie(stage: Stage) -> Draft:
    home, label, horizon = stage.inputs, stage.study.label, stage.study.horizon_months
    sources = [home.require("freddie_originations", key) for key in home.built("freddie_sample")]
    for step in ("freddie_cohorts", "freddie_sample"):
        for key in home.built(step):
            home.require(step, key)
    if not home.built("freddie_cohorts"):
        raise Skip("no Freddie Mac vintage with performance is built")
    study = describe_study(stage, f"{OUTCOMES[label]} within {horizon} months", sources)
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
        return draft_from(study, connection.sql(query), funnel)


def observed_loss(stage: Stage, vintages: list[str]) -> dict[str, float]:
    """Loss per dollar lent to a bad loan, cures included, from every bad loan of these vintages that has resolved."""
    with connect(stage.inputs, FREDDIE_ORIGINATIONS, FREDDIE_OUTCOMES) as connection:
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
