"""Settings of the scorecard and its challengers."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from mortgage_assets.settings.section import Section


class ScorecardSettings(Section):
    base_points: float = 600
    """The score at the base odds."""
    base_odds: PositiveFloat = 50
    """Good loans for each bad one at the base score."""
    pdo: Annotated[float, Field(ge=5)] = 20
    """Points to double the odds."""
    method: Literal["joint", "woe"] = "joint"
    """`joint` fits every bin's points together. `woe` is the classic regression, with one coefficient a feature."""
    max_bins: Annotated[int, Field(ge=2, le=30)] = 20
    """Bins for a feature, beside Missing and special values."""
    min_bin_share: Annotated[float, Field(gt=0, le=0.5)] = 0.01
    """The least share of training rows in a bin, except for a rare segment whose risk clearly stands apart."""
    bin_penalty: NonNegativeFloat = 0.1
    """The chi-square that one more bin must earn. With 0 the bins maximize information value alone."""
    l2: NonNegativeFloat = 1
    """Strength of the L2 penalty in the WOE regression."""
    ridge: PositiveFloat = 30
    """How strongly the joint fit holds each bin to the WOE regression, from which it starts."""
    max_vif: Annotated[float, Field(gt=1)] = 5
    """A feature with a higher variance inflation factor is left out of the WOE regression."""
    max_features: Annotated[int, Field(ge=1)] = 100
    """Only this many features, those of the highest information value, are fitted."""
    edges: dict[str, list[float]] = Field(default={})
    """Fixed bin edges by feature. A bin includes its lower edge, unless `closed` says otherwise."""
    closed: dict[str, Literal["left", "right"]] = Field(default={})
    """By feature, the side on which a bin includes its edge: with `right`, an edge of 80 gives "80 or less"."""
    groups: dict[str, list[list[str | int]]] = Field(default={})
    """Fixed groups of categories by feature. The categories in no group share one more bin."""
    special: dict[str, list[float]] = Field(default={})
    """Values that get a bin of their own, by feature."""


class BoostingSettings(Section):
    max_depth: Annotated[int, Field(ge=1, le=6)] = 6
    """The deepest trees that tuning tries."""
    scale_pos_weight: PositiveFloat = 1
    """Weight of a bad row. 1 trains at the natural rate."""
    calibration: Literal["auto", "platt", "isotonic"] = "auto"
    """`auto` takes isotonic only if cross-validation on the held-out rows shows that it is better."""
