"""Find columns that give the outcome away, by their values or only by being empty."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies import findings
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.finding import Finding
from mortgage_assets.warehouse.stage import Stage

LEAK_AUC = 0.95
"""No single thing that is known at application ranks outcomes this well."""
SUSPECT_AUC = 0.87
"""More than whole mortgage models usually reach."""
SUSPECT_BLANKS_AUC = 0.75
SUSPECT_CERTAIN_SHARE = 0.15
SUSPECT_CERTAIN_SHARE_OF_FLAG = 0.02
"""Nothing on an application makes a default certain, so an unrecognized flag that does is suspect however rare."""
MAX_FLAG_VALUES = 5
MIN_CERTAIN_ROWS, CERTAIN_RATE = 20, 0.99
"""A value means a bad outcome for certain if it has this many rows and this bad rate."""
MIN_ROWS_OF_EACH_OUTCOME = 20
MAX_ROWS = 100_000
BINS = 40


@dataclass(frozen=True)
class Power:
    """How well one column tells bad rows from good."""

    of_values: float
    """The AUC of its values, in the best order."""
    of_blanks: float
    """The AUC of whether it is empty."""
    certain_share: float
    """The share of bad rows that have a value which almost no good row has."""
    is_flag: bool
    """It has only a few values."""


def telling_power(column: pd.Series, y: NDArray[np.bool_]) -> Power:
    is_missing = column.isna().to_numpy()
    codes = pd.factorize(column, sort=True)[0] + 1
    is_flag = bool(codes.max() <= MAX_FLAG_VALUES)
    is_number = column.dtype != "category"
    in_order = auc(y, codes) if is_number else 0.5
    if is_number and codes.max() > BINS:
        edges = np.unique(np.quantile(codes[~is_missing], np.linspace(0, 1, BINS + 1)))
        codes = np.where(is_missing, 0, 1 + np.searchsorted(edges, codes))
    # Each half is ranked by the other half's bad rates, so that a column of many values cannot learn its own rows.
    half = np.random.default_rng(0).random(len(y)) < 0.5
    rates = np.zeros(len(y))
    for part in (half, ~half):
        bad = np.bincount(codes[~part], y[~part], codes.max() + 1)
        rows = np.bincount(codes[~part], minlength=codes.max() + 1)
        rates[part] = ((bad + y.mean()) / (rows + 1))[codes[part]]
    bad, rows = np.bincount(codes, y), np.bincount(codes)
    certain = bad[(rows >= MIN_CERTAIN_ROWS) & (bad >= CERTAIN_RATE * rows)].sum() / y.sum()
    of_blanks = 0.5 + abs(is_missing[y].mean() - is_missing[~y].mean()) / 2
    return Power(max(in_order, 1 - in_order, auc(y, rates)), float(of_blanks), float(certain), is_flag)


def screen(stage: Stage, draft: Draft, data: Dataset, fitted_on: Dataset) -> None:
    """Exclude unrecognized columns that give the outcome away, and ask about those that might.

    Args:
        stage: Takes the findings, unless the study fits no model.
        draft: Says which features the user has vouched for.
        data: Its study loses the excluded features.
        fitted_on: The rows to look at, which are never those of a model's test.
    """
    study, rows = data.study, fitted_on.at_most(MAX_ROWS, stage.seed)
    y = rows.y
    included = {name.casefold() for name in stage.study.include}
    for feature in list(study.features):
        if not feature.learn_missing or feature.name in draft.confirmed:
            continue
        power = telling_power(rows.X[feature.name], y)
        kind, evidence = judge(feature, power, study.is_decision, y.mean())
        if kind == findings.LEAK and not feature.role and feature.name.casefold() not in included:
            kind = findings.EXCLUDED_LEAK
            study.features.remove(feature)
            study.excluded[feature.name] = f"it gives away the outcome: it {evidence}"
        if kind and not study.unfit:
            stage.find(kind, name=feature.name, evidence=evidence, study=study.name)


def leaks_among(columns: pd.DataFrame, is_bad: pd.Series) -> list[str]:
    """The columns that give the outcome away. Controlling for one would hide any gap between groups."""
    rows = is_bad.dropna().sample(min(MAX_ROWS, is_bad.count()), random_state=0)
    y = rows.to_numpy(bool)
    if y.all() or not y.any():
        return []
    powers = {str(name): telling_power(column[rows.index], y) for name, column in columns.items()}
    return [name for name, power in powers.items() if max(power.of_values, power.of_blanks) >= LEAK_AUC]


def judge(feature: Feature, power: Power, is_decision: bool, bad_rate: float) -> tuple[Finding | None, str]:
    """What to say about a feature with this power, if anything, and the evidence in words."""
    by_blanks = f"reaches a training AUC of {power.of_blanks:.3f} by being empty alone"
    by_values = f"reaches a training AUC of {power.of_values:.3f} by its values alone"
    if power.of_blanks >= LEAK_AUC:
        return findings.LEAK, by_blanks
    # An underwriting factor that settles a lender's decisions is the lender's policy.
    is_policy = is_decision and feature.is_standard_factor
    if not is_policy:
        if power.of_values >= LEAK_AUC:
            return findings.LEAK, by_values
        is_unknown_flag = power.is_flag and not feature.role and not is_decision
        least = SUSPECT_CERTAIN_SHARE_OF_FLAG if is_unknown_flag else SUSPECT_CERTAIN_SHARE
        if power.certain_share >= least and bad_rate < 0.8:
            share = f"{power.certain_share:.0%} of bad rows"
            return findings.POSSIBLE_LEAK, f"has values that mean a bad outcome almost without fail, and cover {share}"
        if power.of_values >= SUSPECT_AUC and feature.role != "credit_score":
            return findings.POSSIBLE_LEAK, by_values
    if power.of_blanks >= SUSPECT_BLANKS_AUC:
        return findings.TELLING_BLANKS if feature.role else findings.POSSIBLE_LEAK, by_blanks
    return None, ""
