"""An examination's results, and their judgment as one family of tests."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mortgage_assets.analyses.treatment import measures, redlining, where
from mortgage_assets.analyses.treatment.measures import ALL_PRODUCTS, Comparison, Gap, Measure
from mortgage_assets.analyses.treatment.review import Review
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.lending import LendingRecords
from mortgage_assets.stats.ranking import Z
from mortgage_assets.stats.rates import holm

ONE_SIDED_Z = float(ndtri(0.95))
CLEAR_PRICE_MULTIPLE = 2
"""Where there are only prices, a group is clear if its bound is under this many times the material gap."""
_USUALLY_FAVORED = re.compile(r"(?i)white|no[nt].hispanic|^m(ale|an|en)?$")


@dataclass
class Examination:
    gaps: list[Gap] = field(default_factory=list)
    peer_gaps: list[redlining.PeerGap] = field(default_factory=list)
    unit_gaps: list[where.UnitGap] = field(default_factory=list)
    review: Review = field(default_factory=Review)
    overrides: dict[int, bool] = field(default_factory=dict)
    """Decisions against the policy or the underwriting system, by key: true for a denial, false for an approval."""
    lacking: dict[str, str] = field(default_factory=dict)
    """By analysis, why it did not run."""
    decided: int = 0
    proxied: int = 0
    """Rows with an outcome, and those of them whose race is estimated."""
    main_gaps: list[Gap] = field(default_factory=list)
    """Each main group's gap over all products: in denials, or in the first price where there are only prices."""
    unsettled: list[Gap] = field(default_factory=list)
    """Main groups whose bound is too high, or that have no estimate."""
    family: list[Comparison] = field(default_factory=list)
    tests: int = 0

    @property
    def result(self) -> str:
        if any(comparison.is_concern for comparison in self.family):
            return "concern"
        return "clear" if self.main_gaps and not self.unsettled else "undetermined"

    def overall(self, measure: Measure) -> list[Gap]:
        return [gap for gap in self.gaps if gap.measure == measure and gap.product == ALL_PRODUCTS]

    @property
    def held_equal(self) -> list[str]:
        """The factors and fixed effects that vary, and so entered the first analysis that ran."""
        gaps = [gap for gap in self.gaps if gap.explained]
        return list(dict.fromkeys(label for gap in gaps if gap.measure == gaps[0].measure for label in gap.explained))

    def concerns(self, analysis: str) -> list[Comparison]:
        """One analysis's concerns, the surest first."""
        of_analysis: dict[str, list[Comparison]] = {
            measures.REDLINING: list(self.peer_gaps),
            measures.WHERE: list(self.unit_gaps),
        }
        found = of_analysis.get(analysis, [gap for gap in self.gaps if gap.measure.analysis == analysis])
        return sorted((comparison for comparison in found if comparison.is_concern), key=_sureness)


def _sureness(comparison: Comparison) -> tuple[float, float]:
    """Sorts the surest first, also among p-values that are too small to tell from zero."""
    size = 0.0
    if isinstance(comparison, Gap):
        size = abs(comparison.estimate) / comparison.error
    elif isinstance(comparison, redlining.PeerGap):
        size = comparison.shortfall
    return max(comparison.p_value, 1e-15), -size


def upper_bound(gap: Gap) -> float:
    """The one-sided 95% bound of the harm to the group; for a proxied group, by the worse end of the range."""
    estimates = [gap.estimate, gap.weighted_estimate] if gap.is_proxied else [gap.estimate]
    return max(gap.measure.adverse_sign * estimate for estimate in estimates) + ONE_SIDED_Z * gap.error


def clear_limit(measure: Measure, settings: TreatmentSettings) -> float:
    if measure.unit == "odds":
        return float(np.log(settings.clear_odds))
    return CLEAR_PRICE_MULTIPLE * measure.material_gap(settings)


def judge(found: Examination, records: LendingRecords, settings: TreatmentSettings) -> None:
    """Decide which gaps are material, and apply Holm's correction over every test that bears on the conclusion."""
    estimated = [gap for gap in found.gaps if gap.is_estimated]
    main_groups = [(gap.attribute, gap.group) for gap in found.main_gaps]
    for gap in estimated:
        may_harm_control = not records.has_usual_control_groups and (gap.attribute, gap.group) in main_groups
        gap.is_material = _harm(gap, may_harm_control) >= gap.measure.material_gap(settings)
    of_lender: list[Comparison] = [gap for gap in estimated if records.is_decision or gap.measure != measures.DENIAL]
    # A gap in loan performance is not the lender's doing, and one lender's shortfall is not the whole market's.
    _correct([gap for gap in estimated if not records.is_decision and gap.measure == measures.DENIAL])
    if records.is_whole_market:
        _correct(list(found.peer_gaps))
    else:
        of_lender += found.peer_gaps
    # The units of one comparison are already corrected for their number, so together they count as one test.
    comparisons = defaultdict(list)
    for unit in found.unit_gaps:
        comparisons[unit.measure, unit.dimension, unit.attribute, unit.group].append(unit)
    surest = [min(units, key=lambda unit: unit.p_value) for units in comparisons.values()]
    found.tests = len(of_lender) + len(surest)
    for unit in found.unit_gaps:
        unit.p_holm = min(1.0, unit.p_value * found.tests)
    _correct([*of_lender, *surest])
    found.family = [*of_lender, *found.unit_gaps]


def _harm(gap: Gap, may_harm_control: bool) -> float:
    """How much worse the group fares, or in a user's own table how much worse the control group does."""
    harm = gap.measure.adverse_sign * gap.estimate
    if harm >= 0 or not may_harm_control:
        return harm
    # A control group that is merely the largest is as likely as any to be the one harmed. Against one that is
    # usually favored, the near end of the interval must be material too.
    return -harm - Z * gap.error if _USUALLY_FAVORED.search(gap.control) else -harm


def _correct(comparisons: list[Comparison]) -> None:
    adjusted = holm(pd.Series([comparison.p_value for comparison in comparisons], dtype=float))
    for comparison, p_holm in zip(comparisons, adjusted, strict=True):
        comparison.p_holm = float(p_holm)
