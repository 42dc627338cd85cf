"""Fannie Mae's layouts, and what each field means in the shared codes."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa

from mortgage_assets.loans.schemas import LOAN_ID, ORIGINATION_COLUMNS, PERFORMANCE_COLUMNS
from mortgage_assets.sources.reading import cells
from mortgage_assets.sources.reading.cells import choice, letters, whole
from mortgage_assets.sources.reading.parsing import Field, amount
from mortgage_assets.warehouse import schema
from mortgage_assets.warehouse.schema import Column

COSTS = ["foreclosure_costs", "upkeep_costs", "recovery_costs", "miscellaneous_costs", "taxes"]
PROCEEDS = ["sale_proceeds", "credit_enhancement_proceeds", "make_whole_proceeds", "other_proceeds"]
_LOSS_FIELDS = [
    *("last_paid_month", "foreclosure_month", "disposition_month"),
    *COSTS,
    *PROCEEDS,
    *("non_interest_balance", "principal_forgiven"),
]
# fmt: off
_SINGLE_BY_NUMBER = {
    1: "pool_id", 2: "loan_id", 3: "month", 4: "channel", 5: "seller", 6: "servicer", 7: "master_servicer",
    8: "original_rate", 9: "rate", 10: "original_balance", 11: "balance_at_issuance", 12: "balance", 13: "term",
    14: "note_month", 15: "first_payment_month", 16: "age", 17: "months_left", 18: "months_to_payoff", 19: "maturity",
    20: "ltv", 21: "cltv", 22: "borrowers", 23: "dti", 24: "borrower_score", 25: "co_borrower_score",
    26: "first_time_buyer", 27: "purpose", 28: "property_type", 29: "units", 30: "occupancy", 31: "state", 32: "msa",
    33: "zip", 34: "insurance_pct", 35: "product", 36: "prepayment_penalty", 37: "interest_only", 40: "months_late",
    41: "payment_history", 42: "modified", 44: "exit_code", 45: "exit_month", 46: "removal_balance",
    **dict(enumerate(_LOSS_FIELDS, 51)),
    73: "insurance_payer", 74: "servicing_changed", 79: "program", 80: "write_off", 81: "relocation",
    86: "valuation", 87: "high_balance", 102: "assistance", 103: "high_ltv_refinance", 104: "deal_name",
    105: "make_whole_flag", 106: "deferral", 107: "deferrals", 108: "deferred_amount", 111: "lowest_score",
    114: "vantage_score",
}
ACQUISITION = [
    "loan_id", "channel", "seller", "original_rate", "original_balance", "term", "note_month", "first_payment_month",
    "ltv", "cltv", "borrowers", "dti", "borrower_score", "first_time_buyer", "purpose", "property_type", "units",
    "occupancy", "state", "zip", "insurance_pct", "product", "co_borrower_score", "insurance_payer", "relocation",
]
PERFORMANCE = [
    "loan_id", "month", "servicer", "rate", "balance", "age", "months_left", "months_to_payoff", "maturity", "msa",
    "months_late", "modified", "exit_code", "exit_month", *_LOSS_FIELDS, "make_whole_flag", "write_off",
    "servicing_changed",
]
# fmt: on
SINGLE = [_SINGLE_BY_NUMBER.get(number, f"field_{number}") for number in range(1, 115)]
"""Each release's layout is the start of the next one's."""
_ORIGINATION = {column.name: replace(column, required=False) for column in ORIGINATION_COLUMNS}
_PERFORMANCE = {column.name: column for column in PERFORMANCE_COLUMNS}


def loan_id(cell: str) -> str:
    """Twelve digits, with the leading zeros that a spreadsheet or a script may have dropped."""
    digits = cells.code(cell)
    if not re.fullmatch(r"[0-9]{1,12}", digits):
        raise ValueError("is not a loan id of twelve digits")
    return digits.zfill(12)


def id_numbers(ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Loan ids as integers, which sort and search quickly."""
    return np.asarray(ids.cast(pa.string()).cast(pa.int64()))


def month(cell: str) -> date | None:
    """072007, which may have lost its zero, or the older 07/2007 and 07/01/2007."""
    found = re.fullmatch(r"([1-9]|1[0-2])((?:19|20)\d\d)", cells.code(cell))
    try:
        return date(int(found[2]), int(found[1]), 1) if found else cells.month(cell)
    except ValueError:
        raise ValueError("is not a month such as 072007 or 07/2007") from None


def _rounded(cell: str) -> int | None:
    value = cells.number()(cell)
    return None if value is None else round(value)


def _seller(cell: str) -> str | None:
    return cells.words(cell.upper())


