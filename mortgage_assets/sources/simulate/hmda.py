"""Invented HMDA records with a disparity of known size. Every lender's id starts with SIMULATED."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from mortgage_assets.sources.hmda import headers, layouts, people
from mortgage_assets.sources.simulate.writing import new_member, new_zip, pick, write_lines

ODDS_RATIO = 1.8
"""Odds of denial for a Black applicant against a White one who is otherwise the same."""
ROWS_AT_ONCE = 200_000
LENDERS, TRACTS = 40, 1200
_MARKETS = [("06", "CA", "037", "31084"), ("13", "GA", "121", "12060"), ("17", "IL", "031", "16984"),
            ("36", "NY", "047", "35614"), ("48", "TX", "201", "26420"), ("39", "OH", "049", "18140")]  # fmt: skip
_BROWSER = [
    re.sub(r"_(\d)$", r"-\1", name).replace("co_app", "co-app").replace("msa_md", "msa-md", name.startswith("derived"))
    for name in headers.SNAPSHOT
]
_BROWSER = [name.replace("open_end", "open-end").replace("combined_loan", "loan") for name in _BROWSER]


def write_year(folder: Path, year: int, rows: int, seed: int = 0, odds_ratio: float = ODDS_RATIO) -> Path:
    """The Data Browser's layout from 2018, and the historic codes file before it."""
    is_modern = year >= 2018
    names, stem = (headers.SNAPSHOT if is_modern else headers.HISTORIC), f"simulated_hmda_{year}"
    with new_zip(folder / f"{stem}.zip") as archive, new_member(archive, f"{stem}.csv") as out:
        out.write((",".join(_BROWSER if is_modern else names) + "\n").encode())
        for start in range(0, rows, ROWS_AT_ONCE):
            drawn = _draw(np.random.default_rng([seed, year, start]), min(ROWS_AT_ONCE, rows - start), odds_ratio)
            write_lines(out, names, _shared(drawn) | (_modern if is_modern else _historic)(drawn, year), ",")
    return folder / f"{stem}.zip"


def _draw(rng: np.random.Generator, size: int, odds_ratio: float) -> dict[str, np.ndarray]:
    d = {
        name: rng.choice(values, size, p=shares)
        for name, (values, shares) in {
            "race": ([5, 3, 2, 1, 4, 6], [0.68, 0.10, 0.07, 0.01, 0.005, 0.135]),
            "sex": ([1, 2, 3], [0.58, 0.35, 0.07]),
            "type": ([1, 2, 3, 4], [0.76, 0.15, 0.08, 0.01]),
            "purpose": ([0, 1, 2, 3], [0.55, 0.08, 0.20, 0.17]),
            "occupancy": ([1, 2, 3], [0.9, 0.03, 0.07]),
            "lien": ([1, 2], [0.9, 0.1]),
            "construction": ([1, 2], [0.96, 0.04]),
        }.items()
    }
    d["ethnicity"] = np.where(d["race"] == 6, 3, np.where(rng.random(size) < 0.12, 1, 2))
    is_black, is_minority = d["race"] == 3, (d["race"] == 3) | (d["ethnicity"] == 1)
    d["has_partner"], d["age"] = rng.random(size) < 0.4, np.clip(rng.normal(46, 14, size), 20, 90).astype(int)
    d["tract"] = (rng.beta(np.where(is_minority, 2.5, 1), np.where(is_minority, 1.5, 2.6)) * TRACTS).astype(int)
    d["lender"] = (rng.random(size) ** 1.6 * LENDERS).astype(int)
    d["lender"][(d["lender"] == 3) & (d["tract"] > TRACTS / 2) & (rng.random(size) < 0.7)] = 0  # One lender redlines.
    d["income"] = np.maximum(rng.lognormal(4.5 - 0.22 * is_minority + 0.25 * d["has_partner"], 0.55), 8).astype(int)
    d["amount"] = (d["income"] * rng.lognormal(np.where(d["lien"] == 1, 0.95, -0.5), 0.4)).astype(int) // 10 * 10 + 5
    d["dti"] = np.clip(rng.normal(30 + 2.6 * d["amount"] / d["income"] + 2 * is_minority, 10), 5, 80).astype(int)
    d["cltv"] = np.clip(rng.normal(74 + 12 * (d["type"] > 1) + 3 * is_minority, 15), 10, 110).round(3)
    log_odds = (
        -2.75
        + 2.0 * (d["dti"] >= 50)
        + 1.5 * (d["dti"] > 60)
        + 0.25 * (d["dti"] >= 43)
        + 0.35 * (d["cltv"] > 80)
        + 0.6 * (d["cltv"] > 95)
        - 0.6 * (np.log(d["income"]) - 4.5)
        + np.array([0, 1.2, 0.55, 0.75])[d["purpose"]]
        + 1.1 * (d["construction"] == 2)
        + 0.4 * (d["lien"] == 2)
        + 0.3 * np.sin(d["lender"])
        + np.log(odds_ratio) * is_black
    )
    other = rng.random(size)
    decided = np.where(rng.random(size) < expit(log_odds), 3, np.where(other > 0.97, 2, 1))
    d["action"] = np.select([other < 0.11, other < 0.15, other < 0.25], [4, 5, 6], decided)
    d["spread"] = (rng.normal(0.3, 0.45, size) + 0.25 * (d["cltv"] > 80)).round(3)
    d["stopped_early"] = (d["action"] > 3) | (rng.random(size) < np.where(d["action"] == 3, 0.15, 0.01))
    return d


