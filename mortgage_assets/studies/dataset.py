"""A study's rows and description, as every model and analysis receives them."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mortgage_assets.studies.features import Feature
from mortgage_assets.studies.tables import STUDY_DATASET
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets.warehouse.storage import read_json, write_json

OTHER_COLUMN = "other:"
"""Among columns named by role, stands before the name of one that has no role of its own."""
_GROUP = "group:"
"""Stands before an attribute's name in a stored file, where it must be told from other columns."""
_PROXY = "race_probability:"


@dataclass(frozen=True)
class ColumnUse:
    """What one column was taken for: a row of the view `study_columns`."""

    name: str
    role: str
    """A role's name, `unrecognized`, or what the settings made it: `outcome`, `period`, `own_score`, `exposure`."""
    is_feature: bool
    reason: str
    is_assumed: bool = False
    """It is a feature that nothing shows to be known at application."""


@dataclass(frozen=True)
class Attribute:
    """A protected attribute. Its column holds text on every row."""

    name: str
    reference: str
    not_given: list[str]
    """The groups that stand for an unknown value."""
    parts: list[str] = field(default_factory=list)
    """The attributes that it combines, if it is an intersection that stays out of `bias_audit`."""
    role: str = ""
    """What it is, such as `race`, `sex` or `age`; empty for an intersection or if that is not known."""


@dataclass
class Study:
    name: str
    source: str
    is_decision: bool
    """The outcome is a lender's decision rather than loan performance."""
    outcome: str
    """What a bad row is, in words."""
    features: list[Feature]
    optional_features: list[Feature] = field(default_factory=list)
    """Left out by default, and in the dataset only to measure what they would add."""
    attributes: list[Attribute] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)
    """Why each other column is not a feature."""
    periods: list[str] = field(default_factory=list)
    """Every period, earliest first."""
    is_out_of_time: bool = False
    horizon_months: int | None = None
    is_simulated: bool = False
    headline: str = ""
    """Which rows the audit's headline covers, in words; empty if all."""
    where: str = "true"
    """SQL that selects the study's rows from its source's table, sampled or not."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The content hash of each input, by name."""
    id_column: str | None = None
    decimal: str | None = None
    """An own table's decimal mark."""
    observed_loss: dict[str, float] = field(default_factory=dict)
    """`lgd`, `bad` and `resolved`, where the training loans show what a bad loan costs."""
    unfit: str = ""
    """Why no model can be fitted, so that only the observed outcomes are audited."""
    kind: Literal["model", "validation", "examination"] = "model"
    columns: list[ColumnUse] = field(default_factory=list)
    protected_features: dict[str, str] = field(default_factory=dict)
    """Features that are protected attributes, because the settings insist, each with its role. They stay audited."""
    score_column: str | None = None
    """The column of the user's own score."""
    unscored_rows: int = 0
    """Rows without that score, which are not in the dataset."""
    headline_periods: list[str] = field(default_factory=list)
    """The periods that the audit's headline covers; empty if all."""
    population_note: str = ""
    """Which periods were set aside, and why."""
    weighting: str = ""
    """Where the rows' weights come from, in words; empty if rows weigh alike."""


@dataclass
class Dataset:
    """`rows`, `X` and `groups` have the same rows in the same order."""

    study: Study
    rows: pd.DataFrame
    """The columns of the view `study_dataset`."""
    X: pd.DataFrame
    """A column for each feature, the optional ones too."""
    groups: pd.DataFrame
    """A Categorical column for each protected attribute."""
    race_probabilities: pd.DataFrame | None = None
    """Where race is missing and could be estimated, a column for each group. Never a feature."""

    @property
    def y(self) -> NDArray[np.bool_]:
        """The outcome; ask for it only on labeled rows."""
        if self.rows["is_bad"].isna().any():
            raise ValueError("unlabelled rows have no outcome")
        return np.asarray(self.rows["is_bad"], dtype=bool)

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """Each row's sampling weight; None where rows weigh alike."""
        weights = np.asarray(self.rows["weight"], dtype=float)
        return None if np.isnan(weights).all() else weights

    @property
    def period_order(self) -> NDArray[np.int64]:
        """Each row's period as its position in time."""
        return np.asarray(pd.Index(self.study.periods).get_indexer(self.rows["period"]), dtype=np.int64)

    @property
    def inputs(self) -> pd.DataFrame:
        """The columns that the study's models see."""
        return self.X[[feature.name for feature in self.study.features]]

    def at_most(self, rows: int, seed: int) -> "Dataset":
        """A uniform subsample, in the same order."""
        size = len(self.rows)
        return self if size <= rows else self.take(np.sort(np.random.default_rng(seed).choice(size, rows, False)))

    def take(self, rows: Any) -> "Dataset":
        """The rows at these positions or under this mask, numbered afresh."""
        index = np.asarray(rows)

        def chosen(frame: pd.DataFrame) -> pd.DataFrame:
            return frame.iloc[index].reset_index(drop=True)

        proxies = None if self.race_probabilities is None else chosen(self.race_probabilities)
        return Dataset(self.study, chosen(self.rows), chosen(self.X), chosen(self.groups), proxies)

    def split(self, *names: Literal["train", "test", "unlabelled"]) -> "Dataset":
        return self.take(self.rows["split"].isin(names))


