"""Drift from the training rows on frozen bins. Where nothing is trained, drift from the first period."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.performance.review import Scores
from mortgage_assets.analyses.performance.segments import Segments, weights_at
from mortgage_assets.analyses.performance.tables import STABILITY
from mortgage_assets.models.model import Model
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.stats import drift as drift_stats
from mortgage_assets.stats.drift import bin_counts, psi
from mortgage_assets.studies.dataset import Dataset

SCORE_BINS = 10


def reading(index: float, noise: float, settings: ValidationSettings) -> str:
    return drift_stats.reading(index, noise, settings.psi_watch, settings.psi_act)


def baseline_rows(parts: Segments) -> tuple[str, np.ndarray]:
    """The rows that drift is measured from, in words and as positions."""
    if parts[0][0]["split"] == "train":
        return "the training rows", parts[0][1]
    first, rows = next((where["segment"], rows) for where, rows in parts if where["dimension"] == "period")
    return f"the rows of {first}", rows


def drift(
    data: Dataset, baseline: Model | None, scores: dict[str, Scores], parts: Segments, settings: ValidationSettings
) -> pd.DataFrame:
    """The rows of the view `stability`: each feature of the baseline model, and each model's score."""
    weights, (_, frozen) = data.weights, baseline_rows(parts)
    bins: dict[tuple[str, str], np.ndarray] = {}
    for known in baseline.profiles if baseline else []:
        bins["feature", known.name] = known.bins.locate(data.X[known.name])
    for name, model in scores.items():
        edges = np.unique(np.quantile(model.probability[frozen], np.arange(1, SCORE_BINS) / SCORE_BINS))
        bins["score", name] = np.searchsorted(edges, model.probability)
    points = baseline.points_by_feature(data.X) if baseline else None

    def mean_points(feature: str, rows: np.ndarray) -> float:
        if points is None or feature not in points:
            return np.nan
        return float(np.average(points[feature].to_numpy()[rows], weights=weights_at(weights, rows)))

    found = []
    for (kind, subject), index in bins.items():
        size = int(index.max()) + 1
        expected = bin_counts(index[frozen], size, weights_at(weights, frozen))
        frozen_points = mean_points(subject, frozen) if kind == "feature" else np.nan
        for where, rows in parts:
            value, noise = psi(expected, bin_counts(index[rows], size, weights_at(weights, rows)))
            measures = {"n": len(rows), "psi": value, "noise": noise, "reading": reading(value, noise, settings)}
            shift = mean_points(subject, rows) - frozen_points
            found.append({"kind": kind, "subject": subject, "points_shift": shift, **where, **measures})
    return pd.DataFrame(found, columns=STABILITY.names[1:])


def bins_by_period(data: Dataset, model: Model, parts: Segments) -> Iterator[dict[str, Any]]:
    """The rows of the view `scorecard_by_period`."""
    is_bad = data.rows["is_bad"].fillna(False).to_numpy(bool)
    periods = [(where, rows) for where, rows in parts if where["dimension"] == "period"]
    for feature, bins in model.bins.items():
        index, labels = bins.locate(data.X[feature]), bins.labels
        for where, rows in periods:
            sizes = np.bincount(index[rows], minlength=len(labels))
            bad = np.bincount(index[rows[is_bad[rows]]], minlength=len(labels))
            for place in np.flatnonzero(sizes):
                yield {
                    "feature": feature,
                    "bin": labels[place],
                    "split": where["split"],
                    "period": where["segment"],
                    "n": sizes[place],
                    "bad": None if where["split"] == "unlabelled" else bad[place],
                }