def _or_na(values: np.ndarray, is_na: np.ndarray) -> pa.Array:
    return pa.array(values, mask=is_na).cast(pa.string()).fill_null("NA")


def _shared(d: dict[str, np.ndarray]) -> dict[str, Any]:
    return {
        "action_taken": d["action"],
        "loan_type": d["type"],
        "lien_status": d["lien"],
        "preapproval": "2",
        "purchaser_type": np.where(np.isin(d["action"], [1, 6]), d["tract"] % 4, 0),
        "applicant_race_1": d["race"],
        "co_applicant_race_1": np.where(d["has_partner"], d["race"], 8),
        **dict.fromkeys(["applicant_ethnicity", "applicant_ethnicity_1"], d["ethnicity"]),
        **dict.fromkeys(
            ["co_applicant_ethnicity", "co_applicant_ethnicity_1"], np.where(d["has_partner"], d["ethnicity"], 5)
        ),
        "applicant_sex": d["sex"],
        "co_applicant_sex": np.where(d["has_partner"], np.array([0, 2, 1, 3])[d["sex"]], 5),
        **dict.fromkeys(["population", "tract_population"], 2500 + d["tract"] * 37 % 4000),
        **dict.fromkeys(["minority_population", "tract_minority_population_percent"], (d["tract"] / 12).round(2)),
        **dict.fromkeys(
            ["hud_median_family_income", "ffiec_msa_md_median_family_income"], 80000 + d["tract"] % 6 * 4100
        ),
        **dict.fromkeys(["tract_to_msamd_income", "tract_to_msa_income_percentage"], (140 - d["tract"] / 15).round(2)),
    }


