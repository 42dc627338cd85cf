"""What an analysis declares: its steps, and the sections that it adds to a study's report."""

from dataclasses import dataclass

from mortgage_assets.registry import Registry
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import Step


@dataclass(frozen=True)
class Section:
    title: str
    write: str
    """`module:function` that takes Results and yields the section's blocks; none if it does not apply."""
    position: int
    """Sections appear in the order of this number."""
    leads: str = ""
    """The kind of study whose report it opens."""


@dataclass(frozen=True)
class Analysis:
    name: str
    steps: tuple[Step, ...] = ()
    sections: tuple[Section, ...] = ()
    views: tuple[Table, ...] = ()
    """Tables that no step writes: queries, and what commands store."""


ANALYSES: Registry[Analysis] = Registry("mortgage_assets.analyses", "ANALYSES")
