"""The examination on a report's first screen."""

import pandas as pd

from mortgage_assets.analyses.disparities.wording import say_group
from mortgage_assets.analyses.treatment import STEP, measures, tables
from mortgage_assets.analyses.treatment.measures import ALL_PRODUCTS
from mortgage_assets.analyses.treatment.result import Examined
from mortgage_assets.analyses.treatment.wording import listed
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Grid, capital
from mortgage_assets.report.page import Answer
from mortgage_assets.report.results import Results

_ON_CARDS = (measures.UNDERWRITING, measures.PRICING, measures.REDLINING)
_COLORS = {"concern": "red", "evidence missing": "amber", "not run": "amber"}


def examined(results: Results) -> Examined | None:
    return results.inputs.result(STEP.name, results.name, Examined)


def cards(results: Results) -> list[Answer]:
    """The three questions that examiners ask first."""
    found = examined(results)
    tones = {"concern": "concern", "evidence missing": "undetermined", "not run": "undetermined"}
    return [
        Answer(capital(one.analysis), capital(one.status), one.gist, tones.get(one.status, ""))
        for one in (found.outcomes if found else [])
        if one.analysis in _ON_CARDS
    ]


def picture(results: Results) -> list[Block]:
    """The odds of denial before and after controls, and a line for each analysis."""
    found = examined(results)
    if not found:
        return []
    shown = [one for one in found.outcomes if one.analysis not in _ON_CARDS]
    lines = pd.DataFrame(
        {"analysis": capital(one.analysis), "status": one.status, "sentence": one.gist} for one in shown
    )
    columns = {"analysis": ("Analysis", "{}"), "status": ("Result", "{}"), "sentence": ("Why", "{}")}
    table = Grid("The other analyses", lines, columns, tones={"status": lambda row: _COLORS.get(row["status"], "")})
    return [*gap_chart(results, measures.DENIAL), table]


def named(gaps: pd.DataFrame) -> pd.DataFrame:
    """With each row's group and control group in words."""
    records = gaps.to_dict("records")
    return gaps.assign(
        group=[say_group(row["attribute"], row["group_name"]) for row in records],
        control=[say_group(row["attribute"], row["control_group"]) for row in records],
    )


def gap_chart(results: Results, measure: measures.Measure) -> list[Block]:
    """A measure's gaps over all products, if any is estimated."""
    gaps = named(results.table(tables.ADJUSTED_GAPS, measure=measure.name, product=ALL_PRODUCTS))
    gaps = gaps[gaps["group"].isin(gaps.loc[gaps["is_adjusted"].astype(bool), "group"])]
    if gaps.empty:
        return []
    kinds = gaps["is_adjusted"].map({True: "after controls", False: "raw"}).mask(gaps["is_proxied"], "proxied, linear")
    weighted = gaps[gaps["is_proxied"]]
    weighted = weighted.assign(kind="proxied, weighted", value=weighted["weighted_value"], low=None, high=None)
    gaps = pd.concat([gaps.assign(kind=kinds), weighted])
    gaps["name"] = gaps["group"] + gaps["n"].map(" ({:,})".format)
    is_odds = measure.unit == "odds"
    words = measure.words if results.study.is_decision or not is_odds else "odds of a bad outcome"
    if is_odds:
        x = charts.number("value", "Odds ratio against the control group", "~g", type="log")
    else:
        x = charts.number("value", "Basis points against the control group", "~g")
    spec = charts.intervals(gaps, x, "name", "kind", charts.rule("x", int(is_odds)), side_by_side=True)
    controls = listed(list(gaps["control"].unique()))
    caption = f"All products, against {controls}, with 95% intervals and each group's rows in parentheses."
    return [Chart(f"{capital(words)} by group", spec, caption, is_wide=True)]
