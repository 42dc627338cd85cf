import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mortgage_assets import load_model
from mortgage_assets.analyses.policy import cutoffs
from mortgage_assets.analyses.policy.decisions import declined
from mortgage_assets.errors import UsageError
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.settings.policy import PolicySettings
from mortgage_assets_tests.scoring.helpers import STRONG, WEAK, loans, rebuild
from mortgage_assets_tests.support import query, value


def codes(home):
    return set(query(home, "FROM findings WHERE step = 'cutoffs'")["code"])


def test_the_cost_curve_by_hand():
    costs, p, y = cutoffs.Costs(0.4, 0.1, ""), np.array([0.1, 0.15, 0.3, 0.9]), np.array([0.0, 1, 0, 1])
    found = cutoffs.curve(p, y, np.array([100.0, 200, 300, 400]), costs, np.array([0, 0.2, 0.5, 1.1]))
    assert found["realised_cost_usd"].tolist() == pytest.approx([40, 80 + 30, 80, 240])
    assert found["approval_rate"].tolist() == [0, 0.5, 0.75, 1]
    assert found["threshold"][found["expected_cost_usd"].idxmin()] == pytest.approx(costs.threshold)


@given(st.integers(0, 999), st.floats(0.05, 0.95))
def test_a_weight_counts_as_that_many_copies(seed, share):
    rng = np.random.default_rng(seed)
    p, y, weights = rng.random(40).round(1), rng.integers(0, 2, 40).astype(float), rng.integers(1, 5, 40)
    assert cutoffs.threshold_declining(p, share, weights) == cutoffs.threshold_declining(p.repeat(weights), share)
    costs, grid = cutoffs.Costs(0.3, 0.05, ""), np.array([0.25, 0.55, 1.1])
    copied = cutoffs.curve(p.repeat(weights), y.repeat(weights), np.ones(weights.sum()), costs, grid)
    assert np.allclose(cutoffs.curve(p, y, np.ones(40), costs, grid, weights), copied, equal_nan=True)


def test_default_costs_are_a_mortgages(lender, simulated):
    assert query(lender, "SELECT DISTINCT lgd, margin FROM cutoffs").to_numpy().tolist() == [[0.2, 0.035]]
    assert not codes(lender)
    chosen = query(simulated, "FROM cutoffs WHERE study = 'delinquency'").iloc[0]
    assert chosen.margin == 0.005 and "observed" in chosen.lgd_source
    assert chosen.threshold == pytest.approx(0.005 / (0.005 + chosen.lgd))
    swaps = query(simulated, "FROM swap_sets").pivot_table("n", ["study", "model"], "swap")
    assert (swaps["swap in"] == swaps["swap out"]).all()


def test_a_decision_study_keeps_the_observed_approval_rate(simulated):
    rates = query(simulated, "FROM cutoffs WHERE study = 'denial'")["decline_rate"]
    observed = value(simulated, "SELECT avg(is_bad::INT) FROM study_dataset WHERE study = 'denial' AND is_calibration")
    assert rates.to_numpy() == pytest.approx(observed, abs=0.002)


def test_a_score_a_band_and_grades_hold_to_the_point(copy):
    rebuild(copy, "policy = {min_score = 530, refer_below_score = 545, grades = {C = 1, A = 0.05, B = 0.2}}")
    for name in fitted_names():
        scored = load_model("own", name, copy.root).score(loans(1500, 7))
        points, p = scored["points"], scored["probability"]
        expected = np.select([points < 530, points < 545], ["decline", "refer"], "approve")
        assert (scored["decision"] == expected).all() and len({529, 530, 544, 545} & set(points)) > 2
        assert (scored["grade"] == np.select([p <= 0.05, p <= 0.2], ["A", "B"], "C")).all()
        assert (scored["reason_1"].notna() == (expected == "decline")).all()
    assert query(copy, "FROM rating_grades WHERE model = 'scorecard'")["bad_rate"].is_monotonic_increasing


