"""Studies on both agencies, in which nothing may tell one agency's loan from the same loan at the other."""

import pytest

from mortgage_assets.sources.simulate import fannie, freddie
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets_tests.loan_files import fannie_loan, origination, performance, single_file, yyyymm
from mortgage_assets_tests.support import build, query, save, up_to

FIRST = 201701
# The same loan at Freddie Mac and at Fannie Mae: origination fields, then fields by month.
TWINS = {
    "borrowers": ({"borrowers": 2}, {"borrowers": 7}, {}, {}),
    "channel": ({"channel": "T"}, {"channel": "B"}, {}, {}),
    "purpose": ({"purpose": "N"}, {"purpose": "R"}, {}, {}),
    "DTI of 65": ({"dti_pct": 65}, {"dti": ""}, {}, {}),
    "no MSA": ({"msa": ""}, {"msa": "00000"}, {}, {}),
    "hurricane in 2017": ({}, {}, {10: {"months_late": 3, "is_disaster": "Y"}}, {10: {"months_late": "03"}}),
    "pandemic": ({}, {}, *[{42: {"months_late": "03", "assistance": "F"}}] * 2),
    "relief refinance": ({"is_relief_refinance": "Y"}, {"ltv": 120}, {}, {}),
}


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    loans, rows, single = "", "", []
    for number, (ours, theirs, our_events, their_events) in enumerate(TWINS.values()):
        loan = f"F16Q4000000{number}"
        loans += origination(loan, first=FIRST, **{"msa": 41980, "borrowers": 1} | ours)
        rows += "".join(performance(loan, yyyymm(FIRST, m), **our_events.get(m, {})) for m in range(61))
        single.append(fannie_loan(100_000_000 + number, 60, FIRST, events=their_events, **theirs))
    save(folder / "raw", a=loans, b=rows, c=single_file(*single))
    freddie.write_vintage(folder / "raw", 2007, 1500, cutoff=2013 * 12)
    fannie.write_quarter(folder / "raw", 2007, 3, 1500, cutoff=2013 * 12)
    common = "source = 'agencies'\nhorizon_months = 60\ninclude = ['borrowers', 'msa']"
    settings = f"[studies.pooled]\n{common}\n[studies.across]\n{common}\ntrain_on = 'freddie'\ntest_on = 'fannie'"
    return build(folder, only=up_to("study_dataset", "fannie_transitions", "fannie_vintage_curves"), settings=settings)


@pytest.mark.parametrize("twin", list(TWINS)[:-1])
def test_twins_have_the_same_features_and_label(both, twin):
    number = list(TWINS).index(twin)
    data = load_dataset(both, "pooled")
    twins = data.take(data.rows["row_id"].isin([f"F16Q4000000{number}", f"{100_000_000 + number:012d}"]))
    assert len(twins.inputs) == 2 and len(twins.inputs.drop_duplicates()) == 1
    assert twins.rows["is_bad"].tolist() == [twin == "hurricane in 2017"] * 2


def test_relief_refinances_are_left_out(both):
    assert not {"F16Q40000007", "000100000007"} & set(load_dataset(both, "pooled").rows["row_id"])


def test_one_agency_trains_and_the_other_tests(both):
    rows = load_dataset(both, "across").rows
    is_freddie = rows["row_id"].str.startswith("F")
    assert set(rows["split"][is_freddie]) == {"train"} and set(rows["split"][~is_freddie]) == {"test"}


def test_fannie_mae_has_its_own_study_which_names_incomplete_vintages(both):
    study = both.manifest("study_dataset", "delinquency_fannie")
    assert study.is_simulated and "incomplete" in " ".join(study.notes)


def test_fannie_maes_transitions_equal_a_self_join(both):
    joined = """SELECT a.vintage, count(*), sum(a.balance_usd), coalesce(sum(b.loss_usd), 0)
        FROM fannie_performance a JOIN fannie_performance b
        ON a.loan_id = b.loan_id AND b.month = a.month + INTERVAL 1 MONTH GROUP BY 1 ORDER BY 1"""
    ours = "SELECT vintage, sum(loans), sum(balance_usd), sum(loss_usd) FROM fannie_transitions GROUP BY 1 ORDER BY 1"
    assert query(both, ours).to_numpy(float) == pytest.approx(query(both, joined).to_numpy(float))
