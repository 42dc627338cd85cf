"""Fit on what was known at a past month, project through the economy as it turned out, and compare."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss import queries, states, terms
from mortgage_assets.analyses.loss.drivers import with_drivers
from mortgage_assets.analyses.loss.fitting import PANDEMIC, TooLittleHistory, fit_model, plain_markov
from mortgage_assets.analyses.loss.outlook import realized
from mortgage_assets.analyses.loss.projection import project
from mortgage_assets.analyses.loss.tables import LOSS_BACKTEST
from mortgage_assets.analyses.loss.upstream import (
    as_of_month,
    each_vintage,
    economy_until,
    in_batches,
    read_sample,
    requested,
)
from mortgage_assets.analyses.loss.wording import dollars
from mortgage_assets.errors import Skip, UsageError
from mortgage_assets.loans.schemas import CREDIT_EXITS, PREPAID_EXIT
from mortgage_assets.sources.economy.history import month_dates, month_name, to_months
from mortgage_assets.warehouse.stage import Stage

TOLERANCE = 0.15
FEWEST_MONTHS = 6
FEWEST_SALES = 10
DOWNTURN_UNEMPLOYMENT_PCT = 8
DOWNTURN_LTV_PCT = 110
"""Histories cover a downturn if their range reaches both."""
MEASURES = ["default_usd", "prepaid_usd", "loss_usd"]


@dataclass(frozen=True)
class Backtest:
    """The result of `loss_backtest`."""

    start: int
    months: int
    loans: int
    liquidations: int
    actual_loss_usd: float
    model_loss_usd: float
    markov_loss_usd: float
    noise: float
    """The standard error of the actual loss, as a share of it, if loans default independently."""
    covers_downturn: bool

    @property
    def error(self) -> float:
        return self.model_loss_usd / self.actual_loss_usd - 1

    def __str__(self) -> str:
        return (
            f"Fitted as of {month_name(self.start)}, the model projected {dollars(self.model_loss_usd)} of loss on "
            f"{self.loans:,} agency loans over {self.months} months, against an actual {dollars(self.actual_loss_usd)} "
            f"({self.error:+.1%}). The plain Markov forecast was off by "
            f"{self.markov_loss_usd / self.actual_loss_usd - 1:+.1%}."
        )


def build(stage: Stage) -> None:
    sample = read_sample(stage)
    start = _start(stage, sample)
    later = economy_until(stage, None)
    ends = [connection.sql(queries.LAST_MONTH).fetchall()[0][0] for connection in each_vintage(stage)]
    loans_end = min((end for end in ends if end >= start), default=start)
    months = min(stage.settings.loss.backtest_months, later.last_month - start, loans_end - start)
    if months < FEWEST_MONTHS:
        raise Skip(f"the data runs for under {FEWEST_MONTHS} months after {month_name(start)}")
    if start <= later.first_month:
        raise Skip(f"the economic series begin only in {month_name(later.first_month)}")
    known = economy_until(stage, start)
    try:
        models = {"model": fit_model(sample, known, start), "markov": plain_markov(sample, start)}
    except TooLittleHistory:
        raise Skip(f"too few loans had been liquidated by {month_name(start)} to fit a model then") from None

    outlook = realized(later, start)
    series = {name: pd.DataFrame(0.0, range(months), MEASURES) for name in models}
    exits = []
    loan_count = 0
    for connection in each_vintage(stage):
        for batch in in_batches(connection.sql(queries.open_loans(start))):
            loans = with_drivers(batch, known)
            loan_count += len(loans)
            for name, model in models.items():
                series[name] += project(loans, model, outlook, months).monthly[MEASURES]
        exits.append(connection.sql(_exits_query(start, months)).df())
    actual = pd.concat(exits).groupby("ahead").sum().astype(float).reindex(range(months), fill_value=0)
    if actual["sales"].sum() < FEWEST_SALES or actual["loss_usd"].sum() <= 0:
        raise Skip(f"too few losses followed {month_name(start)} to compare a projection with")
    noise = np.sqrt(actual["squared_loss"].sum()) / actual["loss_usd"].sum()
    series["actual"] = _with_pending_losses(stage, actual)
    dates = month_dates(start + 1 + np.arange(months))
    stage.write(
        LOSS_BACKTEST, pd.concat(rows.round(2).assign(series=name, month=dates) for name, rows in series.items())
    )

    ranges = models["model"].ranges
    result = Backtest(
        start=start,
        months=months,
        loans=loan_count,
        liquidations=int(actual["liquidations"].sum()),
        actual_loss_usd=round(series["actual"]["loss_usd"].sum(), 2),
        model_loss_usd=round(series["model"]["loss_usd"].sum(), 2),
        markov_loss_usd=round(series["markov"]["loss_usd"].sum(), 2),
        noise=round(float(noise), 4),
        covers_downturn=ranges[terms.UNEMPLOYMENT.name][1] >= DOWNTURN_UNEMPLOYMENT_PCT
        and ranges[terms.CURRENT_LTV.name][1] >= DOWNTURN_LTV_PCT,
    )
    record_result(stage, result)


def record_result(stage: Stage, result: Backtest) -> None:
    stage.keep(result)
    stage.summary.append(f"Back-test: {result}")
    message = f"The back-test missed the actual loss by {abs(result.error):.1%}; the tolerance is {TOLERANCE:.0%}."
    if not result.covers_downturn:
        message += " The histories up to its start cover no downturn."
    stage.check("backtest_is_close", abs(result.error) <= TOLERANCE, message)
    if result.start < PANDEMIC[1] and result.start + result.months >= PANDEMIC[0]:
        stage.notes.append("The back-test runs through the pandemic, whose relief programs the model does not project.")


def _start(stage: Stage, sample: pd.DataFrame) -> int:
    """The month asked for, else the one that leaves as many liquidations to test on as to fit on."""
    if chosen := requested(stage).backtest_from:
        as_of = as_of_month(stage)
        if to_months(chosen) > as_of:
            raise UsageError(f"The back-test must start by the as-of month, {month_name(as_of)}, not in {chosen}.")
        return int(to_months(chosen))
    sales = sample[sample["next_status"] == states.LIQUIDATED]
    if sales.empty:
        raise Skip("no loan has been liquidated")
    return int(np.median(to_months(sales["month"]))) + 1


def _exits_query(start: int, months: int) -> str:
    """By month, the exits of the loans that were open at the start, each on its last open balance."""
    first = queries.as_date(start)
    return f"""
        WITH loans AS (
            SELECT min(month) FILTER (exit_code IS NOT NULL) AS exit, arg_min(exit_code, month) AS code,
                arg_max(balance_usd, month) FILTER (exit_code IS NULL AND balance_usd > 0)::DECIMAL(18, 2) AS balance,
                arg_max(loss_usd, month)::DECIMAL(18, 2) AS net_loss,
                code IN {CREDIT_EXITS} AS is_liquidated, is_liquidated AND net_loss IS NOT NULL AS is_sold
            FROM performance WHERE month BETWEEN {first} AND {queries.as_date(start + months)} GROUP BY loan_id
            HAVING bool_or(month = {first} AND exit_code IS NULL AND balance_usd > 0)
        )
        SELECT datediff('month', {first}, exit) - 1 AS ahead,
            sum(if(code = '{PREPAID_EXIT}', balance, 0))::DOUBLE AS prepaid_usd,
            sum(if(is_liquidated, balance, 0))::DOUBLE AS default_usd,
            sum(if(is_sold, balance, 0))::DOUBLE AS sold_usd,
            sum(if(is_sold, net_loss, 0))::DOUBLE AS loss_usd,
            sum(if(is_sold, net_loss::DOUBLE ** 2, 0)) AS squared_loss,
            count(*) FILTER (is_liquidated) AS liquidations, count(*) FILTER (is_sold) AS sales
        FROM loans WHERE exit IS NOT NULL GROUP BY ahead"""


def _with_pending_losses(stage: Stage, actual: pd.DataFrame) -> pd.DataFrame:
    """A liquidation whose loss is not reported yet counts at the severity of the others, and not as zero."""
    pending = int(actual["liquidations"].sum() - actual["sales"].sum())
    if pending:
        stage.notes.append(
            f"Of the back-test's {int(actual['liquidations'].sum()):,} liquidations, those with no reported loss "
            f"({pending:,}) count at the average severity of the others."
        )
    severity = actual["loss_usd"].sum() / actual["sold_usd"].sum()
    return actual.assign(loss_usd=actual["loss_usd"] + severity * (actual["default_usd"] - actual["sold_usd"]))[
        MEASURES
    ]
