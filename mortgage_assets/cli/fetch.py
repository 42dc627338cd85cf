"""The commands that download public data."""

import click

from mortgage_assets.cli.common import at_home, main
from mortgage_assets.warehouse.home import Home


@main.group()
def fetch() -> None:
    """Download public data. Freddie Mac's and Fannie Mae's need a login, so they cannot be fetched."""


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


@fetch.command()
@click.option(
    "--year",
    type=click.Choice(["2020", "2010"]),
    default="2020",
    show_default=True,
    help="The census of the areas. HMDA uses the tracts of 2010 until 2021.",
)
@click.option("--block-groups", is_flag=True, help="Block groups too, beside ZIP codes and tracts.")
@at_home
def census(home: Home, year: str, block_groups: bool) -> None:
    """Download the surname and area tables for race proxies into the home's raw folder."""
    from mortgage_assets.sources.census.fetch import fetch

    for path in fetch(home, int(year), block_groups):
        click.echo(path)
    click.echo("`mortgage run` builds them.", err=True)
