"""The statistics behind the search, against independent calculations."""

import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_ratio
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from mortgage_assets.stats import air


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    group = rng.choice(3, rows, p=[0.6, 0.2, 0.2])
    members = np.column_stack([group == 1, group == 2]).astype(float)
    controls = np.column_stack([group == 0, group == 0]).astype(float)
    return rng.normal(size=rows) + 0.6 * (group > 0), members, controls, rng.uniform(0.5, 2, rows)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 5)), min_size=1, max_size=30), st.floats(0, 1))
def test_approvals_meet_the_rate_exactly_and_treat_ties_alike(rows, rate):
    score, weights = np.array(rows, float).T
    approved = air.approvals_at(score, rate, weights)
    assert np.average(approved, weights=weights) == pytest.approx(rate)
    assert (np.diff(approved[np.argsort(score)]) <= 0).all()
    assert all(np.ptp(approved[score == level]) == 0 for level in score)


def test_the_lowest_air_is_fairlearns_parity_ratio():
    score, members, controls, weights = people(2000)
    approved = (score < 0.8).astype(float)
    expected = demographic_parity_ratio(approved, approved, sensitive_features=members @ [1, 2], sample_weight=weights)
    assert air.airs(approved, members, controls, weights).min() == pytest.approx(expected)


def test_the_penaltys_gradient_is_its_slope():
    score, members, controls, weights = people(120)
    penalty = air.GapPenalty(members, controls, weights, 0.7, 2.0)
    cost, gradient = penalty(score)
    assert cost > 0
    assert gradient == pytest.approx(approx_fprime(score, lambda moved: penalty(moved)[0], 1e-5), abs=2e-3)


def test_approving_everyone_does_not_escape_the_penalty_and_a_group_ahead_costs_nothing():
    score, members, controls, weights = people(2000)
    penalty = air.GapPenalty(members, controls, weights, 0.7, 1.0)
    assert penalty(score - 10)[0] == pytest.approx(penalty(score)[0])
    assert penalty(-score)[0] == 0


def test_the_paired_interval_is_the_bootstraps():
    score, members, controls, weights = people(3000)
    old = air.approvals_at(score, 0.7, weights)
    new = air.approvals_at(score - 0.2 * members.sum(axis=1), 0.7, weights)
    rng = np.random.default_rng(1)
    gains = []
    for _ in range(1500):
        drawn = weights * np.bincount(rng.integers(0, 3000, 3000), minlength=3000)
        gains.append(air.airs(new, members, controls, drawn).min() - air.airs(old, members, controls, drawn).min())
    gain = air.lowest_air_gain(old, new, members, controls, weights, 0.05)
    assert [gain.low, gain.high] == pytest.approx(np.quantile(gains, [0.025, 0.975]), abs=0.004)
    assert air.lowest_air_gain(old, old, members, controls, weights, 0.05) == pytest.approx((0, 0, 0), abs=1e-6)
