"""The step `bias_audit`: observed outcomes and each model's decisions by group, and the findings on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.conclusions.result import Raised
from mortgage_assets.analyses.disparities import coverage, findings, inputs, rates, tables
from mortgage_assets.analyses.disparities.assessment import assess, say_scope
from mortgage_assets.analyses.disparities.by_group import Scored, group_curves, group_metrics
from mortgage_assets.analyses.disparities.evidence import gather
from mortgage_assets.analyses.disparities.tables import EVERY_ROW, NO_ATTRIBUTES, OBSERVED
from mortgage_assets.analyses.disparities.wording import gap_values, showable
from mortgage_assets.analyses.performance.review import Review, Scores, load_scores, subject_margin
from mortgage_assets.analyses.policy.decisions import declined
from mortgage_assets.analyses.policy.tables import COST_CURVE, CUTOFFS
from mortgage_assets.analyses.proxies.tables import PROXY_AUDIT
from mortgage_assets.errors import Skip
from mortgage_assets.models.predictions import load_lineup
from mortgage_assets.stats.ranking import or_ones
from mortgage_assets.stats.rates import holm
from mortgage_assets.studies.dataset import Dataset, Population, Study, load_coverage, load_dataset, load_population
from mortgage_assets.warehouse.stage import Stage

KEYS = ["decider", "scope", "segment"]


@dataclass(frozen=True)
class Audited:
    """What the step keeps."""

    scope: str = "all"
    """The rows of `disparities` on which the decisions of the model under review were judged."""
    scope_in_words: str = ""


def observed_counts(population: Population) -> pd.DataFrame:
    counts = population.counts.assign(approved=lambda cells: cells["n"] - cells["bad"], decider=OBSERVED)
    if "weight" in counts:
        counts["approved_weight"] = (counts["weight"] - counts["bad_weight"]).clip(lower=0)
    scopes = [
        counts.assign(scope="all", segment="all"),
        counts[counts["is_headline"]].assign(scope="headline", segment="all"),
    ]
    if counts["period"].nunique() > 1:
        scopes.append(counts.assign(scope="period", segment=counts["period"]))
    if (counts["segment"] != "all").any():
        scopes.append(counts.assign(scope="product", segment=counts["period"] + ", " + counts["segment"]))
    return pd.concat(rates.count_groups(population.groups.loc[scope.index], scope, KEYS) for scope in scopes)


def _declines(stage: Stage, scores: dict[str, Scores]) -> dict[str, dict[str, np.ndarray]]:
    """By model, its declines on every row: under `all` at its cut-off, and under `illustrative` where it has one."""
    cutoffs, found = stage.inputs.read(CUTOFFS, stage.key).set_index("model"), {}
    for name in scores:
        found[name] = {"all": declined(stage.inputs, stage.key, name)}
        if pd.notna(cutoffs.at[name, "illustrative_threshold"]):
            found[name]["illustrative"] = declined(stage.inputs, stage.key, name, illustrative=True)
    return found


def _model_counts(test: Dataset, is_test: np.ndarray, name: str, declines: dict[str, np.ndarray]) -> list[pd.DataFrame]:
    decided = [
        rates.tally(~is_declined[is_test], test.weights).assign(decider=name, scope=scope, segment="all")
        for scope, is_declined in declines.items()
    ]
    if test.rows["period"].nunique() > 1:
        decided.append(decided[0].assign(scope="period", segment=test.rows["period"]))
    return [rates.count_groups(test.groups, counts, KEYS) for counts in decided]


def _compare_groups(stage: Stage, data: Dataset, declines: dict[str, dict[str, np.ndarray]]) -> pd.DataFrame:
    population, is_test = load_population(stage.inputs, stage.key), (data.rows["split"] == "test").to_numpy()
    test, counts = data.take(is_test), [observed_counts(population)]
    for name, by_scope in declines.items():
        counts += _model_counts(test, is_test, name, by_scope)
    rows = rates.compare(pd.concat(counts), data.study.attributes, KEYS, stage.study.fairness)
    totals = rows[rows["scope"] == "all"].groupby(["decider", "attribute"])["n"].sum()
    expected = [population.counts["n"].sum() if decider == OBSERVED else is_test.sum() for decider, _ in totals.index]
    stage.check("totals_reconcile", (totals == expected).all(), f"each attribute must cover {max(expected):,} rows")
    return rows


def _write_by_group(
    stage: Stage, data: Dataset, scores: dict[str, Scores], declines: dict[str, dict[str, np.ndarray]]
) -> None:
    is_test = (data.rows["split"] == "test").to_numpy()
    test, grid = data.take(is_test), stage.inputs.read(COST_CURVE, stage.key, ["model", "sample", "threshold"])
    metrics, curves = [], []
    for name, model in scores.items():
        p = model.probability[is_test]
        scored = Scored(test.y, p, declines[name]["all"][is_test], or_ones(test.weights, len(p)))
        thresholds = grid.loc[(grid["model"] == name) & (grid["sample"] == "test"), "threshold"].to_numpy()
        for attribute in [attribute for attribute in data.study.attributes if not attribute.parts]:
            metrics += [row | {"model": name} for row in group_metrics(test, attribute, scored, model.is_probability)]
            curves += [curve.assign(model=name) for curve in group_curves(test, attribute, p, thresholds)]
    if metrics:
        rows = pd.DataFrame(metrics)
        adjusted = holm(rows["p_value"], rows["model"], rows["attribute"], rows["metric"])
        stage.write(tables.GROUP_METRICS, rows.assign(p_holm=adjusted))
    stage.write(tables.GROUP_CURVE, pd.concat(curves) if curves else [])


def _disparities(rows: pd.DataFrame, study: Study, decider: str, scope: str) -> pd.DataFrame:
    chosen = rates.judged(showable(rows[(rows["decider"] == decider) & (rows["scope"] == scope)]), study.attributes)
    return chosen[chosen["verdict"] == "disparity"]


def _on_observed(rows: pd.DataFrame, study: Study) -> list[Raised]:
    """A raw gap only informs. Whether legitimate factors explain it is the question of `treatment`."""
    what = "applications were approved" if study.is_decision else "outcomes were good"
    for scope, where in (("headline", f", among {study.headline}"), ("all", "")):
        if len(gaps := _disparities(rows, study, OBSERVED, scope)):
            return [Raised(findings.OBSERVED_DISPARITY, gap_values(gaps) | {"what": what, "where": where})]
    return []


def _review_model(
    stage: Stage, data: Dataset, review: Review, p: np.ndarray, is_declined: np.ndarray
) -> tuple[list[Raised], pd.DataFrame]:
    """The findings on the model under review, and any further rows of `disparities` that they rest on."""
    limits = stage.study.fairness
    evidence = gather(data, p, is_declined, limits)
    stage.keep(Audited(evidence.scope, say_scope(evidence.scope, evidence.rows, data.study)))
    stage.write(tables.GROUP_CALIBRATION, evidence.calibration.assign(model=review.subject))
    stage.write(tables.PROXIED_DISPARITIES, evidence.proxied.assign(model=review.subject))
    found = []
    if review.is_fitted and data.study.protected_features:
        found += inputs.on_protected_features(data, review, subject_margin(stage, review.subject))
    is_cutoff_assumed = not review.is_fitted and load_lineup(stage.inputs, stage.key)[review.subject].threshold is None
    found += assess(evidence, data.study, review.title, review.is_fitted, limits, is_cutoff_assumed)
    if everyone := load_coverage(stage.inputs, data.study):
        by_group = coverage.by_group(everyone, limits)
        stage.write(tables.SCORE_COVERAGE, by_group)
        found += coverage.assess(everyone, by_group)
    found += inputs.on_proxies(stage.inputs.read(PROXY_AUDIT, stage.key), data.study, review, limits.justifications)
    if len(evidence.calibration):
        stage.rule_out(findings.OVERSTATES_RISK, f"{len(evidence.calibration)} groups were tested.")
    stage.rule_out(findings.DISPARITY, "Its decisions show none, or a business necessity is recorded.")
    stage.rule_out(findings.UNSETTLED, "Every main group is settled, here or in an audit elsewhere.")
    further = evidence.gaps if evidence.scope == EVERY_ROW else pd.DataFrame()
    return found, further.assign(decider=review.subject, scope=EVERY_ROW, segment="all")


def build(stage: Stage) -> None:
    data = load_dataset(stage.inputs, stage.key)
    study = data.study
    cutoffs = stage.inputs.manifest("cutoffs", stage.key)
    review = stage.inputs.result("metrics", stage.key, Review) if cutoffs and not cutoffs.skipped else None
    if not study.attributes and (data.race_probabilities is None or not review):
        raise Skip(NO_ATTRIBUTES)
    scores = load_scores(stage.inputs, stage.key) if review else {}
    declines = _declines(stage, scores)
    found, further = list[Raised](), pd.DataFrame()
    stage.keep(Audited())
    if review:
        subject = review.subject
        found, further = _review_model(stage, data, review, scores[subject].probability, declines[subject]["all"])
    if study.attributes:
        rows = _compare_groups(stage, data, declines)
        is_whole = rows["attribute"].isin([attribute.name for attribute in study.attributes if not attribute.parts])
        stage.write(tables.BIAS_AUDIT, rows[is_whole & (rows["scope"] == "all")].drop(columns=["scope", "segment"]))
        stage.write(tables.DISPARITIES, pd.concat([rows, further]) if len(further) else rows)
        _write_by_group(stage, data, scores, declines)
        observed = _on_observed(rows, study)
        stage.summary += [raised.recorded().message for raised in observed]
        stage.rule_out(findings.OBSERVED_DISPARITY, "No group's raw gap is both material and significant.")
        found += observed
        if review and len(gaps := _disparities(rows, study, review.subject, "illustrative")):
            found.append(Raised(findings.ILLUSTRATIVE_DISPARITY, gap_values(gaps) | {"model": review.title}))
    for raised in found:
        stage.find(raised.kind, **raised.values)
    for kind in [kind for kind in stage.step.findings if kind.code not in {check.name for check in stage.checks}]:
        stage.leave_unevaluated(kind, "The study has no model, outcome or attribute to test this on.")
