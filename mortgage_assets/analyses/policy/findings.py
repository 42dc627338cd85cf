"""What can be wrong with a credit policy."""

from mortgage_assets.warehouse.finding import Finding

DECLINES_EVERYONE = Finding(
    "declines_everyone",
    "performance",
    "concern",
    "high",
    "At its cut-off, a PD of {threshold:.1%}, {model} declines all {rows:,} test rows.",
    "Set `costs` that fit these loans, or give the cut-off in `policy`.",
    rule="The cut-off approves some test rows",
)
CUTOFF_LOSES = Finding(
    "cutoff_pays",
    "performance",
    "concern",
    "medium",
    "The cut-off of {model} is meant to lower costs, but on the {rows:,} test rows it costs {excess:.1%} more than "
    "approving everyone.",
    "Recalibrate on recent loans, check `costs`, or give the cut-off in `policy`.",
    rule="On the test set a cut-off from costs costs no more than approving everyone, beyond chance",
)
MISSES_APPROVAL_RATE = Finding(
    "misses_approval_rate",
    "performance",
    "concern",
    "medium",
    "The policy is meant to approve {wanted:.1%}, but {model} approves {found:.1%} of the {rows:,} test rows.",
    "Check whether the applicants have changed, whether the knock-out rules leave room for this rate, and whether "
    "tied scores allow it.",
    rule="The test set's approval rate is near `policy.approval_rate`",
)
RULE_NOT_TESTED = Finding(
    "rule_not_tested",
    None,
    "remark",
    "low",
    "The knock-out rule on {column} applies when scoring, but no figure here includes it, because that column is "
    "not among the study's features.",
    "Add the column with `include` to measure the rule's effect.",
)
RULE_NEVER_MET = Finding(
    "rule_never_met",
    None,
    "remark",
    "low",
    "No row of the study meets the knock-out rule on {column}.",
    "Check the rule's unit and spelling against the data, unless such applications were never funded.",
)
ALL = (DECLINES_EVERYONE, CUTOFF_LOSES, MISSES_APPROVAL_RATE, RULE_NOT_TESTED, RULE_NEVER_MET)
