"""The step `metrics`: measure every model, choose the champion, and assess the model under review."""

import numpy as np
import pandas as pd

from mortgage_assets.analyses.conclusions.result import Raised
from mortgage_assets.analyses.performance import findings, stability, tables, verdict
from mortgage_assets.analyses.performance.assessment import assess, assess_periods, calibration_fault, say
from mortgage_assets.analyses.performance.measurements import Measurements, measure_all
from mortgage_assets.analyses.performance.review import Review, Scores, choose_subject, load_scores
from mortgage_assets.analyses.performance.segments import Segments, segments, weights_at
from mortgage_assets.models.interface import baseline_name, challenger_names
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.models.predictions import Lineup
from mortgage_assets.report.elements import capital
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.stats.ranking import Estimate, delong
from mortgage_assets.studies.dataset import Dataset, Study, load_dataset
from mortgage_assets.warehouse.stage import Stage

NAMED_SHIFTS = 3


def build(stage: Stage) -> None:
    data, settings = load_dataset(stage.inputs, stage.key), stage.study.validation
    scores, parts = load_scores(stage.inputs, stage.key), segments(data)
    found = measure_all(data, scores, parts, settings, stage.seed)
    metrics = pd.DataFrame(found.metrics)
    stage.write(tables.METRICS, metrics.loc[metrics["dimension"] == "all", tables.METRICS.names[1:]])
    stage.write(tables.SEGMENT_METRICS, metrics[metrics["dimension"] != "all"])
    stage.write(tables.CALIBRATION_BANDS, pd.concat(found.bands))
    stage.write(tables.CURVES, pd.concat(found.curves))

    baseline, champion = None, ""
    if not data.study.unfit:
        baseline = read_model(stage.inputs, stage.key, baseline_name())
        champion = _compare_models(stage, data, scores, found)
        stage.write(tables.SCORECARD_BY_PERIOD, list(stability.bins_by_period(data, baseline, parts)))
    subject = choose_subject(scores, champion)
    lineup = stage.inputs.result("predictions", stage.key, Lineup)
    assert lineup is not None
    review = Review(
        champion,
        subject,
        {name: scored.title for name, scored in scores.items()},
        scores[subject].is_fitted,
        scores[subject].is_probability,
        next(list(entry.features) for entry in lineup.models if entry.name == subject),
    )
    stage.keep(review)
    areas = ", ".join(f"{review.titles[name]} {measured.auc.value:.3f}" for name, measured in found.on_test.items())
    stage.summary.append(f"Test AUC: {areas}. Champion: {review.titles[champion]}." if champion else f"AUC: {areas}.")

    drift = stability.drift(data, baseline, scores, parts, settings)
    stage.write(tables.STABILITY, drift)
    _record_performance(stage, data.study, review, found)
    if lineup.lacking_for_approved and review.is_fitted:
        stage.find(findings.APPROVED_NOT_TESTED, features=", ".join(lineup.lacking_for_approved))
    _record_benchmark(stage, data, scores, review)
    _record_drift(stage, data.study, drift[(drift["kind"] == "feature") | (drift["subject"] == subject)], parts)
    if baseline:
        _record_odd_values(stage, data, baseline)


def _compare_models(stage: Stage, data: Dataset, scores: dict[str, Scores], found: Measurements) -> str:
    """Write the verdicts, and return the champion."""
    settings, baseline = stage.study.validation, baseline_name()
    held_out = verdict.on_held_out_rows(data, scores, baseline, list(challenger_names()), settings)
    champion = stage.study.champion or verdict.choose_champion(held_out, baseline)
    base, rows = found.on_test[baseline], []
    for name, measured in found.on_test.items():
        tested = np.flatnonzero((data.rows["split"] == "test") & scores[name].can_test)
        on_test = verdict.against_baseline(
            data.rows["is_bad"].iloc[tested].to_numpy(bool),
            scores[name].probability[tested],
            scores[baseline].probability[tested],
            weights_at(data.weights, tested),
            verdict.relative_fault(measured, base, settings),
            settings.material_gain,
        )
        held_out_gain = held_out[name].gain if name in held_out else Estimate(np.nan)
        rows.append(
            {
                "model": name,
                "auc_gain": on_test.gain.value,
                "low": on_test.gain.low,
                "high": on_test.gain.high,
                "p_value": on_test.p_value,
                "interval_overlap": max(0, min(measured.auc.high, base.auc.high) - max(measured.auc.low, base.auc.low)),
                "is_calibrated": not calibration_fault(measured, settings) if measured.level else None,
                "verdict": "baseline" if name == baseline else on_test.verdict,
                "reason": "it is the model to beat" if name == baseline else on_test.reason,
                "is_champion": name == champion,
                "held_out_gain": held_out_gain.value,
                "held_out_low": held_out_gain.low,
                "held_out_high": held_out_gain.high,
            }
        )
        if name == champion != baseline and not stage.study.champion and on_test.verdict == "adds no value":
            stage.find(findings.NOT_CONFIRMED, Model=capital(scores[name].title), reason=on_test.reason)
    stage.write(tables.VERDICTS, rows)
    return champion


