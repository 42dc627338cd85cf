"""The commands that decide on applications."""

from pathlib import Path

import click

from mortgage_assets.cli.common import FILE, at_home, main
from mortgage_assets.warehouse.home import Home

_MODEL = click.option("--model", help="One of the version's challengers, by name. [default: its champion]")


@main.command()
@click.argument("file", type=FILE)
@click.option("--study", help="[default: the only study]")
@_MODEL
@click.option("--version", help="A version's id. [default: the approved version, else the candidate]")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .parquet file.")
@at_home
def score(home: Home, file: Path, study: str | None, model: str | None, version: str | None, out: Path) -> None:
    """Approve, decline or refer new applications, with reasons for each decline."""
    from mortgage_assets.pipeline.outputs import refuse_to_replace_inputs
    from mortgage_assets.pipeline.upgrade import keep_earlier_models
    from mortgage_assets.scoring import choosing
    from mortgage_assets.scoring.files import score_file
    from mortgage_assets.scoring.scored import keeping

    refuse_to_replace_inputs(home, out, file)
    opened = keep_earlier_models(home)
    if not study and not version:
        study = choosing.study_for(opened, file)
    scorer = choosing.open_scorer(opened, study, model, version)
    with keeping(home, scorer, file) as keep:
        remarks = score_file(scorer, file, out, keep)
    remarks.append(choosing.standing(opened, scorer))
    if not keep:
        remarks.append("The home is read-only, so `mortgage explain` will not find these applications.")
    if not version and not scorer.is_approved and _is_stale(home, scorer.record.study):
        remarks.append("This model is stale: its data or settings have changed since. See `mortgage status`.")
    click.echo("\n".join(remarks), err=True)
    click.echo(out)


def _is_stale(home: Home, study: str) -> bool:
    from mortgage_assets.pipeline import plan
    from mortgage_assets.sources import inventory
    from mortgage_assets.warehouse.step import STUDIES

    if study not in home.settings.studies:
        return False
    found, partition = inventory.remembered(home), plan.Partition(STUDIES, study)
    return "model_version" in plan.out_of_date(home, partition, found) or bool(plan.staleness(home, partition, found))


@main.command()
@click.argument("row_id", metavar="ID")
@click.option("--study", help="[default: the study that has the row]")
@_MODEL
@click.option("--version", help="A version's id. [default: the one that scored it, or that scores now]")
@click.option("--in-study", is_flag=True, help="The study's own row, although an application with that id was scored.")
@at_home
def explain(home: Home, row_id: str, study: str | None, model: str | None, version: str | None, in_study: bool) -> None:
    """Show one scored application or loan: inputs, points, reasons, and the history behind its label."""
    from mortgage_assets.pipeline.upgrade import keep_earlier_models
    from mortgage_assets.scoring.one_loan import explain

    click.echo(explain(keep_earlier_models(home), row_id, study, model, version, in_study))
