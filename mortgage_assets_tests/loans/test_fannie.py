import gzip
import io
import random

import pandas as pd
import pytest

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources import inventory
from mortgage_assets.sources.fannie import TABLES, reading
from mortgage_assets.sources.identify import identify
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.reading import blocks
from mortgage_assets_tests.loan_files import fannie_loan, older_pair, origination, single_file, vintage
from mortgage_assets_tests.support import build, problems, query, save, value, zipped

READ = ["fannie_originations"]
OFFICIAL_SALE = {
    "exit_code": "09",
    "removal_balance": "161950.86",
    "last_paid_month": 201012,
    "foreclosure_month": 201310,
    "disposition_month": 201408,
    "foreclosure_costs": "6034.63",
    "upkeep_costs": "2639.45",
    "recovery_costs": "2384.96",
    "miscellaneous_costs": "4590.36",
    "taxes": "3637.52",
    "sale_proceeds": "122077.75",
}
MODIFIED = {"modified": "Y", "rate": "2.000", "non_interest_balance": "12000.00"}
FULL_SALE = {
    "exit_code": "03",
    "last_paid_month": 200801,
    "disposition_month": 200811,
    "miscellaneous_costs": "-100.00",
    "principal_forgiven": "5000.00",
    "write_off": "777.00",
    "sale_proceeds": "100000.00",
    "credit_enhancement_proceeds": "20000.00",
    "make_whole_proceeds": "3000.00",
    "other_proceeds": "400.00",
}
CASES = {
    "plain": {},
    "official example": {"months": 74, "events": {74: OFFICIAL_SALE}},
    "modified, then sold": {"events": {12: MODIFIED, 13: MODIFIED, 14: FULL_SALE}},
    "not sold yet": {"events": {14: {"exit_code": "09"}}},
    "no last payment": {"events": {14: {"exit_code": "02", "disposition_month": 200810, "sale_proceeds": "190000"}}},
    "repurchased": {"events": {9: {"exit_code": "06", "disposition_month": 200810}}},
    "prepays while masked": {"events": {3: {"exit_code": "01", "removal_balance": ""}}},
    "seasoned": {"first": 200509, "start": 23, "months": 40},
    "late": {"events": {7: {"months_late": "03"}}},
    "no cash out": {"purpose": "R"},
    "unspecified refinance": {"purpose": "U", "occupancy": "U", "first_time_buyer": "U", "dti": "", "msa": "00000"},
    "two scores": {"co_borrower_score": 700, "borrowers": 7},
    "insured": {"ltv": 95, "insurance_pct": "30.00", "insurance_payer": 1, "co_borrower_score": 800},
    "coverage not given": {"ltv": 95, "insurance_payer": 2},
    "HARP": {"ltv": 125, "dti": "", "purpose": "R"},
}
LOANS = [fannie_loan(number, **case) for number, case in enumerate(CASES.values(), 100_000_001)]
IDS = {name: rows[0]["loan_id"] for name, rows in zip(CASES, LOANS, strict=True)}
TEXT = single_file(*LOANS)


