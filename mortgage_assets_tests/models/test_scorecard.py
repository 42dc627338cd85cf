import json
import re
from itertools import combinations, pairwise

import duckdb
import hypothesis
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from mortgage_assets import Scorecard
from mortgage_assets.errors import UsageError
from mortgage_assets.models.scorecard import joint
from mortgage_assets.models.scorecard.merging import best_partitions
from mortgage_assets.stats.logistic import fit_logistic, with_intercept
from mortgage_assets.studies.features import Feature
from mortgage_assets_tests.support import applicants, query, study

CLASSIC = {"method": "woe"}


def counted(counts):
    """`{620: (100, 20)}` is 100 loans at 620, of which 20 are bad."""
    rows = [(value, n < bad) for value, (size, bad) in counts.items() for n in range(size)]
    return pd.DataFrame({"x": [value for value, _ in rows]}), np.array([bad for _, bad in rows])


def by_sql(card, X):
    with duckdb.connect() as connection:
        return connection.from_arrow(pa.table(X)).project(f"{card.sql()} AS points").fetchnumpy()["points"]


def woe_when_scoring(card, values):
    return (-card.raw_margin(pd.DataFrame({"x": values})) - card.intercept_) / card.coefficients_["x"]


@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(2, 5))
def test_the_partition_is_the_best_of_all(seed, size, max_bins):
    rng = np.random.default_rng(seed)
    is_allowed = np.triu(rng.random((size + 1, size + 1)) < 0.8, 1)
    worth, rate = np.where(is_allowed, rng.normal(size=is_allowed.shape), -np.inf), rng.integers(0, 6, is_allowed.shape)

    def judge(starts):
        segments = tuple(zip(*pairwise([0, *starts, size]), strict=True))
        steps = np.sign(np.diff(rate[segments]))
        if 0 in steps or any(earlier < later for earlier, later in pairwise(steps)):
            return 0, -np.inf
        return int(-1 in steps), worth[segments].sum()

    best = [-np.inf, -np.inf]
    for starts in (starts for count in range(max_bins) for starts in combinations(range(1, size), count)):
        shape, value = judge(starts)
        best[shape] = max(best[shape], value)
    for shape, found in enumerate(best_partitions(worth, rate, max_bins)):
        assert found.worth == pytest.approx(best[shape])
        assert found.worth == -np.inf or judge(found.starts) == (shape, pytest.approx(found.worth))


def test_missing_and_special_values_score_their_own_woe():
    card = Scorecard(settings=CLASSIC | {"special": {"x": [9999]}}).fit(
        *counted({620: (100, 20), 760: (100, 5), None: (100, 40), 9999: (100, 30)})
    )
    assert card.table()["woe"].tolist() == pytest.approx([0.2199, 1.7780, -0.3191, -0.7610], abs=1e-4)
    assert woe_when_scoring(card, [620, 760, 9999, None]) == pytest.approx(card.table()["woe"].to_numpy())


def test_a_special_zero_does_not_take_its_neighbours_woe():
    card = Scorecard(settings=CLASSIC | {"special": {"x": [0]}}).fit(
        *counted({0: (100, 40), 1: (100, 20), 5: (100, 5), None: (100, 10)})
    )
    assert woe_when_scoring(card, [0, 1]) == pytest.approx([-1.0609, -0.0800], abs=1e-4)


@pytest.mark.parametrize("settings", [{}, {"edges": {"x": [650, 750]}}, {"special": {"x": [1]}}, {"pdo": 40, "l2": 9}])
def test_the_table_is_the_scorer_under_every_option(settings):
    card = Scorecard(settings=settings).fit(*counted({620: (100, 30), 700: (100, 15), 760: (100, 5)}))
    points = card.points(pd.DataFrame({"x": [620, 700, 760]}))
    assert list(points) == list(card.table()["points"][:3]) and points[0] < points[1] < points[2]


def test_an_unseen_category_is_neutral_and_is_not_missing():
    card = Scorecard(settings=CLASSIC).fit(*counted({"R": (200, 10), "B's": (200, 50), None: (100, 40)}))
    assert woe_when_scoring(card, ["T", None]) == pytest.approx([0, np.log(60 / 400 / (40 / 100))])
    X = pd.DataFrame({"x": ["T", None, "B's", "R"]})
    assert list(by_sql(card, X)) == list(card.points(X)) and len(set(card.points(X))) == 4


