"""The loans that a projection starts from."""

from dataclasses import dataclass

from mortgage_assets.analyses.loss import queries
from mortgage_assets.analyses.loss.tables import PORTFOLIO_LOANS
from mortgage_assets.analyses.loss.tape import read_tape
from mortgage_assets.analyses.loss.upstream import (
    as_of_month,
    each_vintage,
    has_simulated_histories,
    in_batches,
    requested,
)
from mortgage_assets.analyses.loss.wording import loans_with_balance
from mortgage_assets.errors import UsageError
from mortgage_assets.sources.economy.history import month_name
from mortgage_assets.warehouse.stage import Stage


@dataclass(frozen=True)
class Portfolio:
    """The result of `portfolio_loans`."""

    loans: int
    balance_usd: float
    tape: str
    """The tape's file name; empty for agency loans."""
    has_ids: bool
    """Its loans can be followed from one run to the next."""
    is_simulated: bool
    """The histories that the model is fitted on are, at least in part."""


def build(stage: Stage) -> None:
    settings = requested(stage)
    as_of = as_of_month(stage)
    if settings.tape:
        path = stage.home.root / settings.tape
        tape = read_tape(path, settings, as_of)
        stage.write(PORTFOLIO_LOANS, tape.loans)
        stage.notes += tape.notes
        balance = float(tape.loans["balance_usd"].sum())
        portfolio = Portfolio(len(tape.loans), balance, path.name, tape.has_ids, has_simulated_histories(stage))
    else:
        portfolio = _write_agency_loans(stage, as_of)
    stage.keep(portfolio)
    stage.sizes["loan" if portfolio.loans == 1 else "loans"] = portfolio.loans


def _write_agency_loans(stage: Stage, as_of: int) -> Portfolio:
    count = 0
    balance = 0.0
    late_under_relief = 0
    ended_early = 0
    ended_early_usd = 0.0
    with stage.writer(PORTFOLIO_LOANS) as write:
        for connection in each_vintage(stage):
            unreported, unreported_usd = connection.sql(queries.unreported_loans(as_of)).fetchall()[0]
            ended_early += unreported
            ended_early_usd += unreported_usd
            for loans in in_batches(connection.sql(queries.open_loans(as_of))):
                write(loans)
                count += len(loans)
                balance += float(loans["balance_usd"].sum())
                late_under_relief += int((loans["is_relief"] & (loans["status"] > 0)).sum())
    if not count:
        raise UsageError(
            f"No agency loan in the home is open in {month_name(as_of)}. Choose another month with --as-of."
        )
    stage.check(
        "open_loans_are_reported",
        not ended_early,
        f"Left out, so the loss is too low: {loans_with_balance(ended_early, ended_early_usd, ended_early)}, "
        f"still open when the files end before {month_name(as_of)}. Download the same release of every vintage.",
    )
    if late_under_relief:
        stage.notes.append("Loans that are behind under forbearance or disaster relief start as 30 days late.")
    return Portfolio(count, balance, "", True, has_simulated_histories(stage))
