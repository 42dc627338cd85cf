"""Score applications with a stored version. It needs the version's folder and nothing else, and writes nothing."""

import json
import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.models.versions import store
from mortgage_assets.scoring import results
from mortgage_assets.scoring.applications import ApplicationReader, Batch
from mortgage_assets.scoring.decider import Decider, Decisions
from mortgage_assets.scoring.rules import read_rules

if TYPE_CHECKING:
    from mortgage_assets.models.model import Model


class Scorer:
    """A version's model as it decides. An application gets the same answer alone as in any batch.

    Args:
        folder: A version's folder, under `versions/STUDY/` or copied anywhere.
        model: One of its challengers, in place of the model that it scores with.
    """

    def __init__(self, folder: str | os.PathLike[str], model: str | None = None) -> None:
        self.folder = Path(folder)
        self.record = store.read_version(self.folder)
        name = model or self.record.model
        if name not in self.record.models:
            raise UsageError(f"'{name}' is no model that can score. {nearest(name, self.record.models)}")
        self.version = self.record.id_of(name)
        """What its decisions carry as `model_version`."""
        self.rules = read_rules(store.verified_file(self.folder, self.record, store.RULES))
        self._name = name
        self._model_json = store.verified_file(self.folder, self.record, f"{name}.json").read_bytes()
        self.reader = ApplicationReader(self.record.study, self.rules.models[name].fields, self.rules.id_column)
        self.is_approved = False
        """Set where it is opened through a home in which it is the approved version."""

    @cached_property
    def model(self) -> "Model":
        """Built on first use: its libraries are slow to import, and a file can be read meanwhile."""
        from mortgage_assets.models.model import Model

        return Model.from_json(json.loads(self._model_json))

    @cached_property
    def decider(self) -> Decider:
        return Decider(self.model, self.rules.models[self._name])

    def __repr__(self) -> str:
        standing = "approved" if self.is_approved else "not known to be approved"
        return f"<Scorer {self.version} of {self.record.study}: {self._name}, {standing}>"

    @property
    def threshold(self) -> float:
        """It declines from this PD."""
        return self.decider.rules.cut_off.threshold

    @overload
    def score(self, applications: Mapping[str, Any]) -> dict[str, Any]: ...

    @overload
    def score(self, applications: pd.DataFrame) -> pd.DataFrame: ...

    def score(self, applications: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame | dict[str, Any]:
        """Decide on applications, with reasons.

        Args:
            applications: A frame with the study's columns, or one application as a dictionary of them.

        Returns:
            A frame on the same index, or a dictionary, with `row_id`, `probability`, `points`, `decision`,
            `reason_1` to `reason_4`, `flags`, `model_version`, `code_1` to `code_4`, `referred_because` and, where
            the policy has a rating scale, `grade`.
        """
        if isinstance(applications, Mapping):
            row_id, matrix = self.reader.read_one(applications)
            found = self.decider.decide(matrix)
            return results.as_dictionary(
                self.decider, found, row_id, self.version, self.rules.scale, self.record.is_simulated
            )
        batch = self._read(applications)
        table = self.as_table(batch.ids, self.decider.decide(batch.matrix))
        frame: pd.DataFrame = table.to_pandas().set_axis(applications.index)
        return frame

    def as_table(self, ids: pa.Array, found: Decisions) -> pa.Table:
        return results.as_table(self.decider, found, ids, self.version, self.rules.scale, self.record.is_simulated)

    def read_file(self, path: Path, notes: list[str]) -> Iterator[Batch]:
        """A file's applications in batches. What the reader has to say of the file is added to `notes`."""
        return self.reader.read_file(path, self.rules.source, self.rules.decimal, notes)

    def score_file(self, path: Path, out: Path) -> list[str]:
        """Stream a file's decisions to CSV or Parquet, which appears only when whole. Returns remarks for the user."""
        from mortgage_assets.scoring.files import score_file

        return score_file(self, Path(path), Path(out))

    def _read(self, applications: pd.DataFrame | Mapping[str, Any]) -> Batch:
        frame = pd.DataFrame([applications]) if isinstance(applications, Mapping) else applications
        if not isinstance(frame, pd.DataFrame):
            raise UsageError(f"Give a DataFrame, or one application as a dictionary, not a {type(frame).__name__}.")
        return self.reader.read_frame(frame)

    def shapley_values(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The model's inputs, their Shapley values in log-odds, and the baseline's mean log-odds."""
        inputs = self.decider.for_model(self.decider.checker.check(matrix).matrix)
        against = self.decider.explainer.against(0)
        return inputs, against.values(inputs), against.base

    def contributions(self, applications: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
        """Shapley values in log-odds against the baseline, with the baseline's mean log-odds as `base`."""
        _, values, base = self.shapley_values(self._read(applications).matrix)
        index = applications.index if isinstance(applications, pd.DataFrame) else None
        frame = pd.DataFrame(values, index, [feature.name for feature in self.model.features])
        return frame[[name for name in frame if name in self.model.used_features]].assign(base=base)

    def explanation(self, applications: pd.DataFrame | Mapping[str, Any]) -> Any:
        """The contributions as a `shap.Explanation`, on which the `shap` package's plots work."""
        try:
            import shap
        except ImportError:
            raise UsageError("This needs the shap package: pip install shap") from None

        inputs, values, base = self.shapley_values(self._read(applications).matrix)
        fields = self.decider.fields[: inputs.shape[1]]
        shown = inputs.astype(object)
        for place, own in enumerate(fields):
            if own.is_category:
                shown[:, place] = [own.feature.say(own.value(cell)) for cell in inputs[:, place].tolist()]
        return shap.Explanation(
            values,
            base_values=np.full(len(inputs), base),
            data=inputs,
            display_data=shown,
            feature_names=[own.name for own in fields],
        )
