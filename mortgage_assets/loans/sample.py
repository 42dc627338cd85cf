"""The seeded sample that models are fitted on, which stays the same after a new release."""

from mortgage_assets.loans.agency import agency_of
from mortgage_assets.loans.histories import connect_loans
from mortgage_assets.warehouse.stage import Stage


def build(stage: Stage) -> None:
    """Keep the vintage's loans with the smallest hashes of the seed and the loan id."""
    agency = agency_of(stage.step.family)
    chosen = f"""
        SELECT loan_id FROM originations
        ORDER BY md5_number('{stage.seed}:' || loan_id) LIMIT {stage.settings.sample_rows}"""
    with connect_loans(stage.inputs, agency, stage.key, "originations") as connection:
        loans = connection.sql(f"FROM originations WHERE loan_id IN ({chosen}) ORDER BY loan_id")
        stage.write(agency.tables.sample, loans)
