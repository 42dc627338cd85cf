"""The commands that write and run simulated files."""

from pathlib import Path
from typing import Any

import click

from mortgage_assets.cli.common import at_home, build_and_report, main
from mortgage_assets.errors import UsageError
from mortgage_assets.sources.simulate.practices import LEI, PRACTICES
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim

DEMO_LOANS = {2007: 4000, 2008: 4000, 2009: 4000, 2019: 8000, 2021: 25_000, 2022: 35_000, 2023: 45_000, 2025: 5000}
DEMO_RECORDS = {2022: 30_000, 2023: 30_000}
DEMO_LAR_ROWS = 4000
DEMO_PRACTICES = ("pricing", "redlining")
DEMO_SETTINGS = f"""[studies.examination]
source = "hmda"
kind = "examination"
lender = "{LEI}"

[loss]
sample_months = 40_000

[loss.portfolios.agency]
weights = {{ baseline = 0.85, severe = 0.15 }}
"""
FIRST_YEARS = {"vintages": 1999, "acquisitions": 2000, "years": 2007}
LAST_YEAR = 2025
FIRST_LAR_YEAR = 2018


def _years(_: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    first = FIRST_YEARS[str(option.name)]
    spans = [part.split("-") for part in text.split(",") if part]
    if not all(year.strip().isdigit() and first <= int(year) <= LAST_YEAR for span in spans for year in span):
        raise click.BadParameter(f"takes years from {first} to {LAST_YEAR}, such as 2007-2009,2019")
    return [year for span in spans for year in range(int(span[0]), int(span[-1]) + 1)]


@main.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--vintages", callback=_years, metavar="YEARS", help="Freddie Mac vintages, such as 2007-2009,2019.")
@click.option("--loans", type=click.IntRange(1, 9_999_999), default=10_000, show_default=True, help="Loans a year.")
@click.option("--release", type=click.IntRange(29, 48), default=48, show_default=True, help="Freddie Mac's layout.")
@click.option("--full", "is_full", is_flag=True, help="Nested quarterly zips, like the full data set.")
@click.option("--acquisitions", callback=_years, metavar="YEARS", help="Fannie Mae acquisition years: four files each.")
@click.option(
    "--fannie-layout",
    type=click.Choice(["108", "110", "113", "114", "pair"]),
    default="113",
    show_default=True,
    help="The single file's number of fields, or the older pair of files.",
)
@click.option("--years", callback=_years, metavar="YEARS", help="HMDA years.")
@click.option("--records", type=click.IntRange(1), default=30_000, show_default=True, help="Records a year.")
@click.option(
    "--odds-ratio",
    type=click.FloatRange(0.01),
    default=1.8,
    show_default=True,
    help="Planted denial odds for Black applicants.",
)
@click.option("--lenders", type=click.IntRange(4, 20_000), default=40, show_default=True, help="HMDA lenders.")
@click.option("--tracts", type=click.IntRange(12, 200_000), default=1200, show_default=True, help="Census tracts.")
@click.option(
    "--lar", type=click.IntRange(1, 2_000_000), metavar="N", help="One lender's submission file of N records."
)
@click.option(
    "--practice",
    "practices",
    type=click.Choice(list(PRACTICES)),
    multiple=True,
    help="A practice to plant in the submission file; may be repeated.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@at_home
def simulate(
    home: Home,
    folder: Path | None,
    vintages: list[int] | None,
    acquisitions: list[int] | None,
    loans: int,
    years: list[int] | None,
    records: int,
    lar: int | None,
    practices: tuple[str, ...],
    **options: Any,
) -> None:
    """Write invented files in the agencies' layouts, with their economy, to FOLDER or the home's `simulated` folder."""
    from mortgage_assets.sources.simulate.economy import write_economy
    from mortgage_assets.sources.simulate.files import write_files
    from mortgage_assets.sources.simulate.lar import write_lar

    if practices and not lar:
        raise UsageError("--practice is planted in a lender's submission file, so it needs --lar N.")
    lar_year = max(years or DEMO_RECORDS)
    if lar and lar_year < FIRST_LAR_YEAR:
        raise UsageError(f"A submission file is of the latest of --years, which must be {FIRST_LAR_YEAR} or later.")
    if vintages is None and acquisitions is None and years is None and lar is None:
        vintages = list(DEMO_LOANS)
        years = list(DEMO_RECORDS)
    folder = folder or home.root / "simulated"
    paths = write_files(
        folder,
        vintages=dict.fromkeys(vintages or (), loans),
        acquisitions=dict.fromkeys(acquisitions or (), loans),
        years=dict.fromkeys(years or (), records),
        **options,
    )
    if vintages or acquisitions:
        paths += write_economy(folder)
    if lar:
        paths.append(write_lar(folder, lar_year, lar, options["seed"], practices, options["tracts"]))
    for path in paths:
        click.echo(path)
    click.echo("These files are SIMULATED, and prove nothing about real loans.", err=True)


@main.command()
@at_home
def demo(home: Home) -> int:
    """Run everything on simulated files, in a home of its own under this one."""
    from mortgage_assets.sources.simulate.economy import write_economy
    from mortgage_assets.sources.simulate.files import write_files
    from mortgage_assets.sources.simulate.lar import write_lar

    home = Home(home.root / "demo")
    claim(home)
    present = [path.name for path in home.raw.glob("*.zip")]
    vintages = {year: loans for year, loans in DEMO_LOANS.items() if f"sample_{year}.zip" not in present}
    records = [name for name in present if not name.startswith("sample_")]
    years = {year: size for year, size in DEMO_RECORDS.items() if not any(str(year) in name for name in records)}
    if vintages or years:
        click.echo(f"Writing simulated files to {home.raw}", err=True)
        write_files(home.raw, vintages, years)
    if not any(home.raw.glob("simulated_*.csv")):
        write_economy(home.raw)
    if not any(home.raw.glob("simulated_lar_*.txt")):
        write_lar(home.raw, max(DEMO_RECORDS), DEMO_LAR_ROWS, practices=DEMO_PRACTICES)
    if not home.settings_file.exists():
        home.settings_file.write_text(DEMO_SETTINGS, encoding="utf-8")
    code = build_and_report(home)
    click.echo(f"All of this is SIMULATED. Open {home.reports / 'index.html'}, or try: mortgage ui --home {home.root}")
    return code
