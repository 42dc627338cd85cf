"""Row weights, which make a sample stand for its population."""

import pandas as pd


def row_weights(given: pd.Series, is_bad: pd.Series, population_bad_rate: float | None) -> pd.Series:
    """Weights with a mean of 1 over the rows that have an outcome, or all NaN if rows weigh alike.

    Args:
        given: The table's own weights, or all NaN.
        is_bad: The outcome, null where there is none.
        population_bad_rate: If set, bad and good rows are each scaled so that the weighted bad rate is this.
    """
    if given.isna().all() and population_bad_rate is None:
        return given.astype(float)
    weights = given.astype(float).fillna(1.0)
    bad, good = is_bad.fillna(False), ~is_bad.fillna(True)
    if population_bad_rate is not None and bad.any() and good.any():
        total = weights[bad | good].sum()
        weights[bad] *= population_bad_rate * total / weights[bad].sum()
        weights[good] *= (1 - population_bad_rate) * total / weights[good].sum()
    return weights / weights[bad | good].mean()


def effective_rows(weights: pd.Series) -> float:
    """Kish's effective sample size: the number of unweighted rows that would be as informative."""
    return float(weights.sum() ** 2 / (weights**2).sum())
