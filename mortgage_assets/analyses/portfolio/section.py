"""The Freddie Mac portfolio's history."""

from collections.abc import Callable, Iterator

import pandas as pd

from mortgage_assets.analyses.portfolio import ANALYSES
from mortgage_assets.analyses.portfolio.tables import EXIT_STATES, OPEN_STATES
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, Heading, Widget
from mortgage_assets.report.results import Results
from mortgage_assets.warehouse.catalogue import connect

LABELS = {"is_90dpd": "90+ days late", "is_90dpd_outside_relief": "outside relief", "is_troubled": "troubled"}
AGE_BANDS = {
    "under 1 year": 0,
    "1 year": 1,
    "2 years": 2,
    "3 years": 3,
    "4 years": 4,
    "5 to 9 years": 5,
    "10 years or more": 10,
}
_TABLES = [*(table for step in ANALYSES[0].steps for table in step.tables), *ANALYSES[0].views]
Query = Callable[[str], pd.DataFrame]


def portfolio(results: Results) -> Iterator[Block]:
    if not results.inputs.built("transitions"):
        return

    def query(sql: str) -> pd.DataFrame:
        with connect(results.inputs, *_TABLES) as connection:
            return connection.sql(sql).df()

    yield "These figures use every loan that was read, relief refinances included, and not only the sample."
    yield from _vintages(results, query)
    yield from _transitions(query)
    yield from _forecast(query)


def _vintages(results: Results, query: Query) -> Iterator[Block]:
    quarter = charts.label("period", "Origination quarter") | {"axis": {"labelOverlap": True, "labelAngle": -45}}
    rates = query("SELECT *, vintage || 'Q' || quarter AS period FROM quarterly_delinquency ORDER BY ALL")
    own = rates[rates["horizon_months"] == results.study.horizon_months].replace({"label": LABELS})
    caption = "The gap between the labels is forbearance and disaster relief. Where they agree, one line hides another."
    yield Chart(
        f"Delinquency within {results.study.horizon_months} months, by label",
        charts.lines(own, quarter, number("rate", "Share of loans", "%"), "label", points=True),
        caption,
    )
    own = rates[rates["label"] == results.settings.label].assign(
        horizon=lambda f: f["horizon_months"].astype(str) + " months"
    )
    yield Chart(
        "The study's label, by horizon",
        charts.lines(own, quarter, number("rate", "Share of loans", "%"), "horizon", points=True),
    )
    curves, age = (
        query("FROM vintage_curves WHERE age_months <= 120 ORDER BY ALL"),
        number("age_months", "Months since the first payment"),
    )
    curves["vintage"] = curves["vintage"].astype(str)
    for column, title in (("is_90dpd", "Ever 90 days late"), ("prepaid", "Prepaid")):
        yield Chart(
            f"{title}, by vintage",
            charts.lines(curves, age, number(column, "Cumulative share of loans", "%"), "vintage"),
        )
    spreads = query("SELECT *, vintage || 'Q' || quarter AS period FROM quarterly_originations ORDER BY ALL")
    for measure, title in (
        ("credit_score", "Credit score"),
        ("ltv_pct", "Loan-to-value ratio, %"),
        ("dti_pct", "Debt-to-income ratio, %"),
    ):
        bands = [
            charts.layer(
                {"type": "area", "opacity": 0.18}, x=quarter, y=number(low, title, zero=False), y2={"field": high}
            )
            for low, high in (("p10", "p90"), ("p25", "p75"))
        ]
        spec = charts.lines(
            spreads[spreads["measure"] == measure], quarter, number("p50", title, zero=False), None, *bands
        )
        yield Chart(
            f"{title.removesuffix(', %')} at origination", spec, "Median, middle half, and 10th to 90th percentile."
        )
    losses = query("FROM vintage_losses ORDER BY vintage").astype({"vintage": str})
    shown = losses.assign(severity=losses["severity"].where(losses["liquidated"] >= 10)).rename(
        columns={"cure_rate": "cure rate"}
    )
    spec = charts.lines(
        shown.melt("vintage", ["cure rate", "severity"]),
        charts.label("vintage", "Vintage"),
        number("value", "Share", "%"),
        "variable",
        points=True,
    )
    yield Chart(
        "Cures and loss severity",
        spec,
        "Cures among loans ever 90 days late; loss over the balance of liquidated loans.",
    )
    columns = {
        "period": ("Quarter", "{}"),
        "horizon_months": ("Months", "{}"),
        "label": ("Label", "{}"),
        "loans": ("Loans", "{:,}"),
        "rate": ("Rate", "{:.2%}"),
    }
    yield Grid("Delinquency by quarter, horizon and label", rates, columns, is_folded=True)


