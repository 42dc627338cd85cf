import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mortgage_assets.errors import UsageError
from mortgage_assets.settings import parse_settings
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.hmda import features as hmda
from mortgage_assets.studies import splits
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.support import applicants, build, query, study, value


def periods(**bad):
    return pd.DataFrame([{"period": p, "is_bad": n < count} for p, count in bad.items() for n in range(count + 100)])


def test_the_test_set_goes_back_until_it_has_enough_bad_rows():
    rows = periods(a=4000, b=300, c=300, d=600, e=500)
    rows["split"], is_out_of_time = splits.assign(rows, list("abcde"), StudySettings.model_construct(), 0)
    assert is_out_of_time and set(rows["period"][rows["split"] == "test"]) == {"d", "e"}
    assert set(rows["period"][splits.calibration_rows(rows, list("abcde"))]) == {"b", "c"}


def test_one_period_is_split_at_random_by_outcome():
    rows = periods(a=60)
    split, is_out_of_time = splits.assign(rows, ["a"], StudySettings.model_construct(), 0)
    assert not is_out_of_time and rows["is_bad"][split == "test"].value_counts().tolist() == [25, 15]


def test_a_freddie_study(simulated):
    data = load_dataset(simulated, "delinquency")
    assert data.rows.groupby("split")["period"].unique().map(list).to_dict() == {
        "train": ["2006", "2007"],
        "test": ["2008"],
        "unlabelled": ["2010"],
    }
    assert not {"rate_pct", "borrowers", "state"} & set(data.inputs) and set(data.X["channel"]) == {
        "retail",
        "third party",
    }
    joined = "FROM study_dataset JOIN freddie_originations ON row_id = loan_id JOIN freddie_cohorts USING (loan_id)"
    wrong = "horizon_months = 24 AND (is_relief_refinance OR is_bad IS DISTINCT FROM is_90dpd_outside_relief)"
    assert value(simulated, f"SELECT count(*) {joined} WHERE {wrong}") == 0


def test_a_crisis_back_test_with_a_horizon_of_its_own(simulated, home):
    shutil.copytree(simulated.root, home)
    settings = "[studies.crisis]\ntrain = [2006]\ntest = [2007]\nhorizon_months = 30\ninclude = ['rate_pct']"
    data = load_dataset(build(home, only=["freddie_cohorts", "study_dataset"], settings=settings), "crisis")
    assert set(data.split("train", "test").rows["period"]) == {"2006", "2007"} and "rate_pct" in data.inputs
    assert value(home, "SELECT count(*) FROM freddie_cohorts WHERE horizon_months = 30") == 12_600


@pytest.mark.parametrize(
    ("name", "feature", "message"),
    [
        ("delinquency", "months_late", "after origination"),
        ("denial", "interest_rate_pct", "after the decision"),
        ("denial", "race", "protected"),
        ("denial", "lendr", "Did you mean 'lender'"),
    ],
)
def test_forbidden_features_are_refused_with_the_reason(simulated, home, name, feature, message):
    shutil.copytree(simulated.root, home)
    with pytest.raises(UsageError, match=message):
        build(home, only=["study_dataset"], settings=f"[studies.{name}]\ninclude = ['{feature}']")


def test_the_gate_catches_a_forbidden_field_inside_a_feature(simulated, home, monkeypatch):
    shutil.copytree(simulated.root, home)
    sneaked = [*hmda.MODERN.default, Feature("sold", "category", "sold", sql="purchaser_type > 0")]
    monkeypatch.setattr(hmda, "MODERN", replace(hmda.MODERN, default=sneaked))
    with pytest.raises(GateError, match="purchaser_type must not be used"):
        build(home, only=["study_dataset"], settings="[studies.denial]\nall_features = true")


def test_one_lender_is_studied_on_all_of_its_rows(simulated, home):
    shutil.copytree(simulated.root, home)
    lender = "SIMULATED00000000000"
    built = build(home, only=["study_dataset"], settings=f"[studies.one]\nsource = 'hmda'\nlender = '{lender}'")
    decided = value(built, f"SELECT count(is_denied) FROM hmda_applications WHERE lender = '{lender}'")
    assert len(load_dataset(built, "one").rows) == decided


def test_too_little_data_is_skipped_but_still_audited(tmp_path):
    few = applicants(40)
    assert "too little data" in study(tmp_path / "a", few.drop(columns="sex")).manifest("report", "own").skipped
    audited = study(tmp_path / "b", few)
    assert query(audited, "SELECT n FROM bias_audit")["n"].sum() == 40 and (audited.reports / "own.html").exists()


def test_nothing_is_fitted_or_chosen_on_the_test_set(tmp_path):
    table, found = applicants(700), []
    scrambled = table.assign(bad=np.where(table["year"] == 2021, 1 - table["bad"], table["bad"]))
    for name, rows in (("a", table), ("b", scrambled)):
        built = study(tmp_path / name, rows, "cutoffs", extra="period = 'year'\ntest = [2021]\ndecision = true")
        found.append(
            [query(built, sql) for sql in ("SELECT probability FROM predictions", "SELECT threshold FROM cutoffs")]
        )
    assert all(ours.equals(theirs) for ours, theirs in zip(*found, strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sede = 1", "Did you mean 'seed'"),
        ("[studies.x.costs]\nlgdd = 0.2", "studies.x.costs.*Did you mean 'lgd'"),
        ("[studies.x.costs]\nlgd = 45", "less than or equal to 1"),
        ("[studies.'../x']", "cannot name a study"),
        ("seed =", "not valid TOML"),
        ("[studies.denial]\nhorizon_months = 36", "applies to source .*freddie"),
    ],
)
def test_wrong_settings_are_explained(text, message):
    with pytest.raises(UsageError, match=message):
        parse_settings(text, "mortgage.toml")
