"""The economic files, as their publishers write them."""

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from mortgage_assets.analyses.loss.drivers import current_ltv, scheduled_balance
from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.economy.history import AREAS, monthly_history, to_months
from mortgage_assets.sources.economy.tables import ECONOMIC_SCENARIOS, ECONOMIC_SERIES
from mortgage_assets.sources.simulate.economy import write_economy
from mortgage_assets_tests.support import build, problems, real, save, study, value

FED = "Scenario Name,Date,Real GDP growth,Unemployment rate,Mortgage rate,House Price Index (Level)\n"
HISTORIC = FED + "Actual,2023 Q3,4.9,3.7,7.0,309.3\nActual,2023 Q4,1.5,3.7,7.3,310.5\n"
SEVERE = FED + "Severely Adverse,2024 Q1,-11.6,5.6,4.0,261.4\nSeverely Adverse,2024 Q2,-6.7,6.8,3.7,241.1\n"
NATIONAL = "date,unemployment_rate,mortgage_rate\n2020-03,4,3.5\n2020-04,5,3.4\n2020-12,6,3\n"


def series_of(tmp_path, **files):
    return build(tmp_path / "home", save(tmp_path / "files", **files)).read(ECONOMIC_SERIES)


@pytest.mark.parametrize(
    ("text", "measure", "area", "date", "first_value"),
    [
        ("NV,2007,3,401.08\nNV,2007,4,390.1\n", "house_price_index", "NV", "2007-07-01", 401.08),
        ("USA,1975,1,60.03\nUSA,1975,2,61\n", "house_price_index", "US", "1975-01-01", 60.03),
        (
            '"Abilene, TX",10180,1986,1,-,-\n"Abilene, TX",10180,1986,2,108.06,( 3.02)\n',
            *("house_price_index", "10180", "1986-04-01", 108.06),
        ),
        (
            "state\tyr\tqtr\tindex_nsa\tindex_sa\tWarning\nAK\t1991\t1\t99.00\t100.00\t\n",
            *("house_price_index", "AK", "1991-01-01", 100),
        ),
        (
            "A title\n\nThree-Digit ZIP Code,Year,Quarter,Index (NSA),Index Type\n10,1995,2,101.5,MSA/MSAD Index\n",
            *("house_price_index", "010", "1995-04-01", 101.5),
        ),
        (
            'date,pmms30,pmms30p,pmms15,pmms15p\n4/2/1971, , , ,\n"4/9/1971,7.31,,"\n4/16/1971,7.3, , ,\n',
            *("mortgage_rate", "US", "1971-04-09", 7.31),
        ),
        (
            "series_id\tyear\tperiod\tvalue\tfootnote_codes\nLASST320000000000003  \t2020\tM04\t  30.5\t\n"
            "LASST320000000000004  \t2020\tM04\t450000\t\n",
            *("unemployment_rate", "NV", "2020-04-01", 30.5),
        ),
        ("DATE,CAUR\n2020-01-01,.\n2020-02-01,4.4\n2020-03-01,5.5\n", "unemployment_rate", "CA", "2020-02-01", 4.4),
        (HISTORIC.replace("2023 Q3", "2023-09-30"), "house_price_index", "US", "2023-07-01", 309.3),
        (
            "Date;State;HPI\n31.03.2020;Texas;1.210,5\n30.06.2020;TX;1215\n",
            "house_price_index",
            "TX",
            "2020-01-01",
            1210.5,
        ),
    ],
)
def test_each_layout_is_told_from_its_content(tmp_path, text, measure, area, date, first_value):
    rows = series_of(tmp_path, download__csv=text)
    first = rows[rows["measure"] == measure].iloc[0]
    assert (first["area"], str(first["date"]), first["value"]) == (area, date, first_value)


