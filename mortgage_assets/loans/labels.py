"""Labels on the calendar. Month 1 is the first payment month; loan age and row counts are never the clock."""

from datetime import UTC, datetime

import duckdb
import pandas as pd

from mortgage_assets.errors import Skip
from mortgage_assets.loans.agency import Agency, agency_of
from mortgage_assets.loans.histories import connect_loans, provenance
from mortgage_assets.loans.schemas import CREDIT_EXITS, LABELS, REMOVAL_EXITS
from mortgage_assets.warehouse.catalogue import scan
from mortgage_assets.warehouse.stage import Stage

OUTCOMES = f"""
WITH eventful AS MATERIALIZED (
    SELECT loan_id, month, exit_code, loss_usd, removal_balance_usd,
        months_late >= 3 AS is_late,
        is_reo OR exit_code IN {CREDIT_EXITS} AS is_never_excused,
        assistance = 'F' OR is_disaster AS is_relief,
        modification IS NOT NULL OR insurance_recovery_usd <> 0 OR other_recovery_usd <> 0 AS is_trouble
    FROM performance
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
    FROM performance GROUP BY loan_id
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
FROM originations LEFT JOIN spans USING (loan_id) LEFT JOIN events USING (loan_id)
WHERE cutoff_month IS NOT NULL ORDER BY loan_id
"""
"""Each loan's first events. Relief excuses a late month while it lasts and for three months after it."""


def cohort_sql(outcomes: str, horizon: int) -> str:
    """The query for every loan's status and labels at one horizon, from a table of outcomes."""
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
    """Write one vintage's outcomes, and its cohorts at every horizon."""
    agency = agency_of(stage.step.family)
    tables = agency.tables
    with connect_loans(stage.inputs, agency, stage.key, "originations", "performance") as connection:
        if not connection.sql("FROM performance LIMIT 1").fetchall():
            raise Skip("its originations are loaded, but labels need the performance file too")
        connection.execute("CREATE MACRO clock(first, month) AS datediff('month', first, month) + 1")
        stage.write(tables.outcomes, connection.sql(OUTCOMES))
        with stage.writer(tables.cohorts) as write:
            for horizon in stage.settings.horizons:
                write(connection.sql(cohort_sql(scan(stage.staged[tables.outcomes]), horizon)))
        _record_restatement(stage, agency, connection)


def _record_restatement(stage: Stage, agency: Agency, connection: duckdb.DuckDBPyConnection) -> None:
    """If the vintage was last built from other files, add what has changed to its list of restatements."""
    tables = agency.tables
    restatements = []
    if stage.inputs.paths(tables.restatements, stage.key):
        restatements.append(stage.inputs.read(tables.restatements, stage.key))

    files = provenance(stage.inputs, agency, stage.key).inputs
    stage.facts["inputs"] = files
    before = stage.inputs.manifest(stage.step.name, stage.key)
    old_cohorts = stage.inputs.paths(tables.cohorts, stage.key)
    if before and old_cohorts and set(before.facts.get("inputs", {}).values()) != set(files.values()):
        changes = _changes(connection, scan(*old_cohorts), scan(stage.staged[tables.cohorts]))
        now = datetime.now(UTC).isoformat(timespec="seconds")
        restatements.append(changes.assign(vintage=int(stage.key), restated_at=now))
        most = changes.max()
        stage.notes.append(
            f"Restated: {most.loans_added:,} loans added, {most.loans_removed:,} removed and up to "
            f"{most.labels_flipped:,} labels flipped at a horizon ({tables.restatements.name})."
        )
    if restatements:
        stage.write(tables.restatements, pd.concat(restatements))


def _changes(connection: duckdb.DuckDBPyConnection, old: str, new: str) -> pd.DataFrame:
    differs = " OR ".join(f"old.{label} IS DISTINCT FROM new.{label}" for label in LABELS)
    return connection.sql(f"""
        SELECT horizon_months,
            count(*) FILTER (old.status IS NULL) AS loans_added,
            count(*) FILTER (new.status IS NULL) AS loans_removed,
            count(*) FILTER (old.status = 'immature' AND new.status <> 'immature') AS labels_matured,
            count(*) FILTER (old.status <> 'immature' AND new.status IS NOT NULL AND ({differs})) AS labels_flipped
        FROM {old} AS old FULL JOIN {new} AS new USING (horizon_months, loan_id)
        GROUP BY ALL HAVING count(old.status) > 0 AND count(new.status) > 0 ORDER BY ALL""").df()
