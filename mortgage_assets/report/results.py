"""A study's published results, as the sections of its report read them."""

from functools import cached_property
from typing import Any

import pandas as pd

from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.studies.dataset import load_study
from mortgage_assets.studies.tables import STUDY_DATASET
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.stage import Stage


class Results:
    def __init__(self, stage: Stage) -> None:
        self.inputs, self.name = stage.inputs, stage.key
        self.settings, self.home_settings = stage.study, stage.settings
        self.study = load_study(stage.inputs, stage.key)
        self._tables: dict[Table, pd.DataFrame] = {}
        self.champion: str = self.facts("metrics").get("champion", "")
        self.champion_name = CREDIT_MODELS[self.champion].title if self.champion else ""
        self.labels = {feature.name: feature.label for feature in self.study.features + self.study.optional_features}
        self.bad = "denial" if self.study.is_decision else "bad"

    def table(self, table: Table, **equal: Any) -> pd.DataFrame:
        """The study's rows of a table, where these columns have these values."""
        if table not in self._tables:
            self._tables[table] = self.inputs.read(table, self.name)
        rows = self._tables[table]
        for column, value in equal.items():
            rows = rows[rows[column].isin(value if isinstance(value, list) else [value])]
        return rows

    def one(self, table: Table, **equal: Any) -> Any:
        return self.table(table, **equal).iloc[0]

    def facts(self, step: str) -> dict[str, Any]:
        return manifest.facts if (manifest := self.inputs.manifest(step, self.name)) else {}

    def skipped(self, step: str) -> str | None:
        return manifest.skipped if (manifest := self.inputs.manifest(step, self.name)) else "it has not been run"

    def checks(self, step: str) -> pd.DataFrame:
        manifest = self.inputs.manifest(step, self.name)
        return pd.DataFrame(manifest.checks if manifest else [], columns=["name", "passed", "message"]).set_index(
            "name"
        )

    def periods(self, split: str) -> str:
        names = list(self._rows.loc[self._rows["split"] == split, "period"].unique())
        names = [period for period in self.study.periods if period in names]
        return ", ".join(names) if len(names) <= 6 else f"{len(names)} periods from {names[0]} to {names[-1]}"

    @cached_property
    def _rows(self) -> pd.DataFrame:
        return self.inputs.read(STUDY_DATASET, self.name, ["split", "period"])

    @cached_property
    def model(self) -> Model:
        return read_model(self.inputs, self.name, self.champion)

    def _rows_in_words(self, split: str) -> str:
        rows = f"{(self._rows['split'] == split).sum():,} rows"
        return rows if self.study.periods == ["all"] else f"{rows} of {self.periods(split)}"

    @property
    def split_in_words(self) -> str:
        train, test = self._rows_in_words("train"), self._rows_in_words("test")
        how = "out of time" if self.study.is_out_of_time else "which is not out of time"
        return f"Fitted on {train} and tested on {test}, {how}."
