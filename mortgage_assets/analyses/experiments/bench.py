"""What the experiments share: their rows, one set of metrics, and one log."""

import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from mortgage_assets.analyses.experiments.tables import EXPERIMENT_DETAILS, EXPERIMENT_RESULTS
from mortgage_assets.stats.ranking import auc, confusion, delong
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.stage import Stage

Item = TypeVar("Item")
Result = TypeVar("Result")
HELD_SHARE = 0.3
EVERYONE = "approve everyone"
PARTLY_WEIGHTED = (
    "The figures on the test set use the study's weights. The fits and any repeated splits do not: they take the rows "
    "as they are in the table."
)


@dataclass(frozen=True)
class Outcome:
    """What an experiment keeps beside its tables."""

    summary: str


class Interval(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float


def measure(
    y: np.ndarray, scores: np.ndarray, is_declined: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """Every metric by name. Precision is 0 where nobody is declined."""
    metrics = confusion(y, is_declined, weights)
    metrics["precision"] = float(np.nan_to_num(metrics["precision"]))
    metrics["auc"] = auc(y, scores, weights)
    metrics["f1_approve"] = confusion(~y, ~is_declined, weights)["f1"]
    return metrics


def repeated_interval(values: np.ndarray, level: float = 0.99) -> Interval:
    """Nadeau and Bengio's corrected t interval and test, which allow for splits that share rows."""
    mean = values.mean()
    error = values.std(ddof=1) * np.sqrt(1 / len(values) + HELD_SHARE / (1 - HELD_SHARE))
    distribution = stats.t(len(values) - 1)
    margin = distribution.ppf((1 + level) / 2) * error
    p_value = 2 * distribution.sf(abs(mean) / error) if error else float(mean == 0)
    return Interval(mean, mean - margin, mean + margin, p_value)


def held_rows(y: np.ndarray, seed: int) -> np.ndarray:
    """A stratified random 30%."""
    generator = np.random.default_rng(seed)
    held = np.zeros(len(y), bool)
    for places in (np.flatnonzero(y), np.flatnonzero(~y)):
        held[generator.choice(places, round(HELD_SHARE * len(places)), replace=False)] = True
    return held


def with_attributes(data: Dataset) -> tuple[list[Feature], pd.DataFrame, list[str]]:
    """The features followed by the protected attributes, their frame, and the attributes' names."""
    names = [a.name for a in data.study.attributes if not a.parts and a.name != "race_ethnicity"]
    added = [name for name in names if name not in data.inputs]  # An override can make an attribute a feature.
    features = data.study.features + [Feature(name, "category", name.replace("_", " ")) for name in added]
    return features, data.inputs.join(data.groups[added]), names


class Bench:
    """One experiment's rows and the log of its results."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.seed = stage.seed
        self.settings = stage.study.experiments
        self.data = load_dataset(stage.inputs, stage.key)
        self.train = self.data.split("train").at_most(5 * self.settings.rows, self.seed)
        self.test = self.data.split("test")
        self.protocol = "out of time" if self.data.study.is_out_of_time else "test set"
        self._results: list[tuple[object, ...]] = []
        self._details: list[tuple[object, ...]] = []
        warnings.filterwarnings("ignore", category=ConvergenceWarning)

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Work through the items on every core, with a progress bar."""
        items = list(items)
        done = []
        with (
            threadpool_limits(1),
            ThreadPoolExecutor(machine.threads()) as pool,
            self.stage.progress(len(items), "fit") as bar,
        ):
            for result in pool.map(work, items):
                done.append(result)
                bar.update()
        return done

    def add(
        self,
        variant: str,
        protocol: str,
        rows: int,
        metric: str,
        value: float,
        low: float = np.nan,
        high: float = np.nan,
        p_value: float = np.nan,
    ) -> None:
        """Log one row of `experiment_results`."""
        self._results.append((self.stage.step.name, variant, protocol, rows, metric, value, low, high, p_value))

    def judge(
        self, variant: str, rows: int, y: np.ndarray, scores: np.ndarray, is_declined: np.ndarray, protocol: str = ""
    ) -> dict[str, float]:
        """Log and return every metric. Without a protocol of their own, the rows are the test set, with its weights."""
        weights = None if protocol else self.test.weights
        protocol = protocol or self.protocol
        metrics = measure(y, scores, is_declined, weights)
        for metric, value in metrics.items():
            if metric == "auc":
                self.add(variant, protocol, rows, metric, *delong(y, scores, weights=weights)[0])
            else:
                self.add(variant, protocol, rows, metric, value)
        return metrics

    def judge_everyone(self, y: np.ndarray, protocol: str = "") -> dict[str, float]:
        """The same for approving everyone."""
        return self.judge(EVERYONE, 0, y, np.zeros(len(y)), np.zeros(len(y), bool), protocol)

    def detail(self, variant: str, kind: str, values: Iterable[tuple[str, float]]) -> None:
        """Log rows of `experiment_details`, each a subject and its value."""
        for position, (subject, value) in enumerate(values, 1):
            self._details.append((self.stage.step.name, variant, kind, position, subject, value))

    def finish(self, summary: str) -> None:
        """Write the log."""
        self.stage.write(EXPERIMENT_RESULTS, pd.DataFrame(self._results, columns=EXPERIMENT_RESULTS.names[1:]))
        self.stage.write(EXPERIMENT_DETAILS, pd.DataFrame(self._details, columns=EXPERIMENT_DETAILS.names[1:]))
        self.stage.keep(Outcome(summary))

    def finish_unweighted(self, summary: str) -> None:
        """Write the log of an experiment whose learners take no weights, and say so if the study has some."""
        self.finish(summary if self.data.weights is None else f"{summary} {PARTLY_WEIGHTED}")
