"""The robustness checks."""

from collections.abc import Iterator

from mortgage_assets.analyses.robustness import tables
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, capital
from mortgage_assets.report.results import Results


def robustness(results: Results) -> Iterator[Block]:
    if not results.champion:
        return
    checks = results.checks("robustness").drop(["types_and_ranges", "unique_key"], errors="ignore").reset_index()
    checks = checks.assign(
        name=checks["name"].str.replace("_", " ").map(capital),
        passed=checks["passed"].map({True: "passed", False: "warning", None: "skipped"}).fillna("skipped"),
    )
    yield Grid(
        "Checks on a quick copy of the LightGBM challenger",
        checks,
        {"name": ("Check", "{}"), "passed": ("Result", "{}"), "message": ("What was measured", "{}")},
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
