"""Settings of the comparison experiments."""

from mortgage_assets.settings.section import Section


class ExperimentSettings(Section):
    pass
