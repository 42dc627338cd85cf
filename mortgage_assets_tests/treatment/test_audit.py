"""The examination from files: a submission file, an extract, public rows and own tables."""

import json
import os
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from mortgage_assets.analyses.treatment import findings
from mortgage_assets.analyses.treatment.result import Examined
from mortgage_assets.cli import audit, main
from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.sources.hmda import headers
from mortgage_assets.sources.peers import market_of_one_lender
from mortgage_assets.sources.simulate import hmda
from mortgage_assets.sources.simulate.lar import write_lar
from mortgage_assets.sources.simulate.lender import BLACK, Lender, draw_lender
from mortgage_assets.sources.simulate.practices import LEI, PRACTICES
from mortgage_assets_tests.sources.test_census import NAMES_2010, ZIP_CODES, stata
from mortgage_assets_tests.support import build, query, real, save, study, up_to, value

STEP = "examiner_screens"
FORMULA = '=HYPERLINK("x")'
EXAMINATION = f"[studies.exam]\nsource = 'hmda'\nkind = 'examination'\nlender = '{LEI}'\n"
ONLY_EXAMINATION = f"[studies.denial]\nenabled = false\n{EXAMINATION}"


def codes(home, name="exam", effect="concern"):
    return set(query(home, f"FROM findings WHERE study = '{name}' AND effect = '{effect}' AND step = '{STEP}'")["code"])


@pytest.fixture(scope="module")
def examined(tmp_path_factory):
    """A lender with every practice, its peers, and an extract that has branches, surnames and marital status."""
    root = tmp_path_factory.mktemp("examined")
    hmda.write_year(root / "raw", 2023, 12_000, odds_ratio=1)
    path = write_lar(root / "raw", 2023, 5000, practices=("pricing", "redlining"))
    filed = pd.read_csv(path, sep="|", skiprows=1, names=headers.SUBMISSION, dtype=str)
    extract = pd.DataFrame({"loan_number": filed["uli"].str[20:-2].astype(int)})
    extract["branch"] = np.where(extract.index % 2, FORMULA, "Main Street")
    extract["marital_status"] = np.where(extract.index % 3, "Married", "Unmarried")
    extract["last_name"] = np.where(extract.index % 2, "Smith", "Munoz")
    known_tracts = stata("GEOID20_Tract", [*filed["census_tract"].value_counts().index[:2], "72001000100"])
    save(root / "raw", names__csv=NAMES_2010, tracts__dta=known_tracts)
    extract.sample(frac=1, random_state=0).to_csv(root / "extract.csv", index=False)
    settings = f"{ONLY_EXAMINATION}treatment = {{ extract = 'extract.csv', legend = 'Privileged & secret' }}"
    return build(root, only=None, settings=settings)


@pytest.fixture
def copy(examined, tmp_path):
    return shutil.copytree(examined.root, tmp_path / "home")


def test_planted_practices_are_found_and_no_others(examined):
    assert codes(examined) == {"no_pricing_gap", "no_redlining_sign"}
    assert query(examined, "SELECT question, result FROM conclusions").to_numpy().tolist() == [["treatment", "concern"]]
    assert value(examined, "SELECT count(*) FROM recommendations") == 0
    spread = query(
        examined, f"FROM adjusted_gaps WHERE is_adjusted AND group_name = '{BLACK}' AND measure LIKE 'rate%'"
    )
    assert spread["product"].iloc[0] == "all products" and spread["low"].iloc[0] < 25 < spread["high"].iloc[0]
    assert value(examined, "SELECT count(*) FROM adjusted_gaps WHERE group_name = 'Unmarried'") > 0
    assert 0 < examined.result(STEP, "exam", Examined).proxied < 20
    assert {"branch", "loan officer", "market"} == set(query(examined, "FROM unit_gaps")["dimension"])


def test_the_report_holds_no_loan_or_officer_and_the_workbook_does(examined):
    report = (examined.reports / "exam.html").read_text()
    assert "Privileged &amp; secret" in report and "It does not cover age" in report
    assert f"{LEI}0000" not in report and "900101" not in report.split("<script")[0]
    assert not list(examined.reports.glob("*.xlsx"))
    assert not query(examined, "FROM unit_gaps")["unit"].str.startswith("9001").any()
    workbook = openpyxl.load_workbook(examined.root / "studies" / "exam" / "file-review.xlsx")
    assert all("Privileged & secret CONFIDENTIAL" in sheet["A1"].value for sheet in workbook)
    links = [cell.hyperlink.location for cell in workbook["Contents"]["A"] if cell.hyperlink]
    assert links == [f"'{name}'!A1" for name in workbook.sheetnames[1:]]
    files = list(workbook["Pricing 1"].iter_rows(min_row=5))
    assert {row[1].value for row in files} == {BLACK} and files[0][0].value.startswith(LEI)
    assert {cell.data_type for row in files for cell in row if cell.value == FORMULA} == {"s"}


