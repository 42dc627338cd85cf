import gzip
import io
import random

import pandas as pd
import pytest

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources import inventory
from mortgage_assets.sources.freddie import TABLES, survey
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.loan_files import origination, performance, vintage
from mortgage_assets_tests.support import build, problems, query, save, value, zipped

LOANS, ROWS = vintage(late=[3])
READ = ["freddie_originations"]


def tables(home):
    return [home.read(table) for table in (TABLES.originations, TABLES.performance, TABLES.cohorts)]


def through_pandas(text, **options):
    return pd.read_csv(io.StringIO(text), sep="|", header=None).to_csv(**options)


RESAVES = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n|||\n", 3) + "\n\n",
    "title": lambda text: "Freddie Mac extract\n\n" + text,
    "lower case": str.lower,
    "padded": lambda text: text.replace("|", " | "),
    "pandas with commas": lambda text: through_pandas(text, index=False),
    "pandas with an index": through_pandas,
    "semicolons": lambda text: through_pandas(text, sep=";", decimal=",", index=False, header=False),
    "quoted": lambda text: through_pandas(text, quoting=1, index=False),
    "dates": lambda text: text.replace("|201903|", "|2019-03-01|").replace("|201904|", "|04/2019|"),
    "shuffled": lambda text: "".join(random.Random(0).sample(text.splitlines(True), text.count("\n"))),
    "gzip": lambda text: gzip.compress(text.encode()),
    "three zips": lambda text: zipped({"a.zip": zipped({"b.zip": zipped({"../../c.txt": text})}, 0)}),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return tables(build(folder / "home", save(folder / "in", x=LOANS, y=ROWS), only=READ))