@dataclass
class Population:
    """Counts of every row with an outcome, sampled or not. Both frames have one row per combination."""

    counts: pd.DataFrame
    """period, segment (HMDA's purpose and lien, else `all`), is_headline, n, bad.

    Where rows have weights, also the sums weight, bad_weight and weight_squared.
    """
    groups: pd.DataFrame


def save_dataset(stage: Stage, data: Dataset, population: Population, role_columns: pd.DataFrame) -> None:
    write_json(stage.study_file("study.json"), asdict(data.study))
    stage.write(STUDY_DATASET, data.rows)
    groups = data.groups.rename(columns={name: _GROUP + name for name in data.groups if name in data.X})
    parts = [data.X, groups]
    if data.race_probabilities is not None:
        parts.append(data.race_probabilities.add_prefix(_PROXY))
    pd.concat(parts, axis=1).to_parquet(stage.study_file("dataset.parquet"))
    role_columns.to_parquet(stage.study_file("roles.parquet"))
    counts = pd.concat([population.counts, population.groups.add_prefix(_GROUP)], axis=1)
    counts.to_parquet(stage.study_file("population.parquet"))


def save_coverage(stage: Stage, everyone: Dataset) -> None:
    parts = [everyone.rows, everyone.groups.add_prefix(_GROUP)]
    if everyone.race_probabilities is not None:
        parts.append(everyone.race_probabilities.add_prefix(_PROXY))
    pd.concat(parts, axis=1).to_parquet(stage.study_file("coverage.parquet"))


def load_coverage(home: Reader, study: Study) -> Dataset | None:
    """Scored and unscored rows together, with only `is_scored`, `weight` and their groups. None if all are scored."""
    if not study.unscored_rows:
        return None
    stored = pd.read_parquet(home.study_file(study.name, "coverage.parquet"))
    groups, proxies = (
        stored.filter(regex=f"^{prefix}").rename(columns=lambda name: name.partition(":")[2])
        for prefix in (_GROUP, _PROXY)
    )
    return Dataset(study, stored[["is_scored", "weight"]], stored[[]], groups, None if proxies.empty else proxies)


def load_study(home: Reader, name: str) -> Study:
    return study_from(read_json(home.study_file(name, "study.json")))


def study_from(stored: dict[str, Any]) -> Study:
    """A study from its stored JSON."""
    kinds = {"features": Feature, "optional_features": Feature, "attributes": Attribute, "columns": ColumnUse}
    parts: dict[str, Any] = {part: [kind(**item) for item in stored.get(part, [])] for part, kind in kinds.items()}
    return Study(**(stored | parts))


def load_dataset(home: Reader, name: str) -> Dataset:
    study = load_study(home, name)
    rows = home.read(STUDY_DATASET, name).drop(columns="study").astype({"is_bad": "boolean"})
    # A table without columns is stored without its number of rows.
    stored = pd.read_parquet(home.study_file(name, "dataset.parquet")).reindex(rows.index)
    attributes = {_GROUP + a.name if _GROUP + a.name in stored else a.name: a.name for a in study.attributes}
    proxies = {column: column.removeprefix(_PROXY) for column in stored if column.startswith(_PROXY)}
    return Dataset(
        study,
        rows,
        X=stored.drop(columns=[*attributes, *proxies]),
        groups=stored[list(attributes)].rename(columns=attributes),
        race_probabilities=stored[list(proxies)].rename(columns=proxies) if proxies else None,
    )


def load_role_columns(home: Reader, name: str) -> pd.DataFrame:
    """An own table's recognized columns, features or not, named by role and row for row with the dataset.

    Ratios and rates are in percent, terms in months and money in dollars. No personal column is among them.
    """
    return pd.read_parquet(home.study_file(name, "roles.parquet"))


def load_population(home: Reader, name: str) -> Population:
    stored = pd.read_parquet(home.study_file(name, "population.parquet"))
    groups = stored.filter(regex=f"^{_GROUP}")
    return Population(stored.drop(columns=groups.columns), groups.rename(columns=lambda c: c.removeprefix(_GROUP)))
