import io

import numpy as np
import pandas as pd
import pytest

from mortgage_assets.errors import MortgageError, Skip
from mortgage_assets.sources.census import surnames
from mortgage_assets.sources.census.bisg import race_proxy
from mortgage_assets.sources.census.files import AREA_COLUMNS
from mortgage_assets.stats.proxied import proxied_rates
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.support import build, query, real, save, zipped

HEADER = "name,rank,count,prop100k,cum_prop100k,pctwhite,pctblack,pctapi,pctaian,pct2prace,pcthispanic\n"
NAMES_2010 = HEADER + (
    "SMITH,1,900,1,1,70,30,0,0,0,0\nNULL,2,200,1,1,80,(S),(S),0,0,0\nMUNOZ,3,100,1,1,0,0,0,0,0,100\n"
    "ALL OTHER NAMES,0,50,1,1,60,10,10,0,0,20\n"
)
NAMES_2000 = HEADER + "SMITH,1,2376206,1,1,10,90,0,0,0,0\nOLDNAME,2,100,1,1,0,100,0,0,0,0\n"


def stata(code_column, codes, version=118):
    """The first area has 60 White, 20 Black and 10 Hispanic adults once regrouped; the last is Puerto Rico's."""
    counts = pd.DataFrame(0, range(3), AREA_COLUMNS)
    first = {"nh_white_alone": 40, "nh_white_other": 5, "nh_mult_total": 5, "nh_black_alone": 15, "nh_other_alone": 20}
    counts.loc[0, list(first)] = list(first.values())
    counts["hispanic_total"] = [10, 10, 500]
    counts.loc[1, ["nh_white_alone", "nh_black_alone"]] = [180, 20]
    counts[code_column] = codes
    if code_column == "ZCTA5":
        counts["State_FIPS20"] = ""
    counts.to_stata(content := io.BytesIO(), version=version, write_index=False)
    return content.getvalue()


ZIP_CODES = stata("ZCTA5", ["02139", "20001", "00601"])
TRACTS = stata("GEOID20_Tract", ["06001000200", "06001000100", "72001000100"])


@pytest.fixture(scope="module")
def census(tmp_path_factory):
    root = tmp_path_factory.mktemp("census")
    old_tracts = stata("GEOID10_Tract", ["01001000100", "01001000200", "72001000100"], version=114)
    files = {"a": zipped({"names.csv": NAMES_2010}), "b": NAMES_2000, "c__dta": ZIP_CODES, "d__dta": TRACTS}
    return build(root / "home", save(root / "in", e__dta=old_tracts, **files))


def test_the_tables_are_recognized_and_regrouped(census):
    areas = query(census, "FROM census_areas WHERE level = 'ZIP code' ORDER BY area")
    assert areas[["census_year", "area", "white", "black", "multiracial"]].to_numpy().tolist() == [
        [2020, "02139", 60, 20, 0],
        [2020, "20001", 180, 20, 0],
    ]
    null = query(census, "SELECT white, black, api FROM census_surnames WHERE surname = 'null'")
    assert null.iloc[0].tolist() == pytest.approx([0.8, 0.1, 0.1])


def test_probabilities_worked_by_hand_and_coverage(census):
    found = race_proxy(
        census,
        pd.Series(
            ["Smith Jr.", "Unlisted-Smith", "Unlisted", "Oldname", "Unlisted", "Smith", None], index=range(5, 12)
        ),
        co_surnames=pd.Series([None, "Muñoz", "Muñoz", None, None, None, None]),
        zip_codes=pd.Series(["2139.0", "02139-1234", "021391234", "20001", "02139", "00601", "02139"]),
    )
    smith = 0.3 * 20 / 40 / (0.3 * 20 / 40 + 0.7 * 60 / 240)
    assert found.probabilities["Black"].loc[5:8].tolist() == pytest.approx([smith, smith, 0, 1])
    assert found.probabilities.loc[9:].isna().all(axis=None) and found.coverage == 4 / 7
    assert "listed surname: 2; without a known area: 1" in found.description


def test_the_finest_known_area_of_the_matching_census_is_used(census):
    names, zip_codes = pd.Series(["Smith"] * 2), pd.Series([20001, 20001])
    found = race_proxy(census, names, zip_codes=zip_codes, tracts=pd.Series([1001000100.0, np.nan]))
    assert found.rows_by_area == {"2010 tract": 1, "2020 ZIP code": 1}
    assert found.probabilities["Black"].is_monotonic_decreasing and found.probabilities["Black"].is_unique


def test_missing_tables_name_the_command(census, tmp_path):
    for home, area in [(Home(tmp_path), "zip_codes"), (census, "block_groups")]:
        with pytest.raises(Skip, match="mortgage fetch census"):
            race_proxy(home, pd.Series(["Smith"]), **{area: pd.Series(["1"])})


def test_a_damaged_table_is_named(home, tmp_path):
    with pytest.raises(MortgageError, match="line 2 has 'seventy' for pctwhite"):
        build(home, save(tmp_path / "in", names=NAMES_2010.replace(",70,", ",seventy,")))


