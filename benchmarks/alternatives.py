"""The fairness frontier against fairlearn's reductions: the gain in the lowest AIR at an equal loss of AUC.

    python benchmarks/alternatives.py [FOLDER OF HMDA ZIPS]

Every method gets the same training rows and is measured on the same test rows, at one approval rate, from its own
unconstrained fit. The reductions wrap a logistic regression on the scorecard's own bins, under demographic parity
between the group and its control group. Theirs is a classifier, so they are given class weights that put its
boundary at the cut-off, and a randomized one is ranked by its members' mean probability.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ErrorRate, ExponentiatedGradient
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from mortgage_assets.models.fairness_penalty import Group, memberships, penalty_on
from mortgage_assets.models.general import baseline_classifier, flexible_classifier
from mortgage_assets.pipeline import execution, plan
from mortgage_assets.pipeline.steps import all_steps, waves
from mortgage_assets.settings.fairness_penalty import PenaltySettings
from mortgage_assets.sources import inventory
from mortgage_assets.stats.air import airs, approvals_at
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.warehouse.home import Home

APPROVAL_RATE = 0.75
AUC_LOSSES = (0.005, 0.01, 0.02)
WEIGHTS = (0.01, 0.02, 0.035, 0.05, 0.07, 0.1, 0.15, 0.25, 0.5, 1)
MULTIPLIERS = (0.002, 0.004, 0.007, 0.01, 0.015, 0.02, 0.03, 0.05, 0.08, 0.12)
BOUNDS = (0.08, 0.04, 0.02, 0.005)
TRAINING_ROWS = 20_000


def simulated(rows: int = 30_000) -> pd.DataFrame:
    """Outcomes ignore race, but the factors differ by it, and not in proportion to what they say about risk."""
    rng = np.random.default_rng(0)
    is_black = rng.random(rows) < 0.2
    score, reserves, ltv, dti = (rng.normal(size=rows) + gap * is_black for gap in (-0.6, -0.8, 0.4, 0.1))
    table = {
        "credit_score": (720 + 35 * score).round().clip(300, 850),
        "reserves_months": (12 + 2 * reserves).round(1).clip(0),
        "ltv": (75 + 6 * ltv).round(),
        "dti": (36 + 5 * dti).round(),
        "race": np.where(is_black, "Black", "White"),
        "year": np.where(np.arange(rows) < TRAINING_ROWS, 2022, 2023),
        "bad": (rng.random(rows) < expit(-2.5 - 0.8 * score - 0.3 * reserves + 0.4 * ltv + 0.4 * dti)).astype(int),
    }
    return pd.DataFrame(table)


def datasets(folder: Path, zips: list[Path]) -> Iterator[Dataset]:
    simulated().to_csv(folder / "simulated.csv", index=False)
    settings = '[studies.simulated]\nfile = "simulated.csv"\noutcome = "bad"\nbad = 1\nperiod = "year"\n'
    (folder / "mortgage.toml").write_text(settings)
    home = Home(folder)
    found = inventory.scan(home, zips)
    for families in waves():
        for partition in plan.partitions(home, found, families):
            for step in plan.out_of_date(home, partition, found, [*plan.data_steps(), "study_dataset"]):
                execution.refresh(home, all_steps()[step], partition.key)
    return (load_dataset(home, name) for name in home.built("study_dataset"))


def penalized(estimator, train: Dataset, test: Dataset, group: Group) -> Iterator[np.ndarray]:
    fit = estimator.fitter(train.inputs, train.y, None)
    yield fit(None).margin(test.inputs)
    groups = {group.attribute: [group.name]}
    for weight in WEIGHTS:
        settings = PenaltySettings(model="scorecard", weight=weight, approval_rate=APPROVAL_RATE, groups=groups)
        yield fit(penalty_on(train, settings)).margin(test.inputs)


def reductions(train: Dataset, test: Dataset, group: Group, is_grid: bool) -> Iterator[np.ndarray]:
    bins = baseline_classifier(train.study.features).fit(train.inputs, train.y).bins_
    codes = [np.column_stack([bins[name].locate(part.X[name]) for name in bins]) for part in (train, test)]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
    X, X_test, y = encoder.fit_transform(codes[0]), encoder.transform(codes[1]), train.y.astype(int)
    logistic = LogisticRegression(C=0.1, solver="newton-cholesky")
    plain = logistic.fit(X, y)
    yield plain.decision_function(X_test)

    cut_off = float(np.quantile(plain.predict_proba(X)[:, 1], APPROVAL_RATE))
    members, controls = memberships(train, [group])
    sides = np.select([members[:, 0] > 0, controls[:, 0] > 0], ["group", "control"], "other")
    costs = {"fp": cut_off, "fn": 1 - cut_off}
    if is_grid:
        # GridSearch takes no objective, so each point is its reweighting, by fairlearn's own moments.
        objective = ErrorRate(costs=costs)
        parity = DemographicParity()
        for moment in (objective, parity):
            moment.load_data(X, y, sensitive_features=sides)
        for multiplier in MULTIPLIERS:
            multipliers = pd.Series(0.0, parity.index)
            multipliers["+", "all", "group"] = multipliers["-", "all", "control"] = multiplier
            signed = objective.signed_weights() + parity.signed_weights(multipliers)
            yield logistic.fit(X, signed > 0, sample_weight=signed.abs() / signed.abs().mean()).decision_function(
                X_test
            )
        return
    for bound in BOUNDS:
        objective = ErrorRate(costs=costs)
        mixture = ExponentiatedGradient(logistic, DemographicParity(difference_bound=bound), objective=objective)
        mixture.fit(X, y, sensitive_features=sides)
        yield sum(
            weight * mixture.predictors_[place].predict_proba(X_test)[:, -1]
            for place, weight in mixture.weights_.items()
            if weight > 0
        )


def gains(scores: Iterator[np.ndarray], test: Dataset, group: Group) -> dict[str, float]:
    """The unconstrained fit's figures, and the best gain at each loss, on straight lines between the fits."""
    started, ones = time.perf_counter(), np.ones(len(test.rows))
    members, controls = memberships(test, [group])
    points = np.array(
        [(auc(test.y, s), airs(approvals_at(s, APPROVAL_RATE, ones), members, controls, ones)[0]) for s in scores]
    )
    loss, gain = points[0, 0] - points[:, 0], points[:, 1] - points[0, 1]
    order = np.argsort(loss)
    at_losses = np.interp(AUC_LOSSES, loss[order], np.maximum.accumulate(gain[order]))
    row = {"auc": points[0, 0], "air": points[0, 1]}
    row |= {f"gain at {lost}": value for lost, value in zip(AUC_LOSSES, at_losses, strict=True)}
    return row | {"seconds": time.perf_counter() - started}


def main() -> None:
    zips = sorted(Path(sys.argv[1]).glob("*.zip")) if len(sys.argv) > 1 else []
    with tempfile.TemporaryDirectory() as folder:
        for data in datasets(Path(folder), zips):
            train, test = data.split("train").at_most(TRAINING_ROWS, 0), data.split("test")
            group = Group("race", next(name for name in data.groups["race"].unique() if name.startswith("Black")))
            features = data.study.features
            methods = {
                "penalized scorecard": penalized(baseline_classifier(features), train, test, group),
                "penalized boosting": penalized(flexible_classifier(features), train, test, group),
                "fairlearn, grid of multipliers": reductions(train, test, group, is_grid=True),
                "fairlearn, exponentiated gradient": reductions(train, test, group, is_grid=False),
            }
            rows = pd.DataFrame({name: gains(scores, test, group) for name, scores in methods.items()}).T
            rows["times the best peer at 0.01"] = rows["gain at 0.01"] / rows["gain at 0.01"].filter(like="fair").max()
            print(f"\n{data.study.name}: {len(train.rows):,} training and {len(test.rows):,} test rows")
            print(rows.round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
