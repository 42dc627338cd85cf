"""Settings of the adverse action reasons."""

from typing import Literal

from pydantic import Field

from mortgage_assets.settings.section import Section


class ReasonSettings(Section):
    reference: Literal["cutoff", "all"] = "cutoff"
    """The baseline that an applicant is compared with: the 5% of training rows that just pass the cut-off, or all."""
    wording: dict[str, str] = Field(default={})
    """Your sentence for a feature, with `{value}` for the applicant's own. `FEATURE_unknown` words a missing value,
    and `FEATURE_high` and `FEATURE_low` each side of a number."""
