"""The whole projection, on simulated loans whose drivers are known."""

import shutil
from dataclasses import replace

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit

from mortgage_assets.analyses.loss import (
    PORTFOLIOS,
    changes,
    expected,
    portfolio,
    queries,
    scenarios,
    states,
    tables,
    terms,
)
from mortgage_assets.analyses.loss.backtest import Backtest, record_result
from mortgage_assets.analyses.loss.drivers import scheduled_balance, with_drivers
from mortgage_assets.analyses.loss.fitting import fit_model
from mortgage_assets.analyses.loss.model import LossModel
from mortgage_assets.analyses.loss.outlook import from_paths_table
from mortgage_assets.analyses.loss.projection import project
from mortgage_assets.analyses.loss.tape import read_tape
from mortgage_assets.analyses.loss.wording import dollars
from mortgage_assets.cli import main
from mortgage_assets.errors import MortgageError
from mortgage_assets.pipeline import lineage, plan
from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.settings.loss import PortfolioSettings
from mortgage_assets.sources import inventory
from mortgage_assets.sources.economy.history import monthly_history, to_months
from mortgage_assets.sources.economy.tables import ECONOMIC_SERIES
from mortgage_assets.sources.simulate import loans as planted
from mortgage_assets.sources.simulate.economy import write_economy
from mortgage_assets.sources.simulate.files import write_files
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets_tests.support import build, query, save, value

AS_OF = int(to_months("2015-12"))
SETTINGS = """[loss]
sample_months = 40000
[loss.portfolios.agency]
as_of = "2015-12"
weights = {baseline = 0.75, severe = 0.25}
"""
STEPS = [*plan.data_steps(), *(step.name for step in plan.steps_of(PORTFOLIOS))]
TAPE = pd.DataFrame(
    {
        "Loan Number": ["0012", "=1+1", "0014"],
        "Current UPB": [188_000.0, 95_000.0, 0.0],
        "Interest Rate": [6.5, 4.0, 5.0],
        "Original LTV": [80, 95, 70],
        "FICO": [720, 480, 700],
        "State": ["Nevada", "TX", "CA"],
        "Origination Date": ["2011-05-17", "2014-01-09", "2012-01-01"],
        "Original Term": [360, 180, 360],
        "Days Past Due": [0, 95, 0],
    }
)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    root = tmp_path_factory.mktemp("loss")
    write_files(root / "raw", dict.fromkeys([2005, 2007, 2008, 2010], 7000), {})
    write_economy(root / "raw")
    return build(root, only=STEPS, settings=SETTINGS)


@pytest.fixture
def copy(fitted, tmp_path):
    return Home(shutil.copytree(fitted.root, tmp_path / "home"))


@pytest.fixture(scope="module")
def model(fitted):
    return fitted.result("loss_model", "agency", LossModel)


@pytest.fixture(scope="module")
def history(fitted):
    return monthly_history(fitted.read(ECONOMIC_SERIES), AS_OF)


@pytest.fixture(scope="module")
def loans(fitted, history):
    return with_drivers(fitted.read(tables.PORTFOLIO_LOANS), history)


@pytest.fixture(scope="module")
def outlooks(fitted):
    return from_paths_table(fitted.read(tables.SCENARIO_PATHS))


def rise(equation, term, low, high):
    return np.diff(equation.effect(term, np.array([low, high])))[0]


