"""The fair-lending audit."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mortgage_assets.analyses.disparities import rates, tables
from mortgage_assets.analyses.disparities.companion import Companion
from mortgage_assets.analyses.disparities.wording import distinct, say_attribute, say_group, showable, spell_out
from mortgage_assets.analyses.performance.review import Review
from mortgage_assets.analyses.performance.section import row_noun
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, capital, interval, p_value
from mortgage_assets.report.results import Results
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.studies.features import MIN_PEOPLE

GROUP: dict[str, Any] = {
    "attribute": ("Attribute", lambda row: say_attribute(row["attribute"])),
    "group_name": ("Group", lambda row: spell_out(row["attribute"], row["group_name"])),
}
AIR = ("AIR", interval(".3f", "air", "air_low", "air_high"))
GROUP_METRICS = {
    "accuracy": "Accuracy",
    "false_approval_rate": "Share of bad rows approved",
    "false_denial_rate": "Share of good rows declined",
    "auc": "AUC",
    "observed_over_expected": "Actual-to-expected ratio",
    "score_gap": "Score gap, in standard deviations",
}


def _control(row: Any) -> str:
    return spell_out(row["attribute"], row["reference"])


def reading(row: Any) -> str:
    """A comparison's verdict in words."""
    if row["verdict"] == "inconclusive" and row["is_settled"]:
        return "no large disparity"
    return "control group" if row["verdict"] == "reference" else str(row["verdict"]).replace("_", " ")


def _comparison_columns(rate: str) -> dict[str, Any]:
    return GROUP | {
        "n": ("Rows", "{:,}"),
        "approval_rate": (rate, "{:.1%}"),
        "air": AIR,
        "fails_four_fifths": ("Under 4/5", lambda row: "yes" if row["fails_four_fifths"] else "no"),
        "denial_ratio": ("Denial ratio" if rate == "Approved" else "Bad-rate ratio", "{:.2f}"),
        "gap_points": ("Gap, points", "{:+z.1f}"),
        "shortfall": ("Shortfall", "{:z,.0f}"),
        "detectable_gap_points": ("Detectable gap", "{:.1f}"),
        "rows_to_settle": ("Rows to settle", "{:,.0f}"),
        "verdict": ("Reading", lambda row: reading(row) + (f" ({row['note']})" if pd.notna(row["note"]) else "")),
    }


def named(rows: pd.DataFrame) -> pd.DataFrame:
    names = [say_group(*pair) for pair in zip(rows["attribute"], rows["group_name"], strict=True)]
    return rows.assign(name=pd.Series(names, rows.index, "str"))


def _ratios(results: Results, title: str, rows: pd.DataFrame, rate: str = "Approved") -> Iterator[Block]:
    if rows.empty:
        return
    title = f"{title} ({rows.groupby('attribute')['n'].sum().max():,} rows)"
    rows, limits = showable(rows), results.settings.fairness
    whole = rows[~rows["attribute"].isin([a.name for a in results.study.attributes if a.parts])]
    shown = named(distinct(whole[(whole["verdict"] != "reference") & whole["note"].isna()]))
    if len(shown):
        shown["name"] += shown["n"].map(" ({:,})".format)
        shown["verdict"] = [reading(row) for row in shown.to_dict("records")]
        ends = [max(0, min(shown["air"].min() - 0.1, 0.78)), max(shown["air"].max() + 0.08, 1.1)]
        x = number("air", f"{rate}: ratio to the control group", ".2f", domain=ends)
        marks = charts.rule("x", 1), charts.rule("x", limits.min_air, 2)
        controls = whole[["attribute", "reference"]].drop_duplicates().to_numpy()
        caption = (
            f"95% intervals; rows in brackets. Control groups: {'; '.join(say_group(*pair) for pair in controls)}. "
            f"A gap is material left of the dotted line, or where the denial ratio is over {limits.max_denial_ratio}."
        )
        spec = charts.intervals(shown, x, "name", "verdict", *marks, low="air_low", high="air_high")
        yield Chart(title, spec, caption, is_wide=True)
    yield Grid(f"{title}: every group and intersection", distinct(rows), _comparison_columns(rate), is_folded=True)


