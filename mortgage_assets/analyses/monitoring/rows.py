"""Scored rows as monitoring keeps them: what the version decided and each input's bin, but no input's value."""

import numpy as np
import pandas as pd

from mortgage_assets.scoring.decider import NO_REASON, Decider, Decisions
from mortgage_assets.scoring.fields import decode_column
from mortgage_assets.stats.rates import effective_size

GROUP = "group:"
"""Stands before an attribute's name among the columns."""


def describe(decider: Decider, found: Decisions) -> pd.DataFrame:
    """`probability`, `decision`, the principal `reason`'s code, and `bin:FEATURE` for each feature that is used."""
    codes = [wording.code for wording in decider.rules.wordings] + [rule.code for rule in decider.rules.knock_outs]
    codes.append(decider.say(decider.subjects[-1], np.nan)[1])
    principal = found.reasons[:, 0]
    columns = {
        "probability": found.probability,
        "decision": found.decision,
        "reason": pd.Series(np.array(codes)[principal]).mask(principal == NO_REASON),
    }
    for place, known in enumerate(decider.model.profiles):
        if known.name in decider.model.used_features:
            values = decode_column(decider.fields[place], found.checked.matrix[:, place])
            columns[f"bin:{known.name}"] = known.bins.locate(values)
    return pd.DataFrame(columns)


def decide(decider: Decider, matrix: np.ndarray, with_reasons: bool = True) -> pd.DataFrame:
    return describe(decider, decider.decide(matrix, with_reasons))


def effective_totals(keys: pd.Series, rows: pd.DataFrame) -> pd.Series:
    """The rows under each key. Where weights differ, the weighted shares of the effective sample size."""
    weights = rows["weight"]
    scale = effective_size(weights.to_numpy()) / weights.sum() if len(rows) else 1.0
    return weights.groupby(keys, observed=True).sum() * scale
