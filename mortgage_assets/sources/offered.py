"""Which of the agencies' fields are features by default, which on request, and which never."""

from dataclasses import dataclass, replace
from functools import partial

from mortgage_assets.sources.freddie.tables import FREDDIE_COHORTS, FREDDIE_OUTCOMES, FREDDIE_PERFORMANCE
from mortgage_assets.studies.features import Feature


@dataclass(frozen=True)
class Catalogue:
    default: list[Feature]
    optional: list[tuple[Feature, str]]
    """Each with the reason why a lender might not be able to defend it."""
    forbidden: dict[str, str]


def _number(name: str, label: str, **more: object) -> Feature:
    return Feature(name, "number", label, **more)  # type: ignore[arg-type]


def _category(name: str, label: str, **more: object) -> Feature:
    return Feature(name, "category", label, **more)  # type: ignore[arg-type]


def _yes_no(name: str, label: str) -> Feature:
    return _category(name, label, names={"true": "yes", "false": "no"})


def _collateral(name: str, label: str, **more: object) -> Feature:
    reason = f"Value or type of collateral not sufficient: {label} of {{value}}"  # Form C-1
    return _number(name, label, direction=1, unit="pct", story="collateral", reason=reason, **more)


_DTI = _number(
    "dti_pct",
    "debt-to-income ratio",
    direction=1,
    unit="pct",
    reason="Excessive obligations in relation to income: debt-to-income ratio of {value}",  # Form C-1
)
_TERM = _number("term_months", "loan term", unit="months")
_UNITS = _number("units", "number of dwelling units", story="property")
_PLACE = "geography can stand in for race"
_CALENDAR, _MARRIAGE = "it stands in for the calendar", "it stands in for marital status"
_NOT_APPLICANT = "it describes the lender or the process, not the applicant"
_PERFORMANCE = {
    name: "it is known only after origination"
    for name in (
        *FREDDIE_PERFORMANCE.names,
        *FREDDIE_COHORTS.names,
        *FREDDIE_OUTCOMES.names,
        "servicer",
        "cutoff_month",
    )
    if name not in ("balance_usd", "rate_pct", "vintage", "loan_id")
}

FREDDIE = Catalogue(
    [
        _number("credit_score", "credit score", direction=-1, reason="Credit score of {value} is too low"),
        _collateral("ltv_pct", "loan-to-value ratio"),
        _collateral("cltv_pct", "combined loan-to-value ratio"),
        _DTI,
        _number("insurance_pct", "mortgage insurance cover", unit="pct", story="collateral"),
        _number("balance_usd", "loan amount", unit="usd"),
        _TERM,
        _category(
            "purpose",
            "loan purpose",
            names={"P": "purchase", "C": "cash-out refinance", "N": "refinance without cash out", "R": "refinance"},
        ),
        _category(
            "occupancy", "occupancy type", names={"P": "principal residence", "I": "investment", "S": "second home"}
        ),
        _category(
            "property_type",
            "property type",
            story="property",
            names={
                "SF": "single-family",
                "PU": "planned unit",
                "CO": "condominium",
                "MH": "manufactured",
                "CP": "co-op",
            },
        ),
        _UNITS,
        _yes_no("is_first_time_buyer", "first-time buyer status"),
        _category(
            "channel",
            "origination channel",
            sql="CASE WHEN channel ILIKE 'R' THEN 'retail' WHEN upper(channel) IN ('B', 'C', 'T') THEN 'third party' "
            "ELSE channel END",
        ),
    ],
    [
        (_number("rate_pct", "note rate", unit="pct"), _CALENDAR),
        (_number("borrowers", "number of borrowers", sql="if(borrowers > 2, 2, borrowers)"), _MARRIAGE),
        (_category("state", "state", story="location"), _PLACE),
        (_category("msa", "metropolitan area", story="location"), _PLACE),
        (_category("postal_prefix", "postal area", story="location"), _PLACE),
        (_category("seller", "seller"), _NOT_APPLICANT),
        (_category("programme", "affordable programme"), _NOT_APPLICANT),
        (_category("valuation_method", "valuation method"), _NOT_APPLICANT),
    ],
    _PERFORMANCE,
)

_unlearnt = partial(replace, learn_missing=False)
_HMDA_DEFAULT = [
    _number("loan_amount_usd", "loan amount", unit="usd", story="amount_and_income"),
    _number("income_usd", "annual income", unit="usd", story="amount_and_income"),
    _number(
        "loan_to_income",
        "ratio of the loan to annual income",
        story="amount_and_income",
        sql="CASE WHEN income_usd > 0 THEN round(loan_amount_usd / income_usd, 3) END",
    ),
    _category("loan_type", "loan type"),
    _category("purpose", "loan purpose"),
    _category("occupancy", "occupancy type"),
    _category("lien", "lien status"),
    _category("property_type", "property type", story="property"),
]
_HMDA_OPTIONAL = [
    *(
        (_unlearnt(feature, story="location"), _PLACE)
        for feature in (
            _category("state", "state"),
            _category("msa", "metropolitan area"),
            _number("area_income_usd", "median income of the area", unit="usd"),
            _number("tract_income_pct", "income of the tract against its area", unit="pct"),
            _number("tract_population", "population of the tract"),
        )
    ),
    (_category("lender", "lender"), _NOT_APPLICANT),
    (_yes_no("has_co_applicant", "presence of a co-applicant"), _MARRIAGE),
]
AFTER_DECISION = """purchaser_type rate_spread_pct hoepa_status denial_reason interest_rate_pct loan_costs_usd
origination_charges_usd discount_points_usd lender_credits_usd preapproval action_taken is_denied""".split()  # noqa: SIM905
_HMDA_FORBIDDEN = {
    **dict.fromkeys(AFTER_DECISION, "it is filled in after the decision, or gives it away"),
    **dict.fromkeys(
        ["race", "ethnicity", "sex", "race_ethnicity", "age_band", "is_age_62_plus", "age_62_plus"],
        "it is a protected attribute",
    ),
    "tract_minority_pct": "it is the racial make-up of the neighbourhood",
}

HMDA_HISTORIC = Catalogue(
    _HMDA_DEFAULT, [*_HMDA_OPTIONAL, (_category("regulator", "regulator"), _NOT_APPLICANT)], _HMDA_FORBIDDEN
)
HMDA = Catalogue(
    [
        *_HMDA_DEFAULT,
        replace(_DTI, names={"15": "under 20%", "25": "20-29%", "33": "30-35%", "55": "50-60%", "65": "over 60%"}),
        _collateral("cltv_pct", "combined loan-to-value ratio", learn_missing=False),
        _unlearnt(_TERM),
        replace(_UNITS, names={"5": "5-24", "25": "25-49", "50": "50-99", "100": "100-149", "150": "150 or more"}),
        _yes_no("is_open_end", "open-end line of credit"),
        _yes_no("is_reverse", "reverse mortgage"),
        _yes_no("is_business", "business purpose"),
    ],
    [
        *_HMDA_OPTIONAL,
        (_category("aus", "automated underwriting system"), _NOT_APPLICANT),
        (_category("score_model", "credit scoring model"), _NOT_APPLICANT),
    ],
    _HMDA_FORBIDDEN,
)
CATALOGUES = {"freddie": FREDDIE, "hmda": HMDA, "hmda_historic": HMDA_HISTORIC}


def select_list(features: list[Feature]) -> str:
    """SQL that computes the features from the source's table: the same for training and for scoring."""
    return ", ".join(
        f"({f.sql or f.name})::{'DOUBLE' if f.kind == 'number' else 'VARCHAR'} AS {f.name}" for f in features
    )
