"""The cut-off with its sliders, and the reasons."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mortgage_assets.decisions.cutoffs import shown_thresholds
from mortgage_assets.report import charts
from mortgage_assets.report.blocks import Block, Chart, Grid, Heading, Widget, capital
from mortgage_assets.report.charts import number
from mortgage_assets.report.results import Results
from mortgage_assets.warehouse.tables.decisions import ILLUSTRATIVE_REASON_CODES, REASON_CODES


def _numbers(column: pd.Series) -> list[float | None]:
    return [None if np.isnan(value) else value for value in column.tolist()]


def cutoff(r: Results) -> Iterator[Block]:
    if not r.champion:
        return
    chosen, curve = r.one("cutoffs", model=r.champion), r("cost_curve", model=r.champion, sample="test")
    if r.study.is_decision:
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
    groups = r("group_curve", model=r.champion).groupby(["attribute", "group_name"], sort=False)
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
            if r.study.is_decision
            else {"lgd": chosen.lgd, "margin": chosen.margin, "ead": r.facts("cutoffs")["mean_exposure_usd"]}
        ),
    )
    x = number("approval_rate", "Approval rate", "%", zero=False)
    y = (
        number("value", "Denial rate among those it approves", "%")
        if r.study.is_decision
        else number("value", "Cost on the test set, $", "~s", zero=False)
    )
    here = {"data": {"name": "here", "values": []}} | charts.layer(
        {"type": "rule", "color": charts.RED, "strokeWidth": 2}, x=x
    )
    spec = charts.draw(
        pd.DataFrame(),
        charts.layer("line", x=x, y=y, **({} if r.study.is_decision else {"color": {"field": "line"}})),
        here,
    )
    yield Chart(
        "The trade-off" if r.study.is_decision else "Cost curve",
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
            charts.rule("x", r.settings.fairness.min_air),
        )
        yield Chart("Approval ratios at that cut-off", spec, "Groups with at least 50 test rows.", name="ratios")
    results = r("cutoff_results")
    columns = {
        "policy": ("Cut-off", "{}"),
        "approval_rate": ("Approved", "{:.1%}"),
        "bad_rate": (f"{capital(r.bad)} rate", "{:.2%}"),
    }
    columns |= {} if r.study.is_decision else {"realised_cost_usd": ("Cost", "${:,.0f}")}
    columns |= {
        name: (capital(name.replace("_", " ")), "{:,}")
        for name in ("bad_declined", "good_declined", "bad_approved", "good_approved")
    }
    columns |= {name: (capital(name), "{:.3f}") for name in ("precision", "recall", "f1")}
    yield Grid(
        f"{capital(r.champion_name)} on the test set",
        r("cutoff_results", model=r.champion, dimension="all"),
        columns,
    )
    yield Grid(
        "Every model, period and region",
        results,
        {"model": ("Model", "{}"), "segment": ("Segment", "{}"), **columns},
        is_folded=True,
    )
    swaps = r("swap_sets", swap=["swap in", "swap out"]).assign(rate=lambda f: f["bad"] / f["n"])
    columns = {
        "model": ("Model", "{}"),
        "swap": ("Set", "{}"),
        "n": ("Rows", "{:,}"),
        "rate": (f"{capital(r.bad)} rate", "{:.1%}"),
        "exposure_usd": ("Exposure", "${:,.0f}"),
    }
    yield Grid(
        "Swap sets against the scorecard at an equal approval rate (swap in: only the other model approves)",
        swaps,
        columns,
        is_folded=True,
    )


def reasons(r: Results) -> Iterator[Block]:
    if not r.champion:
        return
    near = (
        "the 5% of training rows just above the cut-off"
        if r.settings.reasons.reference == "cutoff"
        else "all training rows"
    )
    yield (
        f"A reason is a feature that raised this applicant's risk against {near}, by its exact Shapley value; for the "
        "scorecard that is the shortfall in points. Features that tell one story are merged. A notice that cites a "
        "credit score also needs the credit bureau's key factors, which this data does not have."
    )
    ranked = r("shap_importance").assign(label=lambda f: f["feature"].map(r.labels))
    order = list(ranked.groupby("feature")["importance"].max().nlargest(12).index)
    ranked = pd.concat(ranked[ranked["feature"] == name] for name in order)
    size = number("importance", "Mean absolute Shapley value, log-odds")
    yield Chart(
        "What drives each model", charts.bars(ranked, size, "label", "model", side_by_side=True), name="importance"
    )
    is_illustrative = shown_thresholds(r.home, r.name)[r.champion][1]
    given = r.home.read(
        ILLUSTRATIVE_REASON_CODES if is_illustrative else REASON_CODES, r.name, ["model", "rank", "feature"]
    )
    if len(
        first := given[(given["model"] == r.champion) & (given["rank"] == 1)]["feature"]
        .map(r.labels)
        .value_counts()
        .reset_index()
    ):
        title = "Principal reasons" + (" at the illustrative cut-off" if is_illustrative else "")
        yield Chart(title, charts.bars(first, number("count", "Declined test rows"), "feature"))
    for name in order[:4]:
        own, value = r("shap_dependence", feature=name), number("contribution", "Shapley value, log-odds")
        if len(own):
            spec = charts.intervals(own, value, "bin", "model", charts.rule("x", 0), side_by_side=True)
            yield Chart(
                f"Dependence on {r.labels[name]}", spec, "Mean, and 10th to 90th percentile, against all training rows."
            )
    examples = r("worked_examples", model=r.champion)
    if len(examples):
        yield Heading("Worked examples")
        yield (
            "These applicants are invented: each is a rounded blend of at least ten declined rows, and is none of "
            "them. Features that tell one story give a reason only if their sum raises the risk."
        )
    for count, rows in examples.groupby("example"):
        rows = (
            rows[(rows["contribution"].abs().rank(ascending=False, method="first") <= 7) | rows["rank"].notna()]
            .sort_values("contribution", ascending=False)
            .assign(
                name=lambda f: f["feature"].map(r.labels) + ": " + f["value"],
                effect=lambda f: np.where(f["contribution"] > 0, "raises risk", "lowers risk"),
            )
        )
        listed = examples[examples["example"] == count].dropna(subset="rank").sort_values("rank")
        title = f"Applicant {count}: {rows['probability'].iloc[0]:.1%} risk" + (
            " (illustrative cut-off)" if rows["is_illustrative"].iloc[0] else ""
        )
        caption = "Reasons given:\n" + "\n".join(f"{row.rank:.0f}. {row.reason}" for row in listed.itertuples())
        yield Chart(
            title,
            charts.bars(rows, number("contribution", "Log-odds against the reference group"), "name", "effect"),
            caption,
        )
