"""A discrete-time hazard model, in which a loan that prepays can no longer go bad."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.models.general import baseline_classifier
from mortgage_assets.stats.logistic import fit_logistic
from mortgage_assets.stats.ranking import or_ones
from mortgage_assets.studies.dataset import Dataset

INTERVALS = 4
MIN_EVENTS = 20


def cumulative_incidence(bad: np.ndarray, prepaid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each interval's hazards (a row per loan); that of prepaying is among loans that did not go bad in it."""
    stays = (1 - bad) * (1 - prepaid)
    at_start = np.cumprod(np.hstack([np.ones((len(bad), 1)), stays[:, :-1]]), axis=1)
    return (at_start * bad).cumsum(axis=1), (at_start * (1 - bad) * prepaid).cumsum(axis=1)


def competing_risks(train: Dataset, test: Dataset) -> tuple[np.ndarray, pd.DataFrame]:
    """Each test loan's chance of going bad within the horizon, and the mean incidence curves beside the observed."""
    ends = np.unique(np.ceil(np.linspace(0, train.study.horizon_months or 0, INTERVALS + 1)[1:]).astype(int))
    last_interval = np.searchsorted(ends, train.rows["months_observed"])
    # A row for each loan and each interval that it began.
    loan, interval = np.nonzero(np.arange(len(ends)) <= last_interval[:, None])
    weights = or_ones(train.weights, len(train.rows))[loan]
    is_at_risk, hazards = np.ones(len(loan), bool), []
    for outcome in (train.y, train.rows["is_prepaid"].to_numpy(bool)):
        if outcome.sum() < MIN_EVENTS:
            hazards.append(np.zeros((len(test.rows), len(ends))))
            continue
        # The hazard has a level for each interval, and is proportional in the odds to one index of the features.
        index = baseline_classifier(train.study.features).fit(train.X, outcome, sample_weight=train.weights)
        design = np.column_stack([np.eye(len(ends))[interval], index.margin(train.X)[loan]])
        is_event = outcome[loan] & (interval == last_interval[loan])
        beta, _ = fit_logistic(design[is_at_risk], is_event[is_at_risk], n=weights[is_at_risk], l2=1e-3)
        hazards.append(expit(beta[:-1] + beta[-1] * index.margin(test.X)[:, None]))
        is_at_risk &= ~is_event
    incidence, curves = cumulative_incidence(*hazards), []
    for name, happened, curve in zip(("bad", "prepaid"), (test.y, test.rows["is_prepaid"]), incidence, strict=True):
        by_end = [np.asarray(happened & (test.rows["months_observed"] <= end), float) for end in ends]
        observed = np.average(by_end, axis=1, weights=test.weights)
        predicted = np.average(curve, axis=0, weights=test.weights)
        curves.append(pd.DataFrame({"event": name, "month": ends, "predicted": predicted, "observed": observed}))
    return incidence[0][:, -1], pd.concat(curves)
