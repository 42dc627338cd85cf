"""The `mortgage` command. Each command imports what it needs, so that `--help` and `sql` start at once."""

import functools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.home import Home

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
HOME: dict[str, Any] = {"type": click.Path(file_okay=False), "metavar": "DIR"}
DEMO_LOANS = {2007: 4000, 2008: 4000, 2009: 4000, 2019: 8000, 2021: 25_000, 2022: 35_000, 2023: 45_000, 2025: 5000}
DEMO_RECORDS = {2022: 30_000, 2023: 30_000}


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
            code = function(Home(home), **options)
        except BrokenPipeError:
            raise
        except (MortgageError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            code = getattr(error, "exit_code", 1)
        sys.exit(code or 0)

    return command


def _run(home: Home, paths: list[Path] | None = None, **options: Any) -> int:
    from mortgage_assets.defs import runner, summary

    home.raw.mkdir(parents=True, exist_ok=True)
    outcome = runner.run(home, paths, **options)
    for partition in outcome.considered:
        if partition not in outcome.failures:
            click.echo("\n".join(summary.describe(home, partition)))
    for note in outcome.found.notes:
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
    return _run(home, list(paths), **options)


def _names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",") if name.strip()] or None


def _edit_study(home: Home, name: str, values: dict[str, Any] | None) -> Home:
    from mortgage_assets.settings.editing import with_study
    from mortgage_assets.warehouse.manifest import write_atomically

    with home.lock("settings"):
        write_atomically(home.settings_file, with_study(home.settings_text(), home.settings_file, name, values))
    return Home(home.root)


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
@click.option("--protected", multiple=True, callback=_names, metavar="A,B", help="Columns to audit and never model on.")
@click.option("--period", metavar="COL", help="Dates or years, for an out-of-time test.")
@click.option("--id", metavar="COL", help="The column that identifies a row.")
@click.option("--exclude", multiple=True, callback=_names, metavar="A,B", help="Columns to leave out.")
@click.option("--score", metavar="COL", help="Your own model's probability of a bad outcome.")
@click.option("--exposure", metavar="COL", help="Each loan's exposure in dollars.")
@click.option("--decision", is_flag=True, help="The outcome is a lender's decision, not loan performance.")
@click.option("--sheet", help="The Excel sheet, if several could be meant.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the file cannot tell.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024, if the file cannot tell.")
@at_home
def study(home: Home, file: Path, name: str | None, bad: tuple[str, ...], good: tuple[str, ...], **values: Any) -> int:
    """Record and run a study on your own CSV, Parquet or Excel table."""
    from mortgage_assets.defs import plan
    from mortgage_assets.settings import BUILT_IN_STUDIES
    from mortgage_assets.sources import inventory

    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", file.stem).strip("_-")[:70] or "table"
    stored, is_named = inventory.stored_name(home, file), name is not None
    name = name or stem + ("_table" if stem.lower() in (*BUILT_IN_STUDIES, "index") else "")
    if (old := home.settings.studies.get(name)) and old.source != "table":
        raise UsageError(f"The study '{name}' is one of {old.source} data. Choose another name with --name.")
    if old and not is_named and old.file != stored and (home.root / str(old.file)).exists():
        raise UsageError(f"The study '{name}' is on {old.file}. Pass --name {name} to replace it, or another name.")
    values |= {"file": stored, "bad": bad[0] if len(bad) == 1 else list(bad), "good": list(good) or None}
    before = home.settings_text()
    changed = _edit_study(home, name, values | {"decision": values["decision"] or None, "enabled": None})
    was, code = home.manifest("study_dataset", name), _run(changed, study=name)
    if code and home.manifest("study_dataset", name) == was and changed.settings_text() != before:
        # A study that could not even be read is not recorded, or every later run would fail on it.
        earlier = {key: getattr(old, key) if key in old.model_fields_set else None for key in values} if old else None
        home = _edit_study(home, name, earlier)
        plan.record(home, plan.Partition("study", name), None)
        plan.settle(home, inventory.remembered(home))
    return code


@main.command()
@click.argument("file", type=FILE)
@click.option("--study", help="[default: the only study]")
@click.option("--model", help="scorecard, xgboost or lightgbm. [default: the champion]")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .parquet file.")
@at_home
def score(home: Home, file: Path, study: str | None, model: str | None, out: Path) -> None:
    """Score new applications, with reasons for each decline."""
    from mortgage_assets.decisions.scoring import Scorer, study_for

    scorer = Scorer(home, study or study_for(home, file), model)
    click.echo("\n".join(scorer.score_file(file, out)), err=True)
    _warn_if_stale(home, scorer.study.name)
    click.echo(out)


def _warn_if_stale(home: Home, study: str) -> None:
    from mortgage_assets.defs import plan
    from mortgage_assets.sources import inventory

    found = inventory.remembered(home)
    if "cutoffs" in plan.out_of_date(home, plan.Partition("study", study), found) or plan.staleness(home, study, found):
        click.echo("This model is stale: its data or settings have changed since. See `mortgage status`.", err=True)


