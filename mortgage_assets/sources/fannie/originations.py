"""From the origination fields of a loan's rows to its one row of the shared table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.loans.months import first_days, month_numbers
from mortgage_assets.sources.fannie import TABLES

SCHEMA = TABLES.originations.arrow.remove(TABLES.originations.names.index("cutoff_month"))
REQUIRED = ("note_month", "first_payment_month", "balance_usd")
HIGHEST_UNDERWRITTEN_LTV = 97
"""The primary set blanks a higher LTV, so only a relief refinance shows one."""


def last_known(rows: pa.Table) -> pa.Table:
    """One row for each loan, with each field from the last of its rows that has it."""
    names = [name for name in rows.column_names if name != "loan_id"]
    merged = rows.group_by("loan_id", use_threads=False).aggregate([(name, "last") for name in names])
    return merged.rename_columns({f"{name}_last": name for name in names})


def lacking(loans: pa.Table) -> dict[int, str]:
    """The rows without a field that every label depends on, with the reason."""
    faults: dict[int, str] = {}
    for name in REQUIRED:
        faults |= dict.fromkeys(np.flatnonzero(loans[name].is_null().to_numpy()).tolist(), f"{name} is empty")
    return faults


def to_shared(loans: pa.Table, is_harp: bool) -> pa.Table:
    """The columns of `fannie_originations`, but for the cut-off month, from `layouts.ORIGINATION_FIELDS`."""
    columns = dict(zip(loans.column_names, loans.columns, strict=True))
    columns["vintage"] = pc.year(loans["note_month"])
    columns["quarter"] = pc.quarter(loans["note_month"])

    # The maturity in the file changes on modification, so the original one is computed.
    last_payment = month_numbers(loans["first_payment_month"]) + loans["term_months"].fill_null(1).to_numpy() - 1
    columns["maturity_month"] = pc.if_else(loans["term_months"].is_valid(), first_days(last_payment), None)

    scores = loans["borrower_score"], loans["co_borrower_score"], loans["lowest_score"]
    columns["credit_score"] = pc.min_element_wise(*scores)

    # An empty coverage is no insurance, unless the file says who pays for some.
    is_uninsured = pc.and_(loans["insurance_pct"].is_null(), loans["insurance_payer"].is_null())
    columns["insurance_pct"] = pc.if_else(is_uninsured, 0, loans["insurance_pct"])

    is_above_limit = pc.greater(loans["ltv_pct"], HIGHEST_UNDERWRITTEN_LTV).fill_null(False)
    is_relief = pc.or_(is_above_limit, loans["high_ltv_refinance"].fill_null(False))
    columns["is_relief_refinance"] = pa.array(np.ones(len(loans), bool)) if is_harp else is_relief
    columns["earlier_loan_id"] = pa.nulls(len(loans), pa.string())
    return pa.table([columns[name] for name in SCHEMA.names], names=SCHEMA.names).cast(SCHEMA)
