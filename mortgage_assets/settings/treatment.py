"""Settings of the adjusted gaps and the examination."""

from mortgage_assets.settings.section import Section


class TreatmentSettings(Section):
    pass