def test_knock_outs_are_named_and_count_toward_the_approval_rate(copy):
    rebuild(
        copy,
        """policy.approval_rate = 0.55
        policy.referral_rate = 0.15
        policy.knock_outs = [
            {column = 'LTV', above = 93}, {column = 'channel', values = ['kiosk']},
            {column = 'credit_score', below = 600}
        ]""",
    )
    chosen = query(copy, "FROM cutoff_results WHERE policy = 'chosen' AND dimension = 'all'")
    assert chosen["approval_rate"].to_numpy() == pytest.approx(0.55, abs=0.05)
    assert codes(copy) == {"rule_never_met"}
    scorer = load_model(home=copy.root)
    assert scorer.score(STRONG | {"ltv": 93})["decision"] == "approve"
    over = scorer.score(STRONG | {"ltv": 93.5})
    assert (over["decision"], over["code_1"], over["reason_2"]) == ("decline", "POLICY_LTV", None)
    assert over["reason_1"] == "Loan-to-value ratio of 93.5% is above our maximum of 93%"
    weak = scorer.score(WEAK | {"widget": 13})
    assert weak["code_1"] == "POLICY_LTV" and weak["code_2"] == "CREDIT_SCORE" and "COLLATERAL" not in weak.values()
    assert scorer.score(STRONG | {"channel": "KIOSK "})["code_1"] == "POLICY_CHANNEL"
    for unknown in (None, 9999):
        result = scorer.score(STRONG | {"credit_score": unknown})
        assert result["decision"] == "refer" and "rule_untested:credit_score" in result["flags"]
    scored = scorer.score(loans())
    assert (declined(copy, "own", scorer.model.name) == (scored["decision"] == "decline")).all()
    assert scored["reason_1"].notna().equals(scored["decision"] == "decline")


def test_a_rule_may_test_a_column_that_no_funded_loan_ever_had(copy):
    loans().assign(open_bankruptcy="N").to_csv(copy.root / "own.csv", index=False)
    rebuild(copy, "policy.knock_outs = [{column = 'open_bankruptcy', values = ['Y'], reason = 'Bankruptcy'}]")
    scorer = load_model(home=copy.root)
    results = [scorer.score(STRONG | {"open_bankruptcy": given}) for given in ("N", "Y", "yes", True, None)]
    assert [result["decision"] for result in results] == ["approve", "decline", "decline", "decline", "refer"]
    assert results[1]["reason_1"] == "Bankruptcy" and codes(copy) & {"rule_not_tested", "rule_never_met"}


@pytest.mark.parametrize(
    ("policy", "found"),
    [
        ("{max_pd = 0.00001}", "declines_everyone"),
        ("{approval_rate = 0.9, knock_outs = [{column = 'ltv', above = 70}]}", "misses_approval_rate"),
    ],
)
def test_a_cutoff_that_misses_its_purpose_is_a_concern(copy, policy, found):
    rebuild(copy, f"policy = {policy}")
    recorded = query(copy, f"FROM findings WHERE code = '{found}'").iloc[0]
    assert (recorded["question"], recorded["effect"]) == ("performance", "concern")


def test_a_cutoff_that_costs_more_than_approving_everyone_is_a_concern(copy):
    table = loans()
    reversed_risk = (table["credit_score"] > 770).astype(int)
    table.assign(bad=table["bad"].where(table["year"] < 2021, reversed_risk)).to_csv(copy.root / "own.csv", index=False)
    assert "cutoff_pays" in codes(rebuild(copy))


def test_a_cutoff_that_declines_nobody_gets_an_illustrative_one(copy):
    rebuild(copy, "costs = {lgd = 0.001, margin = 0.9}")
    tested = value(copy, "SELECT count(*) FROM study_dataset WHERE split = 'test'")
    given = value(copy, "SELECT count(*) FROM illustrative_reason_codes WHERE model = 'scorecard' AND rank = 1")
    assert value(copy, "SELECT count(*) FROM reason_codes") == 0
    assert given / tested == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("{knock_outs = [{column = 'sex', values = ['Female']}]}", "cannot test 'sex'"),
        ("{knock_outs = [{column = 'lvt', above = 90}]}", "Did you mean 'ltv'"),
        ("{knock_outs = [{column = 'channel', above = 90}]}", "is a category"),
        ("{refer_from_pd = 0.5}", "approving side"),
    ],
)
def test_a_policy_that_cannot_hold_is_refused(copy, policy, message):
    with pytest.raises(UsageError, match=message):
        rebuild(copy, f"policy = {policy}")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_score": 600, "max_pd": 0.1}, "only one"),
        ({"min_score": 600, "refer_below_score": 590}, "must be above"),
        ({"approval_rate": 0.9, "referral_rate": 0.2}, "more than 1"),
        ({"grades": {"A": 0.1, "B": 0.5}}, "must be 1"),
        ({"knock_outs": [{"column": "ltv"}]}, "needs 'above'"),
    ],
)
def test_contradictory_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        PolicySettings.model_validate(settings)
