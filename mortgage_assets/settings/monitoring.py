"""Settings of the monitoring of a fixed version."""

from mortgage_assets.settings.section import Section


class MonitoringSettings(Section):
    pass
