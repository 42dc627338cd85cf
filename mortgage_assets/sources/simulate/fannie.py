"""Invented loans in Fannie Mae's layouts. Every seller's name starts with SIMULATED, which marks all results."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from mortgage_assets.sources.fannie import layouts
from mortgage_assets.sources.fannie.performance import MASKED_ROWS
from mortgage_assets.sources.simulate import loans as model
from mortgage_assets.sources.simulate.freddie import CUTOFF, LOANS_AT_ONCE
from mortgage_assets.sources.simulate.sales import COST_ITEMS, MONTHS_UNPAID, sales
from mortgage_assets.sources.simulate.writing import dollars, new_member, new_zip, pick, write_lines

PAIR = "pair"
SHARE_BY_QUARTERS_EARLIER = {0: 0.55, 1: 0.44, 4: 0.01}
"""When a quarter's acquisitions were originated."""
RELIEF_FROM = 2020 * 12 + 3
LOWEST_SCORE_FROM = 2025 * 12 + 11
BORROWER_SCORE_UNTIL = 2026 * 12 + 1
FIRST_YEAR = 1990
Rows = dict[str, np.ndarray]


class Batch(NamedTuple):
    loans: pd.DataFrame
    rows: Rows


def write_quarter(
    folder: Path, year: int, quarter: int, loans: int, seed: int = 0, layout: str = "113", cutoff: int = CUTOFF
) -> Path:
    """YYYYQn.zip, with about this many loans.

    Args:
        folder: Where to write it.
        year: The year of acquisition.
        quarter: Its quarter.
        loans: Loans to originate. Relief refinances, and loans that closed before acquisition, are left out.
        seed: The same seed gives the same loans in every layout.
        layout: The single file's number of fields, or `pair` for the older acquisition and performance files.
        cutoff: The last month, counted from January of year 0.
    """
    name = f"{year}Q{quarter}"
    path = folder / f"{name}.zip"
    batches = _batches(year * 4 + quarter - 1, loans, seed, cutoff)
    with new_zip(path) as archive:
        if layout != PAIR:
            with new_member(archive, f"{name}.csv") as member:
                for batch in batches:
                    write_lines(member, layouts.SINGLE[: int(layout)], _single_file(batch, int(layout)), "|")
            return path
        acquisitions = io.BytesIO()
        with new_member(archive, f"Performance_{name}.txt") as member:
            for batch in batches:
                write_lines(acquisitions, layouts.ACQUISITION, _originations(batch.loans, is_pair=True), "|")
                write_lines(member, layouts.PERFORMANCE, _performance(batch, is_pair=True), "|")
        with new_member(archive, f"Acquisition_{name}.txt") as member:
            member.write(acquisitions.getbuffer())
    return path


def _batches(quarter: int, size: int, seed: int, cutoff: int) -> Iterator[Batch]:
    """Loans that were acquired in a quarter, which is counted from the start of year 0."""
    first_month = quarter * 3
    for start in range(0, size, LOANS_AT_ONCE):
        rng = np.random.default_rng([seed, quarter, start])
        counts = rng.multinomial(min(LOANS_AT_ONCE, size - start), list(SHARE_BY_QUARTERS_EARLIER.values()))
        parts = []
        for earlier, count in zip(SHARE_BY_QUARTERS_EARLIER, counts, strict=True):
            year, index = divmod(quarter - earlier, 4)
            parts.append(model.originate(rng, year, index + 1, count))
        loans = pd.concat(parts).sample(frac=1, random_state=rng).query("not is_relief").reset_index(drop=True)
        if loans.empty:
            continue
        loans["first"] = loans["first"].clip(upper=first_month + 3)
        loans["id"] = [f"{quarter % 10_000:04d}{start + n + 1:08d}" for n in range(len(loans))]

        rows = model.perform(rng, loans, cutoff)
        amounts = sales(rng, loans, rows)
        rows |= {"cost_item": amounts.cost_item, "insurance": amounts.insurance, "proceeds": amounts.proceeds}
        rows["sold_in"] = np.where(amounts.is_sale, rows["month"], 0)
        rows = _ended_at_foreclosure(rows)
        rows = {name: column[rows["month"] >= first_month] for name, column in rows.items()}
        acquired, rows["loan"] = np.unique(rows["loan"], return_inverse=True)
        if len(acquired):
            yield Batch(loans.iloc[acquired].reset_index(drop=True), rows)


