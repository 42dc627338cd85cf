"""Test AUC on real data against optbinning, a tuned LightGBM and InterpretML's EBM, on the same split and features.

python benchmarks/accuracy.py DATA_FOLDER [--ours-only] [STUDY ...]

Our models keep each required direction and may not learn from a gap that follows from the outcome. The boosted peers
run twice: under those same constraints, and free of them.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from mortgage_assets import Scorecard
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.models.model import read_model
from mortgage_assets.pipeline import execution, plan
from mortgage_assets.pipeline.steps import all_steps, waves
from mortgage_assets.sources import inventory
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.warehouse.home import Home

TABLES = {"hmeq": "BAD", "taiwan_cards": "default_payment_next_month", "boston_1990": "deny"}
STUDIES = (*TABLES, "denial_historic", "denial")
CLASSIC = {"method": "woe", "max_bins": 12, "bin_penalty": 1}


def prepare(data: Path, folder: Path) -> Home:
    """Every fourth row of a table is its test set; HMDA is tested on its latest year."""
    settings = ""
    for name, outcome in TABLES.items():
        table = pd.read_csv(data / "tables" / f"{name}.csv")
        table["part"] = np.where(table.index % 4 == 3, 2, 1)
        table.to_csv(folder / f"{name}.csv", index=False)
        settings += f'[studies.{name}]\nfile = "{name}.csv"\noutcome = "{outcome}"\nbad = 1\n'
        settings += 'period = "part"\ntest = ["2"]\n'
    (folder / "mortgage.toml").write_text(settings)
    home = Home(folder)
    found = inventory.scan(home, [*(data / "hmda").glob("*.zip"), *(data / "hmda").glob("*.csv")])
    for families in waves():
        for partition in plan.partitions(home, found, families):
            for step in plan.out_of_date(home, partition, found, [*plan.data_steps(), "study_dataset"]):
                execution.refresh(home, all_steps()[step], partition.key)
    return home


def ours(home: Home, study: str, train: Dataset, test: Dataset) -> dict[str, np.ndarray]:
    for step in ("booster_search", *fitted_names()):
        execution.refresh(home, all_steps()[step], study)
    classic = Scorecard(settings=CLASSIC, features=train.study.features).fit(train.inputs, train.y)
    scores = {name: read_model(home, study, name).probability(test.inputs) for name in fitted_names()}
    return {"classic WOE regression": classic.margin(test.inputs)} | scores


def as_text(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(X.select_dtypes("category"), object))


def optbinning(train: Dataset, test: Dataset) -> np.ndarray:
    from optbinning import BinningProcess
    from optbinning import Scorecard as TheirScorecard
    from sklearn.linear_model import LogisticRegression

    binning = BinningProcess(list(train.inputs), categorical_variables=list(train.inputs.select_dtypes("category")))
    card = TheirScorecard(binning, LogisticRegression(max_iter=1000))
    card.fit(as_text(train.inputs), train.y.astype(int), metric_missing="empirical", metric_special="empirical")
    return card.predict_proba(as_text(test.inputs))[:, 1]


def without_unlearnable_gaps(train: Dataset, test: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As for our boosters: random known values in training, and the typical value when scoring."""
    fitted, scored = train.inputs.copy(), test.inputs.copy()
    for feature in train.study.features:
        known, is_gap = fitted[feature.name].dropna(), fitted[feature.name].isna()
        if not feature.learn_missing and len(known):
            fitted.loc[is_gap, feature.name] = known.sample(is_gap.sum(), replace=True, random_state=0).to_numpy()
            typical = known.median() if feature.kind == "number" else known.mode()[0]
            scored[feature.name] = scored[feature.name].fillna(typical)
    return fitted, scored


def boosted_peers(train: Dataset, test: Dataset, is_constrained: bool) -> dict[str, np.ndarray]:
    from interpret.glassbox import ExplainableBoostingClassifier
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import GridSearchCV, StratifiedKFold

    fitted, scored = without_unlearnable_gaps(train, test) if is_constrained else (train.inputs, test.inputs)
    directions = [feature.direction for feature in train.study.features]
    monotone = {"monotone_constraints": directions} if is_constrained and any(directions) else {}
    grid = {"num_leaves": [7, 31, 63], "min_child_samples": [5, 50], "n_estimators": [150, 600]}
    booster = LGBMClassifier(
        learning_rate=0.03, colsample_bytree=0.6, subsample=0.8, subsample_freq=1, verbose=-1, **monotone
    )
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    tuned = GridSearchCV(booster, grid, scoring="roc_auc", cv=folds).fit(fitted, train.y)
    glass = ExplainableBoostingClassifier(outer_bags=4, n_jobs=1, **monotone).fit(as_text(fitted), train.y)
    terms = "equal constraints" if is_constrained else "free"
    return {
        f"tuned LightGBM, {terms}": tuned.predict_proba(scored)[:, 1],
        f"EBM, {terms}": glass.predict_proba(as_text(scored))[:, 1],
    }


def peers(train: Dataset, test: Dataset) -> dict[str, np.ndarray]:
    scores = {"optbinning": optbinning(train, test)} | boosted_peers(train, test, is_constrained=True)
    if any(feature.direction or not feature.learn_missing for feature in train.study.features):
        scores |= boosted_peers(train, test, is_constrained=False)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", default=STUDIES)
    parser.add_argument("--ours-only", action="store_true")
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    areas = {}
    with tempfile.TemporaryDirectory() as folder:
        home = prepare(options.data, Path(folder))
        for study in options.studies:
            data = load_dataset(home, study)
            train, test = data.split("train"), data.split("test")
            scores = ours(home, study, train, test)
            if not options.ours_only:
                scores |= peers(train, test)
            areas[study] = {name: roc_auc_score(test.y, score) for name, score in scores.items()}
    print(pd.DataFrame(areas).to_markdown(floatfmt=".4f"))


if __name__ == "__main__":
    main()
