import re

import numpy as np
import pandas as pd
import pytest

from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.table.special_values import special_values
from mortgage_assets.sources.table.understanding import read_sheet, understand
from mortgage_assets.studies.roles import ROLES
from mortgage_assets.studies.roles.matching import role_by_values, roles_by_name

NAMES = {
    "credit_score": "fico CSCORE_B creditscore BorrFICOScore orig_fico vantage_score Borrower1CreditScoreValue",
    "co_credit_score": "CSCORE_C coborrower_fico co-applicant_credit_score",
    "ltv": "OLTV ltv_pct LoanToValue loan_to_value_ratio origltv",
    "cltv": "OCLTV combined_loan_to_value_ratio hcltv",
    "dti": "DEBTINC debt_to_income_ratio BackEndRatio dti",
    "income": "applicant_income annual_inc MonthlyIncome ApplicantIncome income_at_origination",
    "loan_amount": "orig_upb loan_amnt NoteAmount LoanAmt original_balance",
    "term": "orig_loan_term term_months",
    "prior_delinquencies": "delinq_2yrs DELINQ num_30dpd_last_24m prior_delinquencies NumberOfTimes90DaysLate "
    "late_payments previous_defaults mortgage_lates_12m num_delinquencies",
    "foreclosure": "prior_foreclosure foreclosures",
    "credit_history_length": "age_of_oldest_trade CLAGE credit_age credit_history_length",
    "race": "applicant_race_1 derived_race BoRace black RaceCd is_minority applicantrace",
    "ethnicity": "derived_ethnicity hispanic_flag borr_eth",
    "sex": "SEX applicantsex CODE_GENDER co-applicant_sex is_female gndr borrowergender home_owner_sex",
    "age": "ApplicantAge borrower_age_at_loan_origination age_at_application age_of_borrower applicant_age_above_62 "
    "borrowerage age_group loan_applicant_age age_oldest_borrower",
    "birth_date": "dob DAYS_BIRTH birthdate year_of_birth",
    "marital_status": "marital_status family_status Married MARRIAGE maritalstatus mar_stat spouse_income",
    "familial_status": "num_children NumberOfDependents household_size kids num_dep",
    "national_origin": "citizenship country_of_birth national_origin foreign_worker birthplace immigration_status",
    "language": "preferred_language lang_pref limited_english",
    "religion": "religion",
    "disability": "disability_income is_disabled",
    "public_assistance": "public_assistance receives_snap section8",
    "surname": "borrower_last_name lname Surname",
    "person_name": "borrower_name first_name name",
    "street_address": "property_address street",
    "employer": "employer_name emp_title",
    "contact": "email borrower_phone",
    "zip": "zip_code property_zip_code ZIP3 postal_code zipcode",
    "tract": "census_tract",
    "state": "addr_state PROPERTY_STATE state_code",
    "msa": "derived_msa-md cbsa",
    "borrowers": "NUM_BO number_of_borrowers has_coborrower",
    "note_rate": "ORIG_RATE interest_rate int_rate",
    "loan_officer": "loan_officer mlo_nmls_id",
    "aus_result": "aus_result_1 DU_Recommendation",
    "tract_minority": "tract_minority_population_percent",
    "tract_income": "tract_to_msa_income_percentage",
    "servicer": "servicer_name special_servicer",
    "loan_age": "loan_age months_on_book age_of_loan seasoning",
    "current_balance": "current_actual_upb out_prncp curr_bal",
    "current_rate": "current_interest_rate CURR_RATE",
    "delinquency_status": "DLQ_STATUS current_loan_delinquency_status days_past_due",
    "since_origination": "times_30dpd_since_origination",
    "modification": "modified_flag MOD_FLAG forbearance",
    "payoff": "zero_balance_code prepaid",
    "loss": "recoveries net_sales_proceeds charge_off_amount",
    "performance": "ever_90dpd ever_delinquent last_pymnt_amnt",
    "denial_reason": "denial_reason_1",
    "action_taken": "action_taken denied",
    "decision_date": "action_taken_date",
    "application_date": "application_date app_dt",
    "first_payment_date": "FIRST_PAY first_payment_date",
    "reporting_date": "monthly_reporting_period as_of_date",
    "loan_id": "loan_sequence_number LoanID app_id",
    "weight": "sample_weight wgt",
}
FEATURES = """mortgage percentage coverage_ratio average_balance property_age account_age vehicle_age single_family
    white_collar mths_since_last_delinq chargeoff_within_12_mths tot_cur_bal prepayment_penalty years_at_address
    down_payment_assistance leverage garage_spaces trace_count essex_flag age_of_property education cash_flow
    months_since_bankruptcy credit_limit first_time_homebuyer_flag num_open_accounts loan_type income_year_to_date
    prior_loan_modification employment_status payment_shock home_ownership loan_program gift_funds"""


def role_of(name, jurisdiction="US"):
    return next(roles_by_name(name, jurisdiction), None)


def understood(folder, table):
    pd.DataFrame(table).to_parquet(folder / "table.parquet")
    settings = StudySettings.model_construct()
    return understand(read_sheet(folder / "table.parquet", settings), settings)


@pytest.mark.parametrize("role", ROLES.values(), ids=ROLES)
def test_every_role_keeps_the_contract(role):
    assert re.fullmatch(r"[a-z_]+", role.name) and role.label and (role.names or role.whole)
    assert bool(role.why) == (role.use != "factor")
    assert (role.low is None or role.high is None or role.low < role.high) and (
        role.unit == "" or role.kind == "number"
    )
    assert not role.direction or {1: role.too_high, -1: role.too_low}[role.direction]
    assert role.use != "factor" or role.reason or role.too_high or role.too_low
    for sentence in filter(None, (role.reason, role.too_high, role.too_low)):
        assert sentence[0].isupper() and "{" not in sentence.replace("{value}", "")
    assert set(role.meanings) >= set(role.hmda_codes.values()) - {"other", "not applicable"} or not role.meanings
    feature = role.feature("column")
    assert feature.role == role.name and feature.reason_code == (role.group or role.name).upper()
    assert role.high is None or not any(role.low < code < role.high for code in role.unknown_codes)


