"""Six ways in which a model could be fooling us. Each is tried on quick refits of the champion."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mortgage_assets.analyses.performance.review import load_review
from mortgage_assets.analyses.robustness import findings
from mortgage_assets.analyses.robustness.hazard import competing_risks
from mortgage_assets.analyses.robustness.tables import INCIDENCE, ROBUSTNESS
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.stats.ranking import Estimate, Z, delong
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

MAX_BAD_ROWS, MAX_GOOD_ROWS = 6_000, 14_000
"""The checks are of ranking, which sampling by outcome does not change. This many measure an AUC to about 0.01."""
MAX_HAZARD_ROWS = 50_000
EXPLAINED_ROWS = 1_000
SHUFFLES = 8
RESAMPLES = 2
RESAMPLED_SHARE = 0.8
TOP_FEATURES = 3
MIN_AGREEMENT = 0.8
MATERIAL_GAIN = 0.01
INFLUENTIAL_SHARE = 0.02
CLEAR_TREND, STRONG_OPPOSITION = 0.05, 0.5
"""Rank correlations: of a feature with the outcome, and of its contributions against that trend."""


class Outcome(NamedTuple):
    passed: bool | None
    """None if the check does not apply."""
    message: str


def rank_correlation(first: Any, second: Any) -> float:
    pair = pd.DataFrame({"first": np.asarray(first, float), "second": np.asarray(second, float)})
    return float(np.nan_to_num(pair.corr("spearman").to_numpy()[0, 1]))


def _by_outcome(data: Dataset, seed: int) -> Dataset:
    generator, y = np.random.default_rng(seed), data.y
    kept = [
        generator.permutation(np.flatnonzero(rows))[:most] for rows, most in ((y, MAX_BAD_ROWS), (~y, MAX_GOOD_ROWS))
    ]
    return data.take(np.sort(np.concatenate(kept)))


class Probe:
    """The checks on one model. Each adds its measurements to `results`."""

    def __init__(self, model: Model, data: Dataset, seed: int) -> None:
        self.model, self.data, self.seed = model, data, seed
        self.features = data.study.features
        self.train = _by_outcome(data.split("train"), seed)
        self.test = _by_outcome(data.split("test"), seed)
        self.explained = self.train.at_most(EXPLAINED_ROWS, seed).X
        self.results: list[dict[str, Any]] = []
        self.incidence = pd.DataFrame()

    def refit(self, features: list[Feature]) -> Model:
        return self.model.refit(self.train.X, self.train.y, self.train.weights, features, self.seed)

    @cached_property
    def base(self) -> Model:
        return self.refit(self.features)

    @cached_property
    def base_scores(self) -> np.ndarray:
        return self.base.margin(self.test.X)

    def contributions(self, model: Model) -> pd.DataFrame:
        values, _ = model.shapley(self.explained, self.explained)
        return values.reindex(columns=[feature.name for feature in self.features], fill_value=0.0)

    @cached_property
    def base_contributions(self) -> pd.DataFrame:
        return self.contributions(self.base)

    @property
    def importance(self) -> pd.Series:
        return self.base_contributions.abs().mean()

    def record(self, test: str, subject: str, estimate: Estimate, baseline: float) -> None:
        self.results.append({"test": test, "subject": subject, "baseline": baseline, **estimate._asdict()})

    def gain(self, features: list[Feature]) -> Estimate:
        """The change in test AUC from using these features."""
        return delong(self.test.y, self.refit(features).margin(self.test.X), self.base_scores, self.test.weights)[0]

    def shuffled_labels(self) -> Outcome:
        """Only the training labels are shuffled, and the test outcomes stay true.

        A fit to noise is a random function of features that do predict, so its AUC scatters widely around 0.5. The
        check therefore fails only if every shuffle keeps half of the real model's lift, by more than chance.
        """
        generator, test = np.random.default_rng(self.seed), self.test
        free = [replace(feature, direction=0) for feature in self.features]  # A direction alone would rank risk.
        real, _ = delong(test.y, self.base_scores, weights=test.weights)
        half_lift = (0.5 + real.value) / 2
        for _ in range(SHUFFLES):
            model = self.model.refit(self.train.X, generator.permutation(self.train.y), None, free, self.seed)
            area, error = delong(test.y, model.margin(test.X), weights=test.weights)
            is_chance = area.value <= max(half_lift, 0.5 + Z * error)
            if is_chance:
                break
        self.record("shuffled_labels", "test AUC", area, 0.5)
        ending = "." if is_chance else ", so the outcome is leaking."
        return Outcome(is_chance, f"Fitted to shuffled labels, the model has a test AUC of {area.value:.3f}{ending}")

    def top_features_matter(self) -> Outcome:
        if len(self.features) <= TOP_FEATURES:
            return Outcome(None, "The study has no more than three features.")
        top = list(self.importance.nlargest(TOP_FEATURES).index)
        change = self.gain([feature for feature in self.features if feature.name not in top])
        self.record("top_features_matter", f"AUC change without {', '.join(top)}", change, 0)
        return Outcome(change.value < 0, f"Without {', '.join(top)} the test AUC changes by {change.value:+.3f}.")

    def hazard_model_agrees(self) -> Outcome:
        if not self.data.study.horizon_months or self.train.rows[["months_observed", "is_prepaid"]].isna().any(
            axis=None
        ):
            return Outcome(None, "The data has no month-by-month history.")
        train, test = (self.data.split(side).at_most(MAX_HAZARD_ROWS, self.seed) for side in ("train", "test"))
        chance, self.incidence = competing_risks(train, test)
        margin = self.model.margin(test.X)
        agreement, (gain, _) = rank_correlation(chance, margin), delong(test.y, chance, margin, test.weights)
        self.record("hazard_model_agrees", "rank correlation with the champion", Estimate(agreement), MIN_AGREEMENT)
        self.record("hazard_model_agrees", "AUC gain over the champion", gain, 0)
        return Outcome(
            agreement >= MIN_AGREEMENT,
            f"A hazard model's ranking has a correlation of {agreement:.2f} with the champion's, and its AUC differs "
            f"by {gain.value:+.3f}.",
        )

    def ranking_is_stable(self) -> Outcome:
        if (self.importance > INFLUENTIAL_SHARE * self.importance.sum()).sum() <= TOP_FEATURES:
            return Outcome(None, "Too few features matter to rank them.")
        importances = [self.importance]
        for seed in range(self.seed + 1, self.seed + 1 + RESAMPLES):
            sample = self.train.at_most(int(RESAMPLED_SHARE * len(self.train.rows)), seed)
            model = self.model.refit(sample.X, sample.y, sample.weights, self.features, seed)
            importances.append(self.contributions(model).abs().mean())
        agreement = float(pd.concat(importances, axis=1).corr("spearman").fillna(0).to_numpy().min())
        self.record("ranking_is_stable", "least rank correlation between refits", Estimate(agreement), MIN_AGREEMENT)
        message = (
            f"Across {len(importances)} refits, the features' rankings have a least correlation of {agreement:.2f}."
        )
        return Outcome(agreement >= MIN_AGREEMENT, message)

    def directions_make_sense(self) -> Outcome:
        """A directed feature must follow its direction; a free one must not strongly oppose a clear raw trend."""
        is_influential = self.importance > INFLUENTIAL_SHARE * self.importance.sum()
        used = [feature for feature in self.features if feature.kind == "number" and is_influential[feature.name]]
        if not used:
            return Outcome(None, "No numeric feature is used.")
        wrong = []
        for feature in used:
            found = rank_correlation(self.explained[feature.name], self.base_contributions[feature.name])
            trend = rank_correlation(self.train.X[feature.name], self.train.y)
            is_clear = abs(trend) > max(CLEAR_TREND, 3 / np.sqrt(len(self.train.rows)))
            expected = feature.direction or (np.sign(trend) if is_clear else 0)
            self.record("directions_make_sense", feature.name, Estimate(found), expected)
            if found * expected < (0 if feature.direction else -STRONG_OPPOSITION):
                wrong.append(feature.name)
        if wrong:
            return Outcome(False, f"Risk runs against the raw trend or the required direction in {', '.join(wrong)}.")
        return Outcome(True, "Every influential numeric feature moves risk the expected way.")

    def little_is_left_out(self) -> Outcome:
        optional = self.data.study.optional_features
        if not optional:
            return Outcome(None, "No feature is left out by default.")
        gain = self.gain(self.features + optional)
        is_material = gain.low > 0 and gain.value > MATERIAL_GAIN
        if is_material:  # Only then is a refit for each reason group worth its time.
            for story in dict.fromkeys(feature.story or feature.name for feature in optional):
                added = [feature for feature in optional if (feature.story or feature.name) == story]
                self.record("little_is_left_out", story, self.gain(self.features + added), 0)
        self.record("little_is_left_out", "all of them", gain, 0)
        return Outcome(
            not is_material,
            f"The features that are on request would change the test AUC by {gain.value:+.3f} ({gain.low:+.3f} to "
            f"{gain.high:+.3f}). They are left out because a lender might not be able to defend them.",
        )


def build(stage: Stage) -> None:
    champion = read_model(stage.inputs, stage.key, load_review(stage.inputs, stage.key).champion)
    probe = Probe(champion, load_dataset(stage.inputs, stage.key), stage.seed)
    for kind in findings.ALL:
        check: Callable[[], Outcome] = getattr(probe, kind.code)
        passed, message = check()
        if passed is None:
            stage.leave_unevaluated(kind, message)
        elif passed:
            stage.rule_out(kind, message)
        else:
            stage.find(kind, result=message)
    stage.write(ROBUSTNESS, probe.results)
    if len(probe.incidence):
        stage.write(INCIDENCE, probe.incidence)
