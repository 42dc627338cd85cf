"""Each check passes on a sound model, and fails on one with the fault that it looks for."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mortgage_assets.analyses.robustness import findings
from mortgage_assets.analyses.robustness.checks import Probe
from mortgage_assets.studies.dataset import Dataset, Study
from mortgage_assets.studies.features import Feature

EFFECTS = {"ltv": 1.0, "dti": 0.7, "inquiries": 0.5, "utilization": 0.3, "term": 0.15}


def loans(branch_effect=0.0, rows=3000):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.normal(size=(rows, 6)), columns=[*EFFECTS, "branch"])
    is_bad = generator.random(rows) < expit(X.to_numpy() @ [*EFFECTS.values(), branch_effect] - 1.5)
    table = pd.DataFrame({"is_bad": is_bad, "split": ["train", "test"] * (rows // 2), "weight": np.nan})
    table["months_observed"] = np.where(is_bad, generator.integers(1, 25, rows), 24)
    table["is_prepaid"] = False
    features = [Feature(name, "number", name, direction=1) for name in EFFECTS]
    study = Study("s", "", False, "default", features, [Feature("branch", "number", "branch")], horizon_months=24)
    return Dataset(study, table, X.assign(outcome=is_bad), X[[]])


@dataclass
class Linear:
    """Least squares, with the part of a model's interface that the checks use."""

    slopes: pd.Series = field(default_factory=lambda: pd.Series(EFFECTS))

    def fitted(self, X, y, names, seed):
        return np.linalg.lstsq(X[names], y - y.mean(), rcond=None)[0]

    def refit(self, X, y, weights, features, seed):
        names = [feature.name for feature in features]
        return type(self)(pd.Series(self.fitted(X, y, names, seed), names))

    def shapley(self, X, reference):
        return X[self.slopes.index] * self.slopes, 0.0

    def margin(self, X):
        return self.shapley(X, X)[0].sum(axis=1).to_numpy()


class Leaking(Linear):
    def margin(self, X):
        return X["outcome"].to_numpy(float)


class Backwards(Linear):
    def fitted(self, X, y, names, seed):
        return -super().fitted(X, y, names, seed)


class Erratic(Linear):
    def fitted(self, X, y, names, seed):
        return np.random.default_rng(seed).permutation(super().fitted(X, y, names, seed))


@pytest.mark.parametrize("kind", findings.ALL, ids=lambda kind: kind.code)
def test_a_sound_model_passes(kind):
    assert getattr(Probe(Linear(), loans(), 0), kind.code)().passed


FAULTS = {
    "shuffled_labels": (Leaking(), 0),
    "top_features_matter": (Backwards(), 0),
    "hazard_model_agrees": (Linear(pd.Series({"term": 1.0})), 0),
    "ranking_is_stable": (Erratic(), 0),
    "directions_make_sense": (Backwards(), 0),
    "little_is_left_out": (Linear(), 1.0),
}


@pytest.mark.parametrize("kind", findings.ALL, ids=lambda kind: kind.code)
def test_each_check_can_fail(kind):
    model, branch_effect = FAULTS[kind.code]
    passed, _ = getattr(Probe(model, loans(branch_effect), 0), kind.code)()
    assert passed is not None and not passed


def test_shuffled_labels_do_not_fail_by_chance():
    data = loans()
    assert all(Probe(Linear(), data, seed).shuffled_labels().passed for seed in range(40))
