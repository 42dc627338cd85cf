"""The command that records and runs a fair-lending examination of one lender."""

from pathlib import Path
from typing import Any

import click

from mortgage_assets.cli.common import FILE, at_home, build_and_report, main, split_names
from mortgage_assets.cli.study import record_and_run, table_options
from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.warehouse.home import Home

KIND = "examination"
LENDERS_SUGGESTED = 5


@main.command()
@click.argument("file", type=FILE, required=False)
@click.option("--lender", metavar="LEI", help="The lender, where FILE is not its own submission file.")
@click.option(
    "--outcome", metavar="COL", help="For your own table: the column with the decision, unless it is recognized."
)
@click.option("--bad", multiple=True, metavar="VALUE", help="Its value for a denial; may be repeated.")
@click.option("--extract", type=FILE, help="An origination-system extract to join to the submission file by loan id.")
@click.option(
    "--area",
    multiple=True,
    callback=split_names,
    metavar="A,B",
    help="The assessment area: codes of states, metropolitan areas, counties or tracts.",
)
@click.option("--peers", multiple=True, callback=split_names, metavar="A,B", help="The LEIs of peer lenders.")
@click.option("--legend", metavar="TEXT", help="A confidentiality legend for the report and the workbook.")
@table_options
@at_home
def audit(
    home: Home, file: Path | None, name: str | None, lender: str | None, extract: Path | None, **options: Any
) -> int:
    """Examine one lender's decisions and prices for fair lending. No credit model is fitted.

    FILE is the lender's HMDA submission file, its own table, or public HMDA rows (with --lender).
    Without FILE, the rows that are already in the home are examined.
    """
    from mortgage_assets.sources import inventory
    from mortgage_assets.sources.interface import SOURCES

    lender = lender.strip().upper() if lender else None
    treatment = {"assessment_area": options.pop("area"), "peers": options.pop("peers"), "legend": options.pop("legend")}
    registers = next(source for source in SOURCES.values() if "register_in" in source.offers)
    register = registers.offer("register_in")(file) if file and not options["outcome"] else None
    if file and not register:
        if extract:
            raise UsageError(f"--extract is joined to a submission file, and {file.name} is not read as one.")
        if options["outcome"] or not _is_extract(home, file, lender):
            return _audit_table(home, file, name, options, treatment | {"lei": lender})
        extract = file
        file = None
    if given := [key for key, value in options.items() if value not in (None, (), [])]:
        raise UsageError(f"--{given[0].replace('_', '-')} applies only to your own table, examined alone.")
    paths = [file] if file else []
    if register and register.lender:
        if lender and lender != register.lender:
            raise UsageError(f"This is the submission file of {register.lender}, not of {lender}.")
        lender = register.lender
        if file and lender in _lenders(home, submitted_only=True):
            if code := _read_first(home, paths):
                return code
            _refuse_if_superseded(Home(home.root), file, lender, register.years)
        year = register.years[-1]
    else:
        if code := _read_first(home, paths):
            return code
        lender, year = _choose_lender(Home(home.root), lender, file)
    source = next(name for name, source in SOURCES.items() if "lender" in source.settings and source.has_key(year))
    name = name or f"audit_{lender}"
    old = home.settings.studies.get(name)
    if old and (old.kind != KIND or old.file):
        raise UsageError(f"The study '{name}' is not an examination of HMDA rows. Choose another name with --name.")
    treatment["extract"] = inventory.stored_name(home, extract) if extract else None
    values = {"source": source, "kind": KIND, "lender": lender} | _treatment(home, name, treatment)
    return record_and_run(Home(home.root), None, name, values, paths)


