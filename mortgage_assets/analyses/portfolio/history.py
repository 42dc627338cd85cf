"""A vintage's underwriting, delinquency, prepayment and losses, from every loan."""

from mortgage_assets.analyses.portfolio.tables import portfolio_tables
from mortgage_assets.loans.agency import agency_of
from mortgage_assets.loans.histories import connect_loans
from mortgage_assets.loans.schemas import CREDIT_EXITS, LABELS
from mortgage_assets.warehouse.stage import Stage

MIN_MATURE_SHARE_OF_QUARTER = 0.5
MIN_SHARE_AT_AGE = 0.9
"""A rate that rests only on a quarter's or a vintage's earliest loans would not describe it, and is left out."""

_PERCENTILES = ", ".join(f"quantile_cont(value, {n / 100}) AS p{n}" for n in (10, 25, 50, 75, 90))
ORIGINATIONS = f"""
    SELECT quarter, measure, count(*) AS loans, avg(value) AS mean, {_PERCENTILES}
    FROM (SELECT quarter, credit_score, ltv_pct, dti_pct FROM originations)
    UNPIVOT (value FOR measure IN (credit_score, ltv_pct, dti_pct))
    GROUP BY ALL ORDER BY ALL"""

DELINQUENCY = f"""
    WITH kinds AS (
        SELECT quarter, horizon_months, {", ".join(LABELS)}, status <> 'immature' AS is_mature, count(*) AS n
        FROM cohorts JOIN originations USING (loan_id) GROUP BY ALL
    ), rates AS (
        SELECT quarter, horizon_months, label,
            coalesce(sum(n) FILTER (is_bad IS NOT NULL), 0)::BIGINT AS loans,
            sum(if(is_bad, n, 0))::BIGINT AS bad,
            bad / loans AS rate,
            sum(if(is_mature, n, 0)) / sum(n) AS mature_share
        FROM kinds UNPIVOT INCLUDE NULLS (is_bad FOR label IN ({", ".join(LABELS)}))
        GROUP BY quarter, horizon_months, label
    )
    SELECT * EXCLUDE (mature_share) FROM rates
    WHERE mature_share >= {MIN_MATURE_SHARE_OF_QUARTER} AND loans > 0 ORDER BY ALL"""

CURVES = f"""
    WITH kinds AS (
        SELECT cutoff_at, is_90dpd_at AS bad, is_90dpd_outside_relief_at AS unexcused,
            if(exit_code = '01', exit_at, NULL) AS paid, count(*) AS n
        FROM outcomes WHERE first_row_at IS NOT NULL GROUP BY ALL
    )
    SELECT age AS age_months, sum(n)::BIGINT AS loans,
        sum(if(bad <= age, n, 0)) / loans AS is_90dpd,
        sum(if(unexcused <= age, n, 0)) / loans AS is_90dpd_outside_relief,
        sum(if(paid <= age, n, 0)) / loans AS prepaid
    FROM kinds JOIN range(1, 361) AS ages(age) ON age <= cutoff_at
    GROUP BY age HAVING loans >= {MIN_SHARE_AT_AGE} * (SELECT sum(n) FROM kinds) ORDER BY age"""

LOSSES = f"""
    SELECT count(*) AS ever_90dpd,
        avg(coalesce(last_current_at > is_90dpd_at AND coalesce(exit_code, '') NOT IN {CREDIT_EXITS}, false)::INT)
            AS cure_rate,
        count(loss_usd) AS liquidated,
        sum(loss_usd) AS loss_usd,
        sum(loss_usd) FILTER (removal_balance_usd > 0) / sum(removal_balance_usd) FILTER (loss_usd IS NOT NULL)
            AS severity
    FROM outcomes WHERE is_90dpd_at IS NOT NULL"""


def build(stage: Stage) -> None:
    """Write the four summaries of one vintage."""
    agency = agency_of(stage.step.family)
    tables = portfolio_tables(agency.prefix)
    with connect_loans(stage.inputs, agency, stage.key, "originations", "cohorts", "outcomes") as connection:
        stage.write(tables.quarterly_originations, connection.sql(ORIGINATIONS))
        stage.write(tables.quarterly_delinquency, connection.sql(DELINQUENCY))
        stage.write(tables.vintage_curves, connection.sql(CURVES))
        stage.write(tables.vintage_losses, connection.sql(LOSSES))
