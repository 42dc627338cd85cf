"""The command that records and runs a study on a user's own table."""

import re
from pathlib import Path
from typing import Any

import click

from mortgage_assets.cli.common import FILE, at_home, build_and_report, edit_study, main, split_names
from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.home import Home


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
@click.option("--good", multiple=True, metavar="VALUE", help="A good value, if the outcome has more than two.")
@click.option("--name", help="The study's name. [default: the file's stem]")
@click.option(
    "--protected", multiple=True, callback=split_names, metavar="A,B", help="Columns to audit and never model on."
)
@click.option("--period", metavar="COL", help="Dates or years, for an out-of-time test.")
@click.option("--id", metavar="COL", help="The column that identifies a row.")
@click.option("--exclude", multiple=True, callback=split_names, metavar="A,B", help="Columns to leave out.")
@click.option("--score", metavar="COL", help="Your own model's probability of a bad outcome.")
@click.option("--exposure", metavar="COL", help="Each loan's exposure in dollars.")
@click.option("--decision", is_flag=True, help="The outcome is a lender's decision, not loan performance.")
@click.option("--sheet", help="The Excel sheet, if several could be meant.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the file cannot tell.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024, if the file cannot tell.")
@at_home
def study(home: Home, file: Path, name: str | None, bad: tuple[str, ...], good: tuple[str, ...], **values: Any) -> int:
    """Record and run a study on your own CSV, Parquet or Excel table."""
    from mortgage_assets.pipeline import plan
    from mortgage_assets.settings import built_in_studies
    from mortgage_assets.sources import inventory
    from mortgage_assets.warehouse.step import STUDIES
    from mortgage_assets.warehouse.storage import file_hash

    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", file.stem).strip("_-")[:70] or "table"
    stored, is_named = inventory.stored_name(home, file), name is not None
    name = name or stem + ("_table" if stem.lower() in (*built_in_studies(), "index") else "")
    if (old := home.settings.studies.get(name)) and not old.file:
        raise UsageError(f"The study '{name}' is one of {old.source} data. Choose another name with --name.")
    if old and not is_named and old.file != stored:
        known = home.root / str(old.file)
        has_only_moved = not known.exists() and inventory.content_of(home, known) == file_hash(file)
        if not has_only_moved:
            raise UsageError(f"The study '{name}' is on {old.file}. Pass --name {name} to replace it, or another name.")
    values |= {"file": stored, "bad": bad[0] if len(bad) == 1 else list(bad), "good": list(good) or None}
    before = home.settings_text()
    changed = edit_study(home, name, values | {"decision": values["decision"] or None, "enabled": None})
    was, code = home.manifest("study_dataset", name), build_and_report(changed, study=name)
    if code and home.manifest("study_dataset", name) == was and changed.settings_text() != before:
        # A study that could not even be read is not recorded, or every later run would fail on it.
        earlier = {key: getattr(old, key) if key in old.model_fields_set else None for key in values} if old else None
        home = edit_study(home, name, earlier)
        plan.record(home, plan.Partition(STUDIES, name), None)
        plan.settle(home, inventory.remembered(home))
    return code
