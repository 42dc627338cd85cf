"""What could not be read."""

from mortgage_assets.warehouse.schema import Table, count, text

REJECTED_ROWS = Table(
    "rejected_rows",
    "A line of an input file that could not be read.",
    (
        text("file", "The file, after the zips that hold it"),
        count("line", "Its line number, from 1"),
        text("reason", "What is wrong with it"),
    ),
    is_shared=True,
)
