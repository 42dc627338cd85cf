"""Small invented inputs, and a way to build them without Dagster."""

import io
import json
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mortgage_assets import open_warehouse
from mortgage_assets.pipeline import execution, plan
from mortgage_assets.pipeline.steps import all_steps, waves
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse.home import Home

COMMAND = str(Path(sys.executable).with_name("mortgage"))
ROOT = Path(__file__).parents[1]


def real(name):
    if not (folder := os.environ.get("MORTGAGE_TEST_DATA")):
        pytest.skip("MORTGAGE_TEST_DATA is not set")
    return Path(folder, name)


def build(root, *paths, only="data", settings=None):
    """Build the named steps of everything that is out of date, and return the home."""
    if settings is not None:
        Path(root).mkdir(exist_ok=True, parents=True)
        Path(root, "mortgage.toml").write_text(settings)
    home = Home(root)
    found = inventory.scan(home, paths)
    assert not found.problems
    only = plan.data_steps() if only == "data" else only
    for families in waves():
        for partition in plan.partitions(home, found, families):
            for name in plan.out_of_date(home, partition, found, only):
                execution.refresh(home, all_steps()[name], partition.key)
    return home


def up_to(*names):
    """These steps and all that they need."""
    steps = all_steps()
    models = [used for name in names for used in steps[name].uses if "model" in steps[used].provides]
    before = {*(needed for name in names for needed in steps[name].needs), *models}
    needed = up_to(*before) if before else []
    return [*plan.data_steps(), *needed, *names]


def study(root, table, *only, extra="", outcome="bad", bad=1):
    """Build a study called `own` on a frame or a file: wholly, or up to the named steps."""
    Path(root).mkdir(exist_ok=True, parents=True)
    if isinstance(table, pd.DataFrame):
        table.to_csv(Path(root, "own.csv"), index=False)
    file = "own.csv" if isinstance(table, pd.DataFrame) else str(table)
    settings = f"[studies.own]\nfile = {json.dumps(file)}\noutcome = '{outcome}'\nbad = {json.dumps(bad)}\n{extra}"
    return build(root, only=up_to(*only) if only else None, settings=settings)


def problems(root, *paths):
    return " ".join(inventory.scan(Home(root), paths).problems)


def query(home, text):
    with open_warehouse(home) as connection:
        return connection.sql(text).df()


def value(home, text):
    return query(home, text).iloc[0, 0]


def mortgage(home, *arguments, code=0, **options):
    done = subprocess.run(
        [COMMAND, *map(str, arguments), "--home", str(home)], capture_output=True, text=True, **options
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def wait_for(condition, seconds=120, pause=0.003):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def save(folder, **files):
    """Write files, with `__` in a name standing for the dot."""
    folder.mkdir(exist_ok=True, parents=True)
    for name, data in files.items():
        (folder / name.replace("__", ".")).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def applicants(rows=1500, seed=0, gap=0.0):
    """An own table in which risk follows the score, the LTV and the channel, and women's log-odds are `gap` higher."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "loan_id": [f"L{n:05d}" for n in range(rows)],
            "credit_score": rng.normal(720, 50, rows).round(),
            "ltv": rng.uniform(50, 97, rows).round(2),
            "income": rng.lognormal(11, 0.5, rows).round(),
            "channel": rng.choice(["Retail", "Broker", "Web"], rows),
            "sex": rng.choice(["Male", "Female"], rows),
            "year": rng.integers(2018, 2022, rows),
        }
    )
    risk = (720 - table["credit_score"]) / 45 + (table["ltv"] - 75) / 25 + 0.7 * (table["channel"] == "Broker")
    table["bad"] = (rng.random(rows) < expit(risk - 1.9 + gap * (table["sex"] == "Female"))).astype(int)
    return table.assign(credit_score=table["credit_score"].mask(rng.random(rows) < 0.05))
