"""Drift from the training rows, on frozen bins."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mortgage_assets.models.model import Model
from mortgage_assets.models.profile import profile
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import Feature

Segments = list[tuple[dict[str, str], np.ndarray]]


def psi(expected: Any, actual: Any) -> tuple[float, float]:
    """The index, with an empty bin as half a row, and the level that sampling alone stays under 99% of the time."""
    counts = np.array([expected, actual], float)
    counts = counts[:, counts.any(axis=0)].clip(0.5)
    e, a = counts / counts.sum(axis=1, keepdims=True)
    noise = special.chdtri(max(len(e) - 1, 1), 0.01) * (1 / counts.sum(axis=1)).sum()
    return float((a - e) @ np.log(a / e)), float(noise)


def reading(index: float, noise: float, settings: ValidationSettings) -> str:
    return (
        "stable" if index < max(noise, settings.psi_watch) else "watch" if index - noise < settings.psi_act else "act"
    )


def drift(
    data: Dataset, card: Model, scores: dict[str, pd.DataFrame], segments: Segments, settings: ValidationSettings
) -> Iterator[dict[str, Any]]:
    assert isinstance(card.estimator, Scorecard)
    is_train, points = (data.rows["split"] == "train").to_numpy(), card.estimator.points_by_feature(data.X)
    subjects = [("feature", known, data.X[known.name]) for known in card.profiles]
    for name, found in scores.items():
        subjects.append(
            ("score", profile(Feature(name, "number", name), found["probability"][is_train]), found["probability"])
        )
    for kind, known, column in subjects:
        index = known.bins.locate(column)
        own = points[known.name].to_numpy() if kind == "feature" and known.name in points else None
        shifts = None if own is None else own - own[is_train].mean()
        for where, rows in segments:
            value, noise = psi(known.counts, np.bincount(index[rows], minlength=len(known.counts)))
            yield where | {
                "kind": kind,
                "subject": known.name,
                "n": len(rows),
                "psi": value,
                "noise": noise,
                "points_shift": np.nan if shifts is None else shifts[rows].mean(),
                "reading": reading(value, noise, settings),
            }


def bins_by_period(data: Dataset, card: Scorecard, segments: Segments) -> Iterator[dict[str, Any]]:
    is_bad = data.rows["is_bad"].fillna(False).to_numpy(bool)
    for name in card.points_:
        index, labels = card.bins_[name].locate(data.X[name]), card.bins_[name].labels
        for where, rows in [segment for segment in segments if segment[0]["dimension"] == "period"]:
            n, bad = (np.bincount(index[part], minlength=len(labels)) for part in (rows, rows[is_bad[rows]]))
            for i in np.flatnonzero(n):
                counts = {"n": n[i], "bad": None if where["split"] == "unlabelled" else bad[i]}
                yield {"feature": name, "bin": labels[i], "split": where["split"], "period": where["segment"]} | counts
