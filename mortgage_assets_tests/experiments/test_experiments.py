import numpy as np
import pandas as pd
import pytest

from mortgage_assets.analyses.experiments import imbalance
from mortgage_assets.analyses.experiments.bench import Outcome, repeated_interval
from mortgage_assets.analyses.experiments.economy import known_at
from mortgage_assets.analyses.experiments.matrix import Matrix
from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies.features import infer_features
from mortgage_assets_tests.support import applicants, build, query, real, study, up_to, value

QUICK = "experiments = {rows = 800, repeats = 3, paired_splits = 10}\n"


def test_noise_labels_give_one_half_under_every_method():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(16_000, 6)), rng.random(16_000) < 0.1
    areas = [auc(y[6000:], method.scores) for method in imbalance.methods(X[:6000], y[:6000], X[6000:], 0)]
    assert areas == pytest.approx([0.5] * 6, abs=0.03)


def test_the_matrix_is_fixed_by_the_training_rows():
    X = applicants()[["credit_score", "income", "channel"]]
    matrix = Matrix(infer_features(X), X)
    later = matrix(X.head(3).assign(channel="Kiosk", income=X["income"] * 100))
    assert later.shape == (3, matrix.train.shape[1]) and matrix.name(2) == "log of income" and later[:, 2].min() > 5


def test_the_test_allows_for_overlapping_splits():
    values = np.random.default_rng(0).normal(0.2, 1, 500)
    found = repeated_interval(values)
    assert found.high - found.value == pytest.approx(2.586 * values.std(ddof=1) * np.sqrt(1 / 500 + 3 / 7), rel=1e-3)
    assert found.p_value > 0.5


@pytest.mark.parametrize(("step", "latest"), [("MS", "2019-10"), ("QS", "2019-07")])
def test_nothing_comes_from_the_future(step, latest):
    dates = pd.date_range("2015-01", "2022-01", freq=step)
    series = pd.Series(np.arange(1.0, len(dates) + 1), dates)
    found = known_at(series, pd.DatetimeIndex(["2020-01-01", "2030-01-01"]))
    level, year_before = series[f"{latest}-01"], series[f"2018{latest[4:]}-01"]
    assert found.iloc[0].tolist() == pytest.approx([level, level / year_before - 1]) and found.iloc[1].isna().all()


@pytest.fixture(scope="module")
def weighted(tmp_path_factory):
    table = applicants(1200, gap=2.0)
    table["w"] = np.where(table["bad"] == 1, 1, 4)
    steps = [name for name, step in all_steps().items() if "experiment" in step.provides]
    return study(tmp_path_factory.mktemp("experiments"), table, *steps, extra=f"period = 'year'\nweight = 'w'\n{QUICK}")


def test_each_experiment_runs_or_says_why_not(weighted):
    variants = query(weighted, "SELECT DISTINCT experiment, variant FROM experiment_results").groupby("experiment")
    assert variants.size().tolist() == [9, 7, 4, 3]
    assert value(weighted, "SELECT count(DISTINCT variant) FROM experiment_trees") == 8
    assert "enter the trees as sex" in weighted.result("experiment_protected", "own", Outcome).summary
    assert "after the decision" in weighted.manifest("experiment_leakage", "own").skipped


def test_test_figures_are_weighted_and_the_summary_says_what_is_not(weighted):
    share_good = value(
        weighted, "SELECT sum(weight * (NOT is_bad)::INT) / sum(weight) FROM study_dataset WHERE split = 'test'"
    )
    everyone = "FROM experiment_results WHERE variant = 'approve everyone' AND metric = 'accuracy' AND low IS NULL"
    assert query(weighted, everyone)["value"].tolist() == pytest.approx([share_good] * 3)
    assert "The fits and any repeated splits do not" in weighted.result("experiment_selection", "own", Outcome).summary


def test_they_join_the_report(weighted):
    build(weighted.root, only=None)
    assert "does not show that there are no proxies" in (weighted.reports / "own.html").read_text()


def test_real_hmda_reaches_the_published_f1_only_by_leaking(home):
    built = build(home, *real("hmda").glob("*.zip"), only=up_to("metrics", "experiment_leakage"))
    f1 = query(built, "FROM experiment_results WHERE metric = 'f1_approve'").pivot_table("value", "protocol", "variant")
    assert (
        f1.iloc[1]["with post-decision fields"] > 0.89
        and abs(f1.iloc[0]["without them"] - f1.iloc[0]["approve everyone"]) < 0.02
    )
    areas = query(built, "SELECT value FROM metrics WHERE split = 'test' AND metric = 'auc'")["value"]
    assert areas.between(0.70, 0.75).all()
