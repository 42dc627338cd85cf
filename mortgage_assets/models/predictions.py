"""Every model's predictions in one table, and back again row for row with the dataset."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mortgage_assets.errors import Skip
from mortgage_assets.models.interface import CREDIT_MODELS, fitted_names
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.models.own import OWN
from mortgage_assets.models.own.score import own_score
from mortgage_assets.models.tables import PREDICTIONS
from mortgage_assets.models.versions.approval import APPROVED, ApprovedModel, approved_version
from mortgage_assets.studies import splits
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.stage import Stage

PROBABILITIES = ["probability", "raw_probability", "held_out_probability"]
_TRAINED_ON_FILE = "approved_training_rows.parquet"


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
    """The probability from which it declines, where it comes with a cut-off: the user's, or the approved one."""
    features: tuple[str, ...] = ()
    """Those that can move its score, where they are known."""


@dataclass(frozen=True)
class Lineup:
    """What the step `predictions` keeps."""

    models: list[Entry]
    lacking_for_approved: list[str] = field(default_factory=list)
    """Features of the approved version that the study no longer has, so that it has no predictions."""


def load_lineup(reader: Reader, study: str) -> dict[str, Entry]:
    """The study's models by name: the baseline first, and the user's own score last. Empty if it has none."""
    lineup = reader.result("predictions", study, Lineup)
    return {entry.name: entry for entry in lineup.models} if lineup else {}


def load_predictions(reader: Reader, study: str) -> dict[str, pd.DataFrame]:
    """By model, the user's own included: probability, raw_probability and held_out_probability."""
    rows = reader.read(PREDICTIONS, study, ["model", *PROBABILITIES])
    return {str(name): own[PROBABILITIES].reset_index(drop=True) for name, own in rows.groupby("model", sort=False)}


def trained_approved_version(reader: Reader, study: str) -> np.ndarray:
    """Which rows of the dataset the approved version was trained on."""
    return pd.read_parquet(reader.study_file(study, _TRAINED_ON_FILE))["was_trained_on"].to_numpy()


def with_inputs_of(model: Model, X: pd.DataFrame) -> pd.DataFrame:
    """The rows with a blank column for each feature that the model was offered and does not use."""
    types = {"number": "float64", "category": "category"}
    absent = [feature for feature in model.features if feature.name not in X]
    return X.assign(**{feature.name: pd.Series(np.nan, X.index).astype(types[feature.kind]) for feature in absent})


def _unchanging(probability: np.ndarray, data: Dataset) -> pd.DataFrame:
    """The predictions of a model that this study neither fits nor calibrates."""
    given = pd.Series(probability)
    return pd.concat([given, given, given.where(data.rows["is_calibration"])], axis=1, keys=PROBABILITIES)


def _lacking(approved: ApprovedModel, data: Dataset) -> list[str]:
    kinds = {feature.name: feature.kind for feature in data.study.features + data.study.optional_features}
    used = [feature for feature in approved.model.features if feature.name in approved.model.used_features]
    return [feature.name for feature in used if kinds.get(feature.name) != feature.kind]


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
        features = tuple(read_model(stage.inputs, stage.key, name).used_features)
        predictions[Entry(name, CREDIT_MODELS[name].title, features=features)] = stored[PROBABILITIES]
    approved = None if data.study.unfit else approved_version(stage.home, stage.key)
    lacking = _lacking(approved, data) if approved else []
    if approved and not lacking:
        title, features = f"the approved version {approved.version}", tuple(approved.model.used_features)
        entry = Entry(APPROVED, title, threshold=approved.threshold, features=features)
        predictions[entry] = _unchanging(approved.model.probability(with_inputs_of(approved.model, data.X)), data)
        pd.DataFrame({"was_trained_on": approved.was_trained_on(data)}).to_parquet(stage.study_file(_TRAINED_ON_FILE))
    if own := own_score(data, stage.study.cutoff, stage.study.higher_is_riskier):
        entry = Entry(OWN.name, OWN.title, is_fitted=False, is_probability=own.is_probability, threshold=own.threshold)
        predictions[entry] = _unchanging(own.probability, data)
    if not predictions:
        raise Skip("a validation needs the setting `score`")
    stage.keep(Lineup(list(predictions), lacking))
    with stage.writer(PREDICTIONS) as write:
        for entry, probabilities in predictions.items():
            write(data.rows[["split", "row_id", "is_bad"]].join(probabilities).assign(model=entry.name))
