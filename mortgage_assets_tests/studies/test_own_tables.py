import numpy as np
import pandas as pd
import pytest

from mortgage_assets.errors import MortgageError
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.table.inspection import inspect_table
from mortgage_assets.sources.table.role_table import read_role_table
from mortgage_assets.studies.dataset import load_dataset, load_population, load_role_columns
from mortgage_assets.studies.features import RARE
from mortgage_assets.studies.tables import STUDY_COLUMNS
from mortgage_assets.warehouse.finding import FINDINGS
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.sources.test_census import NAMES_2010, ZIP_CODES
from mortgage_assets_tests.support import applicants, build, save, study

TABLE = applicants(600)


def dataset(root, table, **options):
    return load_dataset(study(root, table, "study_dataset", **options), "own")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return dataset(tmp_path_factory.mktemp("clean"), TABLE, extra="period = 'Year'")


def excel(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Loans of the branch"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)


def dated(form):
    return lambda path: TABLE.assign(
        year=pd.to_datetime(TABLE["year"].astype(str) + "-06-15").dt.strftime(form)
    ).to_csv(path, index=False)


SAVES = {
    "semicolons": lambda path: TABLE.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    "tabs and an index": lambda path: TABLE.to_csv(path, sep="\t", lineterminator="\r\n"),
    "title and empty rows": lambda path: path.write_text(
        "Loans, 2018 to 2021\n,,,,,,,\n" + TABLE.to_csv(index=False).replace("\n", "\n\n,,,,,,,\n", 4)
    ),
    "case and spaces": lambda path: (
        TABLE.assign(channel=TABLE["channel"].mask(TABLE.index % 4 == 0, " " + TABLE["channel"].str.upper()))
        .rename(columns={"bad": " BAD "})
        .to_csv(path, index=False)
    ),
    "money and percent": lambda path: TABLE.assign(
        income=TABLE["income"].map("${:,.0f}".format), ltv=TABLE["ltv"].map("{}%".format)
    ).to_csv(path, index=False, na_rep="N/A"),
    "booleans": lambda path: TABLE.astype({"bad": bool}).to_csv(path, index=False),
    "parquet": lambda path: TABLE.astype({"channel": "category"}).to_parquet(path),
    "excel": excel,
    "day first": dated("%d.%m.%Y"),
    "month names": dated("%b %d, %Y"),
    "day numbers": lambda path: TABLE.assign(year=43266 + 365 * (TABLE["year"] - 2018)).to_csv(path, index=False),
    "wide letters": lambda path: TABLE.assign(
        channel=TABLE["channel"].mask((TABLE.index % 4 == 0) & (TABLE["channel"] == "Web"), "\uff37eb")
    ).to_csv(path, index=False),
}


@pytest.mark.parametrize("how", SAVES)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, clean, how):
    SAVES[how](path := tmp_path / "table.xlsx")
    copy = dataset(tmp_path, path, extra="period = 'Year'")
    for part in ("rows", "X", "groups"):
        pd.testing.assert_frame_equal(getattr(clean, part), getattr(copy, part))
    assert list(clean.X) == ["credit_score", "ltv", "income", "channel"] and clean.rows["row_id"][0] == "L00000"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("bad;amount\n1;1,200\n0;3,400\n", {}, "decimal mark or a thousands separator"),
        ("bad,day\n1,01/02/2024\n0,03/04/2024\n0,05/06/2024", {"extra": "period = 'day'"}, "day or its month first"),
        ("bad,x\n1,2\n0,3,4\n", {}, "line 3 has 3 fields"),
        ("bad,x\n1,35%\n0,0.4\n", {}, "mixes percentages"),
        ("bad,x\n", {}, "header but no rows"),
        ("bad,x\n1,2\n0,3\nopen,5\n0,4\n", {}, "'open'.*--good"),
        ("bad,x\n" + "".join(f"{n % 2},{n}\n" for n in range(40)) + "1,12O\n", {}, "line 42 has '12O'"),
        ("bad,k\n1,a\n0,a\n", {"extra": "id = 'k'"}, "is repeated"),
        ("bad,x\n1,2\n", {"outcome": "badd"}, "Did you mean 'bad'"),
        ("bad,x\nyes,2\nno,1\n", {"bad": "yess"}, "Did you mean 'yes'"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, text, options, message):
    (tmp_path / "t.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(MortgageError, match=message):
        dataset(tmp_path, tmp_path / "t.csv", **options)


def test_each_kind_of_column_gets_its_use(home):
    rng = np.random.default_rng(0)
    table = TABLE.assign(
        credit_score=TABLE["credit_score"].fillna(9999),
        dti=np.where(rng.random(600) < 0.1, "Exempt", rng.integers(10, 50, 600).astype(str)),
        months_since_inquiry=np.where(rng.random(600) < 0.2, -7, rng.integers(0, 24, 600)),
        channel=TABLE["channel"].mask(TABLE.index < 4, "Zzyzx Partners"),
        orig_upb=rng.integers(100, 400, 600) * 1000,
        segment=rng.choice(["Married", "Single"], 600),
        race=rng.choice([5, 3, 6], 600, p=[0.6, 0.3, 0.1]),
        religion=["Zzyzxian", *rng.choice(["A", "B"], 599)],
        borrower_age_at_loan_origination=rng.integers(18, 80, 600),
        borrower_last_name=rng.choice(["Zzyzx", "Other"], 600),
        zip_code=rng.choice([2134, 10001], 600),
        servicer=rng.choice(["A", "B"], 600),
        account=rng.permutation(600) + 5000,
        book="main",
        x1=rng.random(600),
    )
    data = dataset(home, table)
    features = {feature.name: feature for feature in data.study.features}
    assert list(features) == [
        "credit_score",
        "ltv",
        "income",
        "channel",
        "dti",
        "months_since_inquiry",
        "orig_upb",
        "x1",
    ]
    assert data.X["credit_score"].isna().equals(TABLE["credit_score"].isna())
    assert features["months_since_inquiry"].special == [-7] and features["dti"].kind == "number"
    assert (data.X["dti"] == features["dti"].special_words["EXEMPT"]).equals(table["dti"] == "Exempt")
    assert (data.X["channel"] == RARE).sum() == 4 and data.rows["exposure_usd"].equals(table["orig_upb"] * 1.0)

    roles = {attribute.name: attribute.role for attribute in data.study.attributes if not attribute.parts}
    assert list(roles.values()) == ["sex", "marital_status", "race", "religion", "age"]
    assert set(data.groups["race"]) == {"White", "Black or African American", "Not provided"}
    assert [use.name for use in data.study.columns if use.is_assumed] == ["x1"]
    assert list(Home(home).read(STUDY_COLUMNS, "own")["column_name"]) == list(table)
    by_role = load_role_columns(Home(home), "own")
    assert set(by_role["zip"]) == {"02134", "10001"} and by_role["dti"].min() >= 10
    stored = [repr(data.study), *(frame.to_csv() for frame in (data.X, data.groups, by_role))]
    assert "Zzyzx" not in "".join(stored)


def test_overrides_and_a_protected_feature_stays_audited(home):
    table = TABLE.assign(b7=TABLE["ltv"] / 100, state=np.resize(["CA", "TX"], 600), g=np.resize([1, 2, 2], 600))
    extra = """include = ['sex', 'state']
        columns.b7.role = 'cltv'
        columns.income.use = 'exclude'
        columns.g = { role = 'ethnicity', codes = { 1 = 'Hispanic', 2 = 'Not Hispanic' } }"""
    data = dataset(home, table, extra=extra)
    features = {feature.name: feature for feature in data.study.features}
    assert list(features) == ["credit_score", "ltv", "channel", "sex", "b7", "state"]
    assert (features["b7"].direction, features["b7"].high, features["b7"].say(0.97)) == (1, 4, "97%")
    assert data.study.protected_features == {"sex": "sex"} and data.groups["sex"].equals(data.X["sex"])
    assert data.study.attributes[1].reference == "Not Hispanic"


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"bad": 0}, "--bad may be wrong"),
        ({"ltv": TABLE["ltv"].mask(TABLE["year"] == 2019, TABLE["ltv"] / 100)}, {}, "'ltv' mixes units"),
        (
            {"income": TABLE["income"].mask(TABLE["year"] == 2019, TABLE["income"] / 1000)},
            {"extra": "period = 'year'"},
            "'income' changes its unit",
        ),
        ({"loan_age": TABLE.index % 40}, {"extra": "include = ['loan_age']"}, "can never be a feature"),
        ({}, {"extra": "protected = ['sex']\ninclude = ['sex']"}, "protected attribute"),
        ({"weight": 1 + TABLE["bad"], "sample_wt": 2 - TABLE["bad"]}, {}, "Choose one with --weight"),
        ({"weight": TABLE["ltv"].mask(TABLE.index == 3)}, {}, "must hold a weight.*line 5"),
        ({}, {"extra": "columns.fico.use = 'feature'"}, "has no column 'fico'"),
    ],
)
def test_what_would_mislead_is_refused(home, changes, options, message):
    with pytest.raises(MortgageError, match=message):
        dataset(home, TABLE.assign(**changes), **options)


