"""Costs and adverse-action wording."""

from mortgage_assets.settings.section import Section


class CostSettings(Section):
    pass


class ReasonSettings(Section):
    pass