@pytest.mark.parametrize("resave", RESAVES)
def test_a_resaved_copy_gives_the_clean_result(tmp_path, clean, resave):
    copy = build(tmp_path / "b", save(tmp_path / "copy", x=RESAVES[resave](LOANS), y=RESAVES[resave](ROWS)), only=READ)
    for ours, theirs in zip(clean, tables(copy), strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
    assert not list(tmp_path.rglob("c.txt"))


@pytest.mark.parametrize("release", [19, 26, 30, 46, 47])
def test_sentinels_are_mapped_column_by_column(home, tmp_path, release):
    unknown = origination(
        "F19Q10000001",
        release,
        credit_score=9999,
        insurance_pct=999,
        units=99,
        cltv_pct=999,
        dti_pct=999,
        ltv_pct=999,
        channel=9,
        postal_prefix="00",
    )
    lookalike = origination("F19Q10000002", release, ltv_pct=99, balance_usd="199000.00", term_months=99, dti_pct=9)
    first, second = query(build(home, save(tmp_path / "in", a=unknown + lookalike)), "FROM freddie_originations").iloc
    assert (
        first[["credit_score", "insurance_pct", "units", "cltv_pct", "dti_pct", "ltv_pct", "channel", "postal_prefix"]]
        .isna()
        .all()
    )
    assert second[["ltv_pct", "dti_pct", "balance_usd", "postal_prefix", "vintage"]].tolist() == [
        99,
        9,
        199000,
        "045",
        2019,
    ]


def test_the_two_layouts_of_31_fields_are_told_apart(home, tmp_path):
    old, new = (
        origination("F19Q10000001", 30, is_relief_refinance="Y", programme="H"),
        origination("F19Q20000001", 47, is_relief_refinance="Y", programme="H", vantage_score=712),
    )
    found = query(build(home, save(tmp_path / "in", a=old, b=new)), "FROM freddie_originations")
    assert found["is_relief_refinance"].all() and (found["programme"] == "H").all()
    assert found["vantage_score"].fillna(0).tolist() == [0, 712]


def test_old_ids_and_several_vintages_in_one_file(home, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SURVEY_BYTES", 0)
    (a, b), (c, d) = vintage(range(400), quarter="F199Q4"), vintage(quarter="F112Q1")
    built = build(home, save(tmp_path / "in", harp=a + c, harp_time=b + d))
    counts = query(built, "SELECT vintage, count(*) FROM freddie_performance GROUP BY 1 ORDER BY 1")
    assert counts.to_numpy().tolist() == [[1999, 400 * 14], [2012, 40 * 14]]


@pytest.mark.parametrize(("release", "parts", "loss"), [(46, 1, -1), (46, 1, 1), (47, -1, 1)])
@pytest.mark.parametrize("end", ["\n", "|\n"])
def test_a_loss_is_positive_under_every_convention(home, tmp_path, release, parts, loss, end):
    """The amounts are the user guide's own test case."""
    money = {
        "removal_balance_usd": 96721.02,
        "accrued_interest_usd": 32272.58,
        "sale_proceeds_usd": parts * 37348.78,
        "insurance_recovery_usd": parts * 27843.41,
        "expenses_usd": -parts * 15139.83,
    }
    row = performance("F19Q10000001", 201906, release, exit_code="09", loss_usd=loss * 78941.24, **money)
    loan = origination("F19Q10000001", release)
    built = build(home, save(tmp_path / "in", a=loan.replace("\n", end), b=row.replace("\n", end)))
    assert query(built, "SELECT loss_usd, expenses_usd, sale_proceeds_usd FROM freddie_performance").iloc[
        0
    ].tolist() == [78941.24, 15139.83, 37348.78]
    assert not built.manifest("freddie_originations", "2019").notes


def test_a_loss_that_is_not_its_parts_is_noted_and_letters_are_no_amounts(home, tmp_path):
    rows = performance(
        "F19Q10000001", 201906, exit_code="09", loss_usd=-500, removal_balance_usd=900, sale_proceeds_usd=100
    )
    rows += performance(
        "F19Q10000002",
        201906,
        months_late="R",
        exit_code="09",
        loss_usd=-7,
        sale_proceeds_usd="U",
        defect_month="N",
        months_left=-1,
    )
    built = build(home, save(tmp_path / "in", a=vintage([1, 2])[0], b=rows))
    assert "1 of 1 losses differ" in built.manifest("freddie_originations", "2019").notes[0]
    assert query(built, "FROM freddie_performance")["loss_usd"].tolist() == [500, 7]


def test_releases_before_19_are_named(home, tmp_path):
    folder = save(
        tmp_path / "in",
        a=origination("F109Q1000001", 19, occupancy="O"),
        b="|".join(performance("F109Q1000001", 200903).split("|")[:23]),
    )
    assert problems(home, folder).count("before Release 19") == 2


def test_quarters_add_up_and_the_full_files_supersede_the_sample(home, tmp_path):
    sample = [a + b for a, b in zip(vintage([1, 99], months=30), vintage([1], quarter="F19Q2", months=30), strict=True)]
    save(
        tmp_path / "in",
        sample_2019__zip=zipped(dict(zip(["sample_orig_2019.txt", "sample_perf_2019.txt"], sample, strict=True))),
    )
    for quarter in ("Q1", "Q2"):
        loans, rows = vintage(quarter=f"F19{quarter}")
        save(
            tmp_path / "in",
            **{f"orig_2019{quarter}__txt": loans, f"perf_2019{quarter}__txt": rows, f"copy{quarter}": rows},
        )
    built = build(home, tmp_path / "in")
    assert [len(table) for table in tables(built)] == [80, 80 * 14, 80 * 4]


@pytest.mark.parametrize("older", ["F19Q1", "F119Q1"])
def test_a_later_release_supersedes_an_earlier_one_and_the_change_is_recorded(home, tmp_path, older):
    save(tmp_path / "old", **dict(zip("ab", vintage(quarter=older), strict=True)))
    save(tmp_path / "new", **dict(zip("ab", vintage(range(1, 44), 47, months=25, late=[5, 6]), strict=True)))
    build(home, tmp_path / "old")
    built = build(home, tmp_path / "new")
    assert [len(table) for table in tables(built)] == [43, 43 * 25, 43 * 4]
    changes = query(built, "SELECT loans_added, labels_flipped FROM freddie_restatements WHERE horizon_months = 12")
    assert changes.iloc[0].tolist() == ([3, 2] if older == "F19Q1" else [43, 0])


def test_each_performance_file_has_its_own_cutoff(home, tmp_path):
    (a, b), (c, d) = vintage(months=30), vintage(quarter="F19Q2", months=14)
    built = build(home, save(tmp_path / "in", a=a, b=b, c=c, d=d))
    found = query(
        built, "SELECT DISTINCT loan_id[:5], status FROM freddie_cohorts WHERE horizon_months = 24 ORDER BY 1"
    )
    assert found.to_numpy().tolist() == [["F19Q1", "survived"], ["F19Q2", "immature"]]


def test_originations_alone_load_without_a_cohort(home, tmp_path):
    built = build(home, save(tmp_path / "in", a=LOANS))
    assert [len(table) for table in tables(built)] == [40, 0, 0]
    assert "performance file" in built.manifest("freddie_cohorts", "2019").skipped


@pytest.mark.parametrize(
    ("loans", "rows", "message"),
    [
        (LOANS + origination("F19Q10000001", credit_score=700), ROWS, "unique_key.*loan_id"),
        (LOANS, ROWS + performance("F19Q10000001", 201903, months_late=1), "unique_key.*loan_id and month"),
        (LOANS, ROWS + performance("F19Q10000777", 201903), "performance_has_origination.*\n.*F19Q10000777"),
        (vintage(quarter="F26Q5")[0], vintage(quarter="F26Q6")[1], "share no loan"),
        (LOANS, vintage(range(1, 39))[1], "2 of 40 mature loans have no performance"),
        (
            LOANS + origination("F19Q10000099", credit_score=900),
            ROWS,
            "few_rejected_rows.*\n.*line=41.*credit_score '900' is over 850",
        ),
        (LOANS, ROWS + performance("F19Q10000001", 202401, exit_code="55"), "exit_code '55' is not one of"),
        (LOANS, ROWS.replace("|199000.00|0|", "|199000.00||"), "559 of 560 rows have no delinquency status"),
    ],
    ids=["loan twice", "month twice", "orphan", "format examples", "cut short", "range", "code", "no status"],
)
def test_a_failed_gate_publishes_nothing(home, tmp_path, loans, rows, message):
    with pytest.raises(GateError, match=rf"(?s)(first|second)\.txt.*{message}"):
        build(home, save(tmp_path / "in", first__txt=loans, second__txt=rows))
    assert not list(home.rglob("*.parquet"))


def test_a_few_unreadable_lines_are_kept_with_their_reasons(home, tmp_path):
    loans, rows = (text.splitlines(True) for text in vintage(range(1500), months=3))
    loans[7], rows[0], rows[99] = loans[7].replace("740", "7x0"), rows[0].replace("F19", "#19"), "torn|line\n"
    built = build(home, save(tmp_path / "in", a="".join(loans), b="".join(rows)))
    found = query(built, "FROM rejected_rows ORDER BY ALL")
    assert found[["file", "line"]].to_numpy().tolist() == [["a", 8], ["b", 1], ["b", 100]]
    assert found["reason"].str.contains("7x0|not a loan id|2 fields, not 32").all()
    assert value(built, "SELECT count(*) FROM freddie_performance") == 4500 - 2 - 3


def test_the_sample_keeps_its_loans_after_a_new_release(tmp_path):
    chosen = []
    for name, loans, seed in (("a", range(200), 0), ("b", range(210), 0), ("c", range(200), 1)):
        built = build(
            tmp_path / name,
            save(tmp_path / f"in{name}", a=vintage(loans)[0]),
            settings=f"sample_rows = 50\nseed = {seed}",
        )
        chosen.append(set(query(built, "FROM freddie_sample")["loan_id"]))
    assert len(chosen[0]) == len(chosen[1]) == 50
    assert all(loan >= "F19Q10000200" for loan in chosen[1] - chosen[0])
    assert len(chosen[0] & chosen[2]) < 25


def test_a_vanished_quarter_is_never_dropped_quietly(home, tmp_path):
    folder = save(tmp_path / "in", a=LOANS, b=ROWS)
    build(home, folder)
    for path in folder.iterdir():
        path.unlink()
    assert len(tables(build(home))[0]) == 40
    save(folder, **dict(zip("cd", vintage(quarter="F19Q2"), strict=True)))
    with pytest.raises(MortgageError, match="out of reach"):
        build(home)
    save(folder, **dict(zip("ef", vintage(release=47, months=20), strict=True)))
    built = build(home)
    assert len(tables(built)[0]) == 80
    inventory.forget(built, "c")
    inventory.forget(built, "d")
    assert len(tables(build(home))[0]) == 40 and (folder / "c").exists()


def test_unknown_insurance_is_none_at_an_ltv_of_80_or_less(home, tmp_path):
    loans = [origination(f"F24Q400000{ltv}", 47, insurance_pct=999, ltv_pct=ltv) for ltv in (80, 81)]
    found = query(build(home, save(tmp_path / "in", a="".join(loans))), "FROM freddie_originations")
    assert found["insurance_pct"].fillna(-1).tolist() == [0, -1]
