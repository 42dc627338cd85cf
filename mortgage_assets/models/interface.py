"""What a credit model is. Code outside `models` never tests a model's type or name."""

import pkgutil
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mortgage_assets.registry import Registry
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import STUDIES, Step

if TYPE_CHECKING:
    from mortgage_assets.models.estimator import Estimator
    from mortgage_assets.warehouse.finding import Finding

_COMMON_SETTINGS = ("seed", "fairness_penalty", "scorecard.base_points", "scorecard.base_odds", "scorecard.pdo")
_COMMON_GATES = {"is_monotone": "Sweeping a directed feature never moves risk the wrong way"}


@dataclass(frozen=True)
class CreditModel:
    """One kind of model. Given an estimator, it gets a step that fits, calibrates, checks and stores it."""

    name: str
    title: str
    """Its name inside a sentence."""
    estimator: "str | type[Estimator]" = ""
    """A subclass of `Estimator`, or its `module:Class`. Empty for a score that comes with the data."""
    doc: str = "A fitted and calibrated model."
    version: int = 1
    is_baseline: bool = False
    """The model that challengers must beat."""
    needs: tuple[str, ...] = ()
    """What its step reads, writes, checks and finds beyond what every model's does; see `Step`."""
    settings: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()
    gates: dict[str, str] = field(default_factory=dict)
    findings: "tuple[Finding, ...]" = ()
    further_steps: tuple[Step, ...] = ()
    """Steps that come with it, such as a search for its settings."""

    @property
    def estimator_class(self) -> "type[Estimator]":
        return pkgutil.resolve_name(self.estimator) if isinstance(self.estimator, str) else self.estimator

    @property
    def steps(self) -> tuple[Step, ...]:
        """All its steps. The one that fits it has its name and provides `model`."""
        if not self.estimator:
            return self.further_steps
        fitting = Step(
            self.name,
            STUDIES,
            "mortgage_assets.models.training:build",
            self.doc,
            version=self.version,
            tables=self.tables,
            provides=("model",),
            needs=("study_dataset", *self.needs),
            after=("proxy_audit",),
            settings=(*self.settings, *_COMMON_SETTINGS),
            gates=_COMMON_GATES | self.gates,
            findings=self.findings,
        )
        return (*self.further_steps, fitting)


CREDIT_MODELS: Registry[CreditModel] = Registry("mortgage_assets.models", "CREDIT_MODELS")


def baseline_name() -> str:
    """The model that challengers must beat."""
    return next(model.name for model in CREDIT_MODELS.values() if model.is_baseline)


def challenger_names() -> list[str]:
    """The other models that a study fits."""
    return [model.name for model in CREDIT_MODELS.values() if model.estimator and not model.is_baseline]


def fitted_names() -> list[str]:
    """Every model that a study fits, the baseline first."""
    return [baseline_name(), *challenger_names()]
