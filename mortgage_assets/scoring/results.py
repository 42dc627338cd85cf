"""Decisions in words: as a table for many applications, and as a dictionary for one."""

from typing import Any

import numpy as np
import pyarrow as pa

from mortgage_assets.scoring.decider import NO_REASON, Decider, Decisions
from mortgage_assets.scoring.policy import DECISIONS, REFER, RatingScale
from mortgage_assets.scoring.reasons import MAX_REASONS

RANKS = range(1, MAX_REASONS + 1)
REASON_COLUMNS = [f"reason_{rank}" for rank in RANKS]
CODE_COLUMNS = [f"code_{rank}" for rank in RANKS]
SIMULATED_FLAG = "simulated_model"


def spell_reasons(decider: Decider, found: Decisions) -> tuple[np.ndarray, pa.Array, pa.Array]:
    """[row, rank] positions, with -1 for no reason, among the distinct sentences and their codes, which follow."""
    rows, ranks = np.nonzero(found.reasons != NO_REASON)
    subjects = found.reasons[rows, ranks]
    places = np.full(found.reasons.shape, -1)
    said: list[tuple[str, str]] = []
    for number in np.flatnonzero(np.bincount(subjects)):
        subject, is_own = decider.subjects[number], subjects == number
        cells, index = np.unique(found.checked.matrix[rows[is_own], subject.column], return_inverse=True)
        places[rows[is_own], ranks[is_own]] = len(said) + index
        said += [decider.say(subject, cell) for cell in cells.tolist()]
    sentences = pa.array([sentence for sentence, _ in said], pa.string())
    return places, sentences, pa.array([code for _, code in said], pa.string())


def _join_flags(flags: list[str], is_simulated: bool) -> str | None:
    return ";".join([SIMULATED_FLAG, *flags] if is_simulated else flags) or None


def _join_causes(causes: list[str]) -> str | None:
    text = "; ".join(filter(None, causes))
    return f"{text[0].upper()}{text[1:]}" if text else None


def _flags_and_causes(decider: Decider, found: Decisions, is_simulated: bool) -> tuple[pa.Array, pa.Array]:
    """Rows share few combinations of flags, so each combination is put into words once."""
    combinations: list[list[tuple[str, str]]] = [[]]
    index = np.zeros(len(found.decision), np.int64)
    for flag, cause, rows in decider.remarks(found):
        before, position = np.unique(index[rows], return_inverse=True)
        index[rows] = len(combinations) + position
        combinations += [[*combinations[number], (flag, cause)] for number in before]
    flags = [_join_flags([flag for flag, _ in own], is_simulated) for own in combinations]
    causes = [_join_causes([cause for _, cause in own]) for own in combinations]
    referred = pa.array(index, mask=found.decision != REFER)
    return pa.array(flags, pa.string()).take(index), pa.array(causes, pa.string()).take(referred)


def as_table(
    decider: Decider, found: Decisions, ids: pa.Array, version: str, scale: RatingScale, is_simulated: bool
) -> pa.Table:
    places, sentences, codes = spell_reasons(decider, found)
    by_rank = [pa.array(column, mask=column < 0) for column in places.T]
    flags, causes = _flags_and_causes(decider, found, is_simulated)
    table = {
        "row_id": ids,
        "probability": found.probability,
        "points": found.points,
        "decision": pa.array(DECISIONS).take(found.decision),
        **{name: sentences.take(at) for name, at in zip(REASON_COLUMNS, by_rank, strict=True)},
        "flags": flags,
        "model_version": pa.repeat(version, len(ids)),
        **{name: codes.take(at) for name, at in zip(CODE_COLUMNS, by_rank, strict=True)},
        "referred_because": causes,
    }
    if scale.grades:
        table["grade"] = pa.array(scale.grades).take(scale.locate(found.probability))
    return pa.table(table)


def as_dictionary(
    decider: Decider, found: Decisions, row_id: str, version: str, scale: RatingScale, is_simulated: bool
) -> dict[str, Any]:
    """The one row of `as_table`, without the cost of a table."""
    sentences: dict[str, str | None] = dict.fromkeys(REASON_COLUMNS)
    codes: dict[str, str | None] = dict.fromkeys(CODE_COLUMNS)
    for rank, number in enumerate(found.reasons[0].tolist()):
        if number != NO_REASON:
            subject = decider.subjects[number]
            cell = float(found.checked.matrix[0, subject.column])
            sentences[REASON_COLUMNS[rank]], codes[CODE_COLUMNS[rank]] = decider.say(subject, cell)
    remarks = decider.remarks(found)
    result = {
        "row_id": row_id,
        "probability": float(found.probability[0]),
        "points": int(found.points[0]),
        "decision": DECISIONS[found.decision[0]],
        **sentences,
        "flags": _join_flags([flag for flag, _, _ in remarks], is_simulated),
        "model_version": version,
        **codes,
        "referred_because": _join_causes([cause for _, cause, _ in remarks]) if found.decision[0] == REFER else None,
    }
    if scale.grades:
        result["grade"] = scale.grades[scale.locate(found.probability)[0]]
    return result
