import shutil

import numpy as np
import pandas as pd
import pytest

from mortgage_assets.analyses.experiments import imbalance
from mortgage_assets.analyses.experiments.bench import Matrix, repeated_interval
from mortgage_assets.analyses.experiments.economy import known_at
from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies.features import infer_features
from mortgage_assets_tests.support import applicants, build, query, real, save, up_to, value

QUICK = "experiments = {rows = 800, repeats = 3, paired_splits = 10}\n"


def test_noise_labels_give_one_half_under_every_method():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(16_000, 6)), rng.random(16_000) < 0.1
    areas = [auc(y[6000:], scores) for _, scores, _, _ in imbalance.methods(X[:6000], y[:6000], X[6000:], 0)]
    assert areas == pytest.approx([0.5] * 6, abs=0.03)


def test_the_matrix_is_fixed_by_the_training_rows():
    X = applicants()[["credit_score", "income", "channel"]]
    matrix = Matrix(infer_features(X), X)
    later = matrix(X.head(3).assign(channel="Kiosk", income=X["income"] * 100))
    assert later.shape == (3, matrix.train.shape[1]) and matrix.name(2) == "log of income" and later[:, 2].min() > 5


def test_the_test_allows_for_overlapping_splits():
    values = np.random.default_rng(0).normal(0.2, 1, 500)
    found = repeated_interval(values)
    assert found["high"] - found["value"] == pytest.approx(
        2.586 * values.std(ddof=1) * np.sqrt(1 / 500 + 3 / 7), rel=1e-3
    )
    assert found["p_value"] > 0.5


@pytest.mark.parametrize(("step", "latest"), [("MS", "2019-10"), ("QS", "2019-07")])
def test_nothing_comes_from_the_future(step, latest):
    dates = pd.date_range("2015-01", "2022-01", freq=step)
    series = pd.Series(np.arange(1.0, len(dates) + 1), dates)
    found = known_at(series, pd.DatetimeIndex(["2020-01-01", "2030-01-01"]))
    level, year_before = series[f"{latest}-01"], series[f"2018{latest[4:]}-01"]
    assert found.iloc[0].tolist() == pytest.approx([level, level / year_before - 1]) and found.iloc[1].isna().all()


def test_all_six_run_and_join_the_report_until_they_are_out_of_date(simulated, home):
    shutil.copytree(simulated.root, home)
    months = pd.date_range("2000-01", "2024-01", freq="MS")
    save(
        home / "macro",
        UNRATE__csv="DATE,UNRATE\n" + "".join(f"{m:%Y-%m-%d},{5 + np.sin(i / 9):.2f}\n" for i, m in enumerate(months)),
    )
    settings = f"[studies.denial]\n{QUICK}[studies.delinquency]\n{QUICK}"
    built = build(home, only=list(all_steps()), settings=settings)
    done = query(built, "SELECT DISTINCT study, experiment FROM experiment_results").groupby("study").size()
    assert done.to_dict() == {"delinquency": 4, "denial": 5}
    assert (
        value(
            built, "SELECT count(DISTINCT variant) FROM experiment_results WHERE experiment = 'experiment_classifiers'"
        )
        == 9
    )
    assert value(built, "SELECT count(DISTINCT variant) FROM experiment_trees") == 8
    assert "does not show that there are no proxies" in (built.reports / "denial.html").read_text()
    build(home, only=None, settings=settings.replace("denial]\n", "denial]\nscorecard.max_bins = 4\n"))
    assert "Out of date, so not shown" in (built.reports / "denial.html").read_text()


def test_real_hmda_reaches_the_published_f1_only_by_leaking(home):
    built = build(home, *real("hmda").glob("*.zip"), only=up_to("metrics", "experiment_leakage"))
    f1 = query(built, "FROM experiment_results WHERE metric = 'f1_approve'").pivot_table("value", "protocol", "variant")
    assert (
        f1.iloc[1]["with post-decision fields"] > 0.89
        and abs(f1.iloc[0]["without them"] - f1.iloc[0]["approve everyone"]) < 0.02
    )
    areas = query(built, "SELECT value FROM metrics WHERE split = 'test' AND metric = 'auc'")["value"]
    assert areas.between(0.70, 0.75).all()
