"""The seeded sample that models are fitted on, which stays the same after a new release."""

from mortgage_assets.sources.freddie.tables import FREDDIE_ORIGINATIONS, FREDDIE_SAMPLE
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage


def build_freddie(stage: Stage) -> None:
    with connect(stage.inputs, FREDDIE_ORIGINATIONS, key=stage.key) as connection:
        chosen = f"""SELECT loan_id FROM freddie_originations
            ORDER BY md5_number('{stage.seed}:' || loan_id) LIMIT {stage.settings.sample_rows}"""
        stage.write(
            FREDDIE_SAMPLE, connection.sql(f"FROM freddie_originations WHERE loan_id IN ({chosen}) ORDER BY loan_id")
        )
