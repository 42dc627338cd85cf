"""Write an export. It replaces nothing but the unchanged files of an earlier one."""

import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.export import examples, pmml, query, segments, specification
from mortgage_assets.models.versions import store
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.warehouse.storage import DamagedFile, read_json, write_json

RECORD = "export.json"
QUERY, PMML, TEST_ROWS = "scorecard.sql", "scorecard.pmml", "test_rows"
PD_TOLERANCE = 1e-9
_WHAT_IT_IS = {
    "inputs.json": "The inputs and the policy, as data",
    f"{TEST_ROWS}.csv": "Invented applications, awkward ones included, with their expected outputs",
    f"{TEST_ROWS}.parquet": "The same, with types",
    QUERY: "Points, PD, decision, reasons and version, from a table named applications",
    PMML: f"Points, PD, decision, version and reason codes. For a decline, give knock_out_code and then the reason "
    f"codes, skipping {pmml.NO_REASON} and any repeat",
    "encoding.json": "How the inputs become the columns of the native model",
    "calibration.json": "How the native model's margin becomes a PD and points",
    "predict.py": "PD and points from the native model, with its library and NumPy alone",
    store.CARD: "The model card",
}


def _json(content: object) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def differences(rows: pd.DataFrame, found: pd.DataFrame) -> list[str]:
    """The outputs in which an implementation's results differ from those that the test rows expect."""
    wrong = []
    for name in found.columns.drop("row_id", errors="ignore"):
        expected = rows[examples.EXPECTED + name]
        if name == "probability":
            is_same = np.allclose(found[name], expected, rtol=0, atol=PD_TOLERANCE)
        else:
            is_same = found[name].astype(object).fillna("").tolist() == expected.astype(object).fillna("").tolist()
        if not is_same:
            wrong.append(name)
    return wrong


def _verify_query(text: str, rows: pd.DataFrame) -> None:
    applications = rows.drop(columns=[name for name in rows if name.startswith(examples.EXPECTED)])
    with duckdb.connect() as connection:
        connection.register("applications", applications)
        results = {"DuckDB": connection.sql(text).df()}
    with closing(sqlite3.connect(":memory:")) as database:
        applications.to_sql("applications", database, index=False)
        results["SQLite"] = pd.read_sql(text, database)
    for engine, found in results.items():
        if wrong := differences(rows, found):
            raise MortgageError(f"In {engine} the SQL differs from Python in {', '.join(wrong)}. Nothing was exported.")


def contents(scorer: Scorer, standing: str) -> dict[str, bytes]:
    """Every file of a version's export, by name. The fingerprints of its training rows are never among them."""
    model, rows = scorer.model, examples.invent_rows(scorer)
    texts = {"inputs.json": _json(specification.specification(scorer)), f"{TEST_ROWS}.csv": rows.to_csv(index=False)}
    if model.bins:
        inputs = [segments.cut(scorer.decider, place) for place in range(len(scorer.decider.fields))]
        texts |= {QUERY: query.write_query(scorer, inputs), PMML: pmml.write_pmml(scorer, inputs)}
        _verify_query(texts[QUERY], rows)
    if native := model.estimator.native_files():
        texts |= native | {"calibration.json": _json(asdict(model.calibration) | {"scale": asdict(model.scale)})}
    files = {name: text.encode() for name, text in texts.items()}
    files[f"{TEST_ROWS}.parquet"] = rows.to_parquet(index=False)
    if (scorer.folder / store.CARD).exists():
        files[store.CARD] = (scorer.folder / store.CARD).read_bytes()
    listed = {name: _WHAT_IT_IS.get(name, "The native model") for name in sorted(files)}
    listed[", ".join([store.RECORD, *scorer.record.hashes])] = "The version with its challengers, for load_model"
    files["README.md"] = specification.readme(scorer, standing, listed).encode()
    for name in scorer.record.hashes:
        files[name] = store.verified_file(scorer.folder, scorer.record, name).read_bytes()
    return files | {store.RECORD: (scorer.folder / store.RECORD).read_bytes()}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _own_files(out: Path) -> dict[str, list[str]]:
    """The files of an earlier export that are as it wrote them, each with its hash."""
    if not (out / RECORD).exists():
        return {}
    try:
        recorded = dict(read_json(out / RECORD)["sha256"])
    except (DamagedFile, KeyError, TypeError, ValueError):
        raise UsageError(f"{out / RECORD} is not an export's record. Export to another folder.") from None
    present = {
        path.name: _hash(path.read_bytes()) for path in out.iterdir() if path.name in recorded and path.is_file()
    }
    return {name: [own] for name, own in present.items() if own in recorded[name]}


def write_export(scorer: Scorer, out: Path, standing: str, refuse_to_replace: Callable[[Path], None]) -> list[str]:
    """Export a version, and return the names of its files.

    Args:
        scorer: The version.
        out: The folder, which may hold other files.
        standing: A sentence on whether the version is approved.
        refuse_to_replace: Raises if a path must not be written.
    """
    refuse_to_replace(out)
    files, earlier = contents(scorer, standing), _own_files(out)
    for name in [*files, *earlier]:
        refuse_to_replace(out / name)
        if name not in earlier and ((out / name).exists() or (out / name).is_symlink()):
            raise UsageError(
                f"{out / name} is not from an earlier export, or has been changed since, so it is not replaced. "
                "Export to another folder."
            )
    hashes = {name: [_hash(content)] for name, content in files.items()}
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".export-") as drafts:
        for name, content in files.items():
            Path(drafts, name).write_bytes(content)
        # Until the last file is in place, the record knows both exports, so that one cut short can be repeated.
        write_json(out / RECORD, {"sha256": {n: earlier.get(n, []) + hashes.get(n, []) for n in earlier | hashes}})
        for name in earlier:
            (out / name).unlink()
        for name in files:
            Path(drafts, name).replace(out / name)
    write_json(out / RECORD, {"model_version": scorer.version, "sha256": hashes})
    return sorted(files)
