"""The first screen: the conclusions, a few figures, one picture and the main gaps. It derives from the findings."""

from dataclasses import replace
from typing import Any

import pandas as pd

from mortgage_assets.analyses.conclusions.build import as_recorded
from mortgage_assets.analyses.conclusions.result import HEADLINES, TITLES, Conclusions, first_sentence
from mortgage_assets.analyses.disparities import rates
from mortgage_assets.analyses.disparities.companion import Companion
from mortgage_assets.analyses.disparities.groups import Audited
from mortgage_assets.analyses.disparities.section import named, reading
from mortgage_assets.analyses.disparities.tables import DISPARITIES, OBSERVED, PROXIED_DISPARITIES
from mortgage_assets.analyses.disparities.wording import distinct, say_group, showable
from mortgage_assets.analyses.performance.review import Review
from mortgage_assets.analyses.performance.section import bands_chart, review_of, row_noun
from mortgage_assets.analyses.performance.tables import CALIBRATION_BANDS, METRICS
from mortgage_assets.analyses.policy.tables import CUTOFF_RESULTS
from mortgage_assets.analyses.treatment import summary as examination
from mortgage_assets.report.elements import Block, Grid, capital, interval
from mortgage_assets.report.page import Answer, Page, Remark
from mortgage_assets.report.results import Results
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.warehouse.finding import FINDINGS

KINDS = {
    "model": "Model risk and fair-lending report",
    "validation": "Model validation report",
    "examination": "Fair-lending examination",
}
GAPS_SHOWN = 4
"""For each of the model's decisions and the observed outcomes."""


def conclusions(results: Results) -> Conclusions:
    found = results.inputs.result("recommendations", results.name, Conclusions)
    assert found is not None
    return found


def question(results: Results) -> str:
    """What the study is about, in a sentence or two."""
    source, study = SOURCES[results.study.source], results.study
    rows = capital(source.title) if source.families else f"Rows of {', '.join(study.inputs)}"
    sentences = [f"{rows}."]
    if not study.is_decision:
        sentences.append(f"A bad outcome is: {study.outcome}.")
    elif results.settings.outcome:
        sentences.append(f"The outcome is the lender's decision, and a denial is: {study.outcome}.")
    if study.score_column:
        sentences.append(f"The score under review is {study.score_column}.")
    return " ".join([*sentences, study.population_note]).strip()


def _conclusion_cards(results: Results) -> list[Answer]:
    return [Answer(one.topic, HEADLINES[one.result], one.reason, one.result) for one in conclusions(results).questions]


def _cutoff_figure(results: Results, review: Review, rows: int) -> Answer:
    chosen = results.one(CUTOFF_RESULTS, model=review.subject, dimension="all", policy="chosen")
    if not review.is_fitted and results.settings.cutoff is not None:
        rule = f"At your cut-off of {results.settings.cutoff:g}"
    else:
        risk = "probability of denial" if results.study.is_decision else "PD"
        rule = f"Declining from a {risk} of {min(chosen.threshold, 1):.1%}"
        if not review.is_fitted:
            rule = f"{rule if review.is_probability else 'At a cut-off'}, which is assumed as you gave none"
    return Answer("Cut-off", f"Approves {chosen.approval_rate:.1%}", f"{rule}, on {rows:,} {row_noun(results)}s.")


def figures(results: Results) -> list[Answer]:
    """Ranking, level and approval rate of the model under review."""
    review = review_of(results)
    if not review or results.table(METRICS, model=review.subject, split="test").empty:
        return []
    metrics = results.table(METRICS, model=review.subject, split="test").set_index("metric")
    bands = results.table(CALIBRATION_BANDS, model=review.subject, dimension="all")
    rows, bad, area = int(bands["n"].sum()), int(bands["bad"].sum()), metrics.loc["auc"]
    when = "" if not review.champion else ", out of time" if results.study.is_out_of_time else ", not out of time"
    scope = f"{rows:,} {row_noun(results)}s{when}"
    detail = f"95% interval {area['low']:.3f} to {area['high']:.3f}, on {scope}."
    found = [Answer("Ranking", f"AUC {area['value']:.3f}", detail)]
    if review.is_probability:
        level = metrics.loc["observed_over_expected"]
        events = f"{'denials' if results.study.is_decision else 'bad outcomes'} in the {row_noun(results)}s"
        detail = f"95% interval {level['low']:.2f} to {level['high']:.2f}, from {bad:,} {events}."
        found.append(Answer("Calibration", f"Actual-to-expected {level['value']:.2f}", detail))
    return [*found, _cutoff_figure(results, review, rows)]


