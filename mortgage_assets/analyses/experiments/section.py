"""The comparison experiments, where they have been run."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from mortgage_assets.analyses.experiments import tables
from mortgage_assets.analyses.experiments.bench import Outcome
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Fold, Grid, Heading, capital, interval
from mortgage_assets.report.results import Results

METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "f1_approve": "F1, approvals",
    "auc": "AUC",
}
COUNTS = ("bad_declined", "good_declined", "bad_approved", "good_approved")


class Logged(NamedTuple):
    """One experiment's rows."""

    results: Results
    measured: pd.DataFrame
    details: pd.DataFrame

    def compare(self, metric: str, caption: str = "", is_wide: bool = False) -> Chart:
        rows = self.measured[self.measured["metric"] == metric]
        by = "protocol" if rows["protocol"].nunique() > 1 else None
        spec = charts.intervals(rows, number("value", METRICS[metric], ".3f"), "variant", by, side_by_side=bool(by))
        return Chart(METRICS[metric], spec, caption, is_wide)


def experiments(results: Results) -> Iterator[Block]:
    """Each experiment that has run: its summary, its charts and all its figures."""
    for name, (title, draw) in _PARTS.items():
        step = f"experiment_{name}"
        manifest = results.inputs.manifest(step, results.name)
        if not manifest:
            continue
        yield Heading(title)
        outcome = results.inputs.result(step, results.name, Outcome)
        if not outcome:
            yield f"Skipped: {manifest.skipped}."
            continue
        yield outcome.summary
        measured = results.table(tables.EXPERIMENT_RESULTS, experiment=step)
        yield from draw(Logged(results, measured, results.table(tables.EXPERIMENT_DETAILS, experiment=step)))
        yield _grid(title, measured)


def _grid(title: str, measured: pd.DataFrame) -> Grid:
    texts = [interval(",.0f" if row["metric"] in COUNTS else ".3f")(row) for row in measured.to_dict("records")]
    index = ["protocol", "variant", "train_rows"]
    wide = measured.assign(text=texts).pivot_table("text", index, "metric", "first", sort=False).reset_index()
    columns = {"protocol": ("Protocol", "{}"), "variant": ("Variant", "{}"), "train_rows": ("Training rows", "{:,}")}
    for metric in sorted(measured["metric"].unique(), key=lambda name: name not in METRICS):
        columns[metric] = METRICS.get(metric, capital(metric.replace("_", " "))), "{}"
    return Grid(f"{title}: all figures", wide, columns, is_folded=True, numbers=measured)


def _classifiers(logged: Logged) -> Iterator[Block]:
    yield logged.compare("auc", "99% intervals over the repeated splits, 95% on the test set.")
    yield logged.compare("accuracy")
    is_coefficient = logged.details["subject"] != ""
    size = number("value", "Log-odds for one standard deviation")
    yield Chart("The logistic regression's coefficients", charts.bars(logged.details[is_coefficient], size, "subject"))
    error = number("value", "Loss or error", zero=False)
    curve = charts.lines(logged.details[~is_coefficient], number("position", "Epoch"), error, "kind")
    yield Chart("The network's learning curve", curve)


def _imbalance(logged: Logged) -> Iterator[Block]:
    yield logged.compare("auc")
    yield logged.compare("f1")
    columns = {
        "variant": ("Cluster", "{}"),
        "kind": ("What", "{}"),
        "subject": ("Feature", "{}"),
        "value": ("Value", "{:+.2f}"),
    }
    yield Grid("The clusters of bad loans", logged.details, columns, is_folded=True)


def _selection(logged: Logged) -> Iterator[Block]:
    details = logged.details.replace({"subject": logged.results.labels})
    is_score = details["kind"] == "score"
    for method, rows in details[is_score & (details["position"] <= 7)].groupby("variant"):
        yield Chart(f"Top features by {method}", charts.bars(rows, number("value", capital(method)), "subject"))
    count = number("position", "Features in the tree", "d")
    area = number("value", "Test AUC", zero=False)
    yield Chart("A tree as features are added", charts.lines(details[~is_score], count, area, "variant", points=True))


def _protected(logged: Logged) -> Iterator[Block]:
    differences = logged.measured[logged.measured["protocol"] == "difference"].replace({"metric": METRICS})
    change = number("value", "With the attributes, less without them", "+.3f")
    spec = charts.intervals(differences, change, "variant", "metric", charts.rule("x", 0), side_by_side=True)
    yield Chart("What the attributes change", spec, "99% intervals that allow for overlapping splits.", is_wide=True)
    nodes = logged.results.table(tables.EXPERIMENT_TREES)
    trees = [_tree(variant, rows, logged.results.bad) for variant, rows in nodes.groupby("variant", sort=False)]
    yield trees[0]
    yield Fold("The other trees", trees[1:])


def _economy(logged: Logged) -> Iterator[Block]:
    rows = logged.measured[logged.measured["metric"].str.contains("Brier")].sort_values("value")
    change = number("value", "Change in the test Brier score (lower is better)", "+.1%")
    yield Chart("Each series added on its own", charts.bars(rows, change, "variant"), is_wide=True)


def _leakage(logged: Logged) -> Iterator[Block]:
    yield logged.compare("f1_approve", is_wide=True)
    yield logged.compare("auc", is_wide=True)


_PARTS = {
    "classifiers": ("Classifiers", _classifiers),
    "imbalance": ("Imbalance", _imbalance),
    "selection": ("Feature selection", _selection),
    "protected": ("With and without protected attributes", _protected),
    "economy": ("Economic indicators", _economy),
    "leakage": ("Leakage", _leakage),
}


def _tree(title: str, nodes: pd.DataFrame, bad: str) -> Chart:
    """An outline: each node on its own line, to the right of its parent and joined to it."""
    nodes = nodes.assign(line=range(len(nodes)), parent_depth=nodes["depth"] - 1)
    nodes["parent_line"] = nodes["parent"].map(nodes.set_index("node")["line"])
    nodes["text"] = [f"{row.condition}   ({row.n:,} rows, {bad} rate {row.bad_rate:.1%})" for row in nodes.itertuples()]
    x = {"field": "depth", "type": "quantitative", "axis": None, "scale": {"domain": [-0.4, 24]}}
    y = {"field": "line", "type": "quantitative", "axis": None, "scale": {"reverse": True, "nice": False}}
    branch = {"type": "rule", "color": "#c3cad3"}
    start = x | {"field": "parent_depth"}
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
