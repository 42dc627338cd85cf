"""The command that reviews a vendor's or production score."""

from pathlib import Path
from typing import Any

import click

from mortgage_assets.cli.common import FILE, at_home, main
from mortgage_assets.cli.study import SCORE_DIRECTION, SCORE_UNIT, record_and_run, table_options
from mortgage_assets.warehouse.home import Home


@main.command()
@click.argument("file", type=FILE)
@click.option("--outcome", required=True, metavar="COL", help="The outcome's column.")
@click.option("--bad", required=True, multiple=True, metavar="VALUE", help="Its value for a bad loan; may be repeated.")
@click.option("--score", required=True, metavar="COL", help="The score, in points or as a probability of default.")
@click.option("--cutoff", type=float, metavar="X", help="Your cut-off, on the score's own scale.")
@SCORE_UNIT
@SCORE_DIRECTION
@click.option("--decision", is_flag=True, help="The outcome is a lender's decision, not loan performance.")
@table_options
@at_home
def validate(home: Home, file: Path, name: str | None, **values: Any) -> int:
    """Review a vendor's or production score on every row, fitting no model."""
    return record_and_run(home, file, name, values | {"kind": "validation"})
