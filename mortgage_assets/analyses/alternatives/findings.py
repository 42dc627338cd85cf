"""What the search for a less discriminatory alternative can find."""

from mortgage_assets.warehouse.finding import Finding

ATTRIBUTES_NOTE = (
    "Protected attributes were used in development, to penalize gaps in training and to compare candidates. No "
    "candidate sees one when scoring, or has a cut-off by group. Counsel should weigh that use."
)

EXISTS = Finding(
    "alternative_exists",
    "model_fairness",
    "concern",
    "high",
    "A less discriminatory alternative to {model} is confirmed, and is neither adopted nor answered: {evidence}.",
    "{adoption}, or record why not in `fairness.alternative_response`.",
    rule="No confirmed less discriminatory alternative is left unadopted and unanswered",
)
ANSWERED = Finding(
    "alternative_answered",
    "model_fairness",
    "remark",
    "medium",
    "A less discriminatory alternative to {model} is confirmed: {evidence}. The reason for not adopting it reads: "
    "{response}",
)
ILLUSTRATIVE = Finding(
    "illustrative_alternative",
    "model_fairness",
    "remark",
    "low",
    "At the stricter illustrative cut-off, {model} would have a less discriminatory alternative: {evidence}.",
)
NONE_CONFIRMED = Finding(
    "no_alternative_confirmed",
    "model_fairness",
    "remark",
    "note",
    "No less discriminatory alternative to {model} is confirmed among {candidates}. {why}",
)
ATTRIBUTES_USED = Finding("attributes_used_in_search", "model_fairness", "remark", "note", ATTRIBUTES_NOTE)
TRAINED_WITH_PENALTY = Finding(
    "trained_with_fairness_penalty",
    "model_fairness",
    "remark",
    "medium",
    "{Model} was trained with a fairness penalty, so protected attributes ({attributes}) were used in its "
    "development. It sees none when scoring. Counsel should weigh that use.",
)
ALL = (EXISTS, ANSWERED, ILLUSTRATIVE, NONE_CONFIRMED, ATTRIBUTES_USED, TRAINED_WITH_PENALTY)
