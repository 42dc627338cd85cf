"""Read a lender's CSV of a million rows into numbers and categories, against pandas, which checks nothing."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.sources.reading import columns
from mortgage_assets.sources.reading.table_file import TableFile

ROWS = 1_000_000


def write_table(path: Path, encoding: str) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(100, 30, (ROWS, 10)).round(2)).add_prefix("attribute_")
    table.insert(0, "loan_id", np.arange(ROWS))
    table["city"] = rng.choice(["Troy", "San José", "St. Paul, MN"], ROWS)
    table.to_csv(path, index=False, encoding=encoding)


def ours(path: Path) -> pd.DataFrame:
    file = TableFile(path, ["loan_id"])
    table = file.read()
    values = {
        name: columns.numbers(table[name], columns.decimal_mark_of(table, name, file.delimiter))[0]
        for name in table.column_names[:-1]
    }
    return pd.DataFrame(values).assign(city=columns.categories(table["city"]))


def main() -> None:
    print("| File | mortgage-assets | pandas | Ratio |\n|---|---|---|---|")
    for encoding in ("utf-8", "cp1252"):
        with tempfile.TemporaryDirectory() as folder:
            write_table(path := Path(folder, "loans.csv"), encoding)
            started = time.perf_counter()
            read = ours(path)
            our_seconds = time.perf_counter() - started
            started = time.perf_counter()
            expected = pd.read_csv(path, encoding=encoding, dtype={"city": "category"})
            peer_seconds = time.perf_counter() - started
        pd.testing.assert_frame_equal(read, expected, check_dtype=False, check_categorical=False)
        ratio = peer_seconds / our_seconds
        print(f"| {ROWS:,} rows × 12, {encoding} | {our_seconds:.2f} s | {peer_seconds:.2f} s | {ratio:.1f}× |")


if __name__ == "__main__":
    main()
