from itertools import combinations, pairwise

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from mortgage_assets import Scorecard
from mortgage_assets.models.scorecard.merging import Limits, best_partitions
from mortgage_assets.stats.logistic import fit_logistic, with_intercept
from mortgage_assets_tests.support import applicants


def counted(counts):
    """`{620: (100, 20)}` is 100 loans at 620, of which 20 are bad."""
    rows = [(value, n < bad) for value, (size, bad) in counts.items() for n in range(size)]
    return pd.DataFrame({"x": [value for value, _ in rows]}), np.array([bad for _, bad in rows])


def by_sql(card, X):
    with duckdb.connect() as connection:
        return connection.from_arrow(pa.table(X)).project(f"{card.sql()} AS points").fetchnumpy()["points"]


def woe_when_scoring(card, values):
    return (-card.unrounded_log_odds(pd.DataFrame({"x": values})) - card.intercept_) / card.coefficients_["x"]


@given(
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 15)), min_size=2, max_size=8),
    st.integers(1, 40),
    st.integers(2, 5),
)
def test_the_partition_is_the_best_of_all(counts, min_rows, max_bins):
    good, bad = np.array([(1, 1), *counts]).T
    best = [-np.inf, -np.inf]

    def judge(cuts):
        g, b = np.add.reduceat(good, [0, *cuts]), np.add.reduceat(bad, [0, *cuts])
        steps = np.sign(np.diff(b / np.maximum(g + b, 1)))
        if min(*g, *b) == 0 or (g + b).min() < min_rows or 0 in steps or any(a < z for a, z in pairwise(steps)):
            return 0, -np.inf
        return int(-1 in steps), (g / good.sum() - b / bad.sum()) @ np.log(
            g / good.sum() / (b / bad.sum())
        ) - 0.01 * len(g)

    for cuts in (cuts for k in range(max_bins) for cuts in combinations(range(1, len(good)), k)):
        shape, value = judge(cuts)
        best[shape] = max(best[shape], value)
    for shape, (value, cuts) in enumerate(
        best_partitions(good, bad, (good.sum(), bad.sum()), Limits(min_rows, max_bins, 0.01))
    ):
        assert value == pytest.approx(best[shape])
        assert value == -np.inf or judge(cuts) == (shape, pytest.approx(value))


def test_missing_and_special_values_score_their_own_woe():
    card = Scorecard(settings={"special": {"x": [9999]}}).fit(
        *counted({620: (100, 20), 760: (100, 5), None: (100, 40), 9999: (100, 30)})
    )
    assert card.table()["woe"].tolist() == pytest.approx([0.2199, 1.7780, -0.3191, -0.7610], abs=1e-4)
    assert woe_when_scoring(card, [620, 760, 9999, None]) == pytest.approx(card.table()["woe"].to_numpy())


def test_a_special_zero_does_not_take_its_neighbours_woe():
    card = Scorecard(settings={"special": {"x": [0]}}).fit(
        *counted({0: (100, 40), 1: (100, 20), 5: (100, 5), None: (100, 10)})
    )
    assert woe_when_scoring(card, [0, 1]) == pytest.approx([-1.0609, -0.0800], abs=1e-4)


@pytest.mark.parametrize("settings", [{}, {"edges": {"x": [650, 750]}}, {"special": {"x": [1]}}, {"pdo": 40, "l2": 9}])
def test_the_table_is_the_scorer_under_every_option(settings):
    card = Scorecard(settings=settings).fit(*counted({620: (100, 30), 700: (100, 15), 760: (100, 5)}))
    points = card.points(pd.DataFrame({"x": [620, 700, 760]}))
    assert list(points) == list(card.table()["points"][:3]) and points[0] < points[1] < points[2]


def test_an_unseen_category_is_neutral_and_is_not_missing():
    card = Scorecard().fit(*counted({"R": (200, 10), "B's": (200, 50), None: (100, 40)}))
    assert woe_when_scoring(card, ["T", None]) == pytest.approx([0, np.log(60 / 400 / (40 / 100))])
    X = pd.DataFrame({"x": ["T", None, "B's", "R"]})
    assert list(by_sql(card, X)) == list(card.points(X)) and len(set(card.points(X))) == 4


