"""Underwriting factors of the loan, the property and the applicant's finances. They are features by default.

A reason starts with the wording of Regulation B's Form C-1 only where that box is true of the factor. The form has no
box for a credit score, a purpose, an occupancy or a term.
"""

from functools import partial

from mortgage_assets.studies.roles.role import Role

_factor = partial(Role, use="factor")
_number = partial(_factor, kind="number")
_category = partial(_factor, kind="category")
_dollars = partial(_number, unit="usd")
_percent = partial(_number, unit="pct")

_COLLATERAL = "Value or type of collateral not sufficient"
_OBLIGATIONS = "Excessive obligations in relation to income"
_INCOME = "Income insufficient for amount of credit requested"
_DERIVED = "ratio, to, per, percent, share, change, growth, difference, delta, trend, log, count, number"
"""A column so named is computed from the quantity, and has another scale."""
_SCORE = r"""fico, vantage, beacon, empirica, credit score, bureau score, decision score, representative score,
    (equifax|experian|transunion|middle|qualifying|indicator) score"""
_NOT_A_SCORE = "model, version, type, source, provider, date, change, difference, delta, reason, factor, count, number"
_score = partial(
    _number,
    low=300,
    high=850,
    typical=(450, 850),
    # The agencies write 9999. HMDA has 7777, 8888 and 1111, and bureaus mark a thin file with 0 to 9 or 9001 to 9003.
    unknown_codes=(-1, *range(10), 999, 1111, 7777, 8888, 9001, 9002, 9003, 9999),
    direction=-1,
    group="credit_score",
    unless=_NOT_A_SCORE,
)
# Relief refinances were made at several times the property's value. Under 1%, a ratio is a fraction in disguise.
_loan_to_value = partial(
    _percent, low=1.5, high=400, typical=(10, 150), unknown_codes=(0, 999, 1111, 9999), direction=1, group="collateral"
)
_to_income = partial(
    _percent, low=0, high=300, typical=(3, 100), unknown_codes=(999, 1111, 9999), direction=1, group="obligations"
)

