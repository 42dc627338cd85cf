"""The candidate against the approved version: performance, swap set and fairness."""

from dataclasses import replace

import numpy as np

from mortgage_assets.analyses.policy.decisions import approved_policy, decisions
from mortgage_assets.analyses.policy.results import Loans, Row
from mortgage_assets.analyses.versions import findings, tables
from mortgage_assets.analyses.versions.results import Candidate, Comparison
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.models.versions import approval
from mortgage_assets.scoring.dropped import with_dropped_inputs
from mortgage_assets.scoring.policy import APPROVE, DECISIONS, DECLINE, REFER
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.stats.ranking import auc, delong
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.warehouse.finding import Finding
from mortgage_assets.warehouse.stage import Stage

LEAST_GROUP_ROWS = 50
MATERIAL_AIR_DROP = 0.02
"""A group whose AIR falls by more than this, to under the minimum, is materially worse off."""


def build(stage: Stage) -> None:
    candidate = stage.inputs.result("model_version", stage.key, Candidate)
    assert candidate is not None
    in_force = approval.in_force(stage.home, stage.key)
    if not in_force:
        stage.summary = [f"Version {candidate.version} is a candidate. No version is approved yet."]
        stage.keep(Comparison("", "", "", "", []))
        return
    concerns = (in_force.open_concerns or "").splitlines()
    kept = Comparison(in_force.version, in_force.approved_by or "", in_force.approved_at, in_force.note or "", concerns)
    if in_force.version == candidate.version:
        stage.summary = [f"Version {candidate.version} is the approved version."]
    else:
        stage.summary = [f"Version {candidate.version} is a candidate. The approved {in_force.version} still scores."]
        kept = _compare(stage, candidate, kept)
    stage.keep(kept)


def _compare(stage: Stage, candidate: Candidate, kept: Comparison) -> Comparison:
    approved, data = approval.approved_version(stage.home, stage.key), load_dataset(stage.inputs, stage.key)
    assert approved is not None
    if stage.study.file and any(feature.name not in data.X for feature in approved.model.features):
        data = with_dropped_inputs(data, Scorer(approved.folder), stage.home.root / stage.study.file)
    if absent := [feature.name for feature in approved.model.features if feature.name not in data.X]:
        return replace(kept, why_not=f"The study no longer has {', '.join(absent)}, which the approved version needs.")
    is_test = (data.rows["split"] == "test").to_numpy()
    rows = is_test & ~approved.was_trained_on(data)
    test = data.take(rows)
    if min(test.y.sum(), (~test.y).sum()) < MIN_PEOPLE:
        return replace(kept, why_not="The approved version was fitted on nearly all of today's test rows.")
    loans = Loans(
        test.y.astype(float), np.ones(len(test.y)), np.ones(len(test.y)) if test.weights is None else test.weights
    )
    old_p = approved.model.probability(test.X)
    old = approved_policy(stage.home, test, old_p).decide()
    new_p = load_predictions(stage.inputs, stage.key)[candidate.model]["probability"].to_numpy()[rows]
    new = decisions(stage.inputs, stage.key, candidate.model)[rows]
    gain = delong(test.y, new_p, old_p, weights=test.weights)[0]
    before, after = _measures(test, loans, old_p, old), _measures(test, loans, new_p, new)
    measured = []
    for name in before:
        low, high = (gain.low, gain.high) if name == "auc" else (np.nan, np.nan)
        values = {"approved": before[name], "candidate": after[name], "change": after[name] - before[name]}
        measured.append({"measure": name, **values, "low": low, "high": high})
    groups = _fairness(test, loans, old, new)
    stage.write(tables.VERSION_COMPARISON, measured)
    stage.write(tables.VERSION_SWAPS, _swaps(loans, old, new))
    stage.write(tables.VERSION_FAIRNESS, groups)
    stage.summary.append(f"It would change {int((old != new).sum()):,} of {len(old):,} decisions on the test set.")

    against = []

    def find(kind: Finding, **values: object) -> None:
        stage.find(kind, version=candidate.version, **values)
        against.append(kind.wording.format(version=candidate.version, **values))

    if gain.high < 0 and -gain.value > stage.study.validation.material_gain:
        find(findings.RANKS_WORSE, rows=len(old), loss=-gain.value, least=-gain.high, most=-gain.low)
    for group in groups:
        was, now = group["approved_air"], group["candidate_air"]
        if now < min(stage.study.fairness.min_air, was - MATERIAL_AIR_DROP):
            names = {"group": group["group_name"], "attribute": group["attribute"]}
            find(findings.LESS_FAIR, before=was, after=now, rows=group["n"], **names)
    return replace(kept, rows=len(old), rows_left_out=int(is_test.sum()) - len(old), against_candidate=against)


def _measures(test: Dataset, loans: Loans, p: np.ndarray, decision: np.ndarray) -> dict[str, float]:
    return {
        "auc": auc(test.y, p, weights=test.weights),
        "actual_to_expected": loans.mean(loans.y) / loans.mean(p),
        "approval_rate": loans.mean(decision == APPROVE),
        "referral_rate": loans.mean(decision == REFER),
        "decline_rate": loans.mean(decision == DECLINE),
        "bad_rate_of_approved": loans.shown_mean(loans.y, decision == APPROVE),
    }


def _swaps(loans: Loans, old: np.ndarray, new: np.ndarray) -> list[Row]:
    found = []
    for before, after in np.unique(np.column_stack([old, new]), axis=0):
        rows = (old == before) & (new == after)
        found.append(
            {
                "approved_decision": DECISIONS[before],
                "candidate_decision": DECISIONS[after],
                "n": rows.sum(),
                "share": loans.mean(rows),
                "bad_rate": loans.shown_mean(loans.y, rows),
            }
        )
    return found


def _fairness(test: Dataset, loans: Loans, old: np.ndarray, new: np.ndarray) -> list[Row]:
    found = []
    for attribute in [attribute for attribute in test.study.attributes if not attribute.parts]:
        column = test.groups[attribute.name]
        is_control = (column == attribute.reference).to_numpy()
        if is_control.sum() < LEAST_GROUP_ROWS:
            continue
        for name, size in column.value_counts(sort=False).items():
            if size < LEAST_GROUP_ROWS or name in (attribute.reference, *attribute.not_given):
                continue
            row: Row = {
                "attribute": attribute.name,
                "group_name": name,
                "control_group": attribute.reference,
                "n": size,
            }
            for label, decision in (("approved_air", old), ("candidate_air", new)):
                control_rate = loans.mean(decision != DECLINE, is_control)
                own_rate = loans.mean(decision != DECLINE, (column == name).to_numpy())
                row[label] = own_rate / control_rate if control_rate else np.nan
            found.append(row)
    return found