def test_no_bin_shows_fewer_than_ten_people():
    counts = {f"employer {n}": (60, n) for n in range(25)} | {"one person": (1, 1), None: (2, 2)}
    card = Scorecard().fit(*counted(counts))
    table = card.table()
    assert "one person" not in json.dumps(card.to_json()) + card.sql()
    assert not table["n"].between(1, 9).any() and (table["n"].sum(), table["bad"].sum()) == (1503, 303)
    assert table["woe"].tolist()[-2:] == [0, 0]


def test_automatic_edges_are_round():
    card = Scorecard().fit(*counted({5.25: (100, 5), 6.5: (300, 60), 6.504: (100, 50), 7.375: (100, 60)}))
    assert len(card.bins_["x"].edges) == 2 and all(edge == round(edge, 1) for edge in card.bins_["x"].edges)
    table = applicants(5000)
    edges = Scorecard().fit(table[["income"]] * 1.2345, table["income"].rank(pct=True) < table["ltv"] / 200).bins_
    assert edges["income"].edges and all(edge % 1000 == 0 for edge in edges["income"].edges)


def test_edges_prefer_the_fields_thresholds_on_the_fields_side():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ltv": np.where(rng.random(6000) < 0.3, 80, rng.uniform(50, 97, 6000).round(2))})
    y = rng.random(6000) < np.where(X["ltv"] > 80, 0.2, 0.05)
    card = Scorecard(features=[Feature("ltv", "number", "LTV", 1, role="ltv")]).fit(X, y)
    assert 80 in card.bins_["ltv"].edges
    below, at, above = card.points(pd.DataFrame({"ltv": [79.9, 80, 80.1]}))
    assert below == at > above + 20


def test_bins_can_be_set_by_hand():
    table = applicants()
    settings = {"edges": {"ltv": [80]}, "closed": {"ltv": "right"}, "groups": {"channel": [["retail", "BROKER"]]}}
    found = Scorecard(settings=settings | {"ridge": 1}).fit(table[["ltv", "channel"]], table["bad"]).table()
    assert found["bin"].tolist() == ["(-inf, 80]", "(80, inf)", "Missing", "Broker, Retail", "Web", "Missing", "Unseen"]
    assert found["n"][0] == (table["ltv"] <= 80).sum()
    with pytest.warns(UserWarning, match="entry 2 of group 1"):
        Scorecard(settings={"groups": {"channel": [["Web", "Retial"]]}}).fit(table[["channel"]], table["bad"])
    with pytest.raises(UsageError, match="twice"):
        Scorecard(settings={"groups": {"channel": [["Web"], ["web"]]}}).fit(table[["channel"]], table["bad"])
    with pytest.raises(UsageError, match="Did you mean 'channel'"):
        Scorecard(settings={"groups": {"chanel": [["Web"]]}}).fit(table[["channel"]], table["bad"])


@pytest.mark.parametrize("method", ["joint", "woe"])
def test_bins_set_against_a_direction_are_named_with_their_rates(method):
    X, y = counted({60: (200, 20), 75: (200, 10), 90: (200, 60)})
    with pytest.warns(UserWarning, match=re.escape("from 10.0% in (-inf, 70) to 5.0% in [70, 80)")):
        card = Scorecard({"x": 1}, {"edges": {"x": [70, 80]}, "method": method}).fit(X, y)
    low, middle, high = card.points_["x"][:3]
    assert low == middle > high


def test_a_fit_that_did_not_converge_says_so(home, monkeypatch):
    monkeypatch.setattr(joint, "MAX_ITERATIONS", 0)
    with pytest.warns(ConvergenceWarning):
        assert not Scorecard().fit(*counted({1: (100, 5), 2: (100, 30)})).converged_
    found = query(study(home, applicants(400), "scorecard"), "SELECT code FROM findings WHERE step = 'scorecard'")
    assert found["code"].tolist() == ["scorecard_not_converged"]


