"""The credit policy in the report: how its cut-off was set, its sliders, and what it does on the test set."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.disparities.tables import GROUP_CURVE
from mortgage_assets.analyses.performance.review import load_review
from mortgage_assets.analyses.performance.section import row_noun
from mortgage_assets.analyses.policy import tables
from mortgage_assets.analyses.policy.results import PolicyFacts
from mortgage_assets.models.versions.approval import APPROVED
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Columns, Grid, Widget, capital, counted
from mortgage_assets.report.results import Results
from mortgage_assets.studies.features import MIN_PEOPLE

SLIDER_COLUMNS = (
    *("threshold", "approval_rate", "bad_rate", "bad_approved_usd", "good_declined_usd"),
    *("expected_bad_approved_usd", "expected_good_declined_usd"),
)
POLICIES = {
    "chosen": "The policy",
    "illustrative": "Illustrative cut-off",
    "0.5": "Cut-off at 50%",
    "approve everyone": "Approve everyone",
}
SWAPS = {"swap in": "Only this model approves", "swap out": "Only the scorecard approves"}


def cutoff(results: Results) -> Iterator[Block]:
    facts = results.inputs.result("cutoffs", results.name, PolicyFacts)
    if not facts:
        return
    review = load_review(results.inputs, results.name)
    # The section describes what today's settings give: the champion, or in a validation the user's score.
    model = review.champion or review.subject
    chosen = results.one(tables.CUTOFFS, model=model)
    is_in_points = model == review.subject and not review.is_probability
    yield from _description(results, chosen, review.titles[model], facts, is_in_points)
    yield from _sliders(results, chosen, facts)
    yield from _outcomes(results, model, review.titles)
    yield from _rules_and_grades(results, model, review.titles[model])


def _description(results: Results, chosen: Any, title: str, facts: PolicyFacts, is_in_points: bool) -> Iterator[str]:
    policy, is_decision = results.settings.policy, results.study.is_decision
    measure = "a probability of denial" if is_decision else "a probability of default (PD)"
    if chosen.rule == "costs":
        how = "That is margin / (margin + LGD), where the expected loss of lending equals its expected margin."
    elif chosen.rule == "score":
        how = f"That is a score under {policy.min_score:g}, as the settings ask."
    elif chosen.rule == "approval rate" and policy.approval_rate:
        how = f"It is set to approve {policy.approval_rate:.1%} of the latest training rows, as the settings ask."
    elif chosen.rule == "approval rate":
        how = f"It is set to decline as large a share as the {results.bad} rate of the rows that it was set on."
    else:
        how = "It is given in the settings."
    threshold, given = min(chosen.threshold, 1), results.settings.cutoff
    if is_in_points and given is not None:
        side = f"of {given:g} and above" if results.settings.higher_is_riskier else f"under {given:g}"
        yield f"Your cut-off declines scores {side}. Near it, the fitted {results.bad} rate is {threshold:.2%}."
    elif is_in_points:
        yield (
            f"You gave no cut-off, so one is assumed: it declines the scores whose fitted {results.bad} rate is "
            f"{threshold:.2%} or more. {how}"
        )
    else:
        yield f"{capital(title)} declines from {measure} of {threshold:.2%}. {how}"
    if not np.isnan(chosen.refer_threshold):
        yield f"From {chosen.refer_threshold:.2%} up to the cut-off, an application is referred to an underwriter."
    if not is_decision:
        source = "from the settings" if chosen.lgd_source == "the settings" else chosen.lgd_source
        exposure = "each loan's own amount" if facts.has_own_exposures else f"${facts.mean_exposure_usd:,.0f} a loan"
        yield (
            "A funded bad loan costs its loss given default (LGD) times its exposure, and a declined good one forgoes "
            f"its margin. The LGD of {chosen.lgd:.1%} is {source}, the margin is {chosen.margin:.2%}, and the exposure "
            f"is {exposure}. Every loan in this data was funded, so it can justify tightening a policy but not "
            "loosening one: it says nothing of those who were declined."
        )
    if not np.isnan(chosen.illustrative_threshold):
        yield (
            "The policy declines under 1%, so reasons and fairness are also shown at an illustrative cut-off of "
            f"{chosen.illustrative_threshold:.2%}, which declines 5%."
        )


def _numbers(column: pd.Series) -> list[float | None]:
    return [None if np.isnan(value) else value for value in column.tolist()]


def _sliders(results: Results, chosen: Any, facts: PolicyFacts) -> Iterator[Block]:
    curve = results.table(tables.COST_CURVE, model=chosen.model, sample="test")
    groups = results.table(GROUP_CURVE, model=chosen.model).groupby(["attribute", "group_name"], sort=False)
    data: dict[str, Any] = {name: _numbers(curve[name]) for name in SLIDER_COLUMNS}
    data["groups"] = {f"{attribute}: {group}": _numbers(rows["air"].round(5)) for (attribute, group), rows in groups}
    data["chosen"] = chosen.threshold
    x = number("approval_rate", "Approval rate", "%", zero=False)
    if chosen.rule != "costs":
        title = "The trade-off"
        rate = number("value", f"{capital(results.bad)} rate among those it approves", "%")
        lines = charts.layer("line", x=x, y=rate)
    else:
        data |= {"lgd": chosen.lgd, "margin": chosen.margin, "ead": facts.mean_exposure_usd}
        title, cost = "Cost curve", number("value", f"Cost on the {row_noun(results)}s, $", "~s", zero=False)
        lines = charts.layer("line", x=x, y=cost, color={"field": "line"})
    yield Widget("costs", data)
    here = charts.layer({"type": "rule", "color": charts.RED, "strokeWidth": 2}, x=x)
    caption = "The red line is the cut-off."
    if results.settings.policy.knock_outs or not np.isnan(chosen.refer_threshold):
        caption += " The curve shows the score alone, without knock-out rules or referrals."
    spec = charts.draw(pd.DataFrame(), lines, {"data": {"name": "here", "values": []}} | here)
    yield Chart(title, spec, caption, is_wide=not len(groups), name="costs")
    if len(groups):
        air = number("air", "AIR against the control group", domainMin=0)
        limit = charts.rule("x", results.settings.fairness.min_air)
        spec = charts.bars(pd.DataFrame({"group": range(len(groups))}), air, "group", None, limit)
        yield Chart(
            "Adverse impact ratios at that cut-off",
            spec,
            f"Groups with at least 50 {row_noun(results)}s.",
            name="ratios",
        )


def _without_small_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """With no count or share for a cell of under ten people, whose outcomes the view already withholds."""
    is_small = rows["n"].between(1, MIN_PEOPLE - 1)
    return rows.assign(**{name: rows[name].astype(float).mask(is_small) for name in ("n", "share") if name in rows})


def _outcomes(results: Results, model: str, titles: dict[str, str]) -> Iterator[Block]:
    every, bad = results.table(tables.CUTOFF_RESULTS), capital(results.bad)
    own = results.table(tables.CUTOFF_RESULTS, model=model, dimension="all")
    counts = ["bad_declined", "good_declined", "bad_approved", "good_approved"]
    # A comparison that decides just as the policy does would only repeat its row.
    own = own.loc[own.sort_values("policy", key=lambda names: names != "chosen").drop_duplicates(counts).index]
    columns: dict[str, tuple[str, Any]] = {
        "policy": ("Cut-off", lambda row: POLICIES[row["policy"]]),
        "approval_rate": ("Approved", "{:.1%}"),
    }
    if every["referral_rate"].any():
        columns["referral_rate"] = "Referred", "{:.1%}"
    columns["bad_rate"] = f"{bad} rate of those not declined", "{:.2%}"
    if not results.study.is_decision:
        columns["realised_cost_usd"] = "Cost", "${:,.0f}"
    columns |= {name: (capital(name.replace("_", " ")), "{:,}") for name in counts}
    columns |= {name: (capital(name), "{:.3f}") for name in ("precision", "recall", "f1")}
    rows = counted(own[counts].iloc[0].sum(), row_noun(results))
    yield Grid(f"{capital(titles[model])} on the {rows}", own, columns)
    by_model: Columns = {"model": ("Model", lambda row: capital(titles[row["model"]]))}
    # A lone test period is the whole test set again. The approved version has a section of its own.
    parts = every[(every["policy"] == "chosen") & (every["model"] != APPROVED)]
    parts = parts[parts[counts].sum(axis=1).lt(own[counts].iloc[0].sum()) | (parts["dimension"] == "all")]
    parts = parts[parts[counts].sum(axis=1) >= MIN_PEOPLE]
    yield Grid(
        f"Each model's policy on the {row_noun(results)}s, by period and region",
        parts if len(parts) > 1 else parts.iloc[:0],
        {**by_model, "segment": ("Segment", "{}"), **{name: columns[name] for name in list(columns)[1:]}},
        is_folded=True,
    )
    swaps = _without_small_counts(results.table(tables.SWAP_SETS, swap=list(SWAPS)))
    if len(swaps):
        yield Grid(
            f"Swap sets against the scorecard at an equal approval rate, of {rows}",
            swaps.assign(rate=swaps["bad"].astype(float) / swaps["n"]),
            {
                **by_model,
                "swap": ("Set", lambda row: SWAPS[row["swap"]]),
                "n": ("Rows", "{:,.0f}"),
                "rate": (f"{bad} rate", "{:.1%}"),
                "exposure_usd": ("Exposure", "${:,.0f}"),
            },
            is_folded=True,
        )


def _rules_and_grades(results: Results, model: str, title: str) -> Iterator[Block]:
    shares: Columns = {"n": ("Rows", "{:,.0f}"), "share": ("Share", "{:.1%}")}
    bad_rate: Columns = {"bad_rate": (f"{capital(results.bad)} rate", "{:.2%}")}
    rules = _without_small_counts(results.table(tables.KNOCK_OUT_RESULTS))
    if len(rules):
        columns = {"rule": ("Declined where", "{}"), **shares, **bad_rate}
        yield Grid(f"Knock-out rules on the {row_noun(results)}s", rules, columns)
    grades = _without_small_counts(results.table(tables.RATING_GRADES, model=model))
    if len(grades):
        limits: Columns = {"grade": ("Grade", "{}"), "highest_pd": ("PD up to", "{:.2%}")}
        columns = {**limits, **shares, "mean_pd": ("Mean PD", "{:.2%}"), **bad_rate}
        yield Grid(f"The rating scale of {title} on the {row_noun(results)}s", grades, columns)
