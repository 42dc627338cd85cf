import pandas as pd
import pytest

from mortgage_assets.analyses.portfolio import transitions
from mortgage_assets.analyses.portfolio.forecast import forecasts
from mortgage_assets.sources.reading import blocks
from mortgage_assets.sources.simulate.freddie import write_vintage
from mortgage_assets_tests.loan_files import origination, performance
from mortgage_assets_tests.support import build, query, save, up_to, value


def test_only_observed_pairs_of_consecutive_months_count(home, tmp_path):
    histories = {1: {3: 0, 4: 1, 6: 3, 7: 9, 8: "RA"}, 2: {9: 0, 10: "XX", 11: 0}}
    rows = "".join(
        performance(f"F19Q1000000{n}", 201900 + m, months_late=late)
        for n, h in histories.items()
        for m, late in h.items()
    )
    rows += performance("F19Q10000002", 201912, exit_code="01", balance_usd=0)
    folder = save(tmp_path / "in", a=origination("F19Q10000001") + origination("F19Q10000002"), b=rows)
    found = query(
        build(home, folder, only=up_to("transitions")),
        "SELECT month(month), from_state, to_state, balance_usd FROM transitions ORDER BY 1",
    )
    assert found.to_numpy().tolist() == [
        [4, "current", "1", 199e3],
        [7, "3", "7+", 199e3],
        [8, "7+", "reo", 199e3],
        [12, "current", "prepaid", 199e3],
    ]


def test_transitions_equal_a_self_join_across_row_groups(home, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100_000)
    monkeypatch.setattr(transitions, "GROUPS_AT_ONCE", 3)
    built = build(home, write_vintage(home.parent, 2007, 600), only=up_to("transitions"))
    joined = """SELECT b.month, greatest(0, datediff('month', first_payment_month, b.month)) // 12, count(*),
        round(sum(a.balance_usd))
        FROM freddie_performance a JOIN freddie_performance b ON a.loan_id = b.loan_id
            AND b.month = a.month + INTERVAL 1 MONTH
        JOIN freddie_originations o ON o.loan_id = a.loan_id GROUP BY 1, 2 ORDER BY 1, 2"""
    ours = "SELECT month, age_years, sum(loans), round(sum(balance_usd)) FROM transitions GROUP BY 1, 2 ORDER BY 1, 2"
    assert query(built, ours).to_numpy()[:, 1:] == pytest.approx(query(built, joined).to_numpy()[:, 1:], abs=1)


@pytest.mark.parametrize("arguments", ["", "in_month := '2008-12-01', min_age := 2, max_age := 2"])
def test_matrix_rows_sum_to_one(simulated, arguments):
    rows = (
        query(simulated, f"FROM transition_matrix({arguments})").groupby("from_state")[["share", "balance_share"]].sum()
    )
    assert rows.to_numpy() == pytest.approx(1) and {"current", "1", "prepaid", "charged_off", "removed"} <= set(
        rows.index
    )


def test_the_forecast_is_exact_for_a_true_markov_chain():
    moves = [
        {"month": month, "from_state": "current", "to_state": state, "loans": (n := 1e6 * 0.9**i * share)}
        | {
            "balance_usd": 100 * n,
            "next_balance_usd": 100 * n * (state == "current"),
            "interest_usd": n / 2,
            "loss_usd": 30 * n * (state != "current"),
        }
        for i, month in enumerate(pd.date_range("2010-01", periods=30, freq="MS"))
        for state, share in (("current", 0.9), ("charged_off", 0.1))
    ]
    tested = pd.DataFrame(forecasts(pd.DataFrame(moves))).query("kind == 'backtest'")
    assert (
        tested["predicted"].to_numpy() == pytest.approx(tested["actual"].to_numpy()) and tested["month"].nunique() == 12
    )
    first = tested.drop_duplicates("measure").set_index("measure")["predicted"]
    assert first["cash_flow_usd"] == pytest.approx(1e6 * 0.9**18 * (0.5 + 10 - 3))


def test_curves_and_quarters_agree_with_the_cohorts(simulated):
    bad = value(
        simulated, "SELECT count_if(is_90dpd) FROM freddie_cohorts WHERE vintage = 2007 AND horizon_months = 36"
    )
    assert value(
        simulated, "SELECT is_90dpd * loans FROM vintage_curves WHERE vintage = 2007 AND age_months = 36"
    ) == pytest.approx(bad)
    assert (
        value(
            simulated,
            (
                "SELECT sum(bad) FROM quarterly_delinquency WHERE vintage = 2007 AND horizon_months = 36 AND label = "
                "'is_90dpd'"
            ),
        )
        == bad
    )
    assert value(simulated, "SELECT sum(loss_usd) FROM vintage_losses") == pytest.approx(
        value(simulated, "SELECT sum(loss_usd) FROM freddie_performance")
    )
