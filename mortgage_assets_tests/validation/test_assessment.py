import numpy as np
import pytest
from scipy.special import expit

from mortgage_assets.analyses.performance import verdict
from mortgage_assets.analyses.performance.assessment import assess, assess_periods, calibration_fault, measure
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.stats.ranking import Estimate

SETTINGS = ValidationSettings()


def measured(rows=5000, spread=1.3, scored=lambda z: expit(z), mean=-2.5, is_probability=True):
    generator = np.random.default_rng(0)
    log_odds = generator.normal(mean, spread, rows)
    return measure(generator.random(rows) < expit(log_odds), scored(log_odds), None, 200, 0, is_probability)


def codes(found):
    return {raised.kind.code for raised in found}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({}, {"performs"}),
        ({"spread": 0.4}, {"ranks_well"}),
        ({"scored": lambda z: expit(-5 - z), "is_probability": False}, {"ranks_well", "ranks_backwards"}),
        ({"rows": 70}, {"ranking_unsettled", "level_unsettled"}),
        ({"spread": 30}, {"is_plausible"}),
        ({"scored": lambda z: expit(z) / 10}, {"is_calibrated"}),
        ({"mean": -1.5, "scored": lambda z: expit(4 * z + 2.7)}, {"is_calibrated"}),
        ({"scored": lambda z: expit(z) / 10, "is_probability": False}, {"performs"}),
    ],
)
def test_each_fault_is_found_and_no_other(model, expected):
    assert codes(assess(measured(**model), "it", SETTINGS, True, 0.985)) == expected


def test_a_wrong_level_is_no_concern_where_it_sets_no_decision():
    found = assess(measured(scored=lambda z: expit(z) / 2), "it", SETTINGS, level_sets_decisions=False)
    assert codes(found) == {"performs", "calibration_is_off"}


def test_pooling_does_not_hide_that_a_score_has_stopped_working():
    sound, useless = measured(), measured(spread=0.1)
    assert codes(assess_periods({"2022": sound, "2023": useless}, "it", SETTINGS, True)) == {"latest_period_fails"}
    assert not assess_periods({"2022": useless, "2023": sound}, "it", SETTINGS, True)


@pytest.mark.parametrize(
    ("gain", "fault", "answer"),
    [
        ((0.02, 0.005, 0.035), "", "adds value"),
        ((0.02, 0.005, 0.035), "off", "adds no value"),
        ((0.005, 0.002, 0.008), "", "adds no value"),
        ((0.012, -0.003, 0.027), "", "inconclusive"),
        ((0, -0.004, 0.004), "", "adds no value"),
    ],
)
def test_the_verdict(gain, fault, answer):
    assert verdict.judge(Estimate(*gain), fault, 0.01)[0] == answer


def test_a_challenger_is_not_faulted_for_calibration_that_beats_the_baselines():
    sound, off, further_off = (measured(scored=lambda z, by=by: expit(z + by)) for by in (0, 0.8, 1.2))
    assert calibration_fault(off, SETTINGS) and not verdict.relative_fault(off, further_off, SETTINGS)
    assert verdict.relative_fault(further_off, off, SETTINGS) and verdict.relative_fault(off, sound, SETTINGS)


def test_predicting_almost_zero_passes_the_ece_but_is_not_calibrated():
    found = measured(20_000, mean=-5.5, scored=lambda z: expit(z) / 1000)
    assert found.metrics["ece"].value < 0.02 and "actual-to-expected" in calibration_fault(found, SETTINGS)


@pytest.mark.parametrize(
    ("scored", "fault"),
    [
        (lambda z: expit(z / 3), "too flat"),
        (lambda z: expit(1.6 * z + 1.6), "too extreme"),
        (lambda z: expit(z).round(2), ""),
        (expit, ""),
    ],
)
def test_a_pd_that_is_right_on_average_is_held_to_its_shape_at_a_low_bad_rate(scored, fault):
    def right_on_average(z):
        return (scored(z) * expit(z).mean() / scored(z).mean()).clip(max=0.99)

    found = measured(15_000, mean=-4.6, scored=right_on_average)
    assert found.metrics["ece"].value < SETTINGS.max_ece
    [raised] = assess(found, "it", SETTINGS, True)
    assert raised.kind.effect == ("concern" if fault else "clear") and fault in raised.recorded().message


def test_an_error_that_is_small_beside_a_high_bad_rate_is_not_called_miscalibration():
    found = assess(measured(20_000, mean=-1, scored=lambda z: expit(z + 0.2)), "it", SETTINGS, True)
    assert codes(found) == {"performs", "calibration_is_tolerable"}
