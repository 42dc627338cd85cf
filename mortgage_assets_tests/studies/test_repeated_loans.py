import numpy as np
import pandas as pd
import pytest

from mortgage_assets.errors import MortgageError
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets_tests.support import applicants, study

LOANS = applicants(500).drop(columns=["year", "bad"])
CUTOFF = 47


def panel(seed=0):
    """Monthly rows up to a cutoff, in no order, and each loan's true outcome over 24 months."""
    rng = np.random.default_rng(seed)
    start, life = rng.integers(0, 36, 500), rng.integers(6, 80, 500)
    goes_bad = rng.random(500) < 0.5
    rows = LOANS.loc[np.repeat(LOANS.index, np.minimum(life, CUTOFF - start + 1))]
    age = rows.groupby(level=0).cumcount().to_numpy() + 1
    month = start[rows.index] + age - 1
    rows = rows.assign(
        loan_age=age,
        as_of_date=[f"{2018 + m // 12}-{m % 12 + 1:02d}" for m in month],
        x1=age,
        bad=((age == life[rows.index]) & goes_bad[rows.index]).astype(int),
    )
    truth = pd.Series(goes_bad & (life <= 24), LOANS["loan_id"], "boolean").mask(start + 23 > CUTOFF)
    return rows.sample(frac=1, random_state=seed), truth


def dataset(root, table, extra=""):
    return load_dataset(study(root, table, "study_dataset", extra=extra), "own")


@pytest.mark.parametrize("seed", range(2))
def test_a_panel_becomes_loans_with_an_outcome_over_the_window(home, seed):
    rows, truth = panel(seed)
    data = dataset(home, rows)
    assert data.rows.set_index("row_id")["is_bad"].sort_index().tolist() == truth.tolist()
    assert data.study.outcome.endswith("within 24 months") and data.study.excluded["x1"] == "it is constant"


def test_a_panel_without_ids_is_found_by_its_inputs(home):
    rows, truth = panel()
    data = dataset(home, rows.drop(columns="loan_id"))
    assert (len(data.rows), data.rows["is_bad"].sum(), data.rows["is_bad"].count()) == (500, truth.sum(), truth.count())


@pytest.mark.parametrize(
    ("dropped", "extra", "message"),
    [
        (["as_of_date", "loan_age"], "", "differ in their outcome.*--period"),
        ([], "window_months = 60", "observed for 6 to 48 months"),
    ],
)
def test_an_outcome_that_cannot_be_settled_is_refused(home, dropped, extra, message):
    with pytest.raises(MortgageError, match=message):
        dataset(home, panel()[0].drop(columns=dropped), extra)


def test_an_outcome_that_a_loans_rows_share_is_counted_once(home):
    table = applicants(400)
    rows = pd.concat([table.assign(months_on_book=month) for month in range(1, 7)])
    with pytest.raises(MortgageError, match="does not say when"):
        dataset(home, rows, "window_months = 3")
    data = dataset(home, rows)
    assert data.rows["row_id"].tolist() == table["loan_id"].tolist() and data.y.sum() == table["bad"].sum()


def test_rows_that_may_be_one_loan_stay_on_one_side(home):
    data = dataset(home, pd.concat([applicants(400).drop(columns="loan_id")] * 3))
    assert len(data.rows) == 1200 and data.rows["split"].groupby([data.X["ltv"], data.X["income"]]).nunique().max() == 1


def test_different_loans_under_one_id_are_not_merged(home):
    table = applicants(400).assign(loan_id=np.arange(400) % 100)
    assert len(dataset(home, table).rows) == 400
    with pytest.raises(MortgageError, match="different loans"):
        dataset(home, table, "id = 'loan_id'")


def test_without_a_calendar_the_window_must_cover_nearly_every_loan(tmp_path):
    rows = panel()[0].drop(columns="as_of_date")
    assert dataset(tmp_path / "a", rows).study.outcome.endswith("within 12 months")
    with pytest.raises(MortgageError, match="--window-months"):
        dataset(tmp_path / "b", rows[(rows["loan_age"] < 9) | (rows["loan_id"] > "L00200")])
