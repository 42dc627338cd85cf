import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from mortgage_assets import Scorecard
from mortgage_assets.models import BOOSTERS, MODELS, training
from mortgage_assets.models.boosting.estimator import Boosted, Recipe
from mortgage_assets.models.boosting.tuning import validation_folds
from mortgage_assets.models.calibration import calibrate
from mortgage_assets.models.model import read_model
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.support import applicants, query, study


@pytest.mark.parametrize("estimator", [Scorecard(), Boosted("xgboost"), Boosted("lightgbm")], ids=MODELS)
def test_the_estimator_contract(estimator):
    table = applicants()
    X, y = table[["credit_score", "ltv", "channel"]], table["bad"].map({0: "fine", 1: "late"})
    assert cross_val_score(estimator, X, y, scoring="roc_auc", cv=3).mean() > 0.72
    fitted = clone(estimator).fit(X, y)
    p = fitted.predict_proba(X)
    assert np.allclose(p.sum(axis=1), 1) and set(fitted.predict(X)) == {"fine", "late"}
    assert (clone(estimator).fit(X, y).predict_proba(X) == p).all()
    assert (fitted.predict_proba(X.iloc[[7], ::-1]) == p[7]).all()


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_gives_the_stored_predictions_and_is_monotone(simulated, name):
    model, X = read_model(simulated, "delinquency", name), load_dataset(simulated, "delinquency").inputs
    stored = query(simulated, f"SELECT probability FROM predictions WHERE study = 'delinquency' AND model = '{name}'")
    assert (model.probability(X) == stored["probability"]).all()
    for column, sweep in (("ltv_pct", range(60, 98)), ("credit_score", range(820, 619, -5))):
        risks = [model.probability(X.head(50).assign(**{column: float(value)})) for value in sweep]
        assert (np.diff(risks, axis=0) >= -1e-7).all()
    provenance = json.loads(simulated.study_file("delinquency", f"{name}.json").read_text())["provenance"]
    assert len(provenance["inputs"]) == 8 and provenance["is_simulated"] and "numpy" in provenance["versions"]


def test_the_monotonicity_gate(home, monkeypatch):
    monkeypatch.setattr(Boosted, "decision_function", lambda _, X: np.sin(X["ltv"].to_numpy()))
    with pytest.raises(GateError, match="wrong way in ltv"):
        study(home, applicants(600), "lightgbm")


def test_the_sql_gate(home, monkeypatch):
    monkeypatch.setattr(Scorecard, "sql", lambda _: "0")
    with pytest.raises(GateError, match="SQL and Python differ on 600"):
        study(home, applicants(600), "scorecard")


def test_folds_only_look_forward(own):
    train = load_dataset(own, "own").split("train")
    folds = validation_folds(train, 0)
    assert len(folds) == 2 and all(
        train.period_order[fit].max() < train.period_order[held].min() for fit, held in folds
    )


def test_held_out_margins_have_not_seen_their_rows(own):
    train = load_dataset(own, "own").split("train")
    train.rows["is_bad"] = np.random.default_rng(0).random(len(train.rows)) < 0.3
    memoriser = Boosted("lightgbm", Recipe(6, 0.01, 1, 0.5, 150))
    assert auc(train.y, clone(memoriser).fit(train.inputs, train.y).decision_function(train.inputs)) > 0.95
    assert auc(train.y[train.rows["is_calibration"]], training.held_out_margins(memoriser, train, 0)) == pytest.approx(
        0.5, abs=0.05
    )


@pytest.mark.parametrize(
    ("truth", "method"), [(lambda z: 0.6 * z - 2, "platt"), (lambda z: -3 + 3 * (z > 0.5) + 0.2 * z, "isotonic")]
)
def test_calibration_is_chosen_on_evidence_and_keeps_the_order(truth, method):
    rng = np.random.default_rng(0)
    margin = np.sort(rng.normal(size=30_000))
    y = rng.random(len(margin)) < expit(truth(margin))
    fitted = calibrate(margin, y, "auto", 0)
    assert fitted.method == method and (np.diff(fitted(np.linspace(-9, 9, 999))) > 0).all()
    assert np.abs(expit(fitted(margin)) - expit(truth(margin))).mean() < 0.02


@pytest.mark.parametrize("name", MODELS)
def test_a_gap_that_follows_from_the_outcome_teaches_nothing(name):
    rng = np.random.default_rng(0)
    y = rng.random(20_000) < 0.2
    X = pd.DataFrame({"cltv": np.where(y & (rng.random(len(y)) < 0.6), np.nan, rng.uniform(50, 99, len(y)))})
    features = [Feature("cltv", "number", "cltv", learn_missing=False)]
    estimator = Boosted(name, Recipe(leaf_weight=20), features) if name in BOOSTERS else Scorecard(features=features)
    p = estimator.fit(X, y).predict_proba(X)[:, 1]
    assert p[X["cltv"].isna()].mean() == pytest.approx(p[X["cltv"].notna()].mean(), abs=0.03)


def test_weighted_training_is_calibrated_back(home):
    built = study(home, applicants(3000), "predictions", extra="boosting.scale_pos_weight = 8")
    found = query(
        built,
        "SELECT avg(raw_probability), avg(probability), avg(is_bad::INT) FROM predictions WHERE model = 'xgboost'",
    )
    raw, calibrated, observed = found.iloc[0]
    assert raw > observed + 0.15 and calibrated == pytest.approx(observed, abs=0.02)
