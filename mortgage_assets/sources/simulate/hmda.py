"""Invented HMDA records with a disparity of known size. Every lender's id starts with SIMULATED."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from mortgage_assets.sources.hmda import FIRST_MODERN_YEAR, codes, headers, people
from mortgage_assets.sources.simulate.geography import TRACTS, Geography
from mortgage_assets.sources.simulate.writing import new_member, new_zip, pick, write_lines

ODDS_RATIO = 1.8
"""Odds of denial for a Black applicant against a White one who is otherwise the same."""
ROWS_AT_ONCE = 200_000
LENDERS = 40
REDLINING_LENDER = 3
RACE_SHARES = {5: 0.68, 3: 0.10, 2: 0.07, 1: 0.01, 4: 0.005, 6: 0.135}
"""By HMDA's code: White, Black, Asian, American Indian, Pacific Islander, not provided."""
HISPANIC_SHARE = 0.12
_SHARES = {
    "race": RACE_SHARES,
    "sex": {1: 0.58, 2: 0.35, 3: 0.07},
    "type": {1: 0.76, 2: 0.15, 3: 0.08, 4: 0.01},
    "purpose": {0: 0.55, 1: 0.08, 2: 0.20, 3: 0.17},
    "occupancy": {1: 0.9, 2: 0.03, 3: 0.07},
    "lien": {1: 0.9, 2: 0.1},
    "construction": {1: 0.96, 2: 0.04},
}
_YES = "submission_of_application initially_payable_to_institution total_units aus_1"
_NO = """reverse_mortgage open_end_line_of_credit business_or_commercial_purpose negative_amortization
    interest_only_payment balloon_payment other_nonamortizing_features applicant_ethnicity_observed
    co_applicant_ethnicity_observed applicant_race_observed co_applicant_race_observed applicant_sex_observed
    co_applicant_sex_observed"""
_ABSENT = "total_points_and_fees prepayment_penalty_term intro_rate_period multifamily_affordable_units"
USUAL_CODES = dict.fromkeys(_YES.split(), "1") | dict.fromkeys(_NO.split(), "2") | dict.fromkeys(_ABSENT.split(), "NA")
"""Fields that are the same on every invented record from 2018."""
Drawn = dict[str, np.ndarray]


def _browser_name(name: str) -> str:
    name = re.sub(r"_(\d)$", r"-\1", name).replace("co_app", "co-app").replace("derived_msa_md", "derived_msa-md")
    return name.replace("open_end", "open-end").replace("combined_loan", "loan")


@dataclass(frozen=True)
class _Market:
    year: int
    lenders: int
    places: Geography
    odds_ratio: float


def write_year(
    folder: Path,
    year: int,
    rows: int,
    seed: int = 0,
    odds_ratio: float = ODDS_RATIO,
    lenders: int = LENDERS,
    tracts: int = TRACTS,
) -> Path:
    """Write a zip in the Data Browser's layout from 2018, and in that of the historic codes file before it.

    A national year has about 5,000 lenders and 85,000 tracts.
    """
    is_modern = year >= FIRST_MODERN_YEAR
    names = headers.SNAPSHOT if is_modern else headers.HISTORIC
    market = _Market(year, lenders, Geography(tracts), odds_ratio)
    path = folder / f"simulated_hmda_{year}.zip"
    with new_zip(path) as archive, new_member(archive, f"{path.stem}.csv") as out:
        out.write((",".join(map(_browser_name, names) if is_modern else names) + "\n").encode())
        for start in range(0, rows, ROWS_AT_ONCE):
            drawn = _draw(np.random.default_rng([seed, year, start]), min(ROWS_AT_ONCE, rows - start), market)
            of_era = _modern(drawn, market) if is_modern else _historic(drawn, market)
            write_lines(out, names, _shared(drawn, market.places) | of_era, ",")
    return path


