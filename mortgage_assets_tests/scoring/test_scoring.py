import os
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from mortgage_assets import load_model
from mortgage_assets.errors import MortgageError
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.scoring.one_loan import explain
from mortgage_assets_tests.loan_files import origination
from mortgage_assets_tests.scoring.helpers import STRONG, WEAK, command, loans, rebuild
from mortgage_assets_tests.support import query, value


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.mark.parametrize("name", fitted_names())
def test_a_row_gets_the_same_answer_as_a_dictionary_alone_and_in_any_batch(lender, name):
    scorer, table = load_model("own", name, lender.root), loans(120, 9)
    table.loc[:9, "ltv"] = [0.9, 999, np.nan, -5, 500, 120, 96, 96, 96, 96]
    table.loc[8:11, "channel"] = ["Kiosk", None, " broker", "WEB"]
    batch = scorer.score(table)
    assert scorer.score(table.sample(frac=1, random_state=0)).sort_index().equals(batch)
    assert set(batch["decision"]) == {"approve", "decline", "refer"}
    for application, expected in zip(table.rename(columns=str.upper).to_dict("records"), records(batch), strict=True):
        assert scorer.score(application) == expected
    assert scorer.score(table.iloc[:0]).columns.equals(batch.columns)


def test_a_dictionary_takes_values_as_people_write_them(lender):
    scorer = load_model(home=lender.root)
    written = WEAK | {"credit_score": "610", "ltv": "96%", "income": "$90,000", "widget": np.float32(8)}
    assert scorer.score(written) == scorer.score(WEAK)
    with pytest.raises(MortgageError, match="needs the column ltv"):
        scorer.score({name: given for name, given in WEAK.items() if name != "ltv"})


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({"ltv": 0.55}, "wrong_unit:ltv"),
        ({"income": 90}, "wrong_unit:income"),
        ({"ltv": -55}, "impossible:ltv"),
        ({"credit_score": 8000}, "impossible:credit_score"),
        ({"widget": 9999}, "impossible:widget"),
        ({"credit_score": "NO HIT"}, "not_a_number:credit_score"),
        ({"income": 0}, "placeholder:income"),
        ({"months_since_inquiry": 99}, "placeholder:months_since_inquiry"),
        ({"months_since_inquiry": -1}, "impossible:months_since_inquiry"),
        ({"channel": "Kiosk"}, "unseen_category:channel"),
        ({"ltv": None}, "missing_required:ltv"),
        ({"ltv": 999}, "missing_required:ltv"),
        (dict.fromkeys(STRONG) | {"income": 180_000}, "mostly_missing"),
    ],
)
def test_nonsense_is_referred_with_its_cause(lender, change, flag):
    scorer = load_model("own", "lightgbm", lender.root)
    assert scorer.score(STRONG)["decision"] == "approve"
    result = scorer.score(STRONG | change)
    assert result["decision"] == "refer" and flag in result["flags"].split(";")
    assert result["referred_because"] and not result["reason_1"]


def test_a_code_for_unknown_scores_as_a_blank_does(lender):
    scorer = load_model(home=lender.root)
    assert scorer.score(WEAK | {"credit_score": 9999}) == scorer.score(WEAK | {"credit_score": ""})


def test_a_percentage_is_scored_on_the_scale_of_training(copy):
    table = loans(600).assign(ltv=lambda frame: frame["ltv"].round() / 100)
    table.to_csv(copy.root / "own.csv", index=False)
    scorer = load_model(home=rebuild(copy).root)
    assert scorer.score(table.assign(ltv=table["ltv"].map("{:.0%}".format))).equals(scorer.score(table))
    assert scorer.score(STRONG)["decision"] == "refer"


def test_odd_rows_are_flagged_and_csv_is_safe(lender, tmp_path):
    table = loans(400, 3).assign(income=lambda frame: frame["income"] * 2)
    table.loc[0, ["loan_id", "channel", "ltv"]] = ["=cmd()", "Kiosk", 120]
    table.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    remarks = load_model(home=lender.root).score_file(tmp_path / "new.csv", tmp_path / "out.csv")
    scored = pd.read_csv(tmp_path / "out.csv")
    assert scored["row_id"].tolist() == ["'=cmd()", *table["loan_id"][1:]]
    assert {"out_of_range:ltv", "unseen_category:channel"} <= set(scored["flags"][0].split(";"))
    assert [remark for remark in remarks if "Drift" in remark and "income" in remark]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="ltv"), "needs the column ltv"),
        (lambda table: table.assign(ltv=table["ltv"] / 100), "ltv in another unit"),
        (lambda table: table.assign(income=table["income"] / 1000), "income in another unit"),
        (lambda table: table.assign(income=table["income"] * 100), "income in another unit"),
        (lambda table: table.replace({"L00007": "L00002"}), "'L00002' repeated, in rows 3 and 8"),
        (lambda table: table.assign(ltv="high"), "not one number for ltv"),
    ],
)
def test_a_file_that_is_wrong_is_refused_and_nothing_is_written(copy, tmp_path, change, message):
    change(loans(30)).to_csv(tmp_path / "new.csv", index=False)
    arguments = "score", tmp_path / "new.csv", "--model", "lightgbm", "--out", tmp_path / "out.csv"
    assert message in command(copy, *arguments, code=1)
    assert not list(tmp_path.glob("*out*")) and not list(copy.root.glob("decisions/*/*"))


