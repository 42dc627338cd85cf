"""Freddie Mac's layouts from Release 19 on: how to tell them apart, and what each field means."""

import re
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.sources.freddie.tables import FREDDIE_ORIGINATIONS, FREDDIE_PERFORMANCE
from mortgage_assets.sources.reading import cells
from mortgage_assets.sources.reading.blocks import Field, amount, spread
from mortgage_assets.sources.reading.cells import choice, letters, month, number, whole, words
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.schema import flag

LOAN_ID = re.compile(r"[FA](?:\d\dQ\d{8}|1\d\dQ\d{7})", re.ASCII)
HIGHEST_UNINSURED_LTV = 80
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
    digits = np.ascontiguousarray(ids, "S12").view(np.uint8).reshape(-1, 12).astype(np.int32) - ord("0")
    is_new_form = digits[:, 3:4] == ord("Q") - ord("0")
    tens, units, _, quarter = np.where(is_new_form, digits[:, 1:5], digits[:, 2:6]).T
    year = np.where(tens == 9, 1900, 2000) + 10 * tens + units
    return year * 10 + quarter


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
    """How each column of the file's table is read."""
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
    """Add what follows from several fields: the vintage, relief refinances and the lack of insurance."""
    is_relief = pc.or_(table["is_relief_refinance"].fill_null(False), table["earlier_loan_id"].is_valid())
    ids = table["loan_id"].combine_chunks()
    quarter = quarters(id_bytes(ids.dictionary))
    # Release 47 gives some uninsured loans the code for unknown. At an LTV of 80 or less no insurance is needed.
    needs_no_insurance = pc.less_equal(table["ltv_pct"], HIGHEST_UNINSURED_LTV).fill_null(False)
    insurance = pc.if_else(needs_no_insurance, table["insurance_pct"].fill_null(0), table["insurance_pct"])
    return (
        table.drop_columns(["is_relief_refinance", "insurance_pct"])
        .append_column("insurance_pct", insurance)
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
    stored_negative = recoveries if member.layout == "47" else ["expenses_usd", "loss_usd"]
    for name in stored_negative:
        columns[name] = pc.subtract(0.0, columns[name])
    if member.layout != "47" and (loss := columns["loss_usd"]).null_count < len(loss):
        parts = pc.subtract(columns["removal_balance_usd"], columns["sale_proceeds_usd"])
        for name in ("accrued_interest_usd", "expenses_usd"):
            parts = pc.add(parts, columns[name].fill_null(0.0))
        for name in ("insurance_recovery_usd", "other_recovery_usd"):
            parts = pc.subtract(parts, columns[name].fill_null(0.0))
        is_flipped = pc.less(pc.multiply(parts, loss), 0).fill_null(False)
        columns["loss_usd"] = pc.if_else(is_flipped, pc.negate(loss), loss)
    return pa.table(columns)
