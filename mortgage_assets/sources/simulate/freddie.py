"""Invented loans in Freddie Mac's layouts. Every seller's name starts with SIMULATED, which marks all results."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mortgage_assets.sources.freddie import layouts
from mortgage_assets.sources.simulate import loans as model
from mortgage_assets.sources.simulate.sales import COST_ITEMS, sales
from mortgage_assets.sources.simulate.writing import dollars, new_member, new_zip, pick, write_lines

CUTOFF = 2026 * 12 + 5
LOANS_AT_ONCE = 8_000


def write_vintage(
    folder: Path,
    vintage: int,
    loans: int,
    seed: int = 0,
    release: int = 47,
    is_full: bool = False,
    cutoff: int = CUTOFF,
) -> Path:
    """sample_YYYY.zip, or historical_data_YYYY.zip with a zip for each quarter inside."""
    path = folder / (f"historical_data_{vintage}.zip" if is_full else f"sample_{vintage}.zip")
    quarters = [quarter for quarter in (1, 2, 3, 4) if vintage * 12 + quarter * 3 <= cutoff and loans >= quarter]
    sizes = {quarter: (loans + len(quarters) - quarter) // len(quarters) for quarter in quarters}
    with new_zip(path) as archive:
        if not is_full:
            names = f"sample_orig_{vintage}.txt", f"sample_{'perf' if release >= 47 else 'svcg'}_{vintage}.txt"
            _write_pair(archive, names, _batches(vintage, sizes, seed, cutoff), release)
            return path
        stems = ("orig", "perf") if release >= 47 else ("historical_data", "historical_data_time")
        for quarter, size in sizes.items():
            names = f"{stems[0]}_{vintage}Q{quarter}.txt", f"{stems[1]}_{vintage}Q{quarter}.txt"
            with (
                new_member(archive, f"historical_data_{vintage}Q{quarter}.zip") as member,
                zipfile.ZipFile(member, "w") as inner,
            ):
                _write_pair(inner, names, _batches(vintage, {quarter: size}, seed, cutoff), release)
    return path


def _batches(vintage: int, sizes: dict[int, int], seed: int, cutoff: int) -> Iterator[tuple[Any, ...]]:
    for quarter, size in sizes.items():
        for start in range(0, size, LOANS_AT_ONCE):
            rng = np.random.default_rng([seed, vintage, quarter, start])
            loans = model.originate(rng, vintage, quarter, min(LOANS_AT_ONCE, size - start))
            loans["id"] = [f"F{vintage % 100:02d}Q{quarter}{start + n + 1:07d}" for n in range(len(loans))]
            yield rng, loans, model.perform(rng, loans, cutoff)


def _write_pair(archive: zipfile.ZipFile, names: tuple[str, str], batches: Iterator[Any], release: int) -> None:
    originations = io.BytesIO()
    with new_member(archive, names[1]) as performance:
        for rng, loans, rows in batches:
            _write_originations(originations, loans, release)
            _write_performance(performance, rng, loans, rows, release)
    with new_member(archive, names[0]) as member:
        member.write(originations.getbuffer())


def _yyyymm(months: Any) -> Any:
    return months // 12 * 100 + months % 12 + 1


def _write_originations(out: IO[bytes], loans: pd.DataFrame, release: int) -> None:
    is_new = release >= 47
    ltv = loans["ltv"]
    place = np.arange(len(loans))
    no = "N" if is_new else ""
    columns = {
        "credit_score": np.where(place % 997 == 996, 9999, loans["score"]),
        "first_payment_month": _yyyymm(loans["first"]),
        "is_first_time_buyer": pick("NY", (loans["purpose"] == 0) & (place % 3 == 0)),
        "maturity_month": _yyyymm(loans["first"] + loans["term"] - 1),
        "msa": 10000 + loans["state"] * 500,
        "insurance_pct": pick(["0" if is_new else "000", "12", "25", "30"], np.digitize(ltv, [81, 86, 91])),
        "units": loans["units"] + 1,
        "occupancy": pick("PIS", loans["occupancy"]),
        "cltv_pct": loans["cltv"],
        "dti_pct": np.where(loans["is_relief"] | (place % 89 == 88), 999, loans["dti"]),
        "balance_usd": loans["balance"],
        "ltv_pct": ltv,
        "rate_pct": loans["rate"],
        "channel": pick("RBC" if loans["first"].iloc[0] >= 2008 * 12 + 2 else "RTT", loans["channel"]),
        "has_prepayment_penalty": "N",
        "amortisation": "FRM",
        "state": pick(model.STATES, loans["state"]),
        "property_type": pick(["SF", "PU", "CO", "MH", "CP"], loans["property"]),
        "postal_prefix": pick([f"{10 + 19 * s:03d}{'' if is_new else '00'}" for s in range(51)], loans["state"]),
        "loan_id": loans["id"],
        "purpose": pick("PCN", loans["purpose"]),
        "term_months": loans["term"],
        "borrowers": pick(["1", "2"] if is_new else ["01", "02"], loans["borrowers"]),
        "seller": pick([f"SIMULATED LENDER {n}, LLC" for n in range(1, 8)], place % 7),
        "servicer": "Other servicers",
        "is_super_conforming": no,
        "programme": "" if is_new else "9",
        "is_relief_refinance": pick([no, "Y"], loans["is_relief"]),
        "valuation_method": "2" if loans["first"].iloc[0] > 2017 * 12 + 1 else "7" if is_new else "9",
        "is_interest_only": "N",
        "insurance_cancelled": "7",
        "vantage_score": "9999",
    }
    names = layouts.ORIGINATIONS_FROM_47 if is_new else layouts.ORIGINATIONS_TO_46[: 32 if release >= 35 else 31]
    write_lines(out, names, columns, "|")


def _write_performance(
    out: IO[bytes], rng: np.random.Generator, loans: pd.DataFrame, rows: dict[str, np.ndarray], release: int
) -> None:
    is_new = release >= 47
    loan = rows["loan"]
    month = rows["month"]
    is_open = rows["exit"] == 0
    removal = rows["balance"]
    rounded_at_first = np.where(rows["age"] <= 6, removal.round(-3), removal)
    balance = dollars(np.where(is_open, rounded_at_first, 0))
    sale = sales(rng, loans, rows)
    no_loss = ~sale.is_sale
    sign = 1 if is_new else -1  # Of losses and expenses. Recoveries have the other.
    modification = np.select([rows["modified_in"] == month, rows["modified_in"] > 0], [2, 1], 0)
    statuses = ["RA", *(f"{min(n, 99):02d}" if is_new else str(n) for n in range(400))]
    age = np.where(rows["modified_in"] > 0, month - rows["modified_in"], rows["age"])
    columns = {
        "loan_id": pa.array(loans["id"]).take(loan),
        "month": _yyyymm(month),
        "balance_usd": balance,
        "months_late": pick(statuses, rows["late"] + 1),
        "age_months": pick([str(n) if is_new else f"{n:03d}" for n in range(500)], age),
        "months_left": loans["term"].to_numpy()[loan] - rows["age"],
        "modification": pick(["", "P", "Y"], modification),
        "exit_code": pick(["", *(f"{n:02d}" for n in range(1, 97))], rows["exit"]),
        "exit_month": pa.array(_yyyymm(month), mask=is_open),
        "rate_pct": pick([f"{n / 8:.3f}" for n in range(160)], loans["rate"].to_numpy()[loan] * 8),
        "deferred_balance_usd": "0.00",
        "insurance_recovery_usd": dollars(-sign * sale.insurance, no_loss),
        "sale_proceeds_usd": dollars(-sign * sale.proceeds, no_loss),
        "other_recovery_usd": dollars(np.zeros(len(loan)), no_loss),
        "expenses_usd": dollars(sign * COST_ITEMS * sale.cost_item, no_loss),
        **dict.fromkeys(["legal", "upkeep", "taxes", "miscellaneous"], dollars(sign * sale.cost_item, no_loss)),
        "loss_usd": dollars(sign * sale.loss, no_loss),
        "deferral": pick(["", "C" if is_new else "Y"], rows["is_deferred"]),
        "estimated_ltv_pct": "999",
        "removal_balance_usd": dollars(removal, is_open),
        "accrued_interest_usd": dollars(sale.interest, no_loss),
        "assistance": pick(["", "F"], rows["is_forborne"]),
        "interest_bearing_balance": balance,
        "insurance_cancelled": "7",
        "servicer": "OTHER",
    }
    write_lines(out, layouts.PERFORMANCE[: 35 if is_new else 32], columns, "|")
