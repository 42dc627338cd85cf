"""The rows of a study on one agency's loans, or on several agencies'."""

from dataclasses import replace
from datetime import date

from mortgage_assets.errors import Skip, UsageError, nearest
from mortgage_assets.loans.agency import Agency, agencies_of
from mortgage_assets.loans.histories import connect_loans, provenance, rows_sql
from mortgage_assets.loans.schemas import CREDIT_EXITS
from mortgage_assets.sources.agency import describe_study, draft_from
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.features import select_list
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.schema import literal
from mortgage_assets.warehouse.stage import Stage

OUTCOMES = {
    "is_90dpd_outside_relief": "90 or more days late outside forbearance and disaster relief",
    "is_90dpd": "90 or more days late",
    "is_troubled": "90 or more days late, modified or with a recovery",
}
POPULATION = "NOT is_relief_refinance"
"""Relief refinances were not underwritten, and only one agency's main files hold them."""
HIGHEST_SHARED_DTI = 64
"""Fannie Mae blanks a DTI of 65, which Freddie Mac still shows."""
MIN_RESOLVED = 100
MIN_RESOLVED_SHARE = 0.8
MIN_LOSSES = 20
"""With fewer resolved loans or losses than these, the observed LGD is mostly noise or mostly quick cures."""


def study_rows(stage: Stage) -> Draft:
    """The sampled loans of every vintage, each with its label at the study's horizon."""
    agencies = agencies_of(SOURCES[stage.study.source])
    horizon = stage.study.horizon_months
    trainer = _training_agency(stage, agencies)
    vintages = [manifest for agency in agencies for manifest in _built_vintages(stage, agency)]

    outcome = f"{OUTCOMES[stage.study.label]} within {horizon} months"
    relief_from = _shared_relief_month(stage, agencies)
    if relief_from:
        outcome += f", counting only relief from {relief_from:%B %Y}, which every agency reports"
    study = describe_study(stage, outcome, vintages)
    study.periods = sorted(set(study.periods))
    study.horizon_months = horizon
    study.where = POPULATION

    usable = f"{POPULATION} AND (is_bad IS NOT NULL OR coalesce(status, 'immature') = 'immature')"
    side = f"if(agency = {literal(trainer.name)}, 'train', 'test') AS side," if trainer else ""
    with connect(stage.inputs) as connection:
        loans = " UNION ALL ".join(_labeled_sample(stage, agency, relief_from) for agency in agencies)
        connection.execute(f"CREATE TABLE loans AS {loans}")
        if len(agencies) > 1:
            connection.execute(f"UPDATE loans SET dti_pct = NULL WHERE dti_pct > {HIGHEST_SHARED_DTI}")
        counts = connection.sql(
            f"SELECT count(*), count(*) FILTER ({POPULATION}), count(*) FILTER ({usable}) FROM loans"
        )
        [(sampled, underwritten, in_view)] = counts.fetchall()
        funnel = {
            "Loans read": sum(next(iter(manifest.sizes.values())) for manifest in vintages),
            "In the seeded sample": sampled,
            "Not a relief refinance": underwritten,
            "Not removed or lost from view in the window": in_view,
        }
        query = f"""
            SELECT loan_id AS row_id, vintage::VARCHAR AS period, is_bad, balance_usd AS exposure_usd, state AS region,
                greatest(1, least(bad_at, exit_at, {horizon})) AS months_observed,
                coalesce(NOT is_bad AND exit_code = '01' AND exit_at <= {horizon}, false) AS is_prepaid, {side}
                {select_list(study.features + study.optional_features)}
            FROM loans WHERE {usable} ORDER BY vintage, loan_id"""
        draft = draft_from(study, connection.sql(query), funnel)
    return replace(draft, rows=draft.rows.astype({"side": "str"})) if trainer else draft


def _built_vintages(stage: Stage, agency: Agency) -> list[Manifest]:
    """The manifest of each vintage's first step. A vintage that is incomplete says so in the study too."""
    inputs = stage.inputs
    if not inputs.built(agency.tables.cohorts.name):
        raise Skip(f"no {agency.title} vintage with performance is built")
    for step in (agency.tables.cohorts.name, agency.tables.sample.name):
        for vintage in inputs.built(step):
            inputs.require(step, vintage)
    vintages = list(inputs.built(agency.tables.sample.name))
    if incomplete := [vintage for vintage in vintages if provenance(inputs, agency, vintage).incomplete]:
        stage.notes.append(f"{agency.title} vintages that are incomplete, for lack of files: {', '.join(incomplete)}.")
    return [inputs.require(agency.vintage_step, vintage) for vintage in vintages]