def test_leaks_are_excluded_or_asked_about_until_the_user_answers(home):
    rng, bad = np.random.default_rng(0), TABLE["bad"] == 1
    table = TABLE.assign(
        x1=np.where(bad, rng.integers(90, 300, 600), rng.integers(0, 60, 600)),
        x2=pd.Series(rng.random(600)).where(bad),
        x3=pd.Series(np.ones(600)).where(bad & (rng.random(600) < 0.4)),
    )
    excluded = dataset(home, table).study.excluded
    assert "its values" in excluded["x1"] and "being empty" in excluded["x2"]
    assert list(load_role_columns(Home(home), "own").filter(like="other:")) == ["other:x3"]
    found = Home(home).read(FINDINGS, "own")
    assert found["message"][found["effect"] == "undetermined"].str[:2].tolist() == ["x3"]

    answered = dataset(home, table, extra="include = ['x1']\ncolumns.x3.use = 'feature'")
    found = Home(home).read(FINDINGS, "own")
    assert {"x1", "x3"} <= set(answered.X) and "undetermined" not in set(found["effect"])
    assert found["message"][found["effect"] == "concern"].str[:2].tolist() == ["x1"]


def test_a_score_that_decides_approvals_is_policy(home):
    table = TABLE.dropna().assign(bad=lambda rows: (rows["credit_score"] < 680).astype(int))
    assert "credit_score" in dataset(home, table, extra="decision = true").X
    assert list(Home(home).read(FINDINGS, "own")["code"]) == ["not_out_of_time"]


