"""A vintage's underwriting, delinquency, prepayment and losses, from every loan."""

from mortgage_assets.analyses.portfolio import tables
from mortgage_assets.sources.freddie.tables import (
    CREDIT_EXITS,
    FREDDIE_COHORTS,
    FREDDIE_ORIGINATIONS,
    FREDDIE_OUTCOMES,
    LABELS,
)
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage

QUERIES = {
    tables.QUARTERLY_ORIGINATIONS: f"""
        SELECT quarter, measure, count(*) AS loans, avg(value) AS mean,
            {", ".join(f"quantile_cont(value, {n / 100}) AS p{n}" for n in (10, 25, 50, 75, 90))}
        FROM (SELECT quarter, credit_score, ltv_pct, dti_pct FROM freddie_originations)
        UNPIVOT (value FOR measure IN (credit_score, ltv_pct, dti_pct)) GROUP BY ALL ORDER BY ALL""",
    # A quarter of which only the earliest loans are mature is left out, like a vintage's youngest months below.
    tables.QUARTERLY_DELINQUENCY: f"""
        SELECT * EXCLUDE (mature) FROM (
            SELECT quarter, horizon_months, label, coalesce(sum(n) FILTER (is_bad IS NOT NULL), 0)::BIGINT AS loans,
                sum(if(is_bad, n, 0))::BIGINT AS bad, bad / loans AS rate, sum(if(is_mature, n, 0)) / sum(n) AS mature
            FROM (
                SELECT loan_id[strpos(loan_id, 'Q') + 1]::TINYINT AS quarter, horizon_months, {", ".join(LABELS)},
                    status <> 'immature' AS is_mature, count(*) AS n
                FROM freddie_cohorts GROUP BY ALL)
            UNPIVOT INCLUDE NULLS (is_bad FOR label IN ({", ".join(LABELS)})) GROUP BY quarter, horizon_months, label)
        WHERE mature >= 0.5 AND loans > 0 ORDER BY ALL""",
    tables.VINTAGE_CURVES: """
        WITH kinds AS (
            SELECT cutoff_at, is_90dpd_at AS bad, is_90dpd_outside_relief_at AS unexcused,
                if(exit_code = '01', exit_at, NULL) AS paid, count(*) AS n
            FROM freddie_outcomes WHERE first_row_at IS NOT NULL GROUP BY ALL)
        SELECT age AS age_months, sum(n)::BIGINT AS loans, sum(if(bad <= age, n, 0)) / loans AS is_90dpd,
            sum(if(unexcused <= age, n, 0)) / loans AS is_90dpd_outside_relief, sum(if(paid <= age, n, 0)) / loans
                AS prepaid
        FROM kinds JOIN range(1, 361) AS ages(age) ON age <= cutoff_at
        GROUP BY age HAVING loans >= 0.9 * (SELECT sum(n) FROM kinds) ORDER BY age""",
    tables.VINTAGE_LOSSES: f"""
        SELECT count(*) AS ever_90dpd,
            avg(coalesce(last_current_at > is_90dpd_at AND coalesce(exit_code, '') NOT IN {CREDIT_EXITS}, false)::INT)
                AS cure_rate,
            count(loss_usd) AS liquidated, sum(loss_usd) AS loss_usd,
            sum(loss_usd) FILTER (removal_balance_usd > 0) / sum(removal_balance_usd) FILTER (loss_usd IS NOT NULL)
                AS severity
        FROM freddie_outcomes WHERE is_90dpd_at IS NOT NULL""",
}


def build(stage: Stage) -> None:
    with connect(stage.inputs, FREDDIE_ORIGINATIONS, FREDDIE_COHORTS, FREDDIE_OUTCOMES, key=stage.key) as connection:
        for table, query in QUERIES.items():
            stage.write(table, connection.sql(query))
