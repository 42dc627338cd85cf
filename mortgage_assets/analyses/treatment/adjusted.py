"""One measure in one product: each group's gap with the legitimate factors held equal, and what explains the rest."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, stdtr

from mortgage_assets.analyses.treatment import controls
from mortgage_assets.analyses.treatment.controls import Term
from mortgage_assets.analyses.treatment.measures import ALPHA, LEAST_PEOPLE, PROXIED_RACE, Gap, Measure, Tally
from mortgage_assets.sources.lending import GROUP, PROXY, Factor
from mortgage_assets.stats.fixed_effects import Fit, least_squares, logistic
from mortgage_assets.studies.dataset import Attribute

LEAST_EVENTS = 10
"""Of each outcome, for a logit to be fitted."""
LEAST_PRICES = 50
SPARSE_EVENTS = 5
"""A group with fewer of either outcome is shrunk toward no gap, so that one denied to a person has an estimate."""
LARGEST_LOG_ODDS_ERROR = 10
"""A larger standard error means that other columns determine the group."""
LARGEST_PROXIED_ERROR = 1
"""Beyond this, a group's probabilities are so small that its linear estimate is a wild extrapolation."""
FILES_PER_GAP = 500
OTHER_BASES = "other protected attributes"


@dataclass(frozen=True)
class Specification:
    """What is compared, and what is held equal."""

    attributes: list[Attribute]
    factors: list[Factor]
    proxy_groups: list[str] = field(default_factory=list)
    is_flexible: bool = True
    cliffs: dict[str, list[float]] = field(default_factory=dict)


@dataclass
class Adjusted:
    gaps: list[Gap]
    fitted: np.ndarray | None = None
    """Each row's linear predictor. None if the rows are too few for a regression."""
    baseline: np.ndarray | None = None
    """The same, had the applicant been in every control group."""


class _Regression:
    def __init__(
        self, measure: Measure, frame: pd.DataFrame, y: np.ndarray, plan: Specification, compared: list[Term]
    ) -> None:
        self.is_odds = measure.unit == "odds"
        self.y = y
        self.weights = _weights(frame)
        evidence = int(min(y.sum(), len(y) - y.sum())) if self.is_odds else len(y)
        self.absorbed, strata, others = controls.fixed_effects(frame)
        self.terms = compared + controls.control_terms(frame, plan.factors, evidence, plan.is_flexible, plan.cliffs)
        self.terms += others
        self.design, penalties = controls.assemble(self.terms, strata)
        if self.is_odds:
            self.fit = logistic(self.design, y, self.weights, penalties)
        else:
            columns = [column for term in compared for column in term.columns]
            self.fit = least_squares(self.design, y, self.weights, errors_of=columns)
        self.fitted = self.design.predict(self.fit.coefficients, self.fit.intercepts)

    def additive_fit(self) -> Fit:
        """A fit on the outcome's own scale, in which the factors' parts add up (Gelbach 2016)."""
        if not self.is_odds:
            return self.fit
        return least_squares(self.design, 100 * self.y.astype(np.float32), self.weights, errors_of=[])


def _weights(frame: pd.DataFrame) -> np.ndarray | None:
    if "weight" not in frame:
        return None
    weights = frame["weight"].to_numpy(float)
    return np.asarray(weights / weights.mean())


def _has_enough(measure: Measure, y: np.ndarray) -> bool:
    if measure.unit == "odds":
        return bool(min(y.sum(), len(y) - y.sum()) >= LEAST_EVENTS)
    return len(y) >= LEAST_PRICES and bool(np.ptp(y) > 0)