def _ended_at_foreclosure(rows: Rows) -> Rows:
    """Fannie Mae reports no REO months. The first closes the history, and the later sale is written back on to it."""
    is_reo = rows["late"] == model.REO
    _, first = np.unique(rows["loan"][is_reo], return_index=True)
    foreclosures = np.flatnonzero(is_reo)[first]
    last_rows = np.searchsorted(rows["loan"], rows["loan"][foreclosures], side="right") - 1
    for name in ("sold_in", "proceeds", "insurance", "cost_item", "balance"):
        rows[name][foreclosures] = rows[name][last_rows]
    rows["exit"][foreclosures] = 9
    is_kept = ~is_reo
    is_kept[foreclosures] = True
    return {name: column[is_kept] for name, column in rows.items()}


def _months(months: Any, form: str, is_empty: Any = False) -> pa.Array:
    """Months, counted from January of year 0, as text such as `{month}/{year}`."""
    texts = [form.format(month=f"{n % 12 + 1:02d}", year=FIRST_YEAR + n // 12) for n in range(80 * 12)]
    return pick(["", *texts], np.where(is_empty, 0, np.asarray(months) - FIRST_YEAR * 12 + 1))


def _originations(loans: pd.DataFrame, is_pair: bool) -> dict[str, Any]:
    place = np.arange(len(loans))
    form = "{month}/{year}" if is_pair else "{month}{year}"
    # The loan's risk follows the lower score, which is the co-borrower's in half of the pairs.
    has_two = loans["borrowers"].to_numpy() == 1
    is_second_lower = has_two & (place % 2 == 0)
    lower = loans["score"].to_numpy()
    higher = np.minimum(lower + place % 41, 850)
    columns = {
        "loan_id": pa.array(loans["id"], pa.string()),
        "channel": pick("RBC", loans["channel"]),
        "seller": pick([f"SIMULATED LENDER {n}, LLC" for n in range(1, 8)], place % 7),
        "original_rate": pick([f"{n / 8:.3f}" for n in range(160)], loans["rate"] * 8),
        "original_balance": dollars(loans["balance"].to_numpy()),
        "term": loans["term"],
        "note_month": _months(loans["first"] - 2, form),
        "first_payment_month": _months(loans["first"], form),
        "ltv": loans["ltv"],
        "cltv": loans["cltv"],
        "borrowers": loans["borrowers"] + 1,
        "dti": pa.array(loans["dti"].to_numpy(), mask=(loans["dti"].to_numpy() > 64) | (place % 89 == 88)),
        "borrower_score": np.where(is_second_lower, higher, lower),
        "co_borrower_score": pa.array(np.where(is_second_lower, lower, higher), mask=~has_two),
        "first_time_buyer": pick("NY", (loans["purpose"] == 0) & (place % 3 == 0)),
        "purpose": pick("PCR", loans["purpose"]),
        "property_type": pick(["SF", "PU", "CO", "MH", "CP"], loans["property"]),
        "units": loans["units"] + 1,
        "occupancy": pick("PIS", loans["occupancy"]),
        "state": pick(model.STATES, loans["state"]),
        "zip": pick([f"{7 + 19 * state:03d}" for state in range(len(model.STATES))], loans["state"]),
        "insurance_pct": pick(["", "12.00", "25.00", "30.00"], np.digitize(loans["ltv"], [81, 86, 91])),
        "insurance_payer": pick(["", "1"], loans["ltv"] > 80),
    }
    return {name: pa.array(column) for name, column in columns.items()} | {"product": "FRM", "relocation": "N"}


def _performance(batch: Batch, is_pair: bool) -> dict[str, Any]:
    loans, rows = batch
    loan = rows["loan"]
    day = "{month}/01/{year}" if is_pair else "{month}{year}"
    month = "{month}/{year}" if is_pair else "{month}{year}"
    is_closing = rows["exit"] > 0
    is_unsold = rows["sold_in"] == 0
    is_masked = np.arange(len(loan)) - np.searchsorted(loan, loan) < MASKED_ROWS
    term = loans["term"].to_numpy()[loan]
    if is_pair:
        balance = dollars(rows["balance"], is_masked)
        statuses = ["X", *(str(min(n, 99)) for n in range(400))]
    else:
        balance = dollars(np.where(is_masked | is_closing, 0, rows["balance"]))
        statuses = ["XX", *(f"{min(n, 99):02d}" for n in range(400))]
    areas = ["00000", *(str(10000 + 500 * state) for state in range(1, len(model.STATES)))]
    repurchase_as_06 = np.where(rows["exit"] == 96, 6, rows["exit"])
    return {
        "loan_id": pa.array(loans["id"], pa.string()).take(loan),
        "month": _months(rows["month"], day),
        "servicer": "" if is_pair else pick(["Other", ""], is_closing),
        "rate": pick(["", *(f"{n / 8:.3f}" for n in range(160))], np.where(is_closing, 0, loans["rate"][loan] * 8 + 1)),
        "balance": balance,
        "age": pa.array(rows["age"], mask=is_closing),
        "months_left": pa.array(term - rows["age"], mask=is_closing),
        "months_to_payoff": pa.array(term - rows["age"], mask=is_closing | (rows["modified_in"] > 0)),
        "maturity": _months(loans["first"].to_numpy()[loan] + term - 1, month, is_closing),
        "msa": pick(areas, loans["state"].to_numpy()[loan]),
        "months_late": pick(statuses, np.where(is_closing, 0, rows["late"] + 1)),
        "modified": pick(["N", "Y", ""], np.where(is_closing, 2, rows["modified_in"] > 0)),
        "exit_code": pick(["", *(f"{n:02d}" for n in range(1, 97))], repurchase_as_06),
        "exit_month": _months(rows["month"], month, ~is_closing),
        "last_paid_month": _months(rows["sold_in"] - MONTHS_UNPAID, day, is_unsold),
        "foreclosure_month": _months(rows["month"], day, is_unsold),
        "disposition_month": _months(rows["sold_in"], day, is_unsold),
        **dict.fromkeys(layouts.COSTS[:COST_ITEMS], dollars(rows["cost_item"], is_unsold)),
        "sale_proceeds": dollars(rows["proceeds"], is_unsold),
        "credit_enhancement_proceeds": dollars(rows["insurance"], is_unsold),
        "servicing_changed": "N",
    }


def _single_file(batch: Batch, fields: int) -> dict[str, Any]:
    loans, rows = batch
    loan = rows["loan"]
    once = _originations(loans, is_pair=False)
    columns = {name: value if isinstance(value, str) else value.take(loan) for name, value in once.items()}
    columns |= _performance(batch, is_pair=False)

    is_recent = rows["month"] >= RELIEF_FROM
    columns["removal_balance"] = dollars(rows["balance"], rows["exit"] == 0)
    columns["payment_history"] = pick(["", "00" * 24], is_recent)
    columns["assistance"] = pick(["", "7", "F"], np.where(is_recent, 1 + rows["is_forborne"], 0))
    columns["deferral"] = pick(["", "7", "C"], np.where(is_recent, 1 + rows["is_deferred"], 0))
    columns |= dict.fromkeys(["prepayment_penalty", "interest_only", "high_balance", "high_ltv_refinance"], "N")
    columns["program"] = "7"
    if fields > layouts.SINGLE.index("lowest_score"):
        columns["lowest_score"] = pa.array(loans["score"].to_numpy()[loan], mask=rows["month"] < LOWEST_SCORE_FROM)
        is_dropped = rows["month"] > BORROWER_SCORE_UNTIL
        columns["borrower_score"] = pa.array(once["borrower_score"].to_numpy()[loan], mask=is_dropped)
    return columns
