"""Every model's predictions in one table, and back again row for row with the dataset."""

import pandas as pd

from mortgage_assets.models import MODELS
from mortgage_assets.models.tables import PREDICTIONS
from mortgage_assets.studies.tables import STUDY_DATASET
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.stage import Stage


def load_predictions(home: Reader, study: str) -> dict[str, pd.DataFrame]:
    """By model, the user's own included: probability, raw_probability and held_out_probability."""
    found = {name: pd.read_parquet(home.study_file(study, f"{name}.parquet")) for name in MODELS}
    rows = home.read(STUDY_DATASET, study, ["own_probability", "is_calibration"])
    if (own := rows["own_probability"]).notna().any():
        held_out = own.where(rows["is_calibration"])
        found["own"] = pd.DataFrame({"probability": own, "raw_probability": own, "held_out_probability": held_out})
    return found


def build(stage: Stage) -> None:
    rows = stage.inputs.read(STUDY_DATASET, stage.key, ["split", "row_id", "is_bad"])
    with stage.writer(PREDICTIONS) as write:
        for name, columns in load_predictions(stage.inputs, stage.key).items():
            write(rows.join(columns).assign(model=name))
