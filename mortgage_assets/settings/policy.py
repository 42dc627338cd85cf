"""Costs and the credit policy."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from mortgage_assets.settings.section import Section

Share = Annotated[float, Field(gt=0, le=1)]


class CostSettings(Section):
    lgd: Share | None = None
    """Loss per dollar lent to a bad loan, cures included. Freddie Mac: as observed, else 0.15. Own table: 0.45."""
    margin: Share | None = None
    """Margin per dollar lent to a good loan, over the horizon. Freddie Mac: 0.0025 a year. Own table: 0.08."""
    ead_usd: PositiveFloat | None = None
    """One exposure for every loan. By default each loan's own amount, else 10,000."""


class PolicySettings(Section):
    pass
