import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mortgage_assets.analyses.performance.verdict import without_luck
from mortgage_assets.models.versions.approval import approve
from mortgage_assets.stats.ranking import delong
from mortgage_assets_tests.support import applicants, query, study, value


def test_published_metrics_follow_from_published_predictions(own):
    published = query(own, "FROM metrics WHERE split = 'test' AND metric = 'auc'").set_index("model")
    for name, rows in query(own, "FROM predictions WHERE split = 'test'").groupby("model"):
        found = published.loc[name]
        assert found.low < found.value == pytest.approx(roc_auc_score(rows["is_bad"], rows["probability"]))
    for view in ("metrics", "verdicts", "cutoffs", "cutoff_results", "calibration_bands", "swap_sets", "group_metrics"):
        assert "own" in set(query(own, f"FROM {view}")["model"])


def test_segments_and_young_vintages(simulated):
    assert value(simulated, "SELECT count(DISTINCT segment) FROM segment_metrics WHERE study = 'delinquency'") == 3 + 4
    young = query(simulated, "FROM stability WHERE subject = 'credit_score' AND segment = '2010'").iloc[0]
    assert young.split == "unlabelled" and young.psi > 0.1 and young.points_shift > 0
    by_period = "SELECT sum(n) FROM scorecard_by_period WHERE feature = 'credit_score'"
    assert value(simulated, by_period) == value(
        simulated, "SELECT count(*) FROM study_dataset WHERE study = 'delinquency'"
    )


def test_robustness_checks_pass_on_a_sound_model(simulated):
    checks = {check["name"]: check["passed"] for check in simulated.manifest("robustness", "delinquency").checks}
    assert checks["shuffled_labels"] and checks["top_features_matter"] and checks["hazard_model_agrees"]
    curve = query(simulated, "FROM incidence WHERE event = 'bad'")
    assert curve["predicted"].is_monotonic_increasing and curve["predicted"].iloc[-1] == pytest.approx(
        curve["observed"].iloc[-1], rel=0.5
    )


def test_the_champion_is_chosen_on_held_out_training_rows(own, home):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["a", "b"])
    table["bad"] = (rng.random(4000) < expit(2 * table["a"] * table["b"] + 0.4 * table["a"] - 1)).astype(int)
    table["year"] = np.repeat([2020, 2021], 2000)
    table.loc[2000:, "bad"] = rng.permutation(table.loc[2000:, "bad"])  # The test set has no say in the choice.
    built = study(home, table, "metrics", extra="period = 'year'")
    champion = query(built, "FROM verdicts WHERE is_champion").iloc[0]
    assert champion.held_out_low > 0.1 and champion.verdict not in ("baseline", "adds value")
    assert value(own, "SELECT model FROM verdicts WHERE is_champion") == "scorecard"


def test_the_best_of_five_equal_recipes_shows_no_gain_once_its_luck_is_taken_off():
    rng = np.random.default_rng(0)
    best_gains = []
    for _ in range(60):
        risk = rng.normal(size=400)
        y = rng.random(400) < expit(risk - 1)
        baseline = risk + rng.normal(0, 0.3, 400)
        trials = [delong(y, risk + rng.normal(0, 0.3, 400), baseline) for _ in range(5)]
        gain, error = max(trials)
        best_gains.append((gain.value, without_luck(gain, error).value))
    as_seen, corrected = np.mean(best_gains, axis=0)
    assert as_seen > 0.005 and -0.008 < corrected < 0.001


def test_warnings_become_findings(home):
    table = applicants(4000)
    later = table["year"] == 2021
    table.loc[later, "income"] *= 3
    table.loc[later, "bad"] = (np.random.default_rng(1).random(later.sum()) < 0.03).astype(int)
    built = study(home, table, "metrics", extra="period = 'year'\ntest = [2021]")
    assert {"ranks_well", "is_calibrated", "population_is_stable"} <= set(query(built, "FROM findings")["code"])


def test_the_approved_version_is_the_subject_and_is_not_tested_on_its_training_rows(home):
    table = applicants(2400).drop(columns="year")
    built = study(home, table[:1200], "recommendations", "stored_version")
    trained = set(query(built, "FROM study_dataset WHERE split = 'train'")["row_id"])
    version = approve(built, "own", "A. Validator", note="For the test.").version
    built = study(home, table, "recommendations", "stored_version")
    assert (
        value(built, "SELECT subject FROM conclusions WHERE question = 'performance'")
        == f"the approved version {version}"
    )
    tested = query(built, "FROM predictions WHERE model = 'approved' AND split = 'test'")
    tested = tested[~tested["row_id"].isin(trained)]
    published = value(built, "SELECT value FROM metrics WHERE model = 'approved' AND split = 'test' AND metric = 'auc'")
    assert len(tested) < 600 and published == pytest.approx(roc_auc_score(tested["is_bad"], tested["probability"]))
