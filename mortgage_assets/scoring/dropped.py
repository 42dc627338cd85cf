"""An earlier version's inputs that a study has since dropped, read again from the study's table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.errors import MortgageError
from mortgage_assets.scoring.fields import decode_frame
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.studies.dataset import Dataset


def with_dropped_inputs(data: Dataset, scorer: Scorer, table: Path) -> Dataset:
    """The dataset with every input of the scorer, if the table still has them; otherwise the dataset as it is.

    A loan's inputs are those of its first row. They are taken only if the numbers that both sides have agree, which
    proves that the rows were matched rightly.
    """
    try:
        batches = list(scorer.read_file(table, []))
    except MortgageError:
        return data
    ids = pd.Index(np.concatenate([batch.ids.to_numpy(zero_copy_only=False) for batch in batches]))
    is_first = ~ids.duplicated()
    places = ids[is_first].get_indexer(data.rows["row_id"])
    if (places < 0).any():
        return data
    matrix = np.vstack([batch.matrix for batch in batches])[is_first][places]
    inputs = decode_frame(scorer.decider.fields, scorer.decider.checker.check(matrix).matrix)
    for own in scorer.decider.fields:
        if own.name in data.X and not own.is_category:
            read, kept = inputs[own.name].to_numpy(), data.X[own.name].to_numpy(float)
            if (np.abs(read - kept) > 0).any():
                return data
    return replace(data, X=data.X.join(inputs[[name for name in inputs if name not in data.X]]))
