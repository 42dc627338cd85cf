"""The projection's arithmetic and the fitting routines, against worked values and independent code."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

from mortgage_assets.analyses.loss import states
from mortgage_assets.analyses.loss.breakdowns import POOLED, POOLED_LATE, pool_small_segments
from mortgage_assets.analyses.loss.drivers import scheduled_balance
from mortgage_assets.analyses.loss.fitting import with_way_out
from mortgage_assets.analyses.loss.model import Equation, LossModel
from mortgage_assets.analyses.loss.outlook import LongRun, Outlook, from_paths_table, paths_table, under_scenario
from mortgage_assets.analyses.loss.projection import project, reconciliation_fault
from mortgage_assets.analyses.loss.sampling import Reservoir
from mortgage_assets.analyses.loss.scenarios import Scenarios, match_weights
from mortgage_assets.analyses.loss.tape_status import months_late_by_status
from mortgage_assets.analyses.loss.terms import TERMS
from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.economy.history import AREAS, History, month_dates
from mortgage_assets.stats.splines import censoring_weights, fit_least_squares, fit_logit, ramps

FLAT = Outlook(np.ones((len(AREAS), 601)), np.full((len(AREAS), 601), 5.0), np.full(601, 6.0))
LOAN = pd.DataFrame(
    [dict.fromkeys(TERMS, 0) | {"status": 0, "balance_usd": 200_000, "rate_pct": 6.5, "months_left": 360}]
).assign(refinance_below_pct=0.0)


def constant_model(liquidation, prepayment):
    moves = [[None] * states.MOVE_COUNT for _ in states.OPEN_STATES]
    moves[states.CURRENT][states.LIQUIDATES] = Equation(logit(liquidation))
    moves[states.CURRENT][states.PREPAYS] = Equation(logit(prepayment / (1 - liquidation)))
    return LossModel(moves, np.zeros((states.OPEN_COUNT,) * 2).tolist(), Equation(0.30))


def test_the_worked_lifetime_loss():
    result = project(LOAN, constant_model(0.0005, 0.01), FLAT).by_loan.iloc[0]
    assert round(100 * result["default_probability"], 4) == 4.6554
    assert round(result["loss_usd"], 2) == 2437.70
    assert round(result["discounted_loss_usd"], 2) == 1728.68
    without_prepayment = project(LOAN, constant_model(0.0005, 0), FLAT).by_loan.iloc[0]
    assert round(100 * without_prepayment["default_probability"], 2) == 16.48


def test_balances_follow_the_schedule():
    monthly = project(LOAN, constant_model(0, 0), FLAT).monthly
    assert (
        round(monthly["closing_balance_usd"][53], 2) == round(scheduled_balance(200_000, 6.5, 360, 54), 2) == 188_694.02
    )
    free_of_interest = project(LOAN.assign(rate_pct=0), constant_model(0, 0), FLAT).monthly
    assert free_of_interest["closing_balance_usd"][179] == pytest.approx(100_000)


@pytest.mark.parametrize(("column", "fault"), [("prepaid_usd", "flows"), ("defaulted_loans", "probabilities")])
def test_a_month_that_does_not_reconcile_is_found(column, fault):
    monthly = project(LOAN, constant_model(0.0005, 0.01), FLAT).monthly
    assert not reconciliation_fault(monthly, 1, 200_000)
    monthly.loc[99, column] *= 1.001
    found = reconciliation_fault(monthly, 1, 200_000)
    assert fault in found and "month 100" in found


def test_a_scenario_gives_changes_in_prices_and_levels_of_rates_and_then_reverts():
    unemployment = np.full((len(AREAS), 10), 4.0)
    unemployment[AREAS.index("NV")] = 6
    history = History(AREAS, np.full((len(AREAS), 10), 500.0), unemployment, np.full(10, 7.0), 0, {}, {})
    points = pd.DataFrame(
        [("house_price_index", 0, 300), ("house_price_index", 3, 240), ("unemployment_rate", 3, 10)],
        columns=["measure", "ahead", "value"],
    )
    points = points.assign(area="US", month=month_dates(600 + points["ahead"]), start_month=month_dates(600))
    outlook = under_scenario(points, history, LongRun(3.0, [5.0] * len(AREAS), 5.0, 20))
    nevada = AREAS.index("NV")
    assert outlook.prices[nevada, [2, 5, 17]] == pytest.approx([1, 0.8, 0.8 * 1.03])
    assert outlook.unemployment[nevada, [0, 3, 13, 23, 300]] == pytest.approx([6, 12, 8.5, 5, 5])
    assert outlook.mortgage_rate[[0, 10, 20]] == pytest.approx([7, 6, 5])


def test_the_fits_agree_with_statsmodels_and_keep_their_signs():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(4000), ramps(rng.uniform(0, 3, 4000), (0, 1, 2, 3))])
    margin = design @ [-1, 1, -0.4, 1]
    happened = rng.random(4000) < expit(margin)
    weights = rng.integers(1, 5, 4000).astype(float)
    no_penalty = np.zeros((4, 4))

    def reference(columns):
        return sm.GLM(happened * 1.0, design[:, columns], sm.families.Binomial(), freq_weights=weights).fit().params

    assert fit_logit(design, happened, weights, no_penalty, np.zeros(4)) == pytest.approx(
        reference([0, 1, 2, 3]), abs=1e-5
    )
    rising = fit_logit(design, happened, weights, no_penalty, np.array([0, 1, 1, 1]))
    assert rising == pytest.approx(np.insert(reference([0, 1, 3]), 2, 0), abs=1e-5)
    noisy = margin + rng.normal(size=4000)
    assert fit_least_squares(design, noisy, weights, no_penalty, np.zeros(4)) == pytest.approx(
        sm.WLS(noisy, design, weights).fit().params
    )


def test_weights_restore_the_severity_that_unresolved_defaults_hide():
    rng = np.random.default_rng(0)
    allowed = rng.integers(1, 60, 50_000)
    duration = rng.integers(6, 48, 50_000)
    severity = 0.2 + 0.01 * duration
    is_sold = duration <= allowed
    weights = censoring_weights(duration[is_sold], allowed, np.ones(50_000), 10)
    assert severity[is_sold].mean() < severity.mean() - 0.04
    assert np.average(severity[is_sold], weights=weights) == pytest.approx(severity.mean(), abs=0.004)


def test_the_sample_is_bounded_and_weighted_back_whatever_the_order():
    rng = np.random.default_rng(0)
    moves = pd.DataFrame({"kind": (rng.random(50_000) < 0.002) * 1, "draw": rng.integers(0, 2**63, 50_000, np.uint64)})
    samples = []
    for ordered in (moves, moves[::-1]):
        reservoir = Reservoir(1000)
        kept = moves[:0]
        for start in range(0, len(moves), 7000):
            part = ordered.iloc[start : start + 7000]
            kept = reservoir.thin(pd.concat([kept, part[reservoir.admits(part["kind"].values, part["draw"].values)]]))
        assert kept["kind"].value_counts().to_dict() == {0: 1000, 1: moves["kind"].sum()}
        assert reservoir.weights(kept["kind"]).sum() == pytest.approx(len(moves))
        samples.append(kept)
    assert samples[0].equals(samples[1])


def test_no_segment_shows_fewer_than_ten_loans():
    rows = pd.DataFrame({"scenario": "a", "segment": list("wxyz"), "loans": [2, 3, 12, 90], "loss_usd": [1, 2, 3, 4]})
    assert pool_small_segments(rows).values.tolist() == [["a", "z", 90, 4], ["a", POOLED, 17, 6]]


def test_weights_go_by_any_part_of_a_name_that_fits_one_scenario():
    names = ["Supervisory Baseline", "Supervisory Severely Adverse"]
    assert match_weights({"baseline": 75, "severely_adverse": 25}, names) == dict(zip(names, [0.75, 0.25], strict=True))
    for unclear in ("supervisory", "mild"):
        with pytest.raises(MortgageError, match=unclear):
            match_weights({unclear: 1}, names)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("status", {"0": 0, "1": 1, "2": 2, "3": 3, "41": 41, "ra": -1}),
        ("status", {"current": 0, "30": 1, "60-89": 2, "90+": 3, "foreclosure": 6}),
        ("days_past_due", {"0": 0, "5": 0, "12": 0, "45": 1}),
        ("months_delinquent", {"0": 0, "36": 36}),
    ],
)
def test_delinquency_is_read_in_months_days_or_words(column, expected):
    assert months_late_by_status(list(expected), column) == expected


@pytest.mark.parametrize("from_foreclosure", [Equation(logit(0.08)), None])
def test_an_reo_loan_is_liquidated_although_the_histories_have_no_reo(from_foreclosure):
    model = constant_model(0.0005, 0.01)
    model.moves[states.LATE_180][states.LIQUIDATES] = from_foreclosure
    model.moves[states.LATE_180][states.PREPAYS] = Equation(logit(0.02))
    model = LossModel(with_way_out(model.moves), model.destinations, model.severity)
    late, reo = (project(LOAN.assign(status=s), model, FLAT).by_loan.iloc[0] for s in (states.LATE_180, states.REO))
    assert reo["default_probability"] == pytest.approx(1) and reo["loss_usd"] == pytest.approx(60_000, rel=0.02)
    assert 0 < late["loss_usd"] < reo["loss_usd"]


def test_the_published_prices_are_the_scenario_s_own_and_the_model_s_lag_them():
    own = 0.99 ** np.arange(601)
    lagged = np.tile(np.concatenate([[0.98, 0.99], own[:-2]]) / 0.98, (len(AREAS), 1))
    paths = paths_table({"Slump": Outlook(lagged, FLAT.unemployment, FLAT.mortgage_rate)})
    assert paths["house_prices"].to_numpy()[:601] == pytest.approx(own)
    assert (from_paths_table(paths)["Slump"].prices == lagged).all()


def test_small_late_segments_are_still_called_late():
    rows = pd.DataFrame({"scenario": "a", "segment": states.OPEN_STATES[:3], "loans": [900, 8, 6]})
    assert pool_small_segments(rows).values.tolist() == [["a", "current", 900], ["a", POOLED_LATE, 14]]


def test_a_stress_scenario_alone_is_no_expected_loss():
    assert not Scenarios(["Severely Adverse"], {}, {}, False).has_expectation
    assert Scenarios(["Adverse", "Baseline"], {}, {}, False).has_expectation
    assert Scenarios(["Down", "Up"], {}, {"Down": 0.5, "Up": 0.5}, False).has_expectation
