"""A user's own table."""

from mortgage_assets.sources.interface import Source

SOURCES = (
    Source(
        "table",
        "Rows of your own table",
        study_rows="mortgage_assets.sources.table.rows:load",
        settings=(
            *("file", "sheet", "decimal", "day_first", "outcome", "bad", "good", "decision", "id", "period"),
            *("score", "exposure", "protected", "weight", "window_months", "columns"),
        ),
        required_settings=("file",),
        offers={
            "later_rows": "mortgage_assets.sources.table.later_rows:read_later_rows",
            "lending_records": "mortgage_assets.sources.table.records:lending_records",
        },
    ),
)
