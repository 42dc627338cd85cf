"""Row weights on the scale of the evidence that they carry."""

import numpy as np


def evidence_weights(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weights, rescaled so that a weighted count can be read as a count of independent rows.

    The variance of a log-odds ratio goes with 1 / good + 1 / bad. The scale makes that sum the same for the weighted
    counts as for Kish's effective sample size of each outcome. So the unit of the weights never matters, and
    weighting up a sample of the good loans does not discount the bad ones.
    """
    if weights is None:
        return np.ones(len(y))
    weights = np.asarray(weights, float)
    by_outcome = [part for part in (weights[y], weights[~y]) if part.any()]
    claimed_variance = sum(1 / part.sum() for part in by_outcome)
    true_variance = sum((part @ part) / part.sum() ** 2 for part in by_outcome)
    return np.asarray(weights * claimed_variance / true_variance)
