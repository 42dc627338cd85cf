"""HMDA records of both eras in one schema. Codes are words, because their meanings changed in 2018."""

from dataclasses import dataclass, field

from mortgage_assets.warehouse.schema import YEAR, Table, date, flag, integer, number, small, text, tiny

PUBLIC_COLUMNS = (
    YEAR,
    integer("record", "Its position in the year, from 1; public files have no id", required=True),
    text("file", "The file that it came from"),
    text("lender", "LEI; before 2018 the agency code, a hyphen and the respondent id"),
    text("regulator", "The lender's agency, before 2018"),
    tiny("action_taken", "1 originated, 2 approved but not taken up, 3 denied, 4-8 other", 1, 8, required=True),
    flag("is_denied", "True for action 3, false for 1 and 2, else null"),
    number("loan_amount_usd", "Amount; in public files from 2018 the midpoint of a $10,000 band", low=0),
    number("income_usd", "Gross annual income, which can be negative"),
    text("loan_type", "conventional, FHA, VA or FSA/RHS"),
    text("purpose", "home purchase, home improvement, refinance; from 2018 also cash-out refinance, other"),
    text("occupancy", "principal residence, not owner-occupied; from 2018 second home, investment"),
    text("lien", "first lien, junior lien; before 2018 also unsecured"),
    text("property_type", "site-built or manufactured with up to four units, or multifamily"),
    text("preapproval", "requested or not requested"),
    small("units", "Dwelling units; in public files from 5, the lower end of the band"),
    number("property_value_usd", "Property value; in public files the midpoint of a $10,000 band"),
    number("cltv_pct", "Combined loan-to-value ratio"),
    text("dti_band", "Debt-to-income ratio as published, `Exempt` included"),
    number("dti_pct", "The same as a number: exact if submitted, else bands stand at 15, 25, 33, 55 and 65"),
    number("term_months", "Loan term"),
    flag("is_open_end", "An open-end line of credit"),
    flag("is_reverse", "A reverse mortgage"),
    flag("is_business", "For a business or commercial purpose"),
    flag("is_exempt", "The lender used the partial exemption, which tells `Exempt` from `NA`"),
    text("aus", "The first automated underwriting system"),
    text("score_model", "The applicant's credit scoring model"),
    text("race", "Derived race, by the agency's rule", required=True),
    text("ethnicity", "Derived ethnicity, by the agency's rule", required=True),
    text("sex", "Derived sex, by the agency's rule", required=True),
    text("age_band", "The applicant's age band"),
    flag("is_age_62_plus", "The applicant is 62 or older"),
    flag("has_co_applicant", "There is a co-applicant"),
    text("state", "Postal code"),
    text("county", "Five-digit FIPS code, from the tract if need be"),
    text("tract", "Eleven-digit census tract"),
    text("msa", "Metropolitan area or division"),
    number("tract_population", "People in the tract"),
    number("tract_minority_pct", "Minority share of the tract"),
    number("area_income_usd", "Median family income of the metropolitan area"),
    number("tract_income_pct", "Tract's median family income against the area's"),
    number("interest_rate_pct", "Interest rate; filled after the decision"),
    number("rate_spread_pct", "Spread over the prime offer rate; before 2018 only on higher-priced loans"),
    number("loan_costs_usd", "Total loan costs; filled after the decision"),
    number("origination_charges_usd", "Origination charges; filled after the decision"),
    number("discount_points_usd", "Discount points: 0 if none on a closed loan, null if `NA` or `Exempt`"),
    number("lender_credits_usd", "Lender credits: 0 if none on a closed loan, null if `NA` or `Exempt`"),
    tiny("hoepa_status", "1 high-cost, 2 not, 3 not applicable; filled after the decision"),
    tiny("purchaser_type", "The agency's code, with 71 and 72 as 7; filled after the decision"),
    text("denial_reason", "The first reason given; filled after the decision"),
)

SUBMITTED_COLUMNS = (
    flag("is_submitted", "True if it is from a lender's submission file. The columns from here on are null otherwise"),
    text("loan_id", "The universal loan identifier (ULI), or the lender's own"),
    date("application_date", "The date of the application"),
    date("action_date", "The date of the action taken"),
    small("credit_score", "The applicant's credit score"),
    small("co_applicant_credit_score", "The co-applicant's credit score"),
    small("age", "The applicant's age in years"),
    small("co_applicant_age", "The co-applicant's age in years"),
    text("aus_result", "The result of the first automated underwriting system"),
    flag("is_aus_approved", "That result: true for approve or accept, false for refer, caution or ineligible"),
    text("loan_officer", "The loan originator's NMLSR id"),
    text("zip_code", "The property's five-digit ZIP code"),
    text("channel", "direct, or broker or correspondent"),
    number("points_and_fees_usd", "Total points and fees, reported in place of loan costs; filled after the decision"),
    text("other_denial_reasons", "The second to fourth reasons, joined by semicolons; filled after the decision"),
)

HMDA_APPLICATIONS = Table(
    "hmda_applications",
    "A record of the loan application register, whatever the action. `NA` and `Exempt` numbers are null.",
    (*PUBLIC_COLUMNS, *SUBMITTED_COLUMNS),
    key=("record",),
)

HMDA_SAMPLE = Table(
    "hmda_sample",
    "A record in the seeded sample that models are fitted on, with the public columns of `hmda_applications`.",
    PUBLIC_COLUMNS,
    key=("record",),
)


@dataclass(frozen=True)
class YearRead:
    """What the step `hmda_applications` found in a year's files."""

    decided: int
    denied: int
    submitted_lenders: dict[str, str] = field(default_factory=dict)
    """The institution's name by LEI, for each submission file. The name is empty without a transmittal sheet."""
