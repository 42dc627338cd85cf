"""What can be found while a study's rows are put together."""

from mortgage_assets.warehouse.finding import Finding

_ANSWER = (
    'If {name} is known at application, set use = "feature" under [studies.{study}.columns."{name}"]. '
    "If not, leave it out with `exclude`."
)
LEAK = Finding(
    "suspected_leak",
    "performance",
    "concern",
    "high",
    "{name} {evidence}, yet is a feature.",
    "Leave {name} out with `exclude`, unless it is known at application.",
)
POSSIBLE_LEAK = Finding(
    "possible_leak", "performance", "undetermined", "high", "{name} {evidence}. Is it known at application?", _ANSWER
)
TELLING_BLANKS = Finding(
    "telling_blanks",
    "performance",
    "remark",
    "medium",
    "{name} {evidence}.",
    "Check that {name} is not filled in, or left empty, because of the outcome.",
)
EXCLUDED_LEAK = Finding(
    "excluded_leak",
    "performance",
    "remark",
    "medium",
    "Excluded {name}, which {evidence}. Is it known at application?",
    'If it is, set use = "feature" under [studies.{study}.columns."{name}"]. If it is a sampling weight, name it '
    "with --weight.",
)
NOT_OUT_OF_TIME = Finding(
    "not_out_of_time",
    "performance",
    "remark",
    "low",
    "The test set {how}, so it does not show how the model ages.",
    "Test on a later period than the training rows'. For an own table, name a column of dates with --period.",
)
WINDOWS_OVERLAP = Finding(
    "label_windows_overlap",
    "performance",
    "remark",
    "note",
    "The {months}-month windows of the {train} training loans reach into the test period, so a model built at the "
    "start of {test} could not have had all these labels.",
)
REPEATED_ROWS = Finding("repeated_rows", None, "remark", "note", "{what}")
NOT_AUDITED = Finding(
    "attribute_not_audited",
    None,
    "remark",
    "medium",
    "{name} is a protected attribute with too many values to audit.",
    "Group its values in the table, or with `codes` in the column's settings.",
)
ALL = (LEAK, POSSIBLE_LEAK, TELLING_BLANKS, EXCLUDED_LEAK, NOT_OUT_OF_TIME, WINDOWS_OVERLAP, REPEATED_ROWS, NOT_AUDITED)
