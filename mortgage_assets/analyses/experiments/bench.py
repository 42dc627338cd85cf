"""What the experiments share: one design matrix, one set of metrics, and one log."""

import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from mortgage_assets.analyses.experiments.tables import EXPERIMENT_DETAILS, EXPERIMENT_RESULTS
from mortgage_assets.models.boosting.estimator import encode
from mortgage_assets.models.profile import profile
from mortgage_assets.stats.ranking import auc, confusion, delong
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.stage import Stage

T = TypeVar("T")
HELD_SHARE, MAX_DUMMIES = 0.3, 12
EVERYONE = "approve everyone"


class Matrix:
    """Numbers and dummies, with vocabulary, medians, logs and scales all taken from the training rows."""

    def __init__(self, features: list[Feature], train: pd.DataFrame, is_scaled: bool = True) -> None:
        self.features, self.profiles = features, [profile(feature, train[feature.name]) for feature in features]
        self.columns: list[tuple[int, str, Any]] = []
        """Each column's feature, kind (value, log, unknown or is) and its category's code."""
        for place, (feature, known) in enumerate(zip(features, self.profiles, strict=True)):
            if known.categories is None:
                is_skewed = is_scaled and (known.low or 0) >= 0 and train[feature.name].skew() > 1
                self.columns.append((place, "log" if is_skewed else "value", None))
                self.columns += [(place, "unknown", None)] * (known.has_missing and feature.learn_missing)
            else:
                self.columns += [(place, "is", code) for code in range(min(len(known.categories), MAX_DUMMIES))]
        self.centre, self.scale = np.zeros(len(self.columns)), np.ones(len(self.columns))
        self.train = self(train, seed=0)
        if is_scaled:
            self.centre, self.scale = (
                self.train.mean(axis=0),
                np.where(self.train.std(axis=0), self.train.std(axis=0), 1),
            )
            self.train = (self.train - self.centre) / self.scale

    def __call__(self, X: pd.DataFrame, seed: int | None = None) -> np.ndarray:
        coded, columns = encode(self.features, self.profiles, X, seed).astype(float), []
        for place, kind, code in self.columns:
            values = coded[:, place]
            if kind in ("is", "unknown"):
                columns.append(values == code if kind == "is" else np.isnan(values))
            else:
                filled = np.nan_to_num(values, nan=float(self.profiles[place].typical or 0))
                columns.append(np.log1p(filled.clip(0)) if kind == "log" else filled)
        return (np.column_stack(columns).astype(float) - self.centre) / self.scale

    def name(self, column: int) -> str:
        place, kind, code = self.columns[column]
        feature, categories = self.features[place], self.profiles[place].categories
        if categories is not None:
            return f"{feature.label} is {feature.say(categories[code])}"
        return {"log": f"log of {feature.label}", "unknown": f"{feature.label} is unknown"}.get(kind, feature.label)


def measure(y: np.ndarray, scores: np.ndarray, is_declined: np.ndarray) -> dict[str, float]:
    found = confusion(y, is_declined) | {"auc": auc(y, scores), "f1_approve": confusion(~y, ~is_declined)["f1"]}
    return found | {"precision": np.nan_to_num(found["precision"])}


def repeated_interval(values: np.ndarray, level: float = 0.99) -> dict[str, float]:
    """Nadeau and Bengio's corrected t interval and test, which allow for splits that share rows."""
    mean, error = values.mean(), values.std(ddof=1) * np.sqrt(1 / len(values) + HELD_SHARE / (1 - HELD_SHARE))
    margin = stats.t.ppf((1 + level) / 2, len(values) - 1) * error
    p = 2 * stats.t.sf(abs(mean) / error, len(values) - 1) if error else float(mean == 0)
    return {"value": mean, "low": mean - margin, "high": mean + margin, "p_value": p}


def held_rows(y: np.ndarray, seed: int) -> np.ndarray:
    """A stratified random 30%."""
    held, generator = np.zeros(len(y), bool), np.random.default_rng(seed)
    for places in (np.flatnonzero(y), np.flatnonzero(~y)):
        held[generator.choice(places, round(HELD_SHARE * len(places)), replace=False)] = True
    return held


def with_attributes(data: Dataset) -> tuple[list[Feature], pd.DataFrame, list[str]]:
    """The features followed by the protected attributes, their frame, and the attributes' names."""
    names = [a.name for a in data.study.attributes if not a.parts and a.name != "race_ethnicity"]
    features = data.study.features + [Feature(name, "category", name) for name in names]
    return features, data.inputs.join(data.groups[names]), names


class Bench:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.seed, self.settings = stage, stage.seed, stage.study.experiments
        self.data = load_dataset(stage.inputs, stage.key)
        self.train, self.test = (
            self.data.split("train").at_most(5 * self.settings.rows, self.seed),
            self.data.split("test"),
        )
        self.protocol = "out of time" if self.data.study.is_out_of_time else "test set"
        self.results, self.details = list[dict[str, Any]](), list[dict[str, Any]]()
        warnings.filterwarnings("ignore", category=ConvergenceWarning)

    def each(self, work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """Work through the items on every core, with a progress bar."""
        items, done = list(items), list[T]()
        with (
            threadpool_limits(1),
            ThreadPoolExecutor(machine.threads()) as pool,
            self.stage.progress(len(items), "fit") as bar,
        ):
            for result in pool.map(work, items):
                done.append(result)
                bar.update()
        return done

    def add(self, variant: str, protocol: str, rows: int, metric: str, **numbers: float) -> None:
        which = {"experiment": self.stage.step.name, "variant": variant, "protocol": protocol, "train_rows": rows}
        self.results.append(which | {"metric": metric} | dict.fromkeys(["low", "high", "p_value"], np.nan) | numbers)

    def judge(
        self, variant: str, rows: int, y: np.ndarray, scores: np.ndarray, is_declined: np.ndarray, protocol: str = ""
    ) -> dict[str, float]:
        for metric, value in (found := measure(y, scores, is_declined)).items():
            numbers = delong(y, scores)[0]._asdict() if metric == "auc" else {"value": value}
            self.add(variant, protocol or self.protocol, rows, metric, **numbers)
        return found

    def judge_everyone(self, y: np.ndarray, protocol: str = "") -> dict[str, float]:
        return self.judge(EVERYONE, 0, y, np.zeros(len(y)), np.zeros(len(y), bool), protocol)

    def detail(self, variant: str, kind: str, values: Iterable[tuple[str, float]]) -> None:
        which = {"experiment": self.stage.step.name, "variant": variant, "kind": kind}
        self.details += [which | {"position": i, "subject": s, "value": v} for i, (s, v) in enumerate(values, 1)]

    def finish(self, summary: str) -> None:
        self.stage.write(EXPERIMENT_RESULTS, self.results)
        self.stage.write(EXPERIMENT_DETAILS, self.details)
        self.stage.facts["summary"] = summary


def largest(matrix: Matrix, values: np.ndarray, count: int) -> list[tuple[str, float]]:
    return [(matrix.name(i), values[i]) for i in np.argsort(-np.abs(values), kind="stable")[:count] if values[i]]
