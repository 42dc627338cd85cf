"""The tables that every agency's loans are brought to. Unknown values are null; codes are Freddie Mac's letters."""

from dataclasses import dataclass

from mortgage_assets.warehouse.schema import Table, count, date, flag, number, small, text, tiny

LABELS = ("is_90dpd", "is_90dpd_outside_relief", "is_troubled")
PREPAID_EXIT = "01"
CREDIT_EXITS = ("02", "03", "09", "15")
"""Third-party sale, short sale, REO and nonperforming note sale."""
REMOVAL_EXITS = ("06", "16", "96")
"""Repurchase, reperforming note sale and other removals."""

VINTAGE = small("vintage", "Origination year", required=True)
LOAN_ID = text("loan_id", "The agency's loan identifier", required=True)
EXIT_CODE = text(
    "exit_code",
    "Zero balance code: 01 prepaid; 02, 03, 09 and 15 credit exits; 06, 16 and 96 removals",
    values=(PREPAID_EXIT, *CREDIT_EXITS, *REMOVAL_EXITS),
)
LOSS = number("loss_usd", "Net loss, positive in every release; a gain is negative; null until it is known")

ORIGINATION_COLUMNS = (
    VINTAGE,
    LOAN_ID,
    tiny("quarter", "Origination quarter", required=True),
    date("first_payment_month", "Month 1 of every label window", required=True),
    date("maturity_month", "Month of the last scheduled payment"),
    small("credit_score", "Classic FICO; the lowest of the borrowers' where each is given", low=300, high=850),
    small("vantage_score", "VantageScore 4.0, in recent releases", low=300, high=850),
    small(
        "dti_pct", "Debt-to-income ratio; null also above 65 (Fannie Mae: 64) and for relief refinances", low=0, high=65
    ),
    small("ltv_pct", "Loan-to-value ratio", low=0, high=998),
    small("cltv_pct", "Combined loan-to-value ratio", low=0, high=998),
    small("insurance_pct", "Mortgage insurance coverage; 0 if uninsured", low=0, high=100),
    number("balance_usd", "Original balance, to the nearest 1,000", low=0, required=True),
    number("rate_pct", "Note rate", low=0, high=30),
    small("term_months", "Original term", low=1, high=999),
    text("purpose", "P purchase, C cash-out, N no cash-out, R other refinance", values=tuple("PCNR")),
    text("occupancy", "P principal, I investment, S second home", values=tuple("PIS")),
    text("property_type", "SF single-family, PU planned unit, CO condominium, MH manufactured, CP co-op"),
    tiny("units", "Dwelling units", low=1, high=4),
    flag("is_first_time_buyer", "Null also where it does not apply"),
    text("channel", "R retail, B broker, C correspondent, T other third party", values=tuple("RBCT")),
    tiny("borrowers", "Borrowers; at Freddie Mac up to 2018Q1, 2 means two or more", low=1, high=10),
    flag("has_prepayment_penalty", "Prepayment carries a penalty"),
    text("amortisation", "FRM or ARM"),
    text("state", "Postal code of the state or territory"),
    text("msa", "Metropolitan area or division"),
    text("postal_prefix", "First three digits of the ZIP code"),
    text("seller", "The seller, if it sold 1% of the quarter's balance"),
    flag("is_super_conforming", "Above the national conforming limit"),
    text("earlier_loan_id", "The loan that a relief refinance replaced"),
    flag("is_relief_refinance", "A relief refinance (HARP)"),
    text("programme", "H Home Possible or HomeReady, F housing finance agency, R Refi Possible or RefiNow"),
    text("valuation_method", "1 waiver, 2 appraisal, 3 other, 4 waiver with a property report"),
    flag("is_interest_only", "Interest-only"),
    date("cutoff_month", "Latest month in the loan's performance file; null if there is no such file"),
)

