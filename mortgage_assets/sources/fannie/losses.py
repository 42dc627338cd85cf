"""Net loss, as Fannie Mae's own R program computes it."""

import numpy as np
import pandas as pd

from mortgage_assets.sources.fannie.layouts import COSTS, PROCEEDS

SERVICING_FEE = 0.0035
"""The part of the note rate that Fannie Mae would not have received."""


def net_losses(sales: pd.DataFrame) -> pd.DataFrame:
    """The loss columns of the shared table, for credit exits that have a disposition date.

    Args:
        sales: A row for each, with the file's costs, proceeds and `principal_forgiven`, in which empty is 0, and:
            `removal_balance`; `last_rate`, the last one that is not empty; `non_interest_balance`, of the row before
            the last; and `months_unpaid`, from the last paid installment to the disposition.
    """
    amounts = sales.fillna(dict.fromkeys([*COSTS, *PROCEEDS, "principal_forgiven", "non_interest_balance"], 0.0))
    monthly_rate = (amounts["last_rate"] / 100 - SERVICING_FEE) / 12
    bearing_interest = amounts["removal_balance"] - amounts["non_interest_balance"]
    interest = np.round(amounts["months_unpaid"] * monthly_rate * bearing_interest, 2)
    expenses = amounts[COSTS].sum(axis=1)
    owed = amounts["removal_balance"] + interest + expenses + amounts["principal_forgiven"]
    losses = {
        "accrued_interest_usd": interest,
        "expenses_usd": expenses,
        "sale_proceeds_usd": amounts["sale_proceeds"],
        "insurance_recovery_usd": amounts["credit_enhancement_proceeds"],
        "other_recovery_usd": amounts["make_whole_proceeds"] + amounts["other_proceeds"],
        "loss_usd": owed - amounts[PROCEEDS].sum(axis=1),
    }
    return pd.DataFrame(losses).round(2)


def modification_cost(
    original_rate: np.ndarray, rate: np.ndarray, balance: np.ndarray, non_interest_balance: np.ndarray
) -> np.ndarray:
    """The interest given up in one month of a modified loan. The net loss excludes it."""
    return np.asarray(((original_rate - rate) * balance + rate * np.nan_to_num(non_interest_balance)) / 1200)
