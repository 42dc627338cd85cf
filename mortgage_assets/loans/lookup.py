"""Find loans by their ids, in whichever agency has them."""

from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from mortgage_assets.loans.agency import Agency, agencies
from mortgage_assets.loans.histories import connect_loans
from mortgage_assets.warehouse.reader import Reader

_MONTHS = """
    SELECT datediff('month', first_payment_month, month) + 1 AS n, strftime(month, '%Y-%m') AS month,
        performance.balance_usd, if(is_reo, 'REO', months_late::VARCHAR) AS delinquency_status,
        concat_ws(' ', CASE assistance WHEN 'F' THEN 'forbearance' WHEN 'R' THEN 'repayment plan'
            WHEN 'T' THEN 'trial' END, if(is_disaster, 'disaster', NULL)) AS relief,
        CASE modification WHEN 'Y' THEN 'this month' WHEN 'P' THEN 'earlier' END AS modified,
        exit_code AS zero_balance_code, loss_usd
    FROM performance JOIN originations USING (loan_id)
    WHERE loan_id = ? AND (n <= ? OR months_late >= 3 OR is_reo OR exit_code IS NOT NULL) ORDER BY n"""


class LoanHistory(NamedTuple):
    """One loan, and how its labels came about."""

    origination: pa.Table
    """Its one row of the originations, from which a study's features are computed."""
    tables: dict[str, pd.DataFrame]
    """Its labels and its months, by heading. Empty if its performance file is not loaded."""


def history_in(agency: Agency, reader: Reader, loan_id: str, horizon_months: int) -> LoanHistory | None:
    """A loan's origination, labels and months; None if this agency does not have it."""
    loan_id = loan_id.strip().upper()
    with connect_loans(reader, agency, "*", "originations") as connection:
        origination = connection.sql("FROM originations WHERE loan_id = ?", params=[loan_id]).to_arrow_table()
    if not origination.num_rows:
        return None
    with connect_loans(reader, agency, str(origination["vintage"][0].as_py())) as connection:
        query = "SELECT * EXCLUDE (vintage, loan_id) FROM cohorts WHERE loan_id = ? ORDER BY horizon_months"
        labels = connection.execute(query, [loan_id]).df()
        months = connection.execute(_MONTHS, [loan_id, horizon_months]).df()
    if labels.empty:
        return LoanHistory(origination, {})
    heading = f"History: the first {horizon_months} months, and any later one that is 90 days late or an exit"
    return LoanHistory(origination, {"Labels": labels, heading: months})


def loan_history(reader: Reader, loan_id: str, horizon_months: int) -> LoanHistory | None:
    """The history of a loan of any agency."""
    for agency in agencies():
        if history := history_in(agency, reader, loan_id, horizon_months):
            return history
    return None


def origination_quarters(reader: Reader, loan_ids: pd.Series) -> pd.Series:
    """The quarter, such as 2019Q1, of each of a study's loans. The step declares `reads=("study_rows",)`."""
    samples = [reader.read(agency.tables.sample, columns=["loan_id", "vintage", "quarter"]) for agency in agencies()]
    loans = pd.concat(samples).set_index("loan_id")
    return loan_ids.map(loans["vintage"].astype(str) + "Q" + loans["quarter"].astype(str))