FACTORS = (
    _score(
        "co_credit_score",
        "co-applicant's credit score",
        names=r"co (applicant|borrower|signer)( \w+)? (score|fico), (score|fico) (c|co (applicant|borrower))$",
        too_low="The co-applicant's credit score of {value} is too low",
    ),
    _score("credit_score", "credit score", names=_SCORE, too_low="Credit score of {value} is too low"),
    _loan_to_value(
        "cltv",
        "combined loan-to-value ratio",
        names="cltv, (combined|total) (ltv|loan to value), ltv combined",
        too_high=f"{_COLLATERAL}: all loans on the property come to {{value}} of its value",
    ),
    _loan_to_value(
        "ltv",
        "loan-to-value ratio",
        names="ltv, loan to value, loan value ratio",
        too_high=f"{_COLLATERAL}: the loan is {{value}} of the property's value",
    ),
    _to_income(
        "housing_ratio",
        "housing expense ratio",
        names="front (end )?(ratio|dti), dti front, housing (expense )?(ratio|to income|dti), payment to income, pti",
        too_high=f"{_OBLIGATIONS}: housing expenses are {{value}} of income",
    ),
    _to_income(
        "dti",
        "debt-to-income ratio",
        names="dti, debt (to )?income, debt ratio, back (end )?ratio, total (debt )?(expense|obligation) ratio",
        too_high=f"{_OBLIGATIONS}: debt payments are {{value}} of income",
    ),
    _number(
        "loan_to_income",
        "ratio of the loan to income",
        names="loan (amount )?(to|percent) income, loan income ratio, lti",
        group="amount_and_income",
        too_high=f"{_INCOME}: the loan is {{value}} times income",
        too_low="The loan requested is small for the income, at {value} times income",
    ),
    _factor(
        "documentation",
        "documentation level",
        names="documentation, document (type|level), (full|low|no) document, verification status, income verifi\\w+",
        reason="The documentation of income and assets ({value}) is not sufficient",
    ),
    _dollars(
        "co_income",
        "co-applicant's income",
        names=r"co (applicant|borrower|signer)( \w+)? income",
        unless=_DERIVED,
        group="amount_and_income",
        too_low=f"{_INCOME}: the co-applicant's income is {{value}}",
    ),
    _dollars(
        "income",
        "income",
        names="income, salary, earning, wage",
        unless=f"{_DERIVED}, type, source, other, rental, tax, residual, disposable, stability, year of, flag",
        group="amount_and_income",
        too_low=f"{_INCOME}: income is {{value}}",
    ),
    _dollars(
        "property_value",
        "property value",
        names="(property|home|house|appraised|appraisal|collateral) (value|price|amount), (purchase|sale) price",
        whole="value, appraisal, valuation",
        unless=f"{_DERIVED}, index",
        low=0,
        group="collateral",
        too_low=f"{_COLLATERAL}: the property is valued at {{value}}",
        too_high="The property's value of {value} is above the range that we usually lend on",
    ),
    _dollars(
        "loan_amount",
        "loan amount",
        names="""(loan|note|mortgage|requested|funded|financed|original|credit|disbursed) amount,
            (original|origination|initial) (loan |unpaid )?(upb|balance|principal), (upb|balance) (at )?original,
            amount (of loan|requested|financed|borrowed|credit), loan size""",
        whole="loan, amount, principal",
        unless=f"{_DERIVED}, term, previous, prior, existing, other, total credit, average",
        low=0,
        group="amount_and_income",
        too_high="The loan amount of {value} is too high",
        too_low="The loan amount of {value} is too low",
    ),
    _number(
        "down_payment",
        "down payment",
        names="down payment",
        unless="assistance, gift, source",
        direction=-1,
        group="collateral",
        too_low="The down payment is not sufficient",
    ),
    _number(
        "reserves",
        "cash reserves",
        names="reserve",
        direction=-1,
        group="assets",
        too_low="Cash reserves are not sufficient",
    ),
    _number(
        "assets",
        "assets",
        names="asset, saving, net worth, (checking|deposit|bank) (account )?balance",
        unless=f"{_DERIVED}, cost",
        direction=-1,
        too_low="Assets are not sufficient",
    ),
    _dollars(
        "debts",
        "existing debt",
        names="(total|monthly|other|existing|outstanding) (debt|liability|obligation), mortgage due, revolving balance",
        whole="debt, liability",
        unless=_DERIVED,
        group="obligations",
        too_high="Existing debt of {value} is too high",
    ),
    _dollars(
        "monthly_payment",
        "monthly payment",
        names="monthly (mortgage |housing )?payment, piti, principal and interest",
        whole="installment, annuity, emi",
        unless=_DERIVED,
        low=0,
        group="obligations",
        too_high="The monthly payment of {value} is too high",
    ),
    _number(
        "term",
        "loan term",
        names="(loan|original|amortization|mortgage|note|amount) term, term (in )?(month|year)",
        whole="term, tenor, duration( in)?( month)?",
        unless="penalty, introductory",
        unit="months",
        low=1,
        high=720,
        typical=(3, 600),
        unknown_codes=(0, 999, 1111, 9999),
        too_high="The loan term of {value} is too long",
        too_low="The loan term of {value} is too short",
    ),
    _percent(
        "mortgage_insurance",
        "mortgage insurance coverage",
        names="(mortgage insurance|mi|pmi) (coverage|percent)",
        whole="mortgage insurance, mi, pmi",
        low=0,
        high=100,
        unknown_codes=(999,),
        group="collateral",
        too_high=f"{_COLLATERAL}: the loan needs mortgage insurance coverage of {{value}}",
        too_low="Mortgage insurance coverage of {value} is not sufficient",
    ),
    _category(
        "business_purpose",
        "business purpose",
        names="(business|commercial) purpose",
        reason="Whether the loan is for a business purpose ({value}) adds to its risk",
    ),
    _category(
        "purpose",
        "loan purpose",
        names="purpose",
        whole="reason, loan (intent|reason), transaction type",
        reason="The purpose of the loan ({value}) adds to its risk",
        hmda_codes={
            "1": "home purchase",
            "2": "home improvement",
            "3": "refinance",
            "31": "refinance",
            "32": "cash-out refinance",
            "4": "other",
            "5": "not applicable",
        },
        meanings={
            "cash-out refinance": r"^(?!.*(no|non|limited|without).?cash).*cash.?out|^c$",
            "refinance": r"refi|cash.?out|rate.{0,5}term|^[nr]$",
            "home purchase": r"^(home.?)?purch|^p$",
            "home improvement": r"improve|home.?imp",
        },
    ),
    _category(
        "amortization_type",
        "amortization type",
        names="amortization type, (interest )?rate type, interest only, balloon, negative amortization, arm flag",
        group="loan_type",
        reason="The loan's repayment terms add to its risk",
    ),
    _category(
        "loan_type",
        "loan type",
        names="(loan|mortgage|product) type, loan (product|program)",
        whole="product( name)?",
        reason="The type of loan requested ({value}) adds to its risk",
        hmda_codes={"1": "conventional", "2": "FHA", "3": "VA", "4": "USDA"},
        meanings={
            "conventional": r"^conv|^conforming",
            "FHA": r"^fha",
            "VA": r"^va\b",
            "USDA": r"usda|rhs|^fsa|^rural",
        },
    ),
    _category(
        "lien",
        "lien status",
        names="lien (status|position|type|priority)",
        whole="lien",
        reason="The lien position ({value}) adds to the loan's risk",
        hmda_codes={"1": "first lien", "2": "subordinate lien"},
        meanings={"first lien": r"first|1st|^1$", "subordinate lien": r"second|2nd|subordinate|junior|^2$"},
    ),
    _category(
        "occupancy",
        "occupancy type",
        names="occupancy, owner occupied, property usage",
        reason="The use of the property ({value}) adds to the loan's risk",
        hmda_codes={"1": "principal residence", "2": "second residence", "3": "investment property"},
        meanings={
            "investment property": r"invest|non.?owner|rental|^i$",
            "principal residence": r"^primary|^principal|^owner|^p$",
            "second residence": r"^second|vacation|^s$",
        },
    ),
    _category(
        "property_type",
        "property type",
        names="(property|dwelling) (type|category), construction method, single family, condo(minium)?, manufactured",
        group="property",
        reason="The type of property ({value}) adds to the loan's risk",
    ),
    _number(
        "units",
        "number of dwelling units",
        names="(number|total|count) (of )?unit, unit count, (dwelling|financed) unit",
        whole="unit",
        low=1,
        unknown_codes=(99,),
        group="property",
        too_high="The number of dwelling units ({value}) adds to the loan's risk",
    ),
    _factor(
        "first_time_buyer",
        "first-time buyer status",
        names="first time (home )?(buyer|owner)",
        whole="first flag",
        reason="First-time home buyer status ({value}) adds to the loan's risk",
        too_high="The applicant has not owned a home before",
    ),
    _category(
        "channel",
        "origination channel",
        names="channel, third party origination",
        reason="The channel through which the application came ({value}) adds to its risk",
    ),
    _category(
        "open_end",
        "open-end line of credit",
        names="open end",
        group="loan_type",
        reason="Whether the loan is an open-end line of credit ({value}) adds to its risk",
    ),
    _category(
        "reverse_mortgage",
        "reverse mortgage",
        names="reverse mortgage",
        group="loan_type",
        reason="Whether the loan is a reverse mortgage ({value}) adds to its risk",
    ),
)