@pytest.mark.parametrize("as_category", [False, True])
@pytest.mark.parametrize(("rows", "bad_rate"), [(48, 0.71), (15, 1.0), (200, 1.0)])
def test_a_rare_or_pure_segment_gets_its_own_bin(rows, bad_rate, as_category):
    table = applicants(6000).assign(bankrupt=lambda table: (table.index < rows).astype(int))
    table.loc[: rows - 1, "bad"] = (np.arange(rows) < bad_rate * rows).astype(int)
    X = table[["credit_score", "ltv", "bankrupt"]].astype({"bankrupt": "category" if as_category else float})
    card = Scorecard().fit(X, table["bad"])
    assert rows in card.table().query("feature == 'bankrupt'")["n"].tolist()
    strong = X[:1].assign(credit_score=780, ltv=60)
    assert card.predict_proba(strong)[0, 1] > (0.4 if bad_rate == 1 else 0.1)


def test_a_knockout_at_the_end_of_a_range_gets_its_own_bin():
    table = applicants(8000).dropna()
    card = Scorecard({"credit_score": -1}).fit(
        table[["credit_score"]], (table["credit_score"] < 600) | (table.index % 9 == 0)
    )
    assert card.bins_["credit_score"].edges[0] == 600 and card.bins_["credit_score"].good[0] == 0


def test_infinite_values_can_be_a_segment():
    card = Scorecard().fit(*counted({-np.inf: (100, 60), 3: (100, 30), np.inf: (100, 5)}))
    assert card.table()["n"].tolist() == [100, 100, 100, 0] and np.isfinite(card.bins_["x"].edges).all()


def test_every_reason_for_a_removal_is_true():
    table = applicants(4000)
    X = table[["credit_score"]].assign(ltv=-table["ltv"], constant=1, loan_id=table["loan_id"])
    removed = Scorecard({"ltv": 1}).fit(X, table["bad"]).removed_
    assert "runs the other way" in removed["ltv"] and "no split" in removed["constant"]
    assert removed["loan_id"] == "none of its categories has enough training rows"
    capped = Scorecard(settings={"max_features": 1}).fit(table[["credit_score", "ltv"]], table["bad"])
    assert list(capped.points_) == ["credit_score"] and "highest information value" in capped.removed_["ltv"]


def test_noise_among_many_columns_gets_no_points():
    table = applicants(1500)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 150))).add_prefix("noise_")
    card = Scorecard().fit(noise.join(table[["credit_score", "ltv"]]), table["bad"])
    assert {"credit_score", "ltv"} <= set(card.points_) and len(card.points_) <= 8


def test_the_joint_fit_is_the_regression_on_its_bins():
    table = applicants(3000).dropna()
    settings = {"edges": {"credit_score": [680, 720, 760], "ltv": [70, 85]}, "ridge": 1e-3}
    X, weights = table[["credit_score", "ltv"]], 1 + table.index % 3
    card = Scorecard({"credit_score": -1}, settings).fit(X, table["bad"], weights)
    dummies = pd.get_dummies(
        pd.DataFrame({name: card.bins_[name].locate(X[name]) for name in X}), columns=list(X), drop_first=True
    )
    theirs = sm.GLM(
        table["bad"].to_numpy(), sm.add_constant(dummies.astype(float)), sm.families.Binomial(), var_weights=weights
    ).fit()
    assert expit(card.raw_margin(X)) == pytest.approx(theirs.fittedvalues.to_numpy(), abs=0.005)


def test_the_table_has_exact_intervals_and_weights_do_not_narrow_them():
    X, y = counted({1: (100, 5), 2: (50, 20)})
    table, heavy = (Scorecard().fit(X, y, weights).table() for weights in (None, np.full(150, 1000)))
    assert table.loc[0, ["bad_rate_low", "bad_rate_high"]].tolist() == pytest.approx(binomtest(5, 100).proportion_ci())
    pd.testing.assert_frame_equal(table, heavy)


def test_weights_undo_oversampling():
    table = applicants(12_000)
    sample = table[(table["bad"] == 1) | (table.index % 5 == 0)]
    card = Scorecard().fit(sample[["credit_score", "ltv"]], sample["bad"], np.where(sample["bad"], 1, 5))
    assert card.predict_proba(table)[:, 1].mean() == pytest.approx(table["bad"].mean(), abs=0.01)


