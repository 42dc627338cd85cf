"""Settings of the fair-lending audit. The limits are conventions, not law."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat

from mortgage_assets.settings.section import Section


class FairnessSettings(Section):
    min_air: Annotated[float, Field(gt=0, lt=1)] = 0.90
    """An adverse impact ratio (AIR) under this is material."""
    max_denial_ratio: Annotated[float, Field(gt=1)] = 1.25
    """A denial-rate ratio over this is material."""
    max_overstatement: Annotated[float, Field(gt=1)] = 1.25
    """Overstating a group's odds of a bad outcome by this factor, beside the control group's, is material."""
    main_group_share: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The share of rows that makes a group a main one, whose result must be conclusive."""
    strong_proxy: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The Cramér's V or rank correlation from which a feature, unless a standard factor, is a strong proxy."""
    auc_tolerance: NonNegativeFloat = 0.01
    """The AUC that a less discriminatory alternative may lose."""
    justifications: dict[str, Annotated[str, Field(pattern=r"\S")]] = Field(default={})
    """By feature: the written business reason for keeping a strong proxy."""
    business_necessity: str = ""
    """Why the model is needed although its decisions show a material disparity. Without it, that is a concern."""
    alternative_response: str = ""
    """Why a confirmed less discriminatory alternative is not adopted. Without it, that is a concern."""
    audited_elsewhere: str = ""
    """For data with no protected attribute, or too few rows: where an audit on more applicants is recorded."""