def test_a_weight_column_and_a_population_rate_give_the_same_weights(tmp_path):
    by_column = dataset(tmp_path / "a", TABLE.assign(sample_weight=np.where(TABLE["bad"], 1, 10)))
    rate = np.average(by_column.y, weights=by_column.weights)
    by_rate = dataset(tmp_path / "b", TABLE, extra=f"population_bad_rate = {rate}")
    assert rate == pytest.approx(TABLE["bad"].sum() / (6000 - 9 * TABLE["bad"].sum()))
    assert np.allclose(by_column.weights, by_rate.weights) and by_rate.weights.mean() == pytest.approx(1)
    counts = load_population(Home(tmp_path / "a"), "own").counts.sum(numeric_only=True)
    assert counts["bad_weight"] / counts["weight"] == pytest.approx(rate) and "sample_weight" not in by_column.X


def test_a_validation_needs_only_a_score(tmp_path):
    extra = "kind = 'validation'\nscore = 'credit_score'"
    data = dataset(tmp_path, TABLE[["credit_score", "bad"]].fillna(9999), extra=extra)
    assert data.study.unfit and set(data.rows["split"]) == {"test"} and data.rows["own_probability"].isna().all()
    assert data.rows["own_score"].tolist() == TABLE["credit_score"].dropna().tolist()


