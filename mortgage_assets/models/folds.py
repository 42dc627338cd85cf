"""Ways to hold out some of the training rows. A fold is two masks: the rows to fit and the rows held out."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedKFold

if TYPE_CHECKING:
    from mortgage_assets.studies.dataset import Dataset

Fold: TypeAlias = tuple[np.ndarray, np.ndarray]

MAX_FORWARD_FOLDS = 3
MIN_FOLD_ROWS = 25
"""Rows of each outcome that a block of periods needs, to be fitted or validated on."""
MIN_HELD_SHARE, MIN_FITTED_SHARE = 0.1, 0.25
"""The shares of all bad rows that the validated block and the periods before it need."""
LARGE_TABLE_ROWS = 10_000
"""Past this, a fit on two thirds of the rows is nearly the fit on all."""


def stratified_folds(y: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, with both outcomes spread evenly."""
    fold = np.empty(len(y), int)
    for number, (_, held) in enumerate(StratifiedKFold(folds, shuffle=True, random_state=seed % 2**32).split(y, y)):
        fold[held] = number
    return fold


def _random_folds(y: np.ndarray, may_be_held: np.ndarray, seed: int) -> list[Fold]:
    if may_be_held.mean() <= 1 / 3:  # Leaving out half of so small a part changes little.
        count = 2
    elif len(y) > LARGE_TABLE_ROWS:
        count = 3
    else:
        count = 5
    fold = np.full(len(y), -1)
    fold[may_be_held] = stratified_folds(y[may_be_held], count, seed)
    return [(fold != number, fold == number) for number in range(count)]


def calibration_folds(train: "Dataset", seed: int) -> list[Fold]:
    """Folds that hold out each calibration row once, and fit all the other training rows."""
    return _random_folds(train.y, train.rows["is_calibration"].to_numpy(bool), seed)


def forward_folds(train: "Dataset") -> list[Fold]:
    """Blocks of periods, latest first, each with the periods before it. Empty without usable periods."""
    period, y = train.period_order, train.y
    folds = []
    end = period.max() + 1
    for start in np.unique(period)[:0:-1]:
        fitted = period < start
        held = (period >= start) & (period < end)
        fewest = min(y[fitted].sum(), (~y[fitted]).sum(), y[held].sum(), (~y[held]).sum())
        has_shares = y[held].sum() >= MIN_HELD_SHARE * y.sum() and y[fitted].sum() >= MIN_FITTED_SHARE * y.sum()
        if fewest >= MIN_FOLD_ROWS and has_shares:
            folds.append((fitted, held))
            end = start
    return folds[:MAX_FORWARD_FOLDS]


def validation_folds(train: "Dataset", seed: int) -> list[Fold]:
    """Folds to choose settings on: forward in time where the periods allow it, and otherwise at random."""
    return forward_folds(train) or _random_folds(train.y, np.ones(len(train.rows), bool), seed)
