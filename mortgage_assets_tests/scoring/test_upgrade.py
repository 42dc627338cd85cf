"""A home that the last release built, with that release's own code."""

import io
import os
import shutil
import subprocess
import sys
import tarfile

import pandas as pd
import pytest

from mortgage_assets import load_model
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.models.versions import store
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.scoring.helpers import WEAK, command, loans
from mortgage_assets_tests.support import ROOT, build, query

FORMAT_1_COMMIT = "d6e5530"
VIEWS = ("predictions", "scorecard", "cutoffs", "cutoff_results", "metrics", "reason_codes", "recommendations")
BUILD_AND_RECORD = f"""
from pathlib import Path
import pandas as pd
import mortgage_assets
from mortgage_assets_tests.support import query, study

assert Path(mortgage_assets.__file__).is_relative_to(Path.cwd())
home = study("home", pd.read_csv("loans.csv"), extra="period = 'year'")
for view in {VIEWS}:
    query(home, "FROM " + view).to_parquet(view + ".parquet")
for name in {tuple(fitted_names())}:
    mortgage_assets.load_model("own", name, "home").score_file(Path("new.csv"), Path(name + ".csv"))
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with the release's code, the home that it built, and what it answered."""
    archive = shutil.which("git") and subprocess.run(["git", "archive", FORMAT_1_COMMIT], cwd=ROOT, capture_output=True)
    if not archive or archive.returncode:
        pytest.skip(f"git does not have the commit {FORMAT_1_COMMIT}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    loans(1200).to_csv(folder / "loans.csv", index=False)
    new = loans(400, 6)
    new.loc[:19, "ltv"], new.loc[20:29, "credit_score"] = None, 9999
    new.to_csv(folder / "new.csv", index=False)
    environment = os.environ | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, "-c", BUILD_AND_RECORD], cwd=folder, env=environment, check=True)
    return folder


@pytest.fixture
def old_home(release, tmp_path):
    return Home(shutil.copytree(release / "home", tmp_path / "home"))


def assert_scores_identically(home, release, *options):
    for name in fitted_names():
        out = home.root.parent / "out.csv"
        command(home, "score", release / "new.csv", "--out", out, "--model", name, *options)
        then = pd.read_csv(release / f"{name}.csv")
        pd.testing.assert_frame_equal(pd.read_csv(out)[then.columns], then, check_exact=True)


def test_it_answers_queries_and_scores_identically(old_home, release):
    for view in VIEWS:
        then = pd.read_parquet(release / f"{view}.parquet")
        pd.testing.assert_frame_equal(query(old_home, f"FROM {view}")[then.columns], then, check_dtype=False)
    assert_scores_identically(old_home, release)
    assert "points" in command(old_home, "explain", "L01000")


def test_its_model_survives_a_run_that_comes_first(old_home, release):
    report = (old_home.reports / "own.html").read_bytes()
    build(old_home.root, only=None)
    first, second = store.versions_of(old_home, "own")
    assert (store.folder_of(old_home, first) / store.REPORT).read_bytes() == report
    assert load_model(home=old_home.root).version == second.version
    assert_scores_identically(old_home, release, "--version", first.version)
    command(old_home, "approve", "own", "--by", "Committee", "--version", first.version, "--note", "In use")
    build(old_home.root, only=None)
    assert_scores_identically(old_home, release)
    assert "Swap set: each version" in (old_home.reports / "own.html").read_text(encoding="utf-8")


def test_it_scores_where_it_cannot_be_written(old_home, monkeypatch):
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != old_home.root and access(path, mode))
    assert load_model(home=old_home.root).score(WEAK)["decision"] == "decline"
    assert not (old_home.root / "versions").exists()
