"""Settings of the comparison experiments."""

from typing import Annotated, Literal

from pydantic import Field

from mortgage_assets.settings.section import Section


class ExperimentSettings(Section):
    rows: Annotated[int, Field(ge=500)] = 10_000
    """Rows that the repeated splits draw on. An out-of-time fit uses up to five times as many."""
    repeats: Annotated[int, Field(ge=3)] = 10
    """Repeated 70/30 splits for each classifier."""
    paired_splits: Annotated[int, Field(ge=10)] = 500
    """Random splits that compare trees with and without protected attributes."""
    criterion: Literal["gini", "entropy"] = "gini"
    """How those trees choose a split."""
