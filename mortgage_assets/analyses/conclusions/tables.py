"""What a study concludes."""

from mortgage_assets.warehouse.schema import STUDY, Table, text

RECOMMENDATIONS = Table(
    "recommendations",
    "A reason for the study's recommendation.",
    (
        STUDY,
        text("recommendation", "The same on all of a study's rows", values=("go", "no-go")),
        text("reason", "Why"),
        text("remedy", "What would change it"),
    ),
)