def test_a_word_among_numbers_refers_its_row_alone_and_a_usual_zero_is_decided(copy, tmp_path):
    rows = [STRONG | {"credit_score": "NO HIT"}, STRONG | {"loan_id": "B", "months_since_inquiry": 0}]
    pd.DataFrame(rows).to_csv(tmp_path / "new.csv", index=False)
    command(copy, "score", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["decision"].tolist() == ["refer", "approve"]
    assert "The value for credit score is not a number" in command(copy, "explain", "A")


def test_a_missing_id_column_is_said(lender, tmp_path):
    loans(3).drop(columns="loan_id").to_csv(tmp_path / "new.csv", index=False)
    remarks = load_model(home=lender.root).score_file(tmp_path / "new.csv", tmp_path / "out.parquet")
    assert "no id column (loan_id)" in " ".join(remarks)
    assert pd.read_parquet(tmp_path / "out.parquet")["row_id"].tolist() == ["1", "2", "3"]


def test_explain_finds_an_application_that_was_just_scored(copy, tmp_path):
    pd.DataFrame([WEAK | {"loan_id": "L00001", "channel": "Broker"}]).to_csv(tmp_path / "new.csv", index=False)
    assert "candidate" in command(copy, "score", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    scored = pd.read_csv(tmp_path / "out.csv").iloc[0]
    rebuild(copy, "policy.max_pd = 0.999")
    text = command(copy, "explain", "L00001")
    assert f"1. {scored['reason_1']}" in text and scored["model_version"] in text and "Broker" in text
    assert "do not replace" in text and "new.csv" in text
    assert "Outcome" in command(copy, "explain", "L00001", "--in-study")
    assert "No loan or row 'B'" in command(copy, "explain", "B", code=1)


def test_a_versions_folder_scores_alone_and_a_read_only_home_scores(copy, tmp_path, monkeypatch):
    scorer = load_model(home=copy.root)
    folder = shutil.copytree(scorer.folder, tmp_path / "elsewhere", ignore=shutil.ignore_patterns("*.parquet"))
    assert load_model(folder).score(WEAK) == scorer.score(WEAK)
    pd.DataFrame([WEAK]).to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    assert "read-only" in command(copy, "score", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert not list(copy.root.glob("decisions/*/*")) and len(pd.read_csv(tmp_path / "out.csv")) == 1


@pytest.mark.parametrize("name", fitted_names())
@pytest.mark.parametrize(
    ("study", "file", "ids"),
    [("delinquency", "sample_2008.zip", "{}"), ("denial", "simulated_hmda_2023.zip", "2023-{}")],
)
def test_scoring_an_agency_file_repeats_the_study(simulated, tmp_path, name, study, file, ids):
    load_model(study, name, simulated.root).score_file(simulated.raw / file, tmp_path / "out.parquet")
    scored = pd.read_parquet(tmp_path / "out.parquet")
    stored = query(
        simulated,
        f"""FROM predictions LEFT JOIN (FROM reason_codes WHERE rank = 1) USING (study, model, row_id)
        WHERE study = '{study}' AND model = '{name}' AND split = 'test'""",
    )
    both = stored.merge(scored.assign(row_id=scored["row_id"].map(ids.format)), on="row_id", how="left")
    decided = both[both["decision"] != "refer"]
    assert len(decided) > 0.995 * len(both) and (decided["probability_x"] == decided["probability_y"]).all()
    assert (decided["reason"].fillna("") == decided["reason_1"].fillna("")).all()
    assert scored["flags"].str.startswith("simulated_model").all()


@pytest.mark.parametrize(("study", "view"), [("delinquency", "freddie_originations"), ("denial", "hmda_applications")])
def test_computed_features_agree_between_a_frame_and_a_dictionary(simulated, study, view):
    scorer, rows = load_model(study, home=simulated.root), query(simulated, f"FROM {view} LIMIT 40")
    for application, expected in zip(rows.to_dict("records"), records(scorer.score(rows)), strict=True):
        assert scorer.score(application) | {"row_id": ""} == expected | {"row_id": ""}


def test_an_agency_file_with_a_bad_line_or_of_another_source_is_refused(simulated, tmp_path):
    with zipfile.ZipFile(tmp_path / "new.zip", "w") as archive:
        archive.writestr("a.txt", origination("F24Q10000001") + origination("F24Q10000002", credit_score="high"))
    for study, message in (("delinquency", "line 2 cannot be scored"), ("denial", "denial is a hmda study")):
        with pytest.raises(MortgageError, match=message):
            load_model(study, home=simulated.root).score_file(tmp_path / "new.zip", tmp_path / "out.csv")
    assert not list(tmp_path.glob("*out*"))


def test_explain_shows_the_reasons_and_the_months_behind_the_label(simulated):
    loan, reason = query(
        simulated,
        """SELECT row_id, reason FROM reason_codes JOIN predictions USING (study, model, row_id)
        WHERE is_bad AND model = 'scorecard' AND study = 'delinquency' AND rank = 1 ORDER BY 1""",
    ).iloc[0]
    text = explain(simulated, loan.lower(), model="scorecard")
    assert f"1. {reason}" in text and "SIMULATED" in text and "History" in text and "): yes" in text
    relief = value(simulated, "SELECT min(loan_id) FROM freddie_originations WHERE is_relief_refinance")
    assert "not available" in explain(simulated, relief)
