"""Rows as a float64 matrix with a column for each feature, which costs one application no pandas.

A number is its value, with NaN for unknown. A category is its position among its profile's categories, NaN if it is
unknown, and -1 if it is not among them.
"""

import numpy as np
import pandas as pd

from mortgage_assets.models.bins import Bins, as_numbers
from mortgage_assets.models.estimator import Application, Explainer
from mortgage_assets.models.profile import Profile

UNLISTED = -1
_UNLISTED_TEXT = "\N{OBJECT REPLACEMENT CHARACTER}"
"""Stands in a frame for a category that no profile lists."""


def from_frame(profiles: list[Profile], X: pd.DataFrame) -> np.ndarray:
    matrix = np.empty((len(X), len(profiles)), order="F")
    for place, known in enumerate(profiles):
        if known.categories is None:
            matrix[:, place] = as_numbers(X[known.name])
        else:
            bins = Bins(known.name, "", groups=[[text] for text in known.categories])
            matrix[:, place] = np.array([*range(bins.ordinary), np.nan, UNLISTED])[bins.locate(X[known.name])]
    return matrix


def to_frame(profiles: list[Profile], matrix: np.ndarray) -> pd.DataFrame:
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for known, values in zip(profiles, np.asfortranarray(matrix).T, strict=True):
        if known.categories is None:
            columns[known.name] = values
        else:
            codes = np.where(np.isnan(values), -1, values + 1).astype(np.int32)
            columns[known.name] = pd.Categorical.from_codes(codes, pd.Index([_UNLISTED_TEXT, *known.categories]))
    return pd.DataFrame(columns, copy=False)


def to_application(profiles: list[Profile], row: np.ndarray) -> Application:
    application = {}
    for known, value in zip(profiles, row.tolist(), strict=True):
        if known.categories is None or value != value:
            application[known.name] = value
        else:
            application[known.name] = _UNLISTED_TEXT if value == UNLISTED else known.categories[int(value)]
    return application


class MatrixExplainer:
    """An Explainer for matrices. `base` is the baseline group's mean margin."""

    def __init__(self, explainer: Explainer, profiles: list[Profile]) -> None:
        self._explainer = explainer
        self._profiles = profiles
        self._used = pd.Index([known.name for known in profiles]).get_indexer(pd.Index(explainer.features))
        self.base = explainer.base

    def values(self, matrix: np.ndarray) -> np.ndarray:
        """Shapley values [row, feature] in log-odds; 0 for a feature that the model does not use."""
        values = np.zeros(matrix.shape)
        if len(matrix) == 1:
            values[0, self._used] = self._explainer.of_one(to_application(self._profiles, matrix[0]))
        elif len(matrix):
            values[:, self._used] = self._explainer.values(to_frame(self._profiles, matrix)).to_numpy()
        return values
