"""Which model a study reviews: the user's own score, else the approved version, else the champion."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mortgage_assets.models.model import read_model
from mortgage_assets.models.predictions import (
    PROBABILITIES,
    load_lineup,
    load_predictions,
    trained_approved_version,
    with_inputs_of,
)
from mortgage_assets.models.versions.approval import APPROVED, approved_version
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.stage import Stage


@dataclass(frozen=True)
class Review:
    """What the step `metrics` keeps."""

    champion: str
    """The best fitted model; empty where none is fitted."""
    subject: str
    """The model that the conclusions are about."""
    titles: dict[str, str]
    """Each model's name inside a sentence."""
    is_fitted: bool = True
    """False where the subject is the user's own score."""
    is_probability: bool = True
    """False where the subject is a score in points."""
    features: list[str] = field(default_factory=list)
    """The features that the subject uses, where they are known."""

    @property
    def title(self) -> str:
        return self.titles[self.subject]


@dataclass(frozen=True)
class Scores:
    """A model's probabilities, row for row with the dataset."""

    title: str
    probability: np.ndarray
    raw_probability: np.ndarray
    held_out_probability: np.ndarray
    can_test: np.ndarray
    """False for a row that an approved version was trained on, and that today's split may have put in the test set."""
    is_fitted: bool = True
    is_probability: bool = True


def load_review(reader: Reader, study: str) -> Review:
    reader.require("metrics", study)
    review = reader.result("metrics", study, Review)
    assert review is not None
    return review


def load_scores(reader: Reader, study: str) -> dict[str, Scores]:
    """Every model that can be reviewed. The caller declares `predictions`."""
    lineup = load_lineup(reader, study)
    scores = {}
    for name, rows in load_predictions(reader, study).items():
        entry = lineup[name]
        probability, raw, held_out = (rows[column].to_numpy() for column in PROBABILITIES)
        can_test = ~trained_approved_version(reader, study) if name == APPROVED else np.ones(len(rows), bool)
        scores[name] = Scores(entry.title, probability, raw, held_out, can_test, entry.is_fitted, entry.is_probability)
    return scores


def choose_subject(scores: dict[str, Scores], champion: str) -> str:
    for name, model in scores.items():
        if not model.is_fitted:
            return name
    return APPROVED if APPROVED in scores else champion


def subject_margin(stage: Stage, subject: str) -> Callable[[pd.DataFrame], np.ndarray]:
    """The log-odds of the fitted model under review, as a function of the study's features."""
    approved = approved_version(stage.home, stage.key) if subject == APPROVED else None
    model = approved.model if approved else read_model(stage.inputs, stage.key, subject)
    return lambda X: model.margin(with_inputs_of(model, X))
