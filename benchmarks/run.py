"""Each piece of work against its peers, on freshly seeded data, each contender in a process of its own.

python benchmarks/run.py [ROW ...]

A contender prepares its inputs and returns two functions: the work, which is timed, and one that turns its result
into numbers to compare.
"""

import json
import shutil
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import modelling
import numpy as np
import reading
from measure import measure
from tabulate import tabulate

# Row: what makes its input, how a peer's numbers must stand to ours, and the contenders with ours first.
EQUAL = partial(np.allclose, rtol=1e-9, atol=2e-5)
SHAP = {"ours": modelling.shap_ours, "Woodelf": modelling.shap_woodelf, "XGBoost": modelling.shap_xgboost}
ROWS = {
    "freddie": (
        reading.make_freddie,
        EQUAL,
        {"ours": reading.freddie_ours, "ours, whole command": reading.freddie_command}
        | {"Polars": reading.freddie_polars, "pandas": reading.freddie_pandas},
    ),
    "fannie": (
        reading.make_fannie,
        EQUAL,
        {"ours": reading.fannie_ours, "ours, whole command": reading.fannie_command, "Polars": reading.fannie_polars},
    ),
    "hmda": (
        reading.make_hmda,
        EQUAL,
        {"ours": reading.hmda_ours, "Polars": reading.hmda_polars, "pandas": reading.hmda_pandas},
    ),
    "scorecard": (
        None,
        np.greater_equal,
        {"ours": modelling.scorecard_ours, "optbinning": modelling.scorecard_optbinning},
    ),
    "shap4": (partial(modelling.make_trees, 4), EQUAL, SHAP),
    "shap6": (partial(modelling.make_trees, 6), EQUAL, SHAP),
    "study": (
        partial(modelling.make_whole_study, 200_000),
        np.greater_equal,
        {"ours": modelling.study_ours, "optbinning and LightGBM": modelling.study_script},
    ),
    "study600": (partial(modelling.make_whole_study, 600), EQUAL, {"ours": modelling.study_ours}),
    "wide": (
        None,
        EQUAL,
        {
            "ours": partial(modelling.wide_scorecard, 100),
            "ours, 1,000 columns": partial(modelling.wide_scorecard, 1000),
        },
    ),
    "bootstrap": (None, EQUAL, {"ours": modelling.bootstrap_ours, "scikit-learn": modelling.bootstrap_sklearn}),
    "groups": (
        None,
        EQUAL,
        {"ours": partial(modelling.groups_ours, 100_000), "ours, 10M rows": partial(modelling.groups_ours, 10_000_000)}
        | {"fairlearn": modelling.groups_fairlearn},
    ),
    "tuning": (None, np.greater_equal, {"ours": modelling.tuning_ours, "grid search": modelling.tuning_grid}),
}
SCALED = dict.fromkeys(["scikit-learn", "fairlearn"], 1000 / modelling.PEER_RESAMPLES)
"""These do ten resamples, and their time is scaled to a thousand."""


def contend(row: str, name: str, folder: Path) -> None:
    warnings.simplefilter("ignore")
    work, numbers = ROWS[row][2][name](folder)
    started = time.perf_counter()
    result = work()
    print("\n" + json.dumps([(time.perf_counter() - started) * SCALED.get(name, 1), numbers(result)], default=float))


def main(rows: list[str]) -> None:
    seed, lines, disagreements = time.time_ns() % 1_000_000, [], 0
    for row in rows:
        make, agree, contenders = ROWS[row]
        with tempfile.TemporaryDirectory() as temporary:
            (folder := Path(temporary)).joinpath("seed").write_text(str(seed))
            if make:
                make(folder, seed)
            ours = None
            for name in contenders:
                (folder / "out").mkdir()
                _, memory, out = measure([sys.executable, __file__, "--contend", row, name, folder], cap=np.inf)
                shutil.rmtree(folder / "out")
                seconds, numbers = json.loads(out.splitlines()[-1])
                ours = ours or (seconds, numbers)
                agrees = "not comparable" if numbers is None else "yes" if np.all(agree(ours[1], numbers)) else "NO"
                disagreements += agrees == "NO"
                shown = ", ".join(f"{n:.10g}" if n > 100 else f"{n:.4f}" for n in (numbers or [])[:3])
                lines.append([row, name, f"{seconds:.2f}", f"{memory:.2f}", f"{seconds / ours[0]:.1f}", agrees, shown])
                print(*lines[-1], sep="  ", file=sys.stderr)
    print(f"Seed {seed}")
    print(tabulate(lines, ["work", "contender", "seconds", "peak GB", "times ours", "agrees", "result"], "github"))
    sys.exit(bool(disagreements))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--contend"]:
        contend(sys.argv[2], sys.argv[3], Path(sys.argv[4]))
    else:
        main(sys.argv[1:] or list(ROWS))
