"""The search for a less discriminatory alternative."""

from mortgage_assets.warehouse.columns import FEATURE
from mortgage_assets.warehouse.schema import MODEL, STUDY, Table, count, flag, number, text

_GROUP = (text("attribute", "The protected attribute"), text("group_name", "The group"))

ALTERNATIVES = Table(
    "alternatives",
    "A candidate in the search for a less discriminatory alternative to the model in `model`.",
    (
        STUDY,
        MODEL,
        text("setting", "The lines of the study's settings that adopt it; empty for the model as it is"),
        number("auc", "On validation rows from the training set"),
        number("air", "The lowest AIR among the groups with a disparity, on the same rows and at one approval rate"),
        flag("is_on_frontier", "No other candidate is better on both"),
        flag("is_chosen", "The finalist that was confirmed, or else the first"),
        number("test_auc", "For the model as it is and the finalists: what the study shows with this setting"),
        number("test_air", "Likewise, at the cut-off that the study's policy gives it"),
        text("description", "The candidate in words"),
        text("candidate_model", "The kind of model that it is"),
        number("penalty_weight", "The weight of its fairness penalty; null without one"),
        text("harm", "A group that it makes materially worse off: on the test set for a finalist, else in validation"),
        number("test_approval_rate", "The share of the test set that its cut-off and the knock-outs do not decline"),
        number("air_gain", "A finalist's gain in the lowest AIR on the test set, at the present approval rate"),
        number("air_gain_low", "Its paired 97.5% interval, which allows for up to three finalists"),
        number("air_gain_high", "The interval's upper end"),
        number("auc_change", "A finalist's test AUC less that of the model as it is"),
        number("auc_change_low", "Its paired 95% interval, by DeLong's method"),
        number("auc_change_high", "The interval's upper end"),
        flag("is_confirmed", "The test set confirms it as a less discriminatory alternative"),
    ),
)

ALTERNATIVE_GROUPS = Table(
    "alternative_groups",
    "A group's approvals on the test set under the model as it is and under the chosen candidate.",
    (
        STUDY,
        MODEL,
        *_GROUP,
        count("n", "Test rows; for an estimated group, the sum of its probabilities"),
        number("approval_rate", "Under the model as it is"),
        number(
            "new_approval_rate",
            "Under the candidate: at its own cut-off, or at the present approval rate if `model` is not fitted",
        ),
        number("air", "Under the model as it is"),
        number("new_air", "Under the candidate"),
        flag("is_worse_off", "The candidate makes the group materially worse off"),
    ),
    key=("attribute", "group_name"),
)

GAP_SHARES = Table(
    "gap_shares",
    "A feature's part of the gap in mean log-odds between a group and its control group, on training rows.",
    (
        STUDY,
        MODEL,
        *_GROUP,
        FEATURE,
        number("contribution", "The group's mean exact Shapley value, with the control group as the baseline"),
        number("share", "Of the whole gap. A group's shares add up to 1, and a negative one narrows the gap"),
    ),
    key=("attribute", "group_name", "feature"),
)
