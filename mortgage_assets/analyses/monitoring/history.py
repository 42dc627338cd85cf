"""From the files that a version has monitored to one row for each loan, however often and in whatever form it came."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mortgage_assets.analyses.monitoring import register
from mortgage_assets.errors import MortgageError
from mortgage_assets.warehouse.home import Home

ABOUT = b"monitored"
"""The key of a delivery's description in its file's metadata."""
NEW = -1
SAME_INPUTS_SHARE = 0.5
"""Ids that two undated files share name the same loans if this share of them have the same inputs too. Otherwise
each file numbers its own rows."""


@dataclass
class Delivery:
    """One file's rows."""

    file: str
    sequence: int
    """Its place among the study's files. A later one corrects an earlier one."""
    adds_loans: bool
    """False if it only brings outcomes for loans that are known."""
    rows: pd.DataFrame


def _about(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(pq.read_schema(path).metadata[ABOUT]))
    except pa.ArrowInvalid:
        raise MortgageError(f"{path} is damaged. Restore it, or delete it and monitor its file again.") from None


def _entries(home: Home, study: str, version: str = "*") -> list[Path]:
    suffixes = (register.MONITORED, register.OUTCOMES)
    return [path for suffix in suffixes for path in register.entries(home, study, suffix, version)]


def last_sequence(home: Home, study: str) -> int:
    return max((_about(path)["sequence"] for path in _entries(home, study)), default=0)


def versions_with_files(home: Home, study: str) -> list[str]:
    return sorted({path.name.partition(".")[0] for path in register.entries(home, study, register.MONITORED)})


def loans_of(home: Home, study: str, version: str) -> pd.DataFrame:
    """Every loan that a version has monitored from files, with its period and its latest known outcome."""
    deliveries = [Delivery(**_about(path), rows=pd.read_parquet(path)) for path in _entries(home, study, version)]
    return combine(sorted(deliveries, key=lambda delivery: delivery.sequence))


def combine(deliveries: list[Delivery]) -> pd.DataFrame:
    loans = pd.DataFrame()
    for delivery in deliveries:
        rows = _with_ids(delivery.rows)
        places = _places(loans, rows, delivery.file)
        is_known = places != NEW
        for name in rows.columns.drop("period") if delivery.adds_loans else ["is_bad"]:
            is_given = is_known & rows[name].notna().to_numpy()  # A blank takes back nothing that is known.
            if is_given.any():
                if name not in loans:
                    loans[name] = pd.Series(None, loans.index, rows[name].dtype)
                loans.loc[places[is_given], name] = rows[name].array[is_given]
        if delivery.adds_loans and not is_known.all():
            added = rows[~is_known].assign(is_dated=rows["period"].notna().all())
            added = added.fillna({"period": _unused_name(Path(delivery.file).stem, loans)})
            loans = pd.concat([loans, added], ignore_index=True)
    return loans


def count_known(loans: pd.DataFrame, delivery: Delivery) -> int:
    """How many of a file's rows are loans that were monitored before."""
    return int((_places(loans, _with_ids(delivery.rows), delivery.file) != NEW).sum())


def _with_ids(rows: pd.DataFrame) -> pd.DataFrame:
    """Without ids, rows are the same loans only if a whole period comes again with the same inputs, in any order."""
    if rows["row_id"].notna().all():
        return rows
    period = rows["period"].fillna("")
    whole = (rows["fingerprint"] % 2**32).groupby(period).transform("sum")
    repeat = rows.groupby([period, "fingerprint"]).cumcount()
    return rows.assign(
        row_id=whole.astype("str") + ":" + rows["fingerprint"].astype("str") + ":" + repeat.astype("str")
    )


def _places(loans: pd.DataFrame, rows: pd.DataFrame, file: str) -> np.ndarray:
    """Each row's position among the loans, or NEW."""
    if loans.empty:
        return np.full(len(rows), NEW)
    if rows["period"].notna().all():
        places = _look_up(loans, rows, ["row_id", "period"])
        if (places != NEW).any():
            return places
        # The loans may have come first in a file without periods.
        return _look_up(
            loans[~loans["is_dated"]], rows, ["row_id", "fingerprint"] if "fingerprint" in rows else ["row_id"]
        )
    by_id = _look_up(loans, rows, ["row_id"])
    if "fingerprint" not in rows:
        if loans["row_id"][loans["row_id"].duplicated()].isin(rows["row_id"]).any():
            raise MortgageError(f"The ids in {file} were used in several periods. Say which it is for, with --period.")
        return by_id
    exact = _look_up(loans, rows, ["row_id", "fingerprint"])
    if (exact != NEW).sum() <= SAME_INPUTS_SHARE * (by_id != NEW).sum():
        return np.full(len(rows), NEW)
    return np.where(exact != NEW, exact, by_id)


def _look_up(loans: pd.DataFrame, rows: pd.DataFrame, keys: list[str]) -> np.ndarray:
    latest = loans[keys].drop_duplicates(keep="last").rename_axis("place").reset_index()
    return rows[keys].merge(latest, how="left")["place"].fillna(NEW).to_numpy(int)


def _unused_name(stem: str, loans: pd.DataFrame) -> str:
    """Each month's file may have the same name."""
    taken = set() if loans.empty else set(loans["period"].unique())
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem} ({number})"
    return name