def test_the_planted_drivers_are_recovered(model):
    slips = model.moves[states.CURRENT][states.WORSENS]
    per_point_of_unemployment = planted.SLIP_PER_STRESS / planted.UNEMPLOYMENT_PER_STRESS
    assert rise(slips, terms.UNEMPLOYMENT, 5, 12) == pytest.approx(7 * per_point_of_unemployment, rel=0.2)
    per_point_of_ltv = planted.SLIP_PER_STRESS / planted.LTV_PER_STRESS
    # Few loans are under water, and those that stay current there are the hidden good risks, which flattens the slope.
    assert rise(slips, terms.CURRENT_LTV, 80, 140) == pytest.approx(60 * per_point_of_ltv, rel=0.35)
    assert rise(slips, terms.SCORE, 640, 780) == pytest.approx(-140 / planted.SCORE_PER_RISK, rel=0.15)
    assert rise(model.severity, terms.CURRENT_LTV, 60, 120) == pytest.approx(60 * planted.SEVERITY_PER_LTV, rel=0.2)
    assert rise(model.severity, terms.INSURANCE, 0, 25) == pytest.approx(-0.08, abs=0.04)
    prepays = model.moves[states.CURRENT][states.PREPAYS]
    assert rise(prepays, terms.INCENTIVE, -0.5, 2) == pytest.approx(np.log(0.0349 / 0.0077), rel=0.15)
    assert abs(rise(slips, terms.SIZE, 100e3, 400e3)) < 0.15  # Nothing was planted here.


def test_the_back_test_is_within_15_percent_after_a_downturn_and_beats_the_markov_forecast(fitted):
    result = fitted.result("loss_backtest", "agency", Backtest)
    assert result.covers_downturn and result.months == 60
    assert abs(result.error) < 0.15 < abs(result.markov_loss_usd / result.actual_loss_usd - 1)
    start = f"DATE '{np.datetime64(result.start, 'M')}-01'"
    losses = (
        f"SELECT sum(loss_usd) FROM freddie_performance WHERE month > {start} AND month <= {start} + INTERVAL 60 MONTH"
    )
    assert result.actual_loss_usd == pytest.approx(value(fitted, losses))


def test_a_back_test_that_misses_warns(fitted):
    result = fitted.result("loss_backtest", "agency", Backtest)
    stage = Stage(fitted, all_steps()["loss_backtest"], "agency")
    record_result(stage, replace(result, model_loss_usd=0.8 * result.actual_loss_usd, covers_downturn=False))
    assert "missed the actual loss by 20.0%" in stage.notes[0] and "cover no downturn" in stage.notes[0]


def test_every_month_and_every_breakdown_reconciles(fitted):
    opening = value(fitted, "SELECT sum(balance_usd) FROM freddie_performance WHERE month = '2015-12-01'")
    monthly = query(fitted, "FROM expected_loss ORDER BY month")
    for _, rows in monthly.groupby("scenario"):
        left = (rows["default_usd"] + rows["prepaid_usd"] + rows["scheduled_principal_usd"]).cumsum()
        assert str(rows["month"].iloc[0]).startswith("2016-01")
        assert [*rows["balance_usd"], 0] == pytest.approx([opening, *(opening - left)], abs=0.01)
    totals = monthly.groupby("scenario")["loss_usd"].sum()
    assert totals["Weighted"] == pytest.approx(0.75 * totals["Simulated baseline"] + 0.25 * totals["Simulated severe"])
    parts = query(fitted, "SELECT scenario, sum(loss_usd) AS loss FROM loss_breakdowns GROUP BY scenario, dimension")
    assert len(parts) == 18 and parts["loss"].tolist() == pytest.approx(totals[parts["scenario"]].tolist())
    assert value(fitted, "SELECT min(loans) FROM loss_breakdowns") >= 10


