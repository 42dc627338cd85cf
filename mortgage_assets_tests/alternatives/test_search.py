"""The search for a less discriminatory alternative, on planted truth."""

import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mortgage_assets.analyses.alternatives import confirmation, step
from mortgage_assets.analyses.alternatives.candidates import Candidate
from mortgage_assets.analyses.alternatives.confirmation import Decided, compare
from mortgage_assets.analyses.alternatives.search import Trial, finalists
from mortgage_assets.analyses.alternatives.yardstick import Aim, Yardstick
from mortgage_assets.errors import UsageError
from mortgage_assets.models.fairness_penalty import PROXIED, Group, check_penalty, penalty_on
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.models.model import read_model
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.settings.fairness_penalty import PenaltySettings
from mortgage_assets.studies.dataset import Attribute, Dataset, Study, load_dataset
from mortgage_assets_tests.support import query, study, value

SETTINGS = "period = 'year'\nweight = 'sample_weight'\n"


def lender(rows=5000, reserves_gap=1.8, score_gap=0.2, seed=0):
    """Outcomes ignore race. Reserves say little about risk and the score much; the gaps are in standard deviations."""
    rng = np.random.default_rng(seed)
    is_black = rng.random(rows) < 0.3
    score = rng.normal(size=rows) - score_gap * is_black
    reserves = rng.normal(size=rows) - reserves_gap * is_black
    ltv = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "credit_score": (720 + 35 * score).round().clip(300, 850),
            "reserves_months": (12 + 2 * reserves).round(1).clip(0),
            "ltv": (75 + 6 * ltv).round(),
            "race": np.where(is_black, "Black", "White"),
            "year": np.where(np.arange(rows) < 0.6 * rows, 2022, 2023),
            "sample_weight": rng.choice([1, 2], rows),
            "bad": (rng.random(rows) < expit(-2 - 1.2 * score - 0.3 * reserves + 0.5 * ltv)).astype(int),
        }
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return study(tmp_path_factory.mktemp("alternatives"), lender(), "alternatives", extra=SETTINGS)


def rebuilt(built, tmp_path, lines, last_step="alternatives"):
    shutil.copytree(built.root, tmp_path / "home")
    return study(tmp_path / "home", "own.csv", last_step, extra=SETTINGS + lines)


def effects(home):
    rows = query(home, "SELECT code, effect FROM findings WHERE step = 'alternatives'")
    return dict(zip(rows["code"], rows["effect"], strict=True))


def figures(home, model):
    """The test AUC and AIR, as the rest of the study shows them."""
    rows = query(home, f"FROM predictions JOIN study_dataset USING (row_id, split, is_bad) WHERE model = '{model}'")
    rows = rows[rows["split"] == "test"]
    auc = roc_auc_score(rows["is_bad"].astype(bool), rows["probability"], sample_weight=rows["weight"])
    return auc, value(home, f"SELECT air FROM bias_audit WHERE decider = '{model}' AND group_name = 'Black'")


def test_a_planted_alternative_is_confirmed_and_not_adopted(built):
    rows = query(built, "FROM alternatives")
    present, chosen = rows.iloc[0], rows[rows["is_chosen"]].iloc[0]
    assert chosen["is_confirmed"]
    assert chosen["air_gain_low"] > 0.03
    assert chosen["test_auc"] >= present["test_auc"] - 0.01
    assert figures(built, present["model"]) == pytest.approx((present["test_auc"], present["test_air"]))
    assert set(rows.loc[rows["penalty_weight"].notna(), "candidate_model"]) == set(fitted_names())
    assert effects(built) == {"alternative_exists": "concern", "attributes_used_in_search": "remark"}
    assert not query(built, "FROM alternative_groups")["is_worse_off"].any()


def test_shares_add_up_to_the_gap_and_rank_the_removals(built):
    shares = query(built, "FROM gap_shares")
    train = load_dataset(built, "own").split("train")
    margin = read_model(built, "own", shares["model"][0]).margin(train.inputs)
    black, white = (np.average(margin, weights=train.weights * (train.groups["race"] == g)) for g in ("Black", "White"))
    assert shares["contribution"].sum() == pytest.approx(black - white)
    assert shares["feature"][0] == "reserves_months"
    assert "reserves_months" in value(built, "SELECT setting FROM alternatives WHERE setting LIKE '%exclude%'")


