"""Tolerances for validation and the verdict. They are conventions, and are printed beside each result."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from mortgage_assets.settings.section import Section


class ValidationSettings(Section):
    resamples: Annotated[int, Field(ge=100)] = 1000
    """Bootstrap resamples behind each interval."""
    material_gain: PositiveFloat = 0.01
    """The AUC that a challenger must gain over the scorecard on held-out training rows."""
    min_auc: Annotated[float, Field(ge=0.5, lt=1)] = 0.70
    """The least test AUC that is acceptable."""
    max_ece: PositiveFloat = 0.02
    """A calibration error over this is remarked on, and counts against a challenger."""
    level_tolerance: PositiveFloat = 0.25
    """How far the actual-to-expected ratio may be from 1, and the calibration error as a share of the mean PD."""
    slope_tolerance: PositiveFloat = 0.25
    """How far the calibration slope may be from 1."""
    psi_watch: PositiveFloat = 0.10
    """The population stability index from which drift is watched."""
    psi_act: PositiveFloat = 0.25
    """The index from which drift is a finding."""
    default_correlation: Annotated[float, Field(gt=0, lt=1)] = 0.02
    """Asset correlation in the correlation-adjusted test of a score band."""
