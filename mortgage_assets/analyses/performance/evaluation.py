"""Measure every model on every split, period and region, and reach the verdict."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.performance import stability, tables
from mortgage_assets.analyses.performance.verdict import NAMES, calibration_fault, level_fault, verdicts
from mortgage_assets.models.model import read_model
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.stats import reliability
from mortgage_assets.stats.ranking import Estimate, auc, ranking_metrics
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.warehouse.stage import Stage

MIN_SEGMENT_ROWS = 5
"""Of each outcome."""


def segments(data: Dataset) -> stability.Segments:
    """Each split whole and by period, and the test set by region too."""
    found = []
    for split in ("train", "test", "unlabelled"):
        rows = data.rows[data.rows["split"] == split]
        parts = {("all", "all"): rows.index} if len(rows) else {}
        for dimension in ("period", "region")[: 1 + (split == "test")]:
            groups = rows.groupby(dimension).groups
            order = data.study.periods if dimension == "period" else sorted(groups)
            parts |= {(dimension, name): groups[name] for name in order if name in groups}
        found += [({"split": split, "dimension": d, "segment": s}, np.asarray(at)) for (d, s), at in parts.items()]
    return found


def build(stage: Stage) -> None:
    data, settings = load_dataset(stage.inputs, stage.key), stage.study.validation
    scores, parts = load_predictions(stage.inputs, stage.key), segments(data)
    is_bad = data.rows["is_bad"].fillna(False).to_numpy(bool)
    rows, bands, curves, on_test = [], [], [], {}
    for where, at in [part for part in parts if part[0]["split"] != "unlabelled"]:
        y = is_bad[at]
        for name, found in scores.items() if min(y.sum(), (~y).sum()) >= MIN_SEGMENT_ROWS else ():
            p, raw = (found[column].to_numpy()[at] for column in ("probability", "raw_probability"))
            metrics = ranking_metrics(y, p, settings.resamples, stage.seed) | reliability.calibration_metrics(y, p)
            if where["split"] == "test":
                metrics |= {f"raw_{key}": value for key, value in reliability.calibration_metrics(y, raw).items()}
                bands.append(_bands(y, p, raw, settings.default_correlation).assign(model=name, **where))
            if (where["split"], where["dimension"]) == ("test", "all"):
                on_test[name] = metrics
                curves.append(_curve(y, p).assign(model=name))
            size = {"model": name, "n": len(y), "bad": y.sum()}
            rows += [where | size | {"metric": key} | value._asdict() for key, value in metrics.items()]
    measured = pd.DataFrame(rows)
    stage.write(tables.METRICS, measured[measured["dimension"] == "all"][tables.METRICS.names[1:]])
    stage.write(tables.SEGMENT_METRICS, measured[measured["dimension"] != "all"])
    stage.write(tables.CALIBRATION_BANDS, pd.concat(bands).drop(columns="split"))
    stage.write(tables.CURVES, pd.concat(curves))

    is_test, is_held = (data.rows["split"] == "test").to_numpy(), data.rows["is_calibration"].to_numpy(bool)
    tested = {name: found["probability"].to_numpy()[is_test] for name, found in scores.items()}
    held = {
        name: auc(is_bad[is_held], found["held_out_probability"].to_numpy()[is_held]) for name, found in scores.items()
    }
    judged = verdicts(is_bad[is_test], tested, on_test, held, settings, stage.study.champion)
    stage.write(tables.VERDICTS, judged)
    best = stage.facts["champion"] = next(row["model"] for row in judged if row["is_champion"])
    stage.facts["test_auc"] = {name: metrics["auc"] for name, metrics in on_test.items()}
    areas = ", ".join(f"{name} {metrics['auc'].value:.3f}" for name, metrics in on_test.items())
    stage.summary.append(f"Test AUC: {areas}. Champion: {best}.")

    card = read_model(stage.inputs, stage.key, "scorecard")
    assert isinstance(card.estimator, Scorecard)
    drift = pd.DataFrame(stability.drift(data, card, scores, parts, settings))
    stage.write(tables.STABILITY, drift)
    stage.write(tables.SCORECARD_BY_PERIOD, list(stability.bins_by_period(data, card.estimator, parts)))
    _check_models(stage, data, best, on_test, measured, tested[best])
    _check_population(stage, drift[(drift["kind"] == "feature") | (drift["subject"] == best)])
    test = data.X[is_test]
    odd = [(kind, k.name, int(rows.sum())) for k in card.profiles for kind, rows in k.flags(test[k.name]).items()]
    if unlike := [f"{n:,} in {name} ({kind.replace('_', ' ')})" for kind, name, n in odd if n]:
        stage.finding("note", "unlike_training", f"Test values unlike any in training: {', '.join(unlike)}.")


def _bands(y: np.ndarray, p: np.ndarray, raw: np.ndarray, correlation: float) -> pd.DataFrame:
    band = reliability.score_bands(p, int(np.clip(len(p) // 20, 1, reliability.BANDS)))
    n, bad = np.bincount(band), np.bincount(band, y).astype(int)
    expected, (low, high) = np.bincount(band, p) / n, reliability.exact_interval(bad, n)
    columns = {"band": np.arange(len(n)) + 1, "n": n, "bad": bad, "observed": bad / n, "low": low, "high": high}
    columns |= {"expected": expected, "raw_expected": np.bincount(band, raw) / n}
    return pd.DataFrame(columns | reliability.band_tests(n, bad, expected, correlation))


def _curve(y: np.ndarray, p: np.ndarray) -> pd.DataFrame:
    band = reliability.score_bands(p, int(np.clip(len(p) // 10, 2, 200)))
    n, bad = (np.append(0, np.bincount(band, weights)[::-1].cumsum()) for weights in (None, y))
    shares = {"declined": n / n[-1], "good_declined": (n - bad) / (n - bad)[-1], "bad_declined": bad / bad[-1]}
    return pd.DataFrame(shares | {"precision": bad / np.where(n, n, np.nan)})


def _period_faults(stage: Stage, measured: pd.DataFrame, best: str) -> Iterator[str]:
    rows: Any = measured.query("model == @best and split == 'test' and dimension == 'period'")
    for row in rows[rows["metric"] == "observed_over_expected"].itertuples():
        if fault := level_fault(Estimate(row.value, row.low, row.high), stage.study.validation):
            yield f"in {row.segment} {fault}"


def _check_models(
    stage: Stage,
    data: Dataset,
    best: str,
    on_test: dict[str, dict[str, Estimate]],
    measured: pd.DataFrame,
    p: np.ndarray,
) -> None:
    settings, area = stage.study.validation, on_test[best]["auc"]
    stage.check(
        "ranks_well",
        area.value >= settings.min_auc,
        f"The test AUC of {NAMES[best]} is {area.value:.3f} ({area.low:.3f} to {area.high:.3f}); "
        f"the minimum is {settings.min_auc}.",
        severity="high" if area.high < settings.min_auc or area.low <= 0.5 else "medium",
    )
    top, limit = (
        max(metrics["auc"] for name, metrics in on_test.items() if name != "own"),
        SOURCES[data.study.source].plausible_auc,
    )
    message = f"The best test AUC is {top.value:.3f}; above {limit} a field of such data is probably leaking."
    stage.check("is_plausible", top.low <= limit, message, severity="high")
    fault = calibration_fault(on_test[best], p, settings) or next(_period_faults(stage, measured, best), "")
    # Costs turn probabilities into decisions, so there a wrong level moves the cut-off.
    is_grave = not data.study.is_decision and level_fault(on_test[best]["observed_over_expected"], settings)
    message = f"On the test set {NAMES[best]} is " + (f"not calibrated: {fault}." if fault else "calibrated.")
    stage.check("is_calibrated", not fault, message, severity="high" if is_grave else "medium")


def _check_population(stage: Stage, drift: pd.DataFrame) -> None:
    moved = drift.query("dimension == 'all' and split != 'train' and reading == 'act'")
    parts = [
        f"The {split} rows differ from the training rows in "
        + ", ".join(f"{'the score' if r.kind == 'score' else r.subject} (PSI {r.psi:.2f})" for r in rows.itertuples())
        for split, rows in moved.groupby("split")
    ]
    stage.check("population_is_stable", not parts, f"{'. '.join(parts)}." if parts else "nothing has drifted")
