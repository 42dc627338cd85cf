"""The features of an agency's loans, under the column names that the agencies' tables share."""

from mortgage_assets.loans.schemas import COHORT_COLUMNS, OUTCOME_COLUMNS, PERFORMANCE_COLUMNS
from mortgage_assets.studies.catalog import YES_NO, Catalog
from mortgage_assets.studies.roles import ROLES

_PURPOSES = {"P": "purchase", "C": "cash-out refinance", "N": "refinance without cash out", "R": "refinance"}
_OCCUPANCIES = {"P": "principal residence", "I": "investment property", "S": "second home"}
_PROPERTY_TYPES = {
    "SF": "single-family home",
    "PU": "planned unit development",
    "CO": "condominium",
    "MH": "manufactured home",
    "CP": "co-op",
}
_CHANNEL = """CASE WHEN channel ILIKE 'R' THEN 'retail' WHEN upper(channel) IN ('B', 'C', 'T') THEN 'third party'
    ELSE channel END"""
_ALSO_AT_ORIGINATION = ("balance_usd", "rate_pct", "vintage", "loan_id")

_DEFAULT = [
    ROLES["credit_score"].feature("credit_score"),
    ROLES["ltv"].feature("ltv_pct"),
    ROLES["cltv"].feature("cltv_pct"),
    ROLES["dti"].feature("dti_pct"),
    ROLES["mortgage_insurance"].feature("insurance_pct"),
    ROLES["loan_amount"].feature("balance_usd"),
    ROLES["term"].feature("term_months"),
    ROLES["purpose"].feature("purpose", names=_PURPOSES),
    ROLES["occupancy"].feature("occupancy", names=_OCCUPANCIES),
    ROLES["property_type"].feature("property_type", names=_PROPERTY_TYPES),
    ROLES["units"].feature("units"),
    ROLES["first_time_buyer"].feature("is_first_time_buyer", names=YES_NO),
    ROLES["channel"].feature("channel", sql=_CHANNEL),
]
_OPTIONAL = [
    ROLES["note_rate"].feature("rate_pct"),
    ROLES["borrowers"].feature("borrowers", kind="number", sql="if(borrowers > 2, 2, borrowers)"),
    ROLES["state"].feature("state"),
    ROLES["msa"].feature("msa"),
    ROLES["zip"].feature("postal_prefix", label="three-digit ZIP code"),
    ROLES["seller"].feature("seller"),
    ROLES["program"].feature("programme"),
    ROLES["valuation_method"].feature("valuation_method"),
]
_LATER = [column.name for column in (*PERFORMANCE_COLUMNS, *COHORT_COLUMNS, *OUTCOME_COLUMNS)]
_FORBIDDEN = {
    name: "it is known only after origination"
    for name in (*_LATER, "servicer", "cutoff_month")
    if name not in _ALSO_AT_ORIGINATION
}
CATALOG = Catalog(_DEFAULT, _OPTIONAL, _FORBIDDEN)
