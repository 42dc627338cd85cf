"""Eight learners on the same rows."""

from typing import Any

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
    Bench,
    Matrix,
    held_rows,
    largest,
    measure,
    repeated_interval,
)
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

LOGISTIC, NETWORK, SVM = "L1 logistic regression", "neural network", "SVM"
MAX_ROWS = {SVM: 4_000, LOGISTIC: 20_000}
"""The slow learners' subsamples."""


def learners(seed: int) -> dict[str, Any]:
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


def _with_down_payment(data: Dataset) -> tuple[list[Feature], pd.DataFrame]:
    X, features = data.inputs, data.study.features
    amount, ratio = (
        next((n for n in names if n in X), None)
        for names in (("balance_usd", "loan_amount_usd"), ("cltv_pct", "ltv_pct"))
    )
    if not amount or not ratio or data.study.source == "table":
        return features, X
    down = (X[amount] * (100 / X[ratio].where(X[ratio] > 0) - 1)).clip(lower=0)
    return [*features, Feature("down_payment_usd", "number", "down payment", learn_missing=False)], X.assign(
        down_payment_usd=down
    )


def _fit(name: str, seed: int, train: Dataset, test: Dataset) -> tuple[Any, Matrix, np.ndarray, np.ndarray]:
    train = train.at_most(MAX_ROWS.get(name, len(train.rows)), seed)
    matrix = Matrix(*_with_down_payment(train))
    model, unseen = learners(seed)[name].fit(matrix.train, train.y), matrix(_with_down_payment(test)[1])
    scores = model.decision_function(unseen) + 0.5 if name == SVM else model.predict_proba(unseen)[:, 1]
    return model, matrix, scores, scores > 0.5


def build(stage: Stage) -> None:
    bench = Bench(stage)
    names, sample = list(learners(0)), bench.data.split("train").at_most(bench.settings.rows, bench.seed)

    def repeat(task: tuple[str, int]) -> dict[str, float]:
        held = held_rows(sample.y, bench.seed + task[1])
        y = sample.y[held]
        if task[0] == EVERYONE:
            return measure(y, np.zeros(len(y)), np.zeros(len(y), bool))
        return measure(y, *_fit(task[0], bench.seed + task[1], sample.take(~held), sample.take(held))[2:])

    tasks = [(name, i) for name in [*names, EVERYONE] for i in range(bench.settings.repeats)]
    for name, splits in pd.DataFrame(bench.each(repeat, tasks), [name for name, _ in tasks]).groupby(
        level=0, sort=False
    ):
        rows = min(round(0.7 * len(sample.rows)), MAX_ROWS.get(name, len(sample.rows))) * (name != EVERYONE)
        for metric, values in splits.items():
            bench.add(
                name, "repeated 70/30", rows, metric, **repeated_interval(values.to_numpy(float)) | {"p_value": np.nan}
            )
    fits = dict(
        zip(names, bench.each(lambda name: _fit(name, bench.seed, bench.train, bench.test), names), strict=True)
    )
    found = {name: bench.judge(name, len(fit[1].train), bench.test.y, *fit[2:]) for name, fit in fits.items()}
    baseline, best = bench.judge_everyone(bench.test.y), max(found, key=lambda name: found[name]["auc"])
    search, matrix = fits[LOGISTIC][:2]
    bench.detail(LOGISTIC, "standardised coefficient", largest(matrix, search.best_estimator_.coef_[0], 15))
    bench.detail(NETWORK, "training loss", (("", loss) for loss in fits[NETWORK][0].loss_curve_))
    bench.detail(NETWORK, "validation error", (("", 1 - score) for score in fits[NETWORK][0].validation_scores_))
    bench.finish(
        f"On the test set {best} ranks best, with an AUC of {found[best]['auc']:.3f}. Its accuracy is "
        f"{found[best]['accuracy']:.1%}, and approving everyone reaches {baseline['accuracy']:.1%}. The repeated "
        f"splits draw on {len(sample.rows):,} training rows; the SVM is fitted on at most {MAX_ROWS[SVM]:,} and the "
        f"logistic regression, for which the grid search chose C = {search.best_params_['C']}, on at most "
        f"{MAX_ROWS[LOGISTIC]:,}."
    )
