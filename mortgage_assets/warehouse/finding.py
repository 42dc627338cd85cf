"""What a step can find about a study. The terminal, report, card and recommendation all derive from these."""

from dataclasses import dataclass
from typing import Literal, get_args

from mortgage_assets.warehouse.schema import STUDY, Table, text

Question = Literal["performance", "model_fairness", "treatment"]
Effect = Literal["concern", "undetermined", "clear", "remark"]
Severity = Literal["high", "medium", "low", "note"]


@dataclass(frozen=True)
class Finding:
    """One kind of finding. A step lists its kinds, and records an instance with `Stage.find`."""

    code: str
    """A stable name."""
    question: Question | None
    """The question that it bears on, if any."""
    effect: Effect
    """It shows a concern, shows that evidence is missing, is evidence that the question is clear, or only informs."""
    severity: Severity
    wording: str
    """Whole sentences, with `{names}` for the values that `Stage.find` is given."""
    remedy: str = ""
    """What would close it or settle it. It may use the same values."""
    rule: str = ""
    """What holds when it is not found. With a rule, it is also an asset check that warns."""


FINDINGS = Table(
    "findings",
    "Something that a reviewer of the study should know or resolve.",
    (
        STUDY,
        text("step", "The asset that raised it"),
        text("severity", "`note` needs no action", values=get_args(Severity)),
        text("code", "A stable name for this kind of finding"),
        text("message", "The finding in plain words"),
        text("question", "The question that it bears on", values=get_args(Question)),
        text("effect", "What it means for that question", values=get_args(Effect)),
        text("remedy", "What would close it"),
    ),
    is_shared=True,
)
