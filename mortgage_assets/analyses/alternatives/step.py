"""The step `alternatives`: search on training rows, then confirm on the test set. Nothing is adopted."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mortgage_assets.analyses.alternatives import findings, reporting, tables
from mortgage_assets.analyses.alternatives.candidates import Candidate
from mortgage_assets.analyses.alternatives.confirmation import Decided, Refits, Tested, compare, decide_as_adopted
from mortgage_assets.analyses.alternatives.result import Searched
from mortgage_assets.analyses.alternatives.search import FIRST_WEIGHT, Search, Trial, finalists, is_on_frontier
from mortgage_assets.analyses.alternatives.shares import gap_shares
from mortgage_assets.analyses.alternatives.yardstick import Aim, Yardstick
from mortgage_assets.analyses.disparities import rates
from mortgage_assets.analyses.disparities.groups import Audited
from mortgage_assets.analyses.disparities.tables import DISPARITIES, PROXIED_DISPARITIES
from mortgage_assets.analyses.performance.review import Review, Scores, load_review, load_scores
from mortgage_assets.analyses.policy.decisions import Screening, declined, screen_by_settings
from mortgage_assets.errors import Skip
from mortgage_assets.models.fairness_penalty import Group, control_groups, known_groups, memberships
from mortgage_assets.models.folds import validation_folds
from mortgage_assets.models.interface import CREDIT_MODELS, fitted_names
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.models.training import load_fittable
from mortgage_assets.report.elements import capital
from mortgage_assets.settings.fairness_penalty import PenaltySettings
from mortgage_assets.stats.ranking import or_ones
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.warehouse.stage import Stage

MAX_FITTED_ROWS, MAX_HELD_ROWS = 20_000, 20_000
"""The search only ranks candidates. A finalist is fitted on every training row."""
FITS_OF_OWN_MODEL, FITS_OF_OTHERS = 4, 2
"""The weights tried in a sweep. The model under review comes first, and the others start where it ended."""
EXTREME_APPROVAL_RATE = 0.001


@dataclass(frozen=True)
class Case:
    """The model under review, its disparity, and what a candidate is built from."""

    data: Dataset
    review: Review
    scores: Scores
    approved: np.ndarray
    """1 for each row that the model under review does not decline."""
    is_illustrative: bool
    """Only the stricter illustrative cut-off shows the disparity, and every figure is at that cut-off."""
    aim: Aim
    models: dict[str, Model]
    screening: Screening
    present: Candidate
    """The model under review. The champion's settings stand in for one that this study does not fit."""

    def yardstick(self, rows: np.ndarray) -> Yardstick:
        yardstick = Yardstick(self.data.take(rows), self.screening.is_knocked_out[rows], self.aim)
        if not yardstick.can_measure:
            raise Skip("the groups with a disparity have too few rows to compare candidates on")
        return yardstick


def _groups_with_disparity(stage: Stage, data: Dataset, subject: str) -> tuple[list[Group], bool]:
    """The groups, and whether it takes the illustrative cut-off to show them."""
    audited = stage.inputs.result("bias_audit", stage.key, Audited) or Audited()
    reported = rates.judged(stage.inputs.read(DISPARITIES, stage.key), data.study.attributes)
    reported = reported[reported["decider"] == subject]
    real = pd.concat([reported[reported["scope"] == audited.scope], stage.inputs.read(PROXIED_DISPARITIES, stage.key)])
    for rows, is_illustrative in ((real, False), (reported[reported["scope"] == "illustrative"], True)):
        gaps = rows[rows["verdict"] == "disparity"]
        if gaps["is_main"].any():  # A small group's AIR is mostly noise, and would always be the lowest.
            gaps = gaps[gaps["is_main"].astype(bool)]
        if len(gaps):
            return sorted(set(map(Group, gaps["attribute"], gaps["group_name"]))), is_illustrative
    raise Skip("the model under review shows no disparity")


def _load_case(stage: Stage, data: Dataset) -> Case:
    review = load_review(stage.inputs, stage.key)
    groups, is_illustrative = _groups_with_disparity(stage, data, review.subject)
    models = {name: read_model(stage.inputs, stage.key, name) for name in fitted_names()}
    name = review.subject if review.subject in models else review.champion
    adopted = stage.study.fairness_penalty
    return Case(
        data,
        review,
        load_scores(stage.inputs, stage.key)[review.subject],
        1.0 - declined(stage.inputs, stage.key, review.subject, is_illustrative),
        is_illustrative,
        Aim(groups, stage.study.fairness),
        models,
        screen_by_settings(data, stage.study.policy.knock_outs),
        Candidate(name, penalty=adopted if adopted and adopted.model == name else None),
    )


def _first_penalty(case: Case, train: Dataset, approval_rate: float) -> PenaltySettings:
    """On the groups with a disparity, and on the other main groups so that the gap is not passed on to them."""
    if case.present.penalty:
        return case.present.penalty.model_copy(update={"weight": FIRST_WEIGHT})
    controls, weights = control_groups(train), or_ones(train.weights, len(train.rows))
    groups = [group for group in known_groups(train) if group.name != controls[group.attribute]]
    shares = np.average(memberships(train, groups)[0], axis=0, weights=weights)
    names: dict[str, list[str]] = {}
    for group, share in zip(groups, shares, strict=True):
        if group in case.aim.groups or share >= case.aim.limits.main_group_share:
            names.setdefault(group.attribute, []).append(group.name)
    rate = round(float(np.clip(approval_rate, EXTREME_APPROVAL_RATE, 1 - EXTREME_APPROVAL_RATE)), 3)
    return PenaltySettings(model=case.present.model, weight=FIRST_WEIGHT, approval_rate=rate, groups=names)