def _observed(results: Results) -> Iterator[Block]:
    study, rows = results.study, results.table(tables.DISPARITIES, decider=tables.OBSERVED)
    what, rate = ("Observed decisions", "Approved") if study.is_decision else ("Observed performance", "Good outcome")
    yield from _ratios(results, f"{what} on {study.headline}", rows[rows["scope"] == "headline"], rate)
    yield from _ratios(results, f"{what} on all rows", rows[rows["scope"] == "all"], rate)
    by_period = rates.judged(showable(rows[rows["scope"] == "period"]), study.attributes)
    by_period = named(distinct(by_period[by_period["is_main"] & by_period["segment"].isin(study.periods)]))
    by_period = by_period.sort_values("segment", key=lambda periods: periods.map(study.periods.index), kind="stable")
    if by_period["segment"].nunique() > 1:
        x = charts.label("segment", "Period") | {"axis": {"labelAngle": 0, "labelOverlap": True}}
        spec = charts.lines(by_period, x, number("air", "AIR", ".2f", zero=False), "name", points=True)
        yield Chart(f"{what}: the main groups by period", spec, is_wide=True)
        columns = {"segment": ("Period", "{}")} | _comparison_columns(rate)
        yield Grid(f"{what}: the main groups in each period", by_period.drop(columns="name"), columns, is_folded=True)


def _calibration(results: Results, review: Review) -> Iterator[Block]:
    rows = named(distinct(results.table(tables.GROUP_CALIBRATION)))
    if rows.empty:
        return
    limit = results.settings.fairness.max_overstatement
    x = number("overstatement", "Odds overstated by a factor of", ".2f", type="log", domain=[0.1, 10], clamp=True)
    spec = charts.intervals(rows, x, "name", None, charts.rule("x", 1), charts.rule("x", limit, 2))
    caption = (
        "On every row with an outcome, with 95% intervals. Above 1, a group goes bad less often than its control group "
        f"at the same score. From the dotted line at {limit}, a significant gap is a concern."
    )
    yield Chart(f"Calibration of {review.title} by group", spec, caption, is_wide=True)
    columns = GROUP | {
        "reference": ("Control group", _control),
        "n": ("Rows", "{:,}"),
        "overstatement": ("Odds overstated by", interval(".2f", "overstatement")),
        "p_holm": ("Adjusted p", p_value("p_holm")),
        "verdict": ("Reading", "{}"),
    }
    yield Grid("Calibration by group, on every row with an outcome", rows, columns, is_folded=True)


def _proxied(results: Results, review: Review) -> Iterator[Block]:
    rows = named(results.table(tables.PROXIED_DISPARITIES).sort_values("group_name", kind="stable"))
    if rows.empty:
        return
    yield (
        "Race is proxied from surname and place (BISG), so these figures are estimates. The weighted estimator usually "
        f"understates a gap and the linear one can overstate it. The control group is {rows['reference'].iloc[0]}."
    )
    columns = {
        "name": ("Group", "{}"),
        "estimator": ("Estimator", "{}"),
        "n": ("Expected rows", "{:,}"),
        "approval_rate": ("Approved", "{:.1%}"),
        "air": AIR,
        "verdict": ("Reading", reading),
    }
    yield Grid(f"Decisions of {review.title} by proxied race, on every row", rows, columns)


def _coverage(results: Results) -> Iterator[Block]:
    rows = distinct(results.table(tables.SCORE_COVERAGE))
    columns = GROUP | {
        "n": ("Rows", "{:,}"),
        "unscored_share": ("Without a score", "{:.1%}"),
        "control_share": ("Control group", lambda row: f"{row['control_share']:.1%} ({_control(row)})"),
        "p_holm": ("Adjusted p", p_value("p_holm")),
        "verdict": ("Reading", lambda row: row["verdict"].replace("_", " ")),
    }
    tones = {"verdict": lambda row: "amber" if row["verdict"] == "disparity" else ""}
    yield Grid("Rows that your score leaves unscored, of all rows read", rows, columns, tones=tones)


