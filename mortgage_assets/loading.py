"""`load_model`, the way into scoring from Python."""

import os
from pathlib import Path

from mortgage_assets.errors import UsageError
from mortgage_assets.models.versions.store import RECORD
from mortgage_assets.pipeline.upgrade import keep_earlier_models
from mortgage_assets.scoring.choosing import open_scorer
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.warehouse.home import Home


def load_model(
    study: str | os.PathLike[str] | None = None,
    model: str | None = None,
    home: str | os.PathLike[str] | None = None,
    version: str | None = None,
) -> Scorer:
    """A study's approved version, or its candidate if none is approved, ready to score.

    Args:
        study: The study's name, by default the only one. Or the folder of a version or an export, which needs no home.
        model: One of the version's challengers, by name.
        home: The home's folder. By default `MORTGAGE_HOME`, else `./data`.
        version: A version's id, as a decision's `model_version` has it.
    """
    is_path = isinstance(study, os.PathLike) or (study is not None and Path(study).name != study)
    if study is not None and (is_path or (home is None and Path(study, RECORD).is_file())):
        scorer = Scorer(study, model or (version or "").partition("-")[2])
        if version and version != scorer.version:
            raise UsageError(f"{study} holds the version {scorer.version}, not {version}.")
        return scorer
    opened = keep_earlier_models(Home(home))
    return open_scorer(opened, None if study is None else str(study), model, version)
