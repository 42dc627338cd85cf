"""What drove the change in lifetime loss since the previous run. Inputs are replaced one at a time."""

from dataclasses import dataclass

import duckdb
import pandas as pd

from mortgage_assets.analyses.loss import tables
from mortgage_assets.analyses.loss.drivers import with_drivers
from mortgage_assets.analyses.loss.model import LossModel
from mortgage_assets.analyses.loss.outlook import Outlook, from_paths_table
from mortgage_assets.analyses.loss.projection import project
from mortgage_assets.analyses.loss.upstream import in_batches
from mortgage_assets.sources.economy.history import History, month_dates
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage

HEADLINE = "Headline"
PREVIOUS = "Previous run"
LATEST = "This run"
LEFT = "Loans that left"
AGED = "Paydown, aging, status and house prices of the loans that stayed"
ADDED = "New loans"
WHOLE_PORTFOLIO = "Portfolio (its loans have no ids to match)"
SCENARIOS = "Scenarios and reversion"
MODEL = "Refitted model"
WEIGHTS = "Scenario weights"
NEGLIGIBLE_USD = 0.5


@dataclass(frozen=True)
class Run:
    """What a projection keeps so that the next can be compared with it."""

    as_of: int
    model: LossModel
    weights: dict[str, float]
    """Those of its headline."""
    has_ids: bool


def write_changes(
    stage: Stage, run: Run, history: History, outlooks: dict[str, Outlook], losses: dict[str, float]
) -> None:
    """Write `loss_changes`, if there is a previous run. A run that changes nothing keeps the last comparison."""
    manifest = stage.inputs.manifest(stage.step.name, stage.key)
    if not manifest or not manifest.basis or manifest.damaged_file():
        return
    previous = stage.inputs.result(stage.step.name, stage.key, Run)
    if previous is None:
        return
    with connect(stage.inputs, tables.PORTFOLIO_LOANS, tables.LOAN_LOSSES, key=stage.key) as connection:
        before = _on_previous_outlooks(connection, stage, previous, run, history)
        on_old_model = dict(losses)
        if previous.model != run.model:
            on_old_model = _losses(connection, previous.model, history, outlooks).sum().to_dict()
    after = pd.DataFrame({SCENARIOS: on_old_model, MODEL: losses})
    pairs = {HEADLINE: (previous.weights, run.weights)}
    pairs |= {name: ({name: 1.0}, {name: 1.0}) for name in outlooks if name in before.index}
    rows = pd.concat(
        _walk(before, after, *weights).assign(scenario=name, previous_as_of=month_dates(previous.as_of))
        for name, weights in pairs.items()
    )
    steps = rows[~rows["cause"].isin([PREVIOUS, LATEST])]
    if (steps["loss_usd"].abs() >= NEGLIGIBLE_USD).any():
        stage.write(tables.LOSS_CHANGES, rows)
    elif stage.inputs.paths(tables.LOSS_CHANGES, stage.key):
        stage.write(tables.LOSS_CHANGES, stage.inputs.read(tables.LOSS_CHANGES, stage.key))


def _losses(
    connection: duckdb.DuckDBPyConnection, model: LossModel, history: History, outlooks: dict[str, Outlook]
) -> pd.DataFrame:
    """By scenario, the lifetime loss of today's loans: a row for those of the previous run, and one for the rest."""
    losses = pd.DataFrame(0.0, [AGED, ADDED], list(outlooks))
    query = "SELECT *, loan_id IN (SELECT loan_id FROM loan_losses) AS has_stayed FROM portfolio_loans ORDER BY loan_id"
    for batch in in_batches(connection.sql(query)):
        loans = with_drivers(batch, history)
        for name, outlook in outlooks.items():
            loss = project(loans, model, outlook).by_loan["loss_usd"]
            losses[name] += [loss[loans["has_stayed"]].sum(), loss[~loans["has_stayed"]].sum()]
    return losses


def _on_previous_outlooks(
    connection: duckdb.DuckDBPyConnection, stage: Stage, previous: Run, run: Run, history: History
) -> pd.DataFrame:
    """By the previous run's scenarios, the total loss after each change to the portfolio."""
    stored = from_paths_table(stage.inputs.read(tables.SCENARIO_PATHS, stage.key))
    outlooks = {name: outlook.after(max(0, run.as_of - previous.as_of)) for name, outlook in stored.items()}
    today = _losses(connection, previous.model, history, outlooks)
    then = connection.sql("""
        SELECT scenario, sum(loss_usd::DECIMAL(18, 6))::DOUBLE AS total,
            sum(if(loan_id IN (SELECT loan_id FROM portfolio_loans), loss_usd, 0)::DECIMAL(18, 6))::DOUBLE AS stayed
        FROM loan_losses GROUP BY scenario""").df()
    then = then.set_index("scenario").loc[list(outlooks)]
    if not (previous.has_ids and run.has_ids):
        return pd.DataFrame({PREVIOUS: then["total"], WHOLE_PORTFOLIO: today.sum()})
    return pd.DataFrame({PREVIOUS: then["total"], LEFT: then["stayed"], AGED: today.loc[AGED], ADDED: today.sum()})


def _walk(
    before: pd.DataFrame, after: pd.DataFrame, old_weights: dict[str, float], new_weights: dict[str, float]
) -> pd.DataFrame:
    """The steps between running totals, which `before` and `after` give by scenario."""

    def weighted(totals: pd.DataFrame, weights: dict[str, float]) -> pd.Series:
        return sum(totals.loc[name] * weight for name, weight in weights.items())

    # If the scenarios have been replaced, their weights cannot be told apart from them.
    carried_weights = old_weights if set(old_weights) <= set(after.index) else new_weights
    totals = pd.concat([weighted(before, old_weights), weighted(after, carried_weights)])
    totals[WEIGHTS] = weighted(after, new_weights)[MODEL]
    steps = totals.diff().fillna(totals)
    steps[LATEST] = totals[WEIGHTS]
    return pd.DataFrame({"position": range(len(steps)), "cause": steps.index, "loss_usd": steps.to_numpy().round(2)})