def _main_gaps(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Disparities first, then the other main groups, each by the number of people that the gap touches."""
    rows = rows[rows["is_main"] | (rows["verdict"] == "disparity")]
    rows = rows.assign(is_disparity=rows["verdict"] == "disparity", people=rows["n"] * rows["gap_points"])
    rows = named(distinct(rows)).sort_values(["is_disparity", "people"], ascending=False).drop_duplicates("name")
    return rows.head(GAPS_SHOWN).assign(measure=measure)


def gap_table(results: Results) -> Grid | None:
    audited, study = results.inputs.result("bias_audit", results.name, Audited), results.study
    if not audited:
        return None

    def compared(decider: str, scope: str) -> pd.DataFrame:
        return rates.judged(showable(results.table(DISPARITIES, decider=decider, scope=scope)), study.attributes)

    parts = []
    if review := review_of(results):
        measure = f"Approved by {review.title}"
        parts.append(_main_gaps(compared(review.subject, audited.scope), f"{measure}, {audited.scope_in_words}"))
        proxied = results.table(PROXIED_DISPARITIES, estimator="linear")
        parts.append(_main_gaps(proxied, f"{measure}, all rows, linear estimate"))
    observed = f"{'Approved in fact' if study.is_decision else 'Good outcomes'}, {study.headline or 'all rows'}"
    parts.append(_main_gaps(compared(OBSERVED, "headline" if study.headline else "all"), observed))
    rows = pd.concat(parts, ignore_index=True)
    rows["control_rate"] = rows["approval_rate"] + rows["gap_points"] / 100
    columns: dict[str, Any] = {
        "measure": ("Measure", "{}"),
        "name": ("Group", "{}"),
        "n": ("Rows", "{:,}"),
        "approval_rate": ("Rate", "{:.1%}"),
        "control_rate": (
            "Control group",
            lambda row: f"{row['control_rate']:.1%} ({say_group(row['attribute'], row['reference'])})",
        ),
        "air": ("Ratio", interval(".2f", "air", "air_low", "air_high")),
        "verdict": ("Reading", reading),
    }
    tones = {"verdict": lambda row: "amber" if row["is_disparity"] else ""}
    numbers = rows[[*columns, "reference", "air_low", "air_high"]]
    return Grid("The main gaps between groups, before any controls", rows, columns, tones=tones, numbers=numbers)


def listed(results: Results) -> list[Remark]:
    """Every finding that asks something of the reader, the gravest first."""
    recorded = sorted(as_recorded(results.table(FINDINGS)), key=lambda finding: finding.rank)
    shown = [finding for finding in recorded if finding.is_open or finding.severity in ("high", "medium")]
    return [Remark(finding.severity, finding.message, finding.remedy) for finding in shown]


def _beyond_the_cards(results: Results) -> list[Remark]:
    """The findings, without the sentences that a conclusion's card or the recommendation already shows."""
    found, remarks = conclusions(results), []
    said = {first_sentence(one.reason): TITLES[one.question] for one in found.questions}
    if results.settings.kind == "examination":
        said |= {first_sentence(card.detail): card.question for card in examination.cards(results)}
    for remark in listed(results):
        opening = first_sentence(remark.message)
        if opening in found.why or remark.message == results.study.population_note:
            continue
        if opening not in said:
            remarks.append(remark)
        elif (rest := remark.message.removeprefix(opening)) or remark.remedy:
            remarks.append(Remark(remark.severity, f"{said[opening]}, as above.{rest}", remark.remedy))
    return remarks


def _examination_cards(results: Results) -> list[Answer]:
    """A card for each main analysis, which does not repeat the conclusion's sentence."""
    reasons = " ".join(one.reason for one in conclusions(results).questions)
    cards = examination.cards(results)
    return [replace(card, detail="See the conclusion.") if card.detail in reasons else card for card in cards]


def _banner(results: Results) -> str:
    if results.study.is_simulated:
        return "SIMULATED DATA"
    companion = results.inputs.result("companion_audit", results.name, Companion)
    return "SIMULATED APPLICANTS IN THE PARTIAL AUDIT" if companion and companion.is_simulated else ""


def first_screen(results: Results) -> Page:
    """The study's page without its sections."""
    found, review, cards = conclusions(results), review_of(results), figures(results)
    lead: list[Block] = [bands_chart(results, review)] if review and cards else []
    if results.settings.kind == "examination":
        cards, lead = _examination_cards(results), examination.picture(results)
    elif gaps := gap_table(results):
        lead.append(gaps)
    return Page(
        results.name,
        KINDS[results.settings.kind],
        question(results),
        _conclusion_cards(results) + cards,
        sections={},
        verdict=found.recommendation or "",
        why=found.why,
        lead=lead,
        findings=_beyond_the_cards(results),
        simulated=_banner(results),
        legend=results.settings.treatment.legend,
    )
