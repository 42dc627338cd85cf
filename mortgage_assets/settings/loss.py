"""Settings of the loss projection."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from mortgage_assets.settings.section import Section

PORTFOLIO_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,69}")
WEIGHT_TOLERANCE = 0.011
"""Thirds written as 0.33 still add up."""


class PortfolioSettings(Section):
    tape: str | None = None
    """Your own table of open loans. Without it, the portfolio is the agency loans that are open at `as_of`."""
    as_of: str | None = None
    """The month, as YYYY-MM, from whose end losses are projected. By default, the scenarios' start."""
    scenarios: list[str] = Field(default=[])
    """Scenario files. By default, the home's latest scenarios."""
    default_scenarios: list[str] | None = None
    """The files that were the home's latest when `mortgage loss` recorded the portfolio, which it keeps."""
    weights: dict[str, Annotated[float, Field(ge=0)]] = Field(default={})
    """Each scenario's probability, by its name or a part of it. They add up to 1, or to 100."""
    backtest_from: str | None = None
    """The back-test's month, as YYYY-MM. By default, the month by which half of the known defaults had happened."""
    columns: dict[str, str] = Field(default={})
    """The role of each column of the tape that its name does not tell, such as `UPB = "current_balance"`."""
    sheet: str | None = None
    """The tape's Excel sheet, if several could be meant."""
    decimal: Literal[".", ","] | None = None
    """The tape's decimal mark, if the file cannot tell."""
    day_first: bool | None = None
    """Whether 01/02/2024 in the tape is in February, if the file cannot tell."""

    @field_validator("as_of", "backtest_from")
    @classmethod
    def _is_month(cls, month: str | None) -> str | None:
        if month is not None and not re.fullmatch(r"(19[7-9]\d|20\d\d)-(0[1-9]|1[0-2])", month):
            raise ValueError(f"'{month}' is not a month such as 2023-12")
        return month

    @field_validator("weights")
    @classmethod
    def _add_up(cls, weights: dict[str, float]) -> dict[str, float]:
        total = sum(weights.values())
        if weights and min(abs(total - 1), abs(total / 100 - 1)) > WEIGHT_TOLERANCE:
            raise ValueError(f"the weights add up to {total:g}, not to 1 or 100")
        return weights


class LossSettings(Section):
    sample_months: Annotated[int, Field(ge=5_000)] = 200_000
    """Loan-months that stay current kept for fitting. Each other kind of move keeps up to a quarter as many."""
    reversion_months: Annotated[int, Field(ge=1, le=360)] = 24
    """After a scenario ends, unemployment and the mortgage rate go to their long-run levels over this many months."""
    long_run_house_price_growth_pct: Annotated[float, Field(ge=-10, le=15)] | None = None
    """Yearly growth after a scenario ends. By default, the nation's over the 20 years to the as-of month."""
    long_run_unemployment_pct: Annotated[float, Field(ge=1, le=30)] | None = None
    """The nation's long-run rate. By default, its average over those 20 years. States keep their average gap to it."""
    long_run_mortgage_rate_pct: Annotated[float, Field(ge=1, le=20)] | None = None
    """The long-run mortgage rate. By default, its average over those 20 years."""
    backtest_months: Annotated[int, Field(ge=6, le=360)] = 60
    """The back-test's length, where the data runs that far."""
    what_if_scenarios: list[str] = Field(default=[])
    """Your own scenario files that came by `--scenario`. They serve only the portfolios that name them."""
    portfolios: dict[str, PortfolioSettings] = Field(default={})

    @field_validator("portfolios")
    @classmethod
    def _have_plain_names(cls, portfolios: dict[str, PortfolioSettings]) -> dict[str, PortfolioSettings]:
        for name in portfolios:
            if not PORTFOLIO_NAME.fullmatch(name):
                raise ValueError(f"'{name}' cannot name a portfolio: use up to 70 letters, digits, - and _")
        if len({name.lower() for name in portfolios}) < len(portfolios):
            raise ValueError("two portfolio names differ only in letter case")
        return portfolios
