"""Find columns that give the outcome away, by their values or only by being empty."""

import numpy as np
import pandas as pd

from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.warehouse.stage import Stage

LEAK_AUC, SUSPECT_AUC, SUSPECT_MISSING_AUC = 0.95, 0.87, 0.75
MAX_ROWS = 200_000


def _auc(codes: np.ndarray, y: np.ndarray) -> float:
    """Of ordered integer codes."""
    bad, good = (np.bincount(codes[y == outcome], minlength=codes.max() + 1) for outcome in (True, False))
    return float(bad @ (good.cumsum() - good / 2) / (bad.sum() * good.sum()))


def telling_power(column: pd.Series, y: np.ndarray) -> tuple[float, float, float]:
    """The AUC of a column's values, that of its emptiness, and the share of bad rows that it singles out for sure."""
    is_missing = column.isna().to_numpy()
    codes = pd.factorize(column, sort=True)[0] + 1
    ranked = max(_auc(codes, y), 1 - _auc(codes, y)) if column.dtype != "category" else 0.5
    if column.dtype != "category" and codes.max() > 50:
        edges = np.unique(np.quantile(codes[~is_missing], np.linspace(0, 1, 41)))
        codes = np.where(is_missing, 0, 1 + np.searchsorted(edges, codes))
    # Each half is ranked by the other half's bad rates, so that a column of many values cannot learn its own rows.
    half, rates = np.random.default_rng(0).random(len(y)) < 0.5, np.zeros(len(y))
    for part in (half, ~half):
        bad, rows = (np.bincount(codes[~part], weights, codes.max() + 1) for weights in (y[~part], None))
        rates[part] = ((bad + y.mean()) / (rows + 1))[codes[part]]
    bad, rows = np.bincount(codes, y), np.bincount(codes)
    certain = bad[(rows >= 20) & (bad >= 0.99 * rows)].sum() / y.sum()
    empty = _auc(is_missing.astype(int), y)
    return max(ranked, _auc(pd.factorize(rates, sort=True)[0], y)), max(empty, 1 - empty), float(certain)


def screen(stage: Stage, data: Dataset) -> None:
    """Exclude an own table's leaking columns from the study, and raise a finding for each suspect."""
    study, train = data.study, data.split("train").at_most(MAX_ROWS, stage.seed)
    kept_by_choice = {name.casefold() for name in stage.study.include}
    for feature in [feature for feature in study.features if feature.learn_missing]:
        name = feature.name
        values, empty, certain = telling_power(train.X[name], train.y)
        what = "being empty" if empty >= min(values, LEAK_AUC) - 0.01 else "its values"
        power = f"reaches a training AUC of {max(values, empty):.3f} by {what} alone"
        advice = "Check that it is known at application."
        if max(values, empty) >= LEAK_AUC and study.source == "table" and name.casefold() not in kept_by_choice:
            study.features.remove(feature)
            study.excluded[name] = f"it gives away the outcome: it {power}"
        elif max(values, empty) >= LEAK_AUC:
            stage.finding("high", "suspected_leak", f"{name} {power}, yet is a feature. {advice}")
        elif certain >= 0.15 and train.y.mean() < 0.8:
            message = (
                f"Some values of {name} mean a bad outcome almost without fail, and cover {certain:.0%} of bad rows."
            )
            stage.finding("high", "suspected_leak", f"{message} {advice}")
        elif values >= SUSPECT_AUC:
            stage.finding("medium", "suspected_leak", f"{name} {power}. {advice}")
        elif empty >= SUSPECT_MISSING_AUC:
            stage.finding(
                "medium", "suspected_leak", f"Whether {name} is empty reaches an AUC of {empty:.3f}. {advice}"
            )
