"""A discrete-time hazard model, in which a loan that prepays can no longer go bad."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.stats.logistic import fit_logistic
from mortgage_assets.studies.dataset import Dataset

INTERVALS = 4


def cumulative_incidence(bad: np.ndarray, prepaid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each interval's hazards (a row per loan); that of prepaying is among loans that did not go bad in it."""
    stays = (1 - bad) * (1 - prepaid)
    at_start = np.cumprod(np.hstack([np.ones((len(bad), 1)), stays[:, :-1]]), axis=1)
    return (at_start * bad).cumsum(axis=1), (at_start * (1 - bad) * prepaid).cumsum(axis=1)


def competing_risks(train: Dataset, test: Dataset) -> tuple[np.ndarray, pd.DataFrame]:
    """Each test loan's chance of going bad within the horizon, and the mean incidence curves beside the observed."""
    ends = np.unique(np.ceil(np.linspace(0, train.study.horizon_months or 0, INTERVALS + 1)[1:]).astype(int))
    last = np.searchsorted(ends, train.rows["months_observed"])
    loan, interval = np.nonzero(np.arange(len(ends)) <= last[:, None])
    hazards, at_risk, curves = [], np.ones(len(loan), bool), []
    for outcome in (train.y, train.rows["is_prepaid"].to_numpy(bool)):
        if outcome.sum() < 20:
            hazards.append(np.zeros((len(test.rows), len(ends))))
            continue
        card = Scorecard(features=train.study.features).fit(train.X, outcome)
        fitted, unseen = (card.points_by_feature(part.X).astype(float) / card.factor_ for part in (train, test))
        design = np.hstack([np.eye(len(ends))[interval], (fitted - fitted.mean()).to_numpy()[loan]])
        event = outcome[loan] & (interval == last[loan])
        beta = fit_logistic(design[at_risk], event[at_risk], l2=1e-3)[0]
        hazards.append(expit(((unseen - fitted.mean()).to_numpy() @ beta[len(ends) :])[:, None] + beta[: len(ends)]))
        at_risk &= ~event
    incidence = cumulative_incidence(*hazards)
    for name, happened, curve in zip(("bad", "prepaid"), (test.y, test.rows["is_prepaid"]), incidence, strict=True):
        observed = [(happened & (test.rows["months_observed"] <= end)).mean() for end in ends]
        curves.append(
            pd.DataFrame({"event": name, "month": ends, "predicted": curve.mean(axis=0), "observed": observed})
        )
    return incidence[0][:, -1], pd.concat(curves)
