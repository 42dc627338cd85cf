"""One text file, wherever it is packed, and what was learned about it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Member:
    path: str
    layers: list[Any]
    """The archives' layers, outermost first."""
    kind: str = ""
    """What it holds: one of a family's `file_kinds`."""
    layout: str = ""
    delimiter: str = "|"
    decimal: str = "."
    columns: list[str] = field(default_factory=list)
    """A name for every field of a line."""
    skip_lines: int = 0
    """Lines above the first row: titles and the header."""
    content: str = ""
    """CRC-32 and size of the unpacked text."""
    size: int = 0
    modified: float = 0
    rows: dict[str, int] = field(default_factory=dict)
    """Rows by period, such as 2019 or 2019Q1."""
    is_surveyed: bool = True
    """False if `rows` counts only the top of the file."""
    is_simulated: bool = False
    trouble: str = ""
    """Why it cannot be read any more."""
    key: str = ""
    """The one partition that it feeds, where that is not the years of its periods."""

    @property
    def name(self) -> str:
        return " > ".join([Path(self.path).name, *(layer[0] for layer in self.layers if layer[0])])

    @property
    def keys(self) -> list[str]:
        """The partitions that it has rows for."""
        if self.key:
            return [self.key]
        return sorted({period[:4] for period in self.rows})
