"""The fair-lending audit."""

from mortgage_assets.warehouse.columns import GROUP, INTERVAL, P_HOLM
from mortgage_assets.warehouse.schema import MODEL, STUDY, Table, count, flag, number, text

NO_ATTRIBUTES = "the data has no protected attribute"
OBSERVED = "observed"
EVERY_ROW = "every_row"
DECIDER = text("decider", "A model on the test set, or `observed` on every row with an outcome")
COMPARISON = (
    *GROUP,
    count("n", "Rows"),
    count("approved", "Rows approved; for observed loan performance, rows that were good"),
    number("air", "Adverse impact ratio (AIR): the approval rate over the control group's; null if that is 0"),
    number("air_low", "Lower end of its 95% interval"),
    number("air_high", "Upper end of its 95% interval"),
    text("verdict", "The reading", values=("reference", "disparity", "no_material_disparity", "inconclusive")),
    text("reference", "The group that it is compared with"),
    number("approval_rate", "Share approved, weighted where rows have weights"),
    number("approval_low", "Lower end of its exact 95% interval"),
    number("approval_high", "Upper end of its exact 95% interval"),
    flag("fails_four_fifths", "The adverse impact ratio is under 0.8"),
    number("denial_ratio", "Denial rate over the control group's"),
    number("denial_ratio_low", "Lower end of its 95% interval"),
    number("denial_ratio_high", "Upper end of its 95% interval"),
    number("gap_points", "The control group's approval rate less this group's, in percentage points"),
    number("gap_low", "Lower end of its 95% interval"),
    number("gap_high", "Upper end of its 95% interval"),
    number("shortfall", "People who would have been approved at the control group's rate"),
    number("p_value", "Fisher's exact test, twice the smaller tail"),
    number("p_holm", "After Holm's correction within the attribute; null for a group that is not given"),
    number("detectable_gap_points", "The smallest gap that `p_value` would show 80% of the time with these rows"),
    number(
        "rows_to_settle",
        "Rows of this group, with the control group in proportion, likely to settle an inconclusive gap",
    ),
    flag("is_main", "A known group with at least 5% of the rows, and no intersection"),
    text("note", "Why a ratio is undefined, or that the group stands for an unknown value"),
    flag("is_settled", "The intervals exclude a large gap: an AIR under 0.8, and a denial ratio over 1.5"),
)

BIAS_AUDIT = Table(
    "bias_audit",
    "A group's approvals against its control group, over all products and years.",
    (STUDY, DECIDER, *COMPARISON),
    key=("decider", "attribute", "group_name"),
)
DISPARITIES = Table(
    "disparities",
    "The same comparison within one scope, intersections of attributes included.",
    (
        STUDY,
        DECIDER,
        text(
            "scope",
            "all, headline, period, product (a year, purpose and lien), illustrative (that cut-off) or every_row "
            "(the model under review on training, test and unlabeled rows together)",
        ),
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
        number(
            "value", "score_gap is the gap in mean log-odds from the control group, in standard deviations of all rows"
        ),
        *INTERVAL,
        number("p_value", "Against the control group"),
        P_HOLM,
    ),
)
GROUP_CURVE = Table(
    "group_curve",
    "A group's adverse impact ratio at each threshold of the test cost curve, for groups of 50 test rows or more.",
    (STUDY, MODEL, *GROUP, number("threshold", "As in `cost_curve`"), number("air", "Adverse impact ratio")),
)
GROUP_CALIBRATION = Table(
    "group_calibration",
    "Whether the model under review overstates a group's risk, on every row with an outcome.",
    (
        STUDY,
        MODEL,
        *GROUP,
        text("reference", "The control group"),
        count("n", "Rows; for a proxied group, the expected number"),
        number("overstatement", "The control group's odds of a bad outcome over this group's, at equal scores"),
        *INTERVAL,
        P_HOLM,
        text("verdict", "The reading", values=("overstated", "understated", "settled", "inconclusive")),
        flag("is_main", "A known group with at least 5% of the rows"),
    ),
    key=("attribute", "group_name"),
)
PROXIED_DISPARITIES = Table(
    "proxied_disparities",
    "The approvals of the model under review by race as estimated from surname and place (BISG), on every row.",
    (
        STUDY,
        MODEL,
        *GROUP,
        text("estimator", "`weighted` usually understates a gap, and `linear` can overstate it"),
        text("reference", "The control group"),
        count("n", "Expected number of people in the group"),
        number("approval_rate", "Estimated share approved"),
        number("gap_points", "The control group's approval rate less this group's, in percentage points"),
        number("air", "Adverse impact ratio"),
        number("air_low", "Lower end of its 95% interval"),
        number("air_high", "Upper end of its 95% interval"),
        number("denial_ratio", "Denial rate over the control group's"),
        P_HOLM,
        text("verdict", "The reading", values=("disparity", "no_material_disparity", "inconclusive")),
        flag("is_settled", "The intervals exclude a large gap"),
        flag("is_main", "The group has at least 5% of the rows"),
    ),
    key=("group_name", "estimator"),
)
SCORE_COVERAGE = Table(
    "score_coverage",
    "The share of a group that your own score leaves unscored, where any row has no score.",
    (
        STUDY,
        *GROUP,
        text("reference", "The control group"),
        count("n", "Rows, scored or not; for a proxied group, the expected number"),
        number("unscored_share", "The share without a score, weighted where rows have weights"),
        number("control_share", "The same in the control group"),
        P_HOLM,
        text("verdict", "The reading", values=("disparity", "inconclusive", "no_disparity_shown")),
    ),
    key=("attribute", "group_name"),
)
COMPANION_AUDIT = Table(
    "companion_audit",
    "A partial audit: a scorecard on the features that agency loans and HMDA share, applied to HMDA applicants.",
    (STUDY, *COMPARISON),
)
