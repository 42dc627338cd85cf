"""The fair-lending audit."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mortgage_assets.analyses.disparities import tables
from mortgage_assets.analyses.performance.verdict import NAMES
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, Heading, capital, interval, p_value
from mortgage_assets.report.results import Results

LAW = {
    "US": (
        "As of January 2027: the Equal Credit Opportunity Act and Regulation B prohibit disparate treatment, "
        "including the intentional use of proxies, and require specific principal reasons for a denial (12 CFR "
        "1002.9). Regulation B's disparate-impact test was removed from 21 July 2026 (91 FR 21620), a change under "
        "challenge in court. Disparate impact still applies to mortgages under the Fair Housing Act (Inclusive "
        "Communities, 2015) and some state laws; HUD has proposed to remove its own rule on it. Protected are race, "
        "colour, religion, national origin, sex, marital and familial status, age, disability and receipt of public "
        "assistance."
    ),
    "UK": (
        "As of January 2027: under section 19 of the Equality Act 2010, a neutral practice that disadvantages a "
        "protected group is unlawful unless it is a proportionate means to a legitimate aim. It covers age, "
        "disability, gender reassignment, marriage and civil partnership, race, religion or belief, sex and sexual "
        "orientation. Since 5 February 2026, Articles 22A to 22D of the UK GDPR allow solely automated decisions with "
        "information, representations, human intervention and a right to contest."
    ),
}
GROUP: dict[str, Any] = {"attribute": ("Attribute", "{}"), "group_name": ("Group", "{}")}
COMPARISON: dict[str, Any] = GROUP | {
    "n": ("Rows", "{:,}"),
    "approval_rate": ("Approved", "{:.1%}"),
    "air": ("Approval ratio", interval(".3f", "air", "air_low", "air_high")),
    "fails_four_fifths": ("Under 4/5", lambda row: "yes" if row["fails_four_fifths"] else "no"),
    "denial_ratio": ("Denial ratio", "{:.2f}"),
    "gap_points": ("Gap, points", "{:+.1f}"),
    "shortfall": ("Shortfall", "{:,.0f}"),
    "detectable_gap_points": ("Detectable gap", "{:.1f}"),
    "rows_to_settle": ("Rows to settle", "{:,.0f}"),
    "verdict": (
        "Verdict",
        lambda row: row["verdict"].replace("_", " ") + (f" ({row['note']})" if pd.notna(row["note"]) else ""),
    ),
}


def named(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(name=rows["attribute"] + ": " + rows["group_name"])


def _ratios(results: Results, title: str, rows: pd.DataFrame) -> Iterator[Block]:
    whole = rows[~rows["attribute"].isin([a.name for a in results.study.attributes if a.parts])]
    shown = named(whole[(whole["verdict"] != "reference") & whole["note"].isna()])
    if len(shown):
        shown = shown.assign(
            verdict=shown["verdict"].str.replace("_", " "), name=shown["name"] + shown["n"].map(" ({:,})".format)
        )
        ends = [max(0, min(shown["air"].min() - 0.1, 0.78)), max(shown["air"].max() + 0.08, 1.1)]
        x = number("air", "Approval rate over the reference group's", ".2f", domain=ends)
        spec = charts.intervals(
            shown,
            x,
            "name",
            "verdict",
            charts.rule("x", 1),
            charts.rule("x", results.settings.fairness.min_air, 2),
            low="air_low",
            high="air_high",
        )
        references = "; ".join(f"{a}: {g}" for a, g in whole[["attribute", "reference"]].drop_duplicates().to_numpy())
        caption = (
            f"95% intervals; rows in brackets. Reference groups are {references}. A gap is material left of the "
            f"dotted line, or wherever the denial-rate ratio is over {results.settings.fairness.max_denial_ratio}."
        )
        yield Chart(title, spec, caption, is_wide=True)
    yield Grid(f"{title}: every group and intersection", rows, COMPARISON, is_folded=True)


def audit(results: Results) -> Iterator[Block]:
    limits = results.settings.fairness
    if not results.study.attributes:
        yield from _companion(results)
        return
    yield (
        (
            f"A gap is material if the approval ratio is under {limits.min_air} or the denial-rate ratio is over "
            f"{limits.max_denial_ratio}. It is a disparity if it is also significant at 5% after Holm's correction, "
            "and no material disparity only if the intervals exclude both limits. Anything else is inconclusive, "
            "which is not a pass."
        )
        + (" For observed loan performance, approved means a good outcome." if not results.study.is_decision else "")
    )
    if results.study.headline:
        yield from _ratios(
            results,
            f"Observed decisions on {results.study.headline}",
            results.table(tables.DISPARITIES, decider="observed", scope="headline"),
        )
    yield from _ratios(
        results, "Observed outcomes, all rows", results.table(tables.DISPARITIES, decider="observed", scope="all")
    )
    for name in [name for name in (results.champion, "own") if name]:
        for scope, words in (("all", "on the test set"), ("illustrative", "at the illustrative cut-off")):
            if len(rows := results.table(tables.DISPARITIES, decider=name, scope=scope)):
                yield from _ratios(results, f"{capital(NAMES[name])} {words}", rows)
    main = results.table(tables.DISPARITIES, scope=["all", "period"], is_main=True).query("verdict != 'reference'")
    repeated = ["race", "ethnicity"] if results.study.source != "table" else []  # race_ethnicity covers both.
    if (
        years := named(
            main[(main["decider"] == "observed") & (main["scope"] == "period") & ~main["attribute"].isin(repeated)]
        )
    )["segment"].nunique() > 1:
        spec = charts.lines(
            years,
            charts.label("segment", "Period") | {"axis": {"labelAngle": 0, "labelOverlap": True}},
            number("air", "Approval ratio", ".2f", zero=False),
            "name",
            points=True,
        )
        yield Chart("Observed approval ratios of the main groups, by period", spec, is_wide=True)
    who: dict[str, Any] = {"decider": ("Decider", "{}"), "segment": ("Segment", "{}")}
    yield Grid("Main groups under every model and in every period", main, who | COMPARISON, is_folded=True)
    columns = GROUP | {
        "metric": ("Metric", "{}"),
        "n": ("Rows", "{:,}"),
        "value": ("Value", interval(".3f")),
        "p_holm": ("Adjusted p", p_value("p_holm")),
    }
    yield Grid(
        "The champion's errors, AUC, calibration and score gap by group",
        results.table(tables.GROUP_METRICS, model=results.champion),
        columns,
        is_folded=True,
    )
    yield Heading("Legal framing")
    yield f"{LAW[results.settings.jurisdiction]} This report is evidence, not legal advice."


def _companion(results: Results) -> Iterator[Block]:
    elsewhere = results.settings.fairness.audited_elsewhere
    yield "This data has no race, sex or age, so the model was not audited directly." + (
        f" The settings record an audit elsewhere: {elsewhere}" if elsewhere else ""
    )
    if results.study.source != "freddie":
        return
    if why := results.skipped("companion_audit"):
        yield f"No companion model was audited either: {why}."
        return
    found = results.facts("companion_audit")
    shared = ", ".join(results.labels[name] for name in found["features"])
    cutoff = "illustrative cut-off" if found["is_illustrative"] else "cut-off"
    applicants = "SIMULATED HMDA applicants" if found["is_simulated"] else "HMDA applicants"
    yield (
        f"As a partial audit, a companion scorecard was fitted on the features that both sources share ({shared}). It "
        f"has no credit score, and a test AUC of {found['auc']:.3f}. Its {cutoff} declines {found['decline_rate']:.1%} "
        f"of Freddie Mac loans, as the champion's does, and is applied to conventional first-lien {applicants} of "
        f"{found['year']}. No loan is linked across the two."
    )
    yield from _ratios(
        results, "Partial audit: the companion model on HMDA applicants", results.table(tables.COMPANION_AUDIT)
    )
