"""The history of the portfolio behind a study on agency loans."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.portfolio.tables import OPEN_STATES, STATES, PortfolioTables, portfolio_tables
from mortgage_assets.loans.agency import agencies_of
from mortgage_assets.report import charts
from mortgage_assets.report.charts import Spec, number
from mortgage_assets.report.elements import Block, Chart, Grid, Heading, Widget
from mortgage_assets.report.results import Results
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.schema import Table

LABELS = {
    "is_90dpd": "90+ days late",
    "is_90dpd_outside_relief": "90+ days late outside relief",
    "is_troubled": "late, modified or with a recovery",
}
AGE_BANDS = {
    "under 1 year": 0,
    "1 year": 1,
    "2 years": 2,
    "3 years": 3,
    "4 years": 4,
    "5 to 9 years": 5,
    "10 years or more": 10,
}
STATE_NAMES = [{"reo": "REO", "charged_off": "charged off"}.get(state, state) for state in STATES]
MIN_LOANS = 10
"""A figure on fewer loans is not shown."""
QUARTER = charts.label("period", "Origination quarter") | {"axis": {"labelOverlap": True, "labelAngle": -45}}


class Portfolio:
    """One agency's tables, as a report reads them."""

    def __init__(self, results: Results, tables: PortfolioTables) -> None:
        self.results = results
        self.tables = tables

    def read(self, table: Table) -> pd.DataFrame:
        return self.results.inputs.read(table)

    def query(self, sql: str, *tables: Table) -> pd.DataFrame:
        with connect(self.results.inputs, *tables) as connection:
            return connection.sql(sql).df()


def portfolio(results: Results) -> Iterator[Block]:
    """The full history for a study on one agency, and each agency's vintages for a study on several."""
    agencies = agencies_of(SOURCES[results.study.source])
    for agency in agencies:
        book = Portfolio(results, portfolio_tables(agency.prefix))
        if not results.inputs.built(book.tables.transitions.name):
            continue
        if len(agencies) > 1:
            yield Heading(agency.title)
        yield (
            f"These figures use every {agency.title} loan that was read, relief refinances included, and not only "
            "the study's sample."
        )
        yield from _delinquency(book)
        yield from _curves(book)
        yield from _underwriting(book)
        yield from _losses(book)
        if len(agencies) == 1:
            yield from _transitions(book)
            yield from _forecast(book)


