"""Every model on every split, period and region: metrics, calibration bands and curves."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.performance.assessment import Measured, measure
from mortgage_assets.analyses.performance.review import Scores
from mortgage_assets.analyses.performance.segments import Segments, weights_at
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.stats import reliability
from mortgage_assets.stats.ranking import or_ones
from mortgage_assets.stats.rates import exact_interval
from mortgage_assets.studies.dataset import Dataset

MIN_SEGMENT_ROWS = 5
"""Of each outcome."""
MIN_BAND_ROWS = 20
MIN_CURVE_STEP_ROWS = 10
MAX_CURVE_STEPS = 200


@dataclass
class Measurements:
    metrics: list[dict[str, Any]] = field(default_factory=list)
    """Rows of the views `metrics` and `segment_metrics`."""
    bands: list[pd.DataFrame] = field(default_factory=list)
    curves: list[pd.DataFrame] = field(default_factory=list)
    on_test: dict[str, Measured] = field(default_factory=dict)
    """By model."""
    on_test_periods: dict[str, dict[str, Measured]] = field(default_factory=dict)
    """By model, then by period."""


def calibration_bands(
    y: np.ndarray, p: np.ndarray, raw: np.ndarray, weights: np.ndarray | None, correlation: float
) -> pd.DataFrame:
    weights = or_ones(weights, len(y))
    band = pd.factorize(
        reliability.score_bands(p, int(np.clip(len(p) // MIN_BAND_ROWS, 1, reliability.BANDS))), sort=True
    )[0]
    total = np.bincount(band, weights)
    observed, expected, raw_expected = (np.bincount(band, weights * values) / total for values in (y, p, raw))
    size = total**2 / np.bincount(band, weights**2)
    low, high = exact_interval(observed * size, size)
    columns = {
        "band": np.arange(len(total)) + 1,
        "n": np.bincount(band),
        "bad": np.bincount(band, y).astype(int),
        "observed": observed,
        "low": low,
        "high": high,
        "expected": expected,
        "raw_expected": raw_expected,
    }
    return pd.DataFrame(columns | reliability.band_tests(size, observed * size, expected, correlation))


def curve(y: np.ndarray, p: np.ndarray, weights: np.ndarray | None) -> pd.DataFrame:
    """What declining the riskiest rows does, in steps too large to show one person."""
    weights = or_ones(weights, len(y))
    band = reliability.score_bands(p, int(np.clip(len(p) // MIN_CURVE_STEP_ROWS, 2, MAX_CURVE_STEPS)))
    declined = np.append(0, np.bincount(band, weights)[::-1].cumsum())
    bad = np.append(0, np.bincount(band, weights * y)[::-1].cumsum())
    good = declined - bad
    return pd.DataFrame(
        {
            "declined": declined / declined[-1],
            "good_declined": good / good[-1],
            "bad_declined": bad / bad[-1],
            "precision": bad / np.where(declined, declined, np.nan),
        }
    )


def measure_all(
    data: Dataset, scores: dict[str, Scores], parts: Segments, settings: ValidationSettings, seed: int
) -> Measurements:
    found = Measurements(on_test_periods={name: {} for name in scores})
    is_bad, all_weights = data.rows["is_bad"].fillna(False).to_numpy(bool), data.weights
    for name, model in scores.items():
        whole: dict[tuple[str, int], Measured] = {}
        for where, rows in parts:
            is_test = where["split"] == "test"
            rows = rows[model.can_test[rows]] if is_test else rows
            y, weights = is_bad[rows], weights_at(all_weights, rows)
            if where["split"] == "unlabelled" or min(y.sum(), (~y).sum()) < MIN_SEGMENT_ROWS:
                continue
            p, raw = model.probability[rows], model.raw_probability[rows]
            # A split's only period has the same rows as the split.
            measured = whole.get((where["split"], len(rows))) or measure(
                y, p, weights, settings.resamples, seed, model.is_probability
            )
            if where["dimension"] == "all":
                whole[where["split"], len(rows)] = measured
            metrics = dict(measured.metrics)
            if is_test:
                bands = calibration_bands(y, p, raw, weights, settings.default_correlation)
                found.bands.append(bands.assign(model=name, dimension=where["dimension"], segment=where["segment"]))
            if is_test and model.is_probability:
                metrics |= {
                    f"raw_{key}": value for key, value in reliability.calibration_metrics(y, raw, weights).items()
                }
            if is_test and where["dimension"] == "all":
                found.on_test[name] = measured
                found.curves.append(curve(y, p, weights).assign(model=name))
            if is_test and where["dimension"] == "period":
                found.on_test_periods[name][where["segment"]] = measured
            size = {"model": name, "n": measured.rows, "bad": measured.bad}
            found.metrics += [{**where, **size, "metric": key, **value._asdict()} for key, value in metrics.items()]
    return found