def test_the_workbook_of_2020_has_counts_in_another_order(home, tmp_path):
    header = ["LAST NAME", "RANK", "FREQUENCY (COUNT)", "PROPORTION", "CUMULATIVE", *"WBNAMH"]
    rows = pd.DataFrame([["BEGAY", 1, 100, 1, 1, 5, 0, 90, 1, 2, 2]], columns=header)
    rows.to_excel(tmp_path / "names.xlsx", startrow=2, index=False, engine="openpyxl")
    found = query(build(home, tmp_path / "names.xlsx"), "SELECT census_year, aian, api FROM census_surnames")
    assert found.iloc[0].tolist() == [2020, 0.9, 0.01]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("O Brien", ["obrien"]),
        ("D'Angelo, III", ["dangelo"]),
        ("J. De La Cruz", ["delacruz"]),
        ("Garcia - Lopez-Diaz", ["garcia", "lopez"]),
        ("O", []),
    ],
)
def test_surnames_are_cleaned_as_the_cfpb_does(given, expected):
    assert surnames.parts(given) == expected


def test_the_published_tables_give_the_reference_values(home):
    built = build(home, real("census/Names_2010Census.csv.gz"), real("census/zip_over18_race_jan20.dta"))
    expected = {
        ("Smith", "20001"): [0.493842, 0.460003, 0.006107, 0.001377, 0.025944, 0.012726],
        ("Garcia", "10025"): [0.039840, 0.003519, 0.022925, 0.000799, 0.002143, 0.930773],
        ("Lee", "30310"): [0.063264, 0.860571, 0.051618, 0.001826, 0.019947, 0.002774],
        ("Lee", "94112"): [0.026277, 0.012356, 0.947298, 0.000460, 0.005422, 0.008186],
        ("Null", "02139"): [0.921734, 0.022121, 0.021212, 0.001026, 0.021596, 0.012311],
        ("Aab", "02139"): [0.809299, 0.017333, 0.062031, 0, 0.101155, 0.010182],
    }
    people = pd.DataFrame(list(expected))
    found = race_proxy(built, people[0], zip_codes=people[1])
    np.testing.assert_allclose(found.probabilities, list(expected.values()), atol=6e-7)


@pytest.mark.parametrize(
    ("denials", "weighted", "linear"),
    [((720, 400, 560), [0.228235, 0.136970], [0.3, 0.1]), ((600, 400, 600), [0.235294, 0.121212], [0.325, 0.075])],
)
def test_both_estimators_on_worked_cases(denials, weighted, linear):
    sizes = (6000, 2000, 2000)
    share = np.repeat([0.1, 0.5, 0.9], sizes)
    is_denied = np.concatenate([np.arange(size) < denied for size, denied in zip(sizes, denials, strict=True)])
    found = proxied_rates(np.column_stack([share, 1 - share, 0 * share]), is_denied)
    assert found.weighted.rates[:2] == pytest.approx(weighted, abs=1e-6) and np.isnan(found.weighted.rates[2])
    assert found.linear.rates[:2] == pytest.approx(linear) and np.isnan(found.linear.gap(2, 1).value)
    low, high = found.gap_range(0, 1)
    assert low / high == pytest.approx(0.456328, abs=1e-6)


def test_standard_errors_match_the_spread_of_repeated_samples():
    rng = np.random.default_rng(0)
    contrasts = []
    for _ in range(300):
        share, weights = rng.beta(0.4, 0.8, 800), rng.uniform(0.3, 3, 800)
        is_approved = rng.random(800) < np.where(rng.random(800) < share, 0.6, 0.8)
        found = proxied_rates(np.column_stack([share, 1 - share]), is_approved, weights)
        contrasts.append([found.linear.gap(0, 1), found.weighted.gap(0, 1), found.weighted.ratio(0, 1)])
    for column in zip(*contrasts, strict=True):
        assert np.mean([c.standard_error for c in column]) == pytest.approx(np.std([c.value for c in column]), rel=0.12)
    assert np.mean([row[0].value for row in contrasts]) == pytest.approx(-0.2, abs=0.012)


def test_controls_remove_the_gap_that_they_explain_and_unknown_rows_are_counted():
    rng = np.random.default_rng(0)
    share = rng.random(2000)
    score = rng.normal(720 - 60 * share, 30)
    probabilities = np.column_stack([share, 1 - share])
    probabilities[:500] = np.nan
    rate = 7 - score / 200 + rng.normal(0, 0.01, 2000)
    adjusted = proxied_rates(probabilities, rate, controls=score)
    assert proxied_rates(probabilities, rate).linear.gap(0, 1).value == pytest.approx(0.3, abs=0.03)
    assert np.abs(adjusted.gap_range(0, 1)).max() < 0.005 and adjusted.coverage == 0.75
    assert np.isnan(proxied_rates(np.full((2000, 2), 0.5), rate).linear.rates).all()