def test_adopting_it_reproduces_its_figures_and_closes_the_concern(built, tmp_path):
    chosen = query(built, "FROM alternatives WHERE is_chosen").iloc[0]
    home = rebuilt(built, tmp_path, chosen["setting"])
    assert figures(home, chosen["candidate_model"]) == pytest.approx((chosen["test_auc"], chosen["test_air"]))
    assert "alternative_exists" not in effects(home)
    assert ("trained_with_fairness_penalty" in effects(home)) == ("fairness_penalty" in chosen["setting"])
    assert "race" not in [feature.name for feature in read_model(home, "own", chosen["candidate_model"]).features]


@pytest.mark.parametrize(("model", "removed"), [("xgboost", ()), ("lightgbm", ("reserves_months",))])
def test_a_boosted_finalist_is_reproduced_too(built, tmp_path, monkeypatch, model, removed):
    penalty = PenaltySettings(model=model, weight=0.05, approval_rate=0.6, groups={"race": ["Black"]})
    trials = [Trial(Candidate(model), 0.8, 0.7, None)]
    trials.append(Trial(Candidate(model, removed, None if removed else penalty), 0.8, 0.9, None))
    monkeypatch.setattr(step, "_search", lambda *_: (trials, 0.8))
    home = rebuilt(built, tmp_path, "fairness.auc_tolerance = 0.02")
    chosen = query(home, "FROM alternatives WHERE is_chosen").iloc[0]
    monkeypatch.setattr(step, "_search", lambda *_: (trials[:1], 0.8))
    home = study(home.root, "own.csv", "alternatives", extra=SETTINGS + chosen["setting"])
    assert figures(home, model) == pytest.approx((chosen["test_auc"], chosen["test_air"]))
    assert chosen["air_gain"] > 0.03


def test_a_finalist_that_the_study_has_fitted_is_not_fitted_again(built, tmp_path, monkeypatch):
    trials = [Trial(Candidate("scorecard"), 0.8, 0.7, None), Trial(Candidate("xgboost"), 0.8, 0.9, None)]
    monkeypatch.setattr(step, "_search", lambda *_: (trials, 0.8))
    monkeypatch.delattr(confirmation, "predict_as_if")
    home = rebuilt(built, tmp_path, "fairness.auc_tolerance = 0.02")
    tested = query(home, "FROM alternatives WHERE candidate_model = 'xgboost'").iloc[0]
    home = study(home.root, "own.csv", "bias_audit", extra=SETTINGS + tested["setting"])
    assert figures(home, "xgboost") == pytest.approx((tested["test_auc"], tested["test_air"]))


def test_a_written_answer_closes_the_concern(built, tmp_path):
    home = rebuilt(built, tmp_path, "fairness.alternative_response = 'The investor requires reserves.'")
    assert effects(home) == {"alternative_answered": "remark", "attributes_used_in_search": "remark"}


def test_a_protected_feature_is_dropped_by_every_alternative_to_your_own_score(tmp_path):
    table = lender(3000)
    table["age"] = np.random.default_rng(1).integers(21, 80, len(table))
    table["vendor"] = (table["credit_score"] + 10 * (table["reserves_months"] - 12)).round()
    lines = "score = 'vendor'\ncutoff = 680\ncolumns.age.use = 'feature'\n"
    home = study(tmp_path, table, "alternatives", extra=SETTINGS + lines)
    _, *candidates = query(home, "SELECT setting FROM alternatives")["setting"]
    assert all("age" in tomllib.loads(setting)["exclude"] for setting in candidates)
    assert "in place of your score" in value(home, "SELECT remedy FROM findings WHERE code = 'alternative_exists'")


def test_estimated_groups_are_penalized_by_their_probabilities(built):
    data = load_dataset(built, "own").split("train")
    black = np.where(data.groups["race"] == "Black", 0.8, 0.1)
    data.race_probabilities = pd.DataFrame({"White": 1 - black, "Black": black})
    settings = PenaltySettings(model="scorecard", weight=1, approval_rate=0.6, groups={PROXIED: ["Black"]})
    check_penalty(settings, data)
    penalty = penalty_on(data, settings)
    fit = read_model(built, "own", "scorecard").estimator.fitter(data.inputs, data.y, data.weights)
    plain, fairer = fit(None), fit(penalty)
    assert penalty(fairer.margin(data.inputs))[0] < penalty(plain.margin(data.inputs))[0] / 2


