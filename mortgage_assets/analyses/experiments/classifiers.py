"""Eight learners on the same rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from mortgage_assets.analyses.experiments.bench import (
    EVERYONE,
    HELD_SHARE,
    Bench,
    held_rows,
    measure,
    repeated_interval,
)
from mortgage_assets.analyses.experiments.matrix import Matrix
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

LOGISTIC = "L1 logistic regression"
NETWORK = "neural network"
SVM = "SVM"
MAX_ROWS = {SVM: 4_000, LOGISTIC: 20_000}
"""The slow learners' subsamples."""


def learners(seed: int) -> dict[str, Any]:
    """Unfitted scikit-learn classifiers, by name."""
    lasso = LogisticRegression(l1_ratio=1, solver="liblinear", tol=1e-3, intercept_scaling=10, random_state=seed)
    boosting: dict[str, Any] = {
        "n_estimators": 150,
        "learning_rate": 0.06,
        "max_depth": 4,
        "n_jobs": 1,
        "random_state": seed,
    }
    return {
        LOGISTIC: GridSearchCV(lasso, {"C": [0.01, 0.1, 1]}, scoring="roc_auc", cv=3),
        "decision tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=20, random_state=seed),
        "random forest": RandomForestClassifier(100, min_samples_leaf=10, max_samples=0.6, random_state=seed),
        SVM: SVC(random_state=seed),
        "naive Bayes": GaussianNB(var_smoothing=1e-2),
        "XGBoost": XGBClassifier(**boosting),
        "LightGBM": LGBMClassifier(**boosting, verbose=-1),
        NETWORK: MLPClassifier((64, 32, 32, 16, 8), alpha=0.01, early_stopping=True, max_iter=80, random_state=seed),
    }


class Fit(NamedTuple):
    learner: Any
    matrix: Matrix
    scores: np.ndarray
    is_declined: np.ndarray


def _with_down_payment(data: Dataset) -> tuple[list[Feature], pd.DataFrame]:
    """Add the down payment, where the loan amount and an LTV in percent imply it."""
    features = data.study.features
    by_role = {feature.role: feature for feature in features}
    amount = by_role.get("loan_amount")
    ratio = by_role.get("cltv") or by_role.get("ltv")
    if not amount or not ratio or ratio.unit != "pct" or "down_payment_usd" in data.X:
        return features, data.inputs
    ltv = data.X[ratio.name].where(data.X[ratio.name] > 0)
    down_payment = (data.X[amount.name] * (100 / ltv - 1)).clip(lower=0)
    added = Feature("down_payment_usd", "number", "down payment", learn_missing=False)
    return [*features, added], data.inputs.assign(down_payment_usd=down_payment)


def _fit(train: Dataset, test: Dataset, seed: int, name: str) -> Fit:
    train = train.at_most(MAX_ROWS.get(name, len(train.rows)), seed)
    matrix = Matrix(*_with_down_payment(train))
    learner = learners(seed)[name].fit(matrix.train, train.y)
    unseen = matrix(_with_down_payment(test)[1])
    if name == SVM:
        scores = learner.decision_function(unseen)
        return Fit(learner, matrix, scores, scores > 0)
    scores = learner.predict_proba(unseen)[:, 1]
    return Fit(learner, matrix, scores, scores > 0.5)


def _on_one_split(sample: Dataset, name: str, seed: int) -> dict[str, float]:
    held = held_rows(sample.y, seed)
    y = sample.y[held]
    if name == EVERYONE:
        return measure(y, np.zeros(len(y)), np.zeros(len(y), bool))
    fit = _fit(sample.take(~held), sample.take(held), seed, name)
    return measure(y, fit.scores, fit.is_declined)


def _over_repeated_splits(bench: Bench, sample: Dataset, name: str) -> None:
    seeds = range(bench.seed, bench.seed + bench.settings.repeats)
    splits = pd.DataFrame(bench.each(partial(_on_one_split, sample, name), seeds))
    fitted_rows = round((1 - HELD_SHARE) * len(sample.rows))
    fitted_rows = 0 if name == EVERYONE else min(fitted_rows, MAX_ROWS.get(name, fitted_rows))
    for metric, values in splits.items():
        mean = repeated_interval(values.to_numpy(float))
        bench.add(name, "repeated 70/30", fitted_rows, str(metric), mean.value, mean.low, mean.high)


def build(stage: Stage) -> None:
    """Compare the learners over repeated splits of the training rows, and then on the test set."""
    bench = Bench(stage)
    names = list(learners(0))
    sample = bench.data.split("train").at_most(bench.settings.rows, bench.seed)
    for name in [*names, EVERYONE]:
        _over_repeated_splits(bench, sample, name)

    fits = dict(zip(names, bench.each(partial(_fit, bench.train, bench.test, bench.seed), names), strict=True))
    metrics = {}
    for name, fit in fits.items():
        metrics[name] = bench.judge(name, len(fit.matrix.train), bench.test.y, fit.scores, fit.is_declined)
    everyone = bench.judge_everyone(bench.test.y)
    best = max(metrics, key=lambda name: metrics[name]["auc"])

    search = fits[LOGISTIC].learner
    network = fits[NETWORK].learner
    coefficients = fits[LOGISTIC].matrix.largest(search.best_estimator_.coef_[0], 15)
    bench.detail(LOGISTIC, "standardised coefficient", coefficients)
    bench.detail(NETWORK, "training loss", (("", loss) for loss in network.loss_curve_))
    bench.detail(NETWORK, "validation error", (("", 1 - score) for score in network.validation_scores_))
    bench.finish_unweighted(
        f"On the test set {best} ranks best, with an AUC of {metrics[best]['auc']:.3f}. Its accuracy is "
        f"{metrics[best]['accuracy']:.1%}, and approving everyone reaches {everyone['accuracy']:.1%}. The repeated "
        f"splits draw on {len(sample.rows):,} training rows; the SVM is fitted on at most {MAX_ROWS[SVM]:,} and the "
        f"logistic regression, for which the grid search chose C = {search.best_params_['C']}, on at most "
        f"{MAX_ROWS[LOGISTIC]:,}."
    )
