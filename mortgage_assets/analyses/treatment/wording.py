"""The examination's results in sentences."""

import numpy as np

from mortgage_assets.analyses.disparities.wording import say_attribute, say_group
from mortgage_assets.analyses.treatment import measures
from mortgage_assets.analyses.treatment.judgment import Examination, upper_bound
from mortgage_assets.analyses.treatment.measures import ALL_PRODUCTS, Comparison, Gap, Measure
from mortgage_assets.analyses.treatment.redlining import ALL_MARKETS, PeerGap
from mortgage_assets.analyses.treatment.where import DIMENSIONS, UnitGap
from mortgage_assets.sources.lending import LendingRecords
from mortgage_assets.stats.ranking import Z

MORE_NAMED = 2
"""Concerns of one analysis that are spelled out after the surest."""
NO_CONCERN = {
    measures.UNDERWRITING: "No group has materially and significantly higher odds of denial after controls.",
    measures.OVERRIDES: "No group has materially and significantly more adverse overrides, or fewer exceptions.",
    measures.PRICING: "No group pays materially and significantly more after controls.",
    measures.STEERING: "No eligible group is in a costlier product materially and significantly more often.",
    measures.FALLOUT: "No group fares materially and significantly worse in {measures} after controls.",
    measures.REDLINING: "No share of business is materially and significantly under the peers' share.",
    measures.WHERE: "No branch, loan officer, channel or market stands out once their number is allowed for.",
}


def listed(items: list[str]) -> str:
    return " and ".join(items) if len(items) <= 2 else f"{', '.join(items[:-1])} and {items[-1]}"


def say_amount(measure: Measure, estimate: float) -> str:
    if measure.unit == "odds":
        return f"{measure.shown(estimate):.2f}"
    return f"{estimate:+z.1f}"


def _say_estimate(gap: Gap) -> str:
    """The estimate with its unit; a proxied one is a range."""
    ends = sorted([gap.estimate, gap.weighted_estimate]) if gap.is_proxied else [gap.estimate]
    amount = " to ".join(say_amount(gap.measure, end) for end in ends)
    return amount + {"odds": " times", "bp": " bp", "days": " days"}[gap.measure.unit]


def say_gap(gap: Gap, records: LendingRecords) -> str:
    measure = gap.measure
    group = say_group(gap.attribute, gap.group)
    control = say_group(gap.attribute, gap.control)
    words = measure.words if records.is_decision or measure != measures.DENIAL else "odds of a bad outcome"
    if measure.unit == "odds":
        comparison = f"the {words} for {group} are {_say_estimate(gap)} those for {control}"
    else:
        comparison = f"the gap in {words} for {group} against {control} is {_say_estimate(gap)}"
    low, high = (say_amount(measure, gap.estimate + side * Z * gap.error) for side in (-1, 1))
    details = ["a range between two proxy estimates" if gap.is_proxied else f"95% interval {low} to {high}"]
    details.append(f"{'about ' if gap.is_proxied else ''}{gap.own.rows:,.0f} rows of the group")
    if np.isfinite(gap.dollars):
        details.append(
            f"${abs(gap.dollars):,.0f} {'a year on each' if measure in measures.RATES.values() else 'a'} loan"
        )
    scope = "" if gap.product == ALL_PRODUCTS else f" in {gap.product}"
    ending = ", which is not explained by the public fields" if records.is_public else ""
    return f"After controls{scope}, {comparison} ({'; '.join(details)}){ending}."


def say_market(market: str) -> str:
    if market.isdigit():
        return f"metropolitan area {market}"
    return "its markets together" if market == ALL_MARKETS else market


def say_peer_gap(gap: PeerGap) -> str:
    relation = "from" if gap.segment.endswith("applicants") else "in"
    share = f"{gap.share:.1%}" if gap.inside else "none"
    others = f"{gap.market_share:.1%}"
    whole_market = f" and {others} at all other lenders" if others != f"{gap.peer_share:.1%}" else ""
    return (
        f"In {say_market(gap.market)}, {share} of the lender's {gap.n:,} {gap.basis} are {relation} {gap.segment}, "
        f"against {gap.peer_share:.1%} at its peers (a shortfall of {gap.shortfall:,.0f}){whole_market}."
    )


def unit_names(found: Examination) -> dict[tuple[str, str], str]:
    """What each unit is called outside the workbook. A loan officer is a person, and gets a number."""
    names = {}
    officers = 0
    for gap in sorted(found.unit_gaps, key=lambda gap: (gap.p_value, gap.shrunk)):
        if (gap.dimension, gap.unit) in names:
            continue
        officers += gap.dimension == "loan_officer"
        names[gap.dimension, gap.unit] = f"no. {officers}" if gap.dimension == "loan_officer" else gap.unit
    return names


