"""A booster's files for an export: the library's own model, its encoding, and a script that needs nothing of ours."""

import json
import math
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from mortgage_assets.models.boosting.encoding import Encoder
from mortgage_assets.models.boosting.libraries import LIBRARIES

if TYPE_CHECKING:
    from mortgage_assets.models.boosting.estimator import Boosted

MODEL_FILES = {"xgboost": "model.xgboost.json", "lightgbm": "model.lightgbm.txt"}


def _columns(encoder: Encoder) -> list[dict[str, Any]]:
    """A column for each feature, in order. After them comes a 0/1 column for each of their `marked` values."""
    columns = []
    for coding, known in zip(encoder._codings, encoder.profiles, strict=True):
        column: dict[str, Any] = {
            "input": coding.feature.name,
            "missing": None if math.isnan(coding.gap) else coding.gap,
        }
        if known.categories is None:
            grid = encoder.grids.get(coding.feature.name)
            column |= {
                "grid": grid._asdict() if grid else None,
                "possible": [coding.bins.low, coding.bins.high],
                "as_missing": coding.bins.unknown_codes,
                "marked": coding.marked,
            }
        else:
            column["codes"] = {text: int(coding.codes[coding.bins.locate_one(text)]) for text in known.categories}
            column["unseen"] = int(coding.codes[coding.bins.unseen])
        columns.append(column)
    return columns


def native_files(estimator: "Boosted") -> dict[str, str]:
    """By file name, the text of each."""
    model_file = MODEL_FILES[estimator.library]
    encoding = {
        "library": estimator.library,
        "model_file": model_file,
        "intercept": estimator.intercept_,
        "columns": _columns(estimator.encoder_),
    }
    return {
        model_file: LIBRARIES[estimator.library].dump(estimator.booster_),
        "encoding.json": json.dumps(encoding, indent=2, ensure_ascii=False) + "\n",
        "predict.py": files(__package__).joinpath("standalone.py").read_text(encoding="utf-8"),
    }
