import csv
import gzip
import io
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import cells, columns, delimited, periods
from mortgage_assets.sources.reading.table_file import MAX_COLUMNS, TableFile
from mortgage_assets_tests.support import zipped

CLEAN = "loan_id,income,ltv,city\n" + "".join(f"L{n},{50_000 + n},{60 + n}.5,José\n" for n in range(12))


def opened(folder, content, expected=()):
    (folder / "loans.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return TableFile(folder / "loans.csv", expected)


def column(*texts):
    return pa.chunked_array([list(texts)])


SAVES = {
    "Windows-1252": CLEAN.encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "zip": zipped({"loans.csv": CLEAN, "__MACOSX/._loans.csv": "x"}),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Loans, 2019\n\n" + CLEAN.replace(",", "|"),
}
REMARKS = ["Total,600066,,\n", "Grand Total,600066,792,12\n", ",600066,,\n", "Total,12\n", "Source: the servicer\n"]


@pytest.mark.parametrize("how", SAVES)
def test_a_table_as_people_save_it_has_the_clean_rows(tmp_path, how):
    clean = opened(tmp_path, CLEAN).read()
    assert opened(tmp_path, SAVES[how]).read() == clean and clean["city"][0].as_py() == "José"


@pytest.mark.parametrize("remark", REMARKS)
def test_totals_and_footnotes_are_left_out_and_said(tmp_path, remark):
    file = opened(tmp_path, CLEAN + remark)
    assert len(file.read()) == 12 and "left out 1 row" in file.notes[0]


def test_a_separator_may_end_only_the_rows_or_only_the_header(tmp_path):
    for text in (CLEAN.replace("José", "José,"), CLEAN.replace("city", "city,")):
        assert opened(tmp_path, text).read()["city"].to_pylist() == ["José"] * 12


def test_a_row_of_units_is_left_out(tmp_path):
    file = opened(tmp_path, CLEAN.replace("city\n", "city\n,(USD),%,-\n"))
    assert len(file.read()) == 12 and "(line 2)" in file.notes[0]


def test_records_that_resemble_totals_stay(tmp_path):
    file = opened(tmp_path, "aus,ltv,note\nDU,80,a\nTOTAL,96,\nLP,70,\nTOTAL,95,b\n")
    assert len(file.read()) == 4 and not file.notes
    assert len(opened(tmp_path, CLEAN + "Blank,,,\n").read()) == 13


def test_an_accent_far_down_decides_the_encoding(tmp_path):
    text = "id,city\n" + "1,Troy\n" * 200_000 + "2,José\n"
    assert opened(tmp_path, text.encode("cp1252")).read()["city"][-1].as_py() == "José"


@pytest.mark.parametrize("block", [1 << 20, 100])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("63.5,José", '63.5,"Secret', "line 5 opens a quote"),
        ("71.5,José", '71.5,"Secret', "line 13 opens a quote"),
        ("L3,", 'L3,"', "line 5 opens a quote"),
        ("63.5,José\nL4,50004,64.5,José", '63.5,"Secret\nL4,50004,64.5,5 ft 4"', "line 5 opens a quote"),
        ("63.5,José", "63.5,Secret,Jo", "line 5 has 5 fields"),
        ("L3,50003,63.5,José", "Secret of the file", "line 5 has too few fields"),
    ],
)
def test_a_broken_line_is_named_and_never_printed(tmp_path, monkeypatch, block, old, new, message):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block)
    with pytest.raises(MortgageError, match=message) as caught:
        opened(tmp_path, CLEAN.replace(old, new)).read()
    assert "Secret" not in str(caught.value) and "50003" not in str(caught.value)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text('ab,;"\n é', max_size=6), min_size=1, max_size=12), st.sampled_from(",;\t|"))
def test_rows_read_equal_rows_written(tmp_path_factory, notes, delimiter):
    text = io.StringIO()
    rows = [[f"L{n}", "700", "80", "30", "1", "0", note] for n, note in enumerate(notes)]
    csv.writer(text, delimiter=delimiter).writerows([["id", "fico", "ltv", "dti", "units", "bad", "note"], *rows])
    table = opened(tmp_path_factory.mktemp("rows"), text.getvalue(), ["bad"]).read()
    assert table["note"].to_pylist() == [note.strip() for note in notes]


def test_a_row_is_traced_to_its_line(tmp_path):
    file = opened(tmp_path, 'Title\nid,"long\nname",c\n1,"two\nlines",x\n\n,,\n2,b,x\n')
    assert file.read().column_names == ["id", "long name", "c"]
    assert [file.place(0), file.place(1)] == ["line 4", "line 8"]


def test_a_repeated_name_matters_only_if_it_is_needed_and_differs(tmp_path):
    text = "id,note,ltv,Note,id\n1,a,80,b,1\n"
    assert opened(tmp_path, text, ["ltv", "id"]).read().column_names == ["id", "note", "ltv", "Note (2)", "id (2)"]
    with pytest.raises(MortgageError, match="two columns named 'note'"):
        opened(tmp_path, text, ["note"]).read()


