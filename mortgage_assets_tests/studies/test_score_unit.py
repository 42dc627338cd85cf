import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mortgage_assets.errors import UsageError
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.table.score_unit import score_unit
from mortgage_assets_tests.support import query, study

_rng = np.random.default_rng(0)
PD = expit(_rng.normal(-3.2, 1.1, 4000)).clip(max=0.45)
IS_BAD = _rng.random(4000) < PD
RANK = pd.Series(PD).rank(pct=True).to_numpy()


def unit_of(name, scores, **settings):
    rows = pd.DataFrame({"own_score": scores, "is_bad": IS_BAD})
    return score_unit(name, rows, False, StudySettings.model_construct(**settings))


@pytest.mark.parametrize(
    ("name", "scores", "settings", "unit"),
    [
        ("vendor", PD, {}, "fraction"),
        ("pd_pct", PD, {}, "fraction"),
        ("pd_pct", 2 * PD, {"population_bad_rate": 0.001}, "percent"),
        ("PROD_PD", 10 * PD, {}, "percent"),
        ("ProbDefault", 200 * PD, {}, "percent"),
        ("vendor", 100 * PD, {}, "percent"),
        ("vendor", 30 * PD, {"score_unit": "percent"}, "percent"),
        ("pd_bps", 10_000 * PD, {}, "basis_points"),
        ("pd_grade", np.ceil(10 * RANK), {"higher_is_riskier": True}, "points"),
        ("vendor", np.ceil(10 * RANK), {"higher_is_riskier": True}, "points"),
        ("vendor", 100 * RANK, {"higher_is_riskier": True}, "points"),
        ("vendor", 100 * (1 - RANK), {}, "points"),
        ("pd_score", 800 - 300 * RANK, {}, "points"),
        ("vendor", PD, {"score_unit": "points"}, "points"),
    ],
)
def test_the_name_values_and_outcomes_give_the_unit(name, scores, settings, unit):
    assert unit_of(name, scores, **settings) == unit


@pytest.mark.parametrize(
    ("name", "scores", "settings"),
    [
        ("vendor", 30 * PD, {}),
        ("vendor", 30 * PD, {"higher_is_riskier": True}),
        ("vendor", (100 * PD).round(), {}),
        ("pd", 10_000 * PD, {}),
        ("vendor", 100 * PD, {"score_unit": "fraction"}),
        ("vendor", PD, {"score_unit": "fraction", "higher_is_riskier": False}),
    ],
)
def test_a_doubtful_or_impossible_unit_is_refused_with_the_option(name, scores, settings):
    with pytest.raises(UsageError, match="--score-unit"):
        unit_of(name, scores, **settings)


def test_a_pd_with_percent_signs_is_held_to_its_level(home):
    table = pd.DataFrame({"bad": IS_BAD.astype(int), "vendor": [f"{p / 3:.2%}" for p in PD]})
    built = study(home, table, "metrics", extra="kind = 'validation'\nscore = 'vendor'")
    metrics = query(built, "FROM metrics").set_index("metric")["value"]
    assert metrics["observed_over_expected"] == pytest.approx(3 * IS_BAD.mean() / PD.mean(), rel=0.01)