def test_the_bls_workbook_loses_its_cities_and_bridges_its_missing_month(tmp_path):
    rows = [["States and selected areas"], [], ["FIPS Code", "State and area", "Period"], ["", "", "Year", "Month"]]
    for month, rate in (("09", 4.0), ("10", "–"), ("11", 5.0)):
        rows.append(["37", "North Carolina", "2025", month, *[1] * 6, rate])
        rows.append(["037", "Los Angeles County", "2025", month, *[1] * 6, 9.9])
    rows.append(["Dash (–) indicates that data are not available."])
    folder = save(tmp_path / "files", own__csv="date,hpi,mortgage_rate\n2025-09,100,6\n2025-11,101,6\n")
    with xlsxwriter.Workbook(folder / "ststdsadata.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    history = monthly_history(build(tmp_path / "home", folder).read(ECONOMIC_SERIES))
    assert history.own_areas["unemployment_rate"] == {"NC"}
    assert history.unemployment[AREAS.index("NC"), -3:].tolist() == [4, 4.5, 5]


def test_gaps_are_filled_as_fhfa_does_and_never_from_after_the_last_month(tmp_path):
    prices = "USA,2020,1,100\nUSA,2020,2,110\nUSA,2020,3,121\nHI,2020,1,200\nHI,2020,2,1600\n"
    series = series_of(tmp_path, hpi__csv=prices, own__csv=NATIONAL)
    march = int(to_months("2020-03"))
    of = dict(zip(AREAS, monthly_history(series).house_prices[:, march : march + 7], strict=True))
    assert of["HI"][:4] == pytest.approx([200, 400, 800, 1600])
    assert of["HI"][6] == pytest.approx(1760)
    assert of["GU"] == pytest.approx(of["HI"])
    assert of["PR"] == pytest.approx(of["US"])
    assert monthly_history(series, until=march + 2).house_prices[AREAS.index("HI"), -1] == pytest.approx(200)


def test_a_missing_series_is_named_with_where_to_get_it(tmp_path):
    with pytest.raises(MortgageError, match=r"no series of house prices\. .*hpi_at_state\.csv"):
        monthly_history(series_of(tmp_path, own__csv=NATIONAL))


def test_a_new_release_replaces_an_index_whole(tmp_path):
    rows = series_of(tmp_path, old__csv="NV,2019,4,90\nNV,2020,1,100\n", new__csv="NV,2020,1,50\nNV,2020,2,51\n")
    assert rows["value"].tolist() == [50, 51]


def test_real_series_replace_simulated_ones(tmp_path):
    write_economy(tmp_path / "files")
    rows = series_of(tmp_path, own__csv=NATIONAL)
    assert rows.groupby("measure")["is_simulated"].any().to_dict() == {
        "house_price_index": True,
        "mortgage_rate": False,
        "unemployment_rate": False,
    }


def test_a_federal_reserve_scenario_starts_from_its_historic_file(tmp_path):
    files = save(tmp_path / "files", a__csv=HISTORIC, b__csv=SEVERE, c__csv=SEVERE.replace("2024", "2025"))
    points = build(tmp_path / "home", files).read(ECONOMIC_SCENARIOS)
    prices = points[points["measure"] == "house_price_index"].groupby("scenario")["value"].agg(list).to_dict()
    assert prices == {"Severely Adverse (2024)": [310.5, 261.4, 241.1], "Severely Adverse (2025)": [261.4, 241.1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,unemployment_rate\n2020-01,0.04\n", "plausible_values.*Write 6.5% as 6.5"),
        ("date,hpi\n2020-01,100\n2020-02,-3\n", "plausible_values.*level"),
        ("date,hpi\n2020-01,100\n2020-01,101\n", "one_value_a_date"),
        ("date,hpi\n2020-01,100\n2020-02,high\n", "line 3 has 'high' where a number"),
        ("date,hpi\n2020-01,100\nsoon,101\n", "line 3 has 'soon' where a date"),
        ("date,area,hpi\n2020-01,Atlantis,100\n", "line 2 has 'Atlantis'"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(MortgageError, match=message):
        series_of(tmp_path, own__csv=text)


def test_a_scenario_without_its_name_is_not_taken_for_history(tmp_path):
    home = build(tmp_path / "home", save(tmp_path / "files", severe__csv=SEVERE.replace("Severely Adverse", "")))
    assert home.read(ECONOMIC_SERIES).empty and set(home.read(ECONOMIC_SCENARIOS)["scenario"]) == {"severe"}


def test_a_long_gap_is_noted(tmp_path):
    home = build(
        tmp_path / "home", save(tmp_path / "files", own__csv="date,hpi\n2020-01,9\n2020-02,9\n2020-03,9\n2023-01,9\n")
    )
    assert "gap of over a year" in home.manifest("economic_series", "US").notes[0]


def test_a_table_of_loans_with_a_date_and_a_rate_is_no_economic_file(tmp_path):
    files = save(tmp_path / "files", loans__csv="date,mortgage_rate,fico\n2020-01,4,700\n")
    assert "mortgage study" in problems(tmp_path / "home", files)


def test_the_real_files_give_the_worked_current_ltv(tmp_path):
    home = build(tmp_path, real("economy"), real("macro"))
    history = monthly_history(home.read(ECONOMIC_SERIES))
    balance = scheduled_balance(200_000, 6.5, 360, 54)
    loan = {
        "state": "NV",
        "postal_prefix": "891",
        "ltv_pct": 80,
        "original_balance_usd": 200_000,
        "balance_usd": balance,
    }
    dates = {"first_payment_month": np.datetime64("2007-11-01"), "month": np.datetime64("2012-03-01")}
    assert round(balance, 2) == 188_694.02
    assert current_ltv(pd.DataFrame([loan | dates]), history).round(2).tolist() == [158.89]
    assert history.unemployment[AREAS.index("NV"), to_months("2020-04")] == 30.5
    assert len(history.own_areas["unemployment_rate"]) == 52
    assert home.read(ECONOMIC_SCENARIOS)["scenario"].nunique() == 3


def test_the_economy_experiment_finds_a_planted_series_in_the_published_assets(tmp_path):
    rng = np.random.default_rng(0)
    years = np.arange(1995, 2024)
    jobless = pd.Series(rng.uniform(3, 10, len(years)).round(1), years)
    lines = "".join(f"{year}-{month:02d}-01,{jobless[year]}\n" for year in years for month in range(1, 13))
    save(tmp_path / "macro", UNRATE__csv="DATE,UNRATE\n" + lines)
    table = pd.DataFrame({"credit_score": rng.normal(720, 50, 2500).round(), "year": rng.integers(2000, 2024, 2500)})
    log_odds = (720 - table["credit_score"]) / 50 + 0.5 * jobless[table["year"] - 1].to_numpy() - 4.5
    table["bad"] = (rng.logistic(size=2500) < log_odds).astype(int)
    home = study(tmp_path, table, "experiment_economy", extra="period = 'year'\n")
    assert value(home, "SELECT value FROM experiment_results WHERE variant LIKE '%UNRATE level'") < -0.05
