"""Run every analysis that the records allow. No file is read or written."""

from collections import defaultdict

import pandas as pd

from mortgage_assets.analyses.treatment import controls, measures, outcomes, redlining, rollups, where
from mortgage_assets.analyses.treatment.adjusted import Specification
from mortgage_assets.analyses.treatment.judgment import Examination, clear_limit, judge, upper_bound
from mortgage_assets.analyses.treatment.measures import PROXIED_RACE, Gap, Measure
from mortgage_assets.analyses.treatment.outcomes import Regressed
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.lending import GROUP, PROXY, Factor, LendingRecords, Selection

_ALWAYS_READ = ("lender", "market", "weight", "loan_type", "purpose", "lien", "credit_score", "ltv", "cltv", "dti")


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
    judge(found, records, settings)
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
        decided = self._read("is_decided", part.products, "is_bad", "is_recommended", "denial_reason", "reserves")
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
        for regressed in outcomes.pricing(part.name, loans, self.plan, self.records):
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
