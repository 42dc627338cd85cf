import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics

from mortgage_assets.analyses.robustness.hazard import cumulative_incidence
from mortgage_assets.models.profile import profile
from mortgage_assets.stats import reliability
from mortgage_assets.stats.drift import psi
from mortgage_assets.stats.ranking import auc, confusion, delong, ranking_metrics
from mortgage_assets.studies.features import Feature


def scored(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    p = expit(rng.normal(-2, 1.2, rows))
    return rng.random(rows) < p, p


def theirs(y, score):
    return [
        metrics.roc_auc_score(y, score),
        metrics.average_precision_score(y, score),
        stats.ks_2samp(score[y], score[~y], method="asymp").statistic,
    ]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 12)), max_size=60))
def test_ranking_metrics_equal_the_libraries_ties_and_all(rows):
    y, score = map(np.array, zip(*[(True, 3.0), (True, 9.0), (False, 3.0), (False, 1.0), *rows], strict=True))
    found = ranking_metrics(y, score, 0)
    assert [found[name].value for name in ("auc", "pr_auc", "ks")] == pytest.approx(theirs(y, score))
    assert auc(y, score) == pytest.approx(found["auc"].value)


@pytest.mark.parametrize("digits", [1, 9])
def test_bootstrap_intervals_match_a_plain_resampling(digits):
    y, p = scored()
    p, rng = p.round(digits), np.random.default_rng(1)
    plain = np.quantile([theirs(y[at], p[at]) for at in rng.integers(0, len(y), (300, len(y)))], [0.025, 0.975], axis=0)
    found = ranking_metrics(y, p, 4000)
    assert pytest.approx(plain, abs=0.01) == np.array([found[name][1:] for name in ("auc", "pr_auc", "ks")]).T


def test_delong_equals_its_definition():
    y, first = scored(300)
    second = (first + np.random.default_rng(2).normal(0, 0.1, 300)).round(1)
    wins = [(np.sign(s[y][:, None] - s[~y][None, :]) + 1) / 2 for s in (first, second)]
    covariance = np.cov([w.mean(axis=1) for w in wins]) / y.sum() + np.cov([w.mean(axis=0) for w in wins]) / (~y).sum()
    gain, error = delong(y, first, second)
    assert gain.value == pytest.approx(wins[0].mean() - wins[1].mean())
    assert error == pytest.approx(np.sqrt(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]))


def test_calibration_metrics_and_the_confusion_matrix():
    y, p = scored()
    found, fit = reliability.calibration_metrics(y, p), sm.Logit(y, sm.add_constant(logit(p))).fit(disp=0)
    assert found["brier"].value == pytest.approx(metrics.brier_score_loss(y, p))
    assert list(found["slope"]) == pytest.approx([fit.params[1], *fit.conf_int()[1]], abs=1e-3)
    assert found["ece"].value == pytest.approx(pd.Series(y - p).groupby(pd.qcut(p, 10)).mean().abs().mean())
    counts = confusion(y, p > 0.3)
    assert [counts[name] for name in ("precision", "recall", "f1")] == pytest.approx(
        metrics.precision_recall_fscore_support(y, p > 0.3, average="binary")[:3]
    )


def test_band_tests_on_the_worked_example():
    found = reliability.band_tests(np.array([1000]), np.array([16]), np.array([0.01]), 0.02)
    assert [found["binomial_p"][0], found["jeffreys_p"][0]] == pytest.approx([0.04787, 0.03577], abs=1e-5)
    rng = np.random.default_rng(0)
    rates = stats.norm.cdf((stats.norm.ppf(0.01) + 0.02**0.5 * rng.normal(size=200_000)) / 0.98**0.5)
    assert found["correlated_p"][0] == pytest.approx((rng.binomial(1000, rates) >= 16).mean(), abs=0.003)


def test_psi_survives_empty_bins_and_outliers():
    assert np.isfinite(psi([50, 50], [100, 0])[0]) and psi([50, 50], [60, 40])[0] == pytest.approx(0.04055, abs=1e-5)
    rng = np.random.default_rng(0)
    before, after = (pd.Series(np.append(rng.normal(mean, 40, 10_000), 9999)) for mean in (750, 720))
    frozen = profile(Feature("score", "number", "score"), before)
    assert psi(frozen.counts, frozen.count(after))[0] == pytest.approx(0.55, abs=0.04)


def test_cumulative_incidence_by_hand():
    bad, prepaid = cumulative_incidence(np.array([[0.1, 0.2]]), np.array([[0.5, 0.5]]))
    assert bad[0] == pytest.approx([0.1, 0.1 + 0.45 * 0.2]) and prepaid[0] == pytest.approx(
        [0.45, 0.45 + 0.45 * 0.8 * 0.5]
    )


def test_weighted_metrics_equal_scikit_learn():
    y, p = scored()
    weights = np.random.default_rng(1).integers(1, 6, len(y))
    found = ranking_metrics(y, p, 0, weights=weights * 1.0) | reliability.calibration_metrics(y, p, weights * 1.0)
    repeated_y, repeated_p = y.repeat(weights), p.repeat(weights)
    assert [found[name].value for name in ("auc", "pr_auc", "ks")] == pytest.approx(theirs(repeated_y, repeated_p))
    assert auc(y, p, weights) == pytest.approx(metrics.roc_auc_score(y, p, sample_weight=weights))
    for name in ("brier", "slope", "observed_over_expected"):
        assert found[name].value == pytest.approx(reliability.calibration_metrics(repeated_y, repeated_p)[name].value)


def test_weighted_intervals_cover_the_populations_values():
    population_y, population_p = scored(200_000)
    truth, generator, covered = auc(population_y, population_p), np.random.default_rng(0), []
    chance = np.where(population_y, 0.008, 0.002) * np.where(population_p > 0.1, 2, 0.5)
    for seed in range(100):
        rows = generator.random(len(chance)) < chance
        y, p, weights = population_y[rows], population_p[rows], 1 / chance[rows]
        areas = [ranking_metrics(y, p, 100, seed, weights)["auc"], delong(y, p, weights=weights)[0]]
        level = reliability.level(y, p, weights)
        covered.append([*(area.low < truth < area.high for area in areas), level.low < 1 < level.high])
    assert (np.mean(covered, axis=0) >= 0.88).all()


def test_overstatement_equals_statsmodels():
    y, p = scored(5000)
    group, score = np.arange(5000) % 4 == 0, logit(p) + 0.7 * (np.arange(5000) % 4 == 0)
    bends = [np.maximum(score - knot, 0) for knot in np.quantile(score, reliability.SCORE_KNOTS)]
    fit = sm.Logit(y, np.column_stack([group, np.ones(5000), score, *bends])).fit(disp=0)
    (shift,), (error,) = reliability.overstatement_by_group(y, expit(score), group[:, None] * 1.0)
    assert [shift, error] == pytest.approx([-fit.params[0], fit.bse[0]], rel=0.01) and abs(shift - 0.7) < 2 * error