def _treatment(home: Home, name: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """The study's `treatment` settings with these options added; nothing if they change none of them."""
    old = home.settings.studies.get(name or "")
    earlier = old.treatment.model_dump(exclude_unset=True) if old else {}
    merged = earlier | {key: value for key, value in options.items() if value is not None}
    return {"treatment": merged} if merged != earlier else {}


def _audit_table(home: Home, file: Path, name: str | None, options: dict[str, Any], treatment: dict[str, Any]) -> int:
    from tempfile import gettempdir

    from mortgage_assets.sources import inventory
    from mortgage_assets.sources.identify import identify

    if options["outcome"] and not options["bad"]:
        raise UsageError("--outcome needs --bad, the value that means a denial.")
    if not options["outcome"]:
        faults = [fault for fault in identify(file, Path(gettempdir()))[1] if "transmittal sheet" in fault]
        if faults:
            raise MortgageError(faults[0])
    stored = inventory.stored_name(home, file)
    earlier = [key for key, study in home.settings.studies.items() if study.file == stored and study.kind == KIND]
    name = name or next(iter(earlier), None)
    values = options | {"kind": KIND, "decision": True} | _treatment(home, name, treatment)
    return record_and_run(home, file, name, values)


def _is_extract(home: Home, file: Path, lender: str | None) -> bool:
    """Whether a table adds to a submission file in the home: that of the named lender, or any if it has no action."""
    from mortgage_assets.sources.table.role_table import read_role_table

    submitted = _lenders(home, submitted_only=True)
    if not submitted or (lender and lender not in submitted):
        return False
    roles = read_role_table(file).column_of
    return "loan_id" in roles and (bool(lender) or "action_taken" not in roles)


def _read_first(home: Home, paths: list[Path]) -> int:
    """Load public rows before the study is recorded, so that the lender can be looked for among them."""
    from mortgage_assets.sources import inventory

    return build_and_report(home, paths, data_only=True) if paths or inventory.unseen(home) else 0


def _select(home: Home, columns: str, clauses: str, **parameters: object) -> list[tuple[Any, ...]]:
    """Query the applications that are in the home."""
    from mortgage_assets.pipeline.steps import all_steps
    from mortgage_assets.warehouse.catalogue import connect

    steps = [step for step in all_steps().values() if "applications" in step.provides]
    table = next(table for step in steps for table in step.tables if "lender" in table.names)
    with connect(home, table) as connection:
        return connection.execute(f"SELECT {columns} FROM {table.name} {clauses}", parameters).fetchall()


def _lenders(home: Home, file: Path | None = None, submitted_only: bool = False) -> dict[str, tuple[int, str]]:
    """Each lender's applications and latest year, the largest lender first."""
    rows = _select(
        home,
        "lender, count(*) AS size, max(year)",
        """WHERE lender IS NOT NULL AND (is_submitted OR NOT $submitted_only) AND contains(file, $file)
        GROUP BY lender ORDER BY size DESC, lender""",
        submitted_only=submitted_only,
        file=file.stem if file else "",
    )
    return {lender: (size, str(year)) for lender, size, year in rows}


def _refuse_if_superseded(home: Home, file: Path, lender: str, years: list[str]) -> None:
    """A home keeps one filing of a lender and year. If that is not the named one, another would be examined."""
    from mortgage_assets.pipeline.steps import all_families
    from mortgage_assets.sources import inventory

    clauses = "WHERE lender = $lender AND list_contains($years, year::VARCHAR) ORDER BY 1"
    kept = [name for (name,) in _select(home, "DISTINCT file", clauses, lender=lender, years=years)]
    found = inventory.remembered(home)
    members = [member for family in all_families() for year in years for member in found.of(family, year)]
    # Of files with one name, the newest is the one that was kept.
    newest = {member.name: member for member in sorted(members, key=lambda member: member.modified)}
    named = {member.content for member in members if (home.root / member.path).resolve() == file.resolve()}
    if named and not any(newest[name].content in named for name in kept if name in newest):
        raise UsageError(
            f"{file.name} was not examined: the home has a newer filing of {lender} for that year, {', '.join(kept)}, "
            "which takes its place. Drop that one with `mortgage remove`, or use another --home."
        )


def _choose_lender(home: Home, asked: str | None, file: Path | None) -> tuple[str, str]:
    """The lender and its latest year. Without --lender it is the only one in the file, or else in the home."""
    every = _lenders(home)
    if not every:
        raise UsageError(
            "The home has no HMDA rows. Name the lender's submission file or its own table, or download public rows "
            "with `mortgage fetch hmda --year YEAR --state STATE`."
        )
    if asked and asked not in every:
        raise UsageError(f"The home has no rows of the lender {asked}. {nearest(asked, every)}")
    candidates = [asked] if asked else list((_lenders(home, file) if file else _lenders(home, None, True)) or every)
    if len(candidates) > 1:
        largest = ", ".join(f"{lender} ({every[lender][0]:,} rows)" for lender in candidates[:LENDERS_SUGGESTED])
        raise UsageError(f"There are {len(candidates):,} lenders. Choose one with --lender. The largest are {largest}.")
    return candidates[0], every[candidates[0]][1]
