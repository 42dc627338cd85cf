"""The cut-off with its sliders, and the reasons."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mortgage_assets.analyses.disparities.tables import GROUP_CURVE
from mortgage_assets.analyses.policy import tables
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, Widget, capital
from mortgage_assets.report.results import Results


def _numbers(column: pd.Series) -> list[float | None]:
    return [None if np.isnan(value) else value for value in column.tolist()]


def cutoff(results: Results) -> Iterator[Block]:
    if not results.champion:
        return
    chosen, curve = (
        results.one(tables.CUTOFFS, model=results.champion),
        results.table(tables.COST_CURVE, model=results.champion, sample="test"),
    )
    if results.study.is_decision:
        yield (
            "The outcome is a lender's decision and not a loss, so the cut-off matches the approval rate of the "
            "latest training periods."
        )
    else:
        yield (
            "A funded bad loan costs LGD × EAD and a declined good one forgoes margin × EAD, so the best cut-off is "
            f"margin / (margin + LGD). Costs are assumptions. The LGD of {chosen.lgd:.1%} is {chosen.lgd_source}. "
            "Every loan in this data was funded, so it can justify tightening a policy but not loosening one: it says "
            "nothing of those who were declined."
        )
    if not np.isnan(chosen.illustrative_threshold):
        yield (
            "The cut-off declines under 1%, so reasons and audit are also shown at an illustrative one of "
            f"{chosen.illustrative_threshold:.2%}, which declines 5%."
        )
    groups = results.table(GROUP_CURVE, model=results.champion).groupby(["attribute", "group_name"], sort=False)
    names = [
        "threshold",
        "approval_rate",
        "bad_rate",
        "bad_approved_usd",
        "good_declined_usd",
        "expected_bad_approved_usd",
        "expected_good_declined_usd",
    ]
    yield Widget(
        "costs",
        {name: _numbers(curve[name]) for name in names}
        | {
            "groups": {f"{a}: {g}": _numbers(rows["air"].round(5)) for (a, g), rows in groups},
            "chosen": chosen.threshold,
        }
        | (
            {}
            if results.study.is_decision
            else {"lgd": chosen.lgd, "margin": chosen.margin, "ead": results.facts("cutoffs")["mean_exposure_usd"]}
        ),
    )
    x = number("approval_rate", "Approval rate", "%", zero=False)
    y = (
        number("value", "Denial rate among those it approves", "%")
        if results.study.is_decision
        else number("value", "Cost on the test set, $", "~s", zero=False)
    )
    here = {"data": {"name": "here", "values": []}} | charts.layer(
        {"type": "rule", "color": charts.RED, "strokeWidth": 2}, x=x
    )
    spec = charts.draw(
        pd.DataFrame(),
        charts.layer("line", x=x, y=y, **({} if results.study.is_decision else {"color": {"field": "line"}})),
        here,
    )
    yield Chart(
        "The trade-off" if results.study.is_decision else "Cost curve",
        spec,
        "The red line is the cut-off.",
        not len(groups),
        "costs",
    )
    if len(groups):
        air = number("air", "Approval ratio against the reference group", domainMin=0)
        spec = charts.bars(
            pd.DataFrame({"group": range(len(groups))}),
            air,
            "group",
            None,
            charts.rule("x", results.settings.fairness.min_air),
        )
        yield Chart("Approval ratios at that cut-off", spec, "Groups with at least 50 test rows.", name="ratios")
    every = results.table(tables.CUTOFF_RESULTS)
    columns = {
        "policy": ("Cut-off", "{}"),
        "approval_rate": ("Approved", "{:.1%}"),
        "bad_rate": (f"{capital(results.bad)} rate", "{:.2%}"),
    }
    columns |= {} if results.study.is_decision else {"realised_cost_usd": ("Cost", "${:,.0f}")}
    columns |= {
        name: (capital(name.replace("_", " ")), "{:,}")
        for name in ("bad_declined", "good_declined", "bad_approved", "good_approved")
    }
    columns |= {name: (capital(name), "{:.3f}") for name in ("precision", "recall", "f1")}
    yield Grid(
        f"{capital(results.champion_name)} on the test set",
        results.table(tables.CUTOFF_RESULTS, model=results.champion, dimension="all"),
        columns,
    )
    yield Grid(
        "Every model, period and region",
        every,
        {"model": ("Model", "{}"), "segment": ("Segment", "{}"), **columns},
        is_folded=True,
    )
    swaps = results.table(tables.SWAP_SETS, swap=["swap in", "swap out"]).assign(rate=lambda f: f["bad"] / f["n"])
    columns = {
        "model": ("Model", "{}"),
        "swap": ("Set", "{}"),
        "n": ("Rows", "{:,}"),
        "rate": (f"{capital(results.bad)} rate", "{:.1%}"),
        "exposure_usd": ("Exposure", "${:,.0f}"),
    }
    yield Grid(
        "Swap sets against the scorecard at an equal approval rate (swap in: only the other model approves)",
        swaps,
        columns,
        is_folded=True,
    )
