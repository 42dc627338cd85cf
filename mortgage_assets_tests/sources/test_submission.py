import io
import os

import pandas as pd
import pytest

from mortgage_assets.sources.hmda import headers, offers
from mortgage_assets.sources.hmda.tables import YearRead
from mortgage_assets.sources.identify import identify
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.support import build, query, real, save

LEI = "INVENTEDLENDER000001"
RECORD = dict.fromkeys(headers.SUBMISSION, "") | {
    "record_identifier": "2",
    "lei": LEI,
    "application_date": "20221215",
    "action_taken_date": "20230201",
    "loan_type": "1",
    "loan_purpose": "1",
    "preapproval": "2",
    "construction_method": "1",
    "occupancy_type": "1",
    "loan_amount": "288060",
    "action_taken": "3",
    "street_address": "1 Secret Way, Apt 2",
    "city": "Secretville",
    "state_code": "CA",
    "zip_code": "02139-1234",
    "county_code": "06001",
    "census_tract": "06001423700",
    "applicant_ethnicity_1": "2",
    "applicant_race_1": "3",
    "applicant_race_tribe_text": "Secret text",
    "applicant_sex": "2",
    "co_applicant_sex": "5",
    "applicant_age": "62",
    "co_applicant_age": "9999",
    "income": "85",
    "lien_status": "1",
    "applicant_credit_score": "688",
    "co_applicant_credit_score": "9999",
    "denial_reason_1": "1",
    "denial_reason_2": "3",
    "denial_reason_3": "4",
    "debt_to_income_ratio": "60.9",
    "total_units": "1",
    "submission_of_application": "2",
    "nmlsr_id": "123456",
    "aus_1": "1",
    "aus_result_1": "3",
    "business_or_commercial_purpose": "2",
}


def lar(loans=range(20), stated=None, quarter=4, **changes):
    count = len(loans) if stated is None else stated
    sheet = (
        f"1|Invented Bank|2023|{quarter}|Secret|555-555-5555|a@example.com|1 Main|Troy|NY|12180|9|{count}|01-1|{LEI}"
    )
    return "\n".join([sheet, *("|".join((RECORD | {"uli": f"LOAN{n}"} | changes).values()) for n in loans)]) + "\n"


def public(lenders):
    place = {"derived_msa_md": "36084", "tract_population": "4000", "tract_minority_population_percent": "61.5"}
    row = RECORD | place | {"activity_year": "2023", "debt_to_income_ratio": "40", "applicant_age": "55-64"}
    rows = pd.DataFrame([row | {"lei": lei, "income": n} for n, lei in enumerate(lenders)])
    return rows.reindex(columns=headers.SNAPSHOT).to_csv(index=False)


def loaded(folder, **files):
    home = build(folder / "home", save(folder / "in", **files), only=["hmda_applications"])
    return home, query(home, "SELECT * EXCLUDE (file) FROM hmda_applications ORDER BY record")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("lar"), lar=lar())


def test_confidential_fields_load_and_addresses_do_not(clean):
    home, rows = clean
    expected = {
        "year": 2023,
        "loan_id": "LOAN0",
        "credit_score": 688,
        "age": 62,
        "age_band": "55-64",
        "dti_pct": 60.9,
        "dti_band": "50%-60%",
        "is_age_62_plus": True,
        "aus_result": "refer/eligible",
        "is_aus_approved": False,
        "loan_officer": "123456",
        "zip_code": "02139",
        "income_usd": 85_000,
        "loan_amount_usd": 288_060,
        "other_denial_reasons": "credit history; collateral",
        "race": "Black or African American",
    }
    assert rows.iloc[0][list(expected)].to_dict() == expected
    assert (rows["action_date"] - rows["application_date"]).dt.days.eq(48).all()
    assert rows[["co_applicant_credit_score", "co_applicant_age"]].isna().all(axis=None)
    assert "Secret" not in rows.to_csv() + "".join(path.read_text() for path in home.root.rglob("*.json"))
    assert home.result("hmda_applications", "2023", YearRead).submitted_lenders == {LEI: "Invented Bank"}


def in_a_spreadsheet():
    """Lines are padded to one width, and numbers lose their leading zeros."""
    rows = pd.read_csv(io.StringIO(lar()), sep="|", names=range(110), dtype=str, keep_default_na=False)
    return rows.map(lambda cell: int(cell) if str(cell).isdigit() else cell)


def workbook():
    in_a_spreadsheet().to_excel(content := io.BytesIO(), header=False, index=False, engine="openpyxl")
    return content.getvalue()


SAVES = {
    "no first line": lambda: lar().split("\n", 1)[1],
    "CSV": lambda: in_a_spreadsheet().to_csv(header=False, index=False, lineterminator="\r\n"),
    "pandas": lambda: in_a_spreadsheet().to_csv(),
    "Unicode text": lambda: in_a_spreadsheet().to_csv(header=False, index=False, sep="\t").encode("utf-16"),
    "workbook": workbook,
    "US dates": lambda: lar(application_date="12/15/2022", action_taken_date="2/1/2023"),
}


@pytest.mark.parametrize("how", SAVES)
def test_a_resaved_file_gives_the_same_rows(tmp_path, clean, how):
    pd.testing.assert_frame_equal(loaded(tmp_path, lar=SAVES[how]())[1], clean[1])
    assert offers.register_in(tmp_path / "in" / "lar") == offers.Register(["2023"], LEI)


def test_a_count_that_disagrees_with_the_sheet_fails_the_gate(tmp_path):
    with pytest.raises(GateError, match="says 21 records, but it has 20"):
        loaded(tmp_path, lar=lar(stated=21))


def test_a_spoiled_first_record_is_not_taken_for_a_title(tmp_path):
    with pytest.raises(GateError, match="1 of the 20 lines"):
        loaded(tmp_path, lar=lar().replace("\n2|", "\n|", 1))


def test_it_supersedes_public_rows_and_takes_their_demographics(tmp_path):
    lenders = [LEI] * 19 + ["INVENTEDLENDER000002"] * 7
    home, rows = loaded(tmp_path, lar=lar(), state=public(lenders), county=public(lenders[:-1]))
    assert rows.groupby("lender")["is_submitted"].agg(["size", "count"]).to_numpy().tolist() == [[20, 20], [7, 0]]
    assert set(rows["tract_minority_pct"]) == {61.5} and set(rows["msa"]) == {"36084"}
    assert "replace its" in " ".join(home.manifest("hmda_applications", "2023").notes)


def test_the_newest_annual_filing_wins_and_quarters_add_up(tmp_path):
    folder = save(tmp_path / "a" / "in", first=lar(range(30)), quarter=lar([99], quarter=1))
    os.utime(folder / "first", (1, 1))
    assert len(loaded(tmp_path / "a", corrected=lar(range(25)))[1]) == 25
    assert len(loaded(tmp_path / "b", one=lar(range(10), quarter=1), two=lar(range(8, 15), quarter=2))[1]) == 15


def test_its_records_can_be_scored(tmp_path):
    [member], _, _ = identify(save(tmp_path, lar=lar(action_taken="")) / "lar", tmp_path)
    assert offers.applications(member, "hmda_historic") is None
    assert next(offers.applications(member, "hmda"))["loan_id"].to_pylist() == [f"LOAN{n}" for n in range(20)]


def test_the_agencys_test_file_gives_its_known_totals(home):
    totals = "SELECT count(*), count(is_denied), count_if(is_denied), sum(loan_amount_usd) FROM hmda_applications"
    assert query(build(home, real("lar")), totals).iloc[0].tolist() == [1000, 390, 150, 237_258_590]
