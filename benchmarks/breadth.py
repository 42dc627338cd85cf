"""Time every command and asset on simulated data of one size.

python benchmarks/breadth.py {small,usual,large,scale} [--keep FOLDER]

"""

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
from dagster_graphql import DagsterGraphQLClient
from measure import measure
from modelling import MORTGAGE, table
from tabulate import tabulate

from mortgage_assets import open_warehouse
from mortgage_assets.pipeline.steps import all_families, all_steps, steps_of
from mortgage_assets.warehouse.home import Home

# Vintages, loans in each, HMDA records, rows of the own table, and the free disk that it all needs in GB.
SIZES = {
    "small": ("2007", 600, 600, 600, 1),
    "usual": ("2006-2009,2017-2022", 50_000, 1_000_000, 50_000, 3),
    "large": ("2006-2009,2017-2022", 500_000, 10_000_000, 500_000, 15),
    "scale": ("2006-2009", 850_000, 25_000_000, 0, 15),
}
NATION = ("--lenders", 5000, "--tracts", 85_000)
PYTHON = """
import sys, pandas, mortgage_assets
mortgage_assets.load_model("own", "xgboost", sys.argv[1]).score(pandas.read_csv(sys.argv[2]))
"""


def own_table(rows: int, path: Path, folder: Path) -> None:
    (folder / "seed").write_text(str(rows))
    X, y = table(folder, rows)
    X.round(4).assign(bad=(y | (X.index % 12 == 0)).astype(int), sex=["FM"[i % 2] for i in range(rows)]).to_csv(
        path, index=False
    )


def through_the_ui(home: Home, runs: dict[str, str]) -> Iterator[list[str]]:
    """Launch each job on its partition as the UI's button does, and wait for it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [MORTGAGE, "ui", "--home", home.root, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as ui:
        try:
            for _ in range(120):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.5)
            client = DagsterGraphQLClient("127.0.0.1", port)
            for job, key in runs.items():
                family = next(family for family in all_families() if job == f"build_{family.name}")
                for step in steps_of(family):  # Only what is out of date is built.
                    if manifest := home.manifest(step.name, key):
                        replace(manifest, basis={"code": "0"}).save(home.manifest_file(step.name, key))
                started, run = time.perf_counter(), client.submit_job_execution(job, tags={"dagster/partition": key})
                while (status := client.get_run_status(run).value) not in ("SUCCESS", "FAILURE"):
                    time.sleep(0.5)
                yield [f"UI: {job} of {key}, {status.lower()}", f"{time.perf_counter() - started:.2f}", ""]
        finally:
            ui.terminate()


def main(size: str, folder: Path) -> None:
    vintages, loans, records, own_rows, needs = SIZES[size]
    if (free := shutil.disk_usage(folder).free / 1e9) < needs:
        raise SystemExit(f"This needs {needs} GB of free disk, and {folder} has {free:.0f}.")
    home, lines = Home(folder / "home"), []

    def timed(label: str, *arguments: object, program: tuple = (MORTGAGE,)) -> None:
        seconds, memory, _ = measure([*program, *arguments, *(["--home", home.root] if program == (MORTGAGE,) else [])])
        lines.append([label, f"{seconds:.2f}", f"{memory:.2f}"])
        print(*lines[-1], sep="  ", file=sys.stderr)

    timed(
        "simulate",
        "simulate",
        folder / "in",
        "--vintages",
        vintages,
        "--loans",
        loans,
        "--full",
        "--years",
        2023,
        "--records",
        records,
        *(NATION if size == "scale" else ()),
        "--lar",
        min(records, 50_000),
    )
    timed("run --data-only, Freddie Mac", "run", *(folder / "in").glob("historical*"), "--data-only")
    timed("run --data-only, HMDA", "run", *(folder / "in").glob("*hmda*"), "--data-only")
    timed("run: portfolio and both studies", "run")
    timed("run with nothing to do", "run")
    timed("status", "status")
    timed("sql", "sql", "SELECT vintage, avg(is_90dpd::INT) FROM freddie_cohorts GROUP BY 1")
    timed("--help", "--help", program=(sys.executable, MORTGAGE))
    timed("explain", "explain", "F07Q10000001")
    timed("run --data-only, economy", "run", *(folder / "in").glob("simulated_*.csv"), "--data-only")
    timed("loss", "loss")
    timed("audit", "audit", *(folder / "in").glob("*_lar_*"))
    if own_rows:
        own_table(own_rows, own := folder / "own.csv", folder)
        timed("study", "study", own, "--outcome", "bad", "--bad", 1)
        home.settings_file.write_text(home.settings_text() + "costs.lgd = 0.3\n")
        timed("run after a cost changes", "run")
        timed("score", "score", own, "--study", "own", "--model", "xgboost", "--out", folder / "out.csv")
        timed("Python: load_model and score", home.root, own, program=(sys.executable, "-c", PYTHON))
        timed("inspect", "inspect", own)
        timed("approve", "approve", "own", "--by", "Benchmark", "--note", "Simulated")
        timed("monitor", "monitor", own, "--study", "own", "--period", "2026-01")
        timed("export", "export", "own", "--out", folder / "export")
        scored = pd.read_csv(own)[["bad", "sex"]].assign(vendor_pd=pd.read_csv(folder / "out.csv")["probability"])
        scored.to_csv(folder / "vendor.csv", index=False)
        timed("validate", "validate", folder / "vendor.csv", "--outcome", "bad", "--bad", 1, "--score", "vendor_pd")
        timed("experiments", "experiments", "own")
        lines += through_the_ui(home, {"build_vintage": "2007", "build_year": "2023", "build_study": "own"})
    seconds = Counter()
    for step in all_steps():
        seconds.update({step: sum(manifest.seconds for manifest in home.built(step).values())})
    with open_warehouse(home) as connection:
        [(rows,)] = connection.sql("SELECT count(*) FROM freddie_performance").fetchall()
    sizes = {name: sum(p.stat().st_size for p in (folder / name).rglob("*.*")) / 1e9 for name in ("in", "home")}
    freddie = sum(path.stat().st_size for path in home.root.glob("warehouse/freddie*/*")) / 1e9
    print(
        f"{rows:,} performance rows. {sizes['in']:.2f} GB of zips, {sizes['home']:.2f} GB of home, {freddie:.2f} of it "
        "Freddie Mac's."
    )
    print(tabulate(lines, ["command", "seconds", "peak GB"], "github"))
    print(tabulate(seconds.most_common(), ["asset", "seconds over all partitions"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("--keep", type=Path, help="Work in this folder and leave it in place")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (work := options.keep or Path(temporary)).mkdir(exist_ok=True)
        main(options.size, work)
