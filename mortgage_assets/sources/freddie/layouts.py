"""Freddie Mac's layouts from Release 19 on: how to tell them apart, and what each field means."""

import re
from collections import Counter
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.freddie.tables import FREDDIE_ORIGINATIONS, FREDDIE_PERFORMANCE
from mortgage_assets.sources.reading import cells
from mortgage_assets.sources.reading.blocks import Field, amount, spread
from mortgage_assets.sources.reading.cells import choice, letters, month, number, whole, words
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.schema import flag

LOAN_ID = re.compile(r"[FA](?:\d\dQ\d{8}|1\d\dQ\d{7})", re.ASCII)
_SHARED = """credit_score first_payment_month is_first_time_buyer maturity_month msa insurance_pct units occupancy
cltv_pct dti_pct balance_usd ltv_pct rate_pct channel has_prepayment_penalty amortisation state property_type
postal_prefix loan_id purpose term_months borrowers seller""".split()  # noqa: SIM905
_LATER = ["is_super_conforming", "earlier_loan_id", "programme", "is_relief_refinance", "valuation_method"]
ORIGINATIONS_TO_46 = [*_SHARED, "servicer", *_LATER, "is_interest_only", "insurance_cancelled"]
ORIGINATIONS_FROM_47 = [*_SHARED, *_LATER, "is_interest_only", "vantage_score"]
PERFORMANCE = """loan_id month balance_usd months_late age_months months_left defect_month modification exit_code
exit_month rate_pct deferred_balance_usd last_paid_month insurance_recovery_usd sale_proceeds_usd other_recovery_usd
expenses_usd legal upkeep taxes miscellaneous loss_usd modification_cost_usd step_rate deferral estimated_ltv_pct
removal_balance_usd accrued_interest_usd is_disaster assistance month_modification_cost interest_bearing_balance
insurance_cancelled servicer cramdown""".split()  # noqa: SIM905


def recognise(member: Member, rows: list[list[str]]) -> bool:
    """Fill in the member if these rows are Freddie Mac's. The loan id's place tells the two files apart."""
    places = [next((i for i, cell in enumerate(row) if LOAN_ID.fullmatch(cell.upper())), None) for row in rows]
    shapes = Counter((place, len(row)) for place, row in zip(places, rows, strict=True) if place is not None)
    if not shapes or (shape := shapes.most_common(1)[0][0])[0] not in (0, 1, 19, 20) or shape[1] < 11:
        return False
    lead = shape[0] % 19  # A script may have put an index column in front.
    width = shape[1] - lead
    data = [row[lead:] for place, row in zip(places, rows, strict=True) if (place, len(row)) == shape]
    if shape[0] < 19:
        member.kind, names, is_too_old = "performance", PERFORMANCE, width < 24
        is_new = width > 33 or any(any(row[32:]) for row in data)  # Lines may end in a spare separator.
    else:
        is_new = width >= 31 and sum(cells.code(row[30]).isdigit() for row in data) > len(data) / 2
        member.kind, names = "originations", ORIGINATIONS_FROM_47 if is_new else ORIGINATIONS_TO_46
        is_too_old = width < 26 or (width < 28 and any(row[7].upper() == "O" for row in data))
        member.is_simulated = any(row[23].upper().startswith("SIMULATED") for row in data if len(row) > 23)
    if is_too_old:
        raise MortgageError(
            f"it is a Freddie Mac {member.kind} file of {width} fields from before Release 19 (March 2018), when "
            "codes and unknown values differed. Download the vintage again: every release reissues all vintages"
        )
    if any(any(row[len(names) :]) for row in data):
        raise MortgageError(f"it is like a Freddie Mac {member.kind} file, but no known release has {width} fields")
    member.layout = "47" if is_new else "46" if width > 30 else "26" if width > 26 else "23"
    member.columns = [*["index"] * lead, *names[:width], *(f"empty_{i}" for i in range(len(names), width))]
    first = next(i for i, place in enumerate(places) if place is not None)
    # A damaged first row is to be rejected and counted, not passed over like a title.
    while first and len(rows[first - 1]) > 3 and any(re.fullmatch(r"(19|20)\d{4}", c) for c in rows[first - 1]):
        first -= 1
    member.skip_lines = first
    return True


def loan_id(cell: str) -> str:
    if not LOAN_ID.fullmatch(cell := cell.upper()):
        raise ValueError("is not a loan id such as F19Q10000001")
    return cell


def id_bytes(ids: pa.Array) -> np.ndarray:
    """Loan ids as a NumPy array that sorts and searches quickly."""
    fixed = ids.cast(pa.string()).cast(pa.binary(12))
    return np.frombuffer(fixed.buffers()[1] or b"", "S12", len(fixed), fixed.offset * 12)


def quarters(ids: np.ndarray) -> np.ndarray:
    """20191 for F19Q10000001, and for the older F119Q1000001."""
    digits = np.ascontiguousarray(ids, "S12").view(np.uint8).reshape(-1, 12)[:, 1:6].astype(np.int32) - ord("0")
    tens, units, _, quarter = np.where(digits[:, 2:3] > 9, digits[:, :4], digits[:, 1:]).T
    return (np.where(tens == 9, 1900, 2000) + 10 * tens + units) * 10 + quarter


def quarter_names(ids: pa.Array) -> list[str]:
    return [f"{quarter // 10}Q{quarter % 10}" for quarter in quarters(id_bytes(ids)).tolist()]


