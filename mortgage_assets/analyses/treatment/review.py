"""Files to read side by side: marginal denials, marginal approvals, and pairs matched on the denial's reason."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.analyses.treatment.controls import codes_of
from mortgage_assets.analyses.treatment.outcomes import Regressed
from mortgage_assets.settings.treatment import Tolerances
from mortgage_assets.sources.lending import GROUP
from mortgage_assets.studies.dataset import Attribute

MARGINAL_SHARE = 0.2
"""Of a product's denials. As many approvals are listed."""
LEAST_LISTED = 25
MOST_LISTED = 1000
MOST_MATCHED = 2000
"""Denials for which a match is sought in each product, the least expected first."""
CANDIDATES = 2000
"""Approvals, nearest in the probability of denial, among which each match is sought."""
MOST_USES = 3
"""Of one approval, so that a single odd file does not stand behind dozens of pairs."""
OVERALL = "probability of denial"
_REASONS = {
    "dti": r"debt|dti|obligation|income",
    "credit_score": r"credit (history|score|report)|fico|score|delinq|derog|^credit$",
    "reserves": r"cash|reserve|asset|funds",
    "ltv": r"collateral|ltv|value|apprais|cash|down ?payment",
}
"""What a denial reason is about: a role, and a pattern for such reasons."""
_WEAKER_IF_HIGHER = {"dti": 1, "credit_score": -1, "reserves": -1, "ltv": 1}
_LIKE_STEPS = {"dti": 5, "credit_score": 20, "ltv": 5}
"""Differences that count alike in choosing the closest match, as does 0.05 in the probability of denial."""


@dataclass(frozen=True)
class Pair:
    denied: int
    approved: int
    """Their keys in the lending records."""
    product: str
    attribute: str
    matched_on: str
    denied_probability: float
    approved_probability: float


@dataclass
class Review:
    pairs: list[Pair] = field(default_factory=list)
    marginal_denials: dict[int, float] = field(default_factory=dict)
    marginal_approvals: dict[int, float] = field(default_factory=dict)
    """The probability of denial by the adjusted model, by key."""
    denials: int = 0
    """Denials outside the control groups, for which a match was sought."""

    def add(self, product: str, regressed: Regressed, attributes: list[Attribute], tolerances: Tolerances) -> None:
        """Review one product's decisions. The probabilities leave out every protected attribute's effect."""
        if regressed.adjusted.baseline is None:
            return
        chances = pd.Series(expit(regressed.adjusted.baseline), regressed.frame.index)
        # The marginal decisions are the denials and the approvals that the model expected least.
        listed = min(MOST_LISTED, max(LEAST_LISTED, int(MARGINAL_SHARE * regressed.y.sum())))
        self.marginal_denials |= chances[regressed.y & (chances < 0.5)].nsmallest(listed).to_dict()
        is_marginal = ~regressed.y & (chances > regressed.y.mean())
        self.marginal_approvals |= chances[is_marginal].nlargest(listed).to_dict()
        matcher = _Matcher(regressed, chances.to_numpy(), tolerances)
        is_taken = np.zeros(len(chances), bool)
        # Whatever the attribute, the approved applicant is of no racial or ethnic minority.
        is_comparator = ~regressed.y
        for attribute in [attribute for attribute in attributes if attribute.role in ("race", "ethnicity")]:
            groups = regressed.frame[GROUP + attribute.name]
            is_comparator &= groups.isin([attribute.reference, *attribute.not_given]).to_numpy()
        for attribute in attributes:  # Each denial is matched once, on the first attribute that it is not control in.
            groups = regressed.frame[GROUP + attribute.name]
            is_control = (groups == attribute.reference).to_numpy()
            is_denial = regressed.y & ~is_control & ~groups.isin(attribute.not_given).to_numpy() & ~is_taken
            is_taken |= is_denial
            self.pairs += matcher.pairs(product, attribute.name, is_denial, is_control & is_comparator)
        self.denials += int(is_taken.sum())


class _Matcher:
    def __init__(self, regressed: Regressed, chances: np.ndarray, tolerances: Tolerances) -> None:
        self.frame = frame = regressed.frame
        self.chances = chances
        self.tolerances = tolerances
        columns = {role: role for role in _REASONS} | {"ltv": "ltv" if "ltv" in frame else "cltv"}
        self.values = {role: frame[column].to_numpy() for role, column in columns.items() if column in frame}
        self.like_steps: dict[str, float] = dict(_LIKE_STEPS)
        if "reserves" in frame:  # They may be in months or in dollars.
            self.like_steps["reserves"] = max(float(np.nan_to_num(frame["reserves"].std())) / 2, 1e-6)
        self.uses = np.zeros(len(frame), np.int8)
        self.markets = codes_of(frame["market"]) if "market" in frame else np.zeros(len(frame), np.int32)
        self.blocks = np.zeros(len(frame), np.int64)
        for column in [name for name in ("lender", "loan_type", "purpose", "lien") if name in frame]:
            codes = codes_of(frame[column])
            self.blocks = self.blocks * (codes.max() + 1) + codes

    def pairs(self, product: str, attribute: str, is_denial: np.ndarray, is_approval: np.ndarray) -> list[Pair]:
        denials = np.flatnonzero(is_denial)
        denials = denials[np.argsort(self.chances[denials], kind="stable")[:MOST_MATCHED]]
        approvals = np.flatnonzero(is_approval)
        # Probabilities lie between 0 and 1, so this sorts by lender and product, and then by probability.
        places = 2.0 * self.blocks[approvals] + self.chances[approvals]
        order = np.argsort(places, kind="stable")
        approvals = approvals[order]
        places = places[order]
        reasons = self.frame.get("denial_reason", pd.Series("", self.frame.index)).iloc[denials]
        pairs = []
        for denial, reason in zip(denials.tolist(), reasons, strict=True):
            block = 2.0 * self.blocks[denial]
            chance = self.chances[denial]
            lowest = max(0.0, chance - self.tolerances.denial_probability)
            first, middle, last = np.searchsorted(places, [block + lowest, block + chance, block + 1.5])
            candidates = approvals[max(first, middle - CANDIDATES // 2) : min(last, middle + CANDIDATES // 2)]
            about = self._about(str(reason), denial)
            if (match := self._closest(denial, candidates, about)) is not None:
                self.uses[match] += 1
                keys = (int(self.frame.index[denial]), int(self.frame.index[match]))
                pairs.append(Pair(*keys, product, attribute, about, float(chance), float(self.chances[match])))
        return pairs

    def _about(self, reason: str, denial: int) -> str:
        for role, values in self.values.items():
            if re.search(_REASONS[role], reason.lower()) and np.isfinite(values[denial]):
                return role
        return OVERALL

    def _closest(self, denial: int, candidates: np.ndarray, about: str) -> int | None:
        """The most alike of the approvals that are no stronger in what the denial was about."""
        candidates = candidates[self.uses[candidates] < MOST_USES]
        if about != OVERALL:
            values = self.values[about]
            weakness = _WEAKER_IF_HIGHER[about] * (values[candidates] - values[denial])
            candidates = candidates[weakness >= -getattr(self.tolerances, about)]
        if not len(candidates):
            return None
        distances = np.abs(self.chances[candidates] - self.chances[denial]) / 0.05
        distances += self.markets[candidates] != self.markets[denial]
        for role, values in self.values.items():
            steps = np.abs(values[candidates] - values[denial]) / self.like_steps[role]
            distances += np.where(np.isnan(steps), 1, steps)
        return int(candidates[distances.argmin()])
