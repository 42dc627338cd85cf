"""The step `cutoffs`: set each model's cut-off without the test set, then measure the policy on it."""

import math
from dataclasses import asdict

import numpy as np
import pandas as pd

from mortgage_assets.analyses.performance.review import load_review
from mortgage_assets.analyses.performance.segments import segments
from mortgage_assets.analyses.policy import cutoffs, findings, results, tables
from mortgage_assets.analyses.policy.cutoffs import Costs
from mortgage_assets.analyses.policy.decisions import (
    DECISIONS_FILE,
    Policy,
    Screening,
    approved_policy,
    illustrative_column,
    screen_by_settings,
)
from mortgage_assets.analyses.policy.results import Loans, PolicyFacts
from mortgage_assets.errors import UsageError
from mortgage_assets.models.interface import baseline_name
from mortgage_assets.models.model import read_model
from mortgage_assets.models.predictions import Entry, load_lineup, load_predictions
from mortgage_assets.models.versions.approval import APPROVED
from mortgage_assets.scoring.policy import APPROVE, DECLINE, NEVER, CutOff, RatingScale
from mortgage_assets.stats.rates import effective_size
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.warehouse.stage import Stage

COST_TOLERANCE = 0.01
APPROVAL_TOLERANCE = 0.05
"""A cut-off misses its purpose when it is further off than these, and by more than chance."""
ONE_SIDED_Z, TWO_SIDED_Z = 1.645, 1.96


def loans_of(data: Dataset, one_exposure: float | None) -> Loans:
    """Every row's outcome, exposure and weight. A loan without an amount takes the median."""
    given = data.rows["exposure_usd"]
    exposure = given.fillna(given.median() if given.notna().any() else cutoffs.EQUAL_EXPOSURE_USD).to_numpy(float)
    return Loans(
        data.rows["is_bad"].fillna(False).to_numpy(float),
        np.full(len(given), one_exposure) if one_exposure else exposure,
        np.ones(len(given)) if data.weights is None else data.weights,
    )


def _probability_under(stage: Stage, score: float) -> float:
    """The PD from which whole points fall under this score."""
    champion = load_review(stage.inputs, stage.key).champion
    if not champion:
        raise UsageError("A policy in points needs a fitted model. For your own score, give `cutoff`.")
    return read_model(stage.inputs, stage.key, champion).probability_at(math.ceil(score) - 0.5)


def choose_cut_off(
    stage: Stage, entry: Entry, costs: Costs, p: np.ndarray, loans: Loans, is_open: np.ndarray
) -> tuple[str, CutOff]:
    """What sets a model's cut-off, and the cut-off.

    Args:
        stage: The step.
        entry: The model.
        costs: The study's.
        p: Its held-out PDs on the calibration rows.
        loans: Those rows.
        is_open: Which of them the knock-out rules leave to the score.
    """
    settings = stage.study.policy

    def passing(share: float) -> float:
        return cutoffs.threshold_passing(p[is_open], loans.weights[is_open], share * loans.weights.sum())

    if entry.threshold is not None:
        rule, threshold = "given", entry.threshold
    elif settings.min_score is not None:
        rule, threshold = "score", _probability_under(stage, settings.min_score)
    elif settings.max_pd:
        rule, threshold = "pd", settings.max_pd
    elif settings.approval_rate:
        rule, threshold = "approval rate", passing(settings.approval_rate + (settings.referral_rate or 0))
    elif np.isnan(costs.threshold) or not entry.is_probability:
        rule, threshold = "approval rate", passing(1 - loans.mean(loans.y))
    else:
        rule, threshold = "costs", costs.threshold
    if settings.refer_below_score is not None:
        refer_threshold = _probability_under(stage, settings.refer_below_score)
    elif settings.referral_rate:
        refer_threshold = passing(loans.mean(is_open & (p < threshold)) - settings.referral_rate)
    else:
        refer_threshold = settings.refer_from_pd or NEVER
    if (settings.refer_from_pd or settings.refer_below_score is not None) and refer_threshold >= threshold:
        raise UsageError(
            f"The referral band would start at a PD of {refer_threshold:.2%}, but {entry.title} already declines from "
            f"{threshold:.2%}. The band lies on the approving side of the cut-off: move either of them."
        )
    return rule, CutOff(threshold, refer_threshold)


