import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mortgage_assets.models.boosting import search
from mortgage_assets.models.boosting.libraries import Recipe
from mortgage_assets.models.calibration import calibrate
from mortgage_assets.models.folds import validation_folds
from mortgage_assets.models.model import read_model
from mortgage_assets.models.profile import profile
from mortgage_assets.models.weights import evidence_weights
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies.dataset import Dataset, Study, load_dataset
from mortgage_assets.studies.features import Feature, infer_features
from mortgage_assets_tests.support import applicants, study


def dataset(rows, periods, is_noise=False):
    table = applicants(rows)
    X = table[["credit_score", "ltv", "income"]]
    period = (table.index * periods // rows).astype(str)
    is_bad = np.random.default_rng(1).random(rows) < 0.3 if is_noise else table["bad"] == 1
    described = Study("own", "", False, "", infer_features(X), periods=sorted(set(period)))
    columns = {"period": period, "is_bad": is_bad, "weight": np.nan, "is_calibration": period == period[-1]}
    return Dataset(described, pd.DataFrame(columns), X, X.iloc[:, :0])


def test_folds_only_look_forward():
    train = dataset(2000, periods=3)
    folds = validation_folds(train, 0)
    assert len(folds) == 2
    assert all(train.period_order[fitted].max() < train.period_order[held].min() for fitted, held in folds)


@pytest.mark.parametrize("periods", [1, 3])
def test_held_out_margins_have_not_seen_their_rows(periods, monkeypatch):
    monkeypatch.setattr(search, "CANDIDATES", [Recipe(6, 0.01, 1, 0.5)])
    monkeypatch.setattr(search.Trial, "trees", 60)  # Enough to learn noise by heart.
    train = dataset(1500, periods, is_noise=True)
    margins = search.search(train, 0).held_out_margins
    assert auc(train.y[train.rows["is_calibration"]], margins) == pytest.approx(0.5, abs=0.07)


def test_a_search_on_a_sample_keeps_the_level(monkeypatch):
    monkeypatch.setattr(search, "CANDIDATES", search.CANDIDATES[:1])
    monkeypatch.setattr(search, "MAX_SEARCH_ROWS", 2000)
    train = dataset(8000, periods=1)
    train = train.take(~train.y | (np.arange(8000) % 3 == 0))
    assert expit(search.search(train, 0).held_out_margins).mean() == pytest.approx(train.y.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("truth", "method"), [(lambda z: 0.6 * z - 2, "platt"), (lambda z: -3 + 3 * (z > 0.5) + 0.2 * z, "isotonic")]
)
def test_calibration_is_chosen_on_evidence_and_keeps_the_order(truth, method):
    rng = np.random.default_rng(0)
    margin = np.sort(rng.normal(size=30_000))
    y = rng.random(len(margin)) < expit(truth(margin))
    is_sampled = y | (rng.random(len(y)) < 0.25)
    weights = np.where(y, 1000.0, 4000.0)[is_sampled]
    for fitted in (calibrate(margin, y, "auto", 0), calibrate(margin[is_sampled], y[is_sampled], "auto", 0, weights)):
        assert fitted.method == method and (np.diff(fitted(np.linspace(-9, 9, 999))) > 0).all()
        assert np.abs(expit(fitted(margin)) - expit(truth(margin))).mean() < 0.02


def test_weights_claim_no_more_evidence_than_the_rows_hold():
    y = np.arange(300) < 100
    assert evidence_weights(y, np.full(300, 77.0)) == pytest.approx(np.ones(300))
    weights = evidence_weights(y, np.where(y, 1.0, 12.0))
    assert 1 / weights[y].sum() + 1 / weights[~y].sum() == pytest.approx(1 / 100 + 1 / 200)


def test_upweighted_training_is_calibrated_back_and_a_new_scale_needs_no_search(home, monkeypatch):
    table, weighted = applicants(700), "boosting.scale_pos_weight = 8\n"
    built = study(home, table, "xgboost", extra=weighted)
    X = load_dataset(built, "own").inputs
    before = read_model(built, "own", "xgboost")
    assert expit(before.margin(X)).mean() > table["bad"].mean() + 0.15
    assert before.probability(X).mean() == pytest.approx(table["bad"].mean(), abs=0.03)

    monkeypatch.delattr(search, "search")
    after = read_model(study(home, table, "xgboost", extra=weighted + "scorecard.pdo = 40"), "own", "xgboost")
    assert (after.probability(X) == before.probability(X)).all()
    assert np.abs((after.points(X) - 600) - 2 * (before.points(X) - 600)).max() <= 1


def test_a_profile_counts_the_weighted_population():
    column = pd.Series(["Retail"] * 100 + ["Broker"] * 50)
    counts = profile(Feature("channel", "category", "channel"), column, np.where(column == "Broker", 6.0, 1.0)).counts
    assert counts[:2] == [21, 63]  # One to three, of an effective 84 rows.
