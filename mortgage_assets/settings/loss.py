"""Settings of the loss projection."""

from mortgage_assets.settings.section import Section


class LossSettings(Section):
    pass