def _flag(name: str, source: str) -> Field:
    """A flag that is false unless it says otherwise."""
    return Field(source, schema.flag(name, ""), lambda cell: bool(_YES_NO(cell)))


def _score(source: str) -> Field:
    return Field(source, replace(_ORIGINATION["credit_score"], name=source), whole("9999"))


def _month(source: str) -> Field:
    return Field(source, schema.date(source, ""), month)


def _money(source: str) -> Field:
    return amount(source, Column("DOUBLE", source, ""))


_YES_NO = choice({"Y": True, "N": False, "U": None, "7": None, "9": None})
LOAN = Field("loan_id", LOAN_ID, loan_id, plain=r"[0-9]{12}")
MONTH = Field("month", _PERFORMANCE["month"], month)
_MSA = Field("msa", _ORIGINATION["msa"], letters("0", width=5))

ORIGINATION_FIELDS = [
    LOAN,
    _month("note_month"),
    _month("first_payment_month"),
    _score("borrower_score"),
    _score("co_borrower_score"),
    _score("lowest_score"),
    Field("vantage_score", _ORIGINATION["vantage_score"], whole("9999")),
    Field("dti", _ORIGINATION["dti_pct"], _rounded),
    Field("ltv", _ORIGINATION["ltv_pct"], _rounded),
    Field("cltv", _ORIGINATION["cltv_pct"], _rounded),
    Field("insurance_pct", _ORIGINATION["insurance_pct"], _rounded),
    Field("insurance_payer", schema.text("insurance_payer", ""), letters()),
    amount("original_balance", _ORIGINATION["balance_usd"]),
    Field("original_rate", _ORIGINATION["rate_pct"], cells.number()),
    Field("term", _ORIGINATION["term_months"], whole()),
    # Fannie Mae's R is a refinance without cash out. Freddie Mac's R is what Fannie Mae calls U.
    Field("purpose", _ORIGINATION["purpose"], choice({"P": "P", "C": "C", "R": "N", "U": "R"})),
    Field("occupancy", _ORIGINATION["occupancy"], letters("U")),
    Field("property_type", _ORIGINATION["property_type"], letters()),
    Field("units", _ORIGINATION["units"], whole()),
    Field("first_time_buyer", _ORIGINATION["is_first_time_buyer"], _YES_NO),
    Field("channel", _ORIGINATION["channel"], letters()),
    Field("borrowers", _ORIGINATION["borrowers"], whole()),
    Field("prepayment_penalty", _ORIGINATION["has_prepayment_penalty"], _YES_NO),
    Field("product", _ORIGINATION["amortisation"], letters()),
    Field("state", _ORIGINATION["state"], letters()),
    _MSA,
    Field("zip", _ORIGINATION["postal_prefix"], letters("0", width=3)),
    Field("seller", _ORIGINATION["seller"], _seller),
    Field("high_balance", _ORIGINATION["is_super_conforming"], _YES_NO),
    Field("high_ltv_refinance", schema.flag("high_ltv_refinance", ""), _YES_NO),
    # Before 2023 the field was a flag for HomeReady.
    Field(
        "program", _ORIGINATION["programme"], lambda cell: {"Y": "H", "H": "H", "F": "F", "R": "R"}.get(cell.upper())
    ),
    Field(
        "valuation",
        _ORIGINATION["valuation_method"],
        lambda cell: {"W": "1", "A": "2", "R": "3", "O": "3", "C": "4", "P": "4"}.get(cell.upper()),
    ),
    Field("interest_only", _ORIGINATION["is_interest_only"], _YES_NO),
]

PERFORMANCE_FIELDS = [
    LOAN,
    MONTH,
    Field("months_late", _PERFORMANCE["months_late"], whole("X", "XX")),
    Field("age", _PERFORMANCE["age_months"], whole()),
    Field("months_left", _PERFORMANCE["months_left"], whole()),
    Field("exit_code", _PERFORMANCE["exit_code"], letters(width=2)),
    Field("assistance", _PERFORMANCE["assistance"], letters("N", "O", "7", "9")),
    _flag("is_modified", "modified"),
    Field("deferral", schema.flag("is_deferred", ""), lambda cell: cell.upper() in ("P", "C", "D")),
    *map(_month, ["exit_month", "last_paid_month", "disposition_month"]),
    *map(_money, ["rate", "balance", "removal_balance", "non_interest_balance", "principal_forgiven"]),
    *map(_money, COSTS + PROCEEDS),
]
PAIR_PERFORMANCE_FIELDS = [*PERFORMANCE_FIELDS, _MSA]
"""The older pair has the metropolitan area only in its performance file."""
