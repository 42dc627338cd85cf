"""Hold out the latest periods, and choose the rows that set today's level."""

import numpy as np
import pandas as pd

from mortgage_assets.errors import Skip, UsageError, nearest
from mortgage_assets.settings.study import StudySettings

TEST_BAD_ROWS, TEST_BAD_SHARE, RANDOM_TEST_SHARE = 1000, 0.2, 0.25
CALIBRATION_BAD_ROWS = 500
MIN_TRAIN, MIN_TEST = 20, 5
"""Rows of each outcome."""


def assign(rows: pd.DataFrame, periods: list[str], settings: StudySettings, seed: int) -> tuple[pd.Series, bool]:
    """Each row's split, null if its period was not asked for, and whether the test set is out of time."""
    is_bad = rows["is_bad"].astype("boolean")
    bad = is_bad.groupby(rows["period"]).sum()
    usable = [period for period in periods if rows["period"].eq(period)[is_bad.notna()].any()]
    train, test = ([str(period) for period in given] for given in (settings.train, settings.test))
    for period in set(train + test) - set(usable):
        if settings.source == "table":
            raise UsageError(f"The table has no outcomes in the period '{period}'. {nearest(period, usable)}")
        raise Skip(f"it names {period}, for which there are no labelled rows")
    if not test:
        last = max(map(usable.index, train), default=0)
        for period in reversed(usable[last + 1 :]):
            test.append(period)
            if bad[test].sum() >= min(TEST_BAD_ROWS, TEST_BAD_SHARE * bad.sum()):
                break
    train = train or usable[: min(map(usable.index, test), default=len(usable))]
    split = rows["period"].map(dict.fromkeys(train, "train") | dict.fromkeys(test, "test")).astype("str")
    split = split.mask(is_bad.isna(), "unlabelled")
    if settings.test or (test and not shortage(is_bad, split)):
        return split, bool(train) and max(map(usable.index, train)) < min(map(usable.index, test))
    split[split == "test"] = "train"
    generator = np.random.default_rng(seed)
    for outcome in (True, False):
        places = np.flatnonzero((split == "train") & is_bad.eq(outcome).fillna(False))
        split.iloc[generator.choice(places, round(RANDOM_TEST_SHARE * len(places)), replace=False)] = "test"
    return split, False


def shortage(is_bad: pd.Series, split: pd.Series) -> str:
    """Why these rows are too few to fit and test a model, if they are."""
    for name, least in (("train", MIN_TRAIN), ("test", MIN_TEST)):
        bad, rows = int(is_bad[split == name].sum()), int((split == name).sum())
        if min(bad, rows - bad) < least:
            return (
                f"too little data: the {name} set has {bad:,} bad and {rows - bad:,} good rows, and needs {least} of "
                "each"
            )
    return ""


def calibration_rows(rows: pd.DataFrame, periods: list[str]) -> pd.Series:
    is_train = rows["split"] == "train"
    bad, chosen = rows["is_bad"][is_train].groupby(rows["period"]).sum(), []
    for period in reversed([period for period in periods if period in bad.index]):
        chosen.append(period)
        if bad[chosen].sum() >= CALIBRATION_BAD_ROWS:
            break
    return is_train & rows["period"].isin(chosen)
