"""Adverse-action reasons: only what really raised this applicant's risk, in a true sentence with their own value."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.models.boosting.shapley import shapley_values
from mortgage_assets.models.model import Model
from mortgage_assets.settings.reasons import ReasonSettings
from mortgage_assets.studies.features import Feature

MAX_REASONS, REFERENCE_SHARE = 4, 0.05
LEAST_CONTRIBUTIONS = np.array([1e-6, 0.01, 0.01, 0.01])
"""By rank. The first must exceed rounding error, and a later one raise the odds by 1%."""
NOBODY_QUALIFIES = {
    "rank": 1,
    "contribution": 0.0,
    "reason": "The risk of this kind of loan is above the cut-off even for the strongest applicants",
    "code": "NOBODY_QUALIFIES",
}
"""The only true reason for one of the safest rows, where the cut-off approves no training row."""


class Explainer:
    """Reasons for one model at one cut-off."""

    def __init__(
        self, model: Model, threshold: float, train: pd.DataFrame, p: np.ndarray, settings: ReasonSettings
    ) -> None:
        self.model, self.settings, self._train = model, settings, train
        self._approves_nobody = bool(p.min() >= threshold)
        known = [f"{feature.name}{end}" for feature in model.features for end in ("", "_unknown")]
        for name in settings.wording.keys() - set(known):
            raise UsageError(f"reasons.wording names '{name}', which is no feature. {nearest(name, known)}")
        # Tied rows are all in or all out, so that the group does not depend on their order.
        size, ordered = max(1, round(REFERENCE_SHARE * len(p))), np.sort(p)
        nearest_approved = ordered[max(0, int(np.searchsorted(ordered, threshold)) - size)]
        groups = {"cutoff": (p >= nearest_approved) & (p < threshold), "all": np.ones(len(p), bool)}
        # Against all applicants a declined row may fall short in nothing. It is then compared with a safer group.
        self._references = [
            rows for rows in (groups[settings.reference], groups["cutoff"], p <= ordered[size - 1]) if rows.any()
        ]

    def contributions(self, X: pd.DataFrame, fallback: int = 0) -> tuple[pd.DataFrame, float]:
        return shapley_values(self.model.estimator, X, self._train[self._references[fallback]])

    def reasons(self, X: pd.DataFrame, values: pd.DataFrame | None = None) -> pd.DataFrame:
        """For declined rows: row (a position in X), rank, feature, contribution, reason and code."""
        found, waiting = [], np.arange(len(X))
        for fallback in range(len(self._references)):
            rows = X.iloc[waiting]
            ranked = self._rank(rows, self.contributions(rows, fallback)[0] if fallback or values is None else values)
            found.append(ranked.assign(row=waiting[ranked["row"]]))
            if not len(waiting := np.delete(waiting, ranked["row"].to_numpy())):
                break
        if len(waiting) and self._approves_nobody:
            found.append(pd.DataFrame({"row": waiting, **NOBODY_QUALIFIES}))
        return pd.concat(found, ignore_index=True)

    def _rank(self, X: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
        features, values = self.model.features, values.reindex(columns=X.columns, fill_value=0.0)
        matrix = np.array([values[f.name].where(X[f.name].notna() | f.learn_missing, 0) for f in features])
        stories: dict[str, list[int]] = {}
        for place, feature in enumerate(features):
            stories.setdefault(feature.story or feature.name, []).append(place)
        totals = np.column_stack([matrix[places].sum(axis=0) for places in stories.values()])
        leaders = np.column_stack([np.array(places)[matrix[places].argmax(axis=0)] for places in stories.values()])
        top = np.argsort(-totals, axis=1, kind="stable")[:, :MAX_REASONS]
        row, rank = np.nonzero(np.take_along_axis(totals, top, axis=1) > LEAST_CONTRIBUTIONS[: top.shape[1]])
        leader, sentence = leaders[row, top[row, rank]], np.zeros(len(row), np.int64)
        sentences: list[str] = []
        codes: list[str] = []
        for place, feature in enumerate(features):
            index, distinct = pd.factorize(X[feature.name].iloc[row[leader == place]], use_na_sentinel=False)
            sentence[leader == place] = index + len(sentences)
            stem = re.sub(r"\W+", "_", feature.story or feature.name).upper()
            for value in distinct.tolist():
                is_unknown = value is None or value != value
                sentences.append(self._sentence(feature, value, is_unknown))
                codes.append(f"{stem}_UNKNOWN" if is_unknown else stem)
        texts = {
            "feature": ([f.name for f in features], leader),
            "reason": (sentences, sentence),
            "code": (codes, sentence),
        }
        return pd.DataFrame(
            {"row": row, "rank": rank + 1, "contribution": totals[row, top[row, rank]]}
            | {name: pa.array(options, pa.string()).take(at).to_pandas() for name, (options, at) in texts.items()}
        )

    def _sentence(self, feature: Feature, value: object, is_unknown: bool) -> str:
        label = feature.label if feature.label == feature.name else feature.label[0].upper() + feature.label[1:]
        if is_unknown:
            return self.settings.wording.get(f"{feature.name}_unknown", f"{label} not available")
        if template := self.settings.wording.get(feature.name, feature.reason):
            return template.replace("{value}", feature.say(value))
        if feature.kind == "category":
            return f"{label}: {feature.say(value)}"
        return f"{label} of {feature.say(value)}{['', ' is too high', ' is too low'][feature.direction]}"