def _plausible_auc(study: Study, review: Review) -> float:
    """A lender's own decisions may follow exactly from its score, or from factors known at application."""
    source = SOURCES[study.source]
    has_known_inputs = not review.is_fitted or all(feature.role for feature in study.features)
    is_lenders_table = not source.families
    return 1.0 if study.is_decision and is_lenders_table and has_known_inputs else source.plausible_auc


def _record_performance(stage: Stage, study: Study, review: Review, found: Measurements) -> None:
    settings, measured = stage.study.validation, found.on_test.get(review.subject)
    if not measured:
        stage.find(findings.NOT_TESTED, Model=capital(review.title))
        return
    is_risk = not study.is_decision
    noun = "reviewed rows" if study.unfit else "test rows"
    raised: list[Raised] = assess(measured, review.title, settings, is_risk, _plausible_auc(study, review), noun)
    if not any(one.kind.effect == "concern" for one in raised):
        is_in_use = is_risk and stage.study.kind == "validation"
        raised += assess_periods(found.on_test_periods[review.subject], review.title, settings, is_in_use)
    for one in raised:
        stage.find(one.kind, **one.values)
    area = f"The test AUC of {review.title} is {say(measured.auc)}."
    stage.rule_out(findings.RANKS_POORLY, area)
    stage.rule_out(findings.IMPLAUSIBLE, area)
    if measured.level and is_risk:
        stage.rule_out(findings.MISCALIBRATED, f"Its actual-to-expected ratio is {say(measured.level, '.2f')}.")
    else:
        stage.leave_unevaluated(
            findings.MISCALIBRATED, "It is not a probability of default, so its level sets nothing."
        )


def _record_benchmark(stage: Stage, data: Dataset, scores: dict[str, Scores], review: Review) -> None:
    if review.champion in ("", review.subject):
        return
    rows = np.flatnonzero((data.rows["split"] == "test") & scores[review.subject].can_test)
    y = data.rows["is_bad"].iloc[rows].to_numpy(bool)
    ours, theirs = (scores[name].probability[rows] for name in (review.champion, review.subject))
    gain, _ = delong(y, ours, theirs, weights_at(data.weights, rows))
    if gain.low > 0 and gain.value > stage.study.validation.material_gain:
        benchmark = capital(review.titles[review.champion])
        stage.find(findings.BENCHMARK_IS_BETTER, Benchmark=benchmark, model=review.title, gain=say(gain))


def _record_drift(stage: Stage, study: Study, drift: pd.DataFrame, parts: Segments) -> None:
    baseline, _ = stability.baseline_rows(parts)
    if not study.unfit:
        compared = drift[(drift["dimension"] == "all") & (drift["split"] != "train")]
        names = compared["split"].map({"test": "The test rows", "unlabelled": "The rows without an outcome yet"})
    elif len(study.periods) > 1:
        compared = drift[(drift["dimension"] == "period") & (drift["segment"] == study.periods[-1])]
        names = "The rows of " + compared["segment"]
    else:
        stage.leave_unevaluated(findings.OTHER_POPULATION, "There is only one period.")
        return
    labels = {feature.name: feature.label for feature in study.features}
    for name, moved in compared[compared["reading"] == "act"].groupby(names):
        shifts = []
        for row in moved.nlargest(NAMED_SHIFTS, "psi").to_dict("records"):
            label = labels[row["subject"]] if row["kind"] == "feature" else "the score"
            shifts.append(f"{label} has a PSI of {row['psi']:.2f}")
        stage.find(findings.OTHER_POPULATION, rows=name, baseline=baseline, shifts=", ".join(shifts))
    stage.rule_out(findings.OTHER_POPULATION, f"Nothing has drifted from {baseline}.")


def _record_odd_values(stage: Stage, data: Dataset, model: Model) -> None:
    test = data.X[data.rows["split"] == "test"]
    counts = [
        f"{int(is_odd.sum()):,} in {known.name} ({kind.replace('_', ' ')})"
        for known in model.profiles
        for kind, is_odd in known.flags(test[known.name]).items()
        if is_odd.any()
    ]
    if counts:
        stage.find(findings.UNLIKE_TRAINING, counts=", ".join(counts))