def test_an_assessment_area_is_one_market_and_must_hold_the_lenders_business(examined):
    own = query(examined, f"SELECT tract, state, true AS is_originated FROM hmda_applications WHERE lender = '{LEI}'")
    counts = market_of_one_lender(examined, own, LEI, [2024], ["NY", "13121"]).counts
    inside = counts.query(f"lender == '{LEI}' and basis == 'loans' and segment == 'majority-minority tracts'")
    assert inside[["market", "volume"]].to_numpy().tolist() == [
        ["the assessment area", own["state"].isin(["NY", "GA"]).sum()]
    ]
    assert "mortgage fetch hmda --year 2021" in market_of_one_lender(examined, own, LEI, [2021], [])
    with pytest.raises(UsageError, match="no application in the assessment area VT"):
        market_of_one_lender(examined, own, LEI, [2023], ["VT"])


def test_an_own_table_with_tracts_is_compared_with_the_public_rows(examined, copy):
    columns = "tract AS census_tract, race, is_denied::INT AS bad"
    own = query(examined, f"SELECT {columns} FROM hmda_applications WHERE lender = '{LEI}' AND is_denied IS NOT NULL")
    home = study(copy, own, STEP, extra=f"decision = true\ntreatment.lei = '{LEI}'\n[studies.denial]\nenabled = false")
    flagged = query(home, "FROM redlining WHERE study = 'own' AND is_flagged")
    assert {"majority-minority tracts", "Black applicants"} <= set(flagged["segment"])


@pytest.mark.parametrize(
    ("text", "message"),
    [("loan_id,branch\n1,a\n1,b\n", "repeats"), ("loan_id,branch\nX1,a\nX2,b\n", "No id"), ("dti\n30\n", "loan ids")],
)
def test_an_extract_that_cannot_be_joined_is_refused(copy, text, message):
    (copy / "extract.csv").write_text(text)
    with pytest.raises(MortgageError, match=message):
        build(copy, only=up_to(STEP))


def test_a_market_has_its_planted_odds_ratio_and_its_redlining_lender(home):
    hmda.write_year(home / "raw", 2023, 40_000, odds_ratio=2.5, lenders=60, tracts=2000)
    built = build(home, only=up_to(STEP), settings="sample_rows = 2000")
    odds = query(built, f"FROM adjusted_gaps WHERE is_adjusted AND group_name = '{BLACK}'").iloc[0]
    assert odds["low"] < 2.5 < odds["high"] and odds["n"] > 2500
    assert codes(built, "denial") == {"no_adjusted_gap"}
    assert "not explained by the public fields" in value(built, "SELECT message FROM findings WHERE effect = 'concern'")
    assert value(built, "SELECT mode(lender) FROM redlining WHERE is_flagged") == "SIMULATED00000000003"
    sides = "JOIN hmda_applications {0} ON {0}.year || '-' || {0}.record = {0}_row_id"
    pairs = f"FROM matched_pairs {sides.format('denied')} {sides.format('approved')}"
    assert value(built, f"SELECT bool_and(denied.lender = approved.lender AND denied.is_denied) {pairs}")


def own_table(rows, **changes):
    table = draw_lender(np.random.default_rng(0), Lender(rows, **changes))
    table["status"] = np.select([table["is_fallout"], table["is_bad"]], ["Withdrawn", "Denied"], "Funded")
    unseen = ["tract_number", "minority_pct", "income_pct", "market", "age", "note_rate"]
    return table.drop(columns=[*unseen, *table.filter(regex="^is_")]).rename(columns={"status": "action_taken"})


def test_each_concern_can_fail_its_check_on_an_own_table(home):
    practices = tuple(name for name in PRACTICES if name not in ("redlining", "discouragement"))
    home.mkdir()
    own_table(15_000, practices=practices).to_csv(home / "own.csv", index=False)
    settings = "[studies.own]\nfile = 'own.csv'\noutcome = 'action_taken'\nbad = 'Denied'\ngood = ['Funded']\n"
    built = build(home, only=up_to(STEP), settings=f"{settings}decision = true")
    assert codes(built, "own") == {kind.code for kind in findings.ALL if kind.rule} - {"no_redlining_sign"}


def test_controls_do_not_follow_the_features_and_performance_alone_is_not_treatment(home):
    table = own_table(6000, score_gap=50)
    table = table[["credit_score", "dti", "cltv", "race"]].assign(bad=(table["action_taken"] == "Denied") * 1)
    decided = study(home / "a", table, STEP, extra="decision = true\nexclude = ['credit_score']")
    assert codes(decided, "own", "clear") and "raw_gap_is_explained" in codes(decided, "own", "remark")
    performed = study(home / "b", table, STEP, extra="treatment.exclude_controls = ['credit_score']")
    assert value(performed, "SELECT count(*) FROM findings WHERE question = 'treatment'") == 0
    assert "adjusted_performance_gap" in codes(performed, "own", "remark")


