"""The fair-lending audit."""

from mortgage_assets.warehouse.schema import MODEL, STUDY, Table, count, flag, integer, number, text
from mortgage_assets.warehouse.tables.models import FEATURE
from mortgage_assets.warehouse.tables.validation import INTERVAL

ATTRIBUTE = text("attribute", "The protected attribute")
GROUP = (ATTRIBUTE, text("group_name", "The group"))
DECIDER = text("decider", "A model on the test set, or `observed` on every row with an outcome")
P_VALUE = number("p_value", "Two-sided, before any correction")
P_HOLM = number("p_holm", "After Holm's correction")
COMPARISON = (
    *GROUP,
    count("n", "Rows"),
    count("approved", "Rows approved; for observed loan performance, rows that were good"),
    number("air", "Approval rate over the reference group's; null if that is 0"),
    number("air_low", "Lower end of its 95% interval"),
    number("air_high", "Upper end of its 95% interval"),
    text("verdict", "The reading", values=("reference", "disparity", "no_material_disparity", "inconclusive")),
    text("reference", "The group that it is compared with"),
    number("approval_rate", "Share approved"),
    number("approval_low", "Lower end of its exact 95% interval"),
    number("approval_high", "Upper end of its exact 95% interval"),
    flag("fails_four_fifths", "The approval ratio is under 0.8"),
    number("denial_ratio", "Denial rate over the reference group's"),
    number("denial_ratio_low", "Lower end of its 95% interval"),
    number("denial_ratio_high", "Upper end of its 95% interval"),
    number("gap_points", "The reference group's approval rate less this group's, in percentage points"),
    number("gap_low", "Lower end of its 95% interval"),
    number("gap_high", "Upper end of its 95% interval"),
    number("shortfall", "People who would have been approved at the reference group's rate"),
    number("p_value", "Fisher's exact test, twice the smaller tail"),
    number("p_holm", "After Holm's correction within the attribute; null for a group that is not given"),
    number("detectable_gap_points", "The smallest gap that these rows would detect 80% of the time"),
    number(
        "rows_to_settle", "Rows of this group, with the reference in proportion, likely to settle an inconclusive gap"
    ),
    flag("is_main", "A known group with at least 5% of the rows, and no intersection"),
    text("note", "Why a ratio is undefined, or that the group stands for an unknown value"),
)

BIAS_AUDIT = Table(
    "bias_audit",
    "A group's approvals against its reference group, over all products and years.",
    (STUDY, DECIDER, *COMPARISON),
    key=("decider", "attribute", "group_name"),
)
DISPARITIES = Table(
    "disparities",
    "The same comparison within one scope, intersections of attributes included.",
    (
        STUDY,
        DECIDER,
        text("scope", "all, headline, period, product (a year, purpose and lien) or illustrative (that cut-off)"),
        text("segment", "The period or product"),
        *COMPARISON,
    ),
    key=("decider", "scope", "segment", "attribute", "group_name"),
)
GROUP_METRICS = Table(
    "group_metrics",
    "A model's test performance in one group, at its cut-off.",
    (
        STUDY,
        MODEL,
        *GROUP,
        text("metric", "accuracy, false_approval_rate, false_denial_rate, auc, observed_over_expected or score_gap"),
        count("n", "Rows that the metric rests on"),
        number("value", "score_gap is the gap in mean log-odds from the reference, in standard deviations of all rows"),
        *INTERVAL,
        number("p_value", "Against the reference group"),
        P_HOLM,
    ),
)
GROUP_CURVE = Table(
    "group_curve",
    "A group's approval ratio at each threshold of the test cost curve, for groups of 50 test rows or more.",
    (STUDY, MODEL, *GROUP, number("threshold", "As in `cost_curve`"), number("air", "Approval ratio")),
)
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
    ),
    key=("feature", "attribute"),
)
GROUP_PREDICTABILITY = Table(
    "group_predictability",
    "How well all features together tell a group from its reference group, on held-out rows.",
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
ADJUSTED_GAPS = Table(
    "adjusted_gaps",
    "A gap against the reference group, raw or adjusted for legitimate factors. It is a screen, not proof.",
    (
        STUDY,
        text("measure", "denial odds ratio, denial gap in points, or a price of originated loans"),
        flag("is_adjusted", "Controls are held equal"),
        *GROUP,
        count("n", "Rows of the group"),
        number("value", "The estimate"),
        *INTERVAL,
        P_VALUE,
        P_HOLM,
    ),
)
MATCHED_PAIRS = Table(
    "matched_pairs",
    "A denied applicant beside an approved non-Hispanic White one who is no stronger, for file review.",
    (
        STUDY,
        text("lender", "Their lender"),
        text("market", "Their metropolitan area, else state"),
        text("loan_type", "Their loan type"),
        text("group_name", "The denied applicant's race and ethnicity"),
        text("denial_reason", "The reason reported"),
        *(
            column
            for side in ("denied", "approved")
            for column in (
                text(f"{side}_row_id", "Year and record in `hmda_applications`"),
                text(f"{side}_dti", "Debt-to-income band"),
                number(f"{side}_cltv_pct", "Combined loan-to-value ratio"),
                number(f"{side}_income_usd", "Income"),
                number(f"{side}_amount_usd", "Loan amount"),
            )
        ),
    ),
)
REDLINING = Table(
    "redlining",
    (
        "A lender's share of business in majority-minority tracts of one market, against peers of half to twice its "
        "volume."
    ),
    (
        STUDY,
        text("lender", "The lender"),
        text("market", "The metropolitan area"),
        text("basis", "`applications` or `loans`"),
        count("n", "Its volume"),
        number("share", "Its share in tracts over 50% minority"),
        integer("peers", "Peer lenders"),
        number("peer_share", "Their pooled share"),
        P_VALUE,
        P_HOLM,
        flag("is_flagged", "Its share is lower, and significantly so after the correction"),
    ),
)
COMPANION_AUDIT = Table(
    "companion_audit",
    "A partial audit: a scorecard on the features that Freddie Mac and HMDA share, applied to HMDA applicants.",
    (STUDY, *COMPARISON),
)
ALTERNATIVES = Table(
    "alternatives",
    "A candidate in the search for a less discriminatory model, compared at the same approval rate.",
    (
        STUDY,
        MODEL,
        text("setting", "The line of the study's settings that adopts it; empty for the model as it is"),
        number("auc", "On validation rows from the training set"),
        number("air", "The lowest approval ratio among the groups with a disparity, on the same rows"),
        flag("is_on_frontier", "No other candidate is better on both"),
        flag("is_chosen", "The fairest within the AUC tolerance"),
        number("test_auc", "Measured only for the model as it is and the chosen candidate"),
        number("test_air", "Likewise"),
    ),
)
RECOMMENDATIONS = Table(
    "recommendations",
    "A reason for the study's recommendation.",
    (
        STUDY,
        text("recommendation", "The same on all of a study's rows", values=("go", "no-go")),
        text("reason", "Why"),
        text("remedy", "What would change it"),
    ),
)
