"""What the step `alternatives` keeps."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Searched:
    summary: str
    """The outcome in words."""
    groups: list[str] = field(default_factory=list)
    """The groups with a disparity, whose lowest AIR was to be raised. Empty if there was no search."""
    is_illustrative: bool = False
    """Every figure is at the stricter illustrative cut-off."""
    test_rows: int = 0
