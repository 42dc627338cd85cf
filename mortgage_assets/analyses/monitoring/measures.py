"""One period's measures, each with its status. `wording.HOW_STATUS_IS_SET` gives the rule."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import nan

import numpy as np
import pandas as pd
from scipy.stats import binom

from mortgage_assets.analyses.monitoring.plan import Figure, Plan, bin_totals, ranking_figures
from mortgage_assets.analyses.monitoring.rows import GROUP, effective_totals
from mortgage_assets.scoring.policy import APPROVE, DECLINE, REFER, RatingScale
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.sources.reading.columns import category_key
from mortgage_assets.stats import drift, rates
from mortgage_assets.stats.ranking import Z, two_sided_p
from mortgage_assets.stats.reliability import level
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.studies.protected import is_given

CHANCE = 0.01
"""A period has dozens of measures, so each set of like ones may leave green by chance only this often."""
BOOKED_SHARE = 0.5
"""Where declines have outcomes less than this much as often as the others, only booked loans have them."""
_PSI_STATUS = {"stable": "green", "watch": "amber", "act": "red"}


@dataclass(frozen=True)
class Measure:
    """A row of the view `monitoring`, but for its study, version and period."""

    measure: str
    topic: str
    label: str
    rows: int
    value: float
    low: float = nan
    high: float = nan
    expected: float = nan
    limit_low: float = nan
    limit_high: float = nan
    status: str = "green"
    is_settled: bool = True

    def judged(self, p_value: float, like_ones: int = 1) -> "Measure":
        """With its status, given the chance of so large a departure from the baseline. A NaN limit is none."""
        is_beyond = self.value < self.limit_low or self.value > self.limit_high
        is_surely_beyond = self.high < self.limit_low or self.low > self.limit_high
        may_be_beyond = self.low < self.limit_low or self.high > self.limit_high
        status = "green"
        if is_beyond and p_value < CHANCE / like_ones:
            status = "red" if is_surely_beyond else "amber"
        return replace(self, status=status, is_settled=status == "red" or not may_be_beyond)


def measure_period(rows: pd.DataFrame, scorer: Scorer, plan: Plan) -> list[Measure]:
    """All that can be measured on one period's scored rows. Nothing rests on fewer than ten people."""
    if len(rows) < MIN_PEOPLE:
        return []
    return [
        *_stability(rows, scorer, plan),
        *_decisions(rows, plan),
        *_reasons(rows[rows["decision"] == DECLINE], plan),
        *_adverse_impact(rows, plan),
        *_performance(rows, scorer.rules.scale, plan),
    ]


def _psi(name: str, label: str, before: list[float], bins: np.ndarray, rows: pd.DataFrame, plan: Plan) -> Measure:
    limits = plan.limits
    index, noise = drift.psi(before, bin_totals(bins, len(before), rows))
    status = _PSI_STATUS[drift.reading(index, noise, limits.psi_watch, limits.psi_act)]
    found = Measure(name, "stability", label, len(rows), index, limit_high=limits.psi_act, status=status)
    return replace(found, is_settled=status == "red" or noise < limits.psi_act)


def _stability(rows: pd.DataFrame, scorer: Scorer, plan: Plan) -> Iterator[Measure]:
    if plan.score_counts:
        bins = np.searchsorted(plan.score_edges, rows["probability"])
        yield _psi("score_psi", "PSI of the score", plan.score_counts, bins, rows, plan)
    for feature, known in zip(scorer.model.features, scorer.model.profiles, strict=True):
        if feature.name in scorer.model.used_features:
            before = plan.feature_counts.get(feature.name) or list(map(float, known.counts))
            bins = rows[f"bin:{feature.name}"].to_numpy()
            yield _psi(f"feature_psi:{feature.name}", f"PSI of {feature.label}", before, bins, rows, plan)


def _share(
    base: Measure, now: tuple[float, float], before: tuple[float, float], shift: float, like_ones: int = 1
) -> Measure:
    """A share against that of the training rows. `now` and `before` are each a count and its total."""
    found = replace(base, value=now[0] / now[1])
    if not before[1]:
        return replace(found, is_settled=False)
    expected = before[0] / before[1]
    _, low, high = rates.difference_interval(*now, *before)
    found = replace(
        found, low=max(0.0, expected + float(low)), high=min(1.0, expected + float(high)), expected=expected
    )
    found = replace(found, limit_low=max(0.0, expected - shift), limit_high=min(1.0, expected + shift))
    return found.judged(rates.fisher_p(*now, *before)[0], like_ones)


def _decisions(rows: pd.DataFrame, plan: Plan) -> Iterator[Measure]:
    now, before = bin_totals(rows["decision"], 3, rows), plan.decision_counts or [0.0] * 3
    for decision, word in ((APPROVE, "approval"), (REFER, "referral")):
        base = Measure(f"{word}_rate", "decisions", f"{word.capitalize()} rate", len(rows), nan)
        yield _share(base, (now[decision], sum(now)), (before[decision], sum(before)), plan.limits.rate_shift)


