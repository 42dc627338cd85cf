"""SQL on an agency's `originations`, `performance` and `outcomes`. Months are numbers, from January 1970."""

from mortgage_assets.analyses.loss import states
from mortgage_assets.analyses.loss.outlook import LONGEST_TERM_MONTHS
from mortgage_assets.loans.schemas import CREDIT_EXITS, PREPAID_EXIT

UNKNOWN = -1
"""The status of a row that has none, and of a repurchase or a reperforming sale, which are censored."""
STATUS = f"""CASE
    WHEN exit_code = '{PREPAID_EXIT}' THEN {states.PREPAID}
    WHEN exit_code IN {CREDIT_EXITS} THEN {states.LIQUIDATED}
    WHEN exit_code IS NOT NULL THEN {UNKNOWN}
    WHEN is_reo THEN {states.REO}
    WHEN months_late >= 6 THEN {states.LATE_180}
    WHEN months_late >= 3 THEN {states.LATE_90}
    ELSE coalesce(months_late, {UNKNOWN}) END"""
IS_RELIEF = "coalesce(assistance = 'F' OR is_disaster, false)"
AT_ORIGINATION = """
    o.vintage, o.state, o.postal_prefix, o.first_payment_month, o.balance_usd AS original_balance_usd,
    o.rate_pct AS original_rate_pct, o.term_months::DOUBLE AS term_months, nullif(o.ltv_pct, 0)::DOUBLE AS ltv_pct,
    o.cltv_pct::DOUBLE AS cltv_pct, o.dti_pct::DOUBLE AS dti_pct, o.credit_score::DOUBLE AS credit_score,
    o.insurance_pct::DOUBLE AS insurance_pct, (o.purpose = 'C')::INT::DOUBLE AS is_cash_out,
    (o.occupancy = 'I')::INT::DOUBLE AS is_investment"""


def as_date(month: int) -> str:
    return f"DATE '{1970 + month // 12}-{month % 12 + 1:02d}-01'"


def as_number(column: str) -> str:
    return f"datediff('month', DATE '1970-01-01', {column})"


def open_loans(month: int) -> str:
    """The rows of `portfolio_loans`. Relief is not default, so a loan that is behind under it is 30 days late."""
    return f"""
        WITH p AS (
            SELECT *, greatest({STATUS}, {states.CURRENT}) AS reported, {IS_RELIEF} AS is_relief FROM performance
            WHERE month = {as_date(month)} AND exit_code IS NULL AND balance_usd > 0
        )
        SELECT loan_id, {AT_ORIGINATION}, p.month, p.balance_usd, p.is_relief, NULL::DOUBLE AS reported_ltv_pct,
            if(p.is_relief AND reported < {states.REO}, least(reported, {states.LATE_30}), reported) AS status,
            coalesce(p.rate_pct, o.rate_pct) AS rate_pct,
            least(greatest(1, coalesce(
                p.months_left, coalesce(o.term_months, 360) - datediff('month', o.first_payment_month, p.month) - 1
            )), {LONGEST_TERM_MONTHS}) AS months_left
        FROM p JOIN originations AS o USING (loan_id) ORDER BY loan_id"""


def unreported_loans(month: int) -> str:
    """The count and last balance of the loans that are still open when their files end, before a month."""
    return f"""
        SELECT count(*), coalesce(sum(p.balance_usd::DECIMAL(18, 2)), 0)::DOUBLE
        FROM originations AS o JOIN outcomes USING (loan_id)
        LEFT JOIN performance AS p ON p.loan_id = o.loan_id AND p.month = o.cutoff_month
        WHERE exit_at IS NULL AND last_row_at = cutoff_at AND o.cutoff_month < {as_date(month)}"""


LAST_MONTH = f"SELECT {as_number('max(cutoff_month)')} FROM originations"
