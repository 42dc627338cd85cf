"""Time `mortgage inspect` on a long table, and the building of a study's dataset on ever wider ones."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure

from mortgage_assets_tests.support import applicants, study

LONG_ROWS = 100_000
WIDE_ROWS = 5000


def extract(rows: int, other_columns: int) -> pd.DataFrame:
    """A simulated extract with ids, names, places and dates, and this many unrecognized numbers."""
    rng = np.random.default_rng(0)
    table = applicants(rows).assign(
        borrower_name=[f"Person {number}" for number in range(rows)],
        zip_code=rng.integers(10_000, 99_999, rows),
        application_date=np.datetime64("2018-01-01") + rng.integers(0, 1400, rows),
        loan_amount=[f"${amount:,}" for amount in rng.integers(50, 900, rows) * 1000],
    )
    others = pd.DataFrame(rng.normal(50, 10, (rows, other_columns)).round(2)).add_prefix("attribute_")
    return table.join(others)


def main() -> None:
    print("| Task | Rows | Columns | Seconds |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        table = extract(LONG_ROWS, 18)
        table.to_csv(path, index=False)
        seconds = measure([Path(sys.executable).with_name("mortgage"), "inspect", path, "--home", Path(folder, "h")])[0]
        print(f"| `mortgage inspect` | {LONG_ROWS:,} | {table.shape[1]} | {seconds:.1f} |")
        for columns in (250, 1000):
            path = Path(folder, f"wide{columns}.csv")
            extract(WIDE_ROWS, columns - 12).to_csv(path, index=False)
            started = time.perf_counter()
            study(Path(folder, path.stem), path, "study_dataset")
            print(f"| A study's dataset | {WIDE_ROWS:,} | {columns:,} | {time.perf_counter() - started:.1f} |")


if __name__ == "__main__":
    main()
