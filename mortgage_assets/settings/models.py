"""Settings of the scorecard and its challengers."""

from mortgage_assets.settings.section import Section


class ScorecardSettings(Section):
    pass


class BoostingSettings(Section):
    pass