def test_the_limit_on_columns(tmp_path):
    wide = pd.DataFrame(np.ones((3, MAX_COLUMNS + 1))).add_prefix("attribute_")
    assert opened(tmp_path, wide.iloc[:, :MAX_COLUMNS].to_csv(index=False)).read().shape == (3, MAX_COLUMNS)
    with pytest.raises(MortgageError, match="at most 2,000"):
        opened(tmp_path, wide.to_csv(index=False)).read()


def test_percent_cells_are_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([])
    book.active.append([None, "ltv", "dti", "share", "rate"])
    book.active.append([None, 0.97, 0.285, 0.5, 6.5])
    for place, style in {"B3": "0%", "C3": "0.0%", "E3": '0.0"%"'}.items():
        book.active[place].number_format = style
    book.save(tmp_path / "loans.xlsx")
    file = TableFile(tmp_path / "loans.xlsx")
    assert file.read().to_pylist() == [{"ltv": "97%", "dti": "28.5%", "share": "0.5", "rate": "6.5"}]
    assert file.place(0) == "row 3"


def test_one_columns_spelling_never_changes_anothers_numbers():
    table = pa.table({"income": ["150,000", "90,000"], "codes": ["1,3", "2,4"]})
    assert columns.decimal_mark_of(table, "income", ",") == "."
    assert columns.decimal_mark_of(table, "codes", ";") == ","
    assert columns.decimal_mark_of(table, "income", ";", default=".") == "."
    slip = pa.table({"income": ["150,000", "90,000", "85,00"]})
    for doubtful, delimiter in [(table, ";"), (table, "\t"), (slip, ",")]:
        with pytest.raises(MortgageError, match="--decimal"):
            columns.decimal_mark_of(doubtful, "income", delimiter)


@pytest.mark.parametrize(
    ("text", "number"),
    [("$(108.14)", -108.14), ("($1,108.14)", -1108.14), ("$ (5)", -5), ("$ -", 0), ("(2.5)%", -2.5), ("12.5-", -12.5)],
)
def test_accounting_formats(text, number):
    assert cells.to_number(text) == number


DAYS = pd.date_range("2018-01-03", "2022-12-30", freq="11D")


@pytest.mark.parametrize(
    "form",
    [
        *("%m/%y", "%m%Y", "%m%d%Y", "%d%b%Y", "%y-%m-%d", "%b-%y", "%y-%b", "%Y%m", "%Y%m%d", "%d.%m.%y", "%m%d%y"),
        *("%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%d%b%Y:%H:%M:%S", "%m/%d/%Y %I:%M %p", "%YM%m", "FY%y", "%Y.%m"),
    ],
)
def test_dates_in_any_spelling_fall_in_their_year(form):
    for texts in (DAYS.strftime(form), DAYS.strftime(form).str.replace(r"^0(\d+)$", r"\1", regex=True)):
        found = periods.periods(column(*texts), "opened", None)
        assert list(found) == list(DAYS.year.astype(str)) and periods.is_calendar(found.categories)


@pytest.mark.parametrize("form", ["{q}Q{y}", "Q{q}-{y}", "20{y}Q{q}", "Q{q} 20{y}", "{y}q{q}", "20{y}{q}", "Q{q}'{y}"])
def test_quarters_are_in_time_order(form):
    texts = [form.format(q=quarter, y=year) for year, quarter in [(19, 1), (18, 4), (18, 1)]]
    found = periods.periods(column(*texts), "quarter", None)
    assert list(found) == ["2019Q1", "2018Q4", "2018Q1"] and list(found.categories) == sorted(found)


@pytest.mark.parametrize(
    ("texts", "name", "message"),
    [
        (["wave 1", "wave 2"], "period", "no date or period"),
        (["Jan", "Feb"], "period", "no date or period"),
        (["Q1", "Q2"], "period", "no date or period"),
        (["1", "2", "12"], "orig_month", "no year"),
        (["01/02/2024", "03/04/2024", "05/06/2024"], "day", "day or its month first"),
        (["13/02/2024", "02/13/2024"], "day", "in one order"),
        (["18-03-19", "19-04-20", "20-05-21"], "day", "four digits"),
        (list(DAYS.strftime("%m/%d")), "day", "have a year"),
        (["2019", "2019Q2"], "period", "mixes"),
    ],
)
def test_what_has_no_sure_place_in_time_is_refused(texts, name, message):
    with pytest.raises(MortgageError, match=message):
        periods.periods(column(*texts), name, None)


def test_counted_periods_keep_their_order_and_are_not_calendar_time():
    found = periods.periods(column("10", "9", "11"), "time", None)
    assert list(found.categories) == ["9", "10", "11"] and not periods.is_calendar(found.categories)


def test_exact_dates():
    found = periods.dates(column("01/02/2024", "", "3Q18", "15MAR2019"), "day", day_first=True)
    assert found.tolist() == [date(2024, 2, 1), None, date(2018, 7, 1), date(2019, 3, 15)]
    assert periods.are_dates(["1Q18", "Mar-19"]) and not periods.are_dates(["10-14", "5-24"])
