"""What an invented foreclosure or short sale brings in and costs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

CREDIT_EXITS = [2, 3, 9, 15]
MONTHS_UNPAID = 14
COST_ITEMS = 4


class Sales(NamedTuple):
    """Amounts for every performance row, which count only where `is_sale`."""

    is_sale: np.ndarray
    interest: np.ndarray
    cost_item: np.ndarray
    """Each of the four kinds of expense."""
    insurance: np.ndarray
    proceeds: np.ndarray
    loss: np.ndarray


def sales(rng: np.random.Generator, loans: pd.DataFrame, rows: dict[str, np.ndarray]) -> Sales:
    """The parts of each loss, with the proceeds set so that it has the planted severity, plus noise."""
    balance = rows["balance"]
    is_sale = np.isin(rows["exit"], CREDIT_EXITS)
    rate = loans["rate"].to_numpy()[rows["loan"]]
    is_insured = loans["ltv"].to_numpy()[rows["loan"]] > 80

    interest = np.round(balance * (rate - 0.35) / 1200 * MONTHS_UNPAID, 2)
    cost_item = np.round(balance * 0.02, 2)
    insurance = np.where(is_insured, np.round(balance * 0.15, 2), 0.0)
    severity = rows["severity"].copy()
    severity[is_sale] += rng.normal(0, 0.22, is_sale.sum())
    costs = interest + COST_ITEMS * cost_item
    proceeds = np.round((balance * (1 - severity) + costs - insurance).clip(0), 2)
    return Sales(is_sale, interest, cost_item, insurance, proceeds, loss=balance + costs - proceeds - insurance)
