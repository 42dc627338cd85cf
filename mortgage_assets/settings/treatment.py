"""Settings of the adjusted gaps and the examination. The limits are conventions, not law."""

import re
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from mortgage_assets.settings.section import Section

Score = Annotated[float, Field(ge=300, le=900)]
Percent = Annotated[float, Field(gt=2, le=200)]
AREA_CODE = re.compile(r"[A-Z]{2}|\d{5}|\d{11}")


class CreditLimits(Section):
    min_credit_score: Score | None = None
    """The lowest credit score within the limits."""
    max_ltv: Percent | None = None
    """The highest loan-to-value ratio within the limits, in percent."""
    max_dti: Percent | None = None
    """The highest debt-to-income ratio within the limits, in percent."""


class ConventionalLimits(CreditLimits):
    min_credit_score: Score | None = 680
    """The lowest credit score that looks eligible for a conventional loan."""
    max_ltv: Percent | None = 97
    """The highest loan-to-value ratio that does, in percent."""
    max_dti: Percent | None = 45
    """The highest debt-to-income ratio that does, in percent."""


class Tolerances(Section):
    credit_score: NonNegativeFloat = 10
    """Points by which a matched approval's score may be higher, where the denial was for credit history."""
    dti: NonNegativeFloat = 2
    """Points by which its debt-to-income ratio may be lower, where the denial was for that ratio."""
    ltv: NonNegativeFloat = 2
    """Points by which its loan-to-value ratio may be lower, where the denial was for collateral."""
    reserves: NonNegativeFloat = 0
    """How much higher its reserves may be, where the denial was for cash. Without reserves, the LTV is matched."""
    denial_probability: Annotated[float, Field(ge=0, le=1)] = 0.05
    """How much lower its probability of denial by the adjusted model may be, whatever the reason."""


class TreatmentSettings(Section):
    controls: list[str] | None = None
    """The columns held equal. By default, every underwriting factor in the data, whatever the model's features."""
    exclude_controls: list[str] = Field(default=[])
    """Columns not to hold equal, such as one that may itself carry discrimination."""
    form: Literal["flexible", "linear"] = "flexible"
    """`flexible` gives each number steps, policy cliffs and the score by LTV grid; `linear` only a straight line."""
    cliffs: dict[str, list[float]] = Field(default={})
    """By control: values at which your policy or rate sheet changes, beside the usual ones."""
    min_product_rows: PositiveInt = 500
    """Products with fewer applications are screened together."""
    material_odds: Annotated[float, Field(gt=1)] = 1.25
    """An adjusted odds ratio from this is material."""
    clear_odds: Annotated[float, Field(gt=1)] = 1.5
    """A main group is clear if the one-sided 95% bound of its adjusted odds of denial is under this."""
    material_basis_points: PositiveFloat = 5
    """An adjusted price gap from this is material."""
    material_days: PositiveFloat = 3
    """An adjusted gap in days to a decision from this is material."""
    material_peer_ratio: Annotated[float, Field(gt=0, lt=1)] = 0.8
    """A share of applications under this multiple of the peers' share is material."""
    policy: CreditLimits = Field(default_factory=CreditLimits)
    conventional: ConventionalLimits = Field(default_factory=ConventionalLimits)
    costlier_products: list[str] = Field(default=["FHA"])
    """Loan types or products that cost an eligible applicant more than a conventional loan."""
    tolerances: Tolerances = Field(default_factory=Tolerances)
    assessment_area: list[str] = Field(default=[])
    """States, metropolitan areas, counties or tracts, by code. By default, each market that the lender serves."""
    peers: list[str] = Field(default=[])
    """The LEIs of peer lenders. By default, those with half to twice the lender's volume in the market."""
    lei: str | None = None
    """For an own table: the lender's LEI, so that its public rows are not counted among its peers'."""
    extract: str | None = None
    """An origination-system extract to join to the lender's submission file by loan id."""
    legend: str = ""
    """A confidentiality legend for every page of the report and every sheet of the workbook."""

    @field_validator("assessment_area")
    @classmethod
    def _check_area(cls, codes: list[str]) -> list[str]:
        cleaned = [code.strip().upper() for code in codes]
        for code in cleaned:
            if not AREA_CODE.fullmatch(code):
                raise ValueError(
                    f"'{code}' is not a state's two letters, a metropolitan area's or county's five digits, "
                    "or a tract's eleven"
                )
        return cleaned
