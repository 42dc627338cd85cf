"""Five ways in which a model could be fooling us. Each refits a quick copy of the LightGBM challenger."""

from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.robustness.hazard import competing_risks
from mortgage_assets.analyses.robustness.tables import INCIDENCE, ROBUSTNESS
from mortgage_assets.models.boosting.estimator import Boosted
from mortgage_assets.models.boosting.shapley import shapley_values
from mortgage_assets.models.model import read_model
from mortgage_assets.models.training import quick_copy
from mortgage_assets.stats.ranking import Estimate, delong
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

MAX_ROWS, EXPLAINED_ROWS, SEEDS = 100_000, 2_000, 3
MIN_AGREEMENT, MATERIAL_GAIN = 0.8, 0.01


class Probe:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.model = stage, read_model(stage.inputs, stage.key, "lightgbm")
        data = load_dataset(stage.inputs, stage.key)
        self.train, self.test = (data.split(name).at_most(MAX_ROWS, stage.seed) for name in ("train", "test"))
        self.features, self.results = data.study.features, list[dict[str, Any]]()
        self.fits = [self.fit(self.features, seed) for seed in range(SEEDS)]
        self.scores = self.fits[0].decision_function(self.test.X)
        self.explained = self.train.at_most(EXPLAINED_ROWS, stage.seed).X
        self.values = [shapley_values(fit, self.explained, self.explained)[0] for fit in self.fits]
        self.importance = pd.DataFrame([values.abs().mean() for values in self.values]).T

    def fit(self, features: list[Feature], seed: int = 0, y: np.ndarray | None = None) -> Boosted:
        return quick_copy(self.model, features, self.stage.seed + seed).fit(
            self.train.X, self.train.y if y is None else y
        )

    def record(self, test: str, subject: str, estimate: Estimate, baseline: float) -> None:
        self.results.append({"test": test, "subject": subject, "baseline": baseline} | estimate._asdict())

    def gain(self, features: list[Feature]) -> Estimate:
        return delong(self.test.y, self.fit(features).decision_function(self.test.X), self.scores)[0]

    def shuffled_labels(self) -> tuple[bool | None, str]:
        generator = np.random.default_rng(self.stage.seed)
        scores = self.fit(self.features, y=generator.permutation(self.train.y)).decision_function(self.test.X)
        area, error = delong(generator.permutation(self.test.y), scores)
        self.record("shuffled_labels", "test AUC", area, 0.5)
        return abs(area.value - 0.5) <= 3.3 * error, f"With every label shuffled the test AUC is {area.value:.3f}."

    def top_features_matter(self) -> tuple[bool | None, str]:
        if len(self.features) <= 3:
            return None, "The study has no more than three features."
        top = list(self.importance.mean(axis=1).nlargest(3).index)
        change = self.gain([feature for feature in self.features if feature.name not in top])
        self.record("top_features_matter", f"AUC change without {', '.join(top)}", change, 0)
        return change.value < 0, f"Without {', '.join(top)} the test AUC changes by {change.value:+.3f}."

    def hazard_model_agrees(self) -> tuple[bool | None, str]:
        if not self.train.study.horizon_months:
            return None, "The data has no month-by-month history."
        chance, curves = competing_risks(self.train, self.test)
        self.stage.write(INCIDENCE, curves)
        binary = read_model(self.stage.inputs, self.stage.key, "scorecard").margin(self.test.X)
        agreement, gain = rank_correlation(chance, binary), delong(self.test.y, chance, binary)[0]
        self.record("hazard_model_agrees", "rank correlation with the scorecard", Estimate(agreement), MIN_AGREEMENT)
        self.record("hazard_model_agrees", "AUC gain over the scorecard", gain, 0)
        return agreement >= MIN_AGREEMENT, (
            f"The hazard model's ranking has a correlation of {agreement:.2f} with the scorecard's, "
            f"and its AUC differs by {gain.value:+.3f}."
        )

    def ranking_is_stable(self) -> tuple[bool | None, str]:
        if (self.importance.mean(axis=1) > 0).sum() < 4:
            return None, "Too few features are used to rank them."
        agreement = float(self.importance.corr("spearman").min(axis=None))
        self.record("ranking_is_stable", "least rank correlation between seeds", Estimate(agreement), MIN_AGREEMENT)
        return (
            agreement >= MIN_AGREEMENT,
            f"Across {SEEDS} seeds, feature rankings correlate by at least {agreement:.2f}.",
        )

    def directions_make_sense(self) -> tuple[bool | None, str]:
        """A directed feature must follow its direction; a free one must not strongly oppose a clear raw trend."""
        wrong, importance = [], self.importance[0]
        used = [f for f in self.features if f.kind == "number" and importance[f.name] > 0.02 * importance.sum()]
        for feature in used:
            found = rank_correlation(self.explained[feature.name], self.values[0][feature.name])
            raw = rank_correlation(self.train.X[feature.name], self.train.y)
            expected = feature.direction or np.sign(raw) * (abs(raw) > max(0.05, 3 / np.sqrt(len(self.train.rows))))
            self.record("directions_make_sense", feature.name, Estimate(found), expected)
            if found * expected < (0 if feature.direction else -0.5):
                wrong.append(feature.name)
        if wrong:
            return (
                False,
                f"In the challenger, {', '.join(wrong)} moves risk against its raw trend or required direction.",
            )
        return (
            (True, f"All {len(used)} influential numeric features do.")
            if used
            else (None, "No numeric feature is used.")
        )

    def little_is_left_out(self) -> tuple[bool | None, str]:
        if not (optional := self.train.study.optional_features):
            return None, "No feature is left out by default."
        for story in dict.fromkeys(f.story or f.name for f in optional):
            added = [feature for feature in optional if (feature.story or feature.name) == story]
            self.record("little_is_left_out", story, self.gain(self.features + added), 0)
        gain = self.gain(self.features + optional)
        self.record("little_is_left_out", "all of them", gain, 0)
        return not (gain.low > 0 and gain.value > MATERIAL_GAIN), (
            f"The features that are on request would change the test AUC by {gain.value:+.3f} ({gain.low:+.3f} to "
            f"{gain.high:+.3f}). They are left out because a lender might not be able to defend them."
        )


def rank_correlation(a: Any, b: Any) -> float:
    pair = pd.DataFrame({"a": np.asarray(a, float), "b": np.asarray(b, float)})
    return float(np.nan_to_num(pair.corr("spearman").to_numpy()[0, 1]))


def build(stage: Stage) -> None:
    probe = Probe(stage)
    for name in stage.step.warnings:
        passed, message = getattr(probe, name)()
        stage.check(name, passed, message, severity="note" if name == "little_is_left_out" else "medium")
    stage.write(ROBUSTNESS, probe.results)
