"""Save a portfolio's loan-level results where the user asks."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pa_csv
import pyarrow.parquet as pq

from mortgage_assets.analyses.loss.tables import LOAN_LOSSES
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.schema import FORMULA_START


def save_loan_losses(home: Home, portfolio: str, out: Path) -> None:
    """Copy `loan_losses` to a Parquet or CSV file, with a column that says whether any input was simulated."""
    is_simulated = home.require("expected_loss", portfolio).is_simulated
    is_parquet = out.suffix.lower() == ".parquet"
    schema = LOAN_LOSSES.arrow.append(pa.field("is_simulated", pa.bool_()))
    out.parent.mkdir(parents=True, exist_ok=True)
    with (
        pq.ParquetFile(home.path(LOAN_LOSSES, portfolio)) as stored,
        pq.ParquetWriter(out, schema) if is_parquet else pa_csv.CSVWriter(out, schema) as writer,
    ):
        for batch in stored.iter_batches():
            columns = batch.columns if is_parquet else map(_kept_as_text, batch.columns)
            writer.write_table(pa.table([*columns, pa.repeat(is_simulated, len(batch))], schema=schema))


def _kept_as_text(column: pa.Array) -> pa.Array:
    """Text that a spreadsheet will not run."""
    return pc.replace_substring_regex(column, f"({FORMULA_START})", r"'\1") if column.type == pa.string() else column