def loss_by_matrices(loan, model, outlook):
    """One loan's lifetime loss from the equations themselves, with a full transition matrix for every month."""
    months = np.arange(loan["months_left"])
    balance = scheduled_balance(loan["balance_usd"], loan["rate_pct"], loan["months_left"], months)
    rates = outlook.mortgage_rate[months]
    rows = pd.DataFrame([loan] * len(months)).assign(
        current_ltv_pct=loan["current_ltv_pct"] * balance / balance[0] / outlook.prices[loan["area"], months],
        unemployment_pct=outlook.unemployment[loan["area"], months],
        incentive_pct=loan["rate_pct"] - rates,
        age_months=loan["age_months"] + months,
        burnout_months=loan["burnout_months"] + np.cumsum((rates < loan["refinance_below_pct"]) & (months > 0)),
    )

    def total(equation):
        values = {name: rows[name].fillna(model.usual.get(name, 0)) for name in equation.slopes}
        return equation.intercept + sum(equation.effect(terms.TERMS[name], values[name]) for name in values)

    matrices = np.zeros((len(months), states.OPEN_COUNT, states.STATE_COUNT))
    identity = np.eye(states.STATE_COUNT)
    for state, equations in enumerate(model.moves):
        shares = np.append(model.destinations[state], [0, 0])
        is_worse = np.arange(states.STATE_COUNT) > state
        targets = identity[states.LIQUIDATED], identity[states.PREPAID], shares * is_worse, shares * ~is_worse
        rest = np.ones(len(months))
        for equation, target in zip(equations, targets, strict=True):
            moved = rest * (expit(total(equation)) if equation else 0)
            matrices[:, state] += np.outer(moved, target)
            rest = rest - moved
        matrices[:, state, state] += rest
    probabilities = identity[loan["status"]]
    loss = 0
    for matrix, exposure in zip(matrices, balance * total(model.severity).clip(0, 1.5), strict=True):
        probabilities = probabilities[: states.OPEN_COUNT] @ matrix
        loss += probabilities[states.LIQUIDATED] * exposure
    return loss


def test_the_compiled_loop_agrees_with_plain_matrices(loans, model, outlooks):
    one_of_each = loans.drop_duplicates("status")
    outlook = outlooks["Simulated severe"]
    assert len(one_of_each) == states.OPEN_COUNT
    assert project(one_of_each, model, outlook).by_loan["loss_usd"].tolist() == pytest.approx(
        [loss_by_matrices(loan, model, outlook) for _, loan in one_of_each.iterrows()], rel=0.004
    )


@pytest.mark.parametrize("seed", range(6))
def test_lower_prices_or_higher_unemployment_never_lower_any_loan_s_loss(loans, model, outlooks, seed):
    rng = np.random.default_rng(seed)
    some = pd.concat([loans.sample(150, random_state=seed), loans[loans["status"] > 0]])

    def worse(outlook, prices, jobs):
        shock = np.zeros(outlook.prices.shape)
        start = rng.integers(1, 60)
        shock[:, start : start + rng.choice([1, 12, 600])] = rng.random((len(shock), 1))
        return replace(
            outlook, prices=outlook.prices * (1 - prices * shock), unemployment=outlook.unemployment + jobs * shock
        )

    before = worse(outlooks[rng.choice(list(outlooks))], 0.4, 5)
    after = worse(before, *[(0.5, 0), (0, 20), (0.1, 2)][seed % 3])
    change = project(some, model, after).by_loan["loss_usd"] - project(some, model, before).by_loan["loss_usd"]
    assert change.min() > -1e-9 and change.sum() > 0


def test_neither_the_future_nor_relief_teaches_the_model(fitted):
    sample = fitted.read(tables.LOSS_SAMPLE).sample(frac=0.3, random_state=0)
    sample = sample.astype(dict.fromkeys(["month", "first_payment_month", "sale_month"], "datetime64[s]"))
    series = fitted.read(ECONOMIC_SERIES)
    until = int(to_months("2012-12"))
    known = fit_model(sample[to_months(sample["month"]) < until], monthly_history(series, until), until)
    series.loc[to_months(series["date"]) > until, "value"] *= 2
    assert fit_model(sample, monthly_history(series, until), until) == known
    forborne = sample[sample["status"] == states.CURRENT].assign(next_status=states.LATE_30, is_relief=True)
    relieved = fit_model(pd.concat([sample, forborne]), monthly_history(series, until), until)
    slips = [each.moves[states.CURRENT][states.WORSENS] for each in (known, relieved)]
    assert slips[0].events == slips[1].events and slips[0].intercept == pytest.approx(slips[1].intercept, abs=0.01)
    with pytest.raises(MortgageError, match="needs at least 20"):
        fit_model(sample, monthly_history(series, until - 80), until - 80)


