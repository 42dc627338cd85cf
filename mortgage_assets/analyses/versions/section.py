"""Which version the report describes, which is approved, and how the two differ."""

from collections.abc import Callable, Iterator
from typing import Any

from mortgage_assets.analyses.versions import tables
from mortgage_assets.analyses.versions.results import Candidate, Comparison
from mortgage_assets.report.elements import Block, Grid, capital, counted
from mortgage_assets.report.results import Results

MEASURES = {
    "auc": ("AUC", ".3f"),
    "actual_to_expected": ("Actual-to-expected ratio", ".2f"),
    "approval_rate": ("Approved", ".1%"),
    "referral_rate": ("Referred", ".1%"),
    "decline_rate": ("Declined", ".1%"),
    "bad_rate_of_approved": ("{bad} rate of the approved", ".2%"),
}


def versions(results: Results) -> Iterator[Block]:
    candidate = results.inputs.result("model_version", results.name, Candidate)
    comparison = results.inputs.result("version_comparison", results.name, Comparison)
    if not candidate or not comparison:
        return
    if not comparison.approved:
        yield (
            f"This report describes the candidate {candidate.version}. No version was approved when it was written. "
            "A version is a model with its policy, reasons and input handling, and it never changes."
        )
        return
    note = f' The note reads: "{comparison.note}"' if comparison.note else ""
    day = comparison.approved_at[:10]
    yield f"Version {comparison.approved} was approved by {comparison.approved_by} on {day}.{note}"
    if comparison.open_concerns:
        yield "Open at that time: " + " ".join(comparison.open_concerns)
    if comparison.approved == candidate.version:
        yield "The latest data and settings give that same version, so there is no candidate."
        return
    yield f"The latest data and settings give the candidate {candidate.version}, which scores only once it is approved."
    if comparison.why_not:
        yield f"The two cannot be compared. {comparison.why_not}"
        return
    yield from comparison.against_candidate
    yield from _comparison(results, comparison)


def _shown(column: str, sign: str = "") -> Callable[[Any], str]:
    def show(row: Any) -> str:
        form = sign + MEASURES[row["measure"]][1]
        has_interval = sign and row["low"] == row["low"]
        return f"{row[column]:{form}}" + (f" ({row['low']:{form}} to {row['high']:{form}})" if has_interval else "")

    return show


def _comparison(results: Results, comparison: Comparison) -> Iterator[Block]:
    scope = counted(comparison.rows, "test row")
    if comparison.rows_left_out:
        left_out = counted(comparison.rows_left_out, "test row")
        yield f"The comparison leaves out {left_out} that the approved version was fitted on."
    measures = results.table(tables.VERSION_COMPARISON)
    has_no_referrals = (measures["measure"] == "referral_rate") & (measures["approved"] + measures["candidate"] == 0)
    yield Grid(
        f"The candidate against the approved version, on {scope}",
        measures[~has_no_referrals],
        {
            "measure": ("Measure", lambda row: capital(MEASURES[row["measure"]][0].format(bad=results.bad))),
            "approved": ("Approved version", _shown("approved")),
            "candidate": ("Candidate", _shown("candidate")),
            "change": ("Change (95% interval)", _shown("change", "+")),
        },
    )
    yield Grid(
        f"Swap set: each version's decisions under its own policy, on {scope}",
        results.table(tables.VERSION_SWAPS),
        {
            "approved_decision": ("Approved version", "{}"),
            "candidate_decision": ("Candidate", "{}"),
            "n": ("Rows", "{:,}"),
            "share": ("Share", "{:.1%}"),
            "bad_rate": (f"{capital(results.bad)} rate", "{:.1%}"),
        },
    )
    groups = results.table(tables.VERSION_FAIRNESS)
    if groups.empty:
        yield "No protected group and its control group have 50 test rows each, so their fairness cannot be compared."
        return
    yield Grid(
        "Adverse impact ratio (AIR) under each version, for groups of at least 50 test rows",
        groups,
        {
            "attribute": ("Attribute", "{}"),
            "group_name": ("Group", "{}"),
            "control_group": ("Control group", "{}"),
            "n": ("Rows", "{:,}"),
            "approved_air": ("Approved version", "{:.3f}"),
            "candidate_air": ("Candidate", "{:.3f}"),
        },
    )
