"""The examiners' screens."""

from mortgage_assets.warehouse.columns import GROUP, INTERVAL, P_HOLM, P_VALUE
from mortgage_assets.warehouse.schema import STUDY, Table, count, flag, integer, number, text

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
