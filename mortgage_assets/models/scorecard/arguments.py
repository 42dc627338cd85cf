"""Check what a caller gives the scorecard, and put it in the one form that fitting takes."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.settings.models import ScorecardSettings
from mortgage_assets.studies.features import Feature

BAD_WORDS = {"bad", "default", "defaulted", "delinquent", "late", "charged off", "denied", "declined", "rejected"}
GOOD_WORDS = {"good", "current", "paid", "fully paid", "performing", "approved", "accepted", "originated"}
_ORDERED_LABELS = ({"0", "1"}, {"n", "y"}, {"no", "yes"}, {"false", "true"}, {"f", "t"})
"""Pairs in which the later says that the outcome happened."""


def as_frame(X: Any) -> pd.DataFrame:
    """A frame whose columns have text names. An array's columns are numbers wherever they can be."""
    if isinstance(X, pd.DataFrame):
        return X if X.columns.inferred_type == "string" else X.rename(columns=str)
    if hasattr(X, "to_pandas"):
        return as_frame(X.to_pandas())
    frame = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).rename(columns=str)
    for name in frame:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            frame[name] = frame[name].map(str, na_action="ignore")
            with suppress(ValueError):
                frame[name] = frame[name].astype(float)
    return frame


def as_labels(y: Any) -> np.ndarray:
    if y is None:
        raise ValueError("Scorecard requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise ValueError("y has a missing outcome (NaN). Leave those rows out.")
    labels = pd.Series(labels).infer_objects().to_numpy() if labels.dtype == object else labels
    if labels.dtype != bool:
        check_classification_targets(labels)
    return np.asarray(labels)


def as_weights(sample_weight: Any, rows: int) -> np.ndarray:
    weights = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,) or (weights < 0).any():
        raise ValueError("sample_weight needs one number, zero or more, for each row of X.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return np.asarray(weights)


def bad_class(classes: np.ndarray, bad_label: Any) -> Any:
    """The label of the bad outcome: the one given, the one whose word says so, or the larger."""
    if len(classes) != 2:
        found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
        raise ValueError(f"Only binary classification is supported. y has {found}.")
    first, second = labels = classes.tolist()
    if bad_label is not None:
        if bad_label not in labels:
            raise ValueError(f"bad_label is {bad_label!r}, but the labels in y are {first!r} and {second!r}.")
        return bad_label
    if not isinstance(first, str):
        return second
    words = [label.strip().lower() for label in labels]
    for label, word, other_word in zip(labels, words, words[::-1], strict=True):
        if word in BAD_WORDS or other_word in GOOD_WORDS:
            return label
    if set(words) in _ORDERED_LABELS:
        return labels[words.index(max(words))]
    warnings.warn(f"Taking {second!r} as the bad outcome and {first!r} as the good. Set bad_label.", stacklevel=3)
    return second


def with_directions(features: list[Feature], directions: dict[str, Any], settings: ScorecardSettings) -> list[Feature]:
    """The features with the caller's directions, once every name in those and in the settings has proved right."""
    numbers = [feature.name for feature in features if feature.kind == "number"]
    categories = [feature.name for feature in features if feature.kind == "category"]
    if unknown := sorted({*settings.edges, *settings.closed, *settings.special, *directions} - set(numbers)):
        raise UsageError(f"'{unknown[0]}' is not a numeric feature. {nearest(unknown[0], numbers)}")
    if unknown := sorted(set(settings.groups) - set(categories)):
        raise UsageError(f"'{unknown[0]}' is not a feature with categories. {nearest(unknown[0], categories)}")
    if any(direction not in (-1, 0, 1) for direction in directions.values()):
        raise UsageError("A direction is 1 if risk must rise with the feature, -1 if it must fall, or 0.")
    return [replace(feature, direction=directions.get(feature.name, feature.direction)) for feature in features]
