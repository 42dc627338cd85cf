"""An invented lender's submission file. It works in the same tracts as the invented public rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.sources.hmda import headers
from mortgage_assets.sources.simulate import hmda
from mortgage_assets.sources.simulate.geography import TRACTS, Geography
from mortgage_assets.sources.simulate.hmda import or_na
from mortgage_assets.sources.simulate.lender import BLACK, HISPANIC, WHITE, Lender, draw_lender
from mortgage_assets.sources.simulate.practices import LEI
from mortgage_assets.sources.simulate.writing import pick, refuse_to_overwrite, write_lines

_RACE_CODES = {WHITE: 5, HISPANIC: 5, BLACK: 3, "Asian": 2, "American Indian or Alaska Native": 1, "Not provided": 6}
_GROUPS = dict(zip(_RACE_CODES, (0.575, 0.105, 0.10, 0.075, 0.01, 0.135), strict=True))
"""About those of the invented public rows, so that a fair lender matches its peers."""


def write_lar(
    folder: Path, year: int, rows: int, seed: int = 0, practices: Sequence[str] = (), tracts: int = TRACTS
) -> Path:
    """Write a submission file with its transmittal sheet, in which the named `PRACTICES` are planted."""
    lender = Lender(
        rows,
        tuple(practices),
        _GROUPS,
        score_gap=30,
        purposes=2,
        has_fha=True,
        has_price_grid=True,
        has_underwriting_system=True,
        has_fallout=True,
        year=year,
        tracts=tracts,
    )
    drawn = draw_lender(np.random.default_rng([seed, year]), lender)
    path = folder / f"simulated_lar_{year}.txt"
    folder.mkdir(parents=True, exist_ok=True)
    refuse_to_overwrite(path)
    sheet = f"1|SIMULATED LENDER|{year}|4|NA|NA|NA|NA|NA|NY|00000|9|{len(drawn)}|00-0000000|{LEI}\n"
    draft = path.with_name(f".{path.name}")
    with draft.open("wb") as out:
        out.write(sheet.encode())
        write_lines(out, headers.SUBMISSION, _fields(drawn, Geography(tracts)), "|")
    return draft.replace(path)


def universal_loan_id(number: int) -> str:
    """The LEI, the loan number, and the two check digits of ISO 7064's MOD 97-10."""
    stem = f"{LEI}{number:08d}"
    digits = "".join(str(int(character, 36)) for character in stem)
    return f"{stem}{98 - int(digits) * 100 % 97:02d}"


def _fields(drawn: pd.DataFrame, places: Geography) -> dict[str, Any]:
    tract = drawn["tract_number"].to_numpy()
    is_open = ~drawn["is_originated"].to_numpy()
    is_fallout = drawn["is_fallout"].to_numpy()
    race = drawn["race"].astype("str")

    def codes(column: str) -> np.ndarray:
        return drawn[column].cat.codes.to_numpy()

    def if_known(column: str) -> Any:
        return or_na(drawn[column].to_numpy(), drawn[column].isna().to_numpy())

    return {
        **hmda.USUAL_CODES,
        **dict.fromkeys(["construction_method", "occupancy_type", "lien_status", "applicant_credit_score_type"], "1"),
        **dict.fromkeys(["street_address", "city", "zip_code"], "NA"),
        **dict.fromkeys(["co_applicant_age", "co_applicant_credit_score"], "9999"),
        **dict.fromkeys(["co_applicant_ethnicity_1", "co_applicant_sex"], "5"),
        "co_applicant_race_1": "8",
        "co_applicant_credit_score_type": "10",
        "record_identifier": "2",
        "lei": LEI,
        "uli": [universal_loan_id(number) for number in range(1, len(drawn) + 1)],
        "application_date": drawn["application_date"].dt.strftime("%Y%m%d"),
        "action_taken_date": drawn["decision_date"].dt.strftime("%Y%m%d"),
        "loan_type": codes("loan_type") + 1,
        "loan_purpose": pick(["1", "31", "32", "2"], codes("purpose")),
        "preapproval": "2",
        "loan_amount": drawn["loan_amount"].astype(int),
        "action_taken": np.select([is_fallout, drawn["is_bad"]], [4 + (tract % 4 == 0), 3], 1),
        "state_code": pick(places.states, tract),
        "county_code": pick(places.counties, tract),
        "census_tract": pick(places.codes, tract),
        "applicant_ethnicity_1": np.select([race == HISPANIC, race == "Not provided"], [1, 3], 2),
        "applicant_race_1": race.map(_RACE_CODES),
        "applicant_sex": codes("sex") + 1,
        "applicant_age": drawn["age"],
        "income": (drawn["income"] / 1000).astype(int),
        "purchaser_type": "0",
        "rate_spread": if_known("rate_spread"),
        "hoepa_status": np.where(is_open, 3, 2),
        "applicant_credit_score": drawn["credit_score"].fillna(8888).astype(int),
        "denial_reason_1": pick(["10", "3", "1", "4"], codes("denial_reason") + 1),
        "total_loan_costs": or_na((drawn["fees"] + 0.006 * drawn["loan_amount"]).round(2).to_numpy(), is_open),
        "origination_charges": if_known("fees"),
        **dict.fromkeys(["discount_points", "lender_credits"], pick(["", "NA"], is_open)),
        "interest_rate": if_known("note_rate"),
        "debt_to_income_ratio": if_known("dti"),
        "combined_loan_to_value_ratio": if_known("cltv"),
        "loan_term": "360",
        "property_value": or_na((100 * drawn["loan_amount"] / drawn["cltv"]).round().to_numpy(), is_fallout),
        "manufactured_home_secured_property_type": "3",
        "manufactured_home_land_property_interest": "5",
        "nmlsr_id": drawn["loan_officer"].astype("str"),
        "aus_1": np.where(is_fallout, 6, 1),
        "aus_result_1": np.where(is_fallout, 17, 1 + 2 * codes("aus_result")),
    }
