"""The fitted loss model: an equation for each monthly move, and one for severity."""

from dataclasses import dataclass, field

import numpy as np

from mortgage_assets.analyses.loss.terms import Term


@dataclass(frozen=True)
class Equation:
    intercept: float
    slopes: dict[str, list[float]] = field(default_factory=dict)
    """By the name of a term, the coefficient of each of its columns."""
    events: int = 0
    """The sampled moves, or sales, that it was fitted on."""

    def coefficients(self, term: Term) -> np.ndarray:
        """Zeros if it does not have the term."""
        return np.array(self.slopes.get(term.name, np.zeros(term.width)))

    def effect(self, term: Term, values: np.ndarray) -> np.ndarray:
        """What a term adds at these values: log-odds for a move, and a share of the balance for severity."""
        return term.columns(values) @ self.coefficients(term)


@dataclass(frozen=True)
class LossModel:
    moves: list[list[Equation | None]]
    """By open state and move, the log-odds of the move given no earlier one; None if it never happens."""
    destinations: list[list[float]]
    """By open state, where the loans that worsen go, and where those that improve go. Each part adds up to 1."""
    severity: Equation
    usual: dict[str, float] = field(default_factory=dict)
    """Each driver's average in the histories, which stands in for an unknown value."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For each driver, the span in which the histories have enough loans to teach its effect."""
    first_month: int = 0
    last_month: int = 0
    loan_months: int = 0
    """The months that the sample stands for."""
    mean_severity: float = 0
    resolved_severity: float = 0
    """The same without the allowance for unresolved defaults."""
