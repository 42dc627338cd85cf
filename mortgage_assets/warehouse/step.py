"""How a part of the product declares what it builds. Declarations import nothing heavy, so planning is quick."""

from dataclasses import dataclass, field
from typing import Literal

from mortgage_assets.warehouse.schema import Table

Family = Literal["vintage", "year", "study"]


@dataclass(frozen=True)
class Step:
    """One function that builds, checks and publishes some tables of one partition together."""

    name: str
    """The asset's name."""
    family: Family
    build: str
    """`module:function`, called with a Stage."""
    doc: str
    tables: tuple[Table, ...] = ()
    """What it may write."""
    also: tuple[str, ...] = ()
    """Further assets that it publishes, each named after one of its tables."""
    needs: tuple[str, ...] = ()
    """Steps of the same partition that it cannot do without. If one is skipped, so is this."""
    uses: tuple[str, ...] = ()
    """Steps of the same partition that it reads if they have results."""
    after: tuple[str, ...] = ()
    """Steps that run first, although it does not depend on their results."""
    reads: tuple[str, ...] = ()
    """Steps of another family whose published partitions it reads, as far as the study's source has them."""
    reads_series: bool = False
    """It reads the home's economic series."""
    settings: tuple[str, ...] = ()
    """Dotted names of the settings that it depends on: the study's if it has one so named, else the home's."""
    gates: dict[str, str] = field(default_factory=dict)
    """Checks that block, beyond those from the schemas: name and rule."""
    warnings: dict[str, str] = field(default_factory=dict)
    """Checks that become findings: name and rule."""
    on_request: bool = False
    """Built only by `mortgage experiments`."""

    @property
    def assets(self) -> tuple[str, ...]:
        return (self.name, *self.also)
