"""The candidate against the approved version."""

from mortgage_assets.warehouse.columns import GROUP, INTERVAL
from mortgage_assets.warehouse.schema import STUDY, Table, count, number, text

VERSION_COMPARISON = Table(
    "version_comparison",
    "A measure of the approved version and of the candidate, on the same test rows.",
    (
        STUDY,
        text("measure", "What is measured"),
        number("approved", "For the approved version"),
        number("candidate", "For the candidate"),
        number("change", "The candidate's less the approved version's. The AUC's has a paired interval"),
        *INTERVAL,
    ),
    key=("measure",),
)
VERSION_SWAPS = Table(
    "version_swaps",
    "Test rows with one decision by the approved version and one by the candidate, each under its own policy.",
    (
        STUDY,
        text("approved_decision", "The approved version's decision"),
        text("candidate_decision", "The candidate's"),
        count("n", "Rows"),
        number("share", "Their share of the rows compared"),
        number("bad_rate", "Their bad rate; null under ten rows"),
    ),
    key=("approved_decision", "candidate_decision"),
)
VERSION_FAIRNESS = Table(
    "version_fairness",
    "A group of at least 50 test rows, under the approved version and under the candidate.",
    (
        STUDY,
        *GROUP,
        text("control_group", "The group that it is compared with"),
        count("n", "Rows"),
        number("approved_air", "Its adverse impact ratio under the approved version. A referral is not a decline"),
        number("candidate_air", "The same under the candidate"),
    ),
    key=("attribute", "group_name"),
)
