"""From bytes to typed cells, whatever the source."""

READ_GATES = {
    "rows_accounted_for": "Lines read equal rows kept, superseded and rejected",
    "few_rejected_rows": "At most 0.1% of a file's lines are unreadable",
}
