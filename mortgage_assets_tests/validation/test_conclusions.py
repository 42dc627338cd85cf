import runpy
import string
from itertools import product
from typing import get_args

import pytest

from mortgage_assets.analyses.conclusions.result import Conclusions, Recorded, conclude, decide
from mortgage_assets.pipeline import execution
from mortgage_assets.pipeline.steps import all_findings, all_steps
from mortgage_assets.warehouse.finding import Effect, Question, Severity
from mortgage_assets_tests.support import ROOT, applicants, query, study

QUESTIONS = get_args(Question)
SUBJECTS = dict.fromkeys(QUESTIONS, "it")
BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "model_conclusions.py"))


def finding(effect, question="performance", severity="high"):
    return Recorded(effect, question, effect, severity, f"It is {effect}. More follows.", "Mend it.")


@pytest.mark.parametrize(
    ("effects", "result"),
    [
        ([], "undetermined"),
        (["remark"], "undetermined"),
        (["clear"], "clear"),
        (["clear", "remark"], "clear"),
        (["undetermined"], "undetermined"),
        (["clear", "undetermined"], "undetermined"),
        (["concern"], "concern"),
        (["clear", "concern"], "concern"),
        (["undetermined", "concern"], "concern"),
        (["clear", "remark", "undetermined", "concern"], "concern"),
    ],
)
def test_a_questions_truth_table(effects, result):
    elsewhere = [finding("concern", "treatment"), finding("clear", "model_fairness")]
    for severity in get_args(Severity):
        found = conclude("performance", "it", [*elsewhere, *(finding(effect, severity=severity) for effect in effects)])
        assert found.result == result
        assert "More follows" not in found.reason and bool(found.remedy) == (result != "clear")


def test_the_recommendations_truth_table():
    for results in product(["concern", "undetermined", "clear", None], repeat=3):
        applying = {question: result for question, result in zip(QUESTIONS, results, strict=True) if result}
        findings = [finding(result, question) for question, result in applying.items()]
        found = decide(dict.fromkeys(applying, "it"), findings)
        assert {one.question: one.result for one in found.questions} == applying
        assert (found.recommendation == "go") == (set(applying.values()) <= {"clear"})
        assert ("A concern was found" in found.why) == ("concern" in results)
        assert ("Evidence is missing" in found.why) == ("undetermined" in results)
        assert len(found.open_concerns) == sum(result != "clear" for result in applying.values())


def test_simulated_data_is_never_a_go_and_an_examination_has_no_recommendation(simulated):
    clear = [finding("clear", question) for question in QUESTIONS]
    assert decide(SUBJECTS, clear).recommendation == "go"
    assert decide(SUBJECTS, [*clear, finding("undetermined", None)]).recommendation == "no-go"
    assert decide({"treatment": "it"}, clear, is_examination=True).recommendation is None
    for name in ("delinquency", "denial"):
        assert "simulated" in simulated.result("recommendations", name, Conclusions).why


def test_a_step_that_has_not_run_leaves_its_questions_undetermined(home):
    built = study(home, applicants(300), "study_dataset")
    execution.refresh(built, all_steps()["recommendations"], "own")
    found = query(built, "FROM conclusions").set_index("question")
    assert set(found["result"]) == {"undetermined"} and "bias_audit" in found.at["model_fairness", "reason"]
    assert set(query(built, "FROM recommendations")["recommendation"]) == {"no-go"}


def test_the_views_the_terminal_and_the_report_agree(own):
    kept, report = own.result("recommendations", "own", Conclusions), (own.reports / "own.html").read_text()
    rows = query(own, "FROM conclusions")
    assert list(rows["question"]) == ["performance", "model_fairness"] and set(rows["subject"]) == {"your score"}
    terminal = " ".join(own.manifest("recommendations", "own").summary)
    for row in rows.itertuples():
        assert f"{row.subject}: {row.result}. {row.reason}" in terminal and row.reason in report
    assert set(query(own, "FROM recommendations")["recommendation"]) == {kept.recommendation}


@pytest.mark.parametrize("kind", all_findings().values(), ids=all_findings())
def test_every_finding_keeps_the_contract(kind):
    assert kind.code.isidentifier() and kind.code.islower()
    assert {other for step in all_steps().values() for other in step.findings if other.code == kind.code} == {kind}
    assert kind.question in (*QUESTIONS, None)
    assert kind.effect in get_args(Effect) and kind.severity in get_args(Severity)
    for text in filter(None, (kind.wording, kind.remedy)):
        assert all(name.isidentifier() for _, name, _, _ in string.Formatter().parse(text) if name is not None)
        assert text[-1] in ".?}" and not text[0].islower()
    if kind.effect in ("concern", "undetermined"):
        assert kind.remedy, "a finding that prevents a go says what would settle it"
    if kind.effect in ("concern", "clear"):
        assert kind.question
    if kind.effect == "clear":
        assert not kind.rule, "recording it would fail its check"


@pytest.mark.parametrize("truth", BENCHMARK["TRUTHS"], ids=lambda truth: truth.title)
def test_conclusions_follow_the_planted_truth(truth):
    is_sound = truth.group_odds == truth.level == truth.spread == 1 and (truth.has_necessity or not truth.score_gap)
    # A slope of 0.67 is near the tolerance of 0.75, and the one lender in 200 that it misses is among these four.
    least = 0.75 if truth.spread > 1 else 1
    assert BENCHMARK["shares"](truth, 4)["clear" if is_sound else "concern"] >= least
