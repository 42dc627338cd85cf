"""Score a file with a fixed version and keep its rows, whole or not at all."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mortgage_assets.analyses.monitoring import history, register
from mortgage_assets.analyses.monitoring.history import Delivery
from mortgage_assets.analyses.monitoring.plan import Plan, plan_of, settings_of
from mortgage_assets.analyses.monitoring.rows import GROUP, describe
from mortgage_assets.errors import MortgageError
from mortgage_assets.models.versions import store
from mortgage_assets.models.versions.training_rows import were_trained_on
from mortgage_assets.scoring.applications import Batch
from mortgage_assets.scoring.fields import decode_frame
from mortgage_assets.scoring.files import FileCheck
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.studies.dataset import Dataset, Study
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.storage import file_hash, flush


@dataclass(frozen=True)
class Request:
    path: Path
    period: str | None = None
    """The period of all its rows, in place of the period column."""
    as_of: date | None = None
    """When its outcomes were observed."""


def take_in(home: Home, scorer: Scorer, request: Request) -> list[str]:
    """Add a file to a version's history, unless it is there. Returns remarks for the user."""
    study, name = scorer.record.study, request.path.name
    content = register.content_id(file_hash(request.path))
    target = register.entry(home, study, scorer.version, content, register.MONITORED)
    claim(home)
    with store.lock(home, study):
        if target.exists():
            return [f"{name} is already in the history of {scorer.version}. To take it out first, add --remove."]
        sequence = history.last_sequence(home, study) + 1
        notes: list[str] = []
        delivery = _read(scorer, request, sequence, notes)
        updates = _outcomes_for_other_versions(home, scorer, request, delivery)
        has_outcomes_only = "probability" not in delivery.rows
        if has_outcomes_only:
            known = history.count_known(history.loans_of(home, study, scorer.version), delivery)
            if not known and not updates:
                raise MortgageError(
                    f"{name} has outcomes without the model's inputs, and none of its loans has been monitored. "
                    "Monitor their applications first, or add the inputs' columns."
                )
            if known < len(delivery.rows):
                notes.append(
                    f"Loans that {scorer.version} has not monitored are left out: {len(delivery.rows) - known:,}."
                )
        # The version's own entry comes last, so that after a kill the whole file is taken in again.
        for version, update in updates.items():
            _keep(home, update, register.entry(home, study, version, content, register.OUTCOMES))
        _keep(home, delivery, target)
    return [f"Added {name} to the history of {scorer.version}.", *notes]


def take_out(home: Home, study: str, path: Path) -> bool:
    """Remove a file from every version's history. Returns whether it was in any."""
    with store.lock(home, study):
        content = register.content_id(file_hash(path))
        found = register.entries(home, study, register.OUTCOMES, content=content)
        found += register.entries(home, study, register.MONITORED, content=content)
        for entry in found:
            entry.unlink()
    return bool(found)


def _outcomes_for_other_versions(home: Home, scorer: Scorer, request: Request, given: Delivery) -> dict[str, Delivery]:
    """Outcomes usually arrive when the version that scored the loans has been replaced."""
    study = scorer.record.study
    updates = {}
    for version in history.versions_with_files(home, study) if given.rows["is_bad"].notna().any() else ():
        if version == scorer.version:
            continue
        with suppress(MortgageError):  # The file need not have that version's inputs.
            update = _read(Scorer(store.study_folder(home, study) / version), request, given.sequence, [])
            update.adds_loans = False
            if history.count_known(history.loans_of(home, study, version), update):
                updates[version] = update
    return updates


def _read(scorer: Scorer, request: Request, sequence: int, notes: list[str]) -> Delivery:
    settings = settings_of(scorer.record, scorer.rules.source)
    plan = plan_of(scorer.folder, settings)
    if read_later_rows := SOURCES[scorer.rules.source].offer("later_rows"):
        window = plan.limits.maturity_months or plan.window_months
        later = read_later_rows(request.path, settings, scorer.rules.id_column, window, request.as_of)
        notes += later.notes
        rows = later.rows.join(_groups(later.groups, plan))
        if not _has_outcomes_only(scorer, later.columns, rows):
            rows = rows.join(_score(scorer, request.path, later.positions, notes).drop(columns="row_id"))
    else:
        rows = _score(scorer, request.path, None, notes).assign(period=None, weight=np.nan, is_bad=None)
    if request.period:
        rows["period"] = request.period
    rows = rows.astype({"row_id": "str", "period": "str", "is_bad": "boolean"}).fillna({"weight": 1.0})
    return Delivery(request.path.name, sequence, "probability" in rows, rows[rows["weight"] > 0])


def _has_outcomes_only(scorer: Scorer, columns: list[str], rows: pd.DataFrame) -> bool:
    """A file that lacks only a few of the inputs is a mistake, which scoring will name."""
    present = set(map(column_key, columns)) & set(map(column_key, scorer.reader.needed))
    has_ids_and_outcomes = rows["row_id"].notna().all() and rows["is_bad"].notna().any()
    return bool(has_ids_and_outcomes) and len(present) < len(scorer.reader.needed) / 2


def _groups(groups: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """The attributes under the names that the study gave them."""
    audited = {column_key(name): name for name in plan.controls}
    return groups.rename(columns=lambda name: f"{GROUP}{audited.get(column_key(name), name)}").astype("str")


def _score(scorer: Scorer, path: Path, positions: np.ndarray | None, notes: list[str]) -> pd.DataFrame:
    """Score the rows at these positions, or all, with the checks that `mortgage score` makes."""
    matrices, ids = [], []
    has_ids = False
    for batch in scorer.read_file(path, notes):
        matrices.append(batch.matrix)
        ids.append(batch.ids)
        has_ids = batch.has_ids
    if not matrices:
        raise MortgageError(f"{path.name} has no applications.")
    matrix, row_ids = np.vstack(matrices), pa.concat_arrays(ids)
    if positions is not None:
        matrix, row_ids = matrix[positions], row_ids.take(positions)
    found = scorer.decider.decide(matrix)
    check = FileCheck(scorer, path)
    check.add(Batch(row_ids, matrix, pa.table({}), {}, has_ids and positions is None), found)
    check.refuse_if_wrong()

    rows = describe(scorer.decider, found)
    rows["row_id"] = row_ids.to_pandas()
    rows["fingerprint"] = pd.util.hash_pandas_object(pd.DataFrame(matrix), index=False).to_numpy().view(np.int64)
    inputs = decode_frame(scorer.decider.fields, found.checked.matrix)
    data = Dataset(Study("", "", False, "", []), rows, inputs, pd.DataFrame())
    rows["was_trained_on"] = were_trained_on(scorer.folder, scorer.model.features, data)
    return rows if has_ids else rows.assign(row_id=None)


def _keep(home: Home, delivery: Delivery, target: Path) -> None:
    about = {"file": delivery.file, "sequence": delivery.sequence, "adds_loans": delivery.adds_loans}
    table = pa.Table.from_pandas(delivery.rows, preserve_index=False)
    draft = home.new_scratch("monitored")
    try:
        metadata = {**table.schema.metadata, history.ABOUT: json.dumps(about)}
        pq.write_table(table.replace_schema_metadata(metadata), draft, compression="zstd")
        flush(draft)
        target.parent.mkdir(exist_ok=True)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
