"""The commands that decide on applications."""

from pathlib import Path

import click

from mortgage_assets.cli.common import FILE, at_home, main
from mortgage_assets.warehouse.home import Home


@main.command()
@click.argument("file", type=FILE)
@click.option("--study", help="[default: the only study]")
@click.option("--model", help="scorecard, xgboost or lightgbm. [default: the champion]")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .parquet file.")
@at_home
def score(home: Home, file: Path, study: str | None, model: str | None, out: Path) -> None:
    """Score new applications, with reasons for each decline."""
    from mortgage_assets.pipeline.outputs import refuse_to_replace_inputs
    from mortgage_assets.scoring.scorer import Scorer, study_for

    refuse_to_replace_inputs(home, out, file)
    scorer = Scorer(home, study or study_for(home, file), model)
    click.echo("\n".join(scorer.score_file(file, out)), err=True)
    _warn_if_stale(home, scorer.study.name)
    click.echo(out)


def _warn_if_stale(home: Home, study: str) -> None:
    from mortgage_assets.pipeline import plan
    from mortgage_assets.sources import inventory
    from mortgage_assets.warehouse.step import STUDIES

    found, partition = inventory.remembered(home), plan.Partition(STUDIES, study)
    if "cutoffs" in plan.out_of_date(home, partition, found) or plan.staleness(home, partition, found):
        click.echo("This model is stale: its data or settings have changed since. See `mortgage status`.", err=True)


@main.command()
@click.argument("row_id", metavar="ID")
@click.option("--study", help="[default: the study that has the row]")
@click.option("--model", help="scorecard, xgboost or lightgbm. [default: the champion]")
@at_home
def explain(home: Home, row_id: str, study: str | None, model: str | None) -> None:
    """Show one loan: inputs, points, reasons, and the history behind its label."""
    from mortgage_assets.scoring.one_loan import explain

    click.echo(explain(home, row_id, study, model))
