"""Gather a study's findings, and publish what follows from them."""

import pandas as pd

from mortgage_assets.analyses import treatment
from mortgage_assets.analyses.conclusions import findings, tables
from mortgage_assets.analyses.conclusions.result import Conclusions, Raised, Recorded, decide
from mortgage_assets.analyses.performance.review import Review
from mortgage_assets.analyses.treatment.result import Examined
from mortgage_assets.studies.dataset import Study, load_study
from mortgage_assets.warehouse.finding import FINDINGS, Question
from mortgage_assets.warehouse.stage import Stage


def as_recorded(rows: pd.DataFrame) -> list[Recorded]:
    """Rows of the view `findings`."""
    return [
        Recorded(
            row["code"],
            row["question"] or None,
            row["effect"] or "remark",
            row["severity"],
            row["message"],
            row["remedy"],
        )
        for row in rows.fillna("").to_dict("records")
    ]


def _subjects(stage: Stage, study: Study, review: Review | None, earlier: list[Recorded]) -> dict[Question, str]:
    """The questions that apply, each with its subject."""
    is_examination = stage.study.kind == "examination"
    subjects: dict[Question, str] = {}
    if not is_examination:
        subjects["performance"] = subjects["model_fairness"] = review.title if review else "the model"
    was_screened = any(finding.question == "treatment" and finding.effect != "remark" for finding in earlier)
    may_apply = study.is_decision or _steps_not_run(stage, "treatment")
    if is_examination or was_screened or (study.attributes and may_apply):
        examined = stage.inputs.result(treatment.STEP.name, stage.key, Examined)
        subjects["treatment"] = examined.subject if examined else "the lender's own decisions and prices"
    return subjects


def _steps_not_run(stage: Stage, question: Question) -> list[str]:
    return [
        step.name
        for step in stage.inputs.not_run(stage.key)
        if any(kind.question == question and kind.effect != "remark" for kind in step.findings)
    ]


def _about_the_whole(stage: Stage, study: Study, subjects: dict[Question, str]) -> list[Raised]:
    """The findings that no earlier step can make."""
    found = []
    if study.is_simulated:
        found.append(Raised(findings.SIMULATED))
    if study.population_note:
        found.append(Raised(findings.PERIODS_CHOSEN, {"note": study.population_note}))
    for question in subjects:
        if steps := _steps_not_run(stage, question):
            found.append(Raised(findings.NOT_RUN[question], {"steps": ", ".join(steps)}))
    if "performance" not in subjects:
        return found
    metrics = stage.inputs.manifest("metrics", stage.key)
    audit = stage.inputs.manifest("bias_audit", stage.key)
    if metrics and metrics.skipped:
        found += [Raised(findings.NO_MODEL, {"reason": metrics.skipped}), Raised(findings.NO_MODEL_TO_AUDIT)]
    elif audit and audit.skipped:
        where = stage.study.fairness.audited_elsewhere.strip()
        found.append(Raised(findings.AUDITED_ELSEWHERE, {"where": where}) if where else Raised(findings.NOT_AUDITED))
    return found


def _reasons(conclusions: Conclusions, recorded: list[Recorded]) -> list[dict[str, str | None]]:
    """The rows of the view `recommendations`."""
    remedies = {finding.message: finding.remedy for finding in recorded}
    reasons = {message: remedies[message] for message in conclusions.open_concerns}
    for one in conclusions.questions:
        if one.result != "clear" and not any(f.is_open and f.question == one.question for f in recorded):
            reasons[str(one)] = one.remedy
    reasons = reasons or {conclusions.why: "Drift beyond the monitoring thresholds, or a new disparity."}
    return [
        {"recommendation": conclusions.recommendation, "reason": reason, "remedy": remedy}
        for reason, remedy in reasons.items()
    ]


def build(stage: Stage) -> None:
    study = load_study(stage.inputs, stage.key)
    review = stage.inputs.result("metrics", stage.key, Review)
    recorded = as_recorded(stage.inputs.read(FINDINGS, stage.key))
    subjects = _subjects(stage, study, review, recorded)
    for raised in _about_the_whole(stage, study, subjects):
        stage.find(raised.kind, **raised.values)
        recorded.append(raised.recorded())
    conclusions = decide(subjects, recorded, review.subject if review else "", stage.study.kind == "examination")
    stage.keep(conclusions)
    stage.write(tables.CONCLUSIONS, [vars(one) | {"remedy": one.remedy or None} for one in conclusions.questions])
    stage.write(tables.RECOMMENDATIONS, _reasons(conclusions, recorded) if conclusions.recommendation else [])
    if study.population_note:
        stage.summary.append(study.population_note)
    for one in conclusions.questions:
        stage.summary.append(str(one))
        if one.remedy:
            stage.summary.append(f"  To {'close' if one.result == 'concern' else 'settle'} it: {one.remedy}")
    if conclusions.recommendation:
        stage.summary.append(f"Recommendation: {conclusions.recommendation}. {conclusions.why}")
