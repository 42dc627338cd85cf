from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from scipy.special import expit

from mortgage_assets.models.boosting.estimator import Boosted
from mortgage_assets.models.boosting.libraries import LIBRARIES, Recipe
from mortgage_assets.models.boosting.shapley import TreeShapley, count_patterns
from mortgage_assets.models.boosting.trees import cut_up
from mortgage_assets.studies.features import Feature

FEATURES = [
    Feature("a", "number", "a"),
    Feature("b", "number", "b", special=[0, 1]),
    Feature("channel", "category", "channel"),
    Feature("state", "category", "state"),
]


def shapley_values(model, X, reference):
    return model.explainer(model.baseline(reference)).values(X)


@pytest.fixture(scope="module", params=list(LIBRARIES))
def fitted(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(size=4000), "b": rng.integers(0, 9, 4000) / 7, "channel": rng.choice(list("RBCT"), 4000)}
    )
    X["state"] = rng.integers(0, 80, 4000).astype(str)
    X = X.mask(rng.random(X.shape) < 0.1)
    risk = X["a"].fillna(1) * X["b"].fillna(0) + X["channel"].isin(["B", None]) + X["state"].str[0].isin(["1", "4"]) - 2
    return Boosted(request.param, Recipe(6, 0.1, 1, 0.3, 25), FEATURES).fit(X, rng.random(4000) < expit(risk)), X


def test_values_equal_brute_force_with_categories_gaps_and_special_values(fitted):
    model, X = fitted
    rows, reference, names = X[:25], X[100:160], list(X)

    def worth(chosen):
        mixed = pd.concat([reference] * len(rows), ignore_index=True)
        mixed[list(chosen)] = rows.loc[rows.index.repeat(len(reference)), list(chosen)].reset_index(drop=True)
        return model.margin(mixed).reshape(len(rows), -1).mean(axis=1)

    found = shapley_values(model, rows, reference)
    for name in names:
        sets = [chosen for size in range(4) for chosen in combinations([n for n in names if n != name], size)]
        exact = sum((worth([*chosen, name]) - worth(chosen)) / (4 * comb(3, len(chosen))) for chosen in sets)
        assert found[name].to_numpy() == pytest.approx(exact, abs=1e-5)


def test_the_whole_reference_group_counts_in_any_order(fitted):
    model, X = fitted
    whole, first, second, backwards = (shapley_values(model, X[:50], part) for part in (X, X[:2000], X[2000:], X[::-1]))
    assert np.allclose(whole, (first + second) / 2, atol=1e-5) and np.allclose(whole, backwards, atol=1e-6)


def test_values_equal_the_shap_package_on_many_features_with_early_stopping(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 20)).round(2).astype(np.float32)
    y = rng.random(6000) < expit(X[:, 0] + X[:, 17] * X[:, 3] - 4.5)
    model = xgboost.XGBClassifier(max_depth=4, early_stopping_rounds=5).fit(
        X[:5000], y[:5000], eval_set=[(X[5000:], y[5000:])], verbose=False
    )
    model.get_booster()[: model.best_iteration + 1].save_model(tmp_path / "trees.json")
    booster, rows = xgboost.Booster(model_file=tmp_path / "trees.json"), X[:200] + np.float32(0.003)
    reference = X[1000:1080] + np.float32(0.003)
    forest = cut_up(booster, range(20))
    ours = TreeShapley(forest, count_patterns(forest, reference), 20)
    values, base = ours.values(rows), ours.base
    assert (ours.values(X + np.float32(0.003))[:200] == values).all()  # Many rows take the other path.
    assert values == pytest.approx(
        shap.TreeExplainer(booster, reference, feature_perturbation="interventional").shap_values(rows), abs=1e-5
    )
    assert values.sum(axis=1) + base == pytest.approx(model.predict(rows, output_margin=True), abs=1e-5)
