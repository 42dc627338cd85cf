"""From whole loans' rows, as Fannie Mae reports them, to the shared performance table."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.loans.months import month_numbers, scheduled_balance
from mortgage_assets.loans.schemas import CREDIT_EXITS
from mortgage_assets.sources.fannie import TABLES, losses
from mortgage_assets.sources.fannie.layouts import COSTS, PROCEEDS
from mortgage_assets.sources.reading.parsing import masked

MASKED_ROWS = 6
"""A loan's first rows hide its balance, whatever its age."""
MONTHS_AT_MOST = 4096
AS_REPORTED = ("loan_id", "month", "months_late", "age_months", "months_left", "exit_code", "assistance")


class Histories:
    """Some loans' rows, put in loan and month order. `loans` has a row for each id in the dictionary of `rows`."""

    def __init__(self, rows: pa.Table, loans: pa.Table) -> None:
        loan = rows["loan_id"].combine_chunks().indices.to_numpy()
        month = month_numbers(rows["month"])
        key = loan.astype(np.int64) * MONTHS_AT_MOST + month
        if (key[1:] < key[:-1]).any():
            order = np.argsort(key, kind="stable")
            rows = rows.take(order)
            loan, month, key = loan[order], month[order], key[order]
        self.rows = rows
        self.loans = loans
        self.loan = loan
        self.month = month
        self.repeated_rows = np.flatnonzero(key[1:] == key[:-1])
        self.first_rows = np.flatnonzero(np.diff(loan, prepend=-1))
        self.first_row = np.repeat(self.first_rows, np.diff(self.first_rows, append=len(loan)))
        """For each row, its loan's first."""

    def numbers(self, name: str, at: np.ndarray | None = None) -> np.ndarray:
        """A field of these rows, or of all, with NaN for empty."""
        column = self.rows[name] if at is None else self.rows[name].take(at)
        return np.array(column.to_numpy(), float)

    def of_loan(self, name: str, at: np.ndarray) -> np.ndarray:
        """An origination field, for each of these rows."""
        return np.asarray(self.loans[name].to_numpy(), float)[self.loan[at]]

    def holds(self, name: str) -> np.ndarray:
        return np.asarray(self.rows[name].fill_null(False).to_numpy())

    def latest(self, is_true: np.ndarray, at: np.ndarray) -> np.ndarray:
        """For each of these rows, the last row of its loan up to it where something is true; -1 if there is none."""
        candidates = np.append(-1, np.flatnonzero(is_true))
        found = candidates[np.searchsorted(candidates, at, side="right") - 1]
        return np.where(found >= self.first_row[at], found, -1)

    @cached_property
    def is_closing(self) -> np.ndarray:
        return np.asarray(self.rows["exit_code"].is_valid().to_numpy())

    def column(self, at: np.ndarray, values: np.ndarray) -> pa.Array:
        """Amounts at these rows, and null at all others."""
        filled = np.full(len(self.loan), np.nan)
        filled[at] = values
        return masked(pa.float64(), filled, ~np.isnan(filled))


def _balances(histories: Histories) -> np.ndarray:
    """The reported balances, with the scheduled one wherever it is masked. A masked zero is not a payoff."""
    balance = histories.numbers("balance")
    is_early = np.arange(len(balance)) - histories.first_row < MASKED_ROWS
    at = np.flatnonzero(is_early & ~(balance > 0))
    first_payment = month_numbers(histories.loans["first_payment_month"])[histories.loan[at]]
    balance[at] = scheduled_balance(
        histories.of_loan("balance_usd", at),
        histories.of_loan("rate_pct", at),
        histories.of_loan("term_months", at),
        paid=histories.month[at] - first_payment + 1,
    )
    return balance


def _removal_balances(histories: Histories, balance: np.ndarray, closing: np.ndarray) -> np.ndarray:
    """Field 46 or, without it, the last balance: the older pair keeps that on the closing row."""
    last_row = histories.latest(balance > 0, closing)
    last_balance = np.where(last_row >= 0, balance[last_row], np.nan)
    reported = histories.numbers("removal_balance", closing)
    return np.where(np.isnan(reported), last_balance, reported)


def _this_month_or_earlier(histories: Histories, is_new: np.ndarray) -> pa.Array:
    """Y in the month of an event and P in its loan's later months, as Freddie Mac codes them."""
    events = np.cumsum(is_new, dtype=np.int32)
    has_happened = events > (events - is_new)[histories.first_row]
    codes = masked(pa.int32(), is_new.astype(np.int32), has_happened)
    return pa.DictionaryArray.from_arrays(codes, pa.array(["P", "Y"]), safe=False)


