"""The setting that adopts a less discriminatory alternative."""

from typing import Annotated

from pydantic import Field, field_validator

from mortgage_assets.errors import nearest
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.settings.section import Section


class PenaltySettings(Section):
    model: str
    """The model that is trained with the penalty."""
    weight: Annotated[float, Field(gt=0, le=100)]
    """How much the gaps in approval rates count against accuracy."""
    approval_rate: Annotated[float, Field(gt=0, lt=1)]
    """The share of training rows approved, at which the gaps are measured. It sets no cut-off."""
    groups: Annotated[dict[str, Annotated[list[str], Field(min_length=1)]], Field(min_length=1)]
    """By attribute, the groups whose shortfall from the control group is penalized."""

    @field_validator("model")
    @classmethod
    def _name_a_fitted_model(cls, name: str) -> str:
        if name not in fitted_names():
            raise ValueError(f"'{name}' is not a model that a study fits. {nearest(name, fitted_names())}")
        return name