def build(stage: Stage) -> None:
    data = load_dataset(stage.inputs, stage.key)
    lineup, scores = load_lineup(stage.inputs, stage.key), load_predictions(stage.inputs, stage.key)
    costs, loans = cutoffs.assume(data.study, stage.study.costs), loans_of(data, stage.study.costs.ead_usd)
    screening = screen_by_settings(data, stage.study.policy.knock_outs)
    held = np.flatnonzero(data.rows["is_calibration"])
    test = np.flatnonzero(data.rows["split"] == "test")
    is_open = ~(screening.is_knocked_out | screening.is_untestable)
    policies, decided = {}, {}
    chosen, curves, outcomes = [], [], []
    for name, entry in lineup.items():
        p = scores[name]["probability"].to_numpy()
        held_out = scores[name]["held_out_probability"].fillna(scores[name]["probability"]).to_numpy()[held]
        if name == APPROVED:
            policy = approved_policy(stage.home, data, p)
        else:
            policy = Policy(
                *choose_cut_off(stage, entry, costs, held_out, loans.take(held), is_open[held]), screening, p
            )
        threshold, refer_threshold = policy.cut_off.threshold, policy.cut_off.refer_threshold
        decline_rate = loans.take(held).mean((held_out >= threshold) | policy.screening.is_knocked_out[held])
        illustrative = np.nan
        if decline_rate < cutoffs.FEW_DECLINES:
            illustrative = cutoffs.threshold_declining(held_out, cutoffs.ILLUSTRATIVE_DECLINES, loans.weights[held])
        policies[name] = policy
        decided[name] = policy.decide()
        decided[illustrative_column(name)] = policy.decide(np.fmin(threshold, illustrative))
        chosen.append(
            {
                "model": name,
                "threshold": threshold,
                "refer_threshold": refer_threshold if refer_threshold < threshold else np.nan,
                "rule": policy.rule,
                "decline_rate": decline_rate,
                "illustrative_threshold": illustrative,
                **asdict(costs),
            }
        )
        for sample, rows, values in (("calibration", held, held_out), ("test", test, p[test])):
            part, grid = loans.take(rows), cutoffs.curve_thresholds(values, [threshold, illustrative])
            curve = cutoffs.curve(values, part.y, part.exposure, costs, grid, part.weights)
            curves.append(curve.assign(model=name, sample=sample))
        outcomes += [row | {"model": name} for row in _outcomes(data, policy, illustrative, loans, costs)]
    stage.write(tables.CUTOFFS, chosen)
    stage.write(tables.COST_CURVE, pd.concat(curves))
    stage.write(tables.CUTOFF_RESULTS, outcomes)
    pd.DataFrame(decided).to_parquet(stage.study_file(DECISIONS_FILE))
    _write_comparisons(stage, policies, decided, test, loans.take(test))
    stage.write(tables.KNOCK_OUT_RESULTS, results.knock_out_results(screening, test, loans.take(test)))
    review = load_review(stage.inputs, stage.key)
    _judge(stage, review.title, policies[review.subject], test, loans.take(test), costs)
    _remark_on_rules(stage, screening)
    is_train = (data.rows["split"] == "train").to_numpy()
    stage.keep(
        PolicyFacts(
            mean_exposure_usd=loans.take(test).mean(loans.exposure[test]),
            recent_bad_rate=loans.take(held).mean(loans.y[held]),
            long_run_bad_rate=loans.mean(
                loans.y, is_train if is_train.any() else data.rows["is_calibration"].to_numpy()
            ),
            has_own_exposures=bool(data.rows["exposure_usd"].notna().any() and not stage.study.costs.ead_usd),
        )
    )


