import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mortgage_assets.cli import main
from mortgage_assets.errors import UsageError
from mortgage_assets.models.own.score import own_score
from mortgage_assets.pipeline import plan, summary
from mortgage_assets.studies.dataset import Dataset, Study
from mortgage_assets.warehouse.step import STUDIES
from mortgage_assets_tests.support import build, query, study, value

VALIDATION = "kind = 'validation'\nscore = 'vendor'\nfairness.audited_elsewhere = 'On file.'\n"


def scored(rows=6000, bias=0.0):
    generator = np.random.default_rng(0)
    log_odds, race = generator.normal(-2.5, 1.3, rows), generator.choice(["White", "Black"], rows, p=[0.7, 0.3])
    is_bad = generator.random(rows) < expit(log_odds)
    log_odds = log_odds + bias * (race == "Black")
    table = {"bad": is_bad.astype(int), "race": race, "year": generator.integers(2020, 2023, rows)}
    return pd.DataFrame(table), expit(log_odds), (560 - 30 * log_odds).round()


def results(home):
    return dict(query(home, "SELECT question, result FROM conclusions").to_numpy())


def test_the_command_reviews_points_on_every_row_with_no_features(tmp_path, monkeypatch):
    monkeypatch.setattr("mortgage_assets.cli.study.build_and_report", lambda *_, **__: 0)
    table, _, points = scored(bias=1.0)
    table.assign(vendor=points).to_csv(tmp_path / "vendor.csv", index=False)
    options = "--outcome bad --bad 1 --score vendor --cutoff 600 --period year"
    done = CliRunner().invoke(
        main, ["validate", str(tmp_path / "vendor.csv"), *options.split(), "--home", str(tmp_path / "h")]
    )
    assert done.exit_code == 0, done.output
    home = build(tmp_path / "h", only=None)
    printed = " ".join(summary.describe(home, plan.Partition(STUDIES, "vendor")))
    assert "Model fairness of your score: concern. Your score overstates the risk of the Black group" in printed
    assert results(home) == {"performance": "clear", "model_fairness": "concern"}
    metrics = query(home, "FROM metrics").set_index("metric")
    assert set(metrics["model"]) == {"own"} and "observed_over_expected" not in metrics.index
    assert metrics.at["auc", "value"] == pytest.approx(roc_auc_score(table["bad"], -points))
    assert value(home, "SELECT sum(approved) FROM bias_audit WHERE decider = 'own'") == (points >= 600).sum()
    assert value(home, "SELECT count(DISTINCT segment) FROM segment_metrics") == 3
    assert value(home, "SELECT psi FROM stability WHERE segment = '2020'") == 0


@pytest.mark.parametrize(("level", "performance", "recommendation"), [(1, "clear", "go"), (0.1, "concern", "no-go")])
def test_a_probability_is_held_to_its_level(home, level, performance, recommendation):
    table, probability, _ = scored()
    built = study(home, table[["bad"]].assign(vendor=level * probability), extra=VALIDATION)
    assert results(built) == {"performance": performance, "model_fairness": "clear"}
    assert value(built, "SELECT recommendation FROM recommendations") == recommendation


def test_too_few_bad_rows_leave_it_undetermined(home):
    table = pd.DataFrame({"bad": [1] * 3 + [0] * 97, "vendor": np.linspace(500, 700, 100)})
    assert set(results(study(home, table, extra=VALIDATION)).values()) == {"undetermined"}


def as_dataset(score, is_bad):
    rows = pd.DataFrame(
        {"own_score": score, "own_probability": np.nan, "is_bad": is_bad, "split": "test", "weight": np.nan}
    )
    return Dataset(Study("s", "", False, "default", []), rows, rows[[]], rows[[]])


@pytest.mark.parametrize("higher_is_riskier", [None, True])
def test_the_threshold_declines_exactly_whom_the_cutoff_does_even_for_a_reversed_score(higher_is_riskier):
    table, _, points = scored(500)
    found = own_score(as_dataset(points, table["bad"] == 1), 620, higher_is_riskier)
    assert np.array_equal(found.probability >= found.threshold, points >= 620 if higher_is_riskier else points < 620)


def test_a_cutoff_on_another_scale_is_refused():
    table, _, points = scored(500)
    with pytest.raises(UsageError, match="approve every row"):
        own_score(as_dataset(points, table["bad"] == 1), 0.08, None)
