"""What to settle before a study's reasons are sent to applicants."""

from mortgage_assets.warehouse.finding import Finding

NEEDS_WORDING = Finding(
    "reasons_need_wording",
    None,
    "remark",
    "low",
    "Some reasons about {features} have only a default sentence, made from the column's name. They are given to "
    "{share:.0%} of the declined test rows.",
    "Write a sentence for each in `reasons.wording` before any notice is sent.",
)
NO_CREDIT_SENSE = Finding(
    "reasons_lack_credit_sense",
    None,
    "remark",
    "medium",
    "Reasons about {features} count against applicants for a value that is the commonest, or no riskier than others "
    "in the training rows. They are given to {share:.0%} of the declined test rows.",
    "Review the flagged reasons in the report. Set `directions` for the feature, or exclude it.",
)
ALL = (NEEDS_WORDING, NO_CREDIT_SENSE)