def _outcomes(data: Dataset, policy: Policy, illustrative: float, loans: Loans, costs: Costs) -> list[results.Row]:
    """The policy, and plain cut-offs to compare it with, on each part of the test set."""
    p = policy.probability
    compared = {"chosen": (policy.cut_off.threshold, policy.decide())}
    for name, threshold in (("illustrative", illustrative), ("0.5", 0.5), ("approve everyone", NEVER)):
        if not np.isnan(threshold):
            compared[name] = threshold, np.where(p >= threshold, DECLINE, APPROVE)
    found = []
    for where, rows in segments(data):
        if where["split"] != "test":
            continue
        for name, (threshold, decision) in sorted(compared.items(), key=lambda pair: pair[1][0]):
            place = {
                "policy": name,
                "threshold": threshold,
                "dimension": where["dimension"],
                "segment": where["segment"],
            }
            found.append(place | results.policy_result(decision[rows], p[rows], loans.take(rows), costs))
    return found


def _write_comparisons(
    stage: Stage, policies: dict[str, Policy], decided: dict[str, np.ndarray], test: np.ndarray, loans: Loans
) -> None:
    scale, baseline = RatingScale.of(stage.study.policy.grades), baseline_name()
    swaps, grades = [], []
    for name, policy in policies.items():
        p = policy.probability[test]
        grades += [row | {"model": name} for row in results.rating_grades(scale, p, loans)]
        if baseline in policies and name not in (baseline, APPROVED):
            # A knocked-out row is declined by both, whatever the score.
            risk = np.where(policy.screening.is_knocked_out[test], np.inf, p)
            declines = decided[illustrative_column(baseline)][test] == DECLINE
            swaps += [row | {"model": name} for row in results.swap_sets(risk, declines, loans)]
    stage.write(tables.SWAP_SETS, swaps)
    stage.write(tables.RATING_GRADES, grades)


def _judge(stage: Stage, title: str, policy: Policy, test: np.ndarray, loans: Loans, costs: Costs) -> None:
    """Whether the cut-off of the model under review does what it was set for."""
    decision = policy.decide()[test]
    about = {"model": title, "rows": len(test)}
    if (decision == DECLINE).all():
        stage.find(findings.DECLINES_EVERYONE, threshold=policy.cut_off.threshold, **about)
    else:
        stage.rule_out(
            findings.DECLINES_EVERYONE, f"It declines {loans.mean(decision == DECLINE):.1%} of the test set."
        )

    if policy.rule == "costs":
        of_everyone = loans.costs(loans.y, np.zeros(len(test), bool), costs)
        changes = loans.costs(loans.y, policy.probability[test] >= policy.cut_off.threshold, costs) - of_everyone
        excess = changes.sum() / max(of_everyone.sum(), 1)
        if excess > COST_TOLERANCE and changes.sum() > ONE_SIDED_Z * changes.std() * np.sqrt(len(test)):
            stage.find(findings.CUTOFF_LOSES, excess=excess, **about)
        else:
            stage.rule_out(findings.CUTOFF_LOSES, f"It changes the cost of approving everyone by {excess:+.1%}.")
    else:
        stage.leave_unevaluated(findings.CUTOFF_LOSES, "Costs did not set this cut-off.")

    wanted = stage.study.policy.approval_rate
    if wanted and policy.rule == "approval rate":
        found = loans.mean(decision == APPROVE)
        noise = TWO_SIDED_Z * math.sqrt(wanted * (1 - wanted) / effective_size(loans.weights))
        if abs(found - wanted) > APPROVAL_TOLERANCE + noise:
            stage.find(findings.MISSES_APPROVAL_RATE, wanted=wanted, found=found, **about)
        else:
            stage.rule_out(findings.MISSES_APPROVAL_RATE, f"It approves {found:.1%} of the test set.")
    else:
        stage.leave_unevaluated(findings.MISSES_APPROVAL_RATE, "No approval rate was asked for.")


def _remark_on_rules(stage: Stage, screening: Screening) -> None:
    for name, own in screening.fields.items():
        is_own = np.array([rule.column == name for rule in screening.rules], bool)
        if is_own.any() and not screening.is_met[:, is_own].any():
            stage.find(findings.RULE_NEVER_MET, column=name)
        elif not is_own.any() and not own.is_feature:
            stage.find(findings.RULE_NOT_TESTED, column=name)
