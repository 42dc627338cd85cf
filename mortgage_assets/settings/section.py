"""What all tables of mortgage.toml have in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from mortgage_assets.errors import nearest


class Section(BaseModel):
    """A field's docstring is its entry in the settings reference."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"'{name}' is not a setting. {nearest(name, cls.model_fields)}")
        return values
