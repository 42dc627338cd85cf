"""What a credit model is. Code outside `models` never tests a model's type or name."""

from dataclasses import dataclass

from mortgage_assets.registry import Registry
from mortgage_assets.warehouse.step import Step


@dataclass(frozen=True)
class CreditModel:
    name: str
    title: str
    """Its name inside a sentence."""
    steps: tuple[Step, ...] = ()
    """The one that has its name provides `model`."""
    is_baseline: bool = False
    """The model that challengers must beat."""


CREDIT_MODELS: Registry[CreditModel] = Registry("mortgage_assets.models", "CREDIT_MODELS")