def _draw(rng: np.random.Generator, size: int, market: _Market) -> Drawn:
    drawn = {name: rng.choice(list(shares), size, p=list(shares.values())) for name, shares in _SHARES.items()}
    drawn["ethnicity"] = np.where(drawn["race"] == 6, 3, np.where(rng.random(size) < HISPANIC_SHARE, 1, 2))
    is_black = drawn["race"] == 3
    is_minority = is_black | (drawn["ethnicity"] == 1)
    drawn["has_partner"] = rng.random(size) < 0.4
    drawn["age"] = np.clip(rng.normal(46, 14, size), 20, 90).astype(int)
    drawn["tract"] = tract = market.places.draw_tracts(rng, is_minority)
    # The more lenders there are, the more unequal their sizes: the largest has about a tenth of the market.
    inequality = 1.6 + max(0, np.log10(market.lenders / LENDERS))
    drawn["lender"] = lender = (rng.random(size) ** inequality * market.lenders).astype(int)
    lender[(lender == REDLINING_LENDER) & (tract > market.places.tracts / 2) & (rng.random(size) < 0.7)] = 0
    income = rng.lognormal(4.5 - 0.22 * is_minority + 0.25 * drawn["has_partner"], 0.55)
    drawn["income"] = income = np.maximum(income, 8).astype(int)
    amount = income * rng.lognormal(np.where(drawn["lien"] == 1, 0.95, -0.5), 0.4)
    drawn["amount"] = amount = amount.astype(int) // 10 * 10 + 5
    drawn["dti"] = dti = np.clip(rng.normal(30 + 2.6 * amount / income + 2 * is_minority, 10), 5, 80).astype(int)
    drawn["cltv"] = cltv = np.clip(rng.normal(74 + 12 * (drawn["type"] > 1) + 3 * is_minority, 15), 10, 110).round(3)
    log_odds = (
        -2.75
        + 2.0 * (dti >= 50)
        + 1.5 * (dti > 60)
        + 0.25 * (dti >= 43)
        + 0.35 * (cltv > 80)
        + 0.6 * (cltv > 95)
        - 0.6 * (np.log(income) - 4.5)
        + np.array([0, 1.2, 0.55, 0.75])[drawn["purpose"]]
        + 1.1 * (drawn["construction"] == 2)
        + 0.4 * (drawn["lien"] == 2)
        + 0.3 * np.sin(lender)
        + np.log(market.odds_ratio) * is_black
    )
    other = rng.random(size)
    decided = np.where(rng.random(size) < expit(log_odds), 3, np.where(other > 0.97, 2, 1))
    drawn["action"] = action = np.select([other < 0.11, other < 0.15, other < 0.25], [4, 5, 6], decided)
    drawn["spread"] = (rng.normal(0.3, 0.45, size) + 0.25 * (cltv > 80)).round(3)
    drawn["stopped_early"] = (action > 3) | (rng.random(size) < np.where(action == 3, 0.15, 0.01))
    return drawn


def or_na(values: np.ndarray, is_na: np.ndarray, code: str = "NA") -> pa.Array:
    return pa.array(values, mask=is_na).cast(pa.string()).fill_null(code)


def _shared(drawn: Drawn, places: Geography) -> dict[str, Any]:
    """The columns of both eras. Where the eras' names differ, both are given."""
    tract = drawn["tract"]
    has_partner = drawn["has_partner"]
    partners_ethnicity = np.where(has_partner, drawn["ethnicity"], 5)
    return {
        "action_taken": drawn["action"],
        "loan_type": drawn["type"],
        "lien_status": drawn["lien"],
        "preapproval": "2",
        "purchaser_type": np.where(np.isin(drawn["action"], [1, 6]), tract % 4, 0),
        "applicant_race_1": drawn["race"],
        "co_applicant_race_1": np.where(has_partner, drawn["race"], 8),
        **dict.fromkeys(["applicant_ethnicity", "applicant_ethnicity_1"], drawn["ethnicity"]),
        **dict.fromkeys(["co_applicant_ethnicity", "co_applicant_ethnicity_1"], partners_ethnicity),
        "applicant_sex": drawn["sex"],
        "co_applicant_sex": np.where(has_partner, np.array([0, 2, 1, 3])[drawn["sex"]], 5),
        **dict.fromkeys(["population", "tract_population"], 2500 + tract * 37 % 4000),
        **dict.fromkeys(["minority_population", "tract_minority_population_percent"], places.minority_pct(tract)),
        **dict.fromkeys(["hud_median_family_income", "ffiec_msa_md_median_family_income"], 80000 + tract % 6 * 4100),
        **dict.fromkeys(["tract_to_msamd_income", "tract_to_msa_income_percentage"], places.income_pct(tract)),
    }


def _denial_reasons(drawn: Drawn, none: str) -> pa.Array:
    """Debt-to-income where that is high, and otherwise credit history."""
    return pick([none, "3", "1"], np.where(drawn["action"] == 3, np.where(drawn["dti"] >= 50, 2, 1), 0))