def _starts(histories: Histories, is_flagged: np.ndarray) -> np.ndarray:
    """The rows where a flag comes on."""
    was_flagged = np.append(False, is_flagged[:-1])
    was_flagged[histories.first_rows] = False
    return np.asarray(is_flagged & ~was_flagged)


def _modification_costs(histories: Histories, balance: np.ndarray, modification: pa.Array) -> pa.Array:
    at = pc.indices_nonzero(modification.is_valid()).to_numpy().astype(np.intp)
    monthly = losses.modification_cost(
        histories.of_loan("rate_pct", at),
        histories.numbers("rate", at),
        balance[at],
        histories.numbers("non_interest_balance", at),
    )
    so_far = pd.Series(np.nan_to_num(monthly)).groupby(histories.loan[at]).cumsum()
    return histories.column(at, so_far.round(2).to_numpy())


def _sales(histories: Histories, sold: np.ndarray, removal_balance: np.ndarray) -> pd.DataFrame:
    """What `losses.net_losses` needs, for these closing rows."""
    rows = histories.rows.select([*COSTS, *PROCEEDS, "principal_forgiven", "last_paid_month", "disposition_month"])
    rows = rows.take(sold)
    sales = {name: rows[name].to_numpy() for name in [*COSTS, *PROCEEDS, "principal_forgiven"]}
    sales["removal_balance"] = removal_balance

    rate = histories.numbers("rate")
    rated = histories.latest(~np.isnan(rate), sold)
    sales["last_rate"] = np.where(rated >= 0, rate[rated], histories.of_loan("rate_pct", sold))
    before = np.maximum(sold - 1, 0)
    has_row_before = sold > histories.first_row[sold]
    sales["non_interest_balance"] = np.where(has_row_before, histories.numbers("non_interest_balance", before), 0)
    unpaid = month_numbers(rows["disposition_month"]) - month_numbers(rows["last_paid_month"])
    sales["months_unpaid"] = np.where(rows["last_paid_month"].is_valid().to_numpy(), unpaid, 0)
    return pd.DataFrame(sales)


def to_shared(histories: Histories) -> pa.Table:
    """The rows of `fannie_performance`, one for each row of the file."""
    rows = histories.rows
    columns = {name: rows[name] for name in (*AS_REPORTED, "last_paid_month")}
    columns["vintage"] = histories.loans["vintage"].to_numpy()[histories.loan]
    columns["rate_pct"] = rows["rate"]
    columns["deferred_balance_usd"] = rows["non_interest_balance"]
    columns["is_reo"] = pa.repeat(False, len(rows))  # A history ends at foreclosure.

    closing = np.flatnonzero(histories.is_closing)
    balance = _balances(histories)
    removal_balance = _removal_balances(histories, balance, closing)
    balance[closing] = 0
    columns["balance_usd"] = masked(pa.float64(), balance, ~np.isnan(balance))
    columns["removal_balance_usd"] = histories.column(closing, removal_balance)

    columns["modification"] = _this_month_or_earlier(histories, _starts(histories, histories.holds("is_modified")))
    columns["deferral"] = _this_month_or_earlier(histories, _starts(histories, histories.holds("is_deferred")))
    columns["modification_cost_usd"] = _modification_costs(histories, balance, columns["modification"])

    # Without a disposition date the loss is unknown, not zero.
    is_credit_exit = pc.is_in(rows["exit_code"].take(closing).cast(pa.string()), pa.array(CREDIT_EXITS))
    is_sold = pc.and_(is_credit_exit, rows["disposition_month"].take(closing).is_valid()).to_numpy()
    sold = closing[is_sold]
    for name, values in losses.net_losses(_sales(histories, sold, removal_balance[is_sold])).items():
        columns[str(name)] = histories.column(sold, values.to_numpy())

    # The sale is written back on to the row of the foreclosure. Its month says from when the loss could be known.
    is_sale = np.zeros(len(rows), bool)
    is_sale[sold] = True
    columns["exit_month"] = pc.if_else(is_sale, rows["disposition_month"], rows["exit_month"])

    schema = TABLES.performance.arrow
    return pa.table({f.name: columns[f.name] if f.name in columns else pa.nulls(len(rows), f.type) for f in schema})
