"""The examination's results. They are screens, not proof."""

from mortgage_assets.warehouse.columns import GROUP, INTERVAL, P_VALUE
from mortgage_assets.warehouse.schema import STUDY, Table, count, flag, integer, number, text

_MEASURE = text("measure", "An odds ratio, the same gap in percentage points, a price in basis points, or days")
_PRODUCT = text("product", "`all products`, a loan type or purpose that spans several, or one product")
_P_FAMILY = number("p_holm", "After Holm's correction over every test of the examination")

ADJUSTED_GAPS = Table(
    "adjusted_gaps",
    "A group's gap against its control group in one product, raw or adjusted for legitimate factors.",
    (
        STUDY,
        _MEASURE,
        flag("is_adjusted", "Controls are held equal"),
        *GROUP,
        count("n", "Rows of the group; for a proxied group, the expected number"),
        number("value", "The estimate; for a proxied group, the linear one"),
        *INTERVAL,
        P_VALUE,
        number("p_holm", "For an adjusted gap, after Holm's correction over every test of the examination"),
        text("analysis", "underwriting, overrides, pricing, steering or fallout"),
        _PRODUCT,
        text("control_group", "Whom the group is compared with"),
        count("control_n", "Rows of the control group"),
        number("mean", "The group's own rate or mean, without controls"),
        number("control_mean", "The control group's"),
        flag("is_proxied", "The group is estimated from surname and place"),
        number("weighted_value", "For a proxied group, the weighted estimate, which is the other end of the range"),
        number("dollars", "A price gap on the group's average loan: each year for a rate, and once for a charge"),
        flag("is_concern", "It is adjusted, material, and significant after the correction"),
    ),
)
GAP_FACTORS = Table(
    "gap_factors",
    "The part of a raw gap that one factor explains. With what is unexplained, a gap's parts add up to it.",
    (
        STUDY,
        _MEASURE,
        _PRODUCT,
        *GROUP,
        text("factor", "A control, `unexplained`, or what is left to product mix and factors in combination"),
        number("part", "In percentage points, basis points or days"),
        number("share", "The part over the raw gap. It is negative for a factor that works the other way"),
    ),
)
REDLINING = Table(
    "redlining",
    "A lender's share of business in one kind of tract, or from one group of applicants, against its peers' share.",
    (
        STUDY,
        text("lender", "The lender"),
        text("market", "The metropolitan area, a county outside one, the assessment area, or all markets"),
        text("basis", "`applications` or `loans`"),
        count("n", "Its volume, where the segment is known"),
        number("share", "Its share in the segment"),
        integer("peers", "Peer lenders; over all markets, the most in any one"),
        number("peer_share", "Their pooled share"),
        P_VALUE,
        _P_FAMILY,
        flag("is_flagged", "Its share is materially lower, and significantly so after the correction"),
        number("market_share", "The pooled share of all other lenders in the market"),
        text("segment", "The kind of tract or the group of applicants"),
        text("peer_group", "How the peers were chosen"),
        number("shortfall", "How many more applications or loans it would have at the peers' share"),
    ),
)
UNIT_GAPS = Table(
    "unit_gaps",
    "A group's adjusted gap at one branch, loan officer, channel or market.",
    (
        STUDY,
        _MEASURE,
        text("dimension", "branch, loan officer, channel or market"),
        text("unit", "Its name. A loan officer has a number, to which only the workbook has the key"),
        *GROUP,
        count("n", "Rows of the group there"),
        count("control_n", "Rows of the control group there"),
        number("value", "The gap there, shrunk toward the lender's"),
        number("p_value", "That it differs from the lender's gap, corrected for the number of units"),
        _P_FAMILY,
        flag("is_flagged", "It is material, and significantly wider than the lender's after both corrections"),
    ),
)
MATCHED_PAIRS = Table(
    "matched_pairs",
    "A denied applicant beside an approved one of the control group who is no stronger, within the tolerances.",
    (
        STUDY,
        text("lender", "Their lender"),
        text("market", "The denied applicant's metropolitan area, else state"),
        text("loan_type", "Their loan type"),
        text("group_name", "The denied applicant's group"),
        text("denial_reason", "The reason reported"),
        *(
            column
            for side in ("denied", "approved")
            for column in (
                text(f"{side}_row_id", "The row's id; for HMDA, its year and record"),
                text(f"{side}_dti", "Debt-to-income ratio, or its band"),
                number(f"{side}_cltv_pct", "Combined loan-to-value ratio"),
                number(f"{side}_income_usd", "Income"),
                number(f"{side}_amount_usd", "Loan amount"),
                number(f"{side}_credit_score", "Credit score"),
                number(f"{side}_probability", "Probability of denial by the adjusted model, without group effects"),
            )
        ),
        text("attribute", "The protected attribute in which they differ"),
        text("product", "Their product"),
        text("matched_on", "What the denial's reason was about"),
    ),
)