def _reasons(declined: pd.DataFrame, plan: Plan) -> Iterator[Measure]:
    people = declined["reason"].value_counts()
    now, before = effective_totals(declined["reason"], declined), plan.reason_counts
    # A reason that has vanished is shown too. One that is given to fewer than ten people is not.
    vanished = [code for code, count in before.items() if count >= MIN_PEOPLE and code not in people]
    codes = sorted([*people.index[people >= MIN_PEOPLE], *vanished]) if len(declined) >= MIN_PEOPLE else []
    for code in codes:
        label = f"Declines whose principal reason is {code.replace('_', ' ').lower()}"
        yield _share(
            Measure(f"reason_share:{code}", "decisions", label, len(declined), nan),
            (now.get(code, 0.0), now.sum()),
            (before.get(code, 0.0), sum(before.values())),
            plan.limits.reason_shift,
            len(codes),
        )


def _approvals(rows: pd.DataFrame) -> tuple[float, float]:
    return rates.effective_counts((rows["decision"] == APPROVE).to_numpy(), rows["weight"].to_numpy())


def _adverse_impact(rows: pd.DataFrame, plan: Plan) -> Iterator[Measure]:
    found = []
    for column in rows.columns[rows.columns.str.startswith(GROUP)]:
        attribute = column.removeprefix(GROUP)
        spellings = rows[column].value_counts().index.to_series()
        spellings = spellings[is_given(spellings)]
        keys = spellings.map(category_key)
        groups = {
            spellings[keys == key].iloc[0]: members
            for key, members in rows.groupby(rows[column].map(keys))
            if len(members) >= MIN_PEOPLE
        }
        if len(groups) < 2:
            continue
        # Without the study's control group, the group that is approved most often takes its place.
        wanted = category_key(plan.controls.get(attribute, ""))
        most_approved = max(groups, key=lambda name: rates.exact_interval(*_approvals(groups[name]))[0].item())
        control = next((name for name in groups if category_key(name) == wanted), most_approved)
        of_control = _approvals(groups.pop(control))
        for name, members in groups.items() if of_control[0] else ():
            value, low, high = map(float, rates.ratio_interval(*_approvals(members), *of_control))
            label = f"AIR of {name} to {control} ({attribute})"
            measure = Measure(f"air:{attribute}:{name}", "fairness", label, len(members), value, low, high, 1.0)
            found.append((measure, rates.fisher_p(*_approvals(members), *of_control)[0]))
    for measure, p_value in found:
        yield replace(measure, limit_low=plan.limits.min_air).judged(p_value, len(found))


def _performance(rows: pd.DataFrame, scale: RatingScale, plan: Plan) -> Iterator[Measure]:
    fresh = rows[~rows["was_trained_on"]]
    mature = fresh[fresh["is_bad"].notna()]
    if len(mature) < MIN_PEOPLE:
        return
    yield from _ranking(fresh, mature, plan)
    tolerance = plan.limits.level_tolerance
    overall, p_value = _actual_to_expected("actual_to_expected", "Actual-to-expected ratio", mature, plan)
    yield replace(overall, limit_low=1 - tolerance).judged(p_value)

    scale = scale if scale.grades else _score_bands(plan)
    by_place = mature.groupby(scale.locate(mature["probability"].to_numpy()))
    grades = [(scale.grades[place], members) for place, members in by_place if len(members) >= MIN_PEOPLE]
    for grade, members in grades:
        measure, p_value = _actual_to_expected(f"grade:{grade}", f"Actual-to-expected in grade {grade}", members, plan)
        yield measure.judged(p_value, len(grades))


def _score_bands(plan: Plan) -> RatingScale:
    """Where the policy has no rating scale, the training rows' fifths, from 1 for the safest."""
    highest_pds = [*plan.score_edges[1::2], 1.0]
    return RatingScale([str(place + 1) for place in range(len(highest_pds))], highest_pds)


def _actual_to_expected(name: str, label: str, mature: pd.DataFrame, plan: Plan) -> tuple[Measure, float]:
    y, probability, weights = mature["is_bad"].to_numpy(bool), mature["probability"], mature["weight"].to_numpy()
    bad, total = map(round, rates.effective_counts(y, weights))
    expected = np.average(probability, weights=weights)
    p_value = 2 * min(binom.cdf(bad, total, expected), binom.sf(bad - 1, total, expected))
    measure = Measure(name, "performance", label, len(mature), *level(y, probability.to_numpy(), weights))
    return replace(measure, expected=1.0, limit_high=1 + plan.limits.level_tolerance), float(p_value)


def _ranking(rows: pd.DataFrame, mature: pd.DataFrame, plan: Plan) -> Iterator[Measure]:
    baseline, scope = plan.ranking, ""
    usual_share = plan.decision_counts[DECLINE] / sum(plan.decision_counts) if plan.decision_counts else 0.0
    declined_share = (rows["decision"] == DECLINE).mean() or usual_share
    is_declined = mature["decision"] == DECLINE
    if plan.ranking_of_booked and is_declined.mean() < BOOKED_SHARE * max(declined_share, usual_share):
        baseline, scope, mature = plan.ranking_of_booked, " without declined applications", mature[~is_declined]
    for name, now in ranking_figures(mature).items():
        if name in baseline:
            before, floor = baseline[name], plan.floor(name, baseline[name])
        elif name == "auc":
            before, floor = Figure(plan.limits.min_auc, 0.0), plan.limits.min_auc
        else:
            continue
        # The test rows were a sample too, so the interval is that of the change.
        error = float(np.hypot(now.error, before.error))
        low, high = max(0.0, now.value - Z * error), min(1.0, now.value + Z * error)
        label = name.upper() + scope
        measure = Measure(name, "performance", label, len(mature), now.value, low, high, before.value, floor)
        yield measure.judged(float(two_sided_p(now.value - before.value, error)))
