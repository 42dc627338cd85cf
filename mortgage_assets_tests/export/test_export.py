"""An export gives Python's answers in every other engine, on awkward rows too, and stands alone."""

import csv
import os
import runpy
import shutil
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from mortgage_assets import load_model
from mortgage_assets.cli import main
from mortgage_assets.errors import MortgageError
from mortgage_assets.export import folder, query
from mortgage_assets.export.pmml import NO_REASON
from mortgage_assets.scoring.choosing import open_scorer
from mortgage_assets_tests.support import applicants, study

SETTINGS = """champion = 'scorecard'
include = ['state']
[studies.own.policy]
approval_rate = 0.6
referral_rate = 0.08
grades = {A = 0.05, "B'" = 0.2, C = 1.0}
knock_outs = [
    {column = 'ltv', above = 96},
    {column = 'credit_score', below = 600, if_missing = 'refer'},
    {column = 'state', values = ['GU', 'pr']},
]
"""


def lenders_table(rows, seed):
    table, generator = applicants(rows, seed).drop(columns="year"), np.random.default_rng(seed)
    is_bad = table["bad"] == 1
    table["channel"] = table["channel"].replace({"Web": "O'Brien & <Söhne>"})
    table["state"] = np.where(generator.random(rows) < 0.15 + 0.2 * is_bad, "FL", generator.choice(["NY", "TX"], rows))
    table["cltv"] = (table["ltv"] + generator.exponential(3 + 4 * is_bad)).round(4)
    dti = generator.normal(0.34 + 0.04 * is_bad, 0.06).round(6)
    table["dti"] = np.where(generator.random(rows) < 0.04 + 0.1 * is_bad, "Exempt", dti.astype(str))
    table['odd "name'] = np.where(generator.random(rows) < 0.1, -7, generator.poisson(2 + is_bad))
    table["income"] = (table["income"] * np.where(is_bad, 0.75, 1)).round()
    return table


def export(home, name, out, *more):
    return CliRunner().invoke(main, ["export", name, "--out", str(out), "--home", str(home.root), *more])


@pytest.fixture(scope="module")
def lender(tmp_path_factory):
    steps = ("model_version", "stored_version")
    return study(tmp_path_factory.mktemp("lender"), lenders_table(4000, 0), *steps, extra=SETTINGS)


@pytest.fixture(scope="module", params=["own", "delinquency", "denial"])
def exported(request, tmp_path_factory):
    """A scorecard's export, on an own table and on each kind of agency data."""
    home = request.getfixturevalue("lender" if request.param == "own" else "simulated")
    out = tmp_path_factory.mktemp("export")
    folder.write_export(open_scorer(home, request.param, "scorecard"), out, "", lambda path: None)
    return out, pd.read_parquet(out / "test_rows.parquet")


def in_duckdb(text, applications):
    return duckdb.sql(text).df()


def in_sqlite(text, applications):
    database = sqlite3.connect(":memory:")
    applications.to_sql("applications", database, index=False)
    return pd.read_sql(text, database)


def in_postgres(text, applications):
    if not (url := os.environ.get("MORTGAGE_TEST_POSTGRES")):
        pytest.skip("MORTGAGE_TEST_POSTGRES is not set")
    import sqlalchemy

    engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg2:"), poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection, connection.begin() as transaction:
        applications.to_sql("stored", connection, index_label="position")
        cursor = connection.connection.cursor()
        cursor.execute("CREATE VIEW applications AS SELECT * FROM stored ORDER BY position")
        cursor.execute(text)
        found = pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])
        transaction.rollback()
    return found


ENGINES = pytest.mark.parametrize("engine", [in_duckdb, in_sqlite, in_postgres])


@ENGINES
def test_the_query_gives_what_the_test_rows_expect(exported, engine):
    out, rows = exported
    found = engine((out / folder.QUERY).read_text(encoding="utf-8"), rows)
    assert {"points", "probability", "decision", "reason_4", "code_1", "model_version"} <= set(found)
    assert not folder.differences(rows, found)


