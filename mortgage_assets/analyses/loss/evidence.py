"""The report's sections on what the figures rest on: the scenarios, the back-test and the model."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss import states, terms
from mortgage_assets.analyses.loss.backtest import Backtest
from mortgage_assets.analyses.loss.experience import Outside
from mortgage_assets.analyses.loss.fitting import RARE_SHARE
from mortgage_assets.analyses.loss.model import LossModel
from mortgage_assets.analyses.loss.outlook import LongRun
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Grid
from mortgage_assets.sources.economy.history import month_name
from mortgage_assets.sources.economy.tables import NATION

CHARTED_MONTHS = 96
_SERIES = {"actual": "Actual", "model": "Loss model", "markov": "Plain Markov forecast"}
_CURVES = (
    (states.WORSENS, terms.CURRENT_LTV, "Missing a payment"),
    (states.WORSENS, terms.UNEMPLOYMENT, "Missing a payment"),
    (states.WORSENS, terms.SCORE, "Missing a payment"),
    (states.PREPAYS, terms.INCENTIVE, "Prepaying"),
)


def economy(paths: pd.DataFrame, ending: LongRun) -> Iterator[Block]:
    yield (
        f"After a scenario ends, house prices grow {ending.house_price_growth_pct:.1f}% a year from its last level. "
        f"Over {ending.reversion_months} months, national unemployment moves in a straight line to "
        f"{ending.unemployment_pct[0]:.1f}% and the mortgage rate to {ending.mortgage_rate_pct:.1f}%. A state with no "
        "path of its own takes the national change in prices, and keeps its gap to national unemployment. "
        "The charts show the scenarios' own months. Loans respond to house prices two months later, as in the fit."
    )
    national = paths[(paths["area"] == NATION) & (paths["months_ahead"] <= CHARTED_MONTHS)]
    x = charts.number("months_ahead", "Months ahead")
    for title, y in {
        "House prices": charts.number("house_prices", "Share of the starting level", ".0%", zero=False),
        "Unemployment rate": charts.number("unemployment_pct", "Percent"),
        "Mortgage rate": charts.number("mortgage_rate_pct", "Percent"),
    }.items():
        yield Chart(f"{title}, United States", charts.lines(national, x, y, "scenario"))


def backtest(rows: pd.DataFrame, result: Backtest | None) -> Iterator[Block]:
    if result is None:
        return
    yield (
        f"{result} The histories up to then cover {'a' if result.covers_downturn else 'no'} downturn. The actual loss "
        f"comes from {result.liquidations:,} liquidations, so its standard error is {result.noise:.0%}."
    )
    yield (
        "The model is given the economy as it turned out and as since revised, so this tests the model and not a "
        "forecast. The plain Markov forecast repeats the transition rates and severity of the previous 12 months. "
        "Loans that were later repurchased or sold as reperforming count only until then. Where a history ends at "
        "foreclosure, as Fannie Mae's do, the loss is dated then and not at the later sale, and a property that was "
        "already REO at the start is in neither the projected nor the actual loss."
    )
    rows = rows.assign(series=rows["series"].map(_SERIES)).sort_values(["series", "month"])
    for measure, title in (("default_usd", "defaults"), ("prepaid_usd", "prepayments"), ("loss_usd", "loss")):
        totals = rows.groupby("series")[measure].cumsum()
        # Three digits, so that a month with one sale does not give that loan's amount.
        cumulative = rows.assign(total=totals.round(2 - int(np.log10(max(totals.max(), 1)))))
        spec = charts.lines(
            cumulative, charts.time("month", "Month"), charts.number("total", "Dollars", "~s"), "series"
        )
        yield Chart(f"Cumulative {title}", spec)


def model(fitted: LossModel, outside: list[Outside]) -> Iterator[Block]:
    yield (
        f"It is fitted on a weighted sample of {fitted.loan_months:,} agency loan-months from "
        f"{month_name(fitted.first_month)} to {month_name(fitted.last_month)}. Months under forbearance or disaster "
        "relief, and March 2020 to December 2021, teach it nothing about delinquency. A default is a liquidation. "
        f"Severity averages {fitted.mean_severity:.1%} of the balance on {fitted.severity.events:,} sales, or "
        f"{fitted.resolved_severity:.1%} without the allowance for unresolved defaults. The `loss_coefficients` view "
        "has every equation."
    )
    from_reo = fitted.moves[states.REO][states.LIQUIDATES]
    if from_reo and not from_reo.events:
        yield (
            "The histories show no sale from REO, as when they end at foreclosure. An REO loan on a tape is therefore "
            "liquidated at the pace of loans 180 or more days late, and does not cure."
        )
    for move, term, title in _CURVES:
        equation = fitted.moves[states.CURRENT][move]
        if equation and term.name in equation.slopes and term.name in fitted.ranges:
            values = np.linspace(*fitted.ranges[term.name], 60)
            effect = equation.effect(term, values) - equation.effect(term, np.array([fitted.usual[term.name]]))
            curve = pd.DataFrame({"value": values, "odds": np.exp(effect)})
            x = charts.number("value", term.label, zero=False)
            spec = charts.lines(curve, x, charts.number("odds", "Odds, over those at the average"))
            yield Chart(f"{title}: {term.label}", spec, "A current loan in one month, with all else held equal.")
    ranges = pd.DataFrame(map(asdict, outside))
    ranges["scenario"] = ranges["scenario"].map(lambda name: f"At its peak under {name}" if name else "At the start")
    columns = {
        "factor": ("Factor", "{}"),
        "scenario": ("When", "{}"),
        "low": ("Lower bound", "{:,g}"),
        "high": ("Upper bound", "{:,g}"),
        "share": ("Balance outside", "{:.1%}"),
    }
    yield (
        f"The bounds below hold at least {1 - 2 * RARE_SHARE:.1%} of the histories' loan-months. They are rounded "
        "outward, so they need not be values that any loan had."
    )
    yield Grid("The portfolio against the range of the histories", ranges, columns, is_folded=True)
    yield (
        "A CECL estimate also needs your own judgment of the forecast period, qualitative adjustments for how your "
        "loans and servicing differ from the agencies', and an independent validation. Every loan is projected as "
        "fixed-rate and fully amortizing. Modification costs are left out, and losses are dated at liquidation: "
        "the sale, or the foreclosure where the histories end there."
    )
