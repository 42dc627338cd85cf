"""Every model's predictions in one table, and back again row for row with the dataset."""

from dataclasses import dataclass

import pandas as pd

from mortgage_assets.errors import Skip
from mortgage_assets.models.interface import CREDIT_MODELS, fitted_names
from mortgage_assets.models.own import OWN
from mortgage_assets.models.own.score import own_score
from mortgage_assets.models.tables import PREDICTIONS
from mortgage_assets.studies import splits
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.stage import Stage

PROBABILITIES = ["probability", "raw_probability", "held_out_probability"]


@dataclass(frozen=True)
class Entry:
    """A model that has predictions for a study."""

    name: str
    title: str
    """Its name inside a sentence."""
    is_fitted: bool = True
    """False for the user's own score."""
    is_probability: bool = True
    """False for a score in points, whose probabilities only keep its order."""
    threshold: float | None = None
    """The probability from which the user's own cut-off declines, where one is given."""


@dataclass(frozen=True)
class Lineup:
    """What the step `predictions` keeps."""

    models: list[Entry]


def load_lineup(reader: Reader, study: str) -> dict[str, Entry]:
    """The study's models by name: the baseline first, and the user's own score last. Empty if it has none."""
    lineup = reader.result("predictions", study, Lineup)
    return {entry.name: entry for entry in lineup.models} if lineup else {}


def load_predictions(reader: Reader, study: str) -> dict[str, pd.DataFrame]:
    """By model, the user's own included: probability, raw_probability and held_out_probability."""
    rows = reader.read(PREDICTIONS, study, ["model", *PROBABILITIES])
    return {str(name): own[PROBABILITIES].reset_index(drop=True) for name, own in rows.groupby("model", sort=False)}


def _require_a_model(stage: Stage, data: Dataset) -> None:
    if stage.study.kind != "validation":
        if data.study.unfit:
            raise Skip(data.study.unfit)
    elif shortage := splits.shortage(data.rows["is_bad"], data.rows["split"], is_fitting=False):
        raise Skip(shortage)


def build(stage: Stage) -> None:
    data = load_dataset(stage.inputs, stage.key)
    _require_a_model(stage, data)
    predictions: dict[Entry, pd.DataFrame] = {}
    for name in [] if data.study.unfit else fitted_names():
        stage.inputs.require(name, stage.key)
        stored = pd.read_parquet(stage.inputs.study_file(stage.key, f"{name}.parquet"))
        predictions[Entry(name, CREDIT_MODELS[name].title)] = stored[PROBABILITIES]
    if own := own_score(data, stage.study.cutoff, stage.study.higher_is_riskier):
        probability = pd.Series(own.probability)
        columns = [probability, probability, probability.where(data.rows["is_calibration"])]
        entry = Entry(OWN.name, OWN.title, is_fitted=False, is_probability=own.is_probability, threshold=own.threshold)
        predictions[entry] = pd.concat(columns, axis=1, keys=PROBABILITIES)
    if not predictions:
        raise Skip("a validation needs the setting `score`")
    stage.keep(Lineup(list(predictions)))
    with stage.writer(PREDICTIONS) as write:
        for entry, probabilities in predictions.items():
            write(data.rows[["split", "row_id", "is_bad"]].join(probabilities).assign(model=entry.name))