def _transitions(query: Query) -> Iterator[Block]:
    yield Heading("Month to month")
    states, starts = [*OPEN_STATES, *EXIT_STATES], list(AGE_BANDS.values())
    cells = query(f"""
        SELECT strftime(month, '%Y-%m') AS month, len(list_filter({starts}, lambda start: start <= age_years)) - 1
            AS band,
            list_position({states}, from_state) - 1 AS before, list_position({states}, to_state) - 1 AS after,
            sum(loans)::BIGINT AS loans, round(sum(balance_usd) / 1000)::BIGINT AS thousands
        FROM transitions GROUP BY ALL ORDER BY ALL""")
    by_month = {month: rows.to_numpy()[:, 1:].tolist() for month, rows in cells.groupby("month")}
    yield Widget(
        "transitions", {"months": by_month, "bands": list(AGE_BANDS), "states": states, "open": len(OPEN_STATES)}
    )
    x = charts.label("to", "State this month (numbers are months late)") | {
        "scale": {"domain": states},
        "axis": {"orient": "top", "labelAngle": 0},
    }
    spec = charts.heat_map(
        pd.DataFrame({"from": states}),
        x,
        charts.label("from", "State last month") | {"scale": {"domain": states}},
        "share",
        ".1%",
    )
    yield Chart(
        "Transition matrix", spec, "Each row sums to 100%. A row is empty if no loan was in that state.", True, "matrix"
    )
    stay = query("FROM stay_current WHERE loans >= 100 ORDER BY month")
    spec = charts.lines(
        stay, charts.time("month", "Month"), number("share", "Share of current loans", ".1%", zero=False)
    )
    yield Chart("Current loans that stay current", spec, "Among those that did not exit that month.", True)


def _forecast(query: Query) -> Iterator[Block]:
    rows = query("""
        WITH latest AS (FROM forecasts QUALIFY origin = max(origin) OVER (PARTITION BY kind))
        SELECT kind, month, measure, sum(predicted) AS predicted, sum(actual) AS actual FROM latest
        WHERE measure <> 'loans' OR state IN ('3', '4', '5', '6', '7+', 'reo') GROUP BY ALL ORDER BY ALL""")
    if rows.empty:
        return
    yield Heading("Markov forecast")
    yield (
        "Each vintage's last 12 months of transitions are rolled forward. The back-test does the same from a year "
        "earlier, so it leaves out vintages under two years old."
    )
    titles = {
        "loans": "Loans 90 or more days late",
        "balance_usd": "Balance, $",
        "cash_flow_usd": "Monthly cash flow, $",
        "loss_usd": "Monthly loss, $",
    }
    for measure, title in titles.items():
        own = rows[rows["measure"] == measure]
        tested = own.dropna(subset="actual")
        shown = pd.concat([tested.assign(kind="actual", predicted=tested["actual"]), own])
        error = tested["predicted"].sum() / tested["actual"].sum() - 1 if tested["actual"].sum() else None
        caption = f"Over the back-test the forecast is off by {error:+.1%}." if error is not None else ""

        yield Chart(
            title.removesuffix(", $"),
            charts.lines(shown, charts.time("month", "Month"), number("predicted", title, "~s"), "kind"),
            caption,
        )
