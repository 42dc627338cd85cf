"""What the examination measures, and what each comparison yields."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mortgage_assets.settings.treatment import TreatmentSettings

ALPHA = 0.05
"""The chance of any false concern over the whole family of tests."""
ALL_PRODUCTS = "all products"
PROXIED_RACE = "race (proxied)"
LEAST_PEOPLE = 10
"""No figure is given for fewer people than this."""

UNDERWRITING = "underwriting"
OVERRIDES = "overrides"
PRICING = "pricing"
STEERING = "steering"
FALLOUT = "fallout"
REDLINING = "redlining"
WHERE = "where"
FILE_REVIEW = "file review"
ANALYSES = (UNDERWRITING, OVERRIDES, PRICING, STEERING, FALLOUT, REDLINING, WHERE, FILE_REVIEW)


@dataclass(frozen=True)
class Measure:
    name: str
    """Its value in the column `measure`."""
    analysis: str
    words: str
    """What is compared, as words that fit inside a sentence."""
    unit: Literal["odds", "bp", "days"]
    adverse_sign: int = 1
    """1 if more of it harms the applicant, -1 if less does."""
    points_name: str = ""
    """For an odds ratio, the name of the same gap in percentage points."""

    def material_gap(self, settings: TreatmentSettings) -> float:
        """On the scale of the estimates, which for odds is logarithmic."""
        if self.unit == "odds":
            return float(np.log(settings.material_odds))
        return settings.material_basis_points if self.unit == "bp" else settings.material_days

    def shown(self, estimate: float) -> float:
        """An estimate as readers see it."""
        return float(np.exp(min(estimate, 50))) if self.unit == "odds" else estimate


def _odds(stem: str, analysis: str, words: str) -> Measure:
    return Measure(f"{stem} odds ratio", analysis, words, "odds", points_name=f"{stem} gap in points")


DENIAL = _odds("denial", UNDERWRITING, "odds of denial")
LOW_SIDE = _odds("low-side override", OVERRIDES, "odds of denial where approval was indicated")
HIGH_SIDE = _odds("no-exception", OVERRIDES, "odds of denial where approval needed an exception")
STEERED = _odds("costlier product", STEERING, "odds of a costlier product")
FALLEN_OUT = _odds("fallout", FALLOUT, "odds of a withdrawn or incomplete file")
DAYS = Measure("days to a decision", FALLOUT, "days to a decision", "days")
HIGHER_PRICED = Measure(
    "higher-priced odds ratio", PRICING, "odds of a higher-priced loan", "odds", 1, "higher-priced loans in points"
)
RATES = {
    "rate_spread": Measure("rate spread in basis points", PRICING, "rate spread", "bp"),
    "note_rate": Measure("interest rate in basis points", PRICING, "interest rate", "bp"),
    "apr": Measure("annual percentage rate in basis points", PRICING, "annual percentage rate", "bp"),
}
"""Prices paid every year, by role."""
CHARGES = {
    "points": Measure("discount points in basis points of the loan", PRICING, "discount points", "bp"),
    "fees": Measure("fees in basis points of the loan", PRICING, "origination fees", "bp"),
    "loan_costs": Measure("total loan costs in basis points of the loan", PRICING, "total loan costs", "bp"),
    "lender_credits": Measure("lender credits in basis points of the loan", PRICING, "lender credits", "bp", -1),
}
"""Prices paid once, by role."""
MEASURES = {
    measure.name: measure
    for measure in (
        *(DENIAL, LOW_SIDE, HIGH_SIDE, *RATES.values(), *CHARGES.values()),
        *(HIGHER_PRICED, STEERED, FALLEN_OUT, DAYS),
    )
}


@dataclass(kw_only=True)
class Comparison:
    """One member of the family of tests."""

    p_value: float = np.nan
    p_holm: float = np.nan
    is_material: bool = False

    @property
    def is_concern(self) -> bool:
        return bool(self.is_material and self.p_holm < ALPHA)


@dataclass(frozen=True)
class Tally:
    """Sums over one group's rows. Those of different products add up."""

    rows: float = 0
    weight: float = 0
    weight_squared: float = 0
    total: float = 0
    total_squared: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(own + added for own, added in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def mean(self) -> float:
        return self.total / self.weight if self.weight else np.nan

    @property
    def effective_rows(self) -> float:
        return self.weight**2 / self.weight_squared


@dataclass(kw_only=True)
class Gap(Comparison):
    """A group against its control group, on one measure, in one product."""

    measure: Measure
    product: str
    attribute: str
    group: str
    control: str
    own: Tally
    of_control: Tally
    estimate: float = np.nan
    """After controls: a log odds ratio, basis points or days. NaN where the rows cannot give one."""
    error: float = np.nan
    precision: float = 0.0
    """Its weight among products: the inverse of the variance that it would have if there were no gap."""
    difference: float = np.nan
    """The estimate on the outcome's own scale, which for odds is percentage points."""
    difference_error: float = np.nan
    explained: dict[str, float] = field(default_factory=dict)
    """The part of the raw difference that each factor explains."""
    dollars: float = np.nan
    """For a price: what the gap costs the group's average borrower, each year for a rate and otherwise once."""
    weighted_estimate: float = np.nan
    """For a proxied group, the other end of the range. `estimate` is then the linear estimate."""
    is_rollup: bool = False
    """It combines the estimates of several products."""
    files: list[int] = field(default_factory=list)
    """Keys of the group's applications that fared worst against the adjusted model, worst first."""

    @property
    def is_estimated(self) -> bool:
        return bool(np.isfinite(self.estimate) and np.isfinite(self.error))

    @property
    def is_proxied(self) -> bool:
        return self.attribute == PROXIED_RACE

    @property
    def raw_difference(self) -> float:
        return (self.own.mean - self.of_control.mean) * (100 if self.measure.unit == "odds" else 1)
