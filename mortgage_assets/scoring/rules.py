"""Everything beside the models that a decision depends on. It is stored in a version as `rules.json`."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mortgage_assets.scoring.fields import Field
from mortgage_assets.scoring.policy import CutOff, KnockOut, RatingScale
from mortgage_assets.scoring.reasons import Wording
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.storage import digest, read_json, write_json

ID_DIGITS = 10


@dataclass
class ModelRules:
    """How one model decides."""

    fields: list[Field]
    """Its features in its order, then the columns that only knock-out rules test."""
    cut_off: CutOff
    knock_outs: list[KnockOut]
    wordings: list[Wording]
    """One for each of its features."""
    baselines: list[dict[str, Any]]
    """Aggregates of training rows, which the model's Shapley values are measured against."""
    approves_nobody: bool = False
    cites_any_gap: bool = False
    """A version from a format 1 home gives a missing value as a reason even where training had none."""


@dataclass
class Rules:
    source: str
    """The name of the source whose files of applications it can read."""
    id_column: str | None
    decimal: str | None
    psi_watch: float
    psi_act: float
    scale: RatingScale = field(default_factory=RatingScale)
    models: dict[str, ModelRules] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))


def read_rules(path: Path) -> Rules:
    stored = read_json(path)
    stored["models"] = {name: _model_rules(own) for name, own in stored["models"].items()}
    stored["scale"] = RatingScale(**stored["scale"])
    return Rules(**stored)


def _model_rules(stored: dict[str, Any]) -> ModelRules:
    return ModelRules(
        [Field(**own | {"feature": Feature(**own["feature"])}) for own in stored["fields"]],
        CutOff(**stored["cut_off"]),
        [KnockOut(**rule) for rule in stored["knock_outs"]],
        [Wording(**wording) for wording in stored["wordings"]],
        stored["baselines"],
        stored["approves_nobody"],
        stored["cites_any_gap"],
    )


def version_id(champion: str, rules_file: Path, model_files: dict[str, Path], thresholds: object = None) -> str:
    """An id that follows from what decides and what it is monitored by, and not from when or where it was built."""
    models = {name: read_json(path) | {"provenance": None} for name, path in model_files.items()}
    rules = read_json(rules_file)
    # The letter keeps a spreadsheet from taking an id such as 12e45 for a number.
    return "v" + digest([champion, rules, models, thresholds])[:ID_DIGITS]