def _historic(d: dict[str, np.ndarray], year: int) -> dict[str, Any]:
    state, _, county, msa = (pick(part, d["tract"] % 6) for part in zip(*_MARKETS, strict=True))
    return {
        "as_of_year": str(year),
        "respondent_id": pick([f"SIMULATED{c}" for c in "0123456789ABCD"], d["lender"] // 3),
        "agency_code": pick("179", d["lender"] % 3),
        "property_type": d["construction"],
        "loan_purpose": pick("1233", d["purpose"]),
        "owner_occupancy": d["occupancy"].clip(max=2),
        "loan_amount_000s": d["amount"],
        "applicant_income_000s": d["income"],
        "msamd": msa,
        "state_code": state,
        "county_code": county,
        "census_tract_number": pick([f"{n + 1:04d}.00" for n in range(TRACTS)], d["tract"]),
        "denial_reason_1": pick(["", "3", "1"], (d["action"] == 3) * (1 + (d["dti"] >= 50))),
        "rate_spread": pa.array(d["spread"].round(2), mask=(d["action"] != 1) | (d["spread"] < 1.5)),
        "hoepa_status": "2",
    }


def _modern(d: dict[str, np.ndarray], year: int) -> dict[str, Any]:
    fips, state, county, msa = (pick(part, d["tract"] % 6) for part in zip(*_MARKETS, strict=True))
    is_open, bands = d["action"] != 1, list(layouts.DTI_BANDS)
    dti = [bands[np.digitize(n, [20, 30, 36, 61])] if not 36 <= n <= 49 else str(n) for n in range(81)]
    ages = ["<25", "25-34", "35-44", "45-54", "55-64", "65-74", ">74"]
    sex = np.where(d["has_partner"] & (d["sex"] < 3), 0, d["sex"])
    ones = "submission_of_application initially_payable_to_institution total_units aus_1"
    twos = """reverse_mortgage open_end_line_of_credit business_or_commercial_purpose negative_amortization
        interest_only_payment balloon_payment other_nonamortizing_features applicant_ethnicity_observed
        co_applicant_ethnicity_observed applicant_race_observed co_applicant_race_observed applicant_sex_observed
        co_applicant_sex_observed"""
    absent = "total_points_and_fees prepayment_penalty_term intro_rate_period multifamily_affordable_units"
    return {
        **dict.fromkeys(ones.split(), "1"),
        **dict.fromkeys(twos.split(), "2"),
        **dict.fromkeys([*absent.split(), "co_applicant_age_above_62"], "NA"),
        "activity_year": str(year),
        "lei": pick([f"SIMULATED{n:011d}" for n in range(LENDERS)], d["lender"]),
        "derived_msa_md": msa,
        "state_code": state,
        "county_code": pc.binary_join_element_wise(fips, county, ""),
        "census_tract": pick(
            [f"{_MARKETS[n % 6][0]}{_MARKETS[n % 6][2]}{n + 1:04d}00" for n in range(TRACTS)], d["tract"]
        ),
        "conforming_loan_limit": pick(["C", "NC"], d["amount"] > 700),
        "derived_loan_product_type": pick(
            [
                f"{kind}:{lien} Lien"
                for kind in ("Conventional", "FHA", "VA", "FSA/RHS")
                for lien in ("First", "Subordinate")
            ],
            d["type"] * 2 + d["lien"] - 3,
        ),
        "derived_dwelling_category": pick(
            [f"Single Family (1-4 Units):{kind}" for kind in ("Site-Built", "Manufactured")], d["construction"] - 1
        ),
        "derived_ethnicity": pick(
            ["Hispanic or Latino", "Not Hispanic or Latino", people.NOT_GIVEN["ethnicity"]], d["ethnicity"] - 1
        ),
        "derived_race": pick([*people.RACES.values(), "White", people.NOT_GIVEN["race"]], d["race"] - 1),
        "derived_sex": pick(["Joint", "Male", "Female", people.NOT_GIVEN["sex"]], sex),
        "loan_purpose": pick(["1", "2", "31", "32"], d["purpose"]),
        "loan_amount": pc.binary_join_element_wise(pa.array(d["amount"]).cast(pa.string()), "000.0", ""),
        "combined_loan_to_value_ratio": _or_na(d["cltv"], d["stopped_early"]),
        "interest_rate": _or_na(np.round((d["spread"] + 5) * 8) / 8, is_open),
        "rate_spread": _or_na(d["spread"], is_open),
        "hoepa_status": np.where(is_open, 3, 2),
        "total_loan_costs": _or_na((d["amount"] * 14 + 1500 + d["cltv"]).round(2), is_open),
        "origination_charges": _or_na(d["amount"] * 6 + 400, is_open),
        "discount_points": pick(["", "1250.0", "NA"], np.where(is_open, 2, d["age"] % 2)),
        "lender_credits": pick(["", "500.0", "NA"], np.where(is_open, 2, d["age"] % 5 == 0)),
        "loan_term": pick(["360", "180"], (d["lien"] == 2) | (d["tract"] % 11 == 0)),
        "property_value": _or_na((d["amount"] * 10 / d["cltv"]).astype(int) * 10_000 + 5000, d["stopped_early"]),
        "construction_method": d["construction"],
        "occupancy_type": d["occupancy"],
        "manufactured_home_secured_property_type": pick("31", d["construction"] - 1),
        "manufactured_home_land_property_interest": pick("51", d["construction"] - 1),
        "income": d["income"],
        "debt_to_income_ratio": pick([*dti, "NA"], np.where(d["action"] > 3, 81, d["dti"])),
        "applicant_credit_score_type": d["lender"] % 3 + 1,
        "co_applicant_credit_score_type": np.where(d["has_partner"], 9, 10),
        "applicant_age": pick(ages, np.digitize(d["age"], [25, 35, 45, 55, 65, 75])),
        "co_applicant_age": pick(["9999", "8888"], d["has_partner"]),
        "applicant_age_above_62": pick(["No", "Yes"], d["age"] >= 62),
        "denial_reason_1": pick(["10", "3", "1"], (d["action"] == 3) * (1 + (d["dti"] >= 50))),
        "tract_owner_occupied_units": 600 + d["tract"],
        "tract_one_to_four_family_homes": 1100 + d["tract"],
        "tract_median_age_of_housing_units": 20 + d["tract"] % 50,
    }