@pytest.fixture(scope="module", params=["single", "pair"])
def cases(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fannie")
    texts = {"a": TEXT} if request.param == "single" else dict(zip("ab", older_pair(*LOANS), strict=True))
    return build(folder / "home", save(folder / "in", **texts))


def rows_of(home, case, view="performance"):
    rows = home.read(getattr(TABLES, view))
    return rows[rows["loan_id"] == IDS[case]].reset_index(drop=True)


def loan(home, case):
    return rows_of(home, case, "originations").iloc[0]


def tables(home):
    rows = home.read(TABLES.performance).sort_values(["loan_id", "month"], ignore_index=True)
    return [home.read(TABLES.originations), rows]


def test_the_views_have_freddie_macs_columns_and_every_row(cases):
    for view in ("originations", "performance", "cohorts"):
        assert query(cases, f"DESCRIBE fannie_{view}").equals(query(cases, f"DESCRIBE freddie_{view}"))
    assert [len(table) for table in tables(cases)] == [len(LOANS), TEXT.count("\n")]


def test_the_official_net_loss(cases):
    sale = rows_of(cases, "official example").iloc[-1]
    assert (sale.accrued_interest_usd, sale.loss_usd) == (25_385.80, 84_545.83)
    assert round(sale.loss_usd / sale.removal_balance_usd, 6) == 0.522046
    assert rows_of(cases, "official example", "outcomes")["loss_usd"].item() == 84_545.83


def test_loss_includes_forgiven_principal_and_is_net_of_make_whole(cases):
    sale = rows_of(cases, "modified, then sold").iloc[-1]
    interest = round(10 * (0.02 - 0.0035) / 12 * (199_000 - 12_000), 2)
    assert sale.loss_usd == pytest.approx(199_000 + interest - 100 + 5_000 - 123_400, abs=0.001)
    assert sale.modification_cost_usd == pytest.approx(2 * (2.625 * 199_000 + 2 * 12_000) / 1200, abs=0.01)
    assert rows_of(cases, "no last payment").iloc[-1].loss_usd == 9_000


def test_without_a_sale_the_loss_is_unknown(cases):
    for case in ("not sold yet", "repurchased"):
        assert rows_of(cases, case)["loss_usd"].isna().all()


def test_liquidation_is_dated_by_the_sale_and_default_by_the_foreclosure(cases):
    sale = rows_of(cases, "official example").iloc[-1]
    assert (f"{sale.month:%Y-%m}", f"{sale.exit_month:%Y-%m}") == ("2013-10", "2014-08")
    assert rows_of(cases, "official example", "outcomes")["is_90dpd_at"].item() == 74


def test_the_vintage_is_the_origination_year_and_says_that_it_is_incomplete(cases):
    assert loan(cases, "seasoned")[["vintage", "quarter"]].tolist() == [2005, 3]
    assert list(cases.built("fannie_cohorts")) == ["2005", "2007"]
    assert list(cases.built("fannie_originations")) == ["2007Q3"]
    assert "acquired in 2007Q1, 2007Q2, 2007Q4, 2008Q1, 2008Q2" in cases.manifest("fannie_vintage", "2007").notes[0]
    assert rows_of(cases, "seasoned", "cohorts")["status"].tolist()[:2] == ["unobserved", "survived"]


def test_codes_are_mapped_to_the_shared_ones(cases):
    assert loan(cases, "no cash out").purpose == "N"
    unspecified = loan(cases, "unspecified refinance")
    assert unspecified.purpose == "R"
    assert unspecified[["occupancy", "is_first_time_buyer", "dti_pct", "msa"]].isna().all()
    assert loan(cases, "plain")[["msa", "postal_prefix", "seller"]].tolist() == ["41980", "007", "A BANK, N.A."]


def test_the_score_is_the_lower_of_the_two(cases):
    assert [loan(cases, case).credit_score for case in ("plain", "two scores", "insured")] == [740, 700, 740]


def test_no_insurance_is_zero(cases):
    assert [loan(cases, case).insurance_pct for case in ("plain", "HARP", "insured")] == [0, 0, 30]
    assert pd.isna(loan(cases, "coverage not given").insurance_pct)


def test_a_masked_balance_is_amortized_and_is_no_payoff(cases):
    balances = rows_of(cases, "plain")["balance_usd"]
    assert balances[:3].tolist() == pytest.approx([200_000, 199_742.55, 199_484.12], abs=0.01)
    assert balances[6] == 199_000
    assert rows_of(cases, "seasoned")["balance_usd"][0] == pytest.approx(193_820.7, abs=1)
    assert rows_of(cases, "plain", "cohorts")["status"][0] == "survived"
    payoff = rows_of(cases, "prepays while masked").iloc[-1]
    assert payoff.balance_usd == 0 and payoff.removal_balance_usd == pytest.approx(199_350, abs=140)


def test_a_modification_is_dated_once_and_does_not_reset_the_clock(cases):
    assert rows_of(cases, "modified, then sold")["modification"].fillna("").tolist()[-4:] == ["", "Y", "P", "P"]
    outcome = rows_of(cases, "modified, then sold", "outcomes").iloc[0]
    assert (outcome.is_troubled_at, outcome.is_90dpd_at) == (12, 14)


def test_labels_and_relief_refinances(cases):
    at_12 = query(cases, "FROM fannie_cohorts WHERE horizon_months = 12").set_index("loan_id")["status"]
    found = [at_12[IDS[case]] for case in ("late", "repurchased", "prepays while masked", "not sold yet")]
    assert found == ["bad", "removed", "prepaid", "survived"]
    assert value(cases, "SELECT list(loan_id) FROM fannie_originations WHERE is_relief_refinance") == [IDS["HARP"]]


def test_scoring_gets_each_loan_once_and_explain_its_history(cases):
    members = inventory.remembered(cases).members
    batches = [SOURCES["fannie"].offer("applications")(member, "fannie") for member in members]
    [[table]] = [list(found) for found in batches if found]
    assert table["loan_id"].to_pylist() == list(IDS.values())
    history = SOURCES["fannie"].offer("loan_history")(cases, IDS["late"], 12)
    assert history.tables["Labels"]["status"][0] == "bad"


def test_origination_fields_come_from_a_row_that_has_them(home, tmp_path):
    dropped = {month: {"borrower_score": "", "lowest_score": 690, "vantage_score": 701} for month in (12, 13, 14)}
    loans = [
        fannie_loan(100_000_001, events=dropped, borrower_score=690, co_borrower_score=720, program="H", valuation="W"),
        fannie_loan(100_000_002, borrower_score="", events={5: {"borrower_score": 650}}, high_ltv_refinance="Y"),
    ]
    found = tables(build(home, save(tmp_path / "in", a=single_file(*loans, fields=114)), only=READ))[0]
    assert found["credit_score"].tolist() == [690, 650]
    assert found.loc[0, ["vantage_score", "programme", "valuation_method"]].tolist() == [701, "H", "1"]
    assert found["is_relief_refinance"].tolist() == [False, True]


def through_pandas(text, **options):
    return pd.read_csv(io.StringIO(text), sep="|", header=None).to_csv(**options)


RESAVES = {
    "108 fields": lambda text: single_file(*LOANS, fields=108),
    "a later release": lambda text: single_file(*LOANS, fields=116),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    "no leading pipe": lambda text: text.replace("\n|", "\n")[1:],
    "pandas with an index": through_pandas,
    "semicolons": lambda text: through_pandas(text, sep=";", decimal=",", index=False, header=False),
    "shuffled": lambda text: "".join(random.Random(0).sample(text.splitlines(True), text.count("\n"))),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return tables(build(folder / "home", save(folder / "in", a=TEXT), only=READ))


@pytest.mark.parametrize("resave", RESAVES)
def test_a_resaved_copy_gives_the_clean_result(home, tmp_path, clean, resave):
    copy = tables(build(home, save(tmp_path / "in", a=RESAVES[resave](TEXT)), only=READ))
    for ours, theirs in zip(clean, copy, strict=True):
        pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize("block_bytes", [900, 7_001])
def test_the_result_does_not_depend_on_where_blocks_end(home, tmp_path, clean, monkeypatch, block_bytes):
    monkeypatch.setattr(reading, "SINGLE_BLOCK_BYTES", block_bytes)
    for ours, theirs in zip(clean, tables(build(home, save(tmp_path / "in", a=TEXT), only=READ)), strict=True):
        pd.testing.assert_frame_equal(ours, theirs)


def test_files_of_31_fields_are_told_apart_by_content(tmp_path):
    folder = save(tmp_path / "in", a=origination("F19Q10000001", 30), b=older_pair(*LOANS)[1], c=vintage()[1])
    kinds = [identify(path, tmp_path)[0][0].kind for path in sorted(folder.iterdir())]
    assert kinds == ["originations", "fannie_performance", "performance"]


def test_risk_transfer_files_and_cut_down_files_are_named(home, tmp_path):
    deal = single_file(fannie_loan(100_000_001, pool_id=1501, deal_name="CAS 2016 C01"))
    found = problems(home, save(tmp_path / "in", a=deal, b=single_file(*LOANS, fields=60)))
    assert "credit risk transfer" in found and "only 60 fields" in found


def test_a_file_is_parsed_once_and_a_new_quarter_rebuilds_only_its_vintages(home, tmp_path, monkeypatch):
    parsed = []
    map_blocks = blocks.map_blocks
    monkeypatch.setattr(blocks, "map_blocks", lambda member, *rest: parsed.append(member) or map_blocks(member, *rest))
    folder = save(tmp_path / "in", **{"2007Q3__zip": zipped({"2007Q3.csv": TEXT})})
    before = build(home, folder).manifest_file("fannie_cohorts", "2005").stat().st_mtime_ns
    for number, quarter in enumerate(["2007Q1", "2007Q2", "2007Q4", "2008Q1", "2008Q2"]):
        save(folder, **{f"{quarter}__csv": single_file(fannie_loan(200_000_000 + number))})
    built = build(home)
    assert len(parsed) == 6
    assert built.manifest_file("fannie_cohorts", "2005").stat().st_mtime_ns == before
    complete = built.manifest("fannie_vintage", "2007")
    assert not complete.notes and complete.sizes == {"loans": len(LOANS) - 1 + 5}


def test_a_later_release_supersedes_the_older_pair(home, tmp_path):
    older = [fannie_loan(100_000_000 + number, months=12) for number in range(20)]
    later = [fannie_loan(100_000_000 + number, months=30) for number in range(1, 22)]
    acquisitions, rows = older_pair(*older)
    folder = save(tmp_path / "in", Acquisition_2007Q3__txt=acquisitions, Performance_2007Q3__txt=rows)
    built = build(home, save(folder, later=single_file(*later), sample=single_file(*later[:2])), only=READ)
    assert [len(table) for table in tables(built)] == [21, 21 * 31]


ACQUISITIONS, PERFORMANCE = older_pair(*LOANS)
BY_MONTH = "".join(sorted(TEXT.splitlines(True), key=lambda line: line.split("|")[2]))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a": TEXT + TEXT.splitlines(True)[3]}, "one_row_a_month"),
        ({"a": single_file(LOANS[0] + LOANS[0][-1:])}, "two rows for one month"),
        ({"a": BY_MONTH}, "sort it by loan id"),
        ({"a": single_file(fannie_loan(100_000_001, months_late=""))}, "delinquency_is_known"),
        ({"a": TEXT + single_file(fannie_loan(300_000_000, borrower_score=900))}, "borrower_score '900' is over 850"),
        ({"a": TEXT + single_file(fannie_loan(300_000_000, note_month=""))}, "note_month is empty"),
        ({"a": PERFORMANCE}, "acquisition file .* is missing"),
        ({"a": older_pair(*LOANS[:-1])[0], "b": PERFORMANCE}, "performance_has_origination"),
        ({"a": ACQUISITIONS, "b": older_pair(*LOANS[:5])[1]}, "mature_loans_have_performance"),
        ({"a": ACQUISITIONS * 2}, "on more than one line"),
        ({"2007Q3": TEXT, "2007Q4": single_file(LOANS[0])}, "loans_are_distinct"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_gate_can_fail(home, tmp_path, monkeypatch, files, message):
    monkeypatch.setattr(reading, "SINGLE_BLOCK_BYTES", 20_000)
    with pytest.raises(MortgageError, match=message):
        build(home, save(tmp_path / "in", **files))
