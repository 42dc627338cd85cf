"""The examiners' screens."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.disparities.section import (
    GROUP,
    named,
)
from mortgage_assets.analyses.treatment import tables
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, capital, interval, p_value
from mortgage_assets.report.results import Results


def screens(results: Results) -> Iterator[Block]:
    if not results.study.attributes:
        return
    among = f" among {results.study.headline}" if results.study.headline else ""
    is_hmda, checks = results.study.source != "table", results.checks("examiner_screens")
    yield (
        f"Adjusted gaps{among} hold equal {results.facts('examiner_screens')['controls']}. "
        + (
            "Public HMDA files have no credit score, so these are screens and not proof."
            if is_hmda
            else "What the table lacks is not held equal, so these are screens and not proof."
        )
    )
    gaps = (
        named(results.table(tables.ADJUSTED_GAPS))
        .assign(kind=lambda f: f["is_adjusted"].map({True: "adjusted", False: "raw"}))
        .sort_values(["name", "kind"])
    )
    for measure, none, scale in (("denial odds ratio", 1, {"type": "log"}), ("rate spread in basis points", 0, {})):
        if len(own := gaps[gaps["measure"] == measure]):
            title = capital(measure if results.study.is_decision else "odds ratio of a bad outcome")
            x = number("value", f"{title}, against the reference group", "~g", **scale)
            yield Chart(
                title, charts.intervals(own, x, "name", "kind", charts.rule("x", none), side_by_side=True), is_wide=True
            )
    columns = {
        "measure": ("Measure", "{}"),
        "kind": ("Kind", "{}"),
        **GROUP,
        "n": ("Rows", "{:,}"),
        "value": ("Estimate", interval(".3f")),
        "p_holm": ("Adjusted p", p_value("p_holm")),
    }
    yield Grid(
        "Odds ratios, marginal effects and pricing gaps",
        gaps.sort_values("measure", kind="stable").drop(columns="name"),
        columns,
        is_folded=True,
    )
    topics = {
        "no_adjusted_gap": "Adjusted odds",
        "no_pricing_gap": "Pricing",
        "matched_pairs_are_listed": "Matched pairs",
        "no_redlining_sign": "Redlining",
    }
    for name, topic in list(topics.items())[: 4 if is_hmda else 1]:
        yield f"{topic}{' skipped' if pd.isna(checks.at[name, 'passed']) else ''}: {checks.at[name, 'message']}"
    columns = {
        "lender": ("Lender", "{}"),
        "market": ("Market", "{}"),
        "basis": ("Basis", "{}"),
        "n": ("Volume", "{:,}"),
        "share": ("In majority-minority tracts", "{:.1%}"),
        "peer_share": ("Peers", "{:.1%}"),
        "p_holm": ("Adjusted p", p_value("p_holm")),
    }
    yield Grid(
        "Redlining screen: the clearest shortfalls",
        results.table(tables.REDLINING).query("share < peer_share").nsmallest(30, "p_value"),
        columns,
        is_folded=True,
    )