def test_none_is_claimed_where_the_only_factor_carries_the_gap(tmp_path):
    table = lender(reserves_gap=0, score_gap=0.8).drop(columns=["reserves_months", "ltv"])
    home = study(tmp_path, table, "alternatives", extra=SETTINGS)
    assert not query(home, "FROM alternatives")["is_confirmed"].any()
    assert effects(home) == {"no_alternative_confirmed": "remark", "attributes_used_in_search": "remark"}


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"rase": ["Black"]}, "not a protected attribute"),
        ({"race": ["Blak"]}, "no training row"),
        ({"race": ["White"]}, "the control group"),
    ],
)
def test_a_penalty_on_no_real_group_is_refused(built, groups, message):
    penalty = PenaltySettings(model="scorecard", weight=1, approval_rate=0.8, groups=groups)
    with pytest.raises(UsageError, match=message):
        check_penalty(penalty, load_dataset(built, "own"))


def test_a_penalized_model_may_not_see_an_attribute(built):
    data = load_dataset(built, "own")
    data.study.protected_features = {"ltv": "age"}
    with pytest.raises(UsageError, match="Add ltv to `exclude`"):
        check_penalty(PenaltySettings(model="scorecard", weight=1, approval_rate=0.8, groups={"race": ["Black"]}), data)


def test_a_setting_keeps_odd_names_as_text():
    groups = {"race (proxied)": ['Say "no"\\', "Métis\n"]}
    penalty = PenaltySettings(model="scorecard", weight=1e-05, approval_rate=0.8, groups=groups)
    setting = tomllib.loads(Candidate("scorecard", ("a'b",), penalty).setting(["earlier"]))
    assert setting == {"champion": "scorecard", "exclude": ["earlier", "a'b"], "fairness_penalty": penalty.model_dump()}


def test_finalists_are_fairer_harmless_and_within_the_tolerance():
    figures = [(0.8, 0.7, None), (0.8, 0.705, None), (0.8, 0.9, "Asian"), (0.78, 0.9, None)]
    trials = [Trial(Candidate("scorecard"), *each) for each in figures]
    assert finalists(trials, 0.79) == []
    good = [Trial(Candidate("scorecard"), 0.791, 0.8, None), Trial(Candidate("scorecard"), 0.798, 0.75, None)]
    assert finalists(trials + good, 0.79) == good


@pytest.mark.parametrize(
    ("rows", "shifts", "cut_off", "least_auc", "fault"),
    [
        (9000, {"Black": -0.2}, 0.7, 0, ""),
        (150, {"Black": -0.05}, 0.7, 0, "could be chance"),
        (9000, {}, 1.5, 0, "could be chance"),  # It only approves more people.
        (90_000, {"Black": -0.01}, 0.7, 0, "under 0.01"),
        (9000, {"Black": -0.2}, 0.7, 0.99, "more AUC"),
        (9000, {"Black": -0.2}, -1, 0, "its own cut-off"),
        (9000, {"Black": -0.2, "Asian": 0.2}, 0.7, 0, "worse off (Asian)"),
    ],
)
def test_what_the_test_set_does_not_confirm(rows, shifts, cut_off, least_auc, fault):
    rng = np.random.default_rng(0)
    race = pd.Series(rng.choice(["White", "Black", "Asian"], rows), name="race")
    risk = rng.normal(size=rows) + 0.8 * (race == "Black").to_numpy()
    outcomes = pd.DataFrame({"is_bad": rng.random(rows) < expit(risk), "weight": np.nan})
    described = Study("own", "table", False, "bad", [], attributes=[Attribute("race", "White", [])])
    data = Dataset(described, outcomes, pd.DataFrame(), race.to_frame())
    yardstick = Yardstick(data, np.zeros(rows, bool), Aim([Group("race", "Black")], FairnessSettings()))
    new = risk + race.map(shifts).fillna(0).to_numpy(float)
    tested = compare(yardstick, Decided(risk, 1.0 * (risk < 0.7)), Decided(new, 1.0 * (new < cut_off)), least_auc)
    assert fault in tested.fault
    assert bool(tested.fault) == bool(fault)
