"""Where a number may be cut: at round values near its quantiles, and at the thresholds that lenders use."""

from typing import Literal

import numpy as np

from mortgage_assets.models.rounding import finest_steps, round_beyond, roundest, tidy
from mortgage_assets.studies.features import MIN_PEOPLE, Feature

_SCORES = (500, 580, 620, 640, 660, 680, 700, 720, 740, 760, 780, 800)
_LTVS = (30, 60, 70, 75, 80, 85, 90, 95, 97, 100)
THRESHOLDS = {
    "credit_score": _SCORES,
    "co_credit_score": _SCORES,
    "ltv": _LTVS,
    "cltv": (*_LTVS, 105),
    "dti": (20, 30, 36, 40, 43, 45, 50),
    "housing_ratio": (28, 31),
    "term": (120, 180, 240, 360),
}
"""By column role: the limits of the agencies' price grids and of usual eligibility rules."""
GRID_STEPS = {"credit_score": 10, "co_credit_score": 10, "term": 60}
USUAL_GRID_STEP = 5
"""Between and beyond its thresholds, a role's next best edges are multiples of this."""
GRID_CHI_SQUARE, ODD_CHI_SQUARE = 2.0, 10.0
"""What an edge of such a role must earn for being on that grid, or off it, rather than at a threshold."""
MAXIMUMS = ("ltv", "cltv", "dti", "housing_ratio", "term")
"""Roles whose limits are maximums, as in "LTV of 80 or less", and on which many loans lie exactly."""

FEWEST_PRE_BINS, USUAL_PRE_BINS, MOST_PRE_BINS = 20, 100, 300
ROWS_PER_PRE_BIN, ROWS_PER_FINE_PRE_BIN = 5, 100
"""Rows of the rarer outcome that it takes to place an edge, up to the usual number of pre-bins and beyond it."""
TAIL_SHARES = (0.001, 0.0025, 0.005)
"""Further cuts near both ends, where a rare segment may stand apart."""


def usual_side(feature: Feature) -> Literal["left", "right"]:
    """The side on which automatic bins include their edge."""
    return "right" if feature.role in MAXIMUMS else "left"


def usual_edges(feature: Feature) -> dict[float, float]:
    """The role's thresholds and then its grid, in the feature's unit, each with the chi-square that it must earn."""
    if feature.role not in THRESHOLDS:
        return {}
    costs = dict.fromkeys(THRESHOLDS[feature.role], 0.0)
    step = GRID_STEPS.get(feature.role, USUAL_GRID_STEP)
    for edge in range(step, 2 * max(costs), step):
        costs.setdefault(edge, GRID_CHI_SQUARE)
    divisor = 100 if feature.unit == "share" else 1
    return {tidy(edge / divisor): cost for edge, cost in costs.items()}


def pre_bin_count(rarer_rows: float) -> int:
    usual = np.clip(rarer_rows // ROWS_PER_PRE_BIN, FEWEST_PRE_BINS, USUAL_PRE_BINS)
    return int(np.clip(rarer_rows // ROWS_PER_FINE_PRE_BIN, usual, MOST_PRE_BINS))


def candidate_edges(ordered: np.ndarray, most: int, preferred: np.ndarray, good_range: np.ndarray) -> np.ndarray:
    """Ascending edges, each of which starts a pre-bin that has rows.

    Args:
        ordered: The values, sorted.
        most: About how many pre-bins to make.
        preferred: Further edges, best first. Of those that cut the rows in the same way, the first is taken.
        good_range: The least and greatest value of a good row, beyond which may lie a knockout rule.
    """
    finite = ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]
    edges = [preferred, _round_edges(finite, most, good_range)]
    if 0 < len(finite) < len(ordered):  # Infinite values, as of a ratio to no income, may be a segment of their own.
        least, greatest = float(finite[0]), float(finite[-1])
        edges.append(np.array([-round_beyond(-least, abs(least) or 1), round_beyond(greatest, abs(greatest) or 1)]))
    every = np.concatenate(edges)
    rows_below, first = np.unique(ordered.searchsorted(every.astype(ordered.dtype)), return_index=True)
    return np.asarray(every[first][(rows_below > 0) & (rows_below < len(ordered))])


def _round_edges(finite: np.ndarray, most: int, good_range: np.ndarray) -> np.ndarray:
    changes = np.flatnonzero(finite[1:] != finite[:-1]) + 1
    if not len(changes):
        return np.zeros(0)
    if len(changes) <= most:
        places, reach = changes, np.zeros(len(changes), int)
    else:
        places, reach = _near_quantiles(changes, len(finite), most)
        knockouts = np.array([finite.searchsorted(good_range[0]), finite.searchsorted(good_range[1], "right")])
        knockouts = knockouts[np.minimum(knockouts, len(finite) - knockouts) >= MIN_PEOPLE]
        places, reach = np.append(places, knockouts), np.append(reach, np.zeros_like(knockouts))
    below, above = _decimals(finite[places - 1 - reach]), _decimals(finite[places + reach])
    return roundest(below, above, finest_steps(np.maximum(np.abs(above), np.abs(below)), finite))


def _near_quantiles(changes: np.ndarray, rows: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Places where the value changes, and by how many rows rounding may move each."""
    tails = np.array([share * rows for share in TAIL_SHARES if share * rows >= MIN_PEOPLE])
    wanted = np.concatenate([np.arange(1, most) * rows / most, tails, rows - tails]).astype(int)
    after = np.searchsorted(changes, wanted).clip(1, len(changes) - 1)
    half_pre_bin = rows // (2 * most)
    is_heap = changes[after] - changes[after - 1] > half_pre_bin  # A heap of ties gets a cut on both sides.
    places = changes[np.union1d(after, after[is_heap] - 1)]
    return places, np.minimum(half_pre_bin, np.minimum(places, rows - places) // 4)


def _decimals(values: np.ndarray) -> np.ndarray:
    """Single precision as the decimals that it stands for."""
    return values.astype(str).astype(float) if values.dtype == np.float32 else values
