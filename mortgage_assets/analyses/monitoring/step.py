"""Build a study's monitoring history from its stored versions. Nothing is fitted here."""

import pandas as pd

from mortgage_assets.analyses.monitoring import history, intake, register, report
from mortgage_assets.analyses.monitoring.plan import plan_of, settings_of
from mortgage_assets.analyses.monitoring.results import Monitored, monitor
from mortgage_assets.analyses.monitoring.source_periods import later_loans
from mortgage_assets.analyses.monitoring.tables import CHECKS, MEASURES
from mortgage_assets.errors import MortgageError, Skip
from mortgage_assets.models.versions import approval, store
from mortgage_assets.report.page import write_report
from mortgage_assets.scoring.choosing import open_scorer
from mortgage_assets.warehouse.stage import Stage


def build(stage: Stage) -> None:
    home, study = stage.home, stage.key
    waiting_note = _take_in_dropped_files(stage)
    following = register.following_versions(home, study)
    wanted = following | set(history.versions_with_files(home, study))
    every = []
    for record in store.versions_of(home, study):
        if record.version in wanted and (found := _monitor_version(stage, record.version, record.version in following)):
            every.append(found)
    if not every:
        raise Skip(waiting_note or "there is no period yet beyond those that the version was built on")
    if waiting_note:
        stage.notes.append(f"Not everything is monitored, because {waiting_note}.")
    every.sort(key=lambda monitored: monitored.is_approved)
    current = every[-1]

    stage.write(MEASURES, pd.concat([monitored.measures for monitored in every], ignore_index=True))
    stage.sizes = {"period" if len(current.periods) == 1 else "periods": len(current.periods)}
    stage.summary.append(f"Version {current.version} is {'' if current.is_approved else 'not '}the approved one.")
    for topic in CHECKS:
        reading = current.reading(topic)
        sentence = f"{topic.capitalize()}: {reading.sentence}"
        stage.check(topic, None if reading.status is None else reading.status != "red", sentence)
        stage.summary.append(sentence)
    write_report(stage, report.page(study, current, every[:-1]))


def _take_in_dropped_files(stage: Stage) -> str:
    """Returns why some files must go on waiting, if any must."""
    home, study = stage.home, stage.key
    for path in register.waiting_files(home, study):
        if not approval.in_force(home, study):
            return (
                f"the files in {register.drop_folder(home, study).relative_to(home.root)} wait for an approved version"
            )
        try:
            stage.notes += intake.take_in(home, open_scorer(home, study), intake.Request(path))[1:]
        except MortgageError as error:
            raise MortgageError(f"{path} cannot be monitored, so correct it or move it away. {error}") from None
    return ""


def _monitor_version(stage: Stage, version: str, follows_source: bool) -> Monitored | None:
    scorer = open_scorer(stage.home, stage.key, version=version)
    settings = settings_of(scorer.record, scorer.rules.source)
    plan = plan_of(scorer.folder, settings)
    loans = history.loans_of(stage.home, stage.key, version)
    if follows_source:
        later = later_loans(stage, scorer, settings, plan)
        if not later.empty:  # The source's own period has outcomes, so it replaces a file's of the same name.
            others = [] if loans.empty else [loans[~loans["period"].isin(later["period"])]]
            loans = pd.concat([later, *others], ignore_index=True)
    return None if loans.empty else monitor(loans, scorer, plan)
