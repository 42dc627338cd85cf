"""The examination in the report. It holds aggregates only: loans are listed in the workbook."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mortgage_assets.analyses.disparities.wording import say_group
from mortgage_assets.analyses.treatment import measures, tables
from mortgage_assets.analyses.treatment.measures import ALL_PRODUCTS, MEASURES, Measure
from mortgage_assets.analyses.treatment.result import Examined
from mortgage_assets.analyses.treatment.rows import REMAINDER, UNEXPLAINED
from mortgage_assets.analyses.treatment.summary import examined, gap_chart, named
from mortgage_assets.analyses.treatment.wording import listed, say_market
from mortgage_assets.report.elements import Block, Grid, Heading, capital, counted, interval, p_value
from mortgage_assets.report.results import Results

MOST_SHORTFALLS = 40
MOST_UNITS = 20
LEAST_POINTS_TO_SHARE = 2
"""Shares of a smaller raw gap would run to hundreds of percent, and say nothing."""
_KEYS = ["product", "attribute", "group_name"]
_ADJUSTED_P = ("Corrected p", p_value("p_holm"))


def screens(results: Results) -> Iterator[Block]:
    found = examined(results)
    if not found:
        return
    yield from _introduction(results, found)
    is_examination = results.study.kind == "examination"
    for outcome in found.outcomes:
        if outcome.status == "not run" and not is_examination:
            continue
        is_performance = outcome.analysis == measures.UNDERWRITING and not results.study.is_decision
        yield Heading("Loan performance" if is_performance else capital(outcome.analysis))
        yield f"Not run. {outcome.sentence}" if outcome.status == "not run" else outcome.sentence
        if outcome.analysis == measures.REDLINING:
            yield from _peers(results)
        elif outcome.analysis == measures.WHERE:
            yield from _units(results)
        elif outcome.analysis == measures.FILE_REVIEW and outcome.status != "not run":
            yield _where_files_are(found)
        else:
            yield from _gaps(results, outcome.analysis)
    skipped = [outcome for outcome in found.outcomes if outcome.status == "not run"]
    if skipped and not is_examination and found.applies:
        lines = pd.DataFrame({"analysis": capital(one.analysis), "why": one.sentence} for one in skipped)
        yield Grid("Analyses that did not run", lines, {"analysis": ("Analysis", "{}"), "why": ("Why", "{}")}, True)


def _introduction(results: Results, found: Examined) -> Iterator[Block]:
    settings = results.settings.treatment
    held = listed(found.controls) or "nothing, since no factor varies or the rows are too few"
    shape = "Numbers enter as straight lines" if settings.form == "linear" else "Numbers have steps and policy cliffs"
    scope = f"These screens cover {found.subject}" if found.applies else "The data has no decision or price to examine"
    lacks = "Public rows have no credit score" if found.is_public else "What the data lacks is not held equal"
    yield (
        f"{scope}; {counted(found.decided, 'row')} have an outcome. Adjusted gaps hold equal {held}. {shape}, and "
        "each product has its own regression. Prices also hold the month equal where it is known, and steering and "
        f"fallout leave out what follows from them. {lacks}, so a gap is a reason to review files and is not proof. "
        + " ".join(found.notes)
    )
    if found.applies:
        yield (
            f"A gap is a concern if it is material (odds of {settings.material_odds:g}, "
            f"{settings.material_basis_points:g} basis points, {settings.material_days:g} days, or under "
            f"{settings.material_peer_ratio:.0%} of the peers' share) and significant at 5% after Holm's correction "
            f"over {counted(found.tests, 'test')}."
        )
    if found.proxied:
        yield (
            f"Race is proxied from surname and place (BISG) for {found.proxied:,} of those rows, or "
            f"{found.proxied / found.decided:.1%}. Each proxied figure is marked, and is a range from the weighted "
            "estimate, which usually understates a gap, to the linear one, which overstates it if place matters."
        )


def _where_files_are(found: Examined) -> str:
    if found.workbook:
        return (
            f"The files are listed in the confidential workbook {found.workbook} in the home, and not in this report."
        )
    return "The view `matched_pairs` has the pairs, and `mortgage audit` writes a workbook of one lender's files."


def _gaps(results: Results, analysis: str) -> Iterator[Block]:
    present = set(results.table(tables.ADJUSTED_GAPS, is_adjusted=True)["measure"])
    shown = [measure for measure in MEASURES.values() if measure.analysis == analysis]
    charted = [measure for measure in shown if measure.name in present][:1]
    if analysis == measures.PRICING or (analysis == measures.UNDERWRITING and results.study.kind != "examination"):
        for measure in charted:
            yield from gap_chart(results, measure)
    for measure in shown:
        gaps = _side_by_side(results, measure)
        if gaps.empty:
            continue
        words = measure.words if results.study.is_decision or measure != measures.DENIAL else "odds of a bad outcome"
        title = capital(words) + (", in basis points" if measure.unit == "bp" else "")
        is_overall = gaps["product"] == ALL_PRODUCTS
        is_folded = measure not in charted and not gaps["is_concern"].any()
        yield _gap_grid(f"{title}: all products", gaps[is_overall], measure, is_folded)
        by_product = gaps[~is_overall & gaps["value"].notna()]
        if len(by_product):
            by_product = by_product.sort_values(["is_concern", "product"], ascending=[False, True], kind="stable")
            yield _gap_grid(f"{title}: by product", by_product, measure, is_folded=True)
        yield from _explanations(results, measure, title, is_folded=measure != measures.DENIAL)


def _side_by_side(results: Results, measure: Measure) -> pd.DataFrame:
    """One row for each comparison, with the raw gap beside the adjusted one."""
    rows = results.table(tables.ADJUSTED_GAPS, measure=measure.name)
    is_adjusted = rows["is_adjusted"].astype(bool)
    estimates = ["value", "low", "high", "p_holm", "weighted_value", "dollars", "is_concern"]
    gaps = rows.drop(columns=[*estimates, "is_adjusted", "p_value"]).drop_duplicates(_KEYS)
    gaps = gaps.merge(rows.loc[~is_adjusted, [*_KEYS, "value"]].rename(columns={"value": "raw"}), "left", _KEYS)
    gaps = gaps.merge(rows.loc[is_adjusted, _KEYS + estimates], "left", _KEYS)
    return named(gaps.assign(is_concern=gaps["is_concern"].eq(True)))


def _gap_grid(title: str, gaps: pd.DataFrame, measure: Measure, is_folded: bool) -> Grid:
    is_odds = measure.unit == "odds"
    form = ".2f" if is_odds else "+z.1f"
    level = "{:.1%}" if is_odds else "{:,.1f}"

    def adjusted(row: Any) -> str:
        if not row["is_proxied"]:
            return interval(form)(row)
        smaller, larger = sorted([row["value"], row["weighted_value"]])
        return f"{smaller:{form}} to {larger:{form}} (proxied range)"

    columns: dict[str, tuple[str, Any]] = {"product": ("Product", "{}")} if gaps["product"].nunique() > 1 else {}
    columns |= {
        "group": ("Group", "{}"),
        "control": ("Control group", "{}"),
        "n": ("Rows", "{:,}"),
        "mean": ("Rate" if is_odds else "Mean", level),
        "control_mean": ("Control group's", level),
        "raw": ("Raw odds ratio" if is_odds else "Raw gap", f"{{:{form}}}"),
        "value": ("After controls (95% interval)", adjusted),
    }
    if gaps["dollars"].notna().any():
        columns["dollars"] = ("Dollars a year" if measure in measures.RATES.values() else "Dollars a loan", "{:+z,.0f}")
    columns["p_holm"] = _ADJUSTED_P
    return Grid(title, gaps, columns, is_folded, tones={"value": lambda row: "red" if row["is_concern"] else ""})


def _explanations(results: Results, measure: Measure, title: str, is_folded: bool) -> Iterator[Block]:
    """Each factor's part of each raw gap over all products. The download has every product."""
    every = results.table(tables.GAP_FACTORS, measure=measure.points_name or measure.name)
    parts = every[every["product"] == ALL_PRODUCTS]
    if parts.empty:
        return
    groups = [say_group(row["attribute"], row["group_name"]) for row in parts.to_dict("records")]
    raw_gaps = parts.groupby(["attribute", "group_name"])["part"].transform("sum")
    least = LEAST_POINTS_TO_SHARE if measure.unit == "odds" else measure.material_gap(results.settings.treatment)
    shares = parts["share"].map(" ({:z.0%})".format).where(raw_gaps.abs() >= least, "")
    parts = parts.assign(group=groups, text=parts["part"].map("{:+z.1f}".format) + shares)
    largest = parts["part"].abs().groupby(parts["factor"]).max().sort_values(ascending=False)
    last = [factor for factor in (REMAINDER, UNEXPLAINED) if factor in largest]
    order = [factor for factor in largest.index if factor not in last and largest[factor] >= 0.05] + last
    table = parts.pivot_table("text", "factor", "group", aggfunc="first", sort=False).loc[order]
    table.loc["raw gap"] = parts.groupby("group")["part"].sum().map("{:+z.1f}".format)
    columns = {"factor": ("Factor", "{}")} | {f"group {place}": (name, "{}") for place, name in enumerate(table)}
    frame = table.reset_index().set_axis(list(columns), axis=1)
    unit = " in percentage points" if measure.unit == "odds" else ""
    yield Grid(
        f"{title}: each factor's part of the raw gap{unit}, and its share", frame, columns, is_folded, numbers=every
    )


