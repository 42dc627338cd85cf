"""A study's fitted and calibrated model, stored as JSON."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.models.boosting.estimator import Boosted
from mortgage_assets.models.calibration import Calibration
from mortgage_assets.models.profile import Profile
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.storage import read_json, write_json


@dataclass
class Model:
    name: str
    features: list[Feature]
    profiles: list[Profile]
    estimator: Scorecard | Boosted
    calibration: Calibration
    """A scorecard's is already in its points."""
    provenance: dict[str, Any]

    def margin(self, X: pd.DataFrame) -> np.ndarray:
        """The log-odds that Shapley values add up to."""
        return self.estimator.decision_function(X)

    def calibrated(self, margin: np.ndarray) -> np.ndarray:
        return np.asarray(expit(margin if isinstance(self.estimator, Scorecard) else self.calibration(margin)))

    def probability(self, X: pd.DataFrame) -> np.ndarray:
        return self.calibrated(self.margin(X))

    def save(self, path: Path) -> None:
        write_json(
            path,
            {
                "name": self.name,
                "provenance": self.provenance,
                "features": list(map(asdict, self.features)),
                "profiles": list(map(asdict, self.profiles)),
                "calibration": asdict(self.calibration),
                "estimator": self.estimator.to_json(),
            },
        )


def read_model(home: Reader, study: str, name: str) -> Model:
    stored = read_json(home.study_file(study, f"{name}.json"))
    features = [Feature(**feature) for feature in stored["features"]]
    return Model(
        name,
        features,
        [Profile(**known) for known in stored["profiles"]],
        (Scorecard if name == "scorecard" else Boosted).from_json(stored["estimator"], features),
        Calibration(**stored["calibration"]),
        stored["provenance"],
    )