@main.command()
@click.argument("row_id", metavar="ID")
@click.option("--study", help="[default: the study that has the row]")
@click.option("--model", help="scorecard, xgboost or lightgbm. [default: the champion]")
@at_home
def explain(home: Home, row_id: str, study: str | None, model: str | None) -> None:
    """Show one loan: inputs, points, reasons, and the history behind its label."""
    from mortgage_assets.decisions.explain import explain

    click.echo(explain(home, row_id, study, model))


@main.command()
@click.argument("study", required=False)
@at_home
def experiments(home: Home, study: str | None) -> int:
    """Run the slower comparisons for a study, or for all. Their results join the report."""
    home.choose_study(study or next(iter(home.built("study_dataset")), None))
    return _run(home, study=study, experiments=True)


@main.command()
@click.argument("query")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@at_home
def sql(home: Home, query: str, form: str) -> None:
    """Query the views. `SHOW TABLES` lists them."""
    from mortgage_assets.warehouse.output import print_query

    if not home.root.is_dir():
        raise UsageError(f"There is no home at {home.root}. Name it with --home, or start with `mortgage run`.")
    print_query(home, query, form, sys.stdout)
    if home.has_simulated_data():
        click.echo("This home holds SIMULATED data.", err=True)


@main.command()
@at_home
def status(home: Home) -> None:
    """Say what is built, what is stale, and why."""
    from mortgage_assets.defs import summary

    click.echo("\n".join(summary.status(home)))


@main.command()
@click.argument("name")
@at_home
def remove(home: Home, name: str) -> None:
    """Remove a study, or stop using an input file or folder, with what was built from it. Your files stay."""
    from mortgage_assets.defs import plan
    from mortgage_assets.sources import inventory

    if name in {*home.settings.studies, *home.built("study_dataset")}:
        home, gone = (
            _edit_study(home, name, None) if name in home.settings.studies else home,
            [plan.Partition("study", name)],
        )
    else:
        before = inventory.remembered(home)
        inventory.forget(home, name)
        after = inventory.remembered(home)
        gone = [
            p
            for p in plan.data_partitions(home, before)
            if before.of(p.family, p.key) and not after.of(p.family, p.key)
        ]
    for partition in gone:
        plan.withdraw(home, partition)
    plan.settle(home, inventory.remembered(home))
    click.echo(f"Removed {', '.join(map(str, gone)) or name}. `mortgage run` rebuilds whatever depended on it.")


@main.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@at_home
def ui(home: Home, port: int) -> int:
    """Open the Dagster UI on this machine, with the sensor that builds new files."""
    from mortgage_assets.defs.instance import serve

    return serve(home, port)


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


def _years(_: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    first, spans = 1999 if option.name == "vintages" else 2007, [part.split("-") for part in text.split(",") if part]
    if not all(year.strip().isdigit() and first <= int(year) <= 2025 for span in spans for year in span):
        raise click.BadParameter(f"takes years from {first} to 2025, such as 2007-2009,2019")
    return [year for span in spans for year in range(int(span[0]), int(span[-1]) + 1)]


@main.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--vintages", callback=_years, metavar="YEARS", help="Freddie Mac vintages, such as 2007-2009,2019.")
@click.option("--loans", type=click.IntRange(1, 9_999_999), default=10_000, show_default=True, help="Loans a vintage.")
@click.option("--release", type=click.IntRange(29, 48), default=48, show_default=True, help="Freddie Mac's layout.")
@click.option("--full", "is_full", is_flag=True, help="Nested quarterly zips, like the full data set.")
@click.option("--years", callback=_years, metavar="YEARS", help="HMDA years.")
@click.option("--records", type=click.IntRange(1), default=30_000, show_default=True, help="Records a year.")
@click.option(
    "--odds-ratio",
    type=click.FloatRange(0.01),
    default=1.8,
    show_default=True,
    help="Planted denial odds for Black applicants.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@at_home
def simulate(
    home: Home,
    folder: Path | None,
    vintages: list[int] | None,
    loans: int,
    years: list[int] | None,
    records: int,
    **options: Any,
) -> None:
    """Write invented files in the agencies' layouts, to FOLDER or the home's `simulated` folder."""
    from mortgage_assets.simulate.files import write_files

    if vintages is None and years is None:
        vintages, years = list(DEMO_LOANS), list(DEMO_RECORDS)
    sizes = dict.fromkeys(vintages or (), loans), dict.fromkeys(years or (), records)
    for path in write_files(folder or home.root / "simulated", *sizes, **options):
        click.echo(path)
    click.echo("These files are SIMULATED, and prove nothing about real loans.", err=True)


@main.command()
@at_home
def demo(home: Home) -> int:
    """Run everything on simulated files, in a home of its own under this one."""
    from mortgage_assets.simulate.files import write_files

    home = Home(home.root / "demo")
    if len(list(home.raw.glob("*.zip"))) < len(DEMO_LOANS) + len(DEMO_RECORDS):
        click.echo(f"Writing simulated files to {home.raw}", err=True)
        write_files(home.raw, DEMO_LOANS, DEMO_RECORDS)
    code = _run(home)
    click.echo(f"All of this is SIMULATED. Open {home.reports / 'index.html'}, or try: mortgage ui --home {home.root}")
    return code
