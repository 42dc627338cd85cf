"""Settings of the fair-lending audit. The limits are conventions, not law."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat

from mortgage_assets.settings.section import Section


class FairnessSettings(Section):
    min_air: Annotated[float, Field(gt=0, lt=1)] = 0.90
    """An approval ratio under this is material."""
    max_denial_ratio: Annotated[float, Field(gt=1)] = 1.25
    """A denial-rate ratio over this is material."""
    main_group_share: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The share of rows that makes a group a main one, whose result must be conclusive."""
    strong_proxy: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The Cramér's V or rank correlation from which a feature is a strong proxy."""
    auc_tolerance: NonNegativeFloat = 0.01
    """The AUC that a less discriminatory alternative may lose."""
    justifications: dict[str, Annotated[str, Field(pattern=r"\S")]] = Field(default={})
    """By feature: the written business reason for keeping a strong proxy."""
    audited_elsewhere: str = ""
    """For data without protected attributes: where the audit on applicants who have them is recorded."""
