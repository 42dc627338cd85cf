"""Run every analysis that the records allow, and judge all their tests as one family. No file is read or written."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mortgage_assets.analyses.treatment import controls, measures, outcomes, redlining, rollups, where
from mortgage_assets.analyses.treatment.adjusted import Specification
from mortgage_assets.analyses.treatment.measures import ALL_PRODUCTS, PROXIED_RACE, Comparison, Gap, Measure
from mortgage_assets.analyses.treatment.outcomes import Regressed
from mortgage_assets.analyses.treatment.review import Review
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.lending import GROUP, PROXY, Factor, LendingRecords, Selection
from mortgage_assets.stats.ranking import Z
from mortgage_assets.stats.rates import holm

ONE_SIDED_Z = float(ndtri(0.95))
CLEAR_PRICE_MULTIPLE = 2
"""Where there are only prices, a group is clear if its bound is under this many times the material gap."""
_USUALLY_FAVORED = re.compile(r"(?i)white|no[nt].hispanic|^m(ale|an|en)?$")
_ALWAYS_READ = ("lender", "market", "weight", "loan_type", "purpose", "lien", "credit_score", "ltv", "cltv", "dti")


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
        """The factors and fixed effects that vary, and so entered some regression."""
        return list(dict.fromkeys(label for gap in self.gaps for label in gap.explained))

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


def examine(
    records: LendingRecords, settings: TreatmentSettings, main_share: float = 0.05, with_review: bool = True
) -> Examination:
    """Examine a lender's records, or a market's.

    Args:
        records: The decisions and prices.
        settings: Controls, limits and peers.
        main_share: The share of the rows that makes a group a main one, which must be settled for a clear result.
        with_review: False skips the choice of files to review, which does not bear on the result.
    """
    examiner = _Examiner(records, settings)
    found = examiner.found
    if not with_review:
        found.lacking[measures.FILE_REVIEW] = "It was not asked for."
    examiner.screen_products()
    if isinstance(records.market, str):
        found.lacking[measures.REDLINING] = records.market
    else:
        found.peer_gaps = redlining.peer_gaps(records.market, settings)
    leading = (
        measures.DENIAL if records.is_decision or not examiner.weights_priced else next(iter(examiner.weights_priced))
    )
    total = examiner.weights_priced.get(leading, examiner.weight_decided)
    found.main_gaps = [gap for gap in found.overall(leading) if gap.own.weight >= main_share * total]
    found.unsettled = [gap for gap in found.main_gaps if not upper_bound(gap) < clear_limit(leading, settings)]
    examiner.screen_units()
    _note_empty_analyses(found)
    _judge(found, records, settings)
    return found


class _Examiner:
    def __init__(self, records: LendingRecords, settings: TreatmentSettings) -> None:
        self.records = records
        self.settings = settings
        self.found = Examination()
        cliffs = {
            controls.find_factor(records.factors, name, "cliffs").column: at for name, at in settings.cliffs.items()
        }
        factors = controls.chosen_factors(records.factors, settings) + (
            [Factor("period", "period")] if "period" in records.columns else []
        )
        self.plan = Specification(
            records.attributes, factors, records.proxy_groups, settings.form == "flexible", cliffs
        )
        self.weight_decided = 0.0
        self.weights_priced: dict[Measure, float] = {}
        """The total weight of the rows that have an outcome, and of those that have each price."""
        self._fitted: dict[Measure, list[pd.DataFrame]] = defaultdict(list)
        for analysis in (
            measures.UNDERWRITING,
            measures.OVERRIDES,
            measures.PRICING,
            measures.STEERING,
            measures.FALLOUT,
        ):
            if lack := outcomes.lack_of(analysis, records, settings):
                self.found.lacking[analysis] = lack
        if not records.is_decision:
            self.found.lacking[measures.FILE_REVIEW] = "It needs the lender's decisions."

    def _runs(self, analysis: str) -> bool:
        return analysis not in self.found.lacking

    def _read(self, selection: Selection, products: list[str] | None, *more: str) -> pd.DataFrame:
        records = self.records
        wanted = [
            *(GROUP + attribute.name for attribute in records.attributes),
            *(PROXY + group for group in records.proxy_groups),
            *(factor.column for factor in self.plan.factors),
            *_ALWAYS_READ,
            *more,
        ]
        return records.rows.read(
            [name for name in dict.fromkeys(wanted) if name in records.columns], selection, products
        )

    def screen_products(self) -> None:
        screened = rollups.screened_apart(self.records.products, self.settings.min_product_rows)
        gaps = []
        for part in screened:
            gaps += self._decisions(part)
            if self._runs(measures.PRICING):
                gaps += self._prices(part)
            if self._runs(measures.FALLOUT):
                more = ("is_decided", "is_bad", "is_originated", "is_fallout", "days_to_decision")
                for regressed in outcomes.fallout(part.name, self._read("every", part.products, *more), self.plan):
                    gaps += regressed.adjusted.gaps
        self.found.gaps = rollups.with_rollups(gaps, screened)
        if self._runs(measures.STEERING):
            applications = self._read("is_decided", None, "occupancy")
            self.found.gaps += outcomes.steering(applications, self.plan, self.settings).adjusted.gaps

    def _decisions(self, part: rollups.Screened) -> list[Gap]:
        found = self.found
        decided = self._read("is_decided", part.products, "is_bad", "is_recommended", "denial_reason")
        found.decided += len(decided)
        self.weight_decided += _total_weight(decided)
        if self.records.proxy_groups:
            found.proxied += int(decided[PROXY + self.records.proxy_groups[0]].count())
        regressed = outcomes.underwriting(part.name, decided, self.plan)
        gaps = list(regressed.adjusted.gaps)
        if self.records.is_decision:
            self._remember(regressed)
        if self._runs(measures.FILE_REVIEW):
            found.review.add(part.name, regressed, self.records.attributes, self.settings.tolerances)
        if self._runs(measures.OVERRIDES):
            for side in outcomes.overrides(part.name, decided, self.plan, self.settings):
                gaps += side.adjusted.gaps
                is_low_side = side.measure == measures.LOW_SIDE
                found.overrides |= dict.fromkeys(side.frame.index[side.y == is_low_side], is_low_side)
        return gaps

    def _prices(self, part: rollups.Screened) -> list[Gap]:
        loans = self._read("is_originated", part.products, "month", "loan_amount", *measures.RATES, *measures.CHARGES)
        gaps = []
        for regressed in outcomes.pricing(part.name, loans, self.plan, self.records.is_spread_censored):
            gaps += regressed.adjusted.gaps
            if regressed.measure.unit == "bp" and len(regressed.y):
                earlier = self.weights_priced.get(regressed.measure, 0)
                self.weights_priced[regressed.measure] = earlier + _total_weight(regressed.frame)
                if regressed.measure == next(iter(self.weights_priced)):
                    self._remember(regressed)
            del regressed  # Or its rows would stay in memory during the next regression.
        return gaps

    def _remember(self, regressed: Regressed) -> None:
        """Keep what the adjusted model expected of each row, for the comparison of units."""
        if regressed.adjusted.fitted is not None and not self.records.is_whole_market:
            rows = pd.DataFrame({"y": regressed.y, "fitted": regressed.adjusted.fitted}, regressed.frame.index)
            self._fitted[regressed.measure].append(rows)

    def screen_units(self) -> None:
        records = self.records
        dimensions = [column for column in where.DIMENSIONS if column in records.columns]
        if records.is_whole_market:
            self.found.lacking[measures.WHERE] = outcomes.ONE_LENDER
        elif not dimensions or not records.attributes:
            self.found.lacking[measures.WHERE] = "It needs reported groups, and a branch, officer, channel or market."
        elif "weight" in records.columns:
            self.found.lacking[measures.WHERE] = "It needs every application, not a weighted sample."
        if not self._runs(measures.WHERE):
            return
        units = records.rows.read([*dimensions, *(GROUP + a.name for a in records.attributes)], "every")
        for measure, parts in self._fitted.items():
            rows = pd.concat(parts).join(units)
            for gap in self.found.overall(measure):
                if gap.is_estimated and gap.attribute != PROXIED_RACE and gap.measure.adverse_sign > 0:
                    for dimension in dimensions:
                        self.found.unit_gaps += where.unit_gaps(rows, gap, dimension, self.settings)


def _total_weight(rows: pd.DataFrame) -> float:
    return float(rows["weight"].sum()) if "weight" in rows else len(rows)


def _note_empty_analyses(found: Examination) -> None:
    too_few = "Too few applications of each group and outcome are left to compare."
    estimated = {gap.measure.analysis for gap in found.gaps if gap.is_estimated}
    for analysis in {measure.analysis for measure in measures.MEASURES.values()} - estimated:
        found.lacking.setdefault(analysis, too_few)
    if not found.peer_gaps:
        reason = f"The lender and its peers each need {redlining.LEAST_MARKET_ROWS} applications in a market."
        found.lacking.setdefault(measures.REDLINING, reason)
    if not found.unit_gaps:
        found.lacking.setdefault(measures.WHERE, "It needs two units with ten applicants of each group.")
    if not found.review.marginal_denials and not found.review.marginal_approvals:
        found.lacking.setdefault(measures.FILE_REVIEW, "The decisions are too few to tell which are marginal.")
    found.lacking = {analysis: found.lacking[analysis] for analysis in measures.ANALYSES if analysis in found.lacking}


def _judge(found: Examination, records: LendingRecords, settings: TreatmentSettings) -> None:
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
