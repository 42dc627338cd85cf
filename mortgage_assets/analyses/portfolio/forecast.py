"""A Markov forecast of one vintage's states, balances, cash flow and losses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mortgage_assets.analyses.portfolio.tables import FORECASTS, OPEN_STATES, STATES

OPEN = len(OPEN_STATES)
WINDOW_MONTHS = 12
BACKTEST_MONTHS = 12
FORECAST_MONTHS = 24


class Moves(NamedTuple):
    """Sums over the moves, each indexed by [month, state before, state after]."""

    loans: np.ndarray
    balance: np.ndarray
    next_balance: np.ndarray
    cash: np.ndarray
    loss: np.ndarray


class Month(NamedTuple):
    """The book at the end of a month, by state, and the month's flows."""

    loans: np.ndarray
    balances: np.ndarray
    cash: float
    loss: float

    def by_measure(self) -> dict[tuple[str, str], float]:
        values = {("loans", state): self.loans[i] for i, state in enumerate(STATES)}
        values |= {("balance_usd", state): self.balances[i] for i, state in enumerate(OPEN_STATES)}
        return values | {("cash_flow_usd", "all"): self.cash, ("loss_usd", "all"): self.loss}


def _as_arrays(moves: pd.DataFrame, month: np.ndarray) -> Moves:
    states = pd.Index(STATES)
    cells = month, states.get_indexer(moves["from_state"]), states.get_indexer(moves["to_state"])

    def total(values: pd.Series) -> np.ndarray:
        sums = np.zeros((month.max() + 1, OPEN, len(STATES)))
        np.add.at(sums, cells, values.to_numpy())
        return sums

    cash = moves["interest_usd"] + moves["balance_usd"] - moves["next_balance_usd"] - moves["loss_usd"]
    return Moves(
        loans=total(moves["loans"]),
        balance=total(moves["balance_usd"]),
        next_balance=total(moves["next_balance_usd"]),
        cash=total(cash),
        loss=total(moves["loss_usd"]),
    )


def _actual(moves: Moves, month: int) -> Month:
    return Month(
        loans=moves.loans[month].sum(axis=0),
        balances=moves.next_balance[month].sum(axis=0),
        cash=moves.cash[month].sum(),
        loss=moves.loss[month].sum(),
    )


def _roll_forward(moves: Moves, origin: int, months: int) -> Iterator[Month]:
    """The months after `origin`, at the transition rates of the window that ends with it."""
    window = Moves(*(sums[origin + 1 - WINDOW_MONTHS : origin + 1].sum(axis=0) for sums in moves))
    loans_at_risk = window.loans.sum(axis=1, keepdims=True)
    # A state in which the window saw no loan keeps its loans.
    stay = np.where(loans_at_risk == 0, np.eye(OPEN, len(STATES)), 0)
    probabilities = window.loans / loans_at_risk.clip(1) + stay
    balance_at_risk = window.balance.sum(axis=1).clip(1)

    book = _actual(moves, origin)
    for _ in range(months):
        share_of_window = book.balances[:OPEN] / balance_at_risk
        book = Month(
            loans=book.loans[:OPEN] @ probabilities,
            balances=share_of_window @ window.next_balance + book.balances[:OPEN] @ stay,
            cash=share_of_window @ window.cash.sum(axis=1),
            loss=share_of_window @ window.loss.sum(axis=1),
        )
        yield book


def forecasts(transitions: pd.DataFrame) -> pd.DataFrame:
    """A back-test and a forecast, from one vintage's transitions.

    Cash flow is interest plus the fall in the balance, less losses.
    """
    calendar = transitions["month"].to_numpy().astype("datetime64[M]")
    first = calendar.min()
    moves = _as_arrays(transitions, (calendar - first).astype(int))
    last = len(moves.loans) - 1
    rows = []
    for kind, origin, length in (
        ("backtest", last - BACKTEST_MONTHS, BACKTEST_MONTHS),
        ("forecast", last, FORECAST_MONTHS),
    ):
        if origin + 1 < WINDOW_MONTHS:
            continue
        for month, book in enumerate(_roll_forward(moves, origin, length), origin + 1):
            actual = _actual(moves, month).by_measure() if month <= last else {}
            when = kind, (first + origin).item(), (first + month).item()
            for (measure, state), predicted in book.by_measure().items():
                rows.append((*when, measure, state, predicted, actual.get((measure, state), np.nan)))
    return pd.DataFrame(rows, columns=FORECASTS.names[1:])
