"""The command that monitors a fixed version."""

import tempfile
from datetime import datetime
from pathlib import Path

import click

from mortgage_assets.cli.common import FILE, at_home, build_and_report, main
from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.home import Home


@main.command()
@click.argument("file", type=FILE)
@click.option("--study", help="[default: the only study]")
@click.option("--version", help="A version's id. [default: the approved version, else the candidate]")
@click.option("--period", help="The period of all its rows. [default: the study's period column, else the file's name]")
@click.option(
    "--as-of",
    type=click.DateTime(["%Y-%m"]),
    metavar="YYYY-MM",
    help="When its outcomes were observed. [default: its reporting date, else now]",
)
@click.option("--remove", is_flag=True, help="Take the file out of the history.")
@at_home
def monitor(
    home: Home,
    file: Path,
    study: str | None,
    version: str | None,
    period: str | None,
    as_of: datetime | None,
    remove: bool,
) -> int:
    """Add a period, or its outcomes, to the monitoring of a fixed version. Nothing is refitted."""
    from mortgage_assets.analyses.monitoring import MONITORING, intake, register
    from mortgage_assets.pipeline.plan import Partition
    from mortgage_assets.pipeline.upgrade import keep_earlier_models
    from mortgage_assets.scoring import choosing

    opened = keep_earlier_models(home)
    if not study and not version:
        study = choosing.study_for(opened, file)
    scorer = choosing.open_scorer(opened, study, version=version)
    study = scorer.record.study
    if scorer.version != scorer.record.version:
        raise UsageError(f"{scorer.version} is a challenger. Only a version's own model is monitored.")
    if study not in home.settings.studies or not home.settings.studies[study].enabled:
        raise UsageError(f"The study {study} has been removed or is not enabled, so it cannot be monitored.")

    inputs = []
    if remove:
        if not intake.take_out(home, study, file):
            raise UsageError(f"{file.name} is not in the history of {study}. `mortgage remove` removes an input.")
        remarks = [f"Took {file.name} out of the history."]
    elif _is_of_source(file, scorer.rules.source):
        inputs.append(file)
        register.folder(home, study).mkdir(exist_ok=True)
        register.entry(home, study, scorer.version, "source", register.FOLLOWS).touch()
        remarks = [f"{file.name} is now one of the home's inputs.", choosing.standing(opened, scorer)]
    else:
        request = intake.Request(file, (period or "").strip(), as_of.date() if as_of else None)
        remarks = [*intake.take_in(home, scorer, request), choosing.standing(opened, scorer)]
    click.echo("\n".join(remarks), err=True)
    return build_and_report(home, inputs, only_partition=Partition(MONITORING, study))


def _is_of_source(file: Path, source: str) -> bool:
    """Whether it is one of the source's own files, from which the warehouse builds a period and its outcomes."""
    from mortgage_assets.sources.identify import identify
    from mortgage_assets.sources.interface import SOURCES

    kinds = {kind for family in SOURCES[source].families for kind in family.file_kinds}
    if not kinds:
        return False
    with tempfile.TemporaryDirectory() as scratch:
        members, _, _ = identify(file, Path(scratch))
    return any(member.kind in kinds for member in members)
