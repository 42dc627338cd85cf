"""The typed mortgage.toml."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt, ValidationError, field_validator

from mortgage_assets.errors import UsageError
from mortgage_assets.settings.loss import LossSettings
from mortgage_assets.settings.section import Section
from mortgage_assets.settings.study import StudySettings, built_in_studies, implied_source

__all__ = ["Settings", "StudySettings", "built_in_studies", "parse_settings"]
STUDY_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,79}")


class FetchSettings(Section):
    schedule: str | None = None
    """A cron expression. When set, `mortgage ui` looks for a new HMDA year on that schedule."""
    states: list[str] = Field(default=[])
    """States that the schedule downloads. Without any, the nation."""
    browser_url: str = "https://ffiec.cfpb.gov/v2/data-browser-api/view"
    """The Data Browser API, for years from 2018."""
    historic_url: str = "https://files.consumerfinance.gov/hmda-historic-loan-data"
    """The folder of the 2007-17 files."""
    surnames_url: str = "https://www2.census.gov/topics/genealogy"
    """The Census Bureau's folder of surname tables."""
    areas_url: str = "https://raw.githubusercontent.com/cfpb/proxy-methodology/master"
    """The CFPB's repository of adults by area and race."""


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
    loss: LossSettings = Field(default_factory=LossSettings)
    studies: dict[str, StudySettings] = Field(default={}, validate_default=True)

    @field_validator("studies", mode="before")
    @classmethod
    def _add_built_in(cls, studies: Any) -> Any:
        if not isinstance(studies, dict):
            return studies
        filled: dict[str, Any] = {name: {} for name in built_in_studies()} | studies
        if len({name.lower() for name in filled}) < len(filled):
            raise ValueError("two study names differ only in letter case")
        for name, study in filled.items():
            if not STUDY_NAME.fullmatch(name) or name.lower() == "index":
                raise ValueError(f"'{name}' cannot name a study: use letters, digits, - and _, and not 'index'")
            if isinstance(study, dict):
                filled[name] = {"source": implied_source(name, study)} | study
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
