"""The command that records a portfolio and projects its losses."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mortgage_assets.cli.common import FILE, at_home, main
from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim

if TYPE_CHECKING:
    from mortgage_assets.pipeline.plan import Partition

AGENCY_PORTFOLIO = "agency"


def _pairs(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    pairs: dict[str, Any] = {}
    for text in texts:
        name, _equals, value = (part.strip() for part in text.rpartition("="))
        if not name or name in pairs:
            raise click.BadParameter(f"takes {option.metavar}, once for each name, not '{text}'")
        pairs[name] = click.FLOAT(value.removesuffix("%"), option) if option.name == "weights" else value
    return pairs


def _month(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    found = re.fullmatch(r"(19[7-9]\d|20\d\d)-?(0[1-9]|1[0-2])(-\d\d)?", text)
    if not found:
        raise click.BadParameter(f"takes a month such as 2023-12, not '{text}'")
    return f"{found[1]}-{found[2]}"


@main.command()
@click.argument("tape", required=False, type=FILE)
@click.option(
    "--scenario",
    "scenarios",
    multiple=True,
    type=FILE,
    help="A Federal Reserve scenario or your own; may be repeated. [default: the home's latest]",
)
@click.option(
    "--as-of", callback=_month, metavar="YYYY-MM", help="The portfolio's month. [default: the scenarios' start]"
)
@click.option(
    "--weight",
    "weights",
    multiple=True,
    callback=_pairs,
    metavar="SCENARIO=WEIGHT",
    help="A scenario's probability, by any part of its name; may be repeated.",
)
@click.option("--backtest-from", callback=_month, metavar="YYYY-MM", help="The month that the back-test starts from.")
@click.option("--name", help=f"The portfolio's name. [default: the tape's stem, else {AGENCY_PORTFOLIO}]")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_pairs,
    metavar="COL=ROLE",
    help="The role of a tape's column, such as UPB=current_balance; may be repeated.",
)
@click.option("--sheet", help="The tape's Excel sheet, if several could be meant.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The tape's decimal mark, if the file cannot tell.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024, if the file cannot tell.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Save each loan's results as CSV or Parquet."
)
@click.option("--remove", is_flag=True, help="Forget the portfolio and delete its results.")
@at_home
def loss(
    home: Home,
    tape: Path | None,
    scenarios: tuple[Path, ...],
    name: str | None,
    out: Path | None,
    remove: bool,
    **options: Any,
) -> int:
    """Project lifetime and stress loss on your TAPE of open loans, or on the agency loans."""
    from mortgage_assets.pipeline.outputs import refuse_to_replace_inputs
    from mortgage_assets.sources.inventory import stored_name

    name = name or (_name_of(tape) if tape else AGENCY_PORTFOLIO)
    if remove:
        return _remove(home, name)
    recorded = home.settings.loss.portfolios.get(name)
    if out:
        if out.suffix.lower() not in (".csv", ".parquet"):
            raise UsageError(f"--out takes a name that ends in .csv or .parquet, not {out.name}.")
        refuse_to_replace_inputs(home, out, *scenarios, *filter(None, [tape]), *_tapes(home))
    given = {key: value for key, value in options.items() if value not in (None, {})}
    values: dict[str, Any] = {"tape": stored_name(home, tape)} if tape else {}
    # Saving the results of a recorded portfolio does not ask for another projection.
    if not (recorded and out and not given and not scenarios):
        files = [stored_name(home, path) for path in scenarios if _holds_scenarios(path)]
        values |= {"scenarios": files or None, "default_scenarios": None, "as_of": None, "backtest_from": None}
        if recorded and recorded.scenarios != files:
            values["weights"] = None
    code = record_and_build(home, name, values | given, list(scenarios))
    if out and not code:
        from mortgage_assets.analyses.loss.saving import save_loan_losses

        save_loan_losses(home, name, out)
        click.echo(f"Saved each loan's results to {out}")
    return code


def _name_of(tape: Path) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", tape.stem).strip("_-")[:60] or "tape"
    return f"{stem}_tape" if stem.lower() == AGENCY_PORTFOLIO else stem


def _tapes(home: Home) -> list[Path]:
    return [home.root / portfolio.tape for portfolio in home.settings.loss.portfolios.values() if portfolio.tape]


def _holds_scenarios(path: Path) -> bool:
    """False for the Federal Reserve's historic file, which belongs with its scenarios. Anything else is refused."""
    from mortgage_assets.sources.economy import files, layouts
    from mortgage_assets.sources.economy.series import implausible_value

    with tempfile.TemporaryDirectory() as scratch:
        members = files.economic_members(path, Path(scratch))
    tables = [files.read_file(member).assign(file=member.name) for member in members]
    for rows in tables:
        if fault := implausible_value(rows):  # Once taken in, it would stop the economic data of every portfolio.
            raise MortgageError(fault)
    if any((rows["scenario"] != "").any() for rows in tables):
        return True
    if members and all(member.layout == layouts.FED for member in members):
        return False
    raise UsageError(
        f"{path.name} holds no scenario. Give a Federal Reserve scenario, or a table with the columns scenario, date, "
        "and any of house_price_index, unemployment_rate and mortgage_rate. Observed series go to `mortgage run`."
    )


@contextmanager
def _loss_settings(home: Home) -> Iterator[Any]:
    """The `[loss]` table of mortgage.toml, which is checked and saved afterward."""
    import tomlkit

    from mortgage_assets.settings import parse_settings
    from mortgage_assets.warehouse.storage import write_atomically

    claim(home)
    with home.lock("settings"):
        document = tomlkit.parse(home.settings_text())
        yield document.setdefault("loss", tomlkit.table(is_super_table=True))
        text = tomlkit.dumps(document)
        parse_settings(text, home.settings_file)
        write_atomically(home.settings_file, text)


