import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from mortgage_assets.analyses.disparities.rates import compare, count_groups, tally
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.stats.rates import fisher_p, holm, ratio_interval
from mortgage_assets.studies.dataset import Attribute


def audit(**groups):
    counts = pd.DataFrame([{"attribute": "x", "group_name": g, "approved": k, "n": n} for g, (k, n) in groups.items()])
    return compare(counts, [Attribute("x", "A", ["unknown"])], [], FairnessSettings()).set_index("group_name")


def test_a_group_of_one_is_inconclusive_and_spoils_nothing():
    found = audit(A=(800, 1000), B=(780, 1000), C=(0, 1))
    assert found.at["B", "air"] == pytest.approx(0.975) and found.at["C", "verdict"] == "inconclusive"
    assert found.loc["C", ["approval_low", "approval_high"]].tolist() == pytest.approx([0, 0.975])


def test_when_everyone_is_denied_the_ratio_is_undefined_and_no_pass():
    found = audit(A=(0, 500), B=(0, 500)).loc["B"]
    assert np.isnan(found.air) and found.note.startswith("undefined") and found.verdict == "inconclusive"
    assert pd.isna(found.fails_four_fifths)


def test_the_national_gap_passes_four_fifths_and_is_a_disparity():
    found = audit(A=(942_000, 1_000_000), B=(83_400, 100_000), C=(93_900, 100_000), unknown=(1, 50))
    assert found["verdict"].tolist()[:3] == ["reference", "disparity", "no_material_disparity"]
    assert not found.at["B", "fails_four_fifths"] and found.at["B", "shortfall"] == pytest.approx(10_800)
    assert np.isnan(found.at["unknown", "p_holm"]) and not found.at["unknown", "is_main"]


@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0, 1), st.floats(0, 1))
def test_fishers_test_equals_scipy(n, m, p, q):
    k, j = round(n * p), round(m * q)
    tails = [stats.fisher_exact([[k, n - k], [j, m - j]], side).pvalue for side in ("less", "greater")]
    assert fisher_p(k, n, j, m)[0] == pytest.approx(min(1, 2 * min(tails)), rel=1e-6, abs=1e-200)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_keeps_families_apart_and_nulls_out(values):
    families = pd.Series(["other", *["one"] * len(values), "one"])
    found = holm(pd.Series([0.01, *values, np.nan]), families).to_numpy()
    ranks = stats.rankdata(values, method="min")
    steps = [
        max(min(1, p * (len(values) - rank + 1)) for p, rank in zip(values, ranks, strict=True) if p <= own)
        for own in values
    ]
    assert found == pytest.approx([0.01, *steps, np.nan], nan_ok=True)


def test_weighted_rates_have_the_intervals_of_their_effective_size():
    groups, is_approved = pd.DataFrame({"x": ["A"] * 200 + ["B"] * 200}), np.arange(400) % 2 == 0
    counts = count_groups(groups, tally(is_approved, np.where(is_approved, 3.0, 1.0)), [])
    found = compare(counts, [Attribute("x", "A", [])], [], FairnessSettings()).iloc[1]
    assert (found.n, found.approved, found.approval_rate) == (200, 100, pytest.approx(0.75))
    assert [found.approval_low, found.approval_high] == pytest.approx(list(stats.binomtest(120, 160).proportion_ci()))


def test_the_ratios_interval_is_the_usual_one_in_large_groups():
    theirs = confint_proportions_2indep(7000, 10_000, 40_000, 50_000, compare="ratio")
    assert ratio_interval(*np.array([7000, 10_000, 40_000, 50_000.0]))[1:] == pytest.approx(theirs, abs=3e-4)


@pytest.mark.parametrize(("n", "most"), [(2, 1), (15, 1), (2000, 0.965)])
def test_intervals_cover_at_their_rate(n, most):
    rng = np.random.default_rng(0)
    _, low, high = ratio_interval(rng.binomial(n, 0.7, 8000), n, rng.binomial(3000, 0.85, 8000), 3000)
    assert 0.945 <= ((low <= 0.7 / 0.85) & (high >= 0.7 / 0.85)).mean() <= most


def trials(rates, sizes, repeats=600):
    counts = pd.DataFrame(
        {"trial": np.repeat(range(repeats), len(sizes)), "group_name": list("ABCDE"[: len(sizes)]) * repeats}
    )
    counts = counts.assign(attribute="x", n=sizes * repeats)
    counts["approved"] = np.random.default_rng(0).binomial(counts["n"], rates * repeats)
    return compare(counts, [Attribute("x", "A", [])], ["trial"], FairnessSettings())


def test_without_a_gap_a_disparity_appears_at_most_one_time_in_twenty():
    assert (trials([0.85] * 5, [2000, 400, 100, 20, 3])["verdict"] == "disparity").groupby(
        np.arange(3000) // 5
    ).any().mean() <= 0.05


@pytest.mark.parametrize(
    ("rate", "control_rows", "rows"), [(0.8, 2000, 500), (0.95, 3000, 100), (0.5, 200, 60), (0.9, 300, 30)]
)
def test_the_detectable_gap_is_detected_four_times_in_five(rate, control_rows, rows):
    gap = audit(A=(round(rate * control_rows), control_rows), B=(rows // 2, rows)).at["B", "detectable_gap_points"]
    rng = np.random.default_rng(0)
    approved, control_approved = rng.binomial(rows, rate - gap / 100, 2500), rng.binomial(control_rows, rate, 2500)
    assert np.mean(fisher_p(approved, rows, control_approved, control_rows) < 0.05) == pytest.approx(0.8, abs=0.03)
