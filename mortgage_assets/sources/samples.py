"""The seeded samples that models are fitted on: uniform, in one pass, and the same for any number of workers."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets.warehouse.tables.freddie import FREDDIE_ORIGINATIONS, FREDDIE_SAMPLE
from mortgage_assets.warehouse.tables.hmda import HMDA_APPLICATIONS, HMDA_SAMPLE


def build_freddie(stage: Stage) -> None:
    with connect(stage.home, FREDDIE_ORIGINATIONS, key=stage.key) as connection:
        chosen = f"""SELECT loan_id FROM freddie_originations
            ORDER BY md5_number('{stage.seed}:' || loan_id) LIMIT {stage.home.settings.sample_rows}"""
        stage.write(
            FREDDIE_SAMPLE, connection.sql(f"FROM freddie_originations WHERE loan_id IN ({chosen}) ORDER BY loan_id")
        )


def build_hmda(stage: Stage) -> None:
    path = stage.home.path(HMDA_APPLICATIONS, stage.key)
    file = pq.ParquetFile(path, read_dictionary=[c.name for c in HMDA_APPLICATIONS.columns if c.type == "VARCHAR"])
    total = file.metadata.num_rows
    generator = np.random.default_rng([stage.seed, int(stage.key)])
    chosen = np.sort(generator.choice(total, min(total, stage.home.settings.sample_rows), replace=False))
    parts, start = [], 0
    for group in map(file.read_row_group, range(file.num_row_groups)):
        first, last = np.searchsorted(chosen, [start, start + group.num_rows])
        parts.append(group.take(chosen[first:last] - start).cast(HMDA_SAMPLE.arrow))
        start += group.num_rows
    stage.write(HMDA_SAMPLE, pa.concat_tables(parts))