def _models(results: Results, review: Review) -> Iterator[Block]:
    scopes = {
        "all": "on the test set" if review.champion else "on every scored row with an outcome",
        tables.EVERY_ROW: "on every row, as the test set is too small to settle it",
        "illustrative": "at the illustrative cut-off",
    }
    if results.study.unscored_rows:
        yield from _coverage(results)
    for scope, words in scopes.items():
        rows = results.table(tables.DISPARITIES, decider=review.subject, scope=scope)
        yield from _ratios(results, f"Decisions of {review.title} {words}", rows)
    yield from _calibration(results, review)
    yield from _proxied(results, review)
    rows = showable(results.table(tables.DISPARITIES, decider=list(review.titles), scope=["all", "period"]))
    columns: dict[str, Any] = {
        "decider": ("Model", lambda row: capital(review.titles[row["decider"]])),
        "segment": ("Period", "{}"),
    }
    rows = rows[(rows["scope"] == "all") | (rows["segment"] != "all")]
    main = distinct(rows[rows["is_main"] & (rows["verdict"] != "reference")])
    scope = f"on the {row_noun(results)}s"
    if len(review.titles) > 1 or main["segment"].nunique() > 1:
        title = f"Main groups {'under every model' if len(review.titles) > 1 else 'in each period'}, {scope}"
        yield Grid(title, main, columns | _comparison_columns("Approved"), is_folded=True)
    columns = GROUP | {
        "metric": ("Metric", lambda row: GROUP_METRICS[row["metric"]]),
        "n": ("Rows", "{:,}"),
        "value": ("Value", interval(".3f")),
        "p_holm": ("Adjusted p", p_value("p_holm")),
    }
    metrics = showable(results.table(tables.GROUP_METRICS, model=review.subject))
    yield Grid(f"Errors, AUC and level of {review.title} by group, {scope}", metrics, columns, is_folded=True)


def audit(results: Results) -> Iterator[Block]:
    if results.skipped("bias_audit"):
        yield from _companion(results)
        return
    limits = results.settings.fairness
    yield (
        f"A gap is material if the adverse impact ratio (AIR) is under {limits.min_air} or the denial ratio is over "
        f"{limits.max_denial_ratio}. It is a disparity if it is also significant at 5% after Holm's correction. These "
        f"gaps are raw: they hold no credit factor equal. Groups of under {MIN_PEOPLE} people are not shown."
    )
    if necessity := limits.business_necessity.strip():
        yield f"The settings record this business necessity: {necessity}"
    if review := results.inputs.result("metrics", results.name, Review):
        yield from _models(results, review)
    yield from _observed(results)


def _companion(results: Results) -> Iterator[Block]:
    elsewhere = results.settings.fairness.audited_elsewhere
    yield "This data has no protected attribute, so nothing was audited directly." + (
        f" The settings record an audit elsewhere: {elsewhere}" if elsewhere else ""
    )
    if not SOURCES[results.study.source].offer("loan_history"):
        return
    found = results.inputs.result("companion_audit", results.name, Companion)
    if not found:
        yield f"No companion model was audited either: {results.skipped('companion_audit')}."
        return
    shared = ", ".join(results.labels[name] for name in found.features)
    cutoff = "illustrative cut-off" if found.is_illustrative else "cut-off"
    yield (
        f"As a partial audit, a companion scorecard was fitted on the features that both sources share ({shared}). It "
        f"has no credit score, and a test AUC of {found.auc:.3f}. Like the model's {cutoff}, its own declines "
        f"{found.decline_rate:.1%} of the latest training loans. It is applied to {found.applicants} for conventional "
        "first liens. No loan is linked across the two."
    )
    yield from _ratios(results, f"Partial audit on {found.applicants}", results.table(tables.COMPANION_AUDIT))
