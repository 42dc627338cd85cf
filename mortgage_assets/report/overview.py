"""The first screen, and the data behind the study. Every sentence is computed from the results."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mortgage_assets.models import BOOSTERS
from mortgage_assets.report import charts
from mortgage_assets.report.blocks import Block, Chart, Grid, capital
from mortgage_assets.report.results import Results
from mortgage_assets.validation.verdict import say_verdict

SEVERITIES = ["high", "medium", "low", "note"]
SOURCES = {
    "freddie": "Freddie Mac loans",
    "hmda": "HMDA applications",
    "hmda_historic": "HMDA applications before 2018",
}


def question(r: Results) -> str:
    return (
        f"{SOURCES.get(r.study.source, 'Rows of ' + ', '.join(r.study.inputs))}. A bad outcome is: {r.study.outcome}."
    )


def answers(r: Results) -> list[dict[str, str]]:
    """Each as a question, an answer of a few words, and a sentence."""
    found = _model_answers(r) if r.champion else [("Which model", "None", f"{capital(r.study.unfit)}.")]
    return [
        {"question": q, "answer": a, "detail": d} for q, a, d in [*found, ("What the audit found", *_audit_answer(r))]
    ]


def _model_answers(r: Results) -> list[tuple[str, str, str]]:
    booster = r("verdicts", model=list(BOOSTERS)).sort_values(["is_champion", "auc_gain"]).iloc[-1]
    which = ("Chosen in the settings. " if r.settings.champion else "") + say_verdict(booster)
    area, level = (
        r.one("metrics", model=r.champion, split="test", metric=m) for m in ("auc", "observed_over_expected")
    )
    good = (
        f"95% interval {area.low:.3f} to {area.high:.3f}, where 0.5 is chance. The test set has {level.value:.2f} "
        f"times the {'denials' if r.study.is_decision else 'bad outcomes'} that it predicts. {r.split_in_words}"
    )
    cutoff = r.one("cutoffs", model=r.champion)
    own, everyone = (
        r.one("cutoff_results", model=r.champion, dimension="all", policy=p) for p in ("chosen", "approve everyone")
    )
    effect = f"It approves {own.approval_rate:.1%} of the test set"
    if r.study.is_decision:
        effect += ", and was set to match the lenders' own approval rate."
    else:
        saving = everyone.realised_cost_usd - own.realised_cost_usd
        effect += (
            f" and costs {abs(saving) / max(everyone.realised_cost_usd, 1):.1%} {'less' if saving >= 0 else 'more'} "
            f"than approving everyone, assuming a loss of {cutoff.lgd:.1%} and a margin of {cutoff.margin:.2%}."
        )
    return [
        ("Which model", capital(r.champion_name), which),
        ("How good", f"Test AUC {area.value:.3f}", good),
        ("Which cut-off", f"Decline at {min(cutoff.threshold, 1):.1%} risk", effect),
    ]


def _audit_answer(r: Results) -> tuple[str, str]:
    if not r.study.attributes:
        companion = r("companion_audit", verdict="disparity").query("note != 'not given'")
        found = "a disparity" if len(companion) else "no clear disparity"
        partial = f" A partial audit of a companion model on HMDA applicants shows {found}."
        return "Not audited directly", "The data has no race, sex or other protected attribute." + partial * (
            not r.skipped("companion_audit")
        )
    checks = r.checks("bias_audit")
    for name in ("no_model_disparity", "no_observed_disparity"):
        if checks.at[name, "passed"] == False:  # noqa: E712
            return "Disparity", str(checks.at[name, "message"])
    if not checks.at["main_groups_are_settled", "passed"]:
        return "Inconclusive", str(checks.at["main_groups_are_settled", "message"])
    return "No material disparity", "For every main group, the intervals exclude a material gap."


def findings(r: Results) -> list[dict[str, Any]]:
    remedies = dict(r("recommendations")[["reason", "remedy"]].to_numpy())
    rows = sorted(r("findings").to_dict("records"), key=lambda row: SEVERITIES.index(row["severity"]))
    return [row | {"remedy": remedies.get(row["message"], "")} for row in rows]


def recommendation(r: Results) -> tuple[str, str]:
    counts = r("findings")["severity"].value_counts()
    listed = ", ".join(f"{counts[severity]} {severity}" for severity in SEVERITIES[:3] if severity in counts)
    verdict = r.facts("recommendations")["recommendation"]
    rule = "Any finding of high severity is a no-go." if verdict == "no-go" else "None is of high severity."
    return verdict, f"Open findings: {listed}. {rule}" if listed else "No finding is open."


def data(r: Results) -> Iterator[Block]:
    yield r.split_in_words if r.champion else f"No model was fitted: {r.study.unfit}."
    funnel = r("study_funnel")
    funnel = funnel[funnel["rows"].diff() != 0]
    count = charts.layer(
        {"type": "text", "align": "right", "dx": -5, "color": "white"},
        x=charts.number("rows", "Rows"),
        y=charts.label("stage"),
        text={"field": "rows", "format": ","},
    )
    yield Chart(
        "From rows read to rows modelled",
        charts.bars(funnel, charts.number("rows", "Rows", "~s"), "stage", None, count),
    )
    sizes = r("segment_metrics", model="scorecard", dimension="period", metric="auc")
    if sizes["segment"].nunique() > 1:
        sizes = sizes.assign(rate=sizes["bad"] / sizes["n"])
        rate = charts.number("rate", f"{capital(r.bad)} rate", "%")
        yield Chart(
            f"{capital(r.bad)} rate by period",
            charts.bars(sizes, rate, "segment", "split", side_by_side=sizes["segment"].duplicated().any()),
        )
    yield exclusions(r, is_folded=True)


def exclusions(r: Results, is_folded: bool = False) -> Grid:
    frame = pd.DataFrame(r.study.excluded.items(), columns=["column", "reason"])
    return Grid(
        "Columns that are not features", frame, {"column": ("Column", "{}"), "reason": ("Why", "{}")}, is_folded
    )