def test_names_get_their_roles_in_any_letter_case_and_spacing():
    wrong = {}
    for role, names in NAMES.items():
        for name in names.split():
            for spelling in {name, name.replace("_", " ").upper() if "_" in name else name}:
                found = role_of(spelling)
                if not found or found.name != role:
                    wrong[spelling] = found and found.name
    assert not wrong


def test_look_alikes_stay_features():
    found = {name: role_of(name) for name in FEATURES.split()}
    assert not {name: role.name for name, role in found.items() if role and role.use != "factor"}


def test_servicing_names_are_kept_out_by_their_kind_of_word():
    names = """REFRESH_FICO LATE_CHG_BAL BK_CHAPTER_POST EPD_FLAG REPURCH_IND SUSPENSE_BAL CORP_ADV_BAL PTP_IND
        NSF_CNT_LTD fcl_attorney_fee NoticeOfDefault prin_paid_ytd latest_avm_value ending_escrow_bal months_in_arrears
        ever_modified cum_interest ACCRD_INTRST PRNCPL_OTSTNDNG curtailment_amt mi_claim_amt current_grade
        default_12m"""
    found = {name: role_of(name) for name in names.split()}
    assert not [name for name, role in found.items() if not role or role.use != "after_decision"]


def test_the_applicants_own_past_and_present_stay_features():
    names = """current_income curr_monthly_debt CURR_HSG_PMT current_rent years_at_current_job income_ytd PRIOR_FC_IND
        months_since_foreclosure num_trades_ever_90dpd CurrentCreditLines total_current_balance current_savings_balance
        bureau_amount_past_due missed_payments down_payment_paid lifetime_rate_cap open_bankruptcy acc_now_delinq"""
    found = {name: role_of(name) for name in names.split()}
    assert not {name: role.name for name, role in found.items() if role and role.use != "factor"}


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("AIAN_IND", ["Y", "N"], "race"),
        ("ITIN", ["Y", "N"], "national_origin"),
        ("ITIN", [f"9{number:08d}" for number in range(99)], "personal_id"),
        ("MMCT_IND", ["Y", "N"], "area_demographics"),
        ("PROP_LAT", ["35.1", "36.2"], "place"),
        ("UW", ["A", "B"], "staff"),
        ("MILITARY_SVC_IND", ["Y", "N"], "military_status"),
        ("RETIRED_IND", ["Y", "N"], "retired"),
        ("field_7", ["Ann Exampleton", "Testerly, Paul", "Zed Q. Sampleby"], "person_name"),
        ("LoanStatus", ["Funded", "Declined", "Withdrawn by applicant"], "action_taken"),
        ("LoanStatus", ["Funded", "Closed", "Charged off"], "performance"),
        ("field_7", ["Single Wide", "Double Wide", "Site Built"], None),
    ],
)
def test_house_names_get_their_roles_with_their_values(tmp_path, name, values, role):
    (column,) = understood(tmp_path, {name: values * 20})
    assert (column.role and column.role.name) == role


def test_risk_falls_with_the_time_since_an_event_however_that_is_coded(tmp_path):
    months = np.arange(400) % 80 + 1
    table = {"MOS_SINCE_DLQ": months, "mths_since_late": months * (months < 40), "DAYS_EMPLOYED": -30 * months}
    plain, zero_for_never, backward = (column.feature for column in understood(tmp_path, table))
    assert (plain.direction, plain.special) == (-1, [])
    assert (zero_for_never.direction, zero_for_never.special) == (-1, [0])
    assert backward.direction == 1 and "too short" in backward.reason_if_high


def test_the_jurisdiction_decides_what_is_protected():
    assert role_of("public_assistance", "UK") is None and role_of("sex", "UK").use == "protected"


@pytest.mark.parametrize(
    ("values", "role"),
    [
        ("Male Female", "sex"),
        ("White Black Other", "race"),
        ("Married Single Widow", "marital_status"),
        ("Mexico India USA", "national_origin"),
        ("CA TX NY", "state"),
        ("a@example.com b@example.com", "contact"),
        ("S M L XL", None),
        ("Single-family Condo", None),
    ],
)
def test_values_give_a_role_away(values, role):
    found = role_by_values(dict.fromkeys(values.split(), 50))
    assert (found and found.name) == role


def test_the_agencies_features_come_from_the_roles():
    for source in SOURCES.values():
        if catalog := source.offer("features"):
            assert all(feature.is_standard_factor for feature in catalog.default)
            assert all(ROLES[feature.role].use == "on_request" for feature in catalog.optional)


@pytest.mark.parametrize("seed", range(5))
def test_planted_codes_are_found_and_ordinary_tails_are_not(seed):
    rng = np.random.default_rng(seed)
    counts, amounts = rng.poisson(4, 3000) * 1.0, rng.lognormal(8, 1, 3000).round()
    months = rng.integers(0, 60, 3000) * 1.0
    for ordinary in (counts, amounts, months, rng.normal(0, 1.2, 3000).round(), rng.choice([180.0, 240, 360], 3000)):
        assert special_values(ordinary) == []
    for values, codes in ((counts, [96, 98]), (amounts, [-1, 9999999]), (months, [-9, -8, -7]), (months, [365243])):
        assert special_values(np.concatenate([values, np.repeat(codes, 200)])) == codes
