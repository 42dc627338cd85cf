"""Test AUC on real data against optbinning, a tuned LightGBM and InterpretML's EBM, on the same split and features.

python benchmarks/accuracy.py DATA_FOLDER [--ours-only]
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.pipeline import steps
from mortgage_assets.pipeline.execution import refresh
from mortgage_assets.sources import inventory
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.warehouse.home import Home

TABLES = {"hmeq": ("BAD", 1), "taiwan_cards": ("default_payment_next_month", 1), "boston_1990": ("deny", 1)}


def prepare(data: Path, folder: Path) -> Home:
    """Every fourth row of a table is its test set; HMDA is tested on its latest year."""
    settings = ""
    for name, (outcome, bad) in TABLES.items():
        table = pd.read_csv(data / "tables" / f"{name}.csv")
        table.assign(part=["test" if i % 4 == 3 else "train" for i in range(len(table))]).to_csv(
            folder / name, index=False
        )
        settings += f'[studies.{name}]\nfile = "{name}"\noutcome = "{outcome}"\nbad = {bad}\nperiod = "part"\n'
    (folder / "mortgage.toml").write_text(settings)
    home = Home(folder)
    for year in inventory.scan(home, [*(data / "hmda").glob("*.zip"), *(data / "hmda").glob("*.csv")]).keys("year"):
        for step in ("hmda_applications", "hmda_sample"):
            refresh(home, steps.all_steps()[step], year)
    return home


def peers(train, test) -> dict[str, float]:
    from interpret.glassbox import ExplainableBoostingClassifier
    from lightgbm import LGBMClassifier
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, StratifiedKFold

    texts = [feature.name for feature in train.study.features if feature.kind == "category"]
    plain = [part.inputs.astype(dict.fromkeys(texts, object)) for part in (train, test)]
    card = Scorecard(BinningProcess(list(train.inputs), categorical_variables=texts), LogisticRegression(max_iter=1000))
    card.fit(plain[0], train.y.astype(int), metric_missing="empirical", metric_special="empirical")
    grid = {"num_leaves": [7, 31, 63], "min_child_samples": [5, 50], "n_estimators": [150, 600]}
    booster = LGBMClassifier(learning_rate=0.03, colsample_bytree=0.6, subsample=0.8, subsample_freq=1, verbose=-1)
    tuned = GridSearchCV(booster, grid, scoring="roc_auc", cv=StratifiedKFold(3, shuffle=True, random_state=0)).fit(
        train.inputs, train.y
    )
    glass = ExplainableBoostingClassifier(outer_bags=4).fit(plain[0], train.y)
    return {
        "optbinning": roc_auc_score(test.y, card.predict_proba(plain[1])[:, 1]),
        "tuned LightGBM": roc_auc_score(test.y, tuned.predict_proba(test.inputs)[:, 1]),
        "EBM": roc_auc_score(test.y, glass.predict_proba(plain[1])[:, 1]),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        home, rows = prepare(Path(sys.argv[1]), Path(folder)), {}
        for study in [*TABLES, "denial_historic", "denial"]:
            started = time.perf_counter()
            for step in ("study_dataset", "scorecard", "xgboost", "lightgbm"):
                refresh(home, steps.all_steps()[step], study)
            seconds, data = time.perf_counter() - started, load_dataset(home, study)
            test, is_test = data.split("test"), data.rows["split"] == "test"
            found = load_predictions(home, study)
            rows[study] = {name: roc_auc_score(test.y, p["probability"][is_test]) for name, p in found.items()}
            rows[study] |= {"our seconds": round(seconds, 1)}
            if "--ours-only" not in sys.argv:
                rows[study] |= peers(data.split("train"), test)
        print(pd.DataFrame(rows).T.to_markdown(floatfmt=".4g"))


if __name__ == "__main__":
    main()
