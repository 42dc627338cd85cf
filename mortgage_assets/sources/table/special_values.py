"""Find the numbers in a column that are codes and not quantities."""

import re

import numpy as np
from numpy.typing import NDArray

MIN_HEAP = 10
"""Rows that must share an unusual value before it is taken for a code."""
MAX_CODES = 6
"""Bureaus use up to six codes at either end, such as 94 to 99."""
MIN_SCALE_STEPS = 10
"""With fewer distinct values a score is a set of grades, whose ends cannot be told from codes by distance."""
SCORE_GAP = 0.1
"""Of a score's range. A wider stretch without a value parts the scale from its codes."""
_BUREAU_CODES = {*range(10), *range(9000, 9010)}
_USUAL_CODE = re.compile(r"-[1-9]|-?9+[0-9]|-?9{3,}\d\d|-?([178])\1{2,}")


def special_values(values: NDArray[np.float64]) -> list[float]:
    """Heaps of values that lie apart from the rest, such as -7 among counts or 9999 among scores."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    below = _negative_codes(distinct, counts)
    distinct, counts = distinct[len(below) :], counts[len(below) :]
    above = _heaps_at_top(distinct, counts)
    kept = len(distinct) - len(above)
    low_heaps = [0.0 - value for value in _heaps_at_top(-distinct[:kept][::-1], counts[:kept][::-1])]
    return sorted([*below, *low_heaps, *above])


def no_score_codes(scores: NDArray[np.float64]) -> list[float]:
    """The values that stand for "no score" in a column of points or probabilities, such as 0, 4, 999 and 9002.

    Unlike a count, a score has no use for a small number that lies far from all the others.
    """
    distinct, counts = np.unique(scores[np.isfinite(scores)], return_counts=True)
    looks_like_code = np.array([value in _BUREAU_CODES or _is_usual_code(value) for value in distinct.tolist()], bool)
    plain = distinct[~looks_like_code]
    if len(plain) < MIN_SCALE_STEPS:
        return []
    spread = plain[-1] - plain[0]
    distances = np.maximum(plain[0] - distinct, distinct - plain[-1])
    # The scale's own ends may look like codes, as 0 to 9 and 90 to 99 do on a scale of 100. No gap parts those.
    has_gap_after = np.diff(distinct) > SCORE_GAP * spread
    run = np.append(0, has_gap_after.cumsum())
    is_apart = (run < run[~looks_like_code].min()) | (run > run[~looks_like_code].max())
    is_code = looks_like_code & is_apart & ((counts >= MIN_HEAP) | (distances > spread / 2))
    if plain[-1] < 1:  # A probability may be capped at 1, and rounded to 0.
        is_code &= (distinct < 0) | (distinct > 1)
    if plain[0] < 1 and 0 in distinct:
        next_counts = counts[distinct > 0][:MIN_SCALE_STEPS]
        is_code[distinct == 0] = counts[distinct == 0] >= MIN_HEAP * next_counts.max()
    return [float(code) for code in distinct[is_code]]


def _is_usual_code(value: float) -> bool:
    return value % 1 == 0 and bool(_USUAL_CODE.fullmatch(str(int(value))))


def _negative_codes(distinct: NDArray[np.float64], counts: NDArray[np.int64]) -> list[float]:
    """A few negative whole numbers in a column that is otherwise a count or an amount."""
    negatives = distinct[distinct < 0]
    others = len(distinct) - len(negatives)
    if not 0 < len(negatives) <= MAX_CODES or others < 2 or (negatives % 1).any():
        return []
    if not all(_is_usual_code(value) or rows >= MIN_HEAP for value, rows in zip(negatives, counts, strict=False)):
        return []
    runs_up_to_zero = negatives[0] == -len(negatives)  # -2, -1, 0, 1 is a scale, as of notches gained or lost.
    if runs_up_to_zero and (len(negatives) > 1 or others < 5):
        return []
    return negatives.tolist()


def _heaps_at_top(distinct: NDArray[np.float64], counts: NDArray[np.int64]) -> list[float]:
    """The largest few values, if a gap parts them from the rest and they look like codes or are heaps."""
    for size in range(min(MAX_CODES, len(distinct) - 3), 0, -1):
        rest, top, rows = distinct[:-size], distinct[-size:], counts[-size:]
        gap, spread = top[0] - rest[-1], rest[-1] - rest[0]
        are_codes = all(map(_is_usual_code, top)) and top[0] > 0 and rows.sum() > 1
        if are_codes and gap > max(0.1 * spread, 5 * np.median(np.diff(rest))):
            return top.tolist()
        # A value of any look counts if the rest is a continuous quantity, and it is far more common than its values.
        are_heaps = (rows >= max(MIN_HEAP, 3 * np.median(counts[:-size][-10:]))).all()
        if are_heaps and len(rest) >= 20 and gap > 0.5 * spread:
            return top.tolist()
    return []
