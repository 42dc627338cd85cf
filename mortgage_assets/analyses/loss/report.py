"""A portfolio's report. It leads with what the book is expected to lose over its life."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.loss import evidence, tables
from mortgage_assets.analyses.loss.backtest import TOLERANCE, Backtest
from mortgage_assets.analyses.loss.changes import HEADLINE, LATEST, NEGLIGIBLE_USD, PREVIOUS
from mortgage_assets.analyses.loss.expected import Findings
from mortgage_assets.analyses.loss.model import LossModel
from mortgage_assets.analyses.loss.portfolio import Portfolio
from mortgage_assets.analyses.loss.scenarios import NO_EXPECTATION, Scenarios
from mortgage_assets.analyses.loss.upstream import as_of_month, result_of
from mortgage_assets.analyses.loss.wording import dollars
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Grid
from mortgage_assets.report.page import Answer, Page, Remark, write_report
from mortgage_assets.sources.economy.history import month_name, to_months
from mortgage_assets.warehouse.stage import Stage

CHARTED_YEARS = 15
_DIMENSIONS = {
    "vintage": "Vintage",
    "credit_score": "Credit score",
    "current_ltv": "Current LTV",
    "status": "Delinquency status",
    "state": "State",
}
_USD = "${:,.0f}"
_LOSS_COLUMNS = {
    "loss_usd": ("Lifetime loss", _USD),
    "loss_rate": ("Of balance", "{:.2%}"),
    "discounted_loss_usd": ("Discounted", _USD),
    "nine_quarter_loss_usd": ("Nine-quarter loss", _USD),
    "discounted_nine_quarter_loss_usd": ("Nine-quarter, discounted", _USD),
}


def build(stage: Stage) -> None:
    as_of = as_of_month(stage)
    scenarios = result_of(stage, "loss_scenarios", Scenarios)
    portfolio = result_of(stage, "portfolio_loans", Portfolio)
    findings = result_of(stage, "expected_loss", Findings)
    backtest = stage.inputs.result("loss_backtest", stage.key, Backtest)
    segments = stage.inputs.read(tables.LOSS_BREAKDOWNS, stage.key)
    segments["loss_rate"] = segments["loss_usd"] / segments["balance_usd"]
    totals = segments[segments["dimension"] == "all"].set_index("scenario", drop=False)
    sections = {
        "Where the loss lies": _segments(segments, scenarios.headline),
        "Change since the previous run": _changes(stage.inputs.read(tables.LOSS_CHANGES, stage.key)),
        "Scenarios": evidence.economy(stage.inputs.read(tables.SCENARIO_PATHS, stage.key), findings.long_run),
        "Back-test": evidence.backtest(stage.inputs.read(tables.LOSS_BACKTEST, stage.key), backtest),
        "Model and limits": evidence.model(result_of(stage, "loss_model", LossModel), findings.outside),
    }
    loans = f"{portfolio.loans:,} {'' if portfolio.tape else 'agency '}loan{'' if portfolio.loans == 1 else 's'}"
    origin = f" from {portfolio.tape}" if portfolio.tape else ""
    page = Page(
        name=f"loss-{stage.key}",
        kind="Lifetime and stress loss report",
        subject=f"{loans}{origin}, with a balance of {dollars(portfolio.balance_usd)} at the end of "
        f"{month_name(as_of)}. It supports a CECL estimate but is not one.",
        answers=[_lifetime(totals, scenarios), *_stress(totals, scenarios), _trust(stage, backtest)],
        sections={title: blocks for title, section in sections.items() if (blocks := list(section))},
        lead=[_cumulative(stage.inputs.read(tables.EXPECTED_LOSS, stage.key), portfolio), _totals(totals, scenarios)],
        findings=_remarks(stage),
        simulated=f"SIMULATED: {', '.join(findings.simulated)}" if findings.simulated else "",
    )
    write_report(stage, page)


def _lifetime(totals: pd.DataFrame, scenarios: Scenarios) -> Answer:
    row = totals.loc[scenarios.headline]
    if not scenarios.has_expectation:
        return Answer(
            f"What would the portfolio lose over its life under {scenarios.headline}?",
            f"{dollars(row['loss_usd'])}, or {row['loss_rate']:.2%}",
            f"Discounted at the note rates, it is {dollars(row['discounted_loss_usd'])}. {NO_EXPECTATION}",
        )
    under = "Under your scenario weights" if scenarios.weights else f"Under {scenarios.headline}"
    return Answer(
        "What is the portfolio expected to lose over its life?",
        f"{dollars(row['loss_usd'])}, or {row['loss_rate']:.2%}",
        f"{under}, with prepayments. Discounted at the note rates, it is {dollars(row['discounted_loss_usd'])}.",
    )


def _stress(totals: pd.DataFrame, scenarios: Scenarios) -> Iterator[Answer]:
    row = totals.loc[totals.loc[scenarios.names, "loss_usd"].idxmax()]
    if row["scenario"] != scenarios.headline:
        yield Answer(
            "What would it lose in the worst scenario?",
            f"{dollars(row['loss_usd'])}, or {row['loss_rate']:.2%}",
            f"Under {row['scenario']}, of which {dollars(row['nine_quarter_loss_usd'])} is on loans liquidated in the "
            "first nine quarters.",
        )


def _trust(stage: Stage, backtest: Backtest | None) -> Answer:
    question = "Did the model get the past right?"
    if backtest is None:
        manifest = stage.inputs.manifest("loss_backtest", stage.key)
        reason = manifest.skipped if manifest else "it has not been run"
        return Answer(question, "Not tested", f"There is no back-test, because {reason}.")
    detail = str(backtest)
    if backtest.noise > TOLERANCE:
        detail += f" With only {backtest.liquidations:,} liquidations, chance alone could cause a large miss."
    return Answer(question, f"{abs(backtest.error):.1%} too {'high' if backtest.error > 0 else 'low'}", detail)


def _remarks(stage: Stage) -> list[Remark]:
    """The steps' failed warnings, then their other notes."""
    manifests = stage.inputs.manifests
    warnings = [check["message"] for manifest in manifests for check in manifest.checks if check["passed"] is False]
    notes = [note for manifest in manifests for note in manifest.notes if note not in warnings]
    return [Remark("medium", warning) for warning in warnings] + [Remark("note", note) for note in notes]


