"""The command that records and runs a study on a user's own table."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mortgage_assets.cli.common import FILE, at_home, build_and_report, edit_study, main, split_names
from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.home import Home

Command = Callable[..., Any]
_READING_OPTIONS = (
    click.option("--sheet", help="The Excel sheet, if several could be meant."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the file cannot tell."),
    click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024, if the file cannot tell."),
)
_STUDY_OPTIONS = (
    click.option("--good", multiple=True, metavar="VALUE", help="A good value, if the outcome has more than two."),
    click.option("--name", help="The study's name. [default: the file's stem]"),
    click.option(
        "--protected", multiple=True, callback=split_names, metavar="A,B", help="More columns to audit and not model."
    ),
    click.option("--period", metavar="COL", help="Dates or years that put the rows in time order."),
    click.option("--id", metavar="COL", help="The column that identifies a loan."),
    click.option("--exclude", multiple=True, callback=split_names, metavar="A,B", help="Columns to leave out."),
    click.option("--weight", metavar="COL", help="Each row's sampling weight."),
    click.option(
        "--population-bad-rate",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        metavar="R",
        help="The true bad rate, such as 0.03, if the table oversamples bad rows.",
    ),
    click.option("--exposure", metavar="COL", help="Each loan's exposure in dollars. [default: the loan amount]"),
    click.option(
        "--window-months",
        type=click.IntRange(1, 360),
        metavar="N",
        help="For a table with a row for each loan and month: the months in which a loan can go bad.",
    ),
)
SCORE_UNIT = click.option(
    "--score-unit",
    type=click.Choice(["points", "fraction", "percent", "basis_points"]),
    help="Whether the score is in points or is a PD, and in what unit, if the file cannot tell.",
)
SCORE_DIRECTION = click.option(
    "--higher-is-riskier/--higher-is-safer",
    default=None,
    help="Which way the score runs. [default: riskier for a probability, safer for points]",
)


def reading_options(command: Command) -> Command:
    """Add the options that say how to read a table file."""
    for option in reversed(_READING_OPTIONS):
        command = option(command)
    return command


def table_options(command: Command) -> Command:
    """Add the options that every study of an own table takes. All but `name` are settings of the same name."""
    command = reading_options(command)
    for option in reversed(_STUDY_OPTIONS):
        command = option(command)
    return command


@main.command()
@click.argument("file", type=FILE)
@click.option("--outcome", required=True, metavar="COL", help="The outcome's column.")
@click.option(
    "--bad",
    required=True,
    multiple=True,
    metavar="VALUE",
    help="Its value for a bad loan or a denial; may be repeated.",
)
@click.option("--decision", is_flag=True, help="The outcome is a lender's decision, not loan performance.")
@click.option("--score", metavar="COL", help="Your own model's score, in points or as a probability.")
@SCORE_UNIT
@SCORE_DIRECTION
@table_options
@at_home
def study(home: Home, file: Path, name: str | None, **values: Any) -> int:
    """Record and run a study on your own CSV, Parquet or Excel table."""
    if values["score"] and values["higher_is_riskier"] is None:
        del values["higher_is_riskier"]  # A direction in mortgage.toml stays, as the cut-off there does.
    return record_and_run(home, file, name, values | {"kind": None})


def record_and_run(
    home: Home, file: Path | None, name: str | None, values: dict[str, Any], paths: list[Path] | None = None
) -> int:
    """Write a study into mortgage.toml, build it and print its summary.

    Args:
        home: The home.
        file: An own table, or None for a study of the source that `values` names.
        name: The study's name. Without one, it is named after the file.
        values: Settings of the study. None unsets one, and those not named stay as they were.
        paths: Input files to read first.

    Returns:
        The exit status.
    """
    from mortgage_assets.pipeline import plan
    from mortgage_assets.sources import inventory
    from mortgage_assets.warehouse.step import STUDIES

    values = _as_settings(values) | {"enabled": None}
    kind = values.get("kind") or "model"
    if file:
        values["file"] = inventory.stored_name(home, file)
        name = _study_name(home, file, name, kind)
    name = name or kind
    old = home.settings.studies.get(name)
    text_before = home.settings_text()
    changed = edit_study(home, name, values)
    dataset_before = home.manifest("study_dataset", name)
    code = build_and_report(changed, paths, study=name)
    if code and home.manifest("study_dataset", name) == dataset_before and changed.settings_text() != text_before:
        # A study that could not even be read is not recorded, or every later run would fail on it.
        earlier = {key: getattr(old, key) if key in old.model_fields_set else None for key in values} if old else None
        home = edit_study(home, name, earlier)
        plan.record(home, plan.Partition(STUDIES, name), None)
        plan.settle(home, inventory.remembered(home))
    return code


def _as_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Click's values as mortgage.toml holds them. An option that was not given unsets its setting."""
    values: dict[str, Any] = {
        key: (list(value) or None) if isinstance(value, tuple) else value for key, value in options.items()
    }
    if isinstance(options.get("bad"), tuple) and len(options["bad"]) == 1:
        values["bad"] = values["bad"][0]
    if values.get("decision") is False:
        values["decision"] = None
    return values


def _study_name(home: Home, file: Path, asked: str | None, kind: str) -> str:
    """The name to record the study under. Another study is replaced only if the user names it."""
    from mortgage_assets.settings import built_in_studies
    from mortgage_assets.sources import inventory
    from mortgage_assets.warehouse.storage import file_hash

    name = asked or re.sub(r"[^A-Za-z0-9_-]+", "_", file.stem).strip("_-")[:60] or "table"
    if not asked and name.lower() in (*built_in_studies(), "index"):
        name += "_table"
    old = home.settings.studies.get(name)
    if not asked and old and old.file and old.kind != kind:
        name += f"_{kind}"
        old = home.settings.studies.get(name)
    if old and not old.file:
        raise UsageError(f"The study '{name}' is one of {old.source} data. Choose another name with --name.")
    if old and not asked and old.file != inventory.stored_name(home, file):
        known = home.root / str(old.file)
        has_only_moved = not known.exists() and inventory.content_of(home, known) == file_hash(file)
        if not has_only_moved:
            raise UsageError(f"The study '{name}' is on {old.file}. Pass --name {name} to replace it, or another name.")
    return name
