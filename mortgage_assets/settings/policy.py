"""Costs and the credit policy."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, model_validator

from mortgage_assets.settings.section import Section

Share = Annotated[float, Field(gt=0, le=1)]


class CostSettings(Section):
    lgd: Share | None = None
    """Loss per dollar lent to a bad loan, cures included. Agency loans: as observed, else 0.15. Own table: 0.20."""
    margin: Share | None = None
    """Margin per dollar lent to a good loan, over the horizon. Agency loans: 0.0025 a year. Own table: 0.035."""
    ead_usd: PositiveFloat | None = None
    """One exposure for every loan. By default each loan's own amount, else 300,000."""


class KnockOutSettings(Section):
    column: str
    """The column that the rule tests."""
    above: float | None = None
    """Decline a value above this."""
    below: float | None = None
    """Decline a value below this."""
    values: list[str | bool | float] = Field(default=[])
    """Decline any of these values."""
    if_missing: Literal["refer", "decline", "pass"] = "refer"
    """What becomes of an application without a value, which the rule cannot test."""
    reason: str | None = None
    """The adverse action reason, with `{value}` for the applicant's own. By default it states the limit."""

    @model_validator(mode="after")
    def _test_something(self) -> "KnockOutSettings":
        if self.above is None and self.below is None and not self.values:
            raise ValueError(f"the knock-out rule on '{self.column}' needs 'above', 'below' or 'values'")
        if self.above is not None and self.below is not None and self.below > self.above:
            raise ValueError(f"the knock-out rule on '{self.column}' would decline every value")
        return self


class PolicySettings(Section):
    min_score: float | None = None
    """Decline a score under this many points. Give one of this, `max_pd` and `approval_rate`, or costs decide."""
    max_pd: Share | None = None
    """Decline a probability of default (PD) of this or more."""
    approval_rate: Share | None = None
    """Approve this share of the latest training rows, after the knock-out rules and without referral."""
    refer_below_score: float | None = None
    """Refer to an underwriter a score that passes the cut-off but is under this."""
    refer_from_pd: Share | None = None
    """Refer to an underwriter a PD that passes the cut-off but is this or more."""
    referral_rate: Share | None = None
    """Refer this share of the latest training rows: the riskiest of those that are not declined."""
    knock_outs: list[KnockOutSettings] = Field(default=[])
    """Rules that decline whatever the score, each a `[[studies.NAME.policy.knock_outs]]` table."""
    grades: dict[str, Share] = Field(default={})
    """A rating scale: each grade with the highest PD that it holds. The worst grade ends at 1."""

    @model_validator(mode="after")
    def _be_one_policy(self) -> "PolicySettings":
        for names in (
            ("min_score", "max_pd", "approval_rate"),
            ("refer_below_score", "refer_from_pd", "referral_rate"),
        ):
            given = [name for name in names if getattr(self, name) is not None]
            if len(given) > 1:
                raise ValueError(f"give only one of {' and '.join(given)}")
        if self.approval_rate and (self.refer_below_score is not None or self.refer_from_pd):
            raise ValueError("with approval_rate, give the referral band as referral_rate")
        if (self.approval_rate or 0) + (self.referral_rate or 0) > 1:
            raise ValueError("approval_rate and referral_rate add up to more than 1")
        if self.min_score and self.refer_below_score and self.refer_below_score <= self.min_score:
            raise ValueError("refer_below_score must be above min_score")
        if self.max_pd and self.refer_from_pd and self.refer_from_pd >= self.max_pd:
            raise ValueError("refer_from_pd must be below max_pd")
        limits = list(self.grades.values())
        if limits and (max(limits) != 1 or len(set(limits)) < len(limits)):
            raise ValueError("each grade needs a highest PD of its own, and the worst grade's must be 1")
        return self