def test_a_change_is_put_down_to_its_cause(copy):
    def steps(settings):
        home = build(copy.root, only=[name for name in STEPS if name != "loss_backtest"], settings=settings)
        rows = query(home, "FROM loss_changes WHERE scenario = 'Headline' ORDER BY position").set_index("cause")
        total = value(home, "SELECT sum(loss_usd) FROM expected_loss WHERE scenario = 'Weighted'")
        assert rows["loss_usd"].iloc[:-1].sum() == pytest.approx(total) == rows["loss_usd"].iloc[-1]
        return {cause: np.sign(amount) for cause, amount in rows["loss_usd"].iloc[1:-1].items() if abs(amount) > 0.5}

    copy.manifest_file("loss_backtest", "agency").unlink()
    assert query(copy, "FROM loss_changes").empty
    even = SETTINGS.replace("0.75", "0.5").replace("0.25", "0.5")
    stagnant = even.replace("[loss]", "[loss]\nlong_run_house_price_growth_pct = 0")
    assert steps(stagnant) == {changes.SCENARIOS: 1, changes.WEIGHTS: 1}
    later = steps(stagnant.replace("2015-12", "2016-12"))
    assert later[changes.LEFT] == -1 and {changes.AGED, changes.MODEL} <= later.keys() and changes.ADDED not in later
    assert changes.LEFT in (copy.reports / "loss-agency.html").read_text()


@pytest.mark.parametrize("names", [{}, {"Current UPB": "balance", "Days Past Due": "Status"}])
def test_a_tape_is_read_through_its_roles_and_its_gaps_are_told(tmp_path, names):
    TAPE.rename(columns=names).to_csv(tmp_path / "tape.csv", index=False)
    tape = read_tape(tmp_path / "tape.csv", PortfolioSettings(), AS_OF)
    assert tape.loans[["loan_id", "state", "vintage", "status", "months_left"]].values.tolist() == [
        ["0012", "NV", 2011, states.CURRENT, 306],
        ["=1+1", "TX", 2014, states.LATE_90, 158],
    ]
    assert tape.loans["original_balance_usd"][0] == pytest.approx(188_000 / 188_694.02 * 200_000)
    assert "no balance above zero for 1 of its 3" in " ".join(tape.notes) and "no DTI" in " ".join(tape.notes)


@pytest.mark.parametrize(
    ("tape", "message"),
    [
        (TAPE.drop(columns="Interest Rate"), "no column of the interest rate"),
        (TAPE.assign(**{"Loan Number": "7"}), "same Loan Number"),
        (TAPE.assign(**{"Origination Date": "2019-03-01"}), "as late as March 2019"),
        (TAPE.assign(**{"As of date": "2016-06-30"}), "--as-of 2016-06"),
    ],
)
def test_a_tape_that_cannot_be_projected_says_why(tmp_path, tape, message):
    tape.to_csv(tmp_path / "tape.csv", index=False)
    with pytest.raises(MortgageError, match=message):
        read_tape(tmp_path / "tape.csv", PortfolioSettings(), AS_OF)


