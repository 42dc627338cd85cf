import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from statsmodels.discrete.conditional_models import ConditionalLogit

from mortgage_assets.analyses.treatment.controls import Term, assemble, category_term
from mortgage_assets.stats import design as design_module
from mortgage_assets.stats.fixed_effects import least_squares, logistic


def market(rows, lenders, seed=0, markets=6):
    """Applicants whose group is correlated with their lender, and whose true log odds ratio is 0.6."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"lender": np.arange(rows) % lenders, "market": rng.integers(markets, size=rows)})
    strictness = rng.normal(size=lenders)[table["lender"]]
    table["is_member"] = (rng.random(rows) < expit(strictness - 0.5)).astype(float)
    table["dti"] = rng.normal(size=rows).astype(np.float32)
    index = 0.6 * table["is_member"] + 0.5 * table["dti"] + 0.1 * table["market"] + strictness - 1
    table["denied"] = rng.random(rows) < expit(index)
    table["spread"] = index + rng.normal(0, 1 + table["is_member"])
    table["weight"] = rng.uniform(0.4, 1.6, rows)
    return table


def designed(table):
    terms = [Term(name, table[name].to_numpy(np.float32), np.zeros(1)) for name in ("is_member", "dti")]
    terms.append(category_term("market", table["market"].to_numpy(), 0))
    return assemble(terms, table["lender"].to_numpy(np.int32))[0]


def with_dummies(table, *categories):
    dummies = [pd.get_dummies(table[name], drop_first=name != "lender", dtype=float) for name in categories]
    return pd.concat([table[["is_member", "dti"]], *dummies], axis=1).to_numpy(float)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_least_squares_equals_statsmodels_with_a_dummy_for_every_lender(is_weighted, monkeypatch):
    monkeypatch.setattr(design_module, "CHUNK_ROWS", 256)
    table = market(900, 120)
    weights = table["weight"].to_numpy() if is_weighted else None
    ours = least_squares(designed(table), table["spread"].to_numpy(), weights)
    model = sm.WLS(table["spread"].to_numpy(), with_dummies(table, "market", "lender"), weights if is_weighted else 1)
    theirs = model.fit(cov_type="HC1")
    assert ours.coefficients[1:3] == pytest.approx(theirs.params[:2], rel=1e-6)
    assert ours.errors[1:3] == pytest.approx(theirs.bse[:2], rel=1e-6)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("is_weighted", [False, True])
def test_logit_equals_statsmodels_with_a_dummy_for_every_large_lender(is_weighted):
    table = market(2400, 12)
    y = table["denied"].to_numpy()
    weights = table["weight"].to_numpy() if is_weighted else None
    ours = logistic(designed(table), y, weights)
    model = sm.GLM(
        y.astype(float), with_dummies(table, "market", "lender"), sm.families.Binomial(), var_weights=weights
    )
    theirs = model.fit(cov_type="HC0" if is_weighted else "nonrobust")
    assert ours.coefficients[1:3] == pytest.approx(theirs.params[:2], rel=1e-5)
    assert ours.errors[1:3] == pytest.approx(theirs.bse[:2], rel=1e-3)


@pytest.mark.filterwarnings("ignore:Dropped")
def test_tiny_lenders_give_the_conditional_logit():
    table = market(500, 100, markets=2)
    ours = logistic(designed(table), table["denied"].to_numpy())
    model = ConditionalLogit(table["denied"].to_numpy(int), with_dummies(table, "market"), groups=table["lender"])
    theirs = model.fit(method="newton")
    assert ours.coefficients[1:3] == pytest.approx(theirs.params[:2], rel=2e-3)
    assert ours.errors[1:3] == pytest.approx(theirs.bse[:2], rel=0.03)


def test_lenders_of_two_rows_do_not_double_the_gap():
    table = market(60_000, 30_000)
    y = table["denied"].to_numpy()
    assert logistic(designed(table), y).coefficients[1] == pytest.approx(0.6, abs=0.1)
    assert logistic(designed(table), y, small_rows=0).coefficients[1] > 1


def test_a_group_that_the_lenders_determine_has_no_estimate():
    table = market(600, 20)
    table["is_member"] = (table["lender"] < 5).astype(float)
    assert least_squares(designed(table), table["spread"].to_numpy()).errors[1] == np.inf
    assert logistic(designed(table), table["denied"].to_numpy()).errors[1] > 100


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 60))
def test_the_order_of_rows_does_not_matter_and_each_lender_is_fitted(seed, lenders):
    table = market(400, lenders, seed)
    shuffled = table.sample(frac=1, random_state=seed)
    fits = [logistic(designed(rows), rows["denied"].to_numpy(), penalty=0.01) for rows in (table, shuffled)]
    assert fits[0].coefficients[1] == pytest.approx(fits[1].coefficients[1], abs=1e-6)
    expected = expit(designed(table).predict(fits[0].coefficients, fits[0].intercepts))
    assert np.bincount(table["lender"], expected - table["denied"]) == pytest.approx(0, abs=0.01)
