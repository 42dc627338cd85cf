"""Settings of the monitoring of a fixed version. A version keeps those that it was first built with."""

from typing import Annotated

from pydantic import Field

from mortgage_assets.settings.section import Section

Share = Annotated[float, Field(gt=0, lt=1)]


class MonitoringSettings(Section):
    auc_drop: Share = 0.03
    """How far the AUC may fall below the version's test AUC."""
    ks_drop: Share = 0.05
    """How far the KS statistic may fall below the version's test KS."""
    rate_shift: Share = 0.05
    """How far the approval rate or the referral rate may move from that of the training rows."""
    reason_shift: Share = 0.10
    """How far a principal reason's share of the declines may move from that of the training rows."""
    maturity_months: Annotated[int, Field(ge=1, le=360)] | None = None
    """The age from which a loan's outcome counts. By default the study's window, if it has one."""
