"""Fingerprints of a version's training rows, so that it is never tested on them after the study's split has moved."""

from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import Feature

TRAINING_ROWS = "training_rows.parquet"


def _fingerprints(features: list[Feature], data: Dataset) -> np.ndarray:
    """An id alone would not do, since a table without ids numbers its rows from 1 every time."""
    numbers = [feature.name for feature in features if feature.kind == "number" and feature.name in data.X]
    columns = [data.rows["row_id"].astype(object), *(data.X[name] for name in numbers)]
    return np.asarray(pd.util.hash_pandas_object(pd.concat(columns, axis=1), index=False))


def save_fingerprints(path: Path, features: list[Feature], train: Dataset) -> None:
    pd.DataFrame({"fingerprint": np.sort(_fingerprints(features, train))}).to_parquet(path)


def were_trained_on(folder: Path, features: list[Feature], data: Dataset) -> np.ndarray:
    """For each row of a dataset, whether the version in this folder learned from it."""
    return np.isin(_fingerprints(features, data), pd.read_parquet(folder / TRAINING_ROWS)["fingerprint"])
