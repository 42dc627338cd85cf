"""What is out of date and why. The command line and the sensor both ask here, and nothing heavy is imported."""

from dataclasses import asdict, dataclass
from pathlib import Path

from mortgage_assets import sources
from mortgage_assets.pipeline.steps import STEPS, basis, source_of
from mortgage_assets.report.marks import mark_reports
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.catalogue import refresh_catalogue
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import read_json, write_json
from mortgage_assets.warehouse.step import Step

DATA_STEPS = [step.name for step in sources.STEPS]
FIRST_STEPS = {"vintage": "freddie_originations", "year": "hmda_applications", "study": "study_dataset"}
_CHANGES = {"inputs": "its inputs changed", "settings": "its settings changed", "code": "mortgage-assets changed"}


@dataclass(frozen=True, order=True)
class Partition:
    family: str
    key: str

    def __str__(self) -> str:
        return f"{dict(vintage='Freddie Mac', year='HMDA', study='Study')[self.family]} {self.key}"  # noqa: C408

    @property
    def name(self) -> str:
        return f"{self.family}-{self.key}"

    @property
    def steps(self) -> list[Step]:
        return [step for step in STEPS.values() if step.family == self.family]


@dataclass
class Failure:
    message: str
    exit_code: int = 1
    step: str = ""


def data_partitions(home: Home, found: Inventory) -> list[Partition]:
    families = ("vintage", "year")
    return [Partition(f, key) for f in families for key in sorted({*found.keys(f), *home.built(FIRST_STEPS[f])})]


def study_partitions(home: Home) -> list[Partition]:
    """Every study that has data, or had."""
    present = {source_of(family, key) for family in ("vintage", "year") for key in home.built(FIRST_STEPS[family])}
    return [
        Partition("study", name)
        for name, study in home.settings.studies.items()
        if study.enabled and (study.source in {*present, "table"} or home.manifest("study_dataset", name))
    ]


def out_of_date(home: Home, partition: Partition, found: Inventory, only: list[str] | None = None) -> dict[str, str]:
    """The steps to build, in order, each with the reason. Steps on request count only if `only` names them."""
    stale: dict[str, str] = {}
    if partition.family != "study" and not found.of(partition.family, partition.key):
        return stale  # Its files were overwritten with other data. What was built from them stays.
    for step in [s for s in partition.steps if (s.name in only if only else not s.on_request)]:
        manifest = home.manifest(step.name, partition.key)
        if not manifest or not manifest.basis:
            stale[step.name] = "it was interrupted" if manifest else "it is not built yet"
        elif earlier := stale.keys() & {*step.needs, *step.uses}:
            stale[step.name] = f"{min(earlier)} is out of date"
        elif (now := basis(home, step, partition.key, found)) != manifest.basis:
            part = next((part for part in now if now[part] != manifest.basis.get(part)), "code")
            stale[step.name] = _CHANGES.get(part, f"{part.split()[-1]} was rebuilt")
        elif not all((home.root / name).exists() for name in manifest.files):
            stale[step.name] = "one of its files is missing"
    return stale


def _failure_file(home: Home, partition: Partition) -> Path:
    return home.root / "manifests" / "failures" / f"{partition.name}.json"


def failure(home: Home, partition: Partition) -> Failure | None:
    """How its latest build failed, if it did."""
    return Failure(**read_json(file)) if (file := _failure_file(home, partition)).exists() else None


def record(home: Home, partition: Partition, outcome: Failure | None) -> None:
    if outcome:
        write_json(_failure_file(home, partition), asdict(outcome))
    else:
        _failure_file(home, partition).unlink(missing_ok=True)


def trouble(home: Home, partition: Partition, found: Inventory) -> str:
    """Why its published data is not what its inputs now say, if a refresh has failed."""
    if failed := failure(home, partition):
        return failed.message
    members = found.of(partition.family, partition.key)
    # A file that was never readable may still be named after the partition that it was meant for.
    named = [
        problem for problem in found.problems if partition.family != "study" and partition.key in problem.split(": ")[0]
    ]
    return next(iter([member.trouble for member in members if member.trouble in found.problems] + named), "")


def staleness(home: Home, study: str, found: Inventory) -> list[str]:
    """The failed refreshes that a study's results are stale by."""
    source = home.settings.studies[study].source
    mine = [p for p in data_partitions(home, found) if source_of(p.family, p.key) == source]
    return [
        f"{p}: {why.splitlines()[0]}" for p in [*mine, Partition("study", study)] if (why := trouble(home, p, found))
    ]


def settle(home: Home, found: Inventory) -> None:
    """Bring the views, the reports' warnings and their index in line with what is published."""
    refresh_catalogue(home)
    studies = [name for name in home.built("report") if name in home.settings.studies]
    mark_reports(home, {name: staleness(home, name, found) for name in studies})


def withdraw(home: Home, partition: Partition) -> None:
    """Delete everything that was built for a partition."""
    with home.lock(partition.name):
        for step in reversed(partition.steps):
            for name in manifest.files if (manifest := home.manifest(step.name, partition.key)) else ():
                (home.root / name).unlink(missing_ok=True)
            home.manifest_file(step.name, partition.key).unlink(missing_ok=True)
        record(home, partition, None)
