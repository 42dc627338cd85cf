"""What can be found about the fairness of the model under review, and about raw gaps in the observed outcomes."""

from mortgage_assets.warehouse.finding import Finding

USES_PROTECTED = Finding(
    "protected_feature",
    "model_fairness",
    "concern",
    "high",
    "{Model} uses the protected attribute {feature} as a feature.",
    "Remove the setting that made it a feature.",
)
PENALIZES_AGE = Finding(
    "age_62_penalized",
    "model_fairness",
    "concern",
    "high",
    "{Model} uses {feature}, and scores applicants of 62 and over worse than some who are younger.",
    "Exclude it, or score 62 and over at least as well as the most favored younger age.",
)
SCORES_AGE = Finding(
    "age_is_scored", "model_fairness", "remark", "low", "{Model} uses {feature}, and never penalizes 62 and over."
)
OVERSTATES_RISK = Finding(
    "overstates_group_risk",
    "model_fairness",
    "concern",
    "high",
    "{Model} overstates the risk of the {group} group: at equal scores, the {other} group had {factor} times its odds "
    "of a bad outcome.{more}",
    "Find the input that carries the gap, and rebuild or replace the model. A cut-off by group is no remedy.",
    rule="The model under review overstates no group's risk, given outcomes",
)
UNDERSTATES_RISK = Finding(
    "understates_group_risk",
    "model_fairness",
    "remark",
    "low",
    "At equal scores of {model}, the {group} group had {factor} times the {other} group's odds of a bad outcome.",
)
DISPARITY = Finding(
    "no_model_disparity",
    "model_fairness",
    "concern",
    "high",
    "Its decisions show a material disparity that needs a justification: on {scope}, it approves {gap}.{more}",
    "Record why the model is needed in `fairness.business_necessity`, or adopt a less discriminatory alternative.",
    rule="The decisions of the model under review show no material disparity without a recorded business necessity",
)
CONTROL_IS_WORSE_OFF = Finding(
    "reference_is_worse_off",
    "model_fairness",
    "concern",
    "high",
    "Its decisions show a material disparity against a control group: on {scope}, it approves {gap}.{more}",
    "Record why the model is needed in `fairness.business_necessity`, or adopt a less discriminatory alternative.",
)
JUSTIFIED_DISPARITY = Finding(
    "justified_disparity",
    "model_fairness",
    "clear",
    "medium",
    "A business necessity is recorded for its disparity: on {scope}, it approves {gap}.{more} It reads: {necessity}",
)
UNSETTLED = Finding(
    "main_groups_are_settled",
    "model_fairness",
    "undetermined",
    "high",
    "There are too few rows to show or exclude {what} for {groups}.",
    "Add rows of these groups{rows} and of the control group, or note a larger audit in `fairness.audited_elsewhere`.",
    rule="No main group's result is left open",
)
NO_MAIN_GROUP = Finding(
    "no_main_group",
    "model_fairness",
    "undetermined",
    "high",
    "No group besides the control groups has {share:.0%} of the rows, so there is none to compare.",
    "Add rows of other groups, or record an audit on more applicants in `fairness.audited_elsewhere`.",
)
SETTLED_ELSEWHERE = Finding(
    "settled_elsewhere",
    "model_fairness",
    "clear",
    "low",
    "These rows cannot settle every main group, and the settings record an audit elsewhere: {where}",
)
SETTLED = Finding(
    "main_groups_are_clear",
    "model_fairness",
    "clear",
    "note",
    "No group shows a material disparity on {scope}{calibration}. Each main group is settled.",
)
UNJUSTIFIED_PROXY = Finding(
    "unjustified_proxy",
    "model_fairness",
    "undetermined",
    "high",
    "{Model} uses {feature}, a strong proxy for {attributes}, without a justification.",
    "Exclude it, or write its business reason under `fairness.justifications`.",
)
JUSTIFIED_PROXY = Finding(
    "justified_proxy",
    "model_fairness",
    "remark",
    "note",
    "{feature}, a strong proxy for {attributes}, is kept: {reason}",
)
ILLUSTRATIVE_DISPARITY = Finding(
    "other_disparity",
    "model_fairness",
    "remark",
    "medium",
    "At the stricter illustrative cut-off, {model} would show a disparity, approving {gap}.{more}",
)
OBSERVED_DISPARITY = Finding(
    "no_observed_disparity",
    None,
    "remark",
    "low",
    "Before any controls, {what} for {gap}{where}.{more}",
    rule="The observed outcomes show no raw disparity",
)
COMPANION_DISPARITY = Finding(
    "companion_disparity",
    "model_fairness",
    "remark",
    "medium",
    "In a partial audit on {applicants}, a companion model without the credit score approves {gap}.{more}",
)
UNSCORED = Finding(
    "unscored_rows",
    "model_fairness",
    "remark",
    "medium",
    "Your score is missing on {unscored:,} of {rows:,} rows, which its AUC and approval rates leave out.",
)
UNEQUAL_COVERAGE = Finding(
    "unequal_coverage",
    "model_fairness",
    "concern",
    "high",
    "Your score is missing for {gap}.{more}",
    "Give those rows the score that your policy treats them as having (a failing one if they are declined), so that "
    "their decisions are audited too.",
)
COVERAGE_UNSETTLED = Finding(
    "coverage_unsettled",
    "model_fairness",
    "undetermined",
    "high",
    "Your score is missing for {gap}, on too few rows to tell that from chance.{more}",
    "Add rows, or give the unscored ones the score that your policy treats them as having.",
)
OF_THE_AUDIT = (
    *(USES_PROTECTED, PENALIZES_AGE, SCORES_AGE, OVERSTATES_RISK, UNDERSTATES_RISK, DISPARITY, CONTROL_IS_WORSE_OFF),
    *(JUSTIFIED_DISPARITY, UNSETTLED, NO_MAIN_GROUP, SETTLED_ELSEWHERE, SETTLED, UNJUSTIFIED_PROXY, JUSTIFIED_PROXY),
    *(ILLUSTRATIVE_DISPARITY, OBSERVED_DISPARITY, UNSCORED, UNEQUAL_COVERAGE, COVERAGE_UNSETTLED),
)
