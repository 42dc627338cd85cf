"""A Markov forecast of one vintage's states, balances, cash flow and losses."""

from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.portfolio.tables import EXIT_STATES, OPEN_STATES

STATES, OPEN = [*OPEN_STATES, *EXIT_STATES], len(OPEN_STATES)
WINDOW_MONTHS, BACKTEST_MONTHS, FORECAST_MONTHS = 12, 12, 24


def _quantities(loans: np.ndarray, balances: np.ndarray, cash: float, loss: float) -> dict[tuple[str, str], float]:
    by_state = {("loans", state): loans[i] for i, state in enumerate(STATES)}
    by_state |= {("balance_usd", state): balances[i] for i, state in enumerate(OPEN_STATES)}
    return by_state | {("cash_flow_usd", "all"): cash, ("loss_usd", "all"): loss}


def forecasts(moves: pd.DataFrame) -> list[dict[str, Any]]:
    """Cash flow is interest plus the fall in the balance, less losses."""
    months = moves["month"].to_numpy().astype("datetime64[M]")
    time, last = (months - months.min()).astype(int), int((months.max() - months.min()).astype(int))
    cash = moves["interest_usd"] + moves["balance_usd"] - moves["next_balance_usd"] - moves["loss_usd"]
    cells = time, *(pd.Index(STATES).get_indexer(moves[side]) for side in ("from_state", "to_state"))
    sums = np.zeros((5, last + 1, OPEN, len(STATES)))
    for total, values in zip(
        sums, (moves["loans"], moves["balance_usd"], moves["next_balance_usd"], cash, moves["loss_usd"]), strict=True
    ):
        np.add.at(total, cells, values.to_numpy())
    rows = []
    for kind, origin, length in (
        ("backtest", last - BACKTEST_MONTHS, BACKTEST_MONTHS),
        ("forecast", last, FORECAST_MONTHS),
    ):
        if origin + 1 < WINDOW_MONTHS:
            continue
        counted, opening, carried, paid, lost = sums[:, origin + 1 - WINDOW_MONTHS : origin + 1].sum(axis=1)
        # A state that the window never saw left stays as it is.
        stay = np.eye(OPEN, len(STATES)) * (counted.sum(axis=1) == 0)[:, None]
        by_count = counted / counted.sum(axis=1, keepdims=True).clip(1) + stay
        at_risk = opening.sum(axis=1).clip(1)
        loans, balances = sums[0, origin].sum(axis=0), sums[2, origin].sum(axis=0)
        for ahead in range(origin + 1, origin + length + 1):
            share = balances[:OPEN] / at_risk
            loans, balances = loans[:OPEN] @ by_count, share @ carried + balances[:OPEN] @ stay
            actual = {}
            if ahead <= last:
                seen = sums[:, ahead].sum(axis=1)
                actual = _quantities(seen[0], seen[2], seen[3].sum(), seen[4].sum())
            when = {"kind": kind, "origin": (months.min() + origin).item(), "month": (months.min() + ahead).item()}
            for key, value in _quantities(loans, balances, share @ paid.sum(axis=1), share @ lost.sum(axis=1)).items():
                rows.append(
                    when | {"measure": key[0], "state": key[1], "predicted": value, "actual": actual.get(key, np.nan)}
                )
    return rows
