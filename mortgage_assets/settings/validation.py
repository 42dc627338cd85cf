"""Tolerances for validation and the verdict."""

from mortgage_assets.settings.section import Section


class ValidationSettings(Section):
    pass
