"""The robustness checks."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.robustness import findings, tables
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid
from mortgage_assets.report.results import Results


def robustness(results: Results) -> Iterator[Block]:
    if results.skipped("robustness"):
        return
    recorded = results.checks("robustness")
    checks = [
        {
            "rule": kind.rule,
            "result": {True: "passed", False: "failed"}.get(recorded.at[kind.code, "passed"], "not evaluated"),
            "message": recorded.at[kind.code, "message"],
        }
        for kind in findings.ALL
    ]
    yield Grid(
        f"Checks on quick refits of {results.champion_name}, on samples of the training and test rows",
        pd.DataFrame(checks),
        {"rule": ("Check", "{}"), "result": ("Result", "{}"), "message": ("What was measured", "{}")},
        tones={"result": lambda row: "amber" if row["result"] == "failed" else ""},
    )
    if len(left := results.table(tables.ROBUSTNESS, test="little_is_left_out").replace({"subject": results.labels})):
        yield Chart(
            "What the features on request would add",
            charts.intervals(left, number("value", "Gain in test AUC", "+.3f"), "subject", None, charts.rule("x", 0)),
        )
    if len(curves := results.table(tables.INCIDENCE).melt(["event", "month"], ["predicted", "observed"])):
        curves["line"] = curves["event"] + ", " + curves["variable"]
        spec = charts.lines(
            curves,
            number("month", "Months since the first payment"),
            number("value", "Cumulative incidence", "%", type="sqrt"),
            "line",
            points=True,
        )
        yield Chart(
            "Competing risks on the test set",
            spec,
            "The hazard model has no interest rates, so it cannot foresee waves of prepayment.",
        )
