"""The seeded sample that models are fitted on: uniform, in one pass, and the same for any number of workers."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS, HMDA_SAMPLE
from mortgage_assets.warehouse.stage import Stage


def build_hmda(stage: Stage) -> None:
    path = stage.inputs.paths(HMDA_APPLICATIONS, stage.key)[0]
    file = pq.ParquetFile(path, read_dictionary=[c.name for c in HMDA_APPLICATIONS.columns if c.type == "VARCHAR"])
    total = file.metadata.num_rows
    generator = np.random.default_rng([stage.seed, int(stage.key)])
    chosen = np.sort(generator.choice(total, min(total, stage.settings.sample_rows), replace=False))
    parts, start = [], 0
    for group in map(file.read_row_group, range(file.num_row_groups)):
        first, last = np.searchsorted(chosen, [start, start + group.num_rows])
        parts.append(group.take(chosen[first:last] - start).cast(HMDA_SAMPLE.arrow))
        start += group.num_rows
    stage.write(HMDA_SAMPLE, pa.concat_tables(parts))