def by_quarter(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows in time order, with each quarter's name and the number of its unbroken run of quarters."""
    rows = rows[rows["loans"] >= MIN_LOANS].sort_values(["vintage", "quarter"], kind="stable")
    period = rows["vintage"].astype(str) + "Q" + rows["quarter"].astype(str)
    is_after_gap = (4 * rows["vintage"] + rows["quarter"]).diff() > 1
    return rows.assign(period=period, run=is_after_gap.cumsum())


def _broken_at_gaps(spec: Spec, rows: pd.DataFrame) -> Spec:
    """A line or band is drawn for each run, so that none joins periods that are years apart."""
    layers = [part | {"encoding": part["encoding"] | {"detail": {"field": "run"}}} for part in spec["layer"]]
    return charts.draw(rows, *layers)


def _delinquency(book: Portfolio) -> Iterator[Block]:
    horizon = book.results.study.horizon_months
    label = LABELS[book.results.settings.label]
    rates = book.read(book.tables.quarterly_delinquency).replace({"label": LABELS})
    rates["horizon"] = rates["horizon_months"].astype(str) + " months"
    share = number("rate", "Share of loans", "%")

    rows = by_quarter(rates[rates["horizon_months"] == horizon])
    yield Chart(
        f"Delinquency within {horizon} months, by label",
        _broken_at_gaps(charts.lines(rows, QUARTER, share, "label", points=True), rows),
        f"{rows.loc[rows['label'] == label, 'loans'].sum():,} loans have the study's label. The gap between the "
        "labels is forbearance and disaster relief. Where they agree, one line hides another.",
    )
    rows = by_quarter(rates[rates["label"] == label])
    yield Chart(
        "The study's label, by horizon",
        _broken_at_gaps(charts.lines(rows, QUARTER, share, "horizon", points=True), rows),
        "A quarter appears once half of its loans have reached the horizon.",
    )
    columns = {
        "period": ("Quarter", "{}"),
        "horizon_months": ("Months", "{}"),
        "label": ("Label", "{}"),
        "loans": ("Loans", "{:,}"),
        "rate": ("Rate", "{:.2%}"),
    }
    rows = by_quarter(rates).drop(columns=["horizon", "run"])
    yield Grid("Delinquency by quarter, horizon and label", rows, columns, is_folded=True)


def _curves(book: Portfolio) -> Iterator[Block]:
    curves = book.read(book.tables.vintage_curves).astype({"vintage": str})
    curves = curves[(curves["age_months"] <= 120) & (curves["loans"] >= MIN_LOANS)]
    age = number("age_months", "Months since the first payment")
    scope = f"{curves.groupby('vintage')['loans'].max().sum():,} loans."
    for column, title in (("is_90dpd", "Ever 90 days late"), ("prepaid", "Prepaid")):
        share = number(column, "Cumulative share of loans", "%")
        yield Chart(f"{title}, by vintage", charts.lines(curves, age, share, "vintage"), scope)


def _underwriting(book: Portfolio) -> Iterator[Block]:
    distributions = book.read(book.tables.quarterly_originations)
    for measure, title, unit in (
        ("credit_score", "Credit score", ""),
        ("ltv_pct", "Loan-to-value ratio", ", %"),
        ("dti_pct", "Debt-to-income ratio", ", %"),
    ):
        rows = by_quarter(distributions[distributions["measure"] == measure])
        bands = []
        for low, high in (("p10", "p90"), ("p25", "p75")):
            bottom = number(low, title + unit, zero=False)
            bands.append(charts.layer({"type": "area", "opacity": 0.18}, x=QUARTER, y=bottom, y2={"field": high}))
        spec = charts.lines(rows, QUARTER, number("p50", title + unit, zero=False), None, *bands, points=True)
        caption = f"Median, middle half, and 10th to 90th percentile of {rows['loans'].sum():,} loans."
        yield Chart(f"{title} at origination", _broken_at_gaps(spec, rows), caption)


def _losses(book: Portfolio) -> Iterator[Block]:
    losses = book.read(book.tables.vintage_losses)
    shares = pd.DataFrame(
        {
            "vintage": losses["vintage"].astype(str),
            "run": (losses["vintage"].diff() > 1).cumsum(),
            "cure rate": losses["cure_rate"].where(losses["ever_90dpd"] >= MIN_LOANS),
            "severity": losses["severity"].where(losses["liquidated"] >= MIN_LOANS),
        }
    )
    rows = shares.melt(["vintage", "run"])
    vintage = charts.label("vintage", "Vintage")
    yield Chart(
        "Cures and loss severity",
        _broken_at_gaps(charts.lines(rows, vintage, number("value", "Share", "%"), "variable", points=True), rows),
        f"Cures among loans that were ever 90 days late ({losses['ever_90dpd'].sum():,}); loss over the balance of "
        f"liquidated loans ({losses['liquidated'].sum():,}).",
    )


def _transitions(book: Portfolio) -> Iterator[Block]:
    yield Heading("Month to month")
    tables = book.tables
    cells = book.query(
        f"""
        SELECT strftime(month, '%Y-%m') AS month,
            len(list_filter({list(AGE_BANDS.values())}, lambda start: start <= age_years)) - 1 AS band,
            list_position({list(STATES)}, from_state) - 1 AS before,
            list_position({list(STATES)}, to_state) - 1 AS after,
            sum(loans)::BIGINT AS loans,
            round(sum(balance_usd) / 1000)::BIGINT AS thousands
        FROM {tables.transitions.name} GROUP BY ALL ORDER BY ALL""",
        tables.transitions,
    )
    by_month = {month: rows.drop(columns="month").to_numpy().tolist() for month, rows in cells.groupby("month")}
    data = {"months": by_month, "bands": list(AGE_BANDS), "states": STATE_NAMES, "open": len(OPEN_STATES)}
    yield Widget("transitions", data)

    in_order = {"scale": {"domain": STATE_NAMES}}
    on_top = {"axis": {"orient": "top", "labelAngle": 0}}
    after = charts.label("to", "State this month (numbers are months delinquent)") | in_order | on_top
    before = charts.label("from", "State last month") | in_order
    spec = charts.heat_map(pd.DataFrame({"from": STATE_NAMES}), after, before, "share", ".1%")
    caption = "Each row sums to 100%. A row is empty if no loan was in that state."
    yield Chart("Transition matrix", spec, caption, is_wide=True, name="matrix")

    query = f"FROM {tables.stay_current.name} WHERE loans >= 100 ORDER BY month"
    stay = book.query(query, tables.transitions, tables.stay_current)
    share = number("share", "Share of current loans", ".1%", zero=False)
    yield Chart(
        "Current loans that stay current",
        charts.lines(stay, charts.time("month", "Month"), share),
        "Among those that did not exit that month, in months with 100 or more of them.",
        is_wide=True,
    )


def _forecast(book: Portfolio) -> Iterator[Block]:
    totals = book.query(
        f"""
        WITH latest AS (FROM {book.tables.forecasts.name} QUALIFY origin = max(origin) OVER (PARTITION BY kind))
        SELECT kind, month, measure, sum(predicted) AS predicted, sum(actual) AS actual FROM latest
        WHERE measure <> 'loans' OR state IN ('3', '4', '5', '6', '7+', 'reo') GROUP BY ALL ORDER BY ALL""",
        book.tables.forecasts,
    ).replace({"kind": {"backtest": "back-test"}})
    if totals.empty:
        return
    yield Heading("Markov forecast")
    yield (
        "Each vintage's last 12 months of transitions are rolled forward. The back-test does the same from a year "
        "earlier, so it leaves out vintages under two years old."
    )
    for measure, title, unit in (
        ("loans", "Loans 90 or more days late", ""),
        ("balance_usd", "Balance", ", $"),
        ("cash_flow_usd", "Monthly cash flow", ", $"),
        ("loss_usd", "Monthly loss", ", $"),
    ):
        predicted = totals[totals["measure"] == measure]
        tested = predicted.dropna(subset="actual")
        shown = pd.concat([tested.assign(kind="actual", predicted=tested["actual"]), predicted])
        caption = ""
        if tested["actual"].sum():
            error = tested["predicted"].sum() / tested["actual"].sum() - 1
            caption = f"Over the back-test the forecast is off by {error:+.1%}."
        spec = charts.lines(shown, charts.time("month", "Month"), number("predicted", title + unit, "~s"), "kind")
        yield Chart(title, spec, caption)
