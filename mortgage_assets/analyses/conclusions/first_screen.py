"""The first screen, and the data behind the study. Every sentence is computed from the results."""

from typing import Any

from mortgage_assets.analyses.conclusions import tables
from mortgage_assets.analyses.disparities.tables import COMPANION_AUDIT
from mortgage_assets.analyses.performance.tables import METRICS, VERDICTS
from mortgage_assets.analyses.performance.verdict import say_verdict
from mortgage_assets.analyses.policy.tables import CUTOFF_RESULTS, CUTOFFS
from mortgage_assets.models import BOOSTERS
from mortgage_assets.report.elements import capital
from mortgage_assets.report.page import Answer, Page, Remark
from mortgage_assets.report.results import Results
from mortgage_assets.warehouse.finding import FINDINGS

SEVERITIES = ["high", "medium", "low", "note"]
SOURCES = {
    "freddie": "Freddie Mac loans",
    "hmda": "HMDA applications",
    "hmda_historic": "HMDA applications before 2018",
}


def question(results: Results) -> str:
    rows = SOURCES.get(results.study.source, "Rows of " + ", ".join(results.study.inputs))
    return f"{rows}. A bad outcome is: {results.study.outcome}."


def answers(results: Results) -> list[dict[str, str]]:
    """Each as a question, an answer of a few words, and a sentence."""
    found = (
        _model_answers(results) if results.champion else [("Which model", "None", f"{capital(results.study.unfit)}.")]
    )
    return [
        {"question": q, "answer": a, "detail": d}
        for q, a, d in [*found, ("What the audit found", *_audit_answer(results))]
    ]


def _model_answers(results: Results) -> list[tuple[str, str, str]]:
    booster = results.table(VERDICTS, model=list(BOOSTERS)).sort_values(["is_champion", "auc_gain"]).iloc[-1]
    which = ("Chosen in the settings. " if results.settings.champion else "") + say_verdict(booster)
    area, level = (
        results.one(METRICS, model=results.champion, split="test", metric=m) for m in ("auc", "observed_over_expected")
    )
    good = (
        f"95% interval {area.low:.3f} to {area.high:.3f}, where 0.5 is chance. The test set has {level.value:.2f} "
        f"times the {'denials' if results.study.is_decision else 'bad outcomes'} that it predicts. "
        f"{results.split_in_words}"
    )
    cutoff = results.one(CUTOFFS, model=results.champion)
    own, everyone = (
        results.one(CUTOFF_RESULTS, model=results.champion, dimension="all", policy=p)
        for p in ("chosen", "approve everyone")
    )
    effect = f"It approves {own.approval_rate:.1%} of the test set"
    if results.study.is_decision:
        effect += ", and was set to match the lenders' own approval rate."
    else:
        saving = everyone.realised_cost_usd - own.realised_cost_usd
        effect += (
            f" and costs {abs(saving) / max(everyone.realised_cost_usd, 1):.1%} {'less' if saving >= 0 else 'more'} "
            f"than approving everyone, assuming a loss of {cutoff.lgd:.1%} and a margin of {cutoff.margin:.2%}."
        )
    return [
        ("Which model", capital(results.champion_name), which),
        ("How good", f"Test AUC {area.value:.3f}", good),
        ("Which cut-off", f"Decline at {min(cutoff.threshold, 1):.1%} risk", effect),
    ]


def _audit_answer(results: Results) -> tuple[str, str]:
    if not results.study.attributes:
        companion = results.table(COMPANION_AUDIT, verdict="disparity").query("note != 'not given'")
        found = "a disparity" if len(companion) else "no clear disparity"
        partial = f" A partial audit of a companion model on HMDA applicants shows {found}."
        return "Not audited directly", "The data has no race, sex or other protected attribute." + partial * (
            not results.skipped("companion_audit")
        )
    checks = results.checks("bias_audit")
    for name in ("no_model_disparity", "no_observed_disparity"):
        if checks.at[name, "passed"] == False:  # noqa: E712
            return "Disparity", str(checks.at[name, "message"])
    if not checks.at["main_groups_are_settled", "passed"]:
        return "Inconclusive", str(checks.at["main_groups_are_settled", "message"])
    return "No material disparity", "For every main group, the intervals exclude a material gap."


def findings(results: Results) -> list[dict[str, Any]]:
    remedies = dict(results.table(tables.RECOMMENDATIONS)[["reason", "remedy"]].to_numpy())
    rows = sorted(results.table(FINDINGS).to_dict("records"), key=lambda row: SEVERITIES.index(row["severity"]))
    return [row | {"remedy": remedies.get(row["message"], "")} for row in rows]


def recommendation(results: Results) -> tuple[str, str]:
    counts = results.table(FINDINGS)["severity"].value_counts()
    listed = ", ".join(f"{counts[severity]} {severity}" for severity in SEVERITIES[:3] if severity in counts)
    verdict = results.facts("recommendations")["recommendation"]
    rule = "Any finding of high severity is a no-go." if verdict == "no-go" else "None is of high severity."
    return verdict, f"Open findings: {listed}. {rule}" if listed else "No finding is open."


def first_screen(results: Results) -> Page:
    """The study's page without its sections."""
    verdict, why = recommendation(results)
    simulated = (
        "SIMULATED HMDA DATA IN THE PARTIAL AUDIT" if results.facts("companion_audit").get("is_simulated") else ""
    )
    return Page(
        results.name,
        "Model risk and fair-lending report",
        question(results),
        [Answer(**answer) for answer in answers(results)],
        sections={},
        verdict=verdict,
        why=why,
        findings=[Remark(row["severity"], row["message"], row["remedy"]) for row in findings(results)],
        simulated="SIMULATED DATA" if results.study.is_simulated else simulated,
    )
