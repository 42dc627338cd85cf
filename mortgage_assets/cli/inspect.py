"""The command that says what a table's columns are taken for, before anything is fitted."""

from pathlib import Path
from typing import Any

import click

from mortgage_assets.cli.common import FILE, at_home, main, split_names
from mortgage_assets.cli.study import reading_options
from mortgage_assets.warehouse.home import Home


@main.command()
@click.argument("file", type=FILE)
@click.option("--outcome", metavar="COL", help="The outcome's column.")
@click.option("--bad", multiple=True, metavar="VALUE", help="Its bad value. With it, leaks are looked for too.")
@click.option("--good", multiple=True, metavar="VALUE", help="A good value, if the outcome has more than two.")
@click.option("--decision", is_flag=True, help="The outcome is a lender's decision, not loan performance.")
@click.option("--protected", multiple=True, callback=split_names, metavar="A,B", help="More columns to audit.")
@click.option("--period", metavar="COL", help="Dates or years that put the rows in time order.")
@click.option("--id", metavar="COL", help="The column that identifies a loan.")
@reading_options
@at_home
def inspect(home: Home, file: Path, **options: Any) -> None:
    """Say what each column of a table is taken for and why. Nothing is fitted or stored.

    If a study on the file is recorded, its settings apply.
    """
    from mortgage_assets.settings.study import StudySettings
    from mortgage_assets.sources.table.inspection import inspect_table

    studies = home.settings.studies.items()
    on_file = (found for found in studies if found[1].file and (home.root / found[1].file).resolve() == file.resolve())
    name, settings = next(on_file, ("NAME", StudySettings.model_construct()))
    given = {key: list(value) if isinstance(value, tuple) else value for key, value in options.items() if value}
    if options["day_first"] is not None:
        given["day_first"] = options["day_first"]
    click.echo("\n".join(inspect_table(file, settings.model_copy(update=given), name)))
