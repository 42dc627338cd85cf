"""What the user says about one column of an own table."""

from typing import Literal

from pydantic import Field, model_validator

from mortgage_assets.errors import nearest
from mortgage_assets.settings.section import Section
from mortgage_assets.studies.roles import ROLES

UNRECOGNIZED = "unrecognized"


class ColumnSettings(Section):
    role: str | None = None
    """The column's role, such as `credit_score`, in place of the one recognized; `unrecognized` for none."""
    use: Literal["feature", "protected", "personal", "exclude"] | None = None
    """Its use in place of the role's. `feature` also says that it is known at application."""
    kind: Literal["number", "category"] | None = None
    """Whether its values are quantities or codes."""
    label: str | None = None
    """Its name in reports and adverse action reasons."""
    unit: Literal["", "usd", "pct", "months", "share"] | None = None
    """`pct` if 80 means 80%, and `share` if 0.8 does."""
    low: float | None = None
    """The least possible value."""
    high: float | None = None
    """The greatest possible value."""
    unknown_codes: list[float] | None = None
    """Values that mean unknown, in place of the role's."""
    special: list[float] | None = None
    """Values that are codes with a bin of their own, in place of those found. An empty list says there are none."""
    direction: Literal[-1, 0, 1] | None = None
    """1 if risk must rise with the value, -1 if it must fall, 0 if it is free."""
    reason_group: str | None = None
    """Columns in one group share an adverse action reason."""
    codes: dict[str, str] = Field(default={})
    """What each code stands for, such as `{ 1 = "Male", 2 = "Female" }`."""

    @model_validator(mode="after")
    def _check(self) -> "ColumnSettings":
        if self.role not in (None, UNRECOGNIZED, *ROLES):
            raise ValueError(f"'{self.role}' is not a column role. {nearest(str(self.role), ROLES)}")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("'low' must be less than 'high'")
        return self
