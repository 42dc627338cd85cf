"""Which features are worth fitting, and the classic logistic regression on their WOE."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtrc, xlogy
from scipy.stats import false_discovery_control

from mortgage_assets.models.scorecard.binning import Binned, Outcomes
from mortgage_assets.settings.models import ScorecardSettings
from mortgage_assets.stats.logistic import solve_logistic

FALSE_DISCOVERY_RATE = 0.2
"""Lenient among a few features, most of which matter, and strict among a thousand, most of which do not."""
WARM_START_ROWS = 50_000
WORTHLESS = "beside the other features it is worth less than a point"


@dataclass
class Fit:
    """The log-odds of a good outcome are the intercept plus the value of each feature's bin."""

    intercept: float
    values: dict[str, np.ndarray]
    removed: dict[str, str]
    """Why each other feature has no values."""
    has_converged: bool


def screen(features: list[Binned], settings: ScorecardSettings) -> dict[str, str]:
    """The features that are not worth fitting, each with the reason."""
    removed = {}
    p_values = false_discovery_control([_p_value(binned) for binned in features])
    for binned, p_value in zip(features, p_values, strict=True):
        is_flat = np.ptp(binned.bins.woe) < 1e-9
        if is_flat or (p_value > FALSE_DISCOVERY_RATE and binned.bins.shape != "fixed"):
            removed[binned.feature.name] = _why_uninformative(binned, is_flat)
    kept = [binned.bins for binned in features if binned.feature.name not in removed]
    for bins in sorted(kept, key=lambda bins: -bins.information_value)[settings.max_features :]:
        removed[bins.name] = f"it is not among the {settings.max_features} with the highest information value"
    return removed


def _p_value(binned: Binned) -> float:
    """Of the likelihood-ratio test that all learned bins have the same risk."""
    table = np.array(binned.bins.weighted_counts)[:, binned.is_learned]
    if not table.sum(axis=1).all():
        return 1.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi_square = 2 * xlogy(table, table / expected).sum()
    freedom = binned.choices + binned.is_learned[binned.bins.ordinary :].sum()
    return float(chdtrc(max(1, freedom), max(0, chi_square)))


def _why_uninformative(binned: Binned, is_flat: bool) -> str:
    if binned.is_opposed:
        required = "rise" if binned.feature.direction > 0 else "fall"
        return f"risk must {required} with it, and in the training rows it runs the other way"
    if not is_flat:
        return "the differences in risk between its bins are small enough to be chance"
    if binned.bins.shape == "fixed":
        return "the bins set by hand do not separate rows with different bad rates"
    if binned.bins.groups == []:
        return "none of its categories has enough training rows"
    split = "no split in its required direction" if binned.feature.direction else "no split of its values"
    return f"{split} has both enough rows and enough evidence of a difference in risk"


def woe_regression(
    features: list[Binned], outcomes: Outcomes, settings: ScorecardSettings, least_span: float, is_start: bool
) -> Fit:
    """Fit one coefficient for each feature, removing those that are collinear, wrong-signed or worthless.

    Args:
        features: The features that passed the screen.
        outcomes: Their rows' outcomes.
        settings: The scorecard's.
        least_span: The log-odds of one point, which a feature's values must span.
        is_start: The result only starts a joint fit, so a sample of a large table will do.
    """
    rows = np.arange(len(outcomes.is_bad))
    weights = np.ones(len(rows)) if outcomes.weights is None else outcomes.weights
    if is_start:
        rows, weights = _thin(outcomes.is_bad, weights)
    woe_of = {binned.feature.name: _directed_woe(binned) for binned in features}
    column_of = {name: column for column, name in enumerate(woe_of, 1)}
    design = np.ones((len(features) + 1, len(rows)))
    for binned in features:
        design[column_of[binned.feature.name]] = woe_of[binned.feature.name][binned.index[rows]]

    removed = _collinear(features, design[1:], weights, settings.max_vif)
    kept = [name for name in woe_of if name not in removed]
    coefficients = np.zeros(len(design))
    coefficients[0] = np.log(outcomes.total_good / outcomes.total_bad)
    while True:
        columns = [0, *(column_of[name] for name in kept)]
        l2 = [0, *[settings.l2] * len(kept)]
        fit = solve_logistic(design[columns].T, ~outcomes.is_bad[rows], weights, l2, start=coefficients[columns])
        coefficients[columns] = fit.coefficients
        spans = {name: coefficients[column_of[name]] * np.ptp(woe_of[name]) for name in kept}
        if min(spans.values(), default=np.inf) >= least_span:
            break
        weakest = min(spans, key=spans.__getitem__)
        kept.remove(weakest)
        coefficient = coefficients[column_of[weakest]]
        against = f"its coefficient ({coefficient:.2f}) would run the points against the bad rate"
        removed[weakest] = against if spans[weakest] <= -least_span else WORTHLESS
    values = {name: coefficients[column_of[name]] * woe_of[name] for name in kept}
    return Fit(float(coefficients[0]), values, removed, fit.has_converged)


def _thin(is_bad: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced rows of each outcome, and weights that make them stand for all."""
    rows, new_weights = [], []
    for every in (np.flatnonzero(is_bad), np.flatnonzero(~is_bad)):
        stride = max(1, len(every) // WARM_START_ROWS)
        rows.append(every[::stride])
        new_weights.append(weights[every[::stride]] * stride)
    return np.concatenate(rows), np.concatenate(new_weights)


def _directed_woe(binned: Binned) -> np.ndarray:
    """The WOE, with neighbors pooled where they run against the feature's direction, as bins set by hand may."""
    bins = binned.bins
    woe = np.array(bins.woe)
    if binned.feature.direction and bins.groups is None:
        rows = np.add(*bins.weighted_counts)[: bins.ordinary] + 1e-9
        woe[: bins.ordinary] = isotonic_regression(
            woe[: bins.ordinary], weights=rows, increasing=binned.feature.direction < 0
        ).x
    return woe


def _collinear(features: list[Binned], woe: np.ndarray, weights: np.ndarray, max_vif: float) -> dict[str, str]:
    """Remove the least informative of the features with too high a variance inflation factor, until none has."""
    if len(features) < 2:
        return {}
    covariance = np.cov(woe, aweights=weights, bias=True) + 1e-12 * np.eye(len(features))
    correlation = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    information = [binned.bins.information_value for binned in features]
    removed: dict[str, str] = {}
    kept = list(range(len(features)))
    while True:
        inverse = np.linalg.inv(correlation[np.ix_(kept, kept)] + 1e-9 * np.eye(len(kept)))
        inflated = {place: vif for place, vif in zip(kept, inverse.diagonal(), strict=True) if vif > max_vif}
        if not inflated:
            return removed
        weakest = min(reversed(inflated), key=information.__getitem__)
        kept.remove(weakest)
        twin = features[kept[np.abs(correlation[weakest, kept]).argmax()]].feature.name
        reason = f"it is collinear with {twin} (variance inflation {min(inflated[weakest], 999):.1f})"
        removed[features[weakest].feature.name] = reason
