import csv
import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.freddie import survey
from mortgage_assets.sources.hmda.headers import SNAPSHOT
from mortgage_assets.sources.reading import blocks, cells, splitting
from mortgage_assets_tests.loan_files import vintage
from mortgage_assets_tests.support import build, problems, query, save, zipped

LOANS, ROWS = vintage()


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth > 1 else {"a.txt": LOANS})


def deflate64():
    content = bytearray(zipped({"a.txt": LOANS}))
    content[content.rindex(b"PK\x01\x02") + 10] = 9
    return bytes(content)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: zipped({"a.txt": ROWS})[:-40], "truncated or damaged"),
        (lambda: gzip.compress(ROWS.encode())[:-30], "truncated or damaged"),
        (lambda: zipped({"a.txt": ROWS}, zipfile.ZIP_STORED).replace(b"4.500", b"4.600", 1), "checksum is wrong"),
        (lambda: ROWS[:-30], "middle of a line"),
        (lambda: "<!DOCTYPE html><html>Access denied</html>", "HTML page"),
        (lambda: ",".join(SNAPSHOT) + "\n", "header but no rows"),
        (lambda: "", "empty"),
        (lambda: ROWS * 9 + "x" * 100_000 + "\n" + ROWS, "line of over"),
        (lambda: nested(6), "nested more than 5 deep"),
        (lambda: zipped({"a.txt": b"0" * 90_000_000}), "500 times its size"),
        (deflate64, "deflate64"),
        (lambda: LOANS.encode("utf-16"), "UTF-16"),
        (lambda: "a,b\n1,2\n", "mortgage study"),
    ],
)
def test_a_bad_file_gets_one_message_and_the_others_still_build(home, tmp_path, make, message):
    folder = save(tmp_path / "in", bad__txt=make(), good__txt=LOANS)
    found = problems(home, folder / "bad.txt", folder / "good.txt")
    assert message in found and found.count("bad.txt") == 1
    assert len(query(build(home), "FROM freddie_originations")) == 40


def test_a_large_file_that_is_cut_short_fails_when_it_is_read(home, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SURVEY_BYTES", 0)
    with pytest.raises(MortgageError, match=r"b: it ends in the middle of a line"):
        build(home, save(tmp_path / "in", a=LOANS, b=ROWS[:-30]))


def test_the_size_of_a_block_changes_nothing(tmp_path, monkeypatch):
    folder = save(tmp_path / "in", a=LOANS, b=vintage(late=[2])[1])
    whole = query(build(tmp_path / "a", folder), "FROM freddie_performance")
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 997)
    assert query(build(tmp_path / "b", folder), "FROM freddie_performance").equals(whole)


CELLS = st.one_of(st.text('ab01.-,"é ', max_size=20), st.floats(-1e9, 1e9).map("{:.4f}".format))


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=60))
def test_splitting_agrees_with_the_csv_module_and_with_float(rows):
    csv.writer(text := io.StringIO()).writerows(("x", *row) for row in rows)
    found = splitting.split(blocks.as_block(text.getvalue().encode()), ",", 4, [1, 2, 3], 1)
    assert found.codes.shape == (3, len(rows))
    for i, row in enumerate(rows):
        for column, cell in enumerate(row):
            if (code := found.codes[column, i]) == splitting.PLAIN_NUMBER:
                assert found.numbers[column, i] == float(cell)
            else:
                assert next(csv.reader([found.texts[column][code].as_py().decode() + ",x"]))[0] == cell


def test_splitting_keeps_very_many_distinct_texts_apart():
    texts = [f"{n:012d}" for n in range(100_000)]
    found = splitting.split(blocks.as_block("\n".join(texts).encode()), "|", 1, [0], 0)
    assert found.texts[0].take(found.codes[0]).cast("string").to_pylist() == texts


@given(st.lists(st.lists(st.text("ab", max_size=30), min_size=2, max_size=2), min_size=1, max_size=40))
def test_splitting_without_quotes_tells_texts_of_every_length_apart(rows):
    found = splitting.split(blocks.as_block("\n".join(f"x|{a}|{b}" for a, b in rows).encode()), "|", 3, [1, 2], 0)
    columns = [
        texts.take(codes).cast("string").to_pylist() for texts, codes in zip(found.texts, found.codes, strict=True)
    ]
    assert list(map(list, zip(*columns, strict=True))) == rows


@pytest.mark.parametrize(
    ("text", "mark", "number"),
    [
        ("$1,200", ".", 1200),
        ("35%", ".", 35),
        ("(300.5)", ".", -300.5),
        ("1.234,5 €", ",", 1234.5),
        ("1.378E7", ".", 13_780_000),
        ("-$5", ".", -5),
        ("1 200", ".", 1200),
    ],
)
def test_numbers_as_people_write_them(text, mark, number):
    assert cells.to_number(text, mark) == number


@pytest.mark.parametrize("text", ["1,2", "12,34", "1.2.3", "$", "inf", "1e999", "3+"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(ValueError, match=r"not a number|too large"):
        cells.to_number(text)