def test_race_is_proxied_where_it_is_missing_and_no_surname_is_kept(home):
    table = own_table(3000, practices=("pricing",))
    rng = np.random.default_rng(2)
    is_like_black = rng.random(len(table)) < np.where(table.pop("race") == BLACK, 0.9, 0.1)
    table["last_name"] = np.where(is_like_black, "Smith", "Null")
    table["zip_code"] = np.where(is_like_black, "02139", "20001")
    save(home / "raw", names__csv=NAMES_2010, zips__dta=ZIP_CODES)
    built = study(home, table, outcome="action_taken", bad="Denied", extra="kind = 'examination'\ndecision = true")
    proxied = query(built, "FROM adjusted_gaps WHERE is_proxied AND group_name = 'Black' AND measure LIKE 'rate%'")
    assert 0 < proxied["weighted_value"].iloc[0] < proxied["value"].iloc[0]
    report = (built.reports / "own.html").read_text()
    assert "(proxied range)" in report and "Smith" not in report


@pytest.fixture
def recorded(monkeypatch):
    """Run `mortgage audit` up to the point where it records its study, and return that study's settings."""

    def run(home, *arguments):
        calls = []
        monkeypatch.setattr(audit, "record_and_run", lambda _, file, name, values, paths=None: calls.append(values))
        monkeypatch.setattr(audit, "_read_first", lambda *_: 0)
        result = CliRunner().invoke(main, ["audit", *map(str, arguments), "--home", str(home)])
        return calls[0] if calls else result.output

    return run


def test_the_command_tells_its_inputs_apart(copy, recorded):
    submission = copy / "raw" / "simulated_lar_2023.txt"
    of_lender = {"source": "hmda", "kind": "examination", "lender": LEI}
    assert recorded(copy, submission) == recorded(copy) == of_lender
    assert recorded(copy, copy / "extract.csv") == of_lender | {"treatment": {"extract": "extract.csv"}}
    kept = recorded(copy, "--name", "exam", "--area", "NY,GA")["treatment"]
    assert kept == {"extract": "extract.csv", "legend": "Privileged & secret", "assessment_area": ["NY", "GA"]}
    assert recorded(copy, "--lender", "simulated00000000003")["lender"] == "SIMULATED00000000003"
    assert recorded(copy, copy / "extract.csv", "--outcome", "x", "--bad", "1")["decision"] is True
    assert "no rows of the lender NOBODY" in recorded(copy, "--lender", "nobody")
    assert "Choose one with --lender" in recorded(copy, copy / "raw" / "simulated_hmda_2023.zip")
    assert f"submission file of {LEI}" in recorded(copy, submission, "--lender", "OTHER")
    assert "mortgage fetch hmda" in recorded(copy / "empty")


def test_a_superseded_filing_is_refused_and_is_no_peer_of_another_lender(home, recorded):
    older, newer = (write_lar(home / folder, 2023, 300, seed) for seed, folder in enumerate(["a", "b"]))
    os.utime(older, (1e9, 1e9))
    built = build(home / "home", older, newer)
    assert "has a newer filing" in recorded(built.root, older)
    assert recorded(built.root, newer)["lender"] == LEI
    own = query(built, "SELECT tract, true AS is_originated FROM hmda_applications")
    assert "public HMDA rows" in market_of_one_lender(built, own, "ANOTHER", [2023], [])


def test_bostons_raw_and_linear_figures(home):
    extra = "protected = ['black']\ntreatment.form = 'linear'"
    built = study(home, real("tables/boston_1990.csv"), STEP, outcome="deny", extra=extra)
    odds = query(built, "FROM adjusted_gaps WHERE attribute = 'black' AND measure = 'denial odds ratio'")
    assert odds[["value", "low", "high"]].iloc[0].round(3).tolist() == [2.021, 1.419, 2.878]
    assert odds["value"].iloc[1] == pytest.approx(96 / 243 / (189 / 1852))


def test_a_real_lender_without_a_black_applicant_is_named(home):
    files = sorted(real("hmda").glob("*_home_purchase.csv"))
    built = build(home, *files, settings="[studies.denial]\nenabled = false")
    lender = value(built, "SELECT lender FROM hmda_applications GROUP BY ALL HAVING count(*) = 338")
    built = build(home, only=up_to(STEP), settings=ONLY_EXAMINATION.replace(f"'{LEI}'", json.dumps(lender)))
    message = value(built, "SELECT message FROM findings WHERE code = 'no_redlining_sign'")
    assert "none of the lender's" in message and "from Black applicants" in message