def _historic(drawn: Drawn, market: _Market) -> dict[str, Any]:
    places = market.places
    tract = drawn["tract"]
    return {
        "as_of_year": str(market.year),
        "respondent_id": pick([f"SIMULATED{n:X}" for n in range(market.lenders // 3 + 1)], drawn["lender"] // 3),
        "agency_code": pick("179", drawn["lender"] % 3),
        "property_type": drawn["construction"],
        "loan_purpose": pick("1233", drawn["purpose"]),
        "owner_occupancy": drawn["occupancy"].clip(max=2),
        "loan_amount_000s": drawn["amount"],
        "applicant_income_000s": drawn["income"],
        "msamd": pick(places.areas, tract),
        "state_code": pick([county[:2] for county in places.counties], tract),
        "county_code": pick([county[2:] for county in places.counties], tract),
        "census_tract_number": pick([f"{code[5:9]}.{code[9:]}" for code in places.codes], tract),
        "denial_reason_1": _denial_reasons(drawn, ""),
        "rate_spread": pa.array(drawn["spread"].round(2), mask=(drawn["action"] != 1) | (drawn["spread"] < 1.5)),
        "hoepa_status": "2",
    }


def _modern(drawn: Drawn, market: _Market) -> dict[str, Any]:
    places = market.places
    tract = drawn["tract"]
    amount = drawn["amount"]
    is_open = drawn["action"] != 1
    bands = list(codes.DTI_BANDS)
    dti = [str(n) if 36 <= n <= 49 else bands[np.digitize(n, [20, 30, 36, 61])] for n in range(81)]
    ages = ["<25", "25-34", "35-44", "45-54", "55-64", "65-74", ">74"]
    kinds = ("Conventional", "FHA", "VA", "FSA/RHS")
    products = [f"{kind}:{lien} Lien" for kind in kinds for lien in ("First", "Subordinate")]
    dwellings = [f"Single Family (1-4 Units):{kind}" for kind in ("Site-Built", "Manufactured")]
    ethnicities = ["Hispanic or Latino", "Not Hispanic or Latino", people.NOT_GIVEN["ethnicity"]]
    sex = np.where(drawn["has_partner"] & (drawn["sex"] < 3), 0, drawn["sex"])
    return {
        **USUAL_CODES,
        "co_applicant_age_above_62": "NA",
        "activity_year": str(market.year),
        "lei": pick([f"SIMULATED{n:011d}" for n in range(market.lenders)], drawn["lender"]),
        "derived_msa_md": pick(places.areas, tract),
        "state_code": pick(places.states, tract),
        "county_code": pick(places.counties, tract),
        "census_tract": pick(places.codes, tract),
        "conforming_loan_limit": pick(["C", "NC"], amount > 700),
        "derived_loan_product_type": pick(products, drawn["type"] * 2 + drawn["lien"] - 3),
        "derived_dwelling_category": pick(dwellings, drawn["construction"] - 1),
        "derived_ethnicity": pick(ethnicities, drawn["ethnicity"] - 1),
        "derived_race": pick([*people.RACES.values(), "White", people.NOT_GIVEN["race"]], drawn["race"] - 1),
        "derived_sex": pick(["Joint", "Male", "Female", people.NOT_GIVEN["sex"]], sex),
        "loan_purpose": pick(["1", "2", "31", "32"], drawn["purpose"]),
        "loan_amount": pc.binary_join_element_wise(pa.array(amount).cast(pa.string()), "000.0", ""),
        "combined_loan_to_value_ratio": or_na(drawn["cltv"], drawn["stopped_early"]),
        "interest_rate": or_na(np.round((drawn["spread"] + 5) * 8) / 8, is_open),
        "rate_spread": or_na(drawn["spread"], is_open),
        "hoepa_status": np.where(is_open, 3, 2),
        "total_loan_costs": or_na((amount * 14 + 1500 + drawn["cltv"]).round(2), is_open),
        "origination_charges": or_na(amount * 6 + 400, is_open),
        # Neighboring tracts are alike, so a tract number's remainder is a coin that favors no group.
        "discount_points": pick(["", "1250.0", "NA"], np.where(is_open, 2, tract // 7 % 2)),
        "lender_credits": pick(["", "500.0", "NA"], np.where(is_open, 2, tract // 7 % 5 == 0)),
        "loan_term": pick(["360", "180"], (drawn["lien"] == 2) | (tract % 11 == 0)),
        "property_value": or_na((amount * 10 / drawn["cltv"]).astype(int) * 10_000 + 5000, drawn["stopped_early"]),
        "construction_method": drawn["construction"],
        "occupancy_type": drawn["occupancy"],
        "manufactured_home_secured_property_type": pick("31", drawn["construction"] - 1),
        "manufactured_home_land_property_interest": pick("51", drawn["construction"] - 1),
        "income": drawn["income"],
        "debt_to_income_ratio": pick([*dti, "NA"], np.where(drawn["action"] > 3, len(dti), drawn["dti"])),
        "applicant_credit_score_type": drawn["lender"] % 3 + 1,
        "co_applicant_credit_score_type": np.where(drawn["has_partner"], 9, 10),
        "applicant_age": pick(ages, np.digitize(drawn["age"], [25, 35, 45, 55, 65, 75])),
        "co_applicant_age": pick(["9999", "8888"], drawn["has_partner"]),
        "applicant_age_above_62": pick(["No", "Yes"], drawn["age"] >= 62),
        "denial_reason_1": _denial_reasons(drawn, "10"),
        "tract_owner_occupied_units": 600 + tract % TRACTS,
        "tract_one_to_four_family_homes": 1100 + tract % TRACTS,
        "tract_median_age_of_housing_units": 20 + tract % 50,
    }
