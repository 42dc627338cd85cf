"""Project a portfolio under each scenario, and publish the results by month, by loan and by segment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss import tables
from mortgage_assets.analyses.loss.breakdowns import breakdowns
from mortgage_assets.analyses.loss.changes import Run, write_changes
from mortgage_assets.analyses.loss.drivers import current_ltv, with_drivers
from mortgage_assets.analyses.loss.experience import Experience, Outside
from mortgage_assets.analyses.loss.model import LossModel
from mortgage_assets.analyses.loss.outlook import LongRun, Outlook, long_run, paths_table, under_scenario
from mortgage_assets.analyses.loss.portfolio import Portfolio
from mortgage_assets.analyses.loss.projection import project, reconciliation_fault
from mortgage_assets.analyses.loss.scenarios import Scenarios, caveats
from mortgage_assets.analyses.loss.states import OPEN_STATES
from mortgage_assets.analyses.loss.upstream import as_of_month, economy_until, in_batches, result_of
from mortgage_assets.analyses.loss.wording import dollars
from mortgage_assets.sources.economy.history import History, month_dates, month_name
from mortgage_assets.sources.economy.tables import ECONOMIC_SERIES
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.stage import Stage


@dataclass(frozen=True)
class Findings:
    """What `expected_loss` keeps beside its `Run`."""

    long_run: LongRun
    outside: list[Outside]
    simulated: list[str]
    """Which inputs are simulated, in words."""


def build(stage: Stage) -> None:
    as_of = as_of_month(stage)
    scenarios = result_of(stage, "loss_scenarios", Scenarios)
    portfolio = result_of(stage, "portfolio_loans", Portfolio)
    run = Run(as_of, result_of(stage, "loss_model", LossModel), scenarios.headline_weights, portfolio.has_ids)
    history = economy_until(stage, as_of)
    ending = long_run(history, stage.settings.loss)
    points = stage.inputs.read(tables.LOSS_SCENARIOS, stage.key)
    outlooks = {name: under_scenario(points[points["scenario"] == name], history, ending) for name in scenarios.names}
    stage.notes += caveats(scenarios, history, as_of)

    experience = Experience(run.model, outlooks)
    monthly = _project_loans(stage, run.model, history, outlooks, scenarios.weights, experience)
    faults = [reconciliation_fault(rows, portfolio.loans, portfolio.balance_usd) for rows in monthly.values()]
    stage.check("reconciles", not any(faults), next(filter(None, faults), ""))
    stage.write(tables.EXPECTED_LOSS, pd.concat(_dated(name, rows, as_of) for name, rows in monthly.items()))
    stage.write(tables.SCENARIO_PATHS, paths_table(outlooks))
    with connect(stage.inputs) as connection:
        segments = breakdowns(connection, scan(stage.staged[tables.LOAN_LOSSES]))
    stage.write(tables.LOSS_BREAKDOWNS, segments)
    write_changes(stage, run, history, outlooks, {name: monthly[name]["loss_usd"].sum() for name in outlooks})

    for check, fault in (
        ("loans_within_experience", experience.fault_of_loans()),
        ("scenarios_within_experience", experience.fault_of_scenarios()),
    ):
        stage.check(check, not fault, fault)
    simulated = _simulated_inputs(stage, portfolio, scenarios)
    stage.keep(run)
    stage.keep(Findings(ending, experience.outside(), simulated))
    stage.facts["is_simulated"] = bool(simulated)
    stage.summary.append(f"Balance of {dollars(portfolio.balance_usd)} at the end of {month_name(as_of)}.")
    for total in segments[segments["dimension"] == "all"].itertuples():
        stage.summary.append(
            f"{total.scenario}: lifetime loss {dollars(total.loss_usd)} ({total.loss_usd / total.balance_usd:.2%}), "
            f"{dollars(total.discounted_loss_usd)} discounted; "
            f"nine-quarter loss {dollars(total.nine_quarter_loss_usd)}."
        )
    if simulated:
        stage.summary.append(f"SIMULATED: {', '.join(simulated)}. These figures prove nothing about real loans.")


def _project_loans(
    stage: Stage,
    model: LossModel,
    history: History,
    outlooks: dict[str, Outlook],
    weights: dict[str, float],
    experience: Experience,
) -> dict[str, pd.DataFrame]:
    """Write each loan's results, some loans at a time, and return the monthly sums by scenario."""
    monthly: dict[str, pd.DataFrame] = {}
    with (
        connect(stage.inputs, tables.PORTFOLIO_LOANS, key=stage.key) as connection,
        stage.writer(tables.LOAN_LOSSES) as write,
    ):
        for batch in in_batches(connection.sql("FROM portfolio_loans")):
            loans = with_drivers(batch, history)
            experience.add(loans)
            described = batch[["loan_id", "vintage", "state", "credit_score", "balance_usd"]].assign(
                current_ltv_pct=current_ltv(batch, history), status=np.array(OPEN_STATES)[batch["status"]]
            )
            by_loan = {}
            for name, outlook in outlooks.items():
                projection = project(loans, model, outlook)
                monthly[name] = projection.monthly + monthly.get(name, 0)
                by_loan[name] = projection.by_loan
            for name, results in _with_weighted(by_loan, weights).items():
                write(described.join(results).assign(scenario=name))
    return _with_weighted(monthly, weights)


def _with_weighted(by_scenario: dict[str, pd.DataFrame], weights: dict[str, float]) -> dict[str, pd.DataFrame]:
    if not weights:
        return by_scenario
    return by_scenario | {tables.WEIGHTED: sum(by_scenario[name] * weight for name, weight in weights.items())}


def _dated(scenario: str, monthly: pd.DataFrame, as_of: int) -> pd.DataFrame:
    rows = monthly.assign(scenario=scenario, month=month_dates(as_of + 1 + np.arange(len(monthly))))
    return rows[rows["balance_usd"] > 0]


def _simulated_inputs(stage: Stage, portfolio: Portfolio, scenarios: Scenarios) -> list[str]:
    inputs = {
        "the loan histories": portfolio.is_simulated,
        "the economic series": stage.inputs.read(ECONOMIC_SERIES, columns=["is_simulated"])["is_simulated"].any(),
        "the scenarios": scenarios.are_simulated,
    }
    return [words for words, is_simulated in inputs.items() if is_simulated]