def _postal_prefix(digits: int, cell: str) -> str | None:
    found = cells.code(cell)
    if found and (not found.isdigit() or len(found) > 5):
        raise ValueError("is not a postal code")
    return found.zfill(digits if len(found) <= 3 else 5)[:3] if found.strip("0") else None


def _defect_month(cell: str) -> date | None:
    return None if cell.upper() in ("Y", "N") else month(cell)


YES_NO = choice({"Y": True, "N": False, "9": None, "7": None, "TRUE": True, "FALSE": False})
YES_OR_BLANK = choice({"Y": True, "N": False, "": False, "TRUE": True, "FALSE": False})
_ORIGINATION_RULES = {
    **dict.fromkeys(["first_payment_month", "maturity_month"], month),
    **dict.fromkeys(["credit_score", "vantage_score"], whole("9999")),
    **dict.fromkeys(["dti_pct", "ltv_pct", "cltv_pct", "insurance_pct"], whole("999")),
    **dict.fromkeys(["balance_usd", "rate_pct"], number()),
    "term_months": whole(),
    **dict.fromkeys(["units", "borrowers"], whole("99")),
    **dict.fromkeys(["purpose", "occupancy", "channel", "programme"], letters("9")),
    **dict.fromkeys(["property_type", "amortisation", "state", "earlier_loan_id"], letters("99")),
    **dict.fromkeys(["is_first_time_buyer", "has_prepayment_penalty", "is_interest_only"], YES_NO),
    **dict.fromkeys(["is_super_conforming", "is_relief_refinance"], YES_OR_BLANK),
    "msa": letters(width=5),
    "seller": lambda cell: "OTHER" if cell.upper() == "OTHER SELLERS" else words(cell.upper()),
    "valuation_method": letters("7", "9"),
}
_PERFORMANCE_RULES = {
    **dict.fromkeys(["month", "exit_month", "last_paid_month"], month),
    "defect_month": _defect_month,
    "months_late": whole("R", "RA", "XX"),
    **dict.fromkeys(["age_months", "months_left"], whole()),
    "estimated_ltv_pct": whole("999"),
    **dict.fromkeys(["modification", "assistance"], letters("N")),
    "deferral": choice({"Y": "Y", "C": "Y", "P": "P", "N": None}),
    "exit_code": letters(width=2),
    "sale_proceeds_usd": number("U", "C"),
    "is_disaster": YES_OR_BLANK,
}


LOAN = Field("loan_id", FREDDIE_ORIGINATIONS.columns[1], loan_id, plain=LOAN_ID.pattern)


def fields(member: Member) -> list[Field]:
    if member.kind == "originations":
        rules = _ORIGINATION_RULES | {"postal_prefix": partial(_postal_prefix, 3 if member.layout == "47" else 5)}
        return [LOAN, *(Field(c.name, c, rules[c.name]) for c in FREDDIE_ORIGINATIONS.columns if c.name in rules)]
    return [
        LOAN,
        Field("months_late", flag("is_reo", ""), lambda cell: cell.upper() in ("R", "RA")),
        *(
            Field(c.name, c, _PERFORMANCE_RULES[c.name]) if c.name in _PERFORMANCE_RULES else amount(c.name, c)
            for c in FREDDIE_PERFORMANCE.columns
            if c.name in PERFORMANCE[1:]
        ),
    ]


def finish_originations(table: pa.Table) -> pa.Table:
    is_relief = pc.or_(table["is_relief_refinance"].fill_null(False), table["earlier_loan_id"].is_valid())
    ids = table["loan_id"].combine_chunks()
    quarter = quarters(id_bytes(ids.dictionary))
    return (
        table.drop_columns("is_relief_refinance")
        .append_column("is_relief_refinance", is_relief)
        .append_column("vintage", spread(pa.array(quarter // 10, pa.int16()), ids.indices))
        .append_column("quarter", spread(pa.array(quarter % 10, pa.int8()), ids.indices))
    )


LOSS_FROM_PARTS = """removal_balance_usd + coalesce(accrued_interest_usd, 0) + coalesce(expenses_usd, 0)
    - sale_proceeds_usd - coalesce(insurance_recovery_usd, 0) - coalesce(other_recovery_usd, 0)"""


def finish_performance(member: Member, table: pa.Table) -> pa.Table:
    """Make recoveries, expenses and losses positive.

    Before Release 47 the guide prints a loss as positive while files store it as negative, so there the loss takes
    the sign that its parts give it, where they are known.
    """
    columns = dict(zip(table.column_names, table.columns, strict=True))
    recoveries = ["insurance_recovery_usd", "sale_proceeds_usd", "other_recovery_usd"]
    for name in recoveries if member.layout == "47" else ["expenses_usd", "loss_usd"]:
        columns[name] = pc.subtract(0.0, columns[name])
    if member.layout != "47" and (loss := columns["loss_usd"]).null_count < len(loss):
        parts = pc.subtract(columns["removal_balance_usd"], columns["sale_proceeds_usd"])
        for name in ("accrued_interest_usd", "expenses_usd", "insurance_recovery_usd", "other_recovery_usd"):
            parts = (pc.subtract if name in recoveries else pc.add)(parts, columns[name].fill_null(0.0))
        is_flipped = pc.less(pc.multiply(parts, loss), 0).fill_null(False)
        columns["loss_usd"] = pc.if_else(is_flipped, pc.negate(loss), loss)
    return pa.table(columns)
