"""What the step `examiner_screens` keeps for the report."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["concern", "no concern found", "evidence missing", "not run", "listed"]


@dataclass(frozen=True)
class Outcome:
    """One analysis."""

    analysis: str
    status: Status
    sentence: str
    first_sentence: str = ""
    """The gist, where there is more than one sentence."""

    @property
    def gist(self) -> str:
        return self.first_sentence or self.sentence


@dataclass(frozen=True)
class Examined:
    applies: bool
    """The lender's own decisions or prices are in the data."""
    subject: str
    outcomes: list[Outcome]
    controls: list[str]
    decided: int
    proxied: int
    tests: int
    is_public: bool
    notes: list[str]
    workbook: str = ""
    """Where the loan-level lists are, from the home."""
