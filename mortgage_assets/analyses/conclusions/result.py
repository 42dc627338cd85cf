"""The conclusions and the recommendation, which follow from a study's findings alone."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from mortgage_assets.warehouse.finding import Finding, Question

Result = Literal["concern", "undetermined", "clear"]
SEVERITIES = ("high", "medium", "low", "note")
TITLES: dict[Question, str] = {
    "performance": "Performance",
    "model_fairness": "Model fairness",
    "treatment": "Treatment",
}
HEADLINES: dict[Result, str] = {"concern": "Concern found", "undetermined": "Evidence missing", "clear": "Clear"}
NO_EVIDENCE = "Nothing in this study could show or exclude a concern."


@dataclass(frozen=True)
class Recorded:
    """A row of the view `findings`."""

    code: str
    question: Question | None
    effect: str
    severity: str
    message: str
    remedy: str = ""

    @property
    def is_open(self) -> bool:
        """Whether it stands in the way of a go."""
        return self.effect in ("concern", "undetermined")

    @property
    def rank(self) -> tuple[int, int]:
        """Sorts concerns first, then missing evidence, and within each by severity."""
        return ("concern", "undetermined", "remark", "clear").index(self.effect), SEVERITIES.index(self.severity)


@dataclass(frozen=True)
class Raised:
    """A finding that a pure function has reached, for its step to record."""

    kind: Finding
    values: dict[str, object] = field(default_factory=dict)
    """For its wording and remedy."""

    def recorded(self) -> Recorded:
        kind = self.kind
        message, remedy = kind.wording.format(**self.values), kind.remedy.format(**self.values)
        return Recorded(kind.code, kind.question, kind.effect, kind.severity, message, remedy)


@dataclass(frozen=True)
class Conclusion:
    question: Question
    subject: str
    """What was judged, in words."""
    result: Result
    reason: str
    remedy: str = ""

    @property
    def topic(self) -> str:
        return f"{TITLES[self.question]} {'in' if self.question == 'treatment' else 'of'} {self.subject}"

    def __str__(self) -> str:
        return f"{self.topic}: {self.result}. {self.reason}"


@dataclass(frozen=True)
class Conclusions:
    """What the step `recommendations` keeps."""

    model: str
    """The name of the model under review; empty if there is none."""
    questions: list[Conclusion]
    recommendation: Literal["go", "no-go"] | None
    """None for an examination."""
    why: str
    open_concerns: list[str]
    """Every finding that shows a concern or missing evidence, the gravest first."""


def first_sentence(text: str) -> str:
    return re.split(r"(?<=[.!?])\s+(?=[A-Z])", text, maxsplit=1)[0]


def conclude(question: Question, subject: str, findings: Iterable[Recorded]) -> Conclusion:
    """Any concern decides. Otherwise the question is clear only on evidence, and with none missing."""
    bearing = sorted((finding for finding in findings if finding.question == question), key=lambda f: f.rank)
    for result in ("concern", "undetermined"):
        if found := [finding for finding in bearing if finding.effect == result]:
            reason = first_sentence(found[0].message)
            others = sum(finding.is_open for finding in bearing) - 1
            if others:
                reason += " One more finding is open." if others == 1 else f" Another {others} findings are open."
            return Conclusion(question, subject, result, reason, found[0].remedy)
    if evidence := [first_sentence(finding.message) for finding in bearing if finding.effect == "clear"]:
        return Conclusion(question, subject, "clear", " ".join(dict.fromkeys(evidence)))
    return Conclusion(question, subject, "undetermined", NO_EVIDENCE, "Supply data on which it can be tested.")


def _topics(questions: list[Conclusion], result: Result) -> str:
    *first, last = [TITLES[one.question].lower() for one in questions if one.result == result] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def decide(
    subjects: Mapping[Question, str], findings: list[Recorded], model: str = "", is_examination: bool = False
) -> Conclusions:
    """Conclude on each question that applies, and recommend.

    Parameters
    ----------
    subjects : the subject of each question that applies.
    findings : all of the study's. An open one that bears on no question, as for simulated data, also prevents a go.
    model : the name of the model under review.
    is_examination : if so, there is no recommendation.
    """
    questions = [conclude(question, subject, findings) for question, subject in subjects.items()]
    still_open = [finding for finding in findings if finding.is_open and finding.question in (None, *subjects)]
    still_open.sort(key=lambda finding: finding.rank)
    sentences = []
    if topics := _topics(questions, "concern"):
        sentences.append(f"A concern was found in {topics}.")
    if topics := _topics(questions, "undetermined"):
        sentences.append(f"Evidence is missing on {topics}.")
    sentences += [first_sentence(finding.message) for finding in still_open if finding.question is None]
    why = " ".join(sentences) or "Every question that applies is clear."
    messages = [finding.message for finding in still_open]
    if is_examination:
        return Conclusions(model, questions, None, why, messages)
    return Conclusions(model, questions, "no-go" if sentences else "go", why, messages)
