"""Invented declined applicants, each a blend of many real ones and none of them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mortgage_assets.scoring.decider import NO_REASON, Decider
from mortgage_assets.scoring.fields import Field
from mortgage_assets.scoring.policy import DECLINE
from mortgage_assets.studies.features import MIN_PEOPLE

EXAMPLES, BLENDS_TRIED = 3, 5


def _typical(own: Field, cells: np.ndarray, every: np.ndarray) -> float:
    """The commonest category, or the median: as it is if ten rows of the study share it, and otherwise rounded."""
    known = cells[~np.isnan(cells)]
    if len(known) < len(cells) / 2:
        return np.nan
    if own.is_category:
        values, counts = np.unique(known, return_counts=True)
        return float(values[counts.argmax()])
    median = float(np.quantile(known, 0.5, method="lower"))
    return median if (every == median).sum() >= MIN_PEOPLE else float(f"{median:.2g}")


def _blends(decider: Decider, matrix: np.ndarray, reasons: pd.DataFrame, every: np.ndarray) -> np.ndarray:
    principal = reasons[(reasons["rank"] == 1) & reasons["feature"].notna()]
    sizes, blends = principal["code"].value_counts(), []
    for code in sizes.index[sizes >= MIN_PEOPLE][:BLENDS_TRIED]:
        rows = matrix[principal["row"][principal["code"] == code]]
        blend = np.array([_typical(own, rows[:, n], every[:, n]) for n, own in enumerate(decider.fields)])
        twins = ((every == blend) | (np.isnan(every) & np.isnan(blend))).all(axis=1).sum()
        if not 0 < twins < MIN_PEOPLE:
            blends.append(blend)
    return np.array(blends)


def worked_examples(
    decider: Decider, matrix: np.ndarray, reasons: pd.DataFrame, every: np.ndarray
) -> Iterator[pd.DataFrame]:
    """For the commonest principal reasons, an applicant made of the medians of the rows declined for it.

    Args:
        decider: The model with its rules.
        matrix: The test rows.
        reasons: Their reasons.
        every: All the study's rows, none of which an example may single out.
    """
    blends = _blends(decider, matrix, reasons, every)
    if not len(blends):
        return
    found = decider.decide(blends)
    values = decider.explainer.against(0).values(decider.for_model(blends))
    for number, row in enumerate(np.flatnonzero(found.decision == DECLINE)[:EXAMPLES], 1):
        lines = {}
        for place, own in enumerate(decider.fields):
            cell = float(blends[row, place])
            lines[place] = {
                "feature": own.name,
                "value": "no figure" if cell in own.feature.special else own.feature.say(own.value(cell)),
                "contribution": values[row, place] if own.is_feature else 0.0,
                "rank": np.nan,
                "reason": None,
            }
        for rank, subject in enumerate([decider.subjects[n] for n in found.reasons[row] if n != NO_REASON], 1):
            lines[subject.column] |= {
                "rank": rank,
                "reason": decider.say(subject, float(blends[row, subject.column]))[0],
            }
        shown = [line for line in lines.values() if line["reason"] or line["feature"] in decider.model.used_features]
        yield pd.DataFrame(shown).assign(example=number, probability=found.probability[row])
