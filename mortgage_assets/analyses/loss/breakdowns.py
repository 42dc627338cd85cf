"""A portfolio's losses by vintage, state, credit score, current LTV and delinquency status."""

from itertools import pairwise

import duckdb
import pandas as pd

from mortgage_assets.analyses.loss.states import CURRENT, OPEN_STATES
from mortgage_assets.analyses.loss.tables import LOSS_MEASURES

FEWEST_LOANS = 10
POOLED = "Smaller segments, pooled"
POOLED_LATE = "Late or REO, pooled"
SCORE_EDGES = (620, 660, 700, 740, 780)
LTV_EDGES = (60, 80, 90, 100)


def _score_bands() -> str:
    bands = [f"WHEN credit_score < {SCORE_EDGES[0]} THEN 'Under {SCORE_EDGES[0]}'"]
    bands += [f"WHEN credit_score < {high} THEN '{low} to {high - 1}'" for low, high in pairwise(SCORE_EDGES)]
    return f"CASE {' '.join(bands)} WHEN credit_score IS NOT NULL THEN '{SCORE_EDGES[-1]} or more' END"


def _ltv_bands() -> str:
    bands = [f"WHEN current_ltv_pct <= {LTV_EDGES[0]} THEN '{LTV_EDGES[0]}% or less'"]
    bands += [f"WHEN current_ltv_pct <= {high} THEN 'Over {low}% to {high}%'" for low, high in pairwise(LTV_EDGES)]
    return f"CASE {' '.join(bands)} WHEN current_ltv_pct IS NOT NULL THEN 'Over {LTV_EDGES[-1]}%' END"


_DIMENSIONS = {
    "all": ("'All loans'", "1"),
    "vintage": ("vintage::VARCHAR", "vintage"),
    "state": ("state", "state"),
    "credit_score": (_score_bands(), "credit_score"),
    "current_ltv": (_ltv_bands(), "current_ltv_pct"),
    "status": ("status", "if(status = 'current', 0, coalesce(try_cast(regexp_extract(status, '\\d+') AS INT), 999))"),
}
"""The SQL of each dimension's segment, and of what orders its segments."""


def breakdowns(connection: duckdb.DuckDBPyConnection, loan_losses: str) -> pd.DataFrame:
    """The rows of `loss_breakdowns`, from the SQL that reads a portfolio's `loan_losses`."""
    # Decimals add up exactly, in whatever order the threads take them.
    sums = ", ".join(f"sum({name}::DECIMAL(18, 6))::DOUBLE AS {name}" for name in ("balance_usd", *LOSS_MEASURES))
    parts = []
    for dimension, (segment, order) in _DIMENSIONS.items():
        rows = connection.sql(f"""
            SELECT scenario, coalesce({segment}, 'Not provided') AS segment, count(*) AS loans, {sums}
            FROM {loan_losses} GROUP BY ALL ORDER BY scenario, min({order}) NULLS LAST""").df()
        if dimension != "all":
            rows = pool_small_segments(rows)
        parts.append(rows.assign(dimension=dimension))
    return pd.concat(parts, ignore_index=True)


def pool_small_segments(rows: pd.DataFrame) -> pd.DataFrame:
    """Pool the segments of under ten loans, with the next smallest if the pool would itself be that small."""
    sizes = rows.groupby("segment")["loans"].first().sort_values(kind="stable")
    small = sizes[sizes < FEWEST_LOANS]
    if small.empty:
        return rows
    if small.sum() < FEWEST_LOANS:
        small = sizes.iloc[: len(small) + 1]
    is_small = rows["segment"].isin(small.index)
    is_all_late = small.index.isin(OPEN_STATES[CURRENT + 1 :]).all()
    pooled = (
        rows[is_small]
        .assign(segment=POOLED_LATE if is_all_late else POOLED)
        .groupby(["scenario", "segment"], as_index=False)
        .sum()
    )
    return pd.concat([rows[~is_small], pooled]).sort_values("scenario", kind="stable")
