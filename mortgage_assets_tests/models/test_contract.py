"""What every credit model must do, those defined outside the package included."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mortgage_assets.models.interface import CREDIT_MODELS, fitted_names
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.models.training import reversals
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.models.toy import TOY, StraightLines
from mortgage_assets_tests.support import applicants, study

EXTREME_INCOME = 987_654.0


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    table = applicants(1200)
    table.loc[:5, "channel"] = "Kiosk"
    table.loc[0, "income"] = EXTREME_INCOME
    with CREDIT_MODELS.including(TOY):
        home = study(tmp_path_factory.mktemp("contract"), table, *fitted_names(), extra="period = 'year'\n")
        models = {name: read_model(home, "own", name) for name in fitted_names()}
    return home, load_dataset(home, "own"), models


@pytest.fixture
def data(built):
    return built[1]


@pytest.fixture(params=[*fitted_names(), TOY.name])
def model(request, built):
    with CREDIT_MODELS.including(TOY):
        yield built[2][request.param]


@pytest.fixture(params=fitted_names())
def packaged(request, built):
    return built[2][request.param]


def awkward_rows(data):
    X = data.inputs.head(40).astype({"channel": object})
    X.loc[0, "channel"], X.loc[1, "channel"], X.loc[2, "channel"] = "Mail", None, " broker"
    X.loc[3, "ltv"], X.loc[4, "income"] = np.nan, 5e7
    return X


def test_the_stored_model_gives_the_stored_predictions(built, data, model):
    stored = pd.read_parquet(built[0].study_file("own", f"{model.name}.parquet"))
    again = Model.from_json(json.loads(json.dumps(model.to_json(), allow_nan=False)))
    assert (again.probability(data.inputs) == stored["probability"]).all()
    assert (stored["held_out_probability"].notna() == data.rows["is_calibration"]).all()
    test = data.split("test")
    assert auc(test.y, model.margin(test.inputs)) > 0.7
    assert stored["probability"].mean() == pytest.approx(data.y.mean(), abs=0.02)
    assert model.title == CREDIT_MODELS[model.name].title


def test_points_stand_for_the_probability(data, model):
    p = model.probability(data.inputs)
    assert np.abs(model.points(data.inputs) - (600 + 20 * np.log2((1 - p) / p / 50))).max() <= 0.5 + 1e-9
    assert model.probability_at(600) == pytest.approx(1 / 51)
    by_feature = model.points_by_feature(data.inputs)
    assert (by_feature is None) == (not model.bins)
    if by_feature is not None:
        assert (by_feature.sum(axis=1) == model.points(data.inputs)).all()


def test_risk_keeps_each_required_direction(data, model):
    for column, sweep in (("ltv", range(50, 98, 3)), ("credit_score", range(840, 560, -20))):
        risks = [model.probability(data.inputs.head(30).assign(**{column: float(value)})) for value in sweep]
        assert (np.diff(risks, axis=0) >= -1e-7).all() and (risks[-1] > risks[0]).all()


def test_shapley_values_add_up_against_a_weighted_group(data, model):
    reference, weights = data.inputs[:200], np.arange(200) % 3 + 1.0
    values, base = model.shapley(awkward_rows(data), reference, weights)
    assert np.abs(values.sum(axis=1) + base - model.margin(awkward_rows(data))).max() < 1e-5
    repeated = model.shapley(awkward_rows(data), reference.loc[reference.index.repeat(weights)])
    assert np.allclose(values, repeated[0], atol=1e-6) and base == pytest.approx(repeated[1])


def test_one_row_a_matrix_and_a_frame_give_the_same(data, model):
    X = pd.concat([awkward_rows(data), data.inputs], ignore_index=True)
    explainer = model.explainer(json.loads(json.dumps(model.baseline(data.inputs))))
    matrix = model.to_matrix(X)
    probability, points = model.assess(matrix)
    values, replaced = explainer.values(matrix), model.replaced(matrix)
    assert (probability == model.probability(X)).all() and (points == model.points(X)).all()
    for row in range(8):
        alone = matrix[row : row + 1]
        assert model.assess(alone)[0] == probability[row]
        assert (explainer.values(alone) == values[row]).all() and (model.replaced(alone) == replaced[row]).all()
    channel, ltv = map(list(X).index, ("channel", "ltv"))
    assert replaced[:4, channel].tolist()[:3] == [True, True, False] and replaced[3, ltv] and not replaced[4, ltv]


def test_a_refit_takes_other_features_and_weights(data, model):
    features = [feature for feature in model.features if feature.name != "credit_score"]
    weights = np.where(data.y, 1.0, 6.0)
    refitted = model.refit(data.inputs, data.y, weights, features)
    p = refitted.probability(data.inputs.drop(columns="credit_score"))
    assert np.average(p, weights=weights) == pytest.approx(np.average(data.y, weights=weights), abs=0.01)


def test_nothing_stored_is_one_persons(data, model):
    text = json.dumps(model.to_json() | {"provenance": None})
    numbers = {float(number) for number in re.findall(r"\d+(?:\.\d+)?(?:E\d)?", text)}
    incomes = {income for income in data.inputs["income"] if income % 100}
    assert "Kiosk" not in text and not numbers & incomes
    assert not any(abs(number - EXTREME_INCOME) < 5000 for number in numbers)


def test_a_gap_that_follows_from_the_outcome_teaches_nothing(packaged):
    rng = np.random.default_rng(0)
    y = rng.random(8000) < 0.2
    X = pd.DataFrame({"cltv": np.where(y & (rng.random(len(y)) < 0.6), np.nan, rng.uniform(50, 90, len(y)) + 8 * y)})
    feature = Feature("cltv", "number", "CLTV", direction=1, learn_missing=False)
    is_gap = X["cltv"].isna()
    p = packaged.refit(X, y, features=[feature]).probability(X)
    assert p[is_gap].mean() < p[~is_gap].mean() + 0.03
    assert packaged.refit(X, y, features=[replace(feature, learn_missing=True)]).probability(X)[is_gap].min() > 0.9


def test_a_special_value_is_never_a_quantity(packaged):
    rng = np.random.default_rng(0)
    count = rng.choice([-9, -7, 0, 1, 2, 3, np.nan], 4000, p=[0.001, 0.099, 0.3, 0.2, 0.2, 0.1, 0.1])
    risk = np.select([count == -7, np.isnan(count)], [0.6, 0.2], 0.05 + 0.1 * count.clip(0))
    feature = Feature("delinquencies", "number", "delinquencies", direction=1, special=[-9, -7])
    model = packaged.refit(pd.DataFrame({"delinquencies": count}), rng.random(4000) < risk, features=[feature])
    X = pd.DataFrame({"delinquencies": [-7, 0, 3, np.nan, -9]})
    p = model.probability(X)
    assert p[:4] == pytest.approx([0.6, 0.05, 0.35, 0.2], abs=0.08) and p[4] > p[1] + 0.05
    assert model.replaced(model.to_matrix(X)).ravel().tolist() == [False, False, False, False, True]
    assert [model.assess(row[None])[0][0] for row in model.to_matrix(X)] == p.tolist()
    values, base = model.shapley(X, X)
    assert values["delinquencies"].to_numpy() + base == pytest.approx(model.margin(X), abs=1e-5)


def test_a_penalty_on_the_margins_narrows_a_gap(packaged):
    rng = np.random.default_rng(0)
    is_minority = rng.random(3000) < 0.3
    X = pd.DataFrame({"income": rng.normal(size=3000) - is_minority, "dti": rng.normal(size=3000)})
    y = rng.random(3000) < expit(-1.5 - 0.5 * X["income"] + X["dti"])
    contrast = is_minority / is_minority.sum() - ~is_minority / (~is_minority).sum()
    features = [Feature("income", "number", "income", -1), Feature("dti", "number", "DTI", 1)]

    def fit(strength):
        def penalty(margin):
            return strength * (contrast @ margin) ** 2, 2 * strength * (contrast @ margin) * contrast

        return packaged.estimator.quick_copy(features, 0).fit(X, y, penalty=penalty)

    plain, unpenalized, fair = packaged.estimator.quick_copy(features, 0).fit(X, y), fit(0), fit(0.5)
    assert np.abs(unpenalized.margin(X) - plain.margin(X)).mean() < 0.05
    assert abs(contrast @ fair.margin(X)) < 0.4 * (contrast @ plain.margin(X)) and auc(y, fair.margin(X)) > 0.7
    fair = type(fair).from_json(json.loads(json.dumps(fair.to_json())), features)
    explainer = fair.explainer(fair.baseline(X))
    assert explainer.values(X).sum(axis=1).to_numpy() + explainer.base == pytest.approx(fair.margin(X), abs=1e-5)


@pytest.mark.parametrize("name", ["scorecard", "xgboost", "lightgbm"])
def test_a_model_of_format_1_scores_as_it_did(name):
    recorded = json.loads(Path(__file__).with_name("format_1.json").read_text())
    model, X = Model.from_json(recorded["models"][name]), pd.DataFrame(recorded["rows"])
    X = X.astype({column: float for column in X if column != "channel"})
    expected = recorded["results"][name]
    assert model.probability(X) == pytest.approx(expected["probability"], rel=1e-12)
    assert model.assess(model.to_matrix(X))[1].tolist() == expected["points"]
    assert np.allclose(model.shapley(X, X)[0], expected["shapley"], atol=1e-6)


def test_the_monotonicity_gate(home, monkeypatch):
    monkeypatch.setattr(StraightLines, "margin", lambda _, X: np.sin(X["ltv"].to_numpy()))
    with CREDIT_MODELS.including(TOY), pytest.raises(GateError, match="wrong way in ltv"):
        study(home, applicants(400), "toy")


def test_the_sql_gate(home, monkeypatch):
    monkeypatch.setattr(Scorecard, "sql", lambda _: "0")
    with pytest.raises(GateError, match="SQL and Python differ on 400"):
        study(home, applicants(400), "scorecard")


def test_the_sweep_leaves_out_codes_and_impossible_values(packaged):
    cltv = np.tile([60, 80, 95, 999, -7], 100).astype(float)
    X, y = pd.DataFrame({"cltv": cltv}), np.random.default_rng(0).random(500) < np.tile([0.1, 0.3, 0.7, 0.1, 0.9], 100)
    feature = Feature("cltv", "number", "CLTV", direction=1, high=200, special=[-7])
    assert not reversals(packaged.refit(X, y, features=[feature]).estimator, feature, X)