def _training_agency(stage: Stage, agencies: list[Agency]) -> Agency | None:
    """The agency that trains the model while the other tests it; None if the study splits by time."""
    if len(agencies) == 1:
        return None
    train_on, test_on = stage.study.train_on, stage.study.test_on
    by_name = {agency.name: agency for agency in agencies}
    for name in (train_on, test_on):
        if name and name not in by_name:
            raise UsageError(f"'{name}' in train_on or test_on is not an agency. {nearest(name, by_name)}")
    if train_on and train_on == test_on:
        raise UsageError(f"train_on and test_on are the same. For one agency alone, set source = '{train_on}'.")
    if train_on:
        return by_name[train_on]
    if test_on:
        return next(agency for agency in agencies if agency.name != test_on)
    return None


def _shared_relief_month(stage: Stage, agencies: list[Agency]) -> date | None:
    """Relief that only one agency reports excuses no loan, or the label would mean two things in one study."""
    if len(agencies) == 1 or stage.study.label != "is_90dpd_outside_relief":
        return None
    return max(agency.relief_reported_from for agency in agencies)


def _labeled_sample(stage: Stage, agency: Agency, relief_from: date | None) -> str:
    """A query for an agency's sample, with each loan's label and the month of its first event."""
    label: str = stage.study.label
    horizon = stage.study.horizon_months
    is_bad = label
    bad_at = f"{label}_at"
    if relief_from:
        is_late_before = f"first_payment_month + to_months(is_90dpd_at - 1) < DATE '{relief_from}'"
        is_bad = f"if({is_late_before}, is_90dpd, {label})"
        bad_at = f"if({is_late_before}, is_90dpd_at, {label}_at)"
    return f"""
        SELECT {literal(agency.name)} AS agency, loans.*, status, {is_bad} AS is_bad, {bad_at} AS bad_at,
            exit_at, exit_code
        FROM ({rows_sql(stage.inputs, agency, "sample")}) AS loans
        LEFT JOIN ({rows_sql(stage.inputs, agency, "cohorts")} WHERE horizon_months = {horizon}) USING (loan_id)
        LEFT JOIN ({rows_sql(stage.inputs, agency, "outcomes")}) USING (loan_id)"""


def observed_loss(stage: Stage, vintages: list[str]) -> dict[str, float]:
    """Loss per dollar lent to a bad loan, cures included, from every bad loan of these vintages that has resolved."""
    agencies = agencies_of(SOURCES[stage.study.source])
    if trainer := _training_agency(stage, agencies):
        agencies = [trainer]
    query = f"""
        SELECT count(*), count(*) FILTER (is_resolved), count(loss_usd),
            coalesce(sum(loss_usd), 0), coalesce(sum(balance_usd) FILTER (is_resolved), 0)
        FROM (
            SELECT balance_usd, loss_usd, CASE
                WHEN exit_code IN {CREDIT_EXITS} THEN loss_usd IS NOT NULL
                WHEN exit_code IS NOT NULL THEN exit_code IN ('01', '16')
                ELSE last_current_at = last_row_at END AS is_resolved
            FROM outcomes JOIN originations USING (vintage, loan_id)
            WHERE vintage IN ({", ".join(vintages)}) AND {POPULATION}
                AND {stage.study.label}_at <= {stage.study.horizon_months})"""
    totals = []
    for agency in agencies:
        with connect_loans(stage.inputs, agency, "*", "originations", "outcomes") as connection:
            totals += connection.sql(query).fetchall()
    bad, resolved, losses, loss_usd, lent_usd = (sum(column) for column in zip(*totals, strict=True))
    if resolved < max(MIN_RESOLVED, MIN_RESOLVED_SHARE * bad) or losses < MIN_LOSSES or loss_usd <= 0:
        return {}
    return {"lgd": round(min(loss_usd / lent_usd, 1.0), 4), "bad": bad, "resolved": resolved}
