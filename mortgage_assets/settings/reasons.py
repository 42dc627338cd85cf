"""Settings of the adverse action reasons."""

from typing import Literal

from pydantic import Field

from mortgage_assets.settings.section import Section


class ReasonSettings(Section):
    reference: Literal["cutoff", "all"] = "cutoff"
    """Whom an applicant is compared with: the 5% of training rows just above the cut-off, or all of them."""
    wording: dict[str, str] = Field(default={})
    """Your sentence for a feature, with `{value}` for the applicant's own. `FEATURE_unknown` words a missing value."""