def test_the_command_projects_a_tape_saves_it_and_keeps_no_failed_request(copy, tmp_path, monkeypatch):
    def build_without_dagster(home, paths, partition, data_only=False):
        try:
            build(home.root, *paths, only=plan.data_steps() if data_only else STEPS)
        except MortgageError as error:
            plan.record(home, partition, plan.Failure(str(error)))
            click.echo(error)
            return error.exit_code
        return 0

    monkeypatch.setattr("mortgage_assets.cli.loss._build", build_without_dagster)

    def loss(*arguments, code=0):
        done = CliRunner().invoke(
            main, ["loss", *map(str, arguments), "--home", str(copy.root)], catch_exceptions=False
        )
        assert done.exit_code == code, done.output
        return done.output

    copy.settings_file.write_text("[loss]\nsample_months = 20000\n")
    tape, out = tmp_path / "book.csv", tmp_path / "results.csv"
    TAPE.to_csv(tape, index=False)
    files = save(
        tmp_path / "own",
        slump__csv="scenario,date,hpi,unemployment_rate\nSlump,2015-12,100,5\nSlump,2017-12,20,25\n",
        fractions__csv="scenario,date,mortgage_rate\nDip,2015-12,0.04\nDip,2017-12,0.03\n",
        history__csv="date,hpi\n2015-12,100\n2017-12,20\n",
    )
    assert "holds no scenario" in loss(tape, "--scenario", files / "history.csv", code=2)
    refusal = loss(tape, "--scenario", files / "fractions.csv", code=1)
    assert refusal.count("Error") == 1 and "under the scenario Dip" in refusal
    usual_files = scenarios.default_files(copy, None, [])
    assert "is an input" in loss(tape, "--out", tape, code=2)
    assert "no such scenario" in loss(tape, "--weight", "mild=1", code=2)
    assert not Home(copy.root).settings.loss.portfolios
    said = loss(
        tape, "--as-of", "2015-12", "--scenario", files / "slump.csv", "--backtest-from", "2006-01", "--out", out
    )
    assert "outside what the model has seen. Credit score for 34%" in said and "A scenario goes beyond" in said
    assert "No back-test: too few loans had been liquidated by January 2006" in said
    assert "not an expected loss" in said
    assert usual_files and scenarios.default_files(Home(copy.root), "2015-12", []) == usual_files
    saved = pd.read_csv(out, dtype={"loan_id": str})
    assert saved["loan_id"].tolist() == ["0012", "'=1+1"] and saved["is_simulated"].all()
    assert saved["loss_usd"].sum() == pytest.approx(
        value(copy, "SELECT sum(loss_usd) FROM expected_loss WHERE portfolio = 'book'")
    )
    page = (copy.reports / "loss-book.html").read_text()
    assert "SIMULATED" in page and "supports a CECL estimate but is not one" in page and "=1+1" not in page

    TAPE.iloc[:1].to_csv(tape, index=False)
    home = Home(copy.root)
    assert "portfolio_loans" in plan.out_of_date(home, plan.Partition(PORTFOLIOS, "book"), inventory.remembered(home))
    loss(tape, "--remove")
    assert value(copy, "SELECT count(DISTINCT portfolio) FROM expected_loss") == 1


def test_a_recorded_portfolio_keeps_its_scenarios_when_later_ones_arrive(copy):
    kept = scenarios.default_files(copy, None, [])
    (copy.raw / "later.csv").write_text("scenario,date,hpi\nLater,2015-12,100\nLater,2017-12,80\n")
    settings = f"{SETTINGS}default_scenarios = {kept}\n"
    home = build(copy.root, only=[*plan.data_steps(), "loss_scenarios"], settings=settings)
    assert scenarios.default_files(home, None, []) == ["raw/later.csv"]
    chosen = lineage.latest(home, "loss_scenarios", "agency")
    assert "Later" not in str(chosen)
    assert "Simulated severe" in str(chosen)


def test_open_loans_whose_files_end_early_are_a_warning_with_their_balance(fitted, monkeypatch):
    unreported = queries.unreported_loans
    monkeypatch.setattr(queries, "unreported_loans", lambda month: unreported(month + 600))
    last = "SELECT sum(balance_usd) FROM freddie_performance WHERE exit_code IS NULL AND month = "
    last += "(SELECT max(month) FROM freddie_performance)"
    step = all_steps()["portfolio_loans"]
    with Stage(fitted, step, "agency", lineage.inputs_of(fitted, step, "agency")) as stage:
        portfolio.build(stage)
        assert f"with a last balance of {dollars(value(fitted, last))}" in stage.notes[0]


def test_a_projection_that_does_not_reconcile_is_not_published(copy, monkeypatch):
    def leaking(*arguments):
        result = project(*arguments)
        return replace(result, monthly=result.monthly.assign(prepaid_usd=0))

    monkeypatch.setattr(expected, "project", leaking)
    with pytest.raises(MortgageError, match="failed the gate reconciles"):
        build(copy.root, only=STEPS, settings=SETTINGS.replace("[loss]", "[loss]\nreversion_months = 12"))


def test_nothing_is_projected_until_it_is_asked_for(tmp_path):
    home = Home(tmp_path)
    assert not plan.partitions(home, inventory.remembered(home), [PORTFOLIOS])
