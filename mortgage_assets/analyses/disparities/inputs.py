"""What the model under review is allowed to see: protected attributes, age, and strong proxies."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from mortgage_assets.analyses.conclusions.result import Raised
from mortgage_assets.analyses.disparities import findings
from mortgage_assets.analyses.disparities.wording import say_attribute
from mortgage_assets.analyses.performance.review import Review
from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.report.elements import capital
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.studies.dataset import Dataset, Study

ELDERLY_AGE = 62
"""Regulation B, 12 CFR 1002.2(o). Under 1002.6(b)(2) age may be scored only if the elderly get no negative value."""
OLDEST_AGE = 125
SWEPT_ROWS = 100
ROUNDING = 1e-6

Margin = Callable[[pd.DataFrame], np.ndarray]


def _ages(column: pd.Series) -> tuple[pd.Series, np.ndarray] | None:
    """The values to try, and which can be of someone 62 or over. None if the column does not read as ages."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if column.max() > OLDEST_AGE or column.max() <= 18:
            return None
        values = np.unique([*column[column > 0].round(), ELDERLY_AGE])
        return pd.Series(values), values >= ELDERLY_AGE
    is_elderly = {}
    for band in column.dropna().unique():
        if ages := [int(digits) for digits in re.findall(r"\d+", band)]:
            is_upper_limit = re.search(r"(?i)<|under|below|less", band)
            is_open_ended = re.search(r"(?i)[>+]|over|older|above|plus", band)
            is_elderly[band] = bool(is_open_ended) or max(ages) - bool(is_upper_limit) >= ELDERLY_AGE
    if not any(is_elderly.values()):
        return None
    return pd.Series(list(is_elderly), dtype=column.dtype), np.array(list(is_elderly.values()))


def penalizes_elderly(margin: Margin, X: pd.DataFrame, feature: str) -> bool | None:
    """Whether some applicant would be riskier at 62 or over than at the most favored younger age.

    None if the feature's values cannot be read as ages, so that it cannot be verified.
    """
    if not (ages := _ages(X[feature])):
        return None
    values, is_elderly = ages
    rows = X.iloc[:: max(1, len(X) // SWEPT_ROWS)]
    swept = rows.iloc[np.repeat(np.arange(len(rows)), len(values))].reset_index(drop=True)
    swept[feature] = values.iloc[np.tile(np.arange(len(values)), len(rows))].reset_index(drop=True)
    margins = margin(swept).reshape(len(rows), len(values))
    best_younger = margins[:, ~is_elderly].min(axis=1, initial=np.inf)
    return bool((margins[:, is_elderly].max(axis=1) > best_younger + ROUNDING).any())


def on_protected_features(data: Dataset, review: Review, margin: Margin) -> list[Raised]:
    found = []
    for feature, role in data.study.protected_features.items():
        if feature not in review.features:
            continue
        is_penalized = penalizes_elderly(margin, data.X, feature) if role == "age" else None
        kinds = {None: findings.USES_PROTECTED, True: findings.PENALIZES_AGE, False: findings.SCORES_AGE}
        found.append(Raised(kinds[is_penalized], {"Model": capital(review.title), "feature": feature}))
    return found


def on_proxies(proxies: pd.DataFrame, study: Study, review: Review, justifications: dict[str, str]) -> list[Raised]:
    """A strong proxy needs a written reason. A standard underwriting factor is not a proxy, whatever it follows."""
    known = [*(feature.name for feature in study.features), *study.excluded]
    for name in justifications:
        if column_key(name) not in map(column_key, known):
            raise UsageError(f"fairness.justifications names '{name}', which is not a feature. {nearest(name, known)}")
    reasons = {column_key(name): reason for name, reason in justifications.items()}
    is_used = proxies["feature"].isin(set(review.features) - set(study.protected_features))
    found = []
    for feature, rows in proxies[proxies["is_strong"] & ~proxies["is_standard_factor"] & is_used].groupby("feature"):
        attributes = [f"{say_attribute(row['attribute'])} ({row['effect']:.2f})" for row in rows.to_dict("records")]
        values: dict[str, object] = {"Model": capital(review.title), "feature": feature}
        values |= {"attributes": ", ".join(attributes), "reason": reasons.get(column_key(str(feature)))}
        found.append(Raised(findings.JUSTIFIED_PROXY if values["reason"] else findings.UNJUSTIFIED_PROXY, values))
    return found
