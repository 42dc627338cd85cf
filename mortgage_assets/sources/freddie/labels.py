"""Labels on the calendar. Month 1 is the first payment month; loan age and row counts are never the clock."""

from datetime import UTC, datetime

import duckdb
import pandas as pd

from mortgage_assets.errors import Skip
from mortgage_assets.sources.freddie.tables import (
    CREDIT_EXITS,
    FREDDIE_COHORTS,
    FREDDIE_ORIGINATIONS,
    FREDDIE_OUTCOMES,
    FREDDIE_PERFORMANCE,
    FREDDIE_RESTATEMENTS,
    LABELS,
    REMOVAL_EXITS,
)
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.stage import Stage

OUTCOMES = f"""
WITH eventful AS MATERIALIZED (
    SELECT loan_id, month, exit_code, loss_usd, removal_balance_usd,
        months_late >= 3 AS is_late,
        is_reo OR exit_code IN {CREDIT_EXITS} AS is_never_excused,
        assistance = 'F' OR is_disaster AS is_relief,
        modification IS NOT NULL OR insurance_recovery_usd <> 0 OR other_recovery_usd <> 0 AS is_trouble
    FROM freddie_performance
    WHERE is_late OR is_never_excused OR is_relief OR is_trouble OR exit_code IS NOT NULL OR loss_usd IS NOT NULL
), excused AS (
    SELECT DISTINCT loan_id, (month + to_months(later))::DATE AS month, true AS is_excused
    FROM eventful, (VALUES (0), (1), (2), (3)) AS grace(later) WHERE is_relief
), events AS (
    SELECT loan_id,
        min(month) FILTER (is_late OR is_never_excused) AS bad,
        min(month) FILTER ((is_late AND is_excused IS NULL) OR is_never_excused) AS unexcused,
        min(month) FILTER (is_late OR is_never_excused OR is_trouble) AS trouble,
        min(month) FILTER (exit_code IS NOT NULL) AS exit,
        arg_min(exit_code, month) AS exit_code,
        arg_max(loss_usd, month) AS loss_usd,
        arg_max(removal_balance_usd, month) AS removal_balance_usd
    FROM eventful LEFT JOIN excused USING (loan_id, month) GROUP BY loan_id
), spans AS (
    SELECT loan_id, min(month) AS first_row, max(month) AS last_row,
        max(if(exit_code = '01' OR (months_late = 0 AND exit_code IS NULL), month, NULL)) AS last_current
    FROM freddie_performance GROUP BY loan_id
)
SELECT loan_id, exit_code, loss_usd, removal_balance_usd,
    clock(first_payment_month, cutoff_month) AS cutoff_at,
    clock(first_payment_month, first_row) AS first_row_at,
    clock(first_payment_month, last_row) AS last_row_at,
    clock(first_payment_month, bad) AS is_90dpd_at,
    clock(first_payment_month, unexcused) AS is_90dpd_outside_relief_at,
    clock(first_payment_month, trouble) AS is_troubled_at,
    clock(first_payment_month, exit) AS exit_at,
    clock(first_payment_month, last_current) AS last_current_at
FROM freddie_originations LEFT JOIN spans USING (loan_id) LEFT JOIN events USING (loan_id)
WHERE cutoff_month IS NOT NULL ORDER BY loan_id
"""


def cohort_sql(outcomes: str, horizon: int) -> str:
    labels = ", ".join(
        f"""CASE WHEN is_immature THEN NULL WHEN {label}_at <= {horizon} THEN true
            WHEN fate IN ('prepaid', 'survived') THEN false END AS {label}"""
        for label in LABELS
    )
    return f"""
        SELECT loan_id, {horizon} AS horizon_months, {labels},
            CASE WHEN is_immature THEN 'immature' WHEN is_90dpd_at <= {horizon} THEN 'bad' ELSE fate END AS status
        FROM (
            SELECT *, cutoff_at < {horizon} AS is_immature, CASE
                WHEN exit_at <= {horizon} AND exit_code = '01' THEN 'prepaid'
                WHEN exit_at <= {horizon} AND exit_code IN {REMOVAL_EXITS} THEN 'removed'
                WHEN {horizon} BETWEEN first_row_at AND last_row_at THEN 'survived'
                ELSE 'unobserved' END AS fate
            FROM {outcomes})"""


def build(stage: Stage) -> None:
    home = stage.inputs
    if not home.paths(FREDDIE_PERFORMANCE, stage.key):
        raise Skip("its originations are loaded, but labels need the performance file too")
    with connect(home, FREDDIE_ORIGINATIONS, FREDDIE_PERFORMANCE, key=stage.key) as connection:
        connection.execute("CREATE MACRO clock(first, month) AS datediff('month', first, month) + 1")
        stage.write(FREDDIE_OUTCOMES, connection.sql(OUTCOMES))
        with stage.writer(FREDDIE_COHORTS) as write:
            for horizon in stage.settings.horizons:
                write(connection.sql(cohort_sql(scan(stage.staged[FREDDIE_OUTCOMES]), horizon)))
        _record_restatement(stage, connection)


def _record_restatement(stage: Stage, connection: duckdb.DuckDBPyConnection) -> None:
    home = stage.inputs
    history = [home.read(FREDDIE_RESTATEMENTS, stage.key)] if home.paths(FREDDIE_RESTATEMENTS, stage.key) else []
    stage.facts["inputs"] = home.require("freddie_originations", stage.key).facts["inputs"]
    before = home.manifest(stage.step.name, stage.key)
    old = home.paths(FREDDIE_COHORTS, stage.key)
    if old and before and set(before.facts.get("inputs", {}).values()) != set(stage.facts["inputs"].values()):
        differs = " OR ".join(f"old.{label} IS DISTINCT FROM new.{label}" for label in LABELS)
        changes = connection.sql(f"""
            SELECT horizon_months,
                count(*) FILTER (old.status IS NULL) AS loans_added,
                count(*) FILTER (new.status IS NULL) AS loans_removed,
                count(*) FILTER (old.status = 'immature' AND new.status <> 'immature') AS labels_matured,
                count(*) FILTER (old.status <> 'immature' AND new.status IS NOT NULL AND ({differs})) AS labels_flipped
            FROM {scan(*old)} AS old FULL JOIN {scan(stage.staged[FREDDIE_COHORTS])} AS new
            USING (horizon_months, loan_id)
            GROUP BY ALL HAVING count(old.status) > 0 AND count(new.status) > 0 ORDER BY ALL""").df()
        now = datetime.now(UTC).isoformat(timespec="seconds")
        history.append(changes.assign(vintage=int(stage.key), restated_at=now))
        most = changes.max()
        stage.notes.append(
            f"Restated: {most.loans_added:,} loans added, {most.loans_removed:,} removed and up to "
            f"{most.labels_flipped:,} labels flipped at a horizon (freddie_restatements)."
        )
    if history:
        stage.write(FREDDIE_RESTATEMENTS, pd.concat(history))
