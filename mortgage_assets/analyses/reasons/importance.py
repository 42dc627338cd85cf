"""What drives each model."""

import numpy as np

from mortgage_assets.analyses.reasons import tables
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.models.model import read_model
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.warehouse.stage import Stage

ADDITIVITY_TOLERANCE = 1e-4
"""Boosters add their trees in single precision, which over a thousand trees is itself off by about 1e-5."""
SUMMARIZED_ROWS = 20_000
LONGEST_LABEL = 60


def additivity_gap(values: np.ndarray, base: float, margin: np.ndarray) -> float:
    return float(np.abs(values.sum(axis=1) + base - margin).max(initial=0))


def check_additivity(stage: Stage, gaps: list[float]) -> None:
    worst = float(np.max(gaps, initial=0))
    stage.check("contributions_add_up", worst <= ADDITIVITY_TOLERANCE, f"the largest gap is {worst:.1e} in log-odds")


def build(stage: Stage) -> None:
    data = load_dataset(stage.inputs, stage.key)
    train, test = data.split("train"), data.split("test").at_most(SUMMARIZED_ROWS, stage.seed)
    weights = np.ones(len(test.rows)) if test.weights is None else test.weights
    importance, dependence, gaps = [], [], []
    for name in fitted_names():
        model = read_model(stage.inputs, stage.key, name)
        values, base = model.shapley(test.inputs, train.inputs, train.weights)
        gaps.append(additivity_gap(values.to_numpy(), base, model.margin(test.inputs)))
        for feature, known in zip(model.features, model.profiles, strict=True):
            if feature.name not in model.used_features:
                continue
            own, about = values[feature.name].to_numpy(), {"model": name, "feature": feature.name}
            importance.append(about | {"importance": np.average(np.abs(own), weights=weights)})
            bins = known.bins.locate(test.X[feature.name])
            for place in np.flatnonzero(np.bincount(bins) >= MIN_PEOPLE):
                part, part_weights = own[bins == place], weights[bins == place]
                low, high = np.quantile(part, [0.1, 0.9], weights=part_weights, method="inverted_cdf")
                label = feature.names.get(known.bins.labels[place], known.bins.labels[place])
                summary = {
                    "bin": "Other" if known.categories and len(label) > LONGEST_LABEL else label,
                    "n": len(part),
                    "contribution": np.average(part, weights=part_weights),
                    "low": low,
                    "high": high,
                }
                dependence.append(about | summary)
    check_additivity(stage, gaps)
    stage.write(tables.SHAP_IMPORTANCE, importance)
    stage.write(tables.SHAP_DEPENDENCE, dependence)
