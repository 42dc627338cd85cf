"""What a step can find."""

from mortgage_assets.warehouse.schema import STUDY, Table, text

FINDINGS = Table(
    "findings",
    "Something that a reviewer of the study should know or resolve.",
    (
        STUDY,
        text("step", "The asset that raised it"),
        text("severity", "`note` needs no action", values=("high", "medium", "low", "note")),
        text("code", "A stable name for this kind of finding"),
        text("message", "The finding in plain words"),
    ),
    is_shared=True,
)
