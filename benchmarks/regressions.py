"""Denial and price regressions with every lender and market held fixed, against pyfixest.

python benchmarks/regressions.py [--rows 500000]      both, with results checked equal
python benchmarks/regressions.py --national 25000000  ours alone, with its peak memory
"""

import argparse
import resource
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.stats.design import CHUNK_ROWS, Design
from mortgage_assets.stats.fixed_effects import SMALL_STRATUM_ROWS, least_squares, logistic

LENDERS = 5000
NUMBERS = ("is_member", "log_income", "log_amount")
LEVELS = {"dti_band": 8, "cltv_band": 8, "market": 400}
FORMULA = f"~ {' + '.join(NUMBERS)} | lender + {' + '.join(LEVELS)}"
"""pyfixest absorbs the bands too, which is its fastest form."""


def invented(rows: int) -> tuple[Design, np.ndarray, np.ndarray]:
    """A design, denials and prices. Lenders differ in size and strictness, and each works in a few markets."""
    rng = np.random.default_rng(0)
    strictness = rng.normal(0, 0.5, LENDERS)
    first_columns = 1 + len(NUMBERS) + np.cumsum([0, *(count - 1 for count in LEVELS.values())])
    numbers = np.empty((len(NUMBERS), rows), np.float32)
    levels = np.empty((len(LEVELS), rows), np.uint16)
    design = Design(numbers, levels, np.empty(rows, np.int32), LENDERS, int(first_columns[-1]))
    denied = np.empty(rows, bool)
    spread = np.empty(rows, np.float32)
    for start in range(0, rows, CHUNK_ROWS):
        part = slice(start, start + CHUNK_ROWS)
        size = len(denied[part])
        design.strata[part] = lender = (rng.random(size) ** 3 * LENDERS).astype(int)
        numbers[0, part] = rng.random(size) < expit(strictness[lender] - 1.5)
        numbers[1:, part] = rng.normal(size=(2, size))
        market = (lender * 37 + rng.geometric(0.02, size)) % LEVELS["market"]
        codes = [rng.integers(LEVELS["dti_band"], size=size), rng.integers(LEVELS["cltv_band"], size=size), market]
        for line, code in enumerate(codes):
            levels[line, part] = np.where(code == 0, 0, first_columns[line] + code - 1)
        index = 0.4 * numbers[0, part] - 0.3 * numbers[1, part] + 0.2 * codes[0] + 0.3 * np.sin(market)
        denied[part] = rng.random(size) < expit(index + strictness[lender] - 2.5)
        spread[part] = index + strictness[lender] + rng.normal(size=size)
    return design, denied, spread


def timed(function: Callable) -> tuple[float, object]:
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result


def against_pyfixest(rows: int, is_shown: bool = True) -> None:
    import pyfixest

    design, denied, spread = invented(rows)
    table = pd.DataFrame(dict(zip([*NUMBERS, *LEVELS], [*design.numbers, *design.levels], strict=True)))
    table = table.astype(dict.fromkeys(NUMBERS, float)).assign(lender=design.strata, denied=denied * 1, spread=spread)
    plain_errors = pyfixest.ssc(k_adj=False)
    runs = {
        "Price, least squares": (
            lambda: least_squares(design, spread, errors_of=range(1, 1 + len(NUMBERS))),
            lambda: pyfixest.feols(f"spread {FORMULA}", table, vcov="hetero"),
        ),
        "Denial, logit": (
            lambda: logistic(design, denied, penalty=1e-4),
            lambda: pyfixest.feglm(f"denied {FORMULA}", table, family="logit", vcov="iid", ssc=plain_errors),
        ),
    }
    for name, (ours, theirs) in runs.items():
        seconds, fit = timed(ours)
        peer_seconds, peer = timed(theirs)
        if not is_shown:
            continue
        if name.startswith("Denial"):  # pyfixest leaves the bias from small lenders in, so compare without our remedy.
            fit = logistic(design, denied, penalty=1e-4, small_rows=0)
        np.testing.assert_allclose(fit.coefficients[1], peer.coef()["is_member"], rtol=1e-3)
        np.testing.assert_allclose(fit.errors[1], peer.se()["is_member"], rtol=0.02)
        print(f"| {name}, {rows:,} rows | {seconds:.2f} s | {peer_seconds:.2f} s | {peer_seconds / seconds:.1f}× |")


def national(rows: int) -> None:
    design, denied, spread = invented(rows)
    for name, fit in {
        "Price, least squares": lambda: least_squares(design, spread, errors_of=range(1, 1 + len(NUMBERS))),
        f"Denial, logit, conditional up to {SMALL_STRATUM_ROWS} rows": lambda: logistic(design, denied, penalty=1e-4),
    }.items():
        seconds, _ = timed(fit)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"| {name}, {rows:,} rows | {seconds:.1f} s | peak {peak:.2f} GB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--national", type=int, metavar="ROWS")
    options = parser.parse_args()
    if options.national:
        national(options.national)
    else:
        against_pyfixest(30_000, is_shown=False)  # Neither side is timed while it compiles or imports.
        print(f"| {LENDERS:,} lenders and {LEVELS['market']} markets | Ours | pyfixest | Ratio |\n|---|---|---|---|")
        against_pyfixest(options.rows)
