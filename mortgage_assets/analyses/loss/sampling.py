"""Sample monthly moves in one pass over the histories, in memory that does not grow with them.

Each kind of move, from one state to another, keeps the rows with the smallest seeded hashes, and each kept row is
weighted by the number that it stands for. So rare moves are all kept and the months that stay current are thinned.
"""

from collections.abc import Iterator

import duckdb
import numpy as np
import pandas as pd

from mortgage_assets.analyses.loss import queries, states
from mortgage_assets.analyses.loss.tables import LOSS_SAMPLE
from mortgage_assets.analyses.loss.upstream import as_of_month, each_vintage, has_simulated_histories, in_batches
from mortgage_assets.warehouse.stage import Stage

OTHER_MOVES_SHARE = 0.25
ROWS_AT_ONCE = 500_000
_KINDS = states.OPEN_COUNT * states.STATE_COUNT


class Reservoir:
    """Decides which moves are kept, and counts them all."""

    def __init__(self, current_months: int) -> None:
        self.room = np.full(_KINDS, int(current_months * OTHER_MOVES_SHARE))
        self.room[states.CURRENT * states.STATE_COUNT + states.CURRENT] = current_months
        self.seen = np.zeros(_KINDS, np.int64)
        self.highest_draw = np.full(_KINDS, np.iinfo(np.uint64).max, np.uint64)

    def admits(self, kinds: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Count some moves, and say which of them may yet be kept."""
        self.seen += np.bincount(kinds, minlength=_KINDS)
        return draws <= self.highest_draw[kinds]

    def thin(self, moves: pd.DataFrame) -> pd.DataFrame:
        """Those of the moves that there is room for. A kind that is full admits no higher draw from now on."""
        moves = moves.sort_values("draw")
        place = moves.groupby("kind").cumcount().to_numpy() + 1
        room = self.room[moves["kind"]]
        last = moves[place == room]
        self.highest_draw[last["kind"]] = np.minimum(self.highest_draw[last["kind"]], last["draw"].to_numpy())
        return moves[place <= room]

    def weights(self, kinds: pd.Series) -> np.ndarray:
        return np.maximum(self.seen / self.room, 1)[kinds]


def build(stage: Stage) -> None:
    as_of = as_of_month(stage)
    reservoir = Reservoir(stage.settings.loss.sample_months)
    kept: list[pd.DataFrame] = []
    for connection in each_vintage(stage):
        moves: list[pd.DataFrame] = []
        for part in _moves(connection, as_of, stage.seed, reservoir):
            moves.append(part)
            if sum(map(len, moves)) > 2 * ROWS_AT_ONCE:
                moves = [reservoir.thin(pd.concat(moves))]
        if moves:
            described = _with_loans(connection, reservoir.thin(pd.concat(moves)), as_of)
            kept = [reservoir.thin(pd.concat([*kept, described]))]
    with stage.writer(LOSS_SAMPLE) as write:
        for sample in kept:
            write(sample.assign(weight=reservoir.weights(sample["kind"]))[LOSS_SAMPLE.names[1:]])
    stage.facts["is_simulated"] = has_simulated_histories(stage)


def _moves(
    connection: duckdb.DuckDBPyConnection, as_of: int, seed: int, reservoir: Reservoir
) -> Iterator[pd.DataFrame]:
    """Pairs of consecutive months of one loan, which performance stores side by side."""
    query = connection.sql(f"""
        SELECT hash(loan_id) AS loan, {queries.as_number("month")} AS month_number,
            hash(xor(loan, hash(month_number + {seed * 4096}))) AS draw,
            {queries.STATUS} AS status, {queries.IS_RELIEF} AS is_relief, balance_usd, rate_pct,
            coalesce(months_left, 360) <= 1 AS is_maturing, {queries.as_number("exit_month")}::DOUBLE AS exit_number
        FROM performance WHERE month <= {queries.as_date(as_of)}""")
    last_row: list[pd.DataFrame] = []
    for batch in in_batches(query, ROWS_AT_ONCE):
        rows = pd.concat([*last_row, batch], ignore_index=True)
        last_row = [rows.iloc[-1:]]
        before = {name: column.to_numpy()[:-1] for name, column in rows.items()}
        after = {name: column.to_numpy()[1:] for name, column in rows.items()}
        is_move = (before["loan"] == after["loan"]) & (before["month_number"] + 1 == after["month_number"])
        is_move &= (before["status"] != queries.UNKNOWN) & (before["status"] < states.OPEN_COUNT)
        is_move &= (after["status"] != queries.UNKNOWN) & (before["balance_usd"] > 0)
        is_move &= ~(before["is_maturing"] & (before["status"] == states.CURRENT))  # A last payment is no prepayment.
        kinds = before["status"] * states.STATE_COUNT + after["status"]
        chosen = np.flatnonzero(is_move)
        chosen = chosen[reservoir.admits(kinds[chosen], before["draw"][chosen])]
        if len(chosen):
            yield rows.iloc[chosen].assign(
                kind=kinds[chosen],
                next_status=after["status"][chosen],
                is_relief=before["is_relief"][chosen] | after["is_relief"][chosen],
                exit_number=after["exit_number"][chosen],
            )


def _with_loans(connection: duckdb.DuckDBPyConnection, moves: pd.DataFrame, as_of: int) -> pd.DataFrame:
    """The moves with their loans' origination factors and, for a sale by the as-of month, its loss."""
    connection.register("moves", moves)
    return connection.sql(f"""
        SELECT draw, kind, status, next_status, is_relief, moves.balance_usd, {queries.AT_ORIGINATION},
            coalesce(moves.rate_pct, o.rate_pct) AS rate_pct,
            (DATE '1970-01-01' + to_months(month_number::INT))::DATE AS month,
            if(next_status = {states.LIQUIDATED} AND coalesce(exit_number, 0) <= {as_of},
                (month + to_months(greatest(1, exit_number - month_number)::INT))::DATE, NULL) AS sale_month,
            if(sale_month IS NULL, NULL, loss_usd) AS loss_usd,
            (datediff('month', o.first_payment_month, sale_month) + 1 - coalesce(last_current_at, 0))::DOUBLE
                AS months_in_default
        FROM moves JOIN originations AS o ON hash(o.loan_id) = loan LEFT JOIN outcomes USING (loan_id)""").df()
