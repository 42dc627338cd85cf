"""The commands that download public data."""

import click

from mortgage_assets.cli.common import at_home, main
from mortgage_assets.warehouse.home import Home


@main.group()
def fetch() -> None:
    """Download public data. Freddie Mac's needs a login, so it cannot be fetched."""


@fetch.command()
@click.option("--year", type=int, required=True)
@click.option("--state", help="A postal code such as NY. [default: the nation]")
@click.option("--lei", help="One lender, from 2018 on.")
@at_home
def hmda(home: Home, year: int, state: str | None, lei: str | None) -> None:
    """Download a HMDA year from the CFPB into the home's raw folder."""
    from mortgage_assets.sources.hmda.fetch import fetch

    click.echo(fetch(home, year, state, lei))
    click.echo("`mortgage run` builds it.", err=True)
