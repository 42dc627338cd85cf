import numpy as np
import pandas as pd
import pytest

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.studies.protected import is_protected_name
from mortgage_assets_tests.support import applicants, query, study

TABLE = applicants(600)


def dataset(root, table, **options):
    return load_dataset(study(root, table, "study_dataset", **options), "own")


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
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, how):
    SAVES[how](path := tmp_path / "table.xlsx")
    clean, copy = (
        dataset(tmp_path / name, table, extra="period = 'Year'") for name, table in (("a", TABLE), ("b", path))
    )
    for part in ("rows", "X", "groups"):
        pd.testing.assert_frame_equal(getattr(clean, part), getattr(copy, part))
    assert list(clean.X) == ["credit_score", "ltv", "income", "channel"] and clean.rows["row_id"][0] == "L00000"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("bad;amount\n1;1,200\n0;3,400\n", {}, "decimal mark or a thousands separator"),
        ("bad,day\n1,01/02/2024\n0,03/04/2024\n0,05/06/2024", {"extra": "period = 'day'"}, "day or its month first"),
        ("bad,x\n1,2\n0,3,4\n", {}, "line 3 has 3 fields"),
        ("bad,x,X\n1,2,3\n", {}, "two columns named 'x'"),
        ("bad,x\n1,35%\n0,0.4\n", {}, "mixes percentages"),
        ("bad,x\n", {}, "header but no rows"),
        ("bad,x\n1,2\n0,3\nTotal,5\n", {}, "'Total'.*--good"),
        ("bad,x\n" + "".join(f"{n % 2},{n}\n" for n in range(40)) + "1,12O\n", {}, "row 41 has '12O'"),
        ("bad,p\n1,700\n0,650\n", {"extra": "score = 'p'"}, "probability from 0 to 1"),
        ("bad,k\n1,a\n0,a\n", {"extra": "id = 'k'"}, "empty or repeated"),
        ("bad,x\n1,caf\xe9\n", {}, "not UTF-8"),
        ("bad,x\n1,2\n", {"outcome": "badd"}, "Did you mean 'bad'"),
        ("bad,x\nyes,2\nno,1\n", {"bad": "yess"}, "Did you mean 'yes'"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, text, options, message):
    (tmp_path / "t.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(MortgageError, match=message):
        dataset(tmp_path, tmp_path / "t.csv", **options)


def test_ids_constants_and_giveaways_never_become_features_quietly(home):
    rng, bad = np.random.default_rng(0), TABLE["bad"] == 1
    table = TABLE.assign(
        account=rng.permutation(600) + 5000,
        country="US",
        days_late=np.where(bad, rng.integers(90, 300, 600), rng.integers(0, 60, 600)),
        recovered=pd.Series(rng.random(600)).where(bad),
        state_of_file=np.where(bad, rng.choice(["sold", "lost"], 600), "open"),
        some_losses=pd.Series(np.ones(600)).where(bad & (rng.random(600) < 0.5)),
        Applicant_Age=rng.integers(18, 80, 600),
    )
    found = dataset(home, table)
    assert {
        "account",
        "country",
        "days_late",
        "recovered",
        "state_of_file",
        "Applicant_Age",
        "sex",
        "year",
    } <= found.study.excluded.keys()
    assert "being empty" in found.study.excluded["recovered"] and "62 or older" in set(found.groups["Applicant_Age"])
    assert "some_losses" in query(home, "SELECT message FROM findings WHERE severity = 'high'").iloc[0, 0]
    assert "days_late" in dataset(home, table, extra="include = ['days_late']").X


def test_a_protected_attribute_cannot_be_asked_for(home):
    with pytest.raises(UsageError, match="protected attribute"):
        dataset(home, TABLE, extra="protected = ['sex']\ninclude = ['sex']")


def test_protected_names():
    assert all(is_protected_name(name, "US") for name in ["SEX", "ApplicantAge", "marital_status", "co-applicant race"])
    assert not any(
        is_protected_name(name, "US") for name in ["loan_age", "CLAGE", "mortgage", "single_family", "percentage"]
    )
    assert is_protected_name("public_assistance", "US") and not is_protected_name("public_assistance", "UK")
