"""What is examined before any model is fitted."""

from mortgage_assets.warehouse.columns import ATTRIBUTE, FEATURE, GROUP, INTERVAL, P_HOLM, P_VALUE
from mortgage_assets.warehouse.schema import STUDY, Table, count, flag, integer, number, text

AUDIT_TRAIL = Table(
    "audit_trail",
    "What was looked at before any model was fitted, in order.",
    (
        STUDY,
        integer("position", "The order"),
        text("question", "What was examined"),
        text("answer", "What was found and done"),
    ),
)
PROXY_AUDIT = Table(
    "proxy_audit",
    "How closely a feature follows a protected attribute, among rows where both are known.",
    (
        STUDY,
        FEATURE,
        ATTRIBUTE,
        text("test", "Mann-Whitney, Kruskal-Wallis or chi-square"),
        count("n", "Rows"),
        number("effect", "Cramér's V with chi-square, else rank correlation"),
        P_VALUE,
        P_HOLM,
        flag("is_strong", "A large effect that is also significant"),
        flag("is_standard_factor", "A standard underwriting factor, which is reported but is not called a proxy"),
    ),
    key=("feature", "attribute"),
)
GROUP_PREDICTABILITY = Table(
    "group_predictability",
    "How well all features together tell a group from its control group, on held-out rows.",
    (STUDY, *GROUP, number("auc", "0.5 is not at all"), *INTERVAL),
)
MISSINGNESS = Table(
    "missingness",
    "Whether a feature's being unknown predicts the outcome, on training rows.",
    (
        STUDY,
        FEATURE,
        count("n", "Rows where it is unknown"),
        number("bad_rate_missing", "Their bad rate"),
        number("bad_rate_known", "The others' bad rate"),
        P_VALUE,
        P_HOLM,
        text("treatment", "What the models do with it"),
    ),
)