class _Groups:
    """One attribute in the rows at hand."""

    def __init__(self, attribute: Attribute, frame: pd.DataFrame, y: np.ndarray) -> None:
        self.attribute = attribute
        column = frame[GROUP + attribute.name]
        self.names = list(column.cat.categories)
        self.codes = column.cat.codes.to_numpy()
        self.weights = frame["weight"].to_numpy(float) if "weight" in frame else None
        self.rows = np.bincount(self.codes, minlength=len(self.names))
        self.events = np.bincount(self.codes, y, len(self.names))
        self.total_weights = self.sums(np.ones(len(y), np.float32))
        squared_weights = self.rows if self.weights is None else self.sums(self.weights)
        sums = zip(self.rows, self.total_weights, squared_weights, self.sums(y), self.sums(y * y), strict=True)
        self.tallies = [Tally(*map(float, values)) for values in sums]
        self.control = self.names.index(attribute.reference) if attribute.reference in self.names else -1
        self.has_control = self.control >= 0 and self.rows[self.control] >= LEAST_PEOPLE
        self.others = [int(code) for code in np.flatnonzero(self.rows) if code != self.control]

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, values if self.weights is None else values * self.weights, len(self.names))

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.sums(values) / np.maximum(self.total_weights, 1e-12))

    def term(self) -> Term:
        """A column for each group but the control group, in the order of `others`."""
        positions = np.zeros(len(self.names), np.uint16)
        positions[self.others] = np.arange(1, len(self.others) + 1)
        is_sparse = np.minimum(self.events, self.rows - self.events) < SPARSE_EVENTS
        penalties = np.where(is_sparse, controls.STEP_PENALTY, 0.0)
        # Those who withhold one attribute often withhold all, so their columns may repeat each other.
        penalties += np.isin(self.names, self.attribute.not_given) * controls.NUISANCE_PENALTY
        return Term(OTHER_BASES, positions[self.codes], penalties[self.others])

    def raw_gaps(self, measure: Measure, product: str) -> dict[int, Gap]:
        return {
            code: Gap(
                measure=measure,
                product=product,
                attribute=self.attribute.name,
                group=self.names[code],
                control=self.attribute.reference,
                own=self.tallies[code],
                of_control=self.tallies[self.control] if self.control >= 0 else Tally(),
            )
            for code, name in enumerate(self.names)
            if code != self.control and name not in self.attribute.not_given
        }


def adjust(measure: Measure, product: str, frame: pd.DataFrame, y: np.ndarray, plan: Specification) -> Adjusted:
    """Regress an outcome on every attribute's groups, the factors, and the lender and market if the rows have them.

    Args:
        measure: What `y` is.
        product: The name of these rows.
        frame: Lending records.
        y: Each row's outcome: true or false for odds, and otherwise a number.
        plan: The attributes and factors.
    """
    every = [_Groups(attribute, frame, y) for attribute in plan.attributes]
    gaps = {groups: groups.raw_gaps(measure, product) for groups in every}
    result = Adjusted([gap for of_attribute in gaps.values() for gap in of_attribute.values()])
    if not _has_enough(measure, y):
        return result
    compared = [groups for groups in every if groups.has_control and groups.others]
    result.fitted, result.baseline = _estimate(measure, frame, y, plan, {groups: gaps[groups] for groups in compared})
    for groups in compared:
        sizable = [gap for gap in gaps[groups].values() if gap.own.rows >= LEAST_PEOPLE]
        if len(compared) > 1 and not all(gap.is_estimated for gap in sizable):
            # Two attributes say the same of some group, such as a race column that has "Hispanic" beside ethnicity.
            _estimate(measure, frame, y, plan, {groups: gaps[groups]})
    if plan.proxy_groups:
        result.gaps += _proxied_gaps(measure, product, frame, y, plan)
    return result