PERFORMANCE_COLUMNS = (
    VINTAGE,
    LOAN_ID,
    date("month", "Reporting month", required=True),
    number("balance_usd", "Unpaid balance; 0 on the closing row; scheduled where the agency masks it"),
    small("months_late", "Delinquency status: 3 is 90-119 days; null if unknown or REO", low=0),
    flag("is_reo", "The lender owns the property"),
    small("age_months", "The agency's loan age, which Freddie Mac restarts on modification"),
    small("months_left", "Months to legal maturity"),
    date("defect_month", "Month in which a defect was settled (Freddie Mac)"),
    text("modification", "Y modified this month, P earlier", values=("Y", "P")),
    EXIT_CODE,
    date("exit_month", "Effective month of the exit. A liquidation is dated by the sale, which may follow the row"),
    number("rate_pct", "Current rate"),
    number("deferred_balance_usd", "Balance that bears no interest"),
    date("last_paid_month", "Due month of the last installment paid"),
    number("insurance_recovery_usd", "Mortgage insurance recoveries"),
    number("sale_proceeds_usd", "Net sale proceeds"),
    number("other_recovery_usd", "Other recoveries"),
    number("expenses_usd", "Legal, upkeep, tax, insurance and other expenses"),
    LOSS,
    number("modification_cost_usd", "Cumulative cost of modifications, which the loss excludes"),
    text("deferral", "Y payment deferred this month, P earlier"),
    small("estimated_ltv_pct", "Estimated current loan-to-value ratio"),
    number("removal_balance_usd", "Balance at the exit"),
    number("accrued_interest_usd", "Delinquent accrued interest"),
    flag("is_disaster", "Hardship from a disaster; null if the agency does not say"),
    text("assistance", "F forbearance, R repayment plan, T trial", values=tuple("FRT")),
)

OUTCOME_COLUMNS = (
    VINTAGE,
    LOAN_ID,
    small("cutoff_at", "The last month that its performance file covers"),
    small("first_row_at", "Its first performance row"),
    small("last_row_at", "Its last performance row"),
    small("is_90dpd_at", "First 3 months late, REO or credit exit"),
    small("is_90dpd_outside_relief_at", "The same, with late months under relief excused"),
    small("is_troubled_at", "First of `is_90dpd_at`, a modification and a recovery"),
    small("exit_at", "Its closing row"),
    small("last_current_at", "The last month in which it was current or paid off"),
    EXIT_CODE,
    LOSS,
    number("removal_balance_usd", "Balance at the exit"),
)

COHORT_COLUMNS = (
    VINTAGE,
    LOAN_ID,
    small("horizon_months", "Length of the window", required=True),
    text(
        "status",
        "The first that holds of immature, bad, prepaid, removed, survived, unobserved",
        values=("immature", "bad", "prepaid", "removed", "survived", "unobserved"),
    ),
    flag("is_90dpd", "3 or more months late, REO or a credit exit in the window"),
    flag("is_90dpd_outside_relief", "The same, excusing months late within 3 months of forbearance or a disaster"),
    flag("is_troubled", "`is_90dpd`, a modification or a recovery in the window"),
)

RESTATEMENT_COLUMNS = (
    VINTAGE,
    text("restated_at", "When, in UTC"),
    small("horizon_months", "Length of the window"),
    count("loans_added", "Loans that were not in the cohort before"),
    count("loans_removed", "Loans that are no longer in it"),
    count("labels_matured", "Loans that were immature and no longer are"),
    count("labels_flipped", "Mature loans of which any label changed"),
)


@dataclass(frozen=True)
class LoanTables:
    """One agency's tables."""

    originations: Table
    performance: Table
    outcomes: Table
    cohorts: Table
    sample: Table
    restatements: Table


def loan_tables(agency: str) -> LoanTables:
    """The tables of an agency, each named after it, such as `freddie_cohorts`."""
    return LoanTables(
        Table(f"{agency}_originations", "A loan, as it was originated.", ORIGINATION_COLUMNS, key=("loan_id",)),
        Table(
            f"{agency}_performance",
            "A loan in one month. Recoveries, expenses and losses are positive in every release.",
            PERFORMANCE_COLUMNS,
            key=("loan_id", "month"),
        ),
        Table(
            f"{agency}_outcomes",
            "A loan's whole history in brief. Times count calendar months, with the first payment month as 1.",
            OUTCOME_COLUMNS,
            key=("loan_id",),
        ),
        Table(
            f"{agency}_cohorts",
            "A loan at one horizon, with its labels.",
            COHORT_COLUMNS,
            key=("horizon_months", "loan_id"),
        ),
        Table(
            f"{agency}_sample",
            f"A loan in the seeded sample that models are fitted on. Its columns are those of `{agency}_originations`.",
            ORIGINATION_COLUMNS,
            key=("loan_id",),
        ),
        Table(
            f"{agency}_restatements",
            "What changed at one horizon when a vintage was built from different files.",
            RESTATEMENT_COLUMNS,
        ),
    )
