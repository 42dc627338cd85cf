"""Where a portfolio or a scenario lies outside what the model has seen."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from mortgage_assets.analyses.loss import terms
from mortgage_assets.analyses.loss.model import LossModel
from mortgage_assets.analyses.loss.outlook import Outlook
from mortgage_assets.analyses.loss.states import STRESS_MONTHS

NOTABLE_SHARE = 0.05
"""A warning needs this share of the balance. The ranges themselves leave out 0.4% of the histories."""


@dataclass(frozen=True)
class Outside:
    factor: str
    scenario: str
    """Empty for the loans as they are at the as-of month."""
    low: float
    high: float
    share: float
    """Of the balance, that beyond `low` or `high`."""

    def __str__(self) -> str:
        bounds = f"{self.low:,g} to {self.high:,g}"
        return f"{self.factor} for {self.share:.0%} of the balance (the histories, rounded outward: {bounds})"


class Experience:
    """Adds up, batch by batch, the balance that lies outside the range of each driver in the histories."""

    def __init__(self, model: LossModel, outlooks: dict[str, Outlook]) -> None:
        self._ranges = model.ranges
        self._outlooks = outlooks
        self._balance = 0.0
        self._outside: dict[tuple[str, str], float] = defaultdict(float)

    def add(self, loans: pd.DataFrame) -> None:
        balance = loans["balance_usd"]
        self._balance += balance.sum()
        for name, (low, high) in self._ranges.items():
            self._outside[name, ""] += balance[(loans[name] < low) | (loans[name] > high)].sum()
        area = loans["area"].to_numpy()
        for scenario, outlook in self._outlooks.items():
            peaks = {
                terms.CURRENT_LTV: loans["current_ltv_pct"] / outlook.prices[:, : STRESS_MONTHS + 1].min(axis=1)[area],
                terms.UNEMPLOYMENT: outlook.unemployment[:, : STRESS_MONTHS + 1].max(axis=1)[area],
            }
            for term, peak in peaks.items():
                self._outside[term.name, scenario] += balance[peak > self._ranges[term.name][1]].sum()

    def outside(self) -> list[Outside]:
        return [
            Outside(terms.TERMS[name].label, scenario, *self._ranges[name], float(balance / self._balance))
            for (name, scenario), balance in self._outside.items()
        ]

    def fault_of_loans(self) -> str:
        found = [str(row) for row in self.outside() if not row.scenario and row.share > NOTABLE_SHARE]
        return f"The portfolio lies outside what the model has seen. {'; '.join(found)}." if found else ""

    def fault_of_scenarios(self) -> str:
        found = [f"{row.scenario}: {row}" for row in self.outside() if row.scenario and row.share > NOTABLE_SHARE]
        if not found:
            return ""
        return (
            f"A scenario goes beyond what the model has seen, so its loss is an extrapolation and may be far too low. "
            f"{'; '.join(found)}. Add vintages that went through such a downturn."
        )
