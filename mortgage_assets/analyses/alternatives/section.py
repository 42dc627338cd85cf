"""The report's section on less discriminatory alternatives."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mortgage_assets.analyses.alternatives import findings, tables
from mortgage_assets.analyses.alternatives.result import Searched
from mortgage_assets.analyses.disparities.wording import say_attribute, say_group
from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Grid, capital, interval
from mortgage_assets.report.results import Results

CHARTED_FEATURES = 12


def _frontier(rows: pd.DataFrame) -> Chart:
    titles = {name: capital(model.title) for name, model in CREDIT_MODELS.items()}
    roles = np.select([rows["setting"] == "", rows["is_chosen"]], ["As it is", "Chosen"], "Candidate")
    rows = rows.assign(role=roles, kind=rows["candidate_model"].map(titles).fillna(rows["description"]))
    x = charts.number("air", "Lowest AIR", ".3f", zero=False)
    y = charts.number("auc", "AUC", ".3f", zero=False)
    edge = charts.layer({"type": "line", "color": charts.GREY}, x=x, y=y)
    edge["data"] = {"values": charts.records(rows.loc[rows["is_on_frontier"], ["air", "auc"]])}
    dots = charts.layer(
        {"type": "point", "filled": True, "size": 80, "opacity": 0.9},
        x=x,
        y=y,
        color={"field": "kind"},
        shape={"field": "role"},
        detail={"field": "description"},
    )
    caption = (
        "Quick fits, compared at one approval rate on training rows that they did not see. The line is the frontier."
    )
    return Chart("Accuracy against fairness", charts.draw(rows.iloc[::-1], edge, dots), caption, is_wide=True)


def _on_the_test_set(results: Results, rows: pd.DataFrame, test_rows: int) -> Iterator[Block]:
    chosen = rows[rows["is_chosen"]]
    if chosen.empty:
        return
    tested = rows[rows["test_auc"].notna()]
    verdicts = tested["is_confirmed"].map({True: "Yes", False: "No"}).where(tested["setting"] != "")
    columns = {
        "description": ("Model", "{}"),
        "test_auc": ("AUC", "{:.3f}"),
        "test_approval_rate": ("Approved", "{:.1%}"),
        "test_air": ("Lowest AIR", "{:.3f}"),
        "air_gain": ("AIR gain at the same approval rate (97.5%)", _with_interval("air_gain")),
        "auc_change": ("AUC change (95%)", _with_interval("auc_change")),
        "verdict": ("Confirmed", "{}"),
    }
    yield Grid(f"The finalists on {test_rows:,} test rows", tested.assign(verdict=verdicts), columns)
    if chosen["is_confirmed"].all():
        lines = pd.DataFrame({"line": chosen["setting"].iloc[0].split("\n")})
        yield Grid("To adopt it", lines, {"line": ("Set in the study's table of mortgage.toml", "{}")})
    groups = results.table(tables.ALTERNATIVE_GROUPS)
    columns = {
        "attribute": ("Attribute", lambda row: capital(say_attribute(row["attribute"]))),
        "group_name": ("Group", "{}"),
        "n": ("Test rows", "{:,}"),
        "approval_rate": ("Approved now", "{:.1%}"),
        "new_approval_rate": ("Approved with it", "{:.1%}"),
        "air": ("AIR now", "{:.3f}"),
        "new_air": ("AIR with it", "{:.3f}"),
        "is_worse_off": ("Materially worse off", lambda row: "Yes" if row["is_worse_off"] else "No"),
    }
    yield Grid("Every group under the chosen candidate", groups, columns, is_folded=True)


def _with_interval(name: str) -> object:
    return interval("+.3f", name, f"{name}_low", f"{name}_high")


def _shares(results: Results) -> Iterator[Block]:
    rows = results.table(tables.GAP_SHARES)
    if rows.empty:
        return
    groups = list(map(say_group, rows["attribute"], rows["group_name"]))
    rows = rows.assign(group=groups, label=rows["feature"].map(results.labels).map(capital))
    rows = rows.drop_duplicates(["group", "feature"])
    largest = rows["share"].abs().groupby(rows["feature"]).max().nlargest(CHARTED_FEATURES).index
    x = charts.number("share", "Share of the gap", ".0%")
    title = CREDIT_MODELS[rows["model"].iloc[0]].title
    yield Chart(
        "What carries the gap",
        charts.bars(rows[rows["feature"].isin(largest)], x, "label", "group", side_by_side=True),
        f"Exact Shapley shares of the gap in mean log-odds between each group and its control group under {title}, on "
        "training rows. A negative share narrows the gap. Removals were tried in this order.",
        is_wide=True,
    )
    columns = {
        "group": ("Group", "{}"),
        "label": ("Feature", "{}"),
        "contribution": ("Log-odds", "{:+.3f}"),
        "share": ("Share of the gap", "{:.1%}"),
    }
    yield Grid("Every feature's share of the gap", rows, columns, is_folded=True)


def alternatives(results: Results) -> Iterator[Block]:
    if results.study.kind != "model":
        return
    searched = results.inputs.result("alternatives", results.name, Searched)
    if searched is None:
        if results.study.attributes:
            yield f"No less discriminatory alternative was sought: {results.skipped('alternatives')}."
        return
    yield searched.summary
    if not searched.groups:
        yield findings.ATTRIBUTES_NOTE
        return
    cut_off = " Every figure is at the illustrative cut-off." if searched.is_illustrative else ""
    yield f"The lowest AIR is taken over: {', '.join(searched.groups)}.{cut_off} Nothing is adopted automatically."
    yield findings.ATTRIBUTES_NOTE
    rows = results.table(tables.ALTERNATIVES)
    rows = rows.assign(description=rows["description"].map(capital))
    yield from _on_the_test_set(results, rows, searched.test_rows)
    yield _frontier(rows)
    yield from _shares(results)
    columns = {
        "description": ("Candidate", "{}"),
        "auc": ("Validation AUC", "{:.3f}"),
        "air": ("Validation AIR", "{:.3f}"),
        "harm": ("Group made worse off", "{}"),
    }
    yield Grid("Every candidate", rows, columns, is_folded=True)
