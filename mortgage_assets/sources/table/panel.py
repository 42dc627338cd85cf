"""A servicing panel's outcome over a window, by the rule of the agencies' cohorts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mortgage_assets.errors import UsageError

USUAL_WINDOWS = (24, 12)
"""The agencies' default, then the shortest that is commonly used."""
MIN_OBSERVED_SHARE = 0.5
"""Of loans that must have a whole window behind them, for it to be chosen by default."""
MIN_SETTLED_SHARE = 0.95
"""The same without a calendar, where a bad loan is seen early and a young good one is not, which biases the rate."""


@dataclass(frozen=True)
class Clock:
    """When each row of a panel was observed."""

    months: NDArray[np.float64]
    is_calendar: bool
    """All loans share the scale, so its end is the data's cutoff. Otherwise it is each loan's own age."""
    is_paid_off: NDArray[np.bool_]


def outcomes_in_window(
    loan: NDArray[np.int64], clock: Clock, is_bad: pd.Series, window: int | None
) -> tuple[NDArray[np.int64], pd.Series, int, str]:
    """Each loan's first row and outcome, with the window and the rule in words.

    A loan whose window runs past the data's cutoff has no outcome, even if it has already gone bad, since counting
    only the bad ones would overstate the rate. One that leaves the data before the cutoff has been paid off.

    Args:
        loan: Each row's loan, numbered from 0.
        clock: Each row's month.
        is_bad: Each row's state.
        window: The number of months, counting that of the first row. If None, a usual one that the data covers.
    """
    months = pd.Series(clock.months)
    start = months.groupby(loan).min()
    month_of_loan = months - start.to_numpy()[loan] + 1
    observed = month_of_loan.groupby(loan).max()
    bad_at = month_of_loan.where(is_bad.fillna(False)).groupby(loan).min()
    has_state = is_bad.notna().groupby(loan).any()
    last = months.groupby(loan).idxmax().to_numpy()

    def is_settled(length: int) -> pd.Series:
        if clock.is_calendar:
            return start + length - 1 <= months.max()
        return (observed >= length) | (bad_at <= length) | clock.is_paid_off[last]

    if window is None:
        least = MIN_OBSERVED_SHARE if clock.is_calendar else MIN_SETTLED_SHARE
        window = next(
            (length for length in USUAL_WINDOWS if length <= observed.max() and is_settled(length).mean() >= least),
            None,
        )
    if window is None or not is_settled(window).any() or window > observed.max():
        raise UsageError(
            f"The table has a row for each loan and month, and its loans are observed for {observed.min():.0f} to "
            f"{observed.max():.0f} months, half of them for {observed.median():.0f} or more. Say within how many "
            "months a loan counts as bad, with a --window-months that they cover."
        )
    outcome = (bad_at <= window).astype("boolean").where(is_settled(window) & has_state)
    rule = f"is bad if any row of its first {window} months is"
    if waiting := int(outcome.isna().sum()):
        rule += f". Loans not yet observed that long ({waiting:,}) have no outcome"
    if waiting and not clock.is_calendar:
        rule += "; without a reporting date, young loans count once they go bad, which overstates the bad rate"
    return months.groupby(loan).idxmin().to_numpy(), outcome, window, rule