def _cumulative(monthly: pd.DataFrame, portfolio: Portfolio) -> Chart:
    monthly["share"] = monthly.groupby("scenario")["loss_usd"].cumsum() / portfolio.balance_usd
    shown = monthly.groupby("scenario").head(12 * CHARTED_YEARS)
    y = charts.number("share", "Share of the starting balance", ".2%")
    spec = charts.lines(shown, charts.time("month", "Month"), y, "scenario")
    return Chart("Cumulative expected loss", spec, f"Undiscounted, for up to {CHARTED_YEARS} years.", is_wide=True)


def _totals(totals: pd.DataFrame, scenarios: Scenarios) -> Grid:
    columns = {"scenario": ("Scenario", "{}")}
    if scenarios.weights:
        weights = dict.fromkeys(scenarios.names, 0.0) | scenarios.weights
        totals = totals.assign(weight=totals["scenario"].map(weights))
        columns["weight"] = ("Weight", "{:.0%}")
    columns["default_usd"] = ("Balance liquidated", _USD)
    return Grid("Loss by scenario, all loans", totals.reset_index(drop=True), columns | _LOSS_COLUMNS)


def _segments(segments: pd.DataFrame, headline: str) -> Iterator[Block]:
    shown = "your weighted average" if headline == tables.WEIGHTED else headline
    yield f"Tables show {shown}; the `loss_breakdowns` view has every scenario. Segments under ten loans are pooled."
    for dimension in ("credit_score", "current_ltv"):
        rows = segments[segments["dimension"] == dimension]
        x = charts.number("loss_rate", "Lifetime loss over the segment's balance", ".1%")
        yield Chart(
            f"Loss rate: {_DIMENSIONS[dimension]}", charts.bars(rows, x, "segment", "scenario", side_by_side=True)
        )
    for dimension, title in _DIMENSIONS.items():
        rows = segments[(segments["dimension"] == dimension) & (segments["scenario"] == headline)]
        columns = {"segment": (title, "{}"), "loans": ("Loans", "{:,}"), "balance_usd": ("Balance", _USD)}
        yield Grid(title, rows, columns | _LOSS_COLUMNS, is_folded=dimension != "vintage")


def _changes(changes: pd.DataFrame) -> Iterator[Block]:
    if changes.empty:
        return
    yield (
        f"The previous run was as of {month_name(to_months(changes['previous_as_of'])[0])}. Its inputs are replaced "
        "one at a time in this order, so where two changes interact, the later step takes the joint effect. Amounts "
        "are undiscounted lifetime loss."
    )
    changes = changes[changes["cause"].isin([PREVIOUS, LATEST]) | (changes["loss_usd"].abs() >= NEGLIGIBLE_USD)]
    columns = {"cause": ("Step", "{}"), "loss_usd": ("Lifetime loss", lambda row: dollars(row["loss_usd"]))}
    for name, rows in changes.groupby("scenario", sort=False):
        yield Grid("The headline figure" if name == HEADLINE else str(name), rows, columns, is_folded=name != HEADLINE)
