"""The fair-lending audit."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mortgage_assets.report import charts
from mortgage_assets.report.blocks import Block, Chart, Grid, Heading, capital, interval, p_value
from mortgage_assets.report.charts import number
from mortgage_assets.report.results import Results
from mortgage_assets.validation.verdict import NAMES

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


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(name=rows["attribute"] + ": " + rows["group_name"])


def _ratios(r: Results, title: str, rows: pd.DataFrame) -> Iterator[Block]:
    whole = rows[~rows["attribute"].isin([a.name for a in r.study.attributes if a.parts])]
    shown = _named(whole[(whole["verdict"] != "reference") & whole["note"].isna()])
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
            charts.rule("x", r.settings.fairness.min_air, 2),
            low="air_low",
            high="air_high",
        )
        references = "; ".join(f"{a}: {g}" for a, g in whole[["attribute", "reference"]].drop_duplicates().to_numpy())
        caption = (
            f"95% intervals; rows in brackets. Reference groups are {references}. A gap is material left of the "
            f"dotted line, or wherever the denial-rate ratio is over {r.settings.fairness.max_denial_ratio}."
        )
        yield Chart(title, spec, caption, is_wide=True)
    yield Grid(f"{title}: every group and intersection", rows, COMPARISON, is_folded=True)


def audit(r: Results) -> Iterator[Block]:
    limits = r.settings.fairness
    if not r.study.attributes:
        yield from _companion(r)
        return
    yield (
        (
            f"A gap is material if the approval ratio is under {limits.min_air} or the denial-rate ratio is over "
            f"{limits.max_denial_ratio}. It is a disparity if it is also significant at 5% after Holm's correction, "
            "and no material disparity only if the intervals exclude both limits. Anything else is inconclusive, "
            "which is not a pass."
        )
        + (" For observed loan performance, approved means a good outcome." if not r.study.is_decision else "")
    )
    if r.study.headline:
        yield from _ratios(
            r, f"Observed decisions on {r.study.headline}", r("disparities", decider="observed", scope="headline")
        )
    yield from _ratios(r, "Observed outcomes, all rows", r("disparities", decider="observed", scope="all"))
    for name in [name for name in (r.champion, "own") if name]:
        for scope, words in (("all", "on the test set"), ("illustrative", "at the illustrative cut-off")):
            if len(rows := r("disparities", decider=name, scope=scope)):
                yield from _ratios(r, f"{capital(NAMES[name])} {words}", rows)
    main = r("disparities", scope=["all", "period"], is_main=True).query("verdict != 'reference'")
    repeated = ["race", "ethnicity"] if r.study.source != "table" else []  # race_ethnicity covers both.
    if (
        years := _named(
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
        r("group_metrics", model=r.champion),
        columns,
        is_folded=True,
    )
    yield from _proxies(r)
    yield from _screens(r)
    yield from _alternatives(r)
    yield Heading("Legal framing")
    yield f"{LAW[r.settings.jurisdiction]} This report is evidence, not legal advice."


def _companion(r: Results) -> Iterator[Block]:
    elsewhere = r.settings.fairness.audited_elsewhere
    yield "This data has no race, sex or age, so the model was not audited directly." + (
        f" The settings record an audit elsewhere: {elsewhere}" if elsewhere else ""
    )
    if r.study.source != "freddie":
        return
    if why := r.skipped("companion_audit"):
        yield f"No companion model was audited either: {why}."
        return
    found = r.facts("companion_audit")
    shared = ", ".join(r.labels[name] for name in found["features"])
    cutoff = "illustrative cut-off" if found["is_illustrative"] else "cut-off"
    applicants = "SIMULATED HMDA applicants" if found["is_simulated"] else "HMDA applicants"
    yield (
        f"As a partial audit, a companion scorecard was fitted on the features that both sources share ({shared}). It "
        f"has no credit score, and a test AUC of {found['auc']:.3f}. Its {cutoff} declines {found['decline_rate']:.1%} "
        f"of Freddie Mac loans, as the champion's does, and is applied to conventional first-lien {applicants} of "
        f"{found['year']}. No loan is linked across the two."
    )
    yield from _ratios(r, "Partial audit: the companion model on HMDA applicants", r("companion_audit"))


def _proxies(r: Results) -> Iterator[Block]:
    yield Heading("Before any model")
    yield Grid("The trail, in order", r("audit_trail"), {"question": ("Examined", "{}"), "answer": ("Found", "{}")})
    if len(proxies := r("proxy_audit").assign(label=lambda f: f["feature"].map(r.labels))):
        x = charts.label("attribute") | {"axis": {"orient": "top", "labelAngle": 0}}
        spec = charts.heat_map(proxies, x, charts.label("label"), "effect", ".2f", 2 * r.settings.fairness.strong_proxy)
        caption = (
            f"Rank correlation or Cramér's V. From {r.settings.fairness.strong_proxy}, if significant, a proxy is "
            "strong."
        )
        yield Chart("How closely each feature follows each attribute", spec, caption, is_wide=True)
    columns: dict[str, Any] = {
        "feature": ("Feature", "{}"),
        "attribute": ("Attribute", "{}"),
        "test": ("Test", "{}"),
        "effect": ("Effect", "{:.3f}"),
    }
    yield Grid(
        "Proxy tests",
        proxies,
        columns | {"p_value": ("p", p_value("p_value")), "p_holm": ("Adjusted p", p_value("p_holm"))},
        is_folded=True,
    )
    yield Grid(
        "How well all features together predict a group",
        r("group_predictability"),
        GROUP | {"auc": ("AUC", interval(".3f", "auc"))},
        is_folded=True,
    )
    columns = {
        "feature": ("Feature", "{}"),
        "n": ("Unknown", "{:,}"),
        "bad_rate_missing": ("Rate if unknown", "{:.1%}"),
        "bad_rate_known": ("Rate if known", "{:.1%}"),
    }
    yield Grid(
        "Missingness",
        r("missingness"),
        columns | {"p_holm": ("Adjusted p", p_value("p_holm")), "treatment": ("Treatment", "{}")},
        is_folded=True,
    )


def _screens(r: Results) -> Iterator[Block]:
    yield Heading("Examiners' screens")
    among = f" among {r.study.headline}" if r.study.headline else ""
    is_hmda, checks = r.study.source != "table", r.checks("examiner_screens")
    yield (
        f"Adjusted gaps{among} hold equal {r.facts('examiner_screens')['controls']}. "
        + (
            "Public HMDA files have no credit score, so these are screens and not proof."
            if is_hmda
            else "What the table lacks is not held equal, so these are screens and not proof."
        )
    )
    gaps = (
        _named(r("adjusted_gaps"))
        .assign(kind=lambda f: f["is_adjusted"].map({True: "adjusted", False: "raw"}))
        .sort_values(["name", "kind"])
    )
    for measure, none, scale in (("denial odds ratio", 1, {"type": "log"}), ("rate spread in basis points", 0, {})):
        if len(own := gaps[gaps["measure"] == measure]):
            title = capital(measure if r.study.is_decision else "odds ratio of a bad outcome")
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
        r("redlining").query("share < peer_share").nsmallest(30, "p_value"),
        columns,
        is_folded=True,
    )


def _alternatives(r: Results) -> Iterator[Block]:
    yield Heading("Less discriminatory alternatives")
    if why := r.skipped("alternatives"):
        yield f"None was sought: {why}."
        return
    yield (
        f"{r.facts('alternatives')['summary']} Candidates are compared on training rows at one approval rate; none has "
        "a cut-off by group or sees a protected attribute."
    )
    rows = r("alternatives").assign(
        role=lambda f: f["is_chosen"].map({True: "chosen", False: "candidate"}).mask(f["setting"] == "", "as it is")
    )
    x, y = (
        number("air", "Lowest approval ratio among the groups with a disparity", ".3f", zero=False),
        number("auc", "Validation AUC", ".3f", zero=False),
    )
    edge = {"data": {"values": charts.records(rows.loc[rows["is_on_frontier"], ["air", "auc"]])}} | charts.layer(
        {"type": "line", "color": charts.GREY}, x=x, y=y
    )
    dots = charts.layer(
        {"type": "point", "filled": True, "size": 80, "opacity": 0.9},
        x=x,
        y=y,
        color={"field": "role"},
        shape={"field": "role"},
        detail={"field": "setting"},
    )
    yield Chart(
        "Accuracy against fairness", charts.draw(rows.iloc[::-1], edge, dots), "The line is the frontier.", is_wide=True
    )
    columns = {
        "setting": ("Setting", "{}"),
        "role": ("Role", "{}"),
        "auc": ("AUC", "{:.4f}"),
        "air": ("Ratio", "{:.4f}"),
        "test_auc": ("Test AUC", "{:.4f}"),
        "test_air": ("Test ratio", "{:.4f}"),
    }
    yield Grid("Every candidate", rows, columns, is_folded=True)