def _peers(results: Results) -> Iterator[Block]:
    gaps = results.table(tables.REDLINING)
    if gaps.empty:
        return
    every = gaps
    columns: dict[str, tuple[str, Any]] = {}
    title = "Share of business against peers"
    if gaps["lender"].nunique() > 1:
        columns["lender"] = ("Lender", "{}")
        gaps = gaps[gaps["shortfall"] > 0]
    if len(gaps) > MOST_SHORTFALLS:
        title += f": the {MOST_SHORTFALLS} clearest shortfalls of {len(every):,} comparisons"
    gaps = gaps.assign(is_ahead=gaps["shortfall"] <= 0).sort_values(["is_ahead", "p_value"]).head(MOST_SHORTFALLS)
    columns |= {
        "segment": ("Segment", lambda row: capital(row["segment"])),
        "market": ("Market", lambda row: capital(say_market(row["market"]))),
        "n": ("Of", lambda row: f"{row['n']:,} {row['basis']}"),
        "share": ("Lender's share", "{:.1%}"),
        "peer_share": ("Peers' share", "{:.1%}"),
        "market_share": ("All others' share", "{:.1%}"),
        "peers": ("Peers", lambda row: f"{row['peers']:,} ({row['peer_group']})"),
        "shortfall": ("Shortfall", lambda row: f"{row['shortfall']:,.0f}" if row["shortfall"] >= 0.5 else "none"),
        "p_holm": _ADJUSTED_P,
    }
    tones = {"share": lambda row: "red" if row["is_flagged"] else ""}
    yield Grid(title, gaps, columns, not gaps["is_flagged"].any(), tones, numbers=every)


def _units(results: Results) -> Iterator[Block]:
    gaps = results.table(tables.UNIT_GAPS)
    if gaps.empty:
        return
    sizes = gaps.groupby("dimension")["unit"].nunique()
    compared = listed([counted(size, name, "branches" if name == "branch" else "") for name, size in sizes.items()])
    yield (
        f"{compared} have ten applicants of both a group and its control group. Each gap is shrunk toward the "
        "lender's and corrected for the number of units. Loan officers are numbered, and only the workbook has the key."
    )
    columns: dict[str, tuple[str, Any]] = {
        "unit": ("Unit", lambda row: f"{capital(row['dimension'])} {row['unit']}"),
        "measure": ("Measure", lambda row: capital(row["measure"])),
        "group_name": ("Group", lambda row: say_group(row["attribute"], row["group_name"])),
        "n": ("Rows", "{:,}"),
        "value": ("Gap there, shrunk", "{:.2f}"),
        "p_holm": _ADJUSTED_P,
    }
    # A unit that only chance has put at the top of a list is not named.
    flagged = gaps[gaps["is_flagged"].astype(bool)].nsmallest(MOST_UNITS, "p_value")
    if len(flagged):
        yield Grid("Units that stand out", flagged, columns)
