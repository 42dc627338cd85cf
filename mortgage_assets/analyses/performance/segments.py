"""The parts of a study's rows on which models are measured."""

import numpy as np

from mortgage_assets.studies.dataset import Dataset

Segments = list[tuple[dict[str, str], np.ndarray]]
"""Each part's `split`, `dimension` and `segment`, with the positions of its rows."""


def segments(data: Dataset) -> Segments:
    """Each split whole and by period, and the test set by region too."""
    found = []
    for split in ("train", "test", "unlabelled"):
        rows = data.rows.loc[data.rows["split"] == split, ["period", "region"]]
        if rows.empty:
            continue
        found.append(({"split": split, "dimension": "all", "segment": "all"}, np.asarray(rows.index)))
        for dimension in ("period", "region") if split == "test" else ("period",):
            members = rows.groupby(dimension).groups
            order = data.study.periods if dimension == "period" else sorted(map(str, members))
            for name in [name for name in order if name in members]:
                found.append(({"split": split, "dimension": dimension, "segment": name}, np.asarray(members[name])))
    return found


def weights_at(weights: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if weights is None else weights[rows]