def say_unit_gap(gap: UnitGap, found: Examination) -> str:
    name = unit_names(found)[gap.dimension, gap.unit]
    size = f"a ratio of {gap.measure.shown(gap.shrunk):.2f}" if gap.measure.unit == "odds" else f"{gap.shrunk:+z.1f} bp"
    return (
        f"At {DIMENSIONS[gap.dimension]} {name}, the gap in {gap.measure.words} for "
        f"{say_group(gap.attribute, gap.group)} is wider than the lender's ({size} after shrinking; "
        f"{gap.n:,} rows of the group)."
    )


def say(comparison: Comparison, found: Examination, records: LendingRecords) -> str:
    if isinstance(comparison, PeerGap):
        return say_peer_gap(comparison)
    if isinstance(comparison, UnitGap):
        return say_unit_gap(comparison, found)
    assert isinstance(comparison, Gap)
    return say_gap(comparison, records)


def distinct(concerns: list[Comparison]) -> list[Comparison]:
    """The surest concern about each group and measure, or each segment, so that nothing is said twice."""
    surest: dict[tuple[object, ...], Comparison] = {}
    for concern in concerns:
        if isinstance(concern, PeerGap):
            surest.setdefault((concern.segment,), concern)
        elif isinstance(concern, UnitGap):
            surest.setdefault((concern.measure, concern.dimension, concern.unit), concern)
        elif isinstance(concern, Gap):
            surest.setdefault((concern.measure, concern.attribute, concern.group), concern)
    return list(surest.values())


def say_concerns(concerns: list[Comparison], found: Examination, records: LendingRecords) -> str:
    different = distinct(concerns)
    sentences = [say(concern, found, records) for concern in different[: 1 + MORE_NAMED]]
    if more := len(different) - len(sentences):
        sentences.append(f"The report has {more} more.")
    return " ".join(sentences)


def say_topics(concerns: list[Comparison]) -> str:
    """What these concerns are about, without their figures."""
    topics = []
    for concern in concerns:
        if isinstance(concern, PeerGap):
            topics.append(concern.segment)
        elif isinstance(concern, Gap | UnitGap):
            place = f" at a {DIMENSIONS[concern.dimension]}" if isinstance(concern, UnitGap) else ""
            topics.append(f"{concern.measure.words} for {say_group(concern.attribute, concern.group)}{place}")
    return "; ".join(dict.fromkeys(topics))


def say_no_concern(analysis: str, found: Examination, records: LendingRecords) -> str:
    """What was looked for and not found, and which attributes could not be compared at all."""
    gaps = [gap for gap in found.gaps if gap.measure.analysis == analysis and gap.is_estimated]
    tested = list(dict.fromkeys(gap.measure for gap in gaps))
    sentence = NO_CONCERN[analysis].format(measures=listed([f"the {measure.words}" for measure in tested]))
    if analysis == measures.FALLOUT and measures.FALLEN_OUT not in tested:
        sentence += " Withdrawn and incomplete files were not tested, since too few are recognized."
    return sentence + say_uncompared(analysis, found, records)


def say_uncompared(analysis: str, found: Examination, records: LendingRecords) -> str:
    compared = {gap.attribute for gap in found.gaps if gap.measure.analysis == analysis and gap.is_estimated}
    others = [say_attribute(attribute.name) for attribute in records.attributes if attribute.name not in compared]
    return f" The rows are too few to compare by {' or by '.join(others)}." if compared and others else ""


def say_nearest(analysis: str, found: Examination, records: LendingRecords) -> str:
    """A further sentence on a material gap that is significant alone, though not among so many tests."""
    near = [g for g in found.gaps if g.measure.analysis == analysis and g.is_material and g.p_value < measures.ALPHA]
    near = [gap for gap in near if gap.product == ALL_PRODUCTS]
    if not near:
        return ""
    nearest = say_gap(min(near, key=lambda gap: gap.p_value), records)
    return (
        f" This gap is significant only before the correction, and is worth watching: {nearest[0].lower()}{nearest[1:]}"
    )


def say_bounds(gaps: list[Gap]) -> str:
    return listed(
        [f"{say_amount(gap.measure, upper_bound(gap))} for {say_group(gap.attribute, gap.group)}" for gap in gaps]
    )


def say_explained(gap: Gap) -> str:
    """A raw gap in denial rates, with the factors that account for most of it."""
    shares = {label: part / gap.raw_difference for label, part in gap.explained.items()}
    largest = sorted((label for label in shares if shares[label] >= 0.05), key=lambda label: -shares[label])[:3]
    explained_by = listed([f"{label} ({shares[label]:.0%})" for label in largest]) or "the mix of products"
    return (
        f"The denial rate is {gap.own.mean:.1%} for {say_group(gap.attribute, gap.group)} against "
        f"{gap.of_control.mean:.1%} for {say_group(gap.attribute, gap.control)}, over {gap.own.rows:,.0f} and "
        f"{gap.of_control.rows:,.0f} decisions. The largest explanations of that gap are {explained_by}, and the "
        f"odds ratio after controls is {gap.measure.shown(gap.estimate):.2f}."
    )
