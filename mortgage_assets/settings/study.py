"""The settings of one study."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from mortgage_assets.errors import nearest
from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.settings.columns import ColumnSettings
from mortgage_assets.settings.experiments import ExperimentSettings
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.settings.fairness_penalty import PenaltySettings
from mortgage_assets.settings.models import BoostingSettings, ScorecardSettings
from mortgage_assets.settings.monitoring import MonitoringSettings
from mortgage_assets.settings.policy import CostSettings, PolicySettings
from mortgage_assets.settings.reasons import ReasonSettings
from mortgage_assets.settings.section import Section
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.sources.interface import SOURCES

Value = str | int | float | bool


class StudySettings(Section):
    source: str = ""
    """Where the rows come from. A study with a `file` is a `table`; a built-in study keeps its own source."""
    kind: Literal["model", "validation", "examination"] = "model"
    """A `validation` reviews your own score and an `examination` the lender's own decisions. Neither fits a model."""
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
    """The column that identifies a loan. Without it, an id column is looked for, else rows are numbered from 1."""
    period: str | None = None
    """The column that orders rows in time."""
    score: str | None = None
    """The column with your own model's score: points, or a probability of a bad outcome."""
    score_unit: Literal["points", "fraction", "percent", "basis_points"] | None = None
    """Whether that score is in points or is a PD, and in what unit, where its name and values do not show it."""
    cutoff: float | None = None
    """The cut-off of your own score, on its own scale."""
    higher_is_riskier: bool | None = None
    """Whether a higher value of your own score means more risk. By default a probability does, and points do not."""
    weight: str | None = None
    """The column with each row's sampling weight."""
    population_bad_rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The true bad rate, where the table holds a larger or smaller share of bad rows than the population does."""
    exposure: str | None = None
    """The column with each loan's exposure in dollars. Without it, the loan amount if there is one."""
    window_months: Annotated[int, Field(ge=1, le=360)] | None = None
    """For a table with a row for each loan and month: the months in which a loan can go bad."""
    columns: dict[str, ColumnSettings] = Field(default={})
    """By column of the table: what it is, where that is not recognized or is recognized wrongly."""
    protected: list[str] = Field(default=[])
    """Columns to audit and never to model on, beside those recognized by name."""
    reference: dict[str, str] = Field(default={})
    """The group that others are compared with, by attribute."""
    jurisdiction: Literal["US", "UK"] = "US"
    """Selects the protected characteristics and the legal framing."""
    label: Literal["is_90dpd_outside_relief", "is_90dpd", "is_troubled"] = "is_90dpd_outside_relief"
    """The label of an agency's loans."""
    horizon_months: Annotated[int, Field(ge=3, le=360)] = 24
    """That label's window."""
    train_on: str | None = None
    """With the source `agencies`: the one agency whose loans train the model, such as freddie."""
    test_on: str | None = None
    """The one agency whose loans test it. Without either setting, the agencies are pooled."""
    lender: str | None = None
    """One HMDA lender to study: an LEI, or before 2018 the agency code, a hyphen and the respondent id."""
    train: list[int | str] = Field(default=[])
    """Training periods. By default, all before the test periods."""
    test: list[int | str] = Field(default=[])
    """Test periods. By default, the latest that hold 1,000 bad rows or a fifth of them all."""
    include: list[str] = Field(default=[])
    """Features to add to the defaults, or columns to keep although they look like ids or leaks."""
    all_features: bool = False
    """Add every feature that is otherwise on request."""
    exclude: list[str] = Field(default=[])
    """Features to leave out."""
    directions: dict[str, Literal[-1, 0, 1]] = Field(default={})
    """By feature: 1 if risk must rise with the value, -1 if it must fall, 0 if it is free."""
    champion: str | None = None
    """The model that scores by default, in place of the verdict's choice."""
    fairness_penalty: PenaltySettings | None = None
    """Trains one model with a penalty on gaps in approval rates. Copy it from a row of the view `alternatives`."""
    scorecard: ScorecardSettings = Field(default_factory=ScorecardSettings)
    boosting: BoostingSettings = Field(default_factory=BoostingSettings)
    validation: ValidationSettings = Field(default_factory=ValidationSettings)
    costs: CostSettings = Field(default_factory=CostSettings)
    policy: PolicySettings = Field(default_factory=PolicySettings)
    reasons: ReasonSettings = Field(default_factory=ReasonSettings)
    fairness: FairnessSettings = Field(default_factory=FairnessSettings)
    treatment: TreatmentSettings = Field(default_factory=TreatmentSettings)
    monitoring: MonitoringSettings = Field(default_factory=MonitoringSettings)
    experiments: ExperimentSettings = Field(default_factory=ExperimentSettings)

    @model_validator(mode="after")
    def _fit_the_source(self) -> "StudySettings":
        with_studies = {name: source for name, source in SOURCES.items() if source.study_rows}
        if self.source not in with_studies:
            raise ValueError(f"'{self.source}' is not a source. {nearest(self.source, with_studies)}")
        source = with_studies[self.source]
        if any(getattr(self, name) is None for name in source.required_settings):
            raise ValueError(f"a study of the source {source.name} needs {', '.join(source.required_settings)}")
        if self.file and (self.outcome is None) != (self.bad is None):
            raise ValueError("'outcome' and 'bad' go together: give both")
        if self.file and self.outcome is None and self.kind != "examination":
            raise ValueError("a study of an own table needs outcome, bad")
        if self.kind == "validation" and not self.score:
            raise ValueError("a validation needs 'score', the column of the score to review")
        for name in sorted(self.model_fields_set.difference(source.settings)):
            if takers := [other.name for other in with_studies.values() if name in other.settings]:
                raise ValueError(f"'{name}' applies to source {' or '.join(takers)}, not {self.source}")
        if self.champion and self.champion not in CREDIT_MODELS:
            raise ValueError(f"champion: '{self.champion}' is not a model. {nearest(self.champion, CREDIT_MODELS)}")
        if both := set(map(str, self.train)) & set(map(str, self.test)):
            raise ValueError(f"period {min(both)} is in both 'train' and 'test'")
        return self


def built_in_studies() -> dict[str, str]:
    """The source of each study that exists whenever that source has data."""
    return {source.built_in_study: name for name, source in SOURCES.items() if source.built_in_study}


def implied_source(name: str, given: dict[str, object]) -> str:
    """The source of a study whose settings do not name one."""
    for source in SOURCES.values():
        if source.required_settings and source.required_settings[0] in given:
            return source.name
    return built_in_studies().get(name) or next(source.name for source in SOURCES.values() if source.is_default)
