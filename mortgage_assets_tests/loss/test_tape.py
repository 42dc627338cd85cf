"""A tape as servicers write it gives the clean tape's loans, or a message."""

import pandas as pd
import pytest

from mortgage_assets.analyses.loss import states
from mortgage_assets.analyses.loss.tape import read_tape
from mortgage_assets.errors import MortgageError
from mortgage_assets.settings.loss import PortfolioSettings
from mortgage_assets.sources.economy.history import to_months

LOANS = 40
LOAN = {
    "current_balance": 300_000,
    "note_rate": 4.5,
    "origination_date": "2022-01-15",
    "loan_amount": 310_000,
    "term": 360,
    "ltv": 90,
    "state": "NV",
    "mortgage_insurance": 25,
    "purpose": "Purchase",
    "occupancy": "Primary",
}


@pytest.fixture
def read(tmp_path):
    def read(*changes, usual=None):
        """A tape of like loans, whose first ones have these changes."""
        rows = [LOAN | (usual or {}) | change for change in [*changes, *[{}] * (LOANS - len(changes))]]
        pd.DataFrame(rows, dtype=object).to_csv(tmp_path / "tape.csv", index=False)
        return read_tape(tmp_path / "tape.csv", PortfolioSettings(), int(to_months("2023-12")))

    return read


def test_closed_and_overpaid_loans_are_left_out(read):
    tape = read(
        {"current_balance": "", "Payoff Date": "2023-06-30"},
        {"current_balance": -500},
        {"Loan Status": "Paid Off"},
        {"Loan Status": "Charged Off"},
        {"Loan Status": "Paid Off", "Payoff Date": "2024-02-10"},
        usual={"Loan Status": "Active"},
    )
    assert tape.loans["loan_id"].tolist() == [str(row) for row in range(5, LOANS + 1)]
    assert "no delinquency status for any loan" in " ".join(tape.notes)


@pytest.mark.parametrize(("yes", "no"), [("Y", "N"), (1, 0), ("BPMI", "None")])
@pytest.mark.parametrize("column", ["mortgage_insurance", "PMI Flag"])
def test_an_insurance_flag_gives_the_standard_coverage(read, monkeypatch, column, yes, no):
    monkeypatch.delitem(LOAN, "mortgage_insurance")
    tape = read({column: yes}, {column: yes, "ltv": 95}, {column: yes, "ltv": 83}, usual={column: no})
    assert tape.loans["insurance_pct"].tolist()[:4] == [25, 30, 12, 0]
    assert f"{column} says insured" in " ".join(tape.notes)


def test_lateness_is_counted_from_the_due_date_where_the_status_does_not_tell(read):
    dues = [{"Next Due Date": due} for due in ("2023-12-01", "2023-12-20", "2023-11-01", "2023-09-01", "2023-02-01")]
    others = [{"Loan Status": "Bankruptcy", "Next Due Date": "2023-11-01"}, {"Loan Status": "Forbearance"} | dues[4]]
    tape = read(*dues, *others, usual={"Loan Status": "Active", "Next Due Date": "2024-01-01"})
    assert tape.loans["status"].tolist()[:8] == [1, 0, 2, states.LATE_90, states.LATE_180, 2, 1, 0]
    with pytest.raises(MortgageError, match="--as-of 2023-06"):
        read(usual={"Next Due Date": "2023-07-01"})


def test_a_second_status_column_and_a_passed_maturity_do_not_hide_a_default(read):
    matured = {"DPD": 200, "origination_date": "1993-01-15"}
    tape = read({"Loan Status": "REO"}, {"Foreclosure Flag": "Y"}, matured, usual={"Loan Status": "Active", "DPD": 0})
    assert tape.loans["status"].tolist()[:4] == [states.REO, states.LATE_180, states.LATE_180, states.CURRENT]
    assert tape.loans["months_left"][2] == 360
    assert read({"DPD": 65}, usual={"Payment Status": "Active", "DPD": 0}).loans["status"].tolist()[:2] == [2, 0]


def test_stray_units_and_spellings_give_the_clean_loan(read):
    tape = read({"note_rate": 0.045}, {"note_rate": 45}, {"term": 30}, {"ltv": 0.9}, {"state": "Nev."})
    pd.testing.assert_frame_equal(tape.loans, read().loans)
    for note in ("note_rate has a fraction", "impossible value for 1 loan (line 3)", "term has years", "ltv has a"):
        assert note in " ".join(tape.notes)


def test_purposes_occupancies_and_products_are_recognized_or_unknown(read):
    tape = read(
        {"purpose": "C/O Refi", "occupancy": "NOO", "Product": "5/1 ARM"},
        {"purpose": "No C/O Refi", "occupancy": "OO", "Product": "Conv ARM"},
        {"purpose": "Limited cash-out", "occupancy": "Second home", "Product": "30 Yr Fixed"},
        {"purpose": "Z9", "occupancy": "Z9"},
        usual={"Product": "FRM30"},
    )
    for flag in ("is_cash_out", "is_investment"):
        assert tape.loans[flag].fillna(-1).tolist()[:5] == [1, 0, 0, -1, 0]
    assert "Product says otherwise for 2 of" in " ".join(tape.notes)


def test_refusals_name_every_value_and_its_line(read):
    with pytest.raises(MortgageError, match=r"'bankruptcy' for 2 loans \(first in line 2\); 'legal' for 1 loan"):
        read({"status": "Bankruptcy"}, {"status": "Legal"}, {"status": "Bankruptcy"}, usual={"status": "Current"})
    with pytest.raises(MortgageError, match=r"over 3 times loan_amount for 1 loan \(line 2\)"):
        read({"current_balance": 3_000_000})