def test_an_examination_finds_the_decision_and_keeps_withdrawn_files(home):
    status = np.where(TABLE.index % 10 == 0, "Withdrawn", np.where(TABLE["bad"], "Denied", "Originated"))
    home.mkdir()
    TABLE.drop(columns="bad").assign(status=status).to_csv(home / "own.csv", index=False)
    built = build(home, only=["study_dataset"], settings="[studies.own]\nfile = 'own.csv'\nkind = 'examination'")
    data = load_dataset(built, "own")
    assert data.study.is_decision and data.rows["split"].value_counts().to_dict() == {"test": 540, "unlabelled": 60}
    assert load_role_columns(built, "own")["action_taken"].tolist() == [text.lower() for text in status]


def test_numbered_periods_are_not_called_out_of_time(tmp_path, clean):
    numbered = dataset(tmp_path, TABLE.assign(year=TABLE["year"] - 2017), extra="period = 'year'")
    assert clean.study.is_out_of_time and not numbered.study.is_out_of_time


def test_a_tape_is_read_by_role_in_standard_units(tmp_path):
    (tmp_path / "tape.csv").write_text(
        "Loan No,FICO,OrigLTV,Note Rate,Term,Curr Bal,First Pay Date,ST,Borrower Name,Purpose\n"
        'A1,9999,0.8,0.045,30,"$150,000",2019-03-01,ca,Zzyzx,No Cash-Out Refi\n'
        "A2,700,0.95,0.0625,15,90000,2020-11-01,TX,Other,Cash-Out Refi\n"
    )
    assert read_role_table(tmp_path / "tape.csv").frame.fillna({"credit_score": 0}).to_dict("list") == {
        "loan_id": ["A1", "A2"],
        "credit_score": [0, 700],
        "ltv": [80, 95],
        "note_rate": [4.5, 6.25],
        "term": [360, 180],
        "current_balance": [150_000, 90_000],
        "first_payment_date": [pd.Timestamp("2019-03-01"), pd.Timestamp("2020-11-01")],
        "state": ["CA", "TX"],
        "purpose": ["refinance", "cash-out refinance"],
    }


def test_inspect_says_each_use_and_shows_no_one(tmp_path):
    table = TABLE.assign(name="Zzyzx" + TABLE["loan_id"], x1=TABLE["bad"] * 5 + TABLE["ltv"] / 100)
    table.fillna(9999).to_csv(tmp_path / "t.csv", index=False)
    lines = inspect_table(tmp_path / "t.csv", StudySettings.model_construct(outcome="bad", bad=1), "NAME")
    of = {line.split()[0]: line for line in lines if line}
    assert "unknown: 9999" in of["credit_score"] and "audited" in of["sex"] and "in question" in of["x1"]
    assert "personal" in of["name"] and "Zzyzx" not in "".join(lines)


def test_race_is_estimated_from_surnames_that_are_then_dropped(home, tmp_path):
    build(home, save(tmp_path / "census", names__csv=NAMES_2010, zip_codes__dta=ZIP_CODES))
    data = dataset(home, TABLE.assign(last_name=np.resize(["Smith", "Munoz"], 600), zip=2139))
    assert data.race_probabilities["Hispanic"].tolist() == pytest.approx([0, 1] * 300)
    assert np.allclose(data.race_probabilities.sum(axis=1), 1) and len(data.split("test").race_probabilities) == 150
    assert list(data.X) == ["credit_score", "ltv", "income", "channel"] and "Smith" not in repr(data.study)


@pytest.mark.parametrize(
    ("name", "ids", "extra"),
    [
        ("ln", [f"T{number}" for number in range(600)], "id = 'ln'"),
        ("ln", [f"T{number}" for number in range(600)], ""),
        ("Loan", range(100_001, 100_601), ""),
        ("Loan", np.random.default_rng(0).choice(900_000, 600, replace=False), "id = 'Loan'"),
    ],
)
def test_a_loan_number_is_not_taken_for_the_loan_amount(tmp_path, name, ids, extra):
    data = dataset(tmp_path, TABLE.assign(**{name: ids}), extra=extra)
    assert data.rows["exposure_usd"].isna().all() and name not in data.X


def test_amounts_under_a_bare_loan_are_the_exposure(tmp_path):
    amounts = np.random.default_rng(0).choice(900_000, 600, replace=False) + 50_000
    assert dataset(tmp_path, TABLE.assign(Loan=amounts)).rows["exposure_usd"].tolist() == amounts.tolist()
