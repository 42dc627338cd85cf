"""The seeded sample that models are fitted on: uniform, in one pass, and the same for any number of workers."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS, HMDA_SAMPLE
from mortgage_assets.warehouse.stage import Stage


def build_hmda(stage: Stage) -> None:
    """Draw `sample_rows` of the year's records, holding one row group in memory at a time."""
    path = stage.inputs.paths(HMDA_APPLICATIONS, stage.key)[0]
    text_columns = [column.name for column in HMDA_SAMPLE.columns if column.type == "VARCHAR"]
    parts = []
    with pq.ParquetFile(path, read_dictionary=text_columns) as file:
        total = file.metadata.num_rows
        generator = np.random.default_rng([stage.seed, int(stage.key)])
        chosen = np.sort(generator.choice(total, min(total, stage.settings.sample_rows), replace=False))
        start = 0
        for position in range(file.num_row_groups):
            group = file.read_row_group(position, columns=HMDA_SAMPLE.names)
            first, last = np.searchsorted(chosen, [start, start + group.num_rows])
            parts.append(group.take(chosen[first:last] - start).cast(HMDA_SAMPLE.arrow))
            start += group.num_rows
    stage.write(HMDA_SAMPLE, pa.concat_tables(parts))
