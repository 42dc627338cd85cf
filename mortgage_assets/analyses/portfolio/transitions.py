"""Count the moves between states in one pass over a vintage's performance, which is stored in loan and month order."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mortgage_assets.analyses.portfolio.forecast import forecasts
from mortgage_assets.analyses.portfolio.tables import EXIT_STATES, FORECASTS, OPEN_STATES, TRANSITIONS
from mortgage_assets.errors import Skip
from mortgage_assets.sources.freddie.layouts import id_bytes
from mortgage_assets.sources.freddie.tables import CREDIT_EXITS, FREDDIE_ORIGINATIONS, FREDDIE_PERFORMANCE
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.stage import Stage

STATES = np.array([*OPEN_STATES, *EXIT_STATES])
REO, PREPAID, UNKNOWN = OPEN_STATES.index("reo"), len(OPEN_STATES), -1
COLUMNS = ["loan_id", "month", "months_late", "is_reo", "exit_code", "balance_usd", "rate_pct", "loss_usd"]
SUMS = ["loans", "balance_usd", "next_balance_usd", "interest_usd", "loss_usd"]
GROUPS_AT_ONCE = 16
Rows = dict[str, np.ndarray]


def _month_number(dates: pa.ChunkedArray) -> np.ndarray:
    """Months since 1970, from the first day of each."""
    return (dates.cast(pa.int32()).to_numpy() * 16 + 240) // 487


def _decode(table: pa.Table, loans: np.ndarray, first_months: np.ndarray) -> Rows:
    ids, exits = table["loan_id"].combine_chunks(), table["exit_code"].combine_chunks()
    loan = np.searchsorted(loans, id_bytes(ids.dictionary)).astype(np.int32)[ids.indices.to_numpy()]
    late = table["months_late"].fill_null(UNKNOWN).to_numpy()
    state = np.where(table["is_reo"].to_numpy(), REO, np.minimum(late, 7))
    ends = [
        PREPAID + (0 if code == "01" else 1 if code in CREDIT_EXITS else 2) for code in exits.dictionary.to_pylist()
    ]
    state[pc.indices_nonzero(exits.is_valid()).to_numpy()] = np.array(ends, int)[exits.indices.drop_null().to_numpy()]
    amounts = {name: table[name].fill_null(0).to_numpy() for name in COLUMNS[-3:]}
    month = _month_number(table["month"])
    return {
        "loan": loan,
        "month": month,
        "age": (month - first_months[loan]).clip(0) // 12,
        "late": late,
        "state": state,
    } | amounts


def _count(rows: Rows) -> pd.DataFrame:
    old, new = ({name: column[part] for name, column in rows.items()} for part in (slice(-1), slice(1, None)))
    is_pair = (old["loan"] == new["loan"]) & (old["month"] + 1 == new["month"]) & (new["state"] != UNKNOWN)
    is_pair &= (old["state"] != UNKNOWN) & (old["state"] < PREPAID)
    cell = np.where(is_pair, ((new["month"] * 64 + new["age"]) * 16 + old["state"]) * 16 + new["state"], -1)
    index, cells = pd.factorize(cell)
    instalments = (old["late"] + 1 - new["late"]).clip(0) * (
        (old["state"] < REO) & ((new["state"] < REO) | (new["state"] == PREPAID))
    )
    interest = old["balance_usd"] * old["rate_pct"] * instalments / 1200
    weights = (None, old["balance_usd"], new["balance_usd"], interest, new["loss_usd"])
    return pd.DataFrame({name: np.bincount(index, w, len(cells)) for name, w in zip(SUMS, weights, strict=True)}, cells)


def _count_groups(path: Path, loans: np.ndarray, first_months: np.ndarray, start: int) -> pd.DataFrame:
    """The moves that end in some row groups. The group before them is read for its last row."""
    with pq.ParquetFile(path, read_dictionary=["loan_id", "exit_code"]) as file:
        counts, last = [], None
        for group in range(max(0, start - 1), min(start + GROUPS_AT_ONCE, file.num_row_groups)):
            rows = _decode(file.read_row_group(group, COLUMNS, use_threads=False), loans, first_months)
            if group >= start:
                counts.append(_count({k: np.concatenate([last[k], v]) for k, v in rows.items()} if last else rows))
            last = {name: column[-1:] for name, column in rows.items()}
    return pd.concat(counts).groupby(level=0).sum()


def build(stage: Stage) -> None:
    if not (paths := stage.inputs.paths(FREDDIE_PERFORMANCE, stage.key)):
        raise Skip("its performance file is not loaded")
    path = paths[0]
    known = pq.ParquetFile(stage.inputs.paths(FREDDIE_ORIGINATIONS, stage.key)[0]).read(
        ["loan_id", "first_payment_month"]
    )
    count = partial(_count_groups, path, id_bytes(known[0].combine_chunks()), _month_number(known[1]))
    with ThreadPoolExecutor(machine.threads()) as pool:
        parts = pool.map(count, range(0, pq.read_metadata(path).num_row_groups, GROUPS_AT_ONCE))
        moves = pd.concat(parts).groupby(level=0).sum().drop(-1, errors="ignore")
    if moves.empty:
        raise Skip("no loan has two consecutive months yet")
    month, age, before, after = np.unravel_index(moves.index, (2048, 64, 16, 16))
    months = month.astype("datetime64[M]").astype("datetime64[s]")
    moves = moves.assign(month=months, age_years=age, from_state=STATES[before], to_state=STATES[after])
    stage.write(TRANSITIONS, moves)
    stage.write(FORECASTS, forecasts(moves))
