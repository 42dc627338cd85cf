import zipfile

import pytest

from mortgage_assets.errors import UsageError
from mortgage_assets.sources.simulate.fannie import write_quarter
from mortgage_assets.sources.simulate.files import write_files
from mortgage_assets_tests.loan_files import vintage
from mortgage_assets_tests.support import build, query, value, zipped


def test_the_same_seed_gives_the_same_loans_in_every_layout(tmp_path):
    found = []
    for release, is_full in ((30, False), (46, True), (48, False)):
        built = build(
            tmp_path / f"home{release}",
            *write_files(tmp_path / str(release), {2007: 400}, {}, release=release, is_full=is_full),
        )
        found.append(query(built, "SELECT * REPLACE (least(months_late, 99) AS months_late) FROM freddie_performance"))
        manifest = built.manifest("freddie_originations", "2007")
        assert manifest.facts["is_simulated"] and not manifest.notes
    assert found[0].equals(found[1]) and found[0].equals(found[2])


def test_it_is_near_the_published_figures(home):
    built = build(home, *write_files(home.parent, {2007: 6000, 2019: 6000}, {}))
    ever = "SELECT count(DISTINCT loan_id) / 60 FROM freddie_performance WHERE vintage = 2007 AND months_late >= 6"
    assert value(built, ever) == pytest.approx(13.7, abs=3.5)
    covid = query(
        built,
        (
            "SELECT avg(is_90dpd::INT), avg(is_90dpd_outside_relief::INT) FROM freddie_cohorts WHERE vintage = 2019 "
            "AND horizon_months = 36"
        ),
    )
    assert covid.iloc[0].tolist() == pytest.approx([0.049, 0.005], abs=0.009)


def test_fannie_maes_layouts_hold_the_same_loans_and_losses(tmp_path):
    found = []
    for layout in ("108", "114", "pair"):
        path = write_quarter(tmp_path / layout, 2007, 1, 400, layout=layout)
        built = build(tmp_path / f"home{layout}", path, only=["fannie_originations"])
        loans = query(built, "SELECT vintage, loan_id, credit_score, msa, purpose FROM fannie_originations")
        rows = "SELECT loan_id, month, balance_usd, months_late, modification, loss_usd FROM fannie_performance"
        found.append(loans.merge(query(built, f"{rows} ORDER BY ALL")))
        assert built.manifest("fannie_originations", "2007Q1").is_simulated
    assert found[0].equals(found[1]) and found[0].equals(found[2])
    assert set(found[0]["vintage"]) == {2006, 2007} and found[0]["loss_usd"].count() > 5


@pytest.mark.parametrize(
    "files",
    [
        {"vintages": {2019: 10}},
        {"vintages": {2019: 10}, "is_full": True},
        {"years": {2016: 200}},
        {"years": {2023: 200}},
        {"acquisitions": {2024: 40}},
    ],
    ids=str,
)
def test_it_overwrites_only_what_it_simulated(tmp_path, files):
    options = {"vintages": {}, "years": {}} | files
    path = write_files(tmp_path, **options)[0]
    assert write_files(tmp_path, **options)[0] == path
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("mine.txt", "added later")
    for content in (path.read_bytes(), zipped({"a.txt": vintage()[0]}), b"not even a zip"):
        path.write_bytes(content)
        with pytest.raises(UsageError, match="not a simulated file"):
            write_files(tmp_path, **options)
        assert path.read_bytes() == content
