"""The user's score and cut-off, brought to the scale of probabilities that every analysis works on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mortgage_assets.errors import UsageError
from mortgage_assets.stats.logistic import fit_logistic, with_intercept
from mortgage_assets.stats.ranking import or_ones
from mortgage_assets.studies.dataset import Dataset

LEAST_SLOPE = 0.01
"""Log-odds for each standard deviation. A useless or reversed score keeps its order, so that the tests show it."""
WIDEST_LOG_ODDS = 30
"""Beyond this, different scores would round to one probability."""


@dataclass(frozen=True)
class OwnScore:
    probability: np.ndarray
    """For each row. For a score in points, the bad rate that such points had: its order is exactly the score's."""
    is_probability: bool
    """Whether the user gave probabilities. Only then does their level say anything about the score."""
    threshold: float | None
    """The probability from which the user's cut-off declines; None without a cut-off."""


def probability_of_points(risk: np.ndarray, data: Dataset) -> np.ndarray:
    """A rising logistic curve through the bad rates of the training rows, or of all rows where none is for training."""
    split = data.rows["split"]
    is_fitted = (split == ("train" if (split == "train").any() else "test")).to_numpy()
    fitted = data.take(is_fitted)
    weights = or_ones(fitted.weights, len(fitted.rows))
    standard = (risk - risk[is_fitted].mean()) / (risk[is_fitted].std() or 1)
    (intercept, slope), _ = fit_logistic(with_intercept(standard[is_fitted]), fitted.y, n=weights, l2=[0, 1])
    if slope < LEAST_SLOPE:
        intercept, slope = logit(np.average(fitted.y, weights=weights)), LEAST_SLOPE
    log_odds = intercept + slope * standard
    return np.asarray(expit(log_odds / max(1, np.abs(log_odds).max() / WIDEST_LOG_ODDS)))


def _threshold_between(probability: np.ndarray, is_declined: np.ndarray) -> float:
    least_declined = float(probability[is_declined].min())
    most_approved = float(probability[~is_declined].max())
    return max((least_declined + most_approved) / 2, float(np.nextafter(most_approved, 1)))


def own_score(data: Dataset, cutoff: float | None, higher_is_riskier: bool | None) -> OwnScore | None:
    """The study's own score; None if it has none.

    Parameters
    ----------
    data : the study's rows.
    cutoff : on the score's own scale. Where higher is safer a row at the cut-off is approved, and otherwise declined.
    higher_is_riskier : by default true of a probability and false of points.
    """
    given = data.rows["own_probability"].to_numpy(float)
    score = data.rows["own_score"].fillna(data.rows["own_probability"]).to_numpy(float)
    if np.isnan(score).all():
        return None
    is_probability = not np.isnan(given).all()
    if higher_is_riskier is None:
        higher_is_riskier = is_probability
    probability = given if is_probability else probability_of_points(score if higher_is_riskier else -score, data)
    if cutoff is None:
        return OwnScore(probability, is_probability, None)
    is_declined = score >= cutoff if higher_is_riskier else score < cutoff
    if is_declined.all() or not is_declined.any():
        effect = "decline" if is_declined.all() else "approve"
        raise UsageError(
            f"A cut-off of {cutoff:g} would {effect} every row, as the scores lie around {np.median(score):.3g}. "
            "Give `--cutoff` on the score's own scale."
        )
    is_as_given = is_probability and np.array_equal(given, score)
    return OwnScore(
        probability, is_probability, cutoff if is_as_given else _threshold_between(probability, is_declined)
    )
