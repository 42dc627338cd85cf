"""Whole studies, scorecards, Shapley values, the bootstrap, group rates and tuning, on seeded tables."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

PEER_RESAMPLES, REFERENCE_ROWS = 10, 10_000
MORTGAGE = Path(sys.executable).with_name("mortgage")


def table(folder: Path, rows: int, part: int = 0, level: float = -3.9) -> tuple[pd.DataFrame, np.ndarray]:
    """Fifteen numeric features of mixed shapes, by default with about 4% bad rows."""
    rng = np.random.default_rng([int((folder / "seed").read_text()), part])
    z = rng.normal(size=(rows, 15))
    risk = level + z @ (0.75 * 0.8 ** np.arange(15)) + 0.25 * z[:, 0] * z[:, 1] + 0.3 * (z[:, 2] > 1)
    X = np.column_stack([np.round(740 + 45 * z[:, :5]), np.exp(z[:, 5:10]).round(3), z[:, 10:]])
    return pd.DataFrame(X, columns=[f"x{i}" for i in range(15)]), rng.random(rows) < expit(risk)


def scorecard_ours(folder: Path):
    from mortgage_assets import Scorecard

    X, y = table(folder, 1_000_000)
    card = Scorecard(dict.fromkeys(X, 1), {"min_bin_share": 0.05, "max_bins": 20, "bin_penalty": 0})
    card.fit(X[:5000], y[:5000])  # Loads the compiled code.
    return partial(card.fit, X, y), lambda _: [sum(bins.information_value for bins in card.bins_.values())]


def scorecard_optbinning(folder: Path):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    X, y = table(folder, 1_000_000)
    options = {name: {"monotonic_trend": "ascending"} for name in X}
    card = Scorecard(
        BinningProcess(list(X), min_bin_size=0.05, binning_fit_params=options, n_jobs=-1), LogisticRegression()
    )
    return partial(card.fit, X, y.astype(int)), lambda _: [card.binning_process_.summary()["iv"].sum()]


def make_trees(depth: int, folder: Path, seed: int) -> None:
    from xgboost import XGBClassifier

    XGBClassifier(n_estimators=300, max_depth=depth, learning_rate=0.05).fit(*table(folder, 200_000)).save_model(
        folder / "trees.json"
    )


def _explained(folder: Path):
    from xgboost import XGBClassifier

    (model := XGBClassifier()).load_model(folder / "trees.json")
    return model, table(folder, 200_000, 1)[0].astype("float32"), table(folder, REFERENCE_ROWS, 2)[0].astype("float32")


def shap_ours(folder: Path):
    from mortgage_assets.models.boosting.shapley import TreeShapley, count_patterns
    from mortgage_assets.models.boosting.trees import cut_up

    model, X, reference = _explained(folder)

    def explain(booster, rows: int) -> np.ndarray:
        forest = cut_up(booster, range(X.shape[1]))
        group = count_patterns(forest, reference.to_numpy())
        return TreeShapley(forest, group, X.shape[1]).values(X.to_numpy()[:rows])

    explain(model.get_booster()[:1], 999)  # Loads the compiled code.
    return partial(explain, model.get_booster(), len(X)), lambda values: values[::1000].ravel().tolist()


def shap_woodelf(folder: Path):
    from woodelf import WoodelfExplainer

    model, X, reference = _explained(folder)
    return lambda: WoodelfExplainer(model, reference).shap_values(
        X
    ), lambda values: np.asarray(values)[::1000].ravel().tolist()


def shap_xgboost(folder: Path):
    from xgboost import DMatrix

    model, X, _ = _explained(folder)
    # It has no reference group, so its values answer another question and are not compared.
    return lambda: model.get_booster().predict(DMatrix(X), pred_contribs=True), lambda _: None


def _scored(folder: Path):
    X, y = table(folder, 1_000_000)
    return y, X["x0"].to_numpy() / 45 + X["x10"].to_numpy() / 9


def bootstrap_ours(folder: Path):
    from mortgage_assets.stats.ranking import ranking_metrics

    y, score = _scored(folder)
    ranking_metrics(y[:999], score[:999], 1)
    return partial(ranking_metrics, y, score), lambda found: [found[name].value for name in ("auc", "pr_auc", "ks")]


def bootstrap_sklearn(folder: Path):
    from joblib import Parallel, delayed
    from sklearn.metrics import auc, average_precision_score, roc_curve

    y, score = _scored(folder)

    def measure(seed):
        at = slice(None) if seed is None else np.random.default_rng(seed).integers(0, len(y), len(y))
        false, true, _ = roc_curve(y[at], score[at])
        return [auc(false, true), average_precision_score(y[at], score[at]), np.abs(true - false).max()]

    return lambda: Parallel(-1, prefer="threads")(map(delayed(measure), range(PEER_RESAMPLES))), lambda _: measure(None)


def _decided(folder: Path, rows: int):
    rng = np.random.default_rng(int((folder / "seed").read_text()))
    groups = pd.Categorical.from_codes(rng.choice(5, 100_000, p=[0.6, 0.2, 0.1, 0.07, 0.03]), list("abcde"))
    decided = pd.DataFrame({"group": groups, "n": 1, "approved": rng.random(100_000) < 0.85 - 0.02 * groups.codes})
    return pd.concat([decided] * (rows // 100_000), ignore_index=True)


def groups_ours(rows: int, folder: Path):
    from mortgage_assets.analyses.disparities.rates import compare, count_groups
    from mortgage_assets.settings.fairness import FairnessSettings
    from mortgage_assets.studies.dataset import Attribute

    decided = _decided(folder, rows)
    return (
        lambda: compare(
            count_groups(decided[["group"]], decided, []), [Attribute("group", "a", [])], [], FairnessSettings()
        ),
        lambda found: found["approval_rate"].tolist(),
    )


def groups_fairlearn(folder: Path):
    from fairlearn.metrics import MetricFrame, selection_rate

    decided = _decided(folder, 100_000)
    options = {"y_true": decided["approved"], "y_pred": decided["approved"], "sensitive_features": decided["group"]}
    work = partial(MetricFrame, metrics=selection_rate, n_boot=PEER_RESAMPLES, ci_quantiles=[0.025, 0.975], **options)
    return work, lambda frame: frame.by_group.tolist()


def _test_auc(folder: Path, model) -> list[float]:
    from sklearn.metrics import roc_auc_score

    X, y = table(folder, 500_000, 1)
    return [roc_auc_score(y, model.predict_proba(X)[:, 1])]


def tuning_ours(folder: Path):
    import xgboost  # noqa: F401

    from mortgage_assets.models.boosting.estimator import Boosted
    from mortgage_assets.models.boosting.search import search
    from mortgage_assets.studies.dataset import Dataset, Study
    from mortgage_assets.studies.features import infer_features

    X, y = table(folder, 200_000)
    study = Study("", "table", False, "", infer_features(X), periods=list("0123"))
    period = X.index // 50_000
    rows = pd.DataFrame({"period": period.astype(str), "is_bad": y, "weight": np.nan, "is_calibration": period == 3})
    data = Dataset(study, rows, X, X.iloc[:, :0])
    return lambda: Boosted("xgboost", search(data, 0).recipe).fit(X, y), partial(_test_auc, folder)


def tuning_grid(folder: Path):
    from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
    from xgboost import XGBClassifier

    from mortgage_assets.models.boosting.search import CANDIDATES

    grid = [
        {
            "max_depth": [recipe.depth],
            "min_child_weight": [recipe.leaf_weight],
            "reg_lambda": [recipe.leaf_weight],
            "colsample_bynode": [recipe.feature_share],
            "n_estimators": [100, 250, 500],
        }
        for recipe in CANDIDATES
    ]
    search = GridSearchCV(
        XGBClassifier(learning_rate=0.08, subsample=0.8), grid, scoring="roc_auc", cv=TimeSeriesSplit(3)
    )
    return partial(search.fit, *table(folder, 200_000)), partial(_test_auc, folder)


def make_whole_study(rows: int, folder: Path, seed: int) -> None:
    """Thirteen features in four years, of which the last is the test set."""
    X, y = table(folder, rows, level=-3.9 if rows > 10_000 else -2)  # A small table needs more bad rows.
    loans = X.iloc[:, :13].round(4).assign(year=2019 + X.index * 4 // rows, bad=y.astype(int))
    loans.to_csv(folder / "own.csv", index=False)


def study_ours(folder: Path):
    """The whole command: three models, validation, reasons and the report. Its number is the best test AUC."""
    home = folder / "out" / "home"
    command = [MORTGAGE, "study", folder / "own.csv", "--outcome", "bad", "--bad", "1", "--period", "year"]

    def best_auc(_) -> list[float]:
        from sklearn.metrics import roc_auc_score

        from mortgage_assets import open_warehouse

        with open_warehouse(home) as connection:
            test = connection.sql("SELECT model, is_bad, probability FROM predictions WHERE split = 'test'").df()
        return [max(roc_auc_score(rows["is_bad"], rows["probability"]) for _, rows in test.groupby("model"))]

    return partial(subprocess.run, [*command, "--home", home], check=True, capture_output=True), best_auc


def study_script(folder: Path):
    """What a modeler would write instead, imports included: optbinning, and LightGBM tuned over four sizes."""

    def best_auc() -> list[float]:
        from lightgbm import LGBMClassifier
        from optbinning import BinningProcess, Scorecard
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import roc_auc_score
        from sklearn.model_selection import GridSearchCV

        loans = pd.read_csv(folder / "own.csv")
        is_test = loans.pop("year") == 2022
        y = loans.pop("bad")
        card = Scorecard(BinningProcess(list(loans), n_jobs=-1), LogisticRegression())
        booster = LGBMClassifier(n_estimators=300, learning_rate=0.05, verbose=-1)
        tuned = GridSearchCV(booster, {"num_leaves": [7, 15, 31, 63]}, scoring="roc_auc", cv=3)
        fitted = [model.fit(loans[~is_test], y[~is_test]) for model in (card, tuned)]
        return [max(roc_auc_score(y[is_test], model.predict_proba(loans[is_test])[:, 1]) for model in fitted)]

    return best_auc, list


def wide_scorecard(columns: int, folder: Path):
    """2,400 rows in which a tenth of the columns matter."""
    from mortgage_assets import Scorecard

    rng = np.random.default_rng(int((folder / "seed").read_text()))
    X = pd.DataFrame(rng.normal(size=(2400, columns)).round(3)).add_prefix("x")
    signal = X.iloc[:, : columns // 10].sum(axis=1)
    y = rng.random(len(X)) < expit(-1.8 + 1.5 * signal / signal.std())
    Scorecard().fit(X.iloc[:, :5], y)  # Loads the compiled code.
    return partial(Scorecard().fit, X, y), lambda _: None