def test_a_rare_category_among_many_is_never_printed():
    card = Scorecard().fit(*counted({f"employer {n}": (60, n) for n in range(25)} | {"one person": (1, 1)}))
    assert (
        "one person" not in card.sql()
        and card.table()["n"].sum() == 1501
        and woe_when_scoring(card, ["one person"]) == 0
    )


def test_printed_edges_are_the_real_edges():
    X, y = counted({79.999: (100, 5), 80: (100, 20), 80.001: (100, 50)})
    card = Scorecard().fit(X, y)
    assert card.table()["bin"].tolist() == ["(-inf, 80)", "[80, 80.001)", "[80.001, inf)", "Missing"]
    assert card.table()["n"].tolist() == [100, 100, 100, 0] and (by_sql(card, X) == card.points(X)).all()


def test_points_and_odds_agree():
    X, y = counted({1: (26_000, 1000), 2: (51_000, 1000), 3: (101_000, 1000)})
    card, three = Scorecard().fit(X, y), pd.DataFrame({"x": [1, 2, 3]})
    assert list(card.points(three)) == [580, 600, 620]
    assert card.predict_proba(three)[:, 1] == pytest.approx([1 / 26, 1 / 51, 1 / 101])


def test_twins_and_wrong_signs_are_removed_with_the_reason():
    rng = np.random.default_rng(0)
    ltv, other = rng.normal(size=(2, 20_000))
    X = pd.DataFrame({"ltv": ltv, "cltv": ltv + 0.02 * other, "against": ltv + other})
    card = Scorecard().fit(X, rng.random(len(X)) < expit(-2 + 1.5 * ltv - 0.4 * X["against"]))
    assert "against the bad rate" in card.removed_.pop("against")
    assert "collinear with" in next(iter(card.removed_.values())) and len(card.points_) == 1


def test_a_valley_needs_evidence_and_a_free_direction():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({name: rng.normal(size=20_000) for name in "abcdefgh"})
    y = rng.random(len(X)) < expit(-3 + 0.5 * X["a"] ** 2)
    shapes = [bins.shape for bins in Scorecard().fit(X, y).bins_.values()]
    assert shapes[0] == "valley" and not {"peak", "valley"} & set(shapes[1:])
    assert (np.diff(Scorecard({"a": 1}).fit(X, y).bins_["a"].woe[:-1]) < 0).all()


@given(st.integers(0, 1000))
def test_table_python_and_sql_agree_on_every_row(seed):
    table = applicants(400, seed).assign(odd=np.random.default_rng(seed).normal(size=400) / 3e7)
    X = table[["credit_score", "ltv", "channel", "odd"]].rename(columns={"ltv": 'l"tv'})
    card = Scorecard().fit(X[:300], table["bad"][:300])
    looked_up = np.zeros(len(X))
    for row in card.table().itertuples():
        column = X[row.feature]
        if row.bin == "Missing" or row.feature == "channel":
            looked_up += row.points * (column.isna() if row.bin == "Missing" else column.isin(row.bin.split(", ")))
        else:
            low, high = map(float, row.bin[1:-1].split(", "))
            looked_up += row.points * ((low <= column) & (column < high))
    assert list(looked_up) == list(card.points(X)) == list(by_sql(card, X))


def test_the_regression_equals_statsmodels():
    table = applicants().dropna()
    X = with_intercept(table["credit_score"], table["ltv"])
    (beta, covariance), theirs = fit_logistic(X, table["bad"]), sm.Logit(table["bad"].to_numpy(), X).fit(disp=0)
    assert beta == pytest.approx(theirs.params, rel=1e-5) and np.sqrt(np.diag(covariance)) == pytest.approx(
        theirs.bse, rel=1e-3
    )