def _mark_what_ifs(home: Home, paths: list[Path]) -> Home:
    """Keep the user's own scenario files that are new to the home from becoming other portfolios' default."""
    from mortgage_assets.analyses.loss.scenarios import input_contents
    from mortgage_assets.sources import inventory
    from mortgage_assets.sources.economy import files, layouts

    marked = home.settings.loss.what_if_scenarios
    known = {*marked, *(name for name, _content in input_contents(home))}
    new = set()
    for path in paths:
        with tempfile.TemporaryDirectory() as scratch:
            is_own = any(member.layout != layouts.FED for member in files.economic_members(path, Path(scratch)))
        if is_own and inventory.stored_name(home, path) not in known:
            new.add(inventory.stored_name(home, path))
    if new:
        with _loss_settings(home) as section:
            section["what_if_scenarios"] = [*marked, *sorted(new)]
    return Home(home.root)


def edit_portfolio(home: Home, name: str, values: dict[str, Any] | None) -> Home:
    """Set a portfolio's values in mortgage.toml and unset those that are None; or, without values, remove it."""
    import tomlkit

    with _loss_settings(home) as section:
        portfolios = section.setdefault("portfolios", tomlkit.table(is_super_table=True))
        portfolio = portfolios.setdefault(name, tomlkit.table())
        for key, value in (values or {}).items():
            if value is not None:
                portfolio[key] = value
            elif key in portfolio:
                del portfolio[key]
        if values is None:
            del portfolios[name]
    return Home(home.root)


def _build(home: Home, paths: list[Path], partition: "Partition", data_only: bool = False) -> int:
    """Build a portfolio, or only the data. Of the data, only what new files changed is described."""
    from mortgage_assets.defs import runner
    from mortgage_assets.pipeline import plan, summary

    outcome = runner.run(home, paths, only_partition=partition, data_only=data_only)
    if paths:
        for built in outcome.built:
            click.echo("\n".join(summary.describe(home, built)))
    # A fault in other data does not stop the portfolio, and is reported with it.
    if data_only and outcome.failures.keys().isdisjoint(plan.data_behind(home, partition, outcome.found)):
        return 0
    for failed, failure in outcome.failures.items():
        if failure.message not in outcome.found.problems:
            click.echo(f"Error: {failed}: {failure.message}", err=True)
    for problem in outcome.found.problems:
        click.echo(f"Error: {problem}", err=True)
    return outcome.exit_code


def _with_default_scenarios(home: Home, values: dict[str, Any]) -> dict[str, Any]:
    """A new request that names no scenario, with the files that it takes today, so that later ones do not move it."""
    from mortgage_assets.analyses.loss.scenarios import default_files

    if "scenarios" not in values or values["scenarios"]:
        return values
    notes: list[str] = []
    files = default_files(home, values["as_of"], notes)
    for note in notes:
        click.echo(note, err=True)
    return values | {"default_scenarios": files}


def _keep_month(home: Home, partition: "Partition") -> int:
    """Record the as-of month of a tape that has no scenario to date it, since newer data would move it."""
    from mortgage_assets.analyses.loss.upstream import AsOf

    recorded = home.settings.loss.portfolios[partition.key]
    as_of = home.result("loss_date", partition.key, AsOf)
    if not recorded.tape or recorded.as_of or recorded.default_scenarios != [] or as_of is None:
        return 0
    month = f"{1970 + as_of.month // 12}-{as_of.month % 12 + 1:02d}"
    return _build(edit_portfolio(home, partition.key, {"as_of": month}), [], partition)


def record_and_build(home: Home, name: str, values: dict[str, Any], paths: list[Path]) -> int:
    """Record a portfolio, take in these files, and build it with the data that it rests on."""
    from mortgage_assets.analyses.loss import PORTFOLIOS
    from mortgage_assets.pipeline import plan, summary
    from mortgage_assets.sources import inventory

    partition = plan.Partition(PORTFOLIOS, name)
    earlier = home.settings.loss.portfolios.get(name)
    home = _mark_what_ifs(home, paths)
    if code := _build(home, paths, partition, data_only=True):
        return code
    values = _with_default_scenarios(home, values)
    changed = edit_portfolio(home, name, values)
    code = _build(changed, [], partition) or _keep_month(changed, partition)
    if not plan.failure(changed, partition):
        click.echo("\n".join(summary.describe(changed, partition)))
    elif changed.settings.loss.portfolios[name] != earlier:
        # A request that cannot be met is not kept, or every later run would fail on it.
        if earlier is None:
            _forget(home, name)
        else:
            home = edit_portfolio(home, name, dict.fromkeys(values) | earlier.model_dump(exclude_unset=True))
            plan.record(home, partition, None)
            plan.settle(home, inventory.remembered(home))
    return code


def _forget(home: Home, name: str) -> None:
    from mortgage_assets.analyses.loss import PORTFOLIOS
    from mortgage_assets.pipeline import plan, removal
    from mortgage_assets.sources import inventory

    home = edit_portfolio(home, name, None)
    removal.withdraw(home, plan.Partition(PORTFOLIOS, name))
    plan.settle(home, inventory.remembered(home))


def _remove(home: Home, name: str) -> int:
    known = {*home.settings.loss.portfolios, *home.manifests("loss_scenarios")}
    if name not in known:
        raise UsageError(f"There is no portfolio '{name}'. {nearest(name, sorted(known))}")
    _forget(home, name)
    click.echo(f"Removed the portfolio {name}. Your files stay.")
    return 0
