import pytest

from mortgage_assets.errors import UsageError
from mortgage_assets.sources.simulate.files import write_files
from mortgage_assets_tests.support import build, query, save, value, vintage, zipped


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


def test_it_never_overwrites_a_real_download(tmp_path):
    save(tmp_path, sample_2019__zip=zipped({"a.txt": vintage()[0]}))
    with pytest.raises(UsageError, match="not a simulated file"):
        write_files(tmp_path, {2019: 10}, {})
