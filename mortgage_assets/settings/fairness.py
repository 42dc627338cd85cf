"""Settings of the fair-lending audit."""

from mortgage_assets.settings.section import Section


class FairnessSettings(Section):
    pass
