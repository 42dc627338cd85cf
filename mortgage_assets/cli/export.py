"""The command that hands a version over."""

from functools import partial
from pathlib import Path

import click

from mortgage_assets.cli.common import at_home, main
from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.home import Home


@main.command()
@click.argument("study", required=False)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write.")
@click.option("--version", help="A version's id. [default: the approved version, else the candidate]")
@at_home
def export(home: Home, study: str | None, out: Path, version: str | None) -> None:
    """Write a folder with all that is needed to run a version elsewhere, and test rows to prove it."""
    from mortgage_assets.export.folder import write_export
    from mortgage_assets.pipeline.outputs import refuse_to_replace_inputs
    from mortgage_assets.pipeline.upgrade import keep_earlier_models
    from mortgage_assets.scoring import choosing

    if any(out.resolve().is_relative_to(folder) for folder in (home.raw, home.root / "monitoring")):
        raise UsageError(f"{out} is where the home looks for inputs. Export to another folder.")
    opened = keep_earlier_models(home)
    scorer = choosing.open_scorer(opened, study, version=version)
    if scorer.version != scorer.record.version:
        raise UsageError(
            f"{scorer.version} is a challenger. To export it, make it the study's `champion`, and run again."
        )
    standing = choosing.standing(opened, scorer)
    names = write_export(scorer, out, standing, partial(refuse_to_replace_inputs, home))
    click.echo(f"Exported {scorer.model.title} of {scorer.record.study}: {', '.join(names)}.\n{standing}", err=True)
    if scorer.record.is_simulated:
        click.echo("The model was fitted on SIMULATED data.", err=True)
    click.echo(out)
