"""The commands that build, show and clear a home."""

import sys
from pathlib import Path
from typing import Any

import click

from mortgage_assets.cli.common import at_home, build_and_report, edit_study, main
from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import is_home


@main.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--data-only", is_flag=True, help="Stop at cohorts and samples.")
@click.option(
    "--workers", type=click.IntRange(1), help="Partitions to build side by side. [default: as cores and memory allow]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Send each partition's run to this Dask scheduler.")
@at_home
def run(home: Home, paths: tuple[Path, ...], **options: Any) -> int:
    """Take in Freddie Mac and HMDA files, zips or folders, and build whatever is out of date."""
    return build_and_report(home, list(paths), **options)


@main.command()
@click.argument("study", required=False)
@at_home
def experiments(home: Home, study: str | None) -> int:
    """Run the slower comparisons for a study, or for all. Their results join the report."""
    home.choose_study(study or next(iter(home.built("study_dataset")), None))
    return build_and_report(home, study=study, experiments=True)


@main.command()
@click.argument("query")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@at_home
def sql(home: Home, query: str, form: str) -> None:
    """Query the views. `SHOW TABLES` lists them."""
    from mortgage_assets.pipeline.printing import print_query
    from mortgage_assets.pipeline.summary import has_simulated_data

    if not home.root.is_dir():
        raise UsageError(f"There is no home at {home.root}. Name it with --home, or start with `mortgage run`.")
    print_query(home, query, form, sys.stdout)
    if has_simulated_data(home):
        click.echo("This home holds SIMULATED data.", err=True)


@main.command()
@at_home
def status(home: Home) -> None:
    """Say what is built, what is stale, and why."""
    from mortgage_assets.pipeline import summary

    click.echo("\n".join(summary.status(home)))


@main.command()
@click.argument("name")
@at_home
def remove(home: Home, name: str) -> None:
    """Remove a study, or stop using an input file or folder, with what was built from it. Your files stay."""
    from mortgage_assets.analyses.monitoring import MONITORING
    from mortgage_assets.models.versions.approval import after_study_removal
    from mortgage_assets.pipeline import plan, removal
    from mortgage_assets.pipeline.upgrade import keep_earlier_models
    from mortgage_assets.sources import inventory
    from mortgage_assets.warehouse.step import STUDIES

    if not is_home(home.root):
        raise UsageError(f"There is no home at {home.root}. Name it with --home.")
    if name in {*home.settings.studies, *home.manifests("study_dataset")}:
        keep_earlier_models(home)
        gone = [plan.Partition(STUDIES, name)]
        if home.manifest("monitoring", name):
            gone.append(plan.Partition(MONITORING, name))
        if name in home.settings.studies:
            home = edit_study(home, name, None)
    else:
        gone = removal.forget_input(home, name)
    for partition in gone:
        removal.withdraw(home, partition)
    for partition in removal.orphans(home):
        removal.withdraw(home, partition)
        gone.append(partition)
    plan.settle(home, inventory.remembered(home))
    if gone and (home.root / "dagster" / "ready").exists():
        from mortgage_assets.defs import history
        from mortgage_assets.defs.instance import open_instance

        with open_instance(home) as instance:
            for partition in gone:
                history.erase(home, instance, partition)
    click.echo(f"Removed {', '.join(map(str, gone)) or name}. `mortgage run` rebuilds whatever depended on it.")
    if plan.Partition(STUDIES, name) in gone and (remark := after_study_removal(home, name)):
        click.echo(remark)


@main.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option("--reports-port", type=click.IntRange(1, 65535), help="[default: the next after --port]")
@at_home
def ui(home: Home, port: int, reports_port: int | None) -> int:
    """Open the Dagster UI on this machine, with the sensor that builds new files."""
    from mortgage_assets.defs.serving import serve

    return serve(home.root, port, reports_port or port + 1)
