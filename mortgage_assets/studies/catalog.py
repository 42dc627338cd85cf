"""Which of an agency's fields are features by default, which on request, and which never."""

from dataclasses import dataclass

from mortgage_assets.studies.features import Feature

YES_NO = {"true": "yes", "false": "no"}
"""`Feature.names` for a flag."""


@dataclass(frozen=True)
class Catalog:
    """What a source offers as `features`."""

    default: list[Feature]
    optional: list[Feature]
    """Left out until the settings add them. Each one's role says why."""
    forbidden: dict[str, str]
    """Fields that can never be features, and why."""
    is_decision: bool = False
    """The source's outcome is a lender's decision rather than loan performance."""
