"""What the examination can find. Each is a screen, and none is a legal conclusion."""

from mortgage_assets.warehouse.finding import Finding

_COMPARE_FILES = "Review the files behind it ({files}), and add any legitimate factor that the data lacks."


def _concern(code: str, rule: str, remedy: str) -> Finding:
    return Finding(code, "treatment", "concern", "high", "{evidence}", remedy, rule)


UNDERWRITING_GAP = _concern(
    "no_adjusted_gap", "No group has materially and significantly higher adjusted odds of denial", _COMPARE_FILES
)
OVERRIDE_GAP = _concern(
    "no_override_gap",
    "Decisions against the policy or the underwriting system fall alike on every group",
    "Check that each override has a recorded reason, and that the reasons are applied alike ({files}).",
)
PRICING_GAP = _concern(
    "no_pricing_gap",
    "No group pays materially and significantly more after controls",
    "Compare the loans with the rate sheet and review pricing exceptions ({files}).",
)
STEERING_GAP = _concern(
    "no_steering_gap",
    "No group that looks eligible for a conventional loan is placed in a costlier product more often",
    "Check whether these applicants were offered a conventional loan ({files}).",
)
FALLOUT_GAP = _concern(
    "no_fallout_gap",
    "No group's files are withdrawn, left incomplete or delayed more after controls",
    "Review the help that these applicants were given, and whether denials were coded as withdrawals ({files}).",
)
PEER_SHORTFALL = _concern(
    "no_redlining_sign",
    "The lender does not trail its peers in any kind of tract or group of applicants",
    "Confirm the assessment area and the peers, then review branch locations, marketing and referral sources.",
)
UNIT_GAP = _concern(
    "no_unit_stands_out",
    "No branch, loan officer, channel or market has a wider gap than chance would give",
    "Review that unit's files before drawing any conclusion about a person ({files}).",
)
CLEAR = Finding("treatment_is_clear", "treatment", "clear", "note", "{evidence}")
UNSETTLED = Finding("treatment_is_unsettled", "treatment", "undetermined", "medium", "{evidence}", "{remedy}")
RAW_GAP_EXPLAINED = Finding("raw_gap_is_explained", "treatment", "remark", "low", "{evidence}")
NOT_RUN = Finding(
    "analysis_not_run", "treatment", "remark", "note", "Not examined: {analyses}. The report says what each lacks."
)
LENDERS_TRAIL_PEERS = Finding(
    "lenders_trail_peers",
    None,
    "remark",
    "low",
    "Of {screened:,} lenders, {flagged:,} had materially less business than their peers in a market's "
    "majority-minority tracts.",
    "The view `redlining` lists them, and `mortgage audit --lender LEI` examines one.",
)
PERFORMANCE_GAP = Finding(
    "adjusted_performance_gap",
    None,
    "remark",
    "low",
    "{evidence} This is loan performance and not a decision of the lender's; a factor may be missing from the data.",
)
ALL = (
    *(UNDERWRITING_GAP, OVERRIDE_GAP, PRICING_GAP, STEERING_GAP, FALLOUT_GAP, PEER_SHORTFALL, UNIT_GAP),
    *(CLEAR, UNSETTLED, RAW_GAP_EXPLAINED, NOT_RUN, LENDERS_TRAIL_PEERS, PERFORMANCE_GAP),
)