def _estimate(
    measure: Measure, frame: pd.DataFrame, y: np.ndarray, plan: Specification, gaps: dict[_Groups, dict[int, Gap]]
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in the gaps, and return each row's linear predictor with and without its groups' effects."""
    terms = {groups: groups.term() for groups in gaps}
    model = _Regression(measure, frame, y, plan, list(terms.values()))
    baseline = model.fitted.copy()
    for term in terms.values():
        baseline -= term.effect(model.fit.coefficients)
    residual_variance = np.nan if model.is_odds else float(np.var(y - model.fitted))
    for groups, term in terms.items():
        for code, column in zip(groups.others, term.columns, strict=True):
            gap = gaps[groups].get(code)
            if gap is None or min(gap.own.rows, gap.of_control.rows) < LEAST_PEOPLE:
                continue
            rows = np.flatnonzero(groups.codes == code)
            weights = None if groups.weights is None else groups.weights[rows]
            estimate = float(model.fit.coefficients[column])
            if model.is_odds:
                _fill_odds(gap, estimate, model.fit.errors[column], model.fitted[rows] - estimate, weights)
            else:
                _fill_amount(gap, estimate, model.fit.errors[column], residual_variance)
            if gap.p_value < ALPHA:
                gap.files = _worst_files(gap, frame.index[rows], y[rows], baseline[rows])
    _explain(model, terms, gaps)
    return model.fitted, baseline


def _fill_odds(gap: Gap, estimate: float, error: float, without: np.ndarray, weights: np.ndarray | None) -> None:
    """`without` is the log odds that the group's own applicants would have in the control group."""
    if not error < LARGEST_LOG_ODDS_ERROR:
        return
    expected = expit(without)
    actual = expit(without + estimate)
    slope = max(float(np.average(actual * (1 - actual), weights=weights)), 1e-12)
    slope_without = float(np.average(expected * (1 - expected), weights=weights))
    gap.estimate = estimate
    gap.error = float(error)
    gap.p_value = float(2 * ndtr(-abs(estimate) / error))
    # A product's own variance falls as its estimate rises, so weighting by it would exaggerate a combined gap.
    gap.precision = slope_without / slope / error**2
    gap.difference = 100 * float(np.average(actual - expected, weights=weights))
    gap.difference_error = 100 * slope * error


def _fill_amount(gap: Gap, estimate: float, error: float, residual_variance: float) -> None:
    if not np.isfinite(error):
        return
    # A small group's robust error rests on its own few residuals, and may be far too small by chance.
    smaller = min(gap.own.effective_rows, gap.of_control.effective_rows)
    gap.estimate = gap.difference = estimate
    gap.error = gap.difference_error = max(float(error), np.sqrt(residual_variance / smaller), 1e-6)
    gap.p_value = float(2 * stdtr(smaller - 1, -abs(estimate) / gap.error))
    gap.precision = 1 / gap.error**2


def _worst_files(gap: Gap, keys: pd.Index, y: np.ndarray, baseline: np.ndarray) -> list[int]:
    expected = expit(baseline) if gap.measure.unit == "odds" else baseline
    harm = pd.Series(gap.measure.adverse_sign * (y - expected), keys)
    return list(harm[harm > 0].nlargest(FILES_PER_GAP).index)


def _explain(model: _Regression, terms: dict[_Groups, Term], gaps: dict[_Groups, dict[int, Gap]]) -> None:
    """A factor's part of a gap is the difference between the two groups in the mean of its effect."""
    fit = model.additive_fit()

    def add(label: str, effect: np.ndarray, source: Term | None = None) -> None:
        for groups in [groups for groups in gaps if terms[groups] is not source]:
            means = groups.means(effect)
            for code, gap in gaps[groups].items():
                gap.explained[label] = gap.explained.get(label, 0.0) + float(means[code] - means[groups.control])

    for of_attribute in gaps.values():
        for gap in of_attribute.values():
            gap.explained = {}
    for term in model.terms:
        add(term.label, term.effect(fit.coefficients), term)
    if model.absorbed:
        add(model.absorbed, fit.intercepts[model.design.strata])


def _proxied_gaps(measure: Measure, product: str, frame: pd.DataFrame, y: np.ndarray, plan: Specification) -> list[Gap]:
    """The linear and the weighted estimate, from the rows whose race is known only as probabilities.

    The linear estimate regresses on the probabilities. The weighted one compares probability-weighted means of the
    linear estimate's race effects; without controls that is exactly the usual weighted estimator.
    """
    columns = [PROXY + group for group in plan.proxy_groups]
    has_proxy = frame[columns[0]].notna().to_numpy()
    frame = frame[has_proxy]
    y = y[has_proxy]
    if not _has_enough(measure, y):
        return []
    chances = frame[columns].to_numpy(float)
    weights = frame["weight"].to_numpy(float) if "weight" in frame else np.ones(len(y))
    weighted = chances * weights[:, None]
    sums = (chances.sum(axis=0), weighted.sum(axis=0), weights @ weighted, y @ weighted, (y * y) @ weighted)
    tallies = [Tally(*map(float, values)) for values in zip(*sums, strict=True)]
    terms = [
        Term(OTHER_BASES, chance.astype(np.float32), np.array([controls.NUISANCE_PENALTY])) for chance in chances.T[1:]
    ]
    unrelated = [a for a in plan.attributes if a.role not in ("race", "ethnicity")]
    others = [groups.term() for groups in (_Groups(a, frame, y) for a in unrelated) if groups.has_control]
    model = _Regression(measure, frame, y, plan, terms + [term for term in others if len(term.penalties)])
    effects = np.append(0, [model.fit.coefficients[term.columns[0]] for term in terms])
    race_effect = chances @ effects
    weighted_effects = race_effect @ weighted / np.maximum(weighted.sum(axis=0), 1e-12)
    gaps = []
    for place, term in enumerate(terms, 1):
        gap = Gap(
            measure=measure,
            product=product,
            attribute=PROXIED_RACE,
            group=plan.proxy_groups[place],
            control=plan.proxy_groups[0],
            own=tallies[place],
            of_control=tallies[0],
        )
        gaps.append(gap)
        if min(gap.own.rows, gap.of_control.rows) < LEAST_PEOPLE:
            continue
        error = model.fit.errors[term.columns[0]]
        if model.is_odds and not error < LARGEST_PROXIED_ERROR:
            continue
        if model.is_odds:
            _fill_odds(gap, effects[place], error, model.fitted - race_effect, weighted[:, place])
        else:
            _fill_amount(gap, effects[place], error, float(np.var(y - model.fitted)))
        gap.weighted_estimate = float(weighted_effects[place] - weighted_effects[0])
    return gaps
