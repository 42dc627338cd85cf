"""A candidate is a change of the study's settings: which model scores, without which features, under what penalty."""

import json
from dataclasses import dataclass, replace

from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.settings.fairness_penalty import PenaltySettings
from mortgage_assets.studies.dataset import Dataset, Study


@dataclass(frozen=True)
class Candidate:
    model: str
    removed: tuple[str, ...] = ()
    penalty: PenaltySettings | None = None

    def view_of(self, data: Dataset) -> Dataset:
        """The same rows, as a study without the removed features."""
        features = [feature for feature in data.study.features if feature.name not in self.removed]
        return replace(data, study=replace(data.study, features=features))

    def describe(self, study: Study) -> str:
        """Its name inside a sentence."""
        words = CREDIT_MODELS[self.model].title
        if self.removed:
            labels = {feature.name: feature.label for feature in study.features}
            words += " without " + " and ".join(labels[name] for name in self.removed)
        if self.penalty:
            words += f" under a fairness penalty of {self.penalty.weight:g}"
        return words

    def setting(self, already_excluded: list[str]) -> str:
        """The lines of the study's table in mortgage.toml that adopt it."""
        lines = [f"champion = {_toml(self.model)}"]
        if self.removed:
            lines.append(f"exclude = {_toml([*already_excluded, *self.removed])}")
        if self.penalty:
            lines.append(f"fairness_penalty = {_toml(self.penalty.model_dump())}")
        return "\n".join(lines)


def _toml(value: object) -> str:
    """TOML writes texts, numbers and lists as JSON does."""
    if isinstance(value, dict):
        pairs = [
            f"{key if key.isascii() and key.isidentifier() else _toml(key)} = {_toml(value[key])}" for key in value
        ]
        return "{ " + ", ".join(pairs) + " }"
    return json.dumps(value, ensure_ascii=False)
