"""Count the moves between states in one pass over a vintage's performance, which is stored by loan and month."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mortgage_assets.analyses.portfolio.forecast import forecasts
from mortgage_assets.analyses.portfolio.tables import STATES, portfolio_tables
from mortgage_assets.errors import Skip
from mortgage_assets.loans.agency import agency_of
from mortgage_assets.loans.histories import RowGroup, connect_loans, performance_row_groups
from mortgage_assets.loans.months import month_numbers
from mortgage_assets.loans.schemas import CREDIT_EXITS, PREPAID_EXIT
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.stage import Stage

UNKNOWN = -1
LATEST = STATES.index("7+")
REO = STATES.index("reo")
PREPAID = STATES.index("prepaid")
CHARGED_OFF = STATES.index("charged_off")
REMOVED = STATES.index("removed")
CELL_SHAPE = (2048, 64, 16, 16)
"""A move is numbered by its month since 1970, the loan's age in years, the state before and the state after."""
NO_MOVE = -1
COLUMNS = ["loan_id", "month", "months_late", "is_reo", "exit_code", "balance_usd", "rate_pct", "loss_usd"]
GROUPS_AT_ONCE = 16


class Loans(NamedTuple):
    ids: pd.Index
    first_payment_month: np.ndarray


class Rows(NamedTuple):
    """Performance rows as arrays."""

    loan: np.ndarray
    month: np.ndarray
    age_years: np.ndarray
    months_late: np.ndarray
    state: np.ndarray
    balance: np.ndarray
    rate: np.ndarray
    loss: np.ndarray

    def part(self, rows: slice) -> "Rows":
        return Rows(*(column[rows] for column in self))


def _exit_state(code: str) -> int:
    if code == PREPAID_EXIT:
        return PREPAID
    return CHARGED_OFF if code in CREDIT_EXITS else REMOVED


def _read(group: RowGroup, loans: Loans) -> Rows:
    with pq.ParquetFile(group.path, read_dictionary=["loan_id", "exit_code"]) as file:
        table = file.read_row_group(group.number, COLUMNS, use_threads=False)
    ids = table["loan_id"].combine_chunks()
    loan = loans.ids.get_indexer(ids.dictionary.to_numpy(zero_copy_only=False))[ids.indices.to_numpy()]
    month = month_numbers(table["month"])

    months_late = table["months_late"].fill_null(UNKNOWN).to_numpy()
    state = np.where(table["is_reo"].to_numpy(), REO, np.minimum(months_late, LATEST))
    exits = table["exit_code"].combine_chunks()
    exit_states = np.array([_exit_state(code) for code in exits.dictionary.to_pylist()], int)
    state[exits.is_valid().to_numpy(zero_copy_only=False)] = exit_states[exits.indices.drop_null().to_numpy()]

    return Rows(
        loan=loan,
        month=month,
        age_years=(month - loans.first_payment_month[loan]).clip(0) // 12,
        months_late=months_late,
        state=state,
        balance=table["balance_usd"].fill_null(0).to_numpy(),
        rate=table["rate_pct"].fill_null(0).to_numpy(),
        loss=table["loss_usd"].fill_null(0).to_numpy(),
    )


def _count(before: Rows, after: Rows) -> pd.DataFrame:
    """Sums by cell, over the pairs of rows that are consecutive months of one loan with known states."""
    is_move = (before.loan == after.loan) & (before.month + 1 == after.month)
    is_move &= (before.state != UNKNOWN) & (before.state < PREPAID) & (after.state != UNKNOWN)
    _, ages, states, _ = CELL_SHAPE
    cell = ((after.month * ages + after.age_years) * states + before.state) * states + after.state
    places, cells = pd.factorize(np.where(is_move, cell, NO_MOVE))

    # A loan that stays as late as it was has paid one installment, and one that catches up has paid more.
    is_paying = (before.state < REO) & ((after.state < REO) | (after.state == PREPAID))
    installments = np.where(is_paying, (before.months_late + 1 - after.months_late).clip(0), 0)
    amounts = {
        "loans": None,
        "balance_usd": before.balance,
        "next_balance_usd": after.balance,
        "interest_usd": before.balance * before.rate * installments / 1200,
        "loss_usd": after.loss,
    }
    return pd.DataFrame({name: np.bincount(places, values, len(cells)) for name, values in amounts.items()}, cells)


def _count_groups(groups: list[RowGroup], loans: Loans, start: int) -> pd.DataFrame:
    """The moves that end in some row groups. The group before them is read for its last row."""
    previous = _read(groups[start - 1], loans) if start else None
    counts = []
    for group in groups[start : start + GROUPS_AT_ONCE]:
        rows = _read(group, loans)
        if previous is not None:
            counts.append(_count(previous.part(slice(-1, None)), rows.part(slice(1))))
        counts.append(_count(rows.part(slice(-1)), rows.part(slice(1, None))))
        previous = rows
    return pd.concat(counts).groupby(level=0).sum()


def build(stage: Stage) -> None:
    """Write one vintage's transitions and its Markov forecast."""
    agency = agency_of(stage.step.family)
    groups = list(performance_row_groups(stage.inputs, agency, stage.key))
    if not groups:
        raise Skip("its performance file is not loaded")
    with connect_loans(stage.inputs, agency, stage.key, "originations") as connection:
        known: pa.Table = connection.sql("SELECT loan_id, first_payment_month FROM originations").to_arrow_table()
    loans = Loans(pd.Index(known["loan_id"].to_numpy(), dtype=object), month_numbers(known["first_payment_month"]))
    loans.ids.get_indexer(loans.ids[:1])  # Builds the index's hash table, which the threads then only read.

    with ThreadPoolExecutor(machine.threads()) as pool:
        parts = pool.map(partial(_count_groups, groups, loans), range(0, len(groups), GROUPS_AT_ONCE))
        moves = pd.concat(parts).groupby(level=0).sum().drop(NO_MOVE, errors="ignore")
    if moves.empty:
        raise Skip("no loan has two consecutive months yet")

    month, age_years, from_state, to_state = np.unravel_index(moves.index, CELL_SHAPE)
    moves = moves.assign(
        month=month.astype("datetime64[M]").astype("datetime64[s]"),
        age_years=age_years,
        from_state=np.array(STATES)[from_state],
        to_state=np.array(STATES)[to_state],
    )
    tables = portfolio_tables(agency.prefix)
    stage.write(tables.transitions, moves)
    stage.write(tables.forecasts, forecasts(moves))
