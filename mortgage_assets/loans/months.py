"""Months as whole numbers, so that the time between two is a subtraction."""

import numpy as np
import pyarrow as pa

DAYS_A_MONTH = 365.25 / 12


def month_numbers(first_days: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Months since January 1970, from the first day of each. A null gives 0.

    The first of a month is never more than three days from a multiple of the mean month, so rounding is exact. It is
    many times quicker than a calendar conversion.
    """
    days = first_days.cast(pa.int32()).fill_null(0).to_numpy()
    return np.asarray(np.rint(days / DAYS_A_MONTH), np.int32)


def first_days(months: np.ndarray) -> pa.Array:
    """The dates that `month_numbers` came from."""
    return pa.array(months.astype("datetime64[M]").astype("datetime64[D]"))


def scheduled_balance(principal: np.ndarray, rate_pct: np.ndarray, term: np.ndarray, paid: np.ndarray) -> np.ndarray:
    """The balance of a level-payment loan after some monthly payments, in dollars and cents."""
    growth = np.log1p(np.maximum(rate_pct, 1e-9) / 1200)
    share_repaid = np.expm1(growth * np.clip(paid, 0, term)) / np.expm1(growth * term)
    return np.asarray(np.round(principal * (1 - share_repaid), 2))
