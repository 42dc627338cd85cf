import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mortgage_assets.analyses.conclusions.result import conclude
from mortgage_assets.analyses.disparities import inputs
from mortgage_assets.analyses.disparities.assessment import assess
from mortgage_assets.analyses.disparities.evidence import gather
from mortgage_assets.analyses.performance.review import Review
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.studies import protected
from mortgage_assets.studies.dataset import Attribute, Dataset, Study
from mortgage_assets.studies.features import Feature


def lender(rows=12_000, gap=0.0, bias=0.0, share=0.3):
    """The data, and a score. The group's true log-odds are `gap` higher, and the score adds `bias` to them."""
    generator = np.random.default_rng(0)
    chance = generator.beta(share / 3, (1 - share) / 3, rows)
    in_group = generator.random(rows) < chance
    log_odds = generator.normal(-2.2, 1.2, rows) + gap * in_group
    table = pd.DataFrame({"is_bad": generator.random(rows) < expit(log_odds), "weight": np.nan})
    table["split"] = np.where(np.arange(rows) % 4, "train", "test")
    study = Study("s", "", False, "default", [], attributes=[Attribute("race", "White", [])])
    groups = pd.DataFrame({"race": np.where(in_group, "Black", "White")}, dtype="category")
    proxies = pd.DataFrame({"Non-Hispanic White": 1 - chance, "Black": chance})
    return Dataset(study, table, table[[]], groups), expit(log_odds + bias * in_group), proxies


def judge(data, p, is_fitted=True, cutoff=0.25, **settings):
    limits = FairnessSettings(**settings)
    found = assess(gather(data, p, p >= cutoff, limits), data.study, "it", is_fitted, limits)
    recorded = [raised.recorded() for raised in found]
    return conclude("model_fairness", "it", recorded), {finding.code for finding in recorded}


@pytest.mark.parametrize(
    ("truth", "settings", "result", "code"),
    [
        ({}, {}, "clear", "main_groups_are_clear"),
        ({}, {"cutoff": 1}, "clear", "main_groups_are_clear"),
        ({"gap": 0.8}, {}, "concern", "no_model_disparity"),
        ({"gap": -0.8}, {}, "concern", "reference_is_worse_off"),
        ({"gap": 0.8}, {"business_necessity": "It predicts default."}, "clear", "justified_disparity"),
        ({"gap": 0.8}, {"business_necessity": " ", "audited_elsewhere": "On file."}, "concern", "no_model_disparity"),
        ({"bias": 0.7}, {"business_necessity": "It predicts default."}, "concern", "overstates_group_risk"),
        ({"gap": 0.7, "bias": -0.7}, {}, "clear", "understates_group_risk"),
        ({"gap": 0.7, "bias": -0.7}, {"is_fitted": False}, "concern", "overstates_group_risk"),
        ({"rows": 200}, {}, "undetermined", "main_groups_are_settled"),
        ({"rows": 200}, {"audited_elsewhere": "On file."}, "clear", "settled_elsewhere"),
        ({"share": 0.02}, {}, "undetermined", "no_main_group"),
    ],
)
def test_the_conclusion_follows_the_truth(truth, settings, result, code):
    data, p, _ = lender(**truth)
    conclusion, codes = judge(data, p, **settings)
    assert conclusion.result == result and code in codes


@pytest.mark.parametrize(("bias", "result"), [(0, "clear"), (0.8, "concern")])
def test_proxied_race_is_audited_and_marked(bias, result):
    data, p, proxies = lender(bias=bias)
    data.race_probabilities, data.groups, data.study.attributes = proxies, data.groups[[]], []
    conclusion, _ = judge(data, p)
    assert conclusion.result == result and ("Black (proxied)" in conclusion.reason) == (result == "concern")


def test_weights_undo_an_oversampling_that_would_look_like_bias():
    data, p, _ = lender(40_000)
    is_thinned = ~data.y & (data.groups["race"] == "White").to_numpy()
    is_kept = ~is_thinned | (np.arange(len(p)) % 3 == 0)
    sample = data.take(is_kept)
    assert judge(sample, p[is_kept])[0].result == "concern"
    sample.rows["weight"] = np.where(is_thinned[is_kept], 3.0, 1.0)
    assert judge(sample, p[is_kept])[0].result == "clear"


def test_a_finding_shows_nothing_of_a_group_under_ten_people():
    data, p, _ = lender()
    riskiest = np.argsort(-p)[:9]
    data.groups["race"] = data.groups["race"].cat.add_categories("Samoan")
    data.groups.loc[riskiest, "race"] = "Samoan"
    data.rows["split"] = "test"
    conclusion, _ = judge(data, p)
    assert conclusion.result == "concern" and "Samoan" not in conclusion.reason and "%" not in conclusion.reason


AGES = pd.DataFrame({"age": np.arange(20.0, 90), "born": np.arange(2005.0, 1935, -1)})
AGES["band"] = pd.cut(AGES["age"], [0, 24, 54, 64, 99], labels=["<25", "25-54", "55-64", "65+"])


@pytest.mark.parametrize(
    ("feature", "margin", "is_penalized"),
    [
        ("age", lambda X: -X["age"], False),
        ("age", lambda X: X["age"] >= 62, True),
        ("age", lambda X: (X["age"] - 58).abs(), True),
        ("age", lambda X: X["age"] >= 85, True),
        ("band", lambda X: X["band"] == "<25", False),
        ("band", lambda X: X["band"] == "55-64", True),
        ("born", lambda X: X["born"], None),
    ],
)
def test_62_and_over_must_score_as_well_as_the_most_favored_age(feature, margin, is_penalized):
    assert inputs.penalizes_elderly(lambda X: margin(X).to_numpy(float), AGES, feature) is is_penalized


def test_a_protected_feature_is_a_concern_only_if_the_model_uses_it():
    study = Study(
        "s", "", False, "default", [], protected_features={"sex": "sex", "age": "age", "religion": "religion"}
    )
    review = Review("m", "m", {"m": "it"}, features=["sex", "age"])
    found = inputs.on_protected_features(Dataset(study, AGES, AGES, AGES), review, lambda X: X["age"].to_numpy())
    assert [raised.kind.code for raised in found] == ["protected_feature", "age_62_penalized"]


def test_a_proxy_needs_a_justification_and_a_standard_factor_does_not():
    names = ["credit_score", "shoe_size"]
    study = Study("s", "", False, "default", [Feature(name, "number", name) for name in names])
    tests = pd.DataFrame({"feature": names, "is_standard_factor": [True, False]})
    tests = tests.assign(attribute="sex", effect=0.5, is_strong=True)
    review = Review("m", "m", {"m": "it"}, features=names)
    for reasons, code in (({}, "unjustified_proxy"), ({"Shoe Size": "It is needed."}, "justified_proxy")):
        [raised] = inputs.on_proxies(tests, study, review, reasons)
        assert (raised.kind.code, raised.values["feature"]) == (code, "shoe_size")


@pytest.mark.parametrize(("bias", "result"), [(-0.8, "clear"), (0.8, "concern")])
def test_a_score_may_favor_62_and_over_who_are_never_the_control_group(bias, result):
    data, p, _ = lender(bias=bias, share=0.6)
    data.groups = pd.DataFrame({"age": data.groups["race"].map({"Black": "62 or older", "White": "35-44"})})
    data.study.attributes = protected.describe(data.groups, pd.Series(1, data.groups.index), [], {})
    assert judge(data, p, is_fitted=False)[0].result == result
