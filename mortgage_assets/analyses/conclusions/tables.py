"""What a study concludes."""

from typing import get_args

from mortgage_assets.warehouse.finding import Question
from mortgage_assets.warehouse.schema import STUDY, Table, text

CONCLUSIONS = Table(
    "conclusions",
    "A question that applies to the study, and the answer that follows from its findings.",
    (
        STUDY,
        text("question", "The question", values=get_args(Question)),
        text("subject", "What was judged: a model, or the lender's own decisions and prices"),
        text(
            "result",
            "`undetermined` if the evidence can neither show nor exclude a concern",
            values=("concern", "clear", "undetermined"),
        ),
        text("reason", "Why"),
        text("remedy", "What would close or settle it"),
    ),
    key=("question",),
)
RECOMMENDATIONS = Table(
    "recommendations",
    "A reason for the study's recommendation. An examination has none.",
    (
        STUDY,
        text("recommendation", "The same on all of a study's rows", values=("go", "no-go")),
        text("reason", "Why"),
        text("remedy", "What would change it"),
    ),
)