def _at_most(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def _search(stage: Stage, case: Case, train: Dataset, ranked: list[str]) -> tuple[list[Trial], float]:
    """Every candidate's trial, and the least validation AUC that is within the tolerance."""
    data, present = case.data, case.present
    train_rows = np.flatnonzero(data.rows["split"] == "train")
    is_fitted, is_held = validation_folds(train, stage.seed)[0]
    fitted = _at_most(train_rows[is_fitted], MAX_FITTED_ROWS, stage.seed)
    held = _at_most(train_rows[is_held], MAX_HELD_ROWS, stage.seed)
    yardstick = case.yardstick(held)
    approval_rate = yardstick.approval_rate(case.approved[held])
    estimators = {name: model.estimator for name, model in case.models.items()}
    search = Search(estimators, data.take(fitted), data.take(held), yardstick, approval_rate, stage.seed)

    if case.review.is_fitted:
        is_own_fit = case.review.subject in case.models
        search.start_from(present if is_own_fit else Candidate(case.review.subject), search.score(present))
        reference_auc = yardstick.auc(search.score(replace(present, penalty=None)))
    else:
        search.start_from(Candidate(case.review.subject), case.scores.probability[held])
        reference_auc = search.trials[0].auc

    protected = tuple(feature.name for feature in data.study.features if feature.name in data.study.protected_features)
    if len(protected) == len(data.study.features):
        raise Skip("every feature is a protected attribute")
    least_auc = reference_auc - stage.study.fairness.auc_tolerance
    penalty = _first_penalty(case, train, approval_rate)
    for name in sorted(estimators, key=lambda name: name != present.model):
        plain = Candidate(name, protected)
        if search.attempt(plain).auc >= least_auc and estimators[name].takes_penalty:
            fits = FITS_OF_OWN_MODEL if name == present.model else FITS_OF_OTHERS
            penalty = penalty.model_copy(update={"weight": search.sweep(plain, penalty, least_auc, fits)})
    # A knock-out rule would go on declining by a feature that the model had lost.
    kept = {*protected, *(rule.column for rule in case.screening.rules)}
    removals = search.remove(Candidate(present.model, protected), [name for name in ranked if name not in kept])
    # A removal also rids the fit of that feature's noise, so the best one and a penalty together can beat either.
    usable = [trial for trial in removals if trial.auc >= least_auc and is_on_frontier(trial, search.trials)]
    if usable and estimators[present.model].takes_penalty:
        fairest = max(usable, key=lambda trial: trial.air).candidate
        search.sweep(fairest, penalty, least_auc, FITS_OF_OTHERS)
    return search.trials, least_auc


def _confirm(stage: Stage, case: Case, chosen: list[Trial]) -> reporting.TestResults:
    """Test the finalists in turn, until one is confirmed."""
    rows = np.flatnonzero((case.data.rows["split"] == "test") & case.scores.can_test)
    yardstick = case.yardstick(rows)
    present = Decided(case.scores.probability, case.approved).take(rows)
    auc = reference_auc = yardstick.auc(present.probability)
    refits = Refits(stage, case.data, case.models)
    if chosen and case.present.penalty and case.review.is_fitted:
        # The tolerance is spent once. Otherwise each adoption would be followed by a demand for the next.
        plain = refits.predictions(Candidate(case.present.model))
        reference_auc = max(auc, yardstick.auc(plain["probability"].to_numpy()[rows]))
    least_auc = reference_auc - stage.study.fairness.auc_tolerance
    tested: list[tuple[Trial, Tested]] = []
    for trial in chosen:
        model = case.models[trial.candidate.model]
        if any(bolder.candidate.model == model.name and not seen.air_gain.low > 0 for bolder, seen in tested):
            continue  # A gentler change to the same model would gain even less.
        predictions = refits.predictions(trial.candidate)
        new = decide_as_adopted(stage, case.data, model, predictions, case.screening, case.is_illustrative)
        result = compare(yardstick, present, new.take(rows), least_auc, case.review.subject in case.models)
        tested.append((trial, result))
        if not result.fault:
            break
    air, approval_rate = yardstick.lowest_air(present.approved), yardstick.approval_rate(present.approved)
    return reporting.TestResults(len(rows), auc, air, approval_rate, tested)


def _note_adopted_penalty(stage: Stage) -> None:
    if adopted := stage.study.fairness_penalty:
        title = capital(CREDIT_MODELS[adopted.model].title)
        stage.find(findings.TRAINED_WITH_PENALTY, Model=title, attributes=", ".join(adopted.groups))


def _seek(stage: Stage, data: Dataset) -> None:
    case, train = _load_case(stage, data), data.split("train")
    shares = gap_shares(case.models[case.present.model], train, case.aim.groups, stage.seed)
    ranked = list(shares.loc[shares["contribution"] > 0, "feature"].unique())
    trials, least_auc = _search(stage, case, train, ranked)
    results = _confirm(stage, case, finalists(trials, least_auc))
    stage.write(tables.GAP_SHARES, shares.assign(model=case.present.model))
    reporting.publish(stage, data.study, case.review, case.aim.groups, case.is_illustrative, trials, results)


def build(stage: Stage) -> None:
    data = load_fittable(stage)
    _note_adopted_penalty(stage)
    try:
        _seek(stage, data)
    except Skip as reason:
        if not stage.study.fairness_penalty:
            raise
        # A skipped step publishes nothing, and the note on the adopted penalty must stand.
        stage.keep(Searched(f"No further alternative was sought: {reason}."))
        stage.leave_unevaluated(findings.EXISTS, f"None was sought: {reason}.")
