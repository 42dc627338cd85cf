"""What is out of date and why. The command line and the sensor both ask here, and nothing heavy is imported."""

import pkgutil
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import duckdb

from mortgage_assets.pipeline import lineage
from mortgage_assets.pipeline.steps import all_families, all_steps, steps_of
from mortgage_assets.pipeline.views import refresh_catalogue
from mortgage_assets.report.marks import mark_reports
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.publishing import pending_root
from mortgage_assets.warehouse.step import STUDIES, Family, Step
from mortgage_assets.warehouse.storage import DamagedFile, read_json, write_json


@dataclass(frozen=True)
class Partition:
    family: Family
    key: str

    def __str__(self) -> str:
        return f"{self.family.title} {self.key}"

    @property
    def name(self) -> str:
        return f"{self.family.name}-{self.key}"

    @property
    def steps(self) -> list[Step]:
        return steps_of(self.family)


@dataclass
class Failure:
    message: str
    exit_code: int = 1
    step: str = ""
    run_id: str = ""


def data_steps() -> list[str]:
    """The sources' own steps, at which `--data-only` stops."""
    return [step.name for source in SOURCES.values() for step in source.steps]


def is_data(family: Family) -> bool:
    """Whether a family's partitions are a source's, and not an analysis of them."""
    return steps_of(family)[0].name in data_steps()


def partitions(home: Home, found: Inventory, families: list[Family] | None = None) -> list[Partition]:
    """Every partition that has inputs, or results."""
    every = []
    for family in all_families() if families is None else families:
        if family.keys:
            keys = pkgutil.resolve_name(family.keys)(home)
        else:
            keys = sorted({*found.keys(family), *home.built(steps_of(family)[0].name)})
        every += [Partition(family, key) for key in keys]
    return every


def data_behind(home: Home, partition: Partition, found: Inventory) -> list[Partition]:
    """The sources' partitions that an analysis rests on: for a study, those of its own source."""
    if is_data(partition.family):
        return []
    if partition.family != STUDIES:
        read = {all_steps()[name].family for step in partition.steps for name in step.reads_all}
        return partitions(home, found, [family for family in all_families() if family in read and is_data(family)])
    source = SOURCES[home.settings.studies[partition.key].source]
    return [p for p in partitions(home, found, list(source.families)) if source.owns(p.family, p.key)]


def out_of_date(home: Home, partition: Partition, found: Inventory, only: list[str] | None = None) -> dict[str, str]:
    """The steps that may need building, in order, with the reasons. Steps on request count only if `only` has them."""
    stale: dict[str, str] = {}
    if partition.family.file_kinds and not found.of(partition.family, partition.key):
        return stale  # Its files were overwritten with other data. What was built from them stays.
    steps = [step for step in partition.steps if (step.name in only if only else not step.on_request)]
    for step in steps:
        earlier = [name for name in stale if name in (*step.needs, *step.uses)]
        if reason := lineage.reason_to_build(home, step, partition.key, found):
            stale[step.name] = reason
        elif earlier:
            stale[step.name] = f"{earlier[0]} is out of date"
    if steps and not stale and pending_root(home, partition.family, partition.key).exists():
        stale[steps[-1].name] = "its latest results are not published yet"
    return stale


def steps_to_run(home: Home, partition: Partition, found: Inventory, only: list[str] | None = None) -> dict[str, str]:
    """The steps that are out of date or, after a failure, all of them, so that a repair shows as a success."""
    stale = out_of_date(home, partition, found, only)
    if not failure(home, partition) or (partition.family.file_kinds and not found.of(partition.family, partition.key)):
        return stale
    wanted = [step.name for step in partition.steps if (step.name in only if only else not step.on_request)]
    return stale | {name: "its last run failed" for name in wanted if name not in stale}


def _failure_file(home: Home, partition: Partition) -> Path:
    return home.root / "manifests" / "failures" / f"{partition.name}.json"


def failure(home: Home, partition: Partition) -> Failure | None:
    """How its latest build failed, if it did."""
    try:
        return Failure(**read_json(_failure_file(home, partition)))
    except (FileNotFoundError, DamagedFile):
        return None


def record(home: Home, partition: Partition, outcome: Failure | None) -> None:
    if outcome:
        write_json(_failure_file(home, partition), asdict(outcome))
    else:
        _failure_file(home, partition).unlink(missing_ok=True)


def trouble(home: Home, partition: Partition, found: Inventory) -> str:
    """Why its published data is not what its inputs now say, if a refresh has failed."""
    if failed := failure(home, partition):
        return failed.message
    for member in found.of(partition.family, partition.key):
        if member.trouble in found.problems:
            return member.trouble
    # A file that was never readable may still be named after the partition that it was meant for.
    for problem in found.problems if partition.family.file_names else ():
        file_name = problem.split(": ")[0]
        if partition.key in file_name and re.search(partition.family.file_names, file_name):
            return problem
    return ""


def staleness(home: Home, partition: Partition, found: Inventory) -> list[str]:
    """The failed refreshes that a partition's results are stale by."""
    troubles = {p: trouble(home, p, found) for p in [*data_behind(home, partition, found), partition]}
    return [f"{p}: {reason.splitlines()[0]}" for p, reason in troubles.items() if reason]


def settle(home: Home, found: Inventory) -> None:
    """Bring the views, the reports' warnings and their index in line with what is published."""
    with suppress(duckdb.InvalidInputException):  # A damaged file is reported, and rebuilt, as its step's.
        refresh_catalogue(home)
    reports = []
    for step in [step for step in all_steps().values() if "report" in step.provides]:
        for key, manifest in home.built(step.name).items():
            if manifest.basis and (step.family != STUDIES or key in home.settings.studies):
                reports.append((manifest, staleness(home, Partition(step.family, key), found)))
    mark_reports(home, reports)
