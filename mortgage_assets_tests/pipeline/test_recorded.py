"""A step whose output changes needs a new version, or homes that exist would keep the old output for ever.

After raising a step's version, `make record` stores what it now builds.
"""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

from mortgage_assets.pipeline.steps import all_steps

RECORD = Path(__file__).with_name("recorded.json")
TOLERANCE = 0.005
"""Processors round differently, which can move a fitted value this far."""


def fingerprint(column):
    if pd.api.types.is_numeric_dtype(column):
        return float(f"{column.astype(float).abs().replace(float('inf'), 0).sum():.6g}")
    return int(column.dropna().astype("str").str.len().sum())


def figures(homes, step):
    """The rows of each of a step's tables, and a total for each of their columns."""
    found = {}
    for home in homes:
        for manifest in home.built(step.name).values():
            for name in [name for name in manifest.files if name.startswith("warehouse/")]:
                rows = pd.read_parquet(home.root / name)
                found[name] = [len(rows), *(fingerprint(column) for _, column in rows.items())]
    return found


def has_changed(now, recorded):
    return now.keys() != recorded.keys() or any(
        now[name] != pytest.approx(recorded[name], rel=TOLERANCE, abs=1e-3) for name in now
    )


def unversioned_changes(now, recorded):
    """Steps whose output differs although their version, and all that they are built from, are the same."""
    changed, faults = set(), []
    for name, step in all_steps().items():
        sources = {*step.needs, *step.uses, *step.reads, *step.reads_all}
        if name not in recorded or step.version != recorded[name]["version"] or sources & changed:
            changed.add(name)
        elif has_changed(now[name]["figures"], recorded[name]["figures"]):
            changed.add(name)
            faults.append(name)
    return faults


@pytest.fixture(scope="module")
def now(simulated, own):
    return {name: {"version": s.version, "figures": figures([simulated, own], s)} for name, s in all_steps().items()}


def test_no_steps_output_changes_without_a_new_version(now):
    if os.environ.get("MORTGAGE_RECORD"):
        lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(now.items())]
        RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    recorded = json.loads(RECORD.read_text())
    assert unversioned_changes(now, recorded) == [], "raise these steps' versions, then run `make record`"
    versions = [{name: entry["version"] for name, entry in record.items()} for record in (now, recorded)]
    assert versions[0] == versions[1], "run `make record`"


def test_a_changed_output_is_traced_to_its_step(now):
    recorded = json.loads(json.dumps(now))
    for name in ("freddie_cohorts", "study_dataset"):
        next(iter(recorded[name]["figures"].values()))[0] *= 2
    assert unversioned_changes(now, recorded) == ["freddie_cohorts"]
