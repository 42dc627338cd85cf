"""Hold out the latest periods, and choose the rows that set today's level."""

import numpy as np
import pandas as pd

from mortgage_assets.errors import Skip, UsageError, nearest
from mortgage_assets.settings.study import StudySettings

TEST_BAD_ROWS = 1000
"""Enough to measure an AUC to about 0.015."""
TEST_BAD_SHARE = 0.2
"""Of all bad rows, where that is fewer."""
RANDOM_TEST_SHARE = 0.25
LOPSIDED_SHARE = 0.1
"""A side with a smaller share of the bad rows, and under `AMPLE_BAD_ROWS`, wastes the evidence on the other side."""
AMPLE_BAD_ROWS = 200
CALIBRATION_BAD_ROWS = 500
"""Enough to set the level to about 9%."""
MIN_ROWS = {"train": 20, "test": 5}
"""Of each outcome."""


def _named(given: list[int | str], usable: list[str], settings: StudySettings) -> list[str]:
    periods = [str(period) for period in given]
    for period in periods:
        if period in usable:
            continue
        if settings.file:
            raise UsageError(f"The table has no outcomes in the period '{period}'. {nearest(period, usable)}")
        raise Skip(f"it names {period}, for which there are no labeled rows")  # Its file may yet arrive.
    return periods


def _latest_holding(bad_rows: pd.Series, periods: list[str], enough: float) -> list[str]:
    """The fewest of the latest periods that hold this many bad rows; all of them if they hold fewer."""
    chosen: list[str] = []
    for period in reversed(periods):
        chosen.append(period)
        if bad_rows[chosen].sum() >= enough:
            break
    return chosen


def _by_period(rows: pd.DataFrame, usable: list[str], settings: StudySettings) -> pd.Series:
    train = _named(settings.train, usable, settings)
    test = _named(settings.test, usable, settings)
    if not test:
        bad_rows = rows["is_bad"].astype("boolean").groupby(rows["period"]).sum()
        later = usable[max(map(usable.index, train), default=0) + 1 :]
        test = _latest_holding(bad_rows, later, min(TEST_BAD_ROWS, TEST_BAD_SHARE * bad_rows.sum()))
    train = train or usable[: min(map(usable.index, test), default=len(usable))]
    return rows["period"].map(dict.fromkeys(train, "train") | dict.fromkeys(test, "test")).astype("str")


def _by_side(rows: pd.DataFrame, settings: StudySettings) -> pd.Series:
    """Where the source says which rows train and which test, the settings can only narrow each side."""
    split = rows["side"].astype("str")
    for side, periods in (("train", settings.train), ("test", settings.test)):
        if periods:
            split = split.mask((split == side) & ~rows["period"].isin([str(period) for period in periods]))
    return split


def _is_lopsided(is_bad: pd.Series, split: pd.Series) -> bool:
    bad_rows = [is_bad[split == side].sum() for side in ("train", "test")]
    return bool(min(bad_rows) < min(AMPLE_BAD_ROWS, LOPSIDED_SHARE * sum(bad_rows)))


def _at_random(rows: pd.DataFrame, split: pd.Series, seed: int) -> pd.Series:
    """A quarter of the bad loans and of the good ones, each with all of its rows."""
    is_used = split.isin(["train", "test"]).to_numpy()
    loan = pd.factorize(rows["loan"][is_used], use_na_sentinel=False)[0] if "loan" in rows else np.arange(is_used.sum())
    is_bad_loan = np.bincount(loan, rows["is_bad"][is_used].to_numpy(float)) > 0
    generator = np.random.default_rng(seed)
    is_tested = np.zeros(len(is_bad_loan), bool)
    for outcome in (True, False):
        loans = np.flatnonzero(is_bad_loan == outcome)
        is_tested[generator.choice(loans, round(RANDOM_TEST_SHARE * len(loans)), replace=False)] = True
    split = split.copy()
    split[is_used] = np.where(is_tested[loan], "test", "train")
    return split


def _without_shared_loans(rows: pd.DataFrame, split: pd.Series) -> pd.Series:
    """A loan that trains the model cannot test it, so its test rows are left out."""
    if "loan" not in rows:
        return split
    return split.mask((split == "test") & rows["loan"].isin(rows["loan"][split == "train"]))


def is_out_of_time(rows: pd.DataFrame, split: pd.Series, periods: list[str]) -> bool:
    """Whether every training row is from an earlier period than every test row."""
    train, test = ([periods.index(p) for p in rows["period"][split == side].unique()] for side in ("train", "test"))
    return bool(train and test) and max(train) < min(test)


def assign(rows: pd.DataFrame, periods: list[str], settings: StudySettings, seed: int) -> tuple[pd.Series, bool]:
    """Each row's split, null if it is left out, and whether the test set is out of time.

    Parameters
    ----------
    rows : `period` and `is_bad`; perhaps `loan`, which rows of one loan share, and `side`, where the source decides.
    periods : all of them, earliest first.
    settings : its `kind`, and the `train` and `test` periods if it names any. Without a fit, every row is a test row.
    seed : for a random split, which is used where the periods cannot give a sound one.
    """
    is_bad = rows["is_bad"].astype("boolean")
    labeled = set(rows["period"][is_bad.notna()].unique())
    usable = [period for period in periods if period in labeled]
    if settings.kind != "model":
        tested = _named(settings.test, usable, settings) or usable
        split = rows["period"].map(dict.fromkeys(tested, "test")).astype("str")
        return split.mask(is_bad.isna(), "unlabelled"), False
    is_given = "side" in rows or bool(settings.test)
    split = _by_side(rows, settings) if "side" in rows else _by_period(rows, usable, settings)
    split = split.mask(is_bad.isna(), "unlabelled")
    apart = _without_shared_loans(rows, split)
    if is_given or not (shortage(is_bad, apart) or (_is_lopsided(is_bad, apart) and not settings.train)):
        return apart, is_out_of_time(rows, apart, periods)
    return _at_random(rows, split, seed), False


def shortage(is_bad: pd.Series, split: pd.Series, is_fitting: bool = True) -> str:
    """Why these rows are too few to fit and test a model, or only to test one; empty if they are enough."""
    for side in ("train", "test") if is_fitting else ("test",):
        bad = int(is_bad[split == side].sum())
        good = int((split == side).sum()) - bad
        if min(bad, good) < MIN_ROWS[side]:
            counts = f"{bad:,} bad and {good:,} good rows"
            name = "training" if side == "train" else side
            return f"there is too little data (the {name} set has {counts}, and needs {MIN_ROWS[side]} of each)"
    return ""


def calibration_rows(rows: pd.DataFrame, periods: list[str]) -> pd.Series:
    """The training rows of the latest periods, which set the level and the cut-off. Without any, the test rows."""
    is_train = rows["split"] == "train"
    if not is_train.any():
        return rows["split"] == "test"
    bad_rows = rows["is_bad"][is_train].groupby(rows["period"]).sum()
    trained = [period for period in periods if period in bad_rows.index]
    return is_train & rows["period"].isin(_latest_holding(bad_rows, trained, CALIBRATION_BAD_ROWS))
