"""Turn the search's results into its tables and findings."""

from dataclasses import dataclass

import pandas as pd

from mortgage_assets.analyses.alternatives import findings, tables
from mortgage_assets.analyses.alternatives.confirmation import FINALIST_ALPHA, Tested
from mortgage_assets.analyses.alternatives.result import Searched
from mortgage_assets.analyses.alternatives.search import Trial, is_on_frontier
from mortgage_assets.analyses.alternatives.yardstick import harmed_group
from mortgage_assets.analyses.disparities.wording import say_group
from mortgage_assets.analyses.performance.review import Review
from mortgage_assets.models.fairness_penalty import Group
from mortgage_assets.report.elements import counted
from mortgage_assets.studies.dataset import Study
from mortgage_assets.warehouse.stage import Stage


@dataclass(frozen=True)
class TestResults:
    """The model as it is on the test set, and the finalists in the order in which they were tested."""

    rows: int
    auc: float
    air: float
    approval_rate: float
    finalists: list[tuple[Trial, Tested]]

    @property
    def chosen(self) -> tuple[Trial, Tested] | None:
        """The finalist that is confirmed, or else the first."""
        return min(self.finalists, key=lambda finalist: bool(finalist[1].fault), default=None)


def _test_columns(tested: Tested) -> dict[str, object]:
    return {
        "test_auc": tested.auc,
        "test_air": tested.air,
        "test_approval_rate": tested.approval_rate,
        "air_gain": tested.air_gain.value,
        "air_gain_low": tested.air_gain.low,
        "air_gain_high": tested.air_gain.high,
        "auc_change": tested.auc_change.value,
        "auc_change_low": tested.auc_change.low,
        "auc_change_high": tested.auc_change.high,
        "harm": harmed_group(tested.by_group),
        "is_confirmed": not tested.fault,
    }


def _log(stage: Stage, study: Study, review: Review, trials: list[Trial], results: TestResults) -> pd.DataFrame:
    rows = []
    for trial in trials:
        candidate = trial.candidate
        row: dict[str, object] = {
            "model": review.subject,
            "auc": trial.auc,
            "air": trial.air,
            "is_on_frontier": is_on_frontier(trial, trials),
            "is_chosen": results.chosen is not None and trial is results.chosen[0],
            "candidate_model": candidate.model,
            "penalty_weight": candidate.penalty.weight if candidate.penalty else None,
            "harm": trial.harm,
            "is_confirmed": False,
        }
        if trial is trials[0]:
            row |= {"setting": "", "description": f"{review.title} as it is"}
            row |= {"test_auc": results.auc, "test_air": results.air, "test_approval_rate": results.approval_rate}
        else:
            row |= {"setting": candidate.setting(stage.study.exclude), "description": candidate.describe(study)}
        for finalist, tested in results.finalists:
            if finalist is trial:
                row |= _test_columns(tested)
        rows.append(row)
    return pd.DataFrame(rows, columns=tables.ALTERNATIVES.names[1:])


def _evidence(description: str, results: TestResults, tested: Tested) -> str:
    gain = tested.air_gain
    return (
        f"on {results.rows:,} test rows, {description} takes the lowest AIR from {results.air:.3f} to "
        f"{tested.air:.3f} and the AUC from {results.auc:.3f} to {tested.auc:.3f}; at the same approval rate the AIR "
        f"changes by {gain.value:+.3f} ({1 - FINALIST_ALPHA:.1%} interval {gain.low:+.3f} to {gain.high:+.3f})"
    )


def _adoption(stage: Stage, review: Review, trial: Trial) -> str:
    lines = " and ".join(f"`{line}`" for line in trial.candidate.setting(stage.study.exclude).split("\n"))
    words = f"Adopt it by setting {lines} in the study's settings"
    if stage.study.fairness_penalty and not trial.candidate.penalty:
        words += ", without `fairness_penalty`"
    if not review.is_fitted:
        return f"{words} and deciding by it in place of your score"
    return words if review.subject == review.champion else f"{words} and approving the new version"


def _conclude(
    stage: Stage, study: Study, review: Review, is_illustrative: bool, candidates: int, results: TestResults
) -> str:
    """Record the finding, and return its words."""
    kind = findings.NONE_CONFIRMED
    values = {"model": review.title, "candidates": counted(candidates, "candidate")}
    if results.chosen is None:
        values["why"] = "In validation, none is materially fairer within the AUC tolerance and harmless to every group."
    else:
        trial, tested = results.chosen
        values["evidence"] = _evidence(trial.candidate.describe(study), results, tested)
        values["response"] = stage.study.fairness.alternative_response.strip()
        if tested.fault:
            values["why"] = f"The best fails because {tested.fault}: {values['evidence']}."
        elif is_illustrative:
            kind = findings.ILLUSTRATIVE
        elif values["response"]:
            kind = findings.ANSWERED
        else:
            kind = findings.EXISTS
            values["adoption"] = _adoption(stage, review, trial)
    stage.find(kind, **values)
    if kind is not findings.EXISTS:
        stage.rule_out(findings.EXISTS, "None is confirmed at the real cut-off, or it is answered in writing.")
        stage.summary.append(kind.wording.format(**values))  # A concern is printed with the conclusions.
    stage.find(findings.ATTRIBUTES_USED)
    return kind.wording.format(**values)


def publish(
    stage: Stage,
    study: Study,
    review: Review,
    groups: list[Group],
    is_illustrative: bool,
    trials: list[Trial],
    results: TestResults,
) -> None:
    """Write the log of candidates, the chosen one's effect on each group, and the findings."""
    stage.write(tables.ALTERNATIVES, _log(stage, study, review, trials, results))
    by_group = results.chosen[1].by_group.assign(model=review.subject) if results.chosen else []
    stage.write(tables.ALTERNATIVE_GROUPS, by_group)
    summary = _conclude(stage, study, review, is_illustrative, len(trials) - 1, results)
    names = list(dict.fromkeys(say_group(*group) for group in groups))
    stage.keep(Searched(summary, names, is_illustrative, results.rows))
