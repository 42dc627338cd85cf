"""The applications that `mortgage score` decided on, kept under `decisions/STUDY/` so that `explain` can find them.

Only the id and the version's inputs are kept. The decision follows from them and the version, and is not stored.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mortgage_assets.scoring.applications import Batch
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.storage import digest

ID = "mortgage-assets row id"
"""A name that no feature has."""


@dataclass
class ScoredApplication:
    study: str
    version: str
    file: str
    scored_at: datetime
    inputs: pd.DataFrame
    """One row."""


@contextmanager
def keeping(home: Home, scorer: Scorer, file: Path) -> Iterator[Callable[[Batch], None] | None]:
    """A function that keeps each batch, all of which count once the block ends well. None in a read-only home."""
    folder = home.root / "decisions" / scorer.record.study
    try:
        claim(home)
        folder.mkdir(exist_ok=True)
        is_writable = os.access(folder, os.W_OK) and os.access(home.scratch, os.W_OK)
    except OSError:
        is_writable = False
    if not is_writable:
        yield None
        return
    draft = home.new_scratch("decisions")
    writers: list[pq.ParquetWriter] = []

    def keep(batch: Batch) -> None:
        numbers = dict(zip(scorer.decider.names, batch.matrix.T, strict=True))
        table = pa.table(numbers | batch.categories | {ID: batch.ids})
        table = table.replace_schema_metadata({"version": scorer.version, "file": file.name})
        if not writers:
            options = {"compression": "lz4", "use_dictionary": list(batch.categories), "write_statistics": False}
            writers.append(pq.ParquetWriter(draft, table.schema, **options))
        writers[0].write_table(table)

    try:
        yield keep
        writers[0].close()
        # The same file, scored again by the same version, replaces its earlier copy.
        stat = file.stat()
        draft.replace(folder / f"{scorer.version}.{digest([file.resolve(), stat.st_size, stat.st_mtime_ns])}.parquet")
    finally:
        for writer in writers:
            writer.close()
        draft.unlink(missing_ok=True)


def find_scored(home: Home, row_id: str, study: str | None) -> ScoredApplication | None:
    """The application with this id that was scored last, in one study or in any."""
    files = [path for path in home.root.glob("decisions/*/*.parquet") if study in (None, path.parent.name)]
    for path in sorted(files, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        rows = pq.read_table(path, filters=[(ID, "=", row_id)])
        if len(rows):
            about = pq.read_schema(path).metadata
            scored_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            inputs = rows.drop_columns(ID).to_pandas()
            return ScoredApplication(
                path.parent.name, about[b"version"].decode(), about[b"file"].decode(), scored_at, inputs
            )
    return None
