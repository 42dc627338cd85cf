"""The comparison experiments, where they have been run."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mortgage_assets.analyses.experiments import tables
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Fold, Grid, Heading, capital, interval
from mortgage_assets.report.results import Results

TITLES = {
    "classifiers": "Classifiers",
    "imbalance": "Imbalance",
    "selection": "Feature selection",
    "protected": "With and without protected attributes",
    "economy": "Economic indicators",
    "leakage": "Leakage",
}
METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "f1_approve": "F1, approvals",
    "auc": "AUC",
}
COUNTS = ("bad_declined", "good_declined", "bad_approved", "good_approved")


def experiments(results: Results) -> Iterator[Block]:
    for name, title in TITLES.items():
        if not (manifest := results.inputs.manifest(step := f"experiment_{name}", results.name)):
            continue
        yield Heading(title)
        if manifest.skipped:
            yield f"Skipped: {manifest.skipped}."
            continue
        yield manifest.facts["summary"]
        measured, details = (
            results.table(tables.EXPERIMENT_RESULTS, experiment=step),
            results.table(tables.EXPERIMENT_DETAILS, experiment=step),
        )
        yield from _charts(results, name, measured, details)
        yield _grid(title, measured)


def _grid(title: str, measured: pd.DataFrame) -> Grid:
    cells = measured.assign(
        text=[interval(",.0f" if row["metric"] in COUNTS else ".3f")(row) for row in measured.to_dict("records")]
    )
    wide = cells.pivot_table("text", ["protocol", "variant", "train_rows"], "metric", "first", sort=False).reset_index()
    columns: dict[str, Any] = {
        "protocol": ("Protocol", "{}"),
        "variant": ("Variant", "{}"),
        "train_rows": ("Rows", "{:,}"),
    }
    names = sorted(cells["metric"].unique(), key=lambda name: name not in METRICS)
    return Grid(
        f"{title}: all figures",
        wide,
        columns | {n: (METRICS.get(n, capital(n.replace("_", " "))), "{}") for n in names},
        is_folded=True,
    )


def _charts(results: Results, name: str, measured: pd.DataFrame, details: pd.DataFrame) -> Iterator[Block]:
    def compare(metric: str, rows: pd.DataFrame = measured, caption: str = "") -> Chart:
        own, x = rows[rows["metric"] == metric], number("value", METRICS[metric], ".3f")
        by = "protocol" if own["protocol"].nunique() > 1 else None
        return Chart(
            METRICS[metric], charts.intervals(own, x, "variant", by, side_by_side=bool(by)), caption, name == "leakage"
        )

    if name == "classifiers":
        yield compare("auc", caption="99% intervals over the repeated splits, 95% on the test set.")
        yield compare("accuracy")
        yield Chart(
            "The logistic regression's coefficients",
            charts.bars(
                details[details["subject"] != ""], number("value", "Log-odds for one standard deviation"), "subject"
            ),
        )
        yield Chart(
            "The network's learning curve",
            charts.lines(
                details[details["subject"] == ""],
                number("position", "Epoch"),
                number("value", "Loss or error", zero=False),
                "kind",
            ),
        )
    elif name == "imbalance":
        yield from (compare("auc"), compare("f1"))
        columns: dict[str, Any] = {
            "variant": ("Cluster", "{}"),
            "kind": ("What", "{}"),
            "subject": ("Feature", "{}"),
            "value": ("Value", "{:+.2f}"),
        }
        yield Grid("The clusters of bad loans", details, columns, is_folded=True)
    elif name == "selection":
        for method, rows in details[(details["kind"] == "score") & (details["position"] <= 7)].groupby("variant"):
            yield Chart(
                f"Top seven by {method}",
                charts.bars(rows.replace({"subject": results.labels}), number("value", capital(method)), "subject"),
            )
        x = number("position", "Features in the tree", "d")
        yield Chart(
            "A tree as features are added",
            charts.lines(
                details[details["kind"] != "score"], x, number("value", "Test AUC", zero=False), "variant", points=True
            ),
        )
    elif name == "protected":
        x = number("value", "With the attributes, less without them", "+.3f")
        spec = charts.intervals(
            measured[measured["protocol"] == "difference"],
            x,
            "variant",
            "metric",
            charts.rule("x", 0),
            side_by_side=True,
        )
        yield Chart(
            "What the attributes change", spec, "99% intervals that allow for overlapping splits.", is_wide=True
        )
        trees = [
            _tree(variant, nodes, results.bad)
            for variant, nodes in results.table(tables.EXPERIMENT_TREES).groupby("variant", sort=False)
        ]
        yield from (trees[0], Fold("The other trees", trees[1:]))
    elif name == "economy":
        own = measured[measured["metric"].str.contains("Brier")].sort_values("value")
        yield Chart(
            "Each series added to the scorecard",
            charts.bars(own, number("value", "Change in the test Brier score (lower is better)", "+.1%"), "variant"),
            is_wide=True,
        )
    else:
        yield from (compare("f1_approve"), compare("auc"))


def _tree(title: str, nodes: pd.DataFrame, bad: str) -> Chart:
    """An outline: each node on its own line, to the right of its parent and joined to it."""
    nodes = nodes.assign(line=range(len(nodes)), parent_depth=nodes["depth"] - 1)
    nodes["parent_line"] = nodes["parent"].map(nodes.set_index("node")["line"])
    nodes["text"] = [f"{row.condition}   ({row.n:,} rows, {bad} rate {row.bad_rate:.1%})" for row in nodes.itertuples()]
    x = {"field": "depth", "type": "quantitative", "axis": None, "scale": {"domain": [-0.4, 24]}}
    y = {"field": "line", "type": "quantitative", "axis": None, "scale": {"reverse": True, "nice": False}}
    branch, start = {"type": "rule", "color": "#c3cad3"}, x | {"field": "parent_depth"}
    return Chart(
        f"Tree: {title}",
        charts.draw(
            nodes,
            charts.layer(branch, x=start, y=y | {"field": "parent_line"}, y2={"field": "line"})
            | {"transform": [{"filter": "datum.depth > 0"}]},
            charts.layer(branch, x=start, x2={"field": "depth"}, y=y) | {"transform": [{"filter": "datum.depth > 0"}]},
            charts.layer(
                {"type": "circle", "size": 110, "opacity": 1},
                x=x,
                y=y,
                color={"field": "bad_rate", "type": "quantitative", "legend": None, "scale": {"scheme": "oranges"}},
            ),
            charts.layer(
                {"type": "text", "align": "left", "dx": 10, "color": "#1d2733", "fontSize": 12},
                x=x,
                y=y,
                text={"field": "text"},
            ),
            height=19 * len(nodes),
        ),
        "An unknown number stands at its training median.",
        is_wide=True,
    )
