"""The typed mortgage.toml."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, ValidationError, field_validator, model_validator

from mortgage_assets.errors import UsageError
from mortgage_assets.settings.decisions import CostSettings, ReasonSettings
from mortgage_assets.settings.experiments import ExperimentSettings
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.settings.models import BoostingSettings, ScorecardSettings
from mortgage_assets.settings.section import Section
from mortgage_assets.settings.validation import ValidationSettings

Source = Literal["freddie", "hmda", "hmda_historic", "table"]
Value = str | int | float | bool
BUILT_IN_STUDIES: dict[str, Source] = {"delinquency": "freddie", "denial": "hmda", "denial_historic": "hmda_historic"}
STUDY_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,79}")


class StudySettings(Section):
    source: Source = "freddie"
    """Where the rows come from. A study with a `file` is a `table`; a built-in study keeps its own source."""
    enabled: bool = True
    """False leaves the study out of every run."""
    file: str | None = None
    """An own table: CSV, Parquet or Excel. A relative path starts at the home."""
    sheet: str | None = None
    """The Excel sheet, where more than one holds data."""
    decimal: Literal[".", ","] | None = None
    """The table's decimal mark, where the file alone cannot tell."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February, where the file alone cannot tell."""
    outcome: str | None = None
    """The table's outcome column."""
    bad: Value | list[Value] | None = None
    """The outcome's value or values for a bad loan or a denial."""
    good: list[Value] = Field(default=[])
    """The good values, where the outcome has more than two. Rows with any other value have no outcome yet."""
    decision: bool = False
    """The table's outcome is a lender's decision, not loan performance."""
    id: str | None = None
    """The column that identifies a row. Without it, an id column is looked for, else rows are numbered from 1."""
    period: str | None = None
    """The column that orders rows in time."""
    score: str | None = None
    """The column with your own model's probability of a bad outcome."""
    exposure: str | None = None
    """The column with each loan's exposure in dollars. Without it exposures are equal."""
    protected: list[str] = Field(default=[])
    """Columns to audit and never to model on, beside those recognised by name."""
    reference: dict[str, str] = Field(default={})
    """The group that others are compared with, by attribute."""
    jurisdiction: Literal["US", "UK"] = "US"
    """Selects the protected characteristics and the legal framing."""
    label: Literal["is_90dpd_outside_relief", "is_90dpd", "is_troubled"] = "is_90dpd_outside_relief"
    """The Freddie Mac label."""
    horizon_months: Annotated[int, Field(ge=3, le=360)] = 24
    """The Freddie Mac label's window."""
    lender: str | None = None
    """One HMDA lender to study: an LEI, or before 2018 the agency code, a hyphen and the respondent id."""
    train: list[int | str] = Field(default=[])
    """Training periods. By default, all before the test periods."""
    test: list[int | str] = Field(default=[])
    """Test periods. By default, the latest that hold 1,000 bad rows or a fifth of them all."""
    include: list[str] = Field(default=[])
    """Features to add to the defaults, or columns to keep although they look like ids, leaks or protected."""
    all_features: bool = False
    """Add every feature that is otherwise on request."""
    exclude: list[str] = Field(default=[])
    """Features to leave out."""
    directions: dict[str, Literal[-1, 0, 1]] = Field(default={})
    """By feature: 1 if risk must rise with the value, -1 if it must fall, 0 if it is free."""
    champion: Literal["scorecard", "xgboost", "lightgbm"] | None = None
    """The model that scores by default, in place of the verdict's choice."""
    scorecard: ScorecardSettings = Field(default_factory=ScorecardSettings)
    boosting: BoostingSettings = Field(default_factory=BoostingSettings)
    validation: ValidationSettings = Field(default_factory=ValidationSettings)
    costs: CostSettings = Field(default_factory=CostSettings)
    reasons: ReasonSettings = Field(default_factory=ReasonSettings)
    fairness: FairnessSettings = Field(default_factory=FairnessSettings)
    experiments: ExperimentSettings = Field(default_factory=ExperimentSettings)

    @model_validator(mode="after")
    def _fit_the_source(self) -> "StudySettings":
        if self.source == "table" and None in (self.file, self.outcome, self.bad):
            raise ValueError("a study of an own table needs 'file', 'outcome' and 'bad'")
        for names, sources in (
            ("file sheet decimal day_first outcome bad good decision id period score exposure protected", ["table"]),
            ("label horizon_months", ["freddie"]),
            ("lender", ["hmda", "hmda_historic"]),
        ):
            if self.source not in sources and (stray := self.model_fields_set.intersection(names.split())):
                raise ValueError(f"'{min(stray)}' applies to source {' or '.join(sources)}, not {self.source}")
        if both := set(map(str, self.train)) & set(map(str, self.test)):
            raise ValueError(f"period {min(both)} is in both 'train' and 'test'")
        return self


class FetchSettings(Section):
    schedule: str | None = None
    """A cron expression. When set, `mortgage ui` looks for a new HMDA year on that schedule."""
    states: list[str] = Field(default=[])
    """States that the schedule downloads. Without any, the nation."""
    browser_url: str = "https://ffiec.cfpb.gov/v2/data-browser-api/view"
    """The Data Browser API, for years from 2018."""
    historic_url: str = "https://files.consumerfinance.gov/hmda-historic-loan-data"
    """The folder of the 2007-17 files."""


class Settings(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seeds every sample, split and fit."""
    sample_rows: PositiveInt = 100_000
    """Rows sampled from each vintage or year for modelling."""
    horizons_months: list[Annotated[int, Field(ge=3, le=360)]] = Field(default=[])
    """Cohort horizons to build beside 12, 24, 36, 60 and those that studies name."""
    postgres_url_env: str | None = None
    """The environment variable that holds a PostgreSQL URL for Dagster's storage, which several hosts need."""
    fetch: FetchSettings = Field(default_factory=FetchSettings)
    studies: dict[str, StudySettings] = Field(default={}, validate_default=True)

    @field_validator("studies", mode="before")
    @classmethod
    def _add_built_in(cls, studies: Any) -> Any:
        if not isinstance(studies, dict):
            return studies
        filled: dict[str, Any] = {name: {} for name in BUILT_IN_STUDIES} | studies
        if len({name.lower() for name in filled}) < len(filled):
            raise ValueError("two study names differ only in letter case")
        for name, study in filled.items():
            if not STUDY_NAME.fullmatch(name) or name.lower() == "index":
                raise ValueError(f"'{name}' cannot name a study: use letters, digits, - and _, and not 'index'")
            if isinstance(study, dict):
                filled[name] = {"source": "table" if "file" in study else BUILT_IN_STUDIES.get(name, "freddie")} | study
        return filled

    @property
    def horizons(self) -> list[int]:
        """Every cohort horizon to build, in months."""
        return sorted({12, 24, 36, 60, *self.horizons_months, *(s.horizon_months for s in self.studies.values())})


def parse_settings(text: str, path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        ]
        raise UsageError(f"{path}: {'; '.join(faults)}") from None