def test_whole_codes_are_the_same_categories_as_floats():
    X, y = counted({1: (200, 10), 3: (200, 120)})
    card = Scorecard().fit(X.astype("category"), y)
    beside_a_blank = card.points(pd.DataFrame({"x": [1, 3, None]}))
    assert beside_a_blank[:2].tolist() == card.points(pd.DataFrame({"x": [1, 3]})).tolist() == card.points_["x"][:2]


@pytest.mark.parametrize("side", ["left", "right"])
def test_single_precision_values_on_an_edge_stay_on_it(side):
    X, y = counted({0.2: (100, 5), 0.35: (100, 15), 0.45: (100, 30), 0.6: (100, 60)})
    for edges in ({"x": [0.35, 0.45]}, {}):
        card = Scorecard(settings={"edges": edges, "closed": {"x": side}})
        single = clone(card).fit(X.astype("float32"), y)
        pd.testing.assert_frame_equal(single.table(), card.fit(X, y).table())
        assert (card.points(X.astype("float32")) == card.points(X)).all()


@pytest.mark.parametrize(
    ("bad", "good", "named"),
    [("bad", "good", None), ("Default", "Paid", None), ("Y", "N", None), (1, 0, None), (0, 1, 0), ("a", "b", "a")],
)
def test_the_riskiest_get_the_fewest_points_whatever_the_labels(bad, good, named):
    X, y = counted({620: (100, 60), 760: (100, 5)})
    card = Scorecard(bad_label=named).fit(X, np.where(y, bad, good))
    assert card.points_ == Scorecard().fit(X, y).points_ and card.predict(X[:1])[0] == bad
    assert card.predict_proba(X[:1])[0, list(card.classes_).index(bad)] == pytest.approx(0.6, abs=0.02)


def test_labels_that_say_nothing_are_not_taken_silently():
    X, y = counted({620: (100, 60), 760: (100, 5)})
    with pytest.warns(UserWarning, match="Taking 'b' as the bad outcome"):
        Scorecard().fit(X, np.where(y, "a", "b"))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks():
    results = check_estimator(Scorecard(), on_fail=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert not failed and len(results) > 50


def test_points_and_odds_agree():
    X, y = counted({1: (26_000, 1000), 2: (51_000, 1000), 3: (101_000, 1000)})
    card, three = Scorecard().fit(X, y), pd.DataFrame({"x": [1, 2, 3]})
    assert list(card.points(three)) == [580, 600, 620]
    assert card.predict_proba(three)[:, 1] == pytest.approx([1 / 26, 1 / 51, 1 / 101])


def test_twins_and_wrong_signs_are_removed_with_the_reason():
    rng = np.random.default_rng(0)
    ltv, other = rng.normal(size=(2, 20_000))
    X = pd.DataFrame({"ltv": ltv, "cltv": ltv + 0.02 * other, "against": ltv + other})
    y = rng.random(len(X)) < expit(-2 + 1.5 * ltv - 0.4 * X["against"])
    assert (np.diff(Scorecard().fit(X, y).points_.get("against", [0, 0])[:-1]) <= 0).all()
    card = Scorecard(settings=CLASSIC).fit(X, y)
    assert "against the bad rate" in card.removed_.pop("against")
    assert "collinear with" in next(iter(card.removed_.values())) and len(card.points_) == 1


def test_a_valley_needs_evidence_and_a_free_direction():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({name: rng.normal(size=20_000) for name in "abcdefgh"})
    y = rng.random(len(X)) < expit(-3 + 0.5 * X["a"] ** 2)
    card = Scorecard().fit(X, y)
    shapes = [bins.shape for bins in card.bins_.values()]
    steps = np.sign(np.diff(card.points_["a"][:-1]))
    assert (np.diff(steps[steps != 0]) <= 0).all()  # The points turn once.
    assert shapes[0] == "valley" and not {"peak", "valley"} & set(shapes[1:])
    assert (np.diff(Scorecard({"a": 1}).fit(X, y).bins_["a"].woe[:-1]) < 0).all()


@hypothesis.settings(max_examples=8)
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
