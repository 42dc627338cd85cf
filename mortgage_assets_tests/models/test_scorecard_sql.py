"""The SQL expression against Python, on cells as a lender's database really holds them."""

import os
import sqlite3
from contextlib import closing
from itertools import product

import duckdb
import numpy as np
import pandas as pd
import psycopg2
import pytest

from mortgage_assets import Scorecard
from mortgage_assets.studies.features import RARE, Feature

EXEMPT = -1111.0
FEATURES = [
    Feature("credit_score", "number", "credit score", -1, low=300, high=850, unknown_codes=[9999], special=[-7]),
    Feature("dti", "number", "DTI", 1, role="dti", special=[EXEMPT], special_words={"EXEMPT": EXEMPT}),
    Feature("channel", "category", "channel"),
]
CHANNELS = {"Retail": 0, "Mortgage broker": 0.7, "Crédito": 1.4, "1": -0.8, "O'Neil %": 2.0, RARE: -1.6, None: 0.4}
CELLS = {
    "credit_score": [None, 9999, -7, 0, 900, 600, 700, 780],
    "dti": [None, "", "Exempt", " exempt ", "20", "43", "43.5"],
    "channel": [*CHANNELS, " retail\t", "MORTGAGE   BROKER", "CRÉDITO", "crédito", "1.0", "01", "", " n/a", "Kiosk"],
}


@pytest.fixture(scope="module")
def card():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "credit_score": rng.choice([np.nan, -7, 600, 700, 780], 20_000),
            "dti": rng.choice([np.nan, EXEMPT, 20, 43, 48], 20_000),
            "channel": rng.choice(np.array(list(CHANNELS)), 20_000),
        }
    )
    risk = X["credit_score"].map({-7: 0.3, 600: 1, 700: 0, 780: -1}).fillna(0.7)
    risk += X["dti"].map({EXEMPT: -0.5, 20: -1, 43: 0, 48: 1}).fillna(0.5) + X["channel"].map(CHANNELS).fillna(0.4)
    return Scorecard(features=FEATURES).fit(X, rng.logistic(size=20_000) < risk - 1)


def connect(database):
    if database == "postgresql":
        if "MORTGAGE_TEST_POSTGRES" not in os.environ:
            pytest.skip("MORTGAGE_TEST_POSTGRES is not set")
        return psycopg2.connect(os.environ["MORTGAGE_TEST_POSTGRES"], client_encoding="utf8"), "%s"
    return (duckdb.connect() if database == "duckdb" else sqlite3.connect(":memory:")), "?"


@pytest.mark.parametrize("database", ["duckdb", "sqlite", "postgresql"])
def test_sql_gives_pythons_points(card, database):
    rows = list(product(*CELLS.values()))[::5]
    X = pd.DataFrame(rows, columns=list(CELLS))
    X["dti"] = pd.to_numeric(X["dti"].str.strip().str.upper().replace({"EXEMPT": str(EXEMPT)}))
    connection, mark = connect(database)
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute("CREATE TEMPORARY TABLE loans (n INTEGER, credit_score INTEGER, dti TEXT, channel TEXT)")
        cursor.executemany(f"INSERT INTO loans VALUES ({', '.join([mark] * 4)})", [(n, *r) for n, r in enumerate(rows)])
        cursor.execute(f"SELECT {card.sql()} FROM loans ORDER BY n")
        assert [points for (points,) in cursor.fetchall()] == card.points(X).tolist()


def test_spellings_and_codes_score_as_what_they_mean(card):
    def points(name, *values):
        X = pd.DataFrame({"credit_score": 700, "dti": 20, "channel": "Retail"} | {name: pd.Series(values)})
        return len(set(card.points(X)))

    assert points("credit_score", np.nan, 9999, 900) == 1 and points("credit_score", np.nan, -7, 600) == 3
    assert points("channel", "Mortgage broker", " MORTGAGE   broker") == 1 and points("channel", "Kiosk", RARE) == 1
    assert points("channel", *CHANNELS) == len(CHANNELS)
