import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.hmda.study import choose_years, footprints, headline_years
from mortgage_assets.studies import splits
from mortgage_assets.studies.dataset import load_study
from mortgage_assets_tests.support import build, query, real, up_to


def settings(**values):
    return StudySettings(file="loans.csv", outcome="bad", bad=1, source="table", **values)


def rows_of(**sizes):
    period = np.repeat(list(sizes), list(sizes.values()))
    return pd.DataFrame({"period": period, "is_bad": pd.array(np.arange(len(period)) % 5 == 0, "boolean")})


def test_a_tiny_period_carries_neither_side():
    for sizes in ({"a": 5000, "b": 100}, {"a": 150, "b": 5000}):
        split, is_out_of_time = splits.assign(rows_of(**sizes), ["a", "b"], settings(), 0)
        assert not is_out_of_time and 0.24 < (split == "test").mean() < 0.26
    rows = rows_of(a=5000, b=5000, c=100)
    split, is_out_of_time = splits.assign(rows, ["a", "b", "c"], settings(), 0)
    assert is_out_of_time and set(rows["period"][split == "test"]) == {"b", "c"}


def test_a_test_period_before_a_training_period_is_not_out_of_time():
    assert not splits.assign(rows_of(a=500, b=500), ["a", "b"], settings(train=["b"], test=["a"]), 0)[1]


@given(st.integers(0, 1000), st.integers(50, 2000), st.booleans())
def test_no_loan_is_on_both_sides(seed, loans, has_periods):
    rows = rows_of(a=1000, b=1000) if has_periods else rows_of(a=2000)
    rows["loan"] = np.random.default_rng(seed).integers(0, loans, len(rows))
    split, _ = splits.assign(rows, list(rows["period"].unique()), settings(), seed)
    train, test = (set(rows["loan"][split == side]) for side in ("train", "test"))
    assert train and test and not train & test


def years(*rows):
    return footprints(pd.DataFrame(rows, columns=["period", "state", "lender", "n"]))


def test_years_of_another_population_are_set_aside_and_named():
    market = [(year, "NY", lender, 3000) for year in ("2022", "2023") for lender in "AB"]
    assert choose_years(years(*market), set()) == (["2022", "2023"], "")
    for other in ([("2024", "NY", "A", 900)], [("2024", "CA", lender, 4000) for lender in "CD"]):
        chosen, note = choose_years(years(*market, *other), set())
        assert chosen == ["2022", "2023"] and "2024 is set aside" in note
        chosen, note = choose_years(years(*market, *other), {"2024"})
        assert chosen == ["2022", "2023", "2024"] and "differs" in note


def test_a_small_latest_year_is_joined_by_the_one_before():
    assert headline_years(pd.Series({"2022": 9000, "2023": 9000, "2024": 79})) == ["2023", "2024"]
    assert headline_years(pd.Series({"2022": 9000, "2023": 6000})) == ["2023"]
    assert headline_years(pd.Series({"2022": 300, "2023": 300})) == ["2022", "2023"]


def test_one_credit_unions_year_does_not_erase_three_counties(home):
    files = [path for path in real("hmda").iterdir() if path.suffix != ".zip"]
    built = build(home, *files, only=up_to("study_dataset"))
    found = load_study(built, "denial")
    assert found.periods == found.headline_periods == ["2023"] and "2024 is set aside" in found.population_note
    assert len(query(built, "FROM study_dataset")) == 2864 + 3723 + 743
