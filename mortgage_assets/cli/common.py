"""The `mortgage` command. Each command imports what it needs, so that `--help` and `sql` start at once."""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import duckdb

from mortgage_assets.errors import MortgageError
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.publishing import finish_releases

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
HOME: dict[str, Any] = {"type": click.Path(file_okay=False), "metavar": "DIR"}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--home", hidden=True, **HOME)
@click.version_option(package_name="mortgage-assets")
def main(home: str | None) -> None:
    """Mortgage credit risk and fair lending, from raw files to an examiner's report."""
    if home:
        os.environ["MORTGAGE_HOME"] = home


def at_home(function: Callable[..., int | None]) -> Callable[..., None]:
    """Give a command its home, and turn errors into one message and an exit status."""

    @click.option(
        "--home", help="The folder of settings, data and reports. [default: $MORTGAGE_HOME, else ./data]", **HOME
    )
    @functools.wraps(function)
    def command(home: str | None, **options: Any) -> None:
        machine.collect_garbage_rarely()
        try:
            finish_releases(Home(home))
            code = function(Home(home), **options)
        except BrokenPipeError:
            raise
        except (MortgageError, OSError, duckdb.IOException) as error:
            click.echo(f"Error: {error}", err=True)
            code = getattr(error, "exit_code", 1)
        sys.exit(code or 0)

    return command


def build_and_report(home: Home, paths: list[Path] | None = None, **options: Any) -> int:
    from mortgage_assets.defs import runner
    from mortgage_assets.pipeline import summary

    outcome = runner.run(home, paths, **options)
    for partition in outcome.considered:
        if partition not in outcome.failures:
            click.echo("\n".join(summary.describe(home, partition)))
    for note in [*outcome.found.notes, *summary.missing_tables(home)]:
        click.echo(note, err=True)
    if not outcome.built and not outcome.exit_code:
        empty = f"There is no data yet. Name some files, put them in {home.raw}, or try `mortgage demo`."
        click.echo("Nothing to do: everything is up to date." if outcome.considered else empty)
    for partition, failure in outcome.failures.items():
        if failure.message not in outcome.found.problems:
            click.echo(f"Error: {partition}: {failure.message}", err=True)
    for problem in outcome.found.problems:
        click.echo(f"Error: {problem}", err=True)
    return outcome.exit_code


def split_names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",") if name.strip()] or None


def edit_study(home: Home, name: str, values: dict[str, Any] | None) -> Home:
    from mortgage_assets.settings.editing import with_study
    from mortgage_assets.warehouse.storage import write_atomically

    claim(home)
    with home.lock("settings"):
        write_atomically(home.settings_file, with_study(home.settings_text(), home.settings_file, name, values))
    return Home(home.root)
