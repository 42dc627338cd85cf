"""Scoring: one application against optbinning's `score`, and a file of a million against XGBoost's `pred_contribs`.

python benchmarks/scoring.py [--seed N] [--rows N]
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as pa_csv
from measure import measure
from modelling import MORTGAGE, table

from mortgage_assets import load_model

TRAINING_ROWS, APPLICATIONS = 200_000, 200
PEER_ROWS = 50_000
"""`pred_contribs` takes time in proportion to the rows, so it is given this many and its time is scaled."""


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def one_application(home: Path, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> None:
    """Only declined applications are timed, since they are the ones that need reasons."""
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    scaling = {"scaling_method": "pdo_odds", "scaling_method_params": {"pdo": 20, "odds": 50, "scorecard_points": 600}}
    peer = Scorecard(BinningProcess(list(X)), LogisticRegression(), **scaling).fit(X, y.astype(int))
    theirs = median(seconds(peer.score, new.iloc[[row]]) for row in range(APPLICATIONS))
    for name in ("scorecard", "xgboost", "lightgbm"):
        scorer = load_model("own", name, home)
        batch = scorer.score(new)
        declined = new[batch["decision"] == "decline"].head(APPLICATIONS)
        applications = declined.to_dict("records")
        alone = [scorer.score(application)["reason_1"] for application in applications]
        assert alone == batch.loc[declined.index, "reason_1"].tolist()
        ours = median(seconds(scorer.score, application) for application in applications)
        print(
            f"One application, {name}, with reasons: {ours * 1e3:.2f} ms against optbinning's {theirs * 1e3:.2f} ms "
            f"without: {theirs / ours:.1f}x"
        )


def whole_file(home: Path, file: Path, new: pd.DataFrame) -> None:
    from xgboost import DMatrix

    out = file.with_name("decisions.csv")
    command = [MORTGAGE, "score", file, "--model", "xgboost", "--out", out, "--home", home]
    ours, memory, _ = min(measure(command) for _ in range(2))
    model, part = load_model("own", "xgboost", home).model, new.head(PEER_ROWS)
    booster, rows = model.estimator.booster_, DMatrix(model.estimator.encoder_.encode(part))
    theirs = seconds(booster.predict, rows, pred_contribs=True) * len(new) / len(part)
    scored = pd.read_csv(out, nrows=len(part), usecols=["probability", "decision"])
    expected = model.calibrated(booster.predict(rows, output_margin=True).astype(float) + model.estimator.intercept_)
    assert np.isclose(scored["probability"], expected, atol=1e-5)[scored["decision"] != "refer"].all()
    print(
        f"mortgage score, {len(new):,} rows: {ours:.1f} s and {memory:.1f} GB against pred_contribs' {theirs:.1f} s "
        f"(scaled from {len(part):,} rows): {theirs / ours:.1f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "seed").write_text(str(options.seed))
        X, y = table(folder, TRAINING_ROWS)
        X, new = X.round(4), table(folder, options.rows, 1)[0].round(4)
        X.assign(bad=y.astype(int)).to_csv(folder / "own.csv", index=False)
        pa_csv.write_csv(pa.Table.from_pandas(new), folder / "new.csv")
        study = [MORTGAGE, "study", folder / "own.csv", "--outcome", "bad", "--bad", "1", "--home", folder / "home"]
        subprocess.run(study, check=True, capture_output=True)
        one_application(folder / "home", X, y, new.head(20_000))
        whole_file(folder / "home", folder / "new.csv", new)


if __name__ == "__main__":
    main()
