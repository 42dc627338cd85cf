"""Which of HMDA's fields are features, in each era.

A field that is blank more often on denials, because the file stopped early, has `learn_missing=False`.
"""

from mortgage_assets.studies.catalog import YES_NO, Catalog
from mortgage_assets.studies.roles import ROLES

_DTI_BANDS = {"15": "under 20%", "25": "20-29%", "33": "30-35%", "55": "50-60%", "65": "over 60%"}
_UNIT_BANDS = {"5": "5-24", "25": "25-49", "50": "50-99", "100": "100-149", "150": "150 or more"}
_LOAN_TO_INCOME = "CASE WHEN income_usd > 0 THEN round(loan_amount_usd / income_usd, 3) END"

_DEFAULT = [
    ROLES["loan_amount"].feature("loan_amount_usd"),
    ROLES["income"].feature("income_usd", label="annual income"),
    ROLES["loan_to_income"].feature("loan_to_income", label="ratio of the loan to annual income", sql=_LOAN_TO_INCOME),
    ROLES["loan_type"].feature("loan_type"),
    ROLES["purpose"].feature("purpose"),
    ROLES["occupancy"].feature("occupancy"),
    ROLES["lien"].feature("lien"),
    ROLES["property_type"].feature("property_type"),
]
_OPTIONAL = [
    ROLES["state"].feature("state", learn_missing=False),
    ROLES["msa"].feature("msa", learn_missing=False),
    ROLES["area_income"].feature("area_income_usd", learn_missing=False),
    ROLES["tract_income"].feature("tract_income_pct", learn_missing=False),
    ROLES["area_statistic"].feature(
        "tract_population", kind="number", label="population of the tract", learn_missing=False
    ),
    ROLES["lender"].feature("lender"),
    ROLES["borrowers"].feature("has_co_applicant", label="presence of a co-applicant", names=YES_NO),
]
AFTER_DECISION = (
    *("purchaser_type", "rate_spread_pct", "hoepa_status", "denial_reason", "interest_rate_pct", "loan_costs_usd"),
    *("origination_charges_usd", "discount_points_usd", "lender_credits_usd", "preapproval", "action_taken"),
    "is_denied",
)
_PROTECTED = ("race", "ethnicity", "sex", "race_ethnicity", "age_band", "is_age_62_plus", "age_62_plus")
_FORBIDDEN = {
    **dict.fromkeys(AFTER_DECISION, "it is filled in after the decision, or gives it away"),
    **dict.fromkeys(_PROTECTED, ROLES["race"].why),
    "tract_minority_pct": ROLES["tract_minority"].why,
}

HISTORIC = Catalog(_DEFAULT, [*_OPTIONAL, ROLES["regulator"].feature("regulator")], _FORBIDDEN, is_decision=True)
MODERN = Catalog(
    [
        *_DEFAULT,
        ROLES["dti"].feature("dti_pct", names=_DTI_BANDS),
        # A small home equity line can be a fraction of one percent of the property's value.
        ROLES["cltv"].feature("cltv_pct", learn_missing=False, low=0),
        ROLES["term"].feature("term_months", learn_missing=False),
        ROLES["units"].feature("units", names=_UNIT_BANDS),
        ROLES["open_end"].feature("is_open_end", names=YES_NO),
        ROLES["reverse_mortgage"].feature("is_reverse", names=YES_NO),
        ROLES["business_purpose"].feature("is_business", names=YES_NO),
    ],
    [*_OPTIONAL, ROLES["aus"].feature("aus"), ROLES["score_model"].feature("score_model")],
    _FORBIDDEN,
    is_decision=True,
)