@ENGINES
def test_the_query_agrees_on_other_rows_given_as_text(lender, engine, tmp_path):
    assert export(lender, "own", tmp_path).exit_code == 0
    table = lenders_table(2000, 1).astype("str")
    table["state"] = table["state"].str.lower()
    expected = load_model(tmp_path).score(table).add_prefix("expected_")
    text = (tmp_path / folder.QUERY).read_text(encoding="utf-8")
    assert not folder.differences(expected, engine(text, table))
    assert expected["expected_reason_4"].notna().sum() > 50
    approved = table[expected["expected_decision"] == "approve"].head(3)
    assert set(engine(text, approved.assign(ltv=["eighty", "8O", "80,5"]))["decision"]) == {"refer"}


def test_an_independent_evaluator_agrees_with_the_pmml(exported):
    pypmml = pytest.importorskip("pypmml")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    out, rows = exported
    model = pypmml.Model.load(str(out / folder.PMML))
    found = model.predict(rows[list(model.inputNames)])
    assert not folder.differences(rows, found[["points", "probability", "decision", "model_version"]])

    is_declined = rows["expected_decision"] == "decline"
    codes = found[["knock_out_code", *(f"reason_code_{rank}" for rank in range(1, 6))]]
    for (_, given), (_, row) in zip(codes[is_declined].iterrows(), rows[is_declined].iterrows(), strict=True):
        given = [code.removesuffix("_UNKNOWN") for code in given.dropna() if code != NO_REASON]
        expected = [code.removesuffix("_UNKNOWN") for code in row.filter(like="expected_code").dropna()]
        compared = 1 if expected[0].startswith("POLICY_") else len(expected)
        assert given[:compared] == expected[:compared]


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_booster_scores_with_its_library_alone(lender, library, tmp_path):
    folder.write_export(open_scorer(lender, "own", library), tmp_path, "", lambda path: None)
    assert (
        "mortgage_assets" not in (tmp_path / "predict.py").read_text(encoding="utf-8")
        and not (tmp_path / folder.QUERY).exists()
    )
    with (tmp_path / "test_rows.csv").open(newline="") as file:
        probability, points = runpy.run_path(tmp_path / "predict.py")["predict"](tmp_path, list(csv.DictReader(file)))
    found = pd.DataFrame({"probability": probability, "points": points})
    assert not folder.differences(pd.read_parquet(tmp_path / "test_rows.parquet"), found)


def test_the_folder_stands_alone_and_tests_every_kind_of_row(lender, tmp_path, monkeypatch):
    assert export(lender, "own", tmp_path / "out").exit_code == 0
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    monkeypatch.setenv("MORTGAGE_HOME", str(tmp_path / "none"))
    before = sorted(tmp_path.rglob("*"))
    rows = pd.read_csv(moved / "test_rows.csv")
    assert not folder.differences(rows, load_model(moved).score(rows))
    assert sorted(tmp_path.rglob("*")) == before and not (moved / "training_rows.parquet").exists()
    assert {case.partition(":")[0] for case in rows["test_case"]} >= {
        *("lower case", "padded", "unseen category", "null", "unknown code", "special value", "special word"),
        *("impossible", "on an edge", "knock-out", "just reaching the referral band", "just short of the cut-off"),
    }
    assert set(rows["expected_decision"]) == {"approve", "refer", "decline"}


def test_it_replaces_only_what_it_wrote(lender, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert export(lender, "own", tmp_path).exit_code == export(lender, "own", tmp_path).exit_code == 0
    (tmp_path / "README.md").write_text("edited")
    assert "not replaced" in export(lender, "own", tmp_path).output
    assert (tmp_path / "README.md").read_text(encoding="utf-8") == "edited" and (
        tmp_path / "notes.txt"
    ).read_text() == "mine"
    assert "own files" in export(lender, "own", lender.root / "versions").output
    assert "no version" in export(lender, "own", tmp_path / "other", "--version", "v0").output


def test_a_query_that_disagrees_is_never_written(lender, tmp_path, monkeypatch):
    right = query.write_query
    monkeypatch.setattr(query, "write_query", lambda *given: right(*given).replace("SUM(points)", "SUM(points) + 1"))
    with pytest.raises(MortgageError, match="differs from Python in probability, points"):
        folder.write_export(open_scorer(lender), tmp_path / "out", "", lambda path: None)
    assert not (tmp_path / "out").exists()
