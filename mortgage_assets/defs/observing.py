"""Keep Dagster's picture of a home true. The sensor, the UI and every run all look through here."""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import dagster as dg
from filelock import Timeout

from mortgage_assets.defs import keys
from mortgage_assets.errors import UsageError
from mortgage_assets.pipeline import lineage, plan, summary
from mortgage_assets.pipeline.plan import Partition
from mortgage_assets.pipeline.steps import all_families
from mortgage_assets.settings import Settings, parse_settings
from mortgage_assets.sources import inventory
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.storage import digest, write_atomically

UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
INPUT_CHECKS = {
    "every_file_can_be_read": (keys.INPUT_FILES, "No input file is truncated, damaged or of a refused layout"),
    "every_file_is_in_use": (keys.INPUT_FILES, "No input file is of an unknown kind or has moved away"),
    "settings_are_valid": (keys.SETTINGS_FILE, "mortgage.toml can be read, and every setting is within its range"),
}


class WatchedHome(Home):
    """A home that goes on under its last valid settings while the user is editing them."""

    settings_fault = ""

    @cached_property
    def settings(self) -> Settings:
        last_valid = self.root / "manifests" / "settings.toml"
        kept = last_valid.read_text(encoding="utf-8") if last_valid.exists() else None
        try:
            text = self.settings_text()
            settings = parse_settings(text, self.settings_file)
        except UsageError as error:
            self.settings_fault = str(error)
            if kept is None:
                raise
            return parse_settings(kept, last_valid)
        if text != kept and last_valid.parent.is_dir():
            write_atomically(last_valid, text)
        return settings


def files_signature(home: Home) -> str:
    """Equal on two looks if no input file appeared or grew in between."""
    tables = []
    with suppress(UsageError):
        tables = [home.root / study.file for study in home.settings.studies.values() if study.file]
    tables += sorted(home.monitored.glob("*/*"))
    sizes = [(path.stat().st_size, path.stat().st_mtime_ns) for path in tables if path.is_file()]
    return digest([inventory.signature(home), sizes])


def look(root: Path, instance: dg.DagsterInstance) -> tuple[WatchedHome, Inventory]:
    """Recover from dead runs, scan the files, and tell Dagster what has changed.

    Raises:
        UsageError: The settings are invalid, and have never been valid.
    """
    home = WatchedHome(root)
    found = inventory.scan(home)
    fail_dead_runs(home, instance)
    report_inputs(home, instance, found)
    partitions = plan.partitions(home, found)
    for family in all_families():
        wanted = [partition.key for partition in partitions if partition.family == family]
        for key in set(instance.get_dynamic_partitions(family.name)) - set(wanted):
            instance.delete_dynamic_partition(family.name, key)
    for partition in partitions:
        observe(home, instance, partition, found)
    plan.settle(home, found)
    return home, found


def run_lock_name(run_id: str) -> str:
    return f"run-{run_id}"


def fail_dead_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """A killed run stays Started, and would block every later one. A live one holds a lock."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
        lock = run_lock_name(run.run_id) if run.tags.get(keys.ALIVE_TAG) == "true" else run.tags.get(keys.COMMAND_TAG)
        if lock:
            with suppress(Timeout), home.lock(lock).acquire(timeout=0):
                fail_run(instance, run.run_id)


def fail_run(instance: dg.DagsterInstance, run_id: str) -> None:
    run = instance.get_run_by_id(run_id)
    if run and not run.is_finished:
        instance.report_run_failed(run, "The run was interrupted. What it had not published is built again.")


def _is_news(instance: dg.DagsterInstance, name: str, value: str) -> bool:
    """Whether Dagster was last told something else under this name. The caller now tells it."""
    memory = instance.daemon_cursor_storage
    if memory.get_cursor_values({f"mortgage:{name}"}).get(f"mortgage:{name}") == value:
        return False
    memory.set_cursor_values({f"mortgage:{name}": value})
    return True


def _version_tags(version: str) -> dict[str, str]:
    return {"dagster/data_version": version, "dagster/data_version_is_user_provided": "true"}


def input_checks(home: WatchedHome, found: Inventory) -> list[dg.AssetCheckEvaluation]:
    moved_tables = []
    with suppress(UsageError):
        moved_tables = summary.missing_tables(home)
    faults = {
        "every_file_can_be_read": found.problems,
        "every_file_is_in_use": [*found.notes, *moved_tables],
        "settings_are_valid": [home.settings_fault] if home.settings_fault else [],
    }
    return [
        dg.AssetCheckEvaluation(
            asset_key=asset,
            check_name=name,
            passed=not faults[name],
            description=" ".join(faults[name]) or f"{rule}.",
            severity=dg.AssetCheckSeverity.WARN if name == "every_file_is_in_use" else dg.AssetCheckSeverity.ERROR,
        )
        for name, (asset, rule) in INPUT_CHECKS.items()
    ]


def report_inputs(home: WatchedHome, instance: dg.DagsterInstance, found: Inventory) -> None:
    """Observe the input files and the settings as wholes, and evaluate their checks."""
    contents = {member.name: member.content for member in found.members}
    settings_bytes = home.settings_file.read_bytes() if home.settings_file.exists() else b""
    with home.lock("observing"):
        for key, version, metadata in (
            (keys.INPUT_FILES, digest(contents), {"files": dg.MetadataValue.json(sorted(contents))}),
            (keys.SETTINGS_FILE, digest(settings_bytes), {"path": dg.MetadataValue.path(home.settings_file)}),
        ):
            if _is_news(instance, key.to_user_string(), version):
                instance.report_runless_asset_event(
                    dg.AssetObservation(key, metadata=metadata, tags=_version_tags(version))
                )
        for check in input_checks(home, found):
            if _is_news(instance, check.check_name, str(check.description)):
                instance.report_runless_asset_event(check)


def observe(home: Home, instance: dg.DagsterInstance, partition: Partition, found: Inventory) -> None:
    """Give the files and settings of each of a partition's steps a new data version if they have changed."""
    versions: dict[dg.AssetKey, str] = {}
    for step in partition.steps:
        basis = lineage.basis_outside(home, step, partition.key, found)
        versions |= {key: basis[part] for part, key in keys.observed_keys(step).items()}
    memory, name = instance.daemon_cursor_storage, f"mortgage:observed:{partition.name}"
    with home.lock("observing"):
        if not instance.has_dynamic_partition(partition.family.name, partition.key):
            # The UI lists partitions in the order in which they were added.
            every = sorted({*found.keys(partition.family), partition.key})
            instance.add_dynamic_partitions(partition.family.name, every)
        told = json.loads(memory.get_cursor_values({name}).get(name, "{}"))
        changed = {key: version for key, version in versions.items() if told.get(key.to_user_string()) != version}
        for key, version in changed.items():
            observation = dg.AssetObservation(key, partition=partition.key, tags=_version_tags(version))
            instance.report_runless_asset_event(observation)
        if changed:
            memory.set_cursor_values({name: json.dumps({k.to_user_string(): v for k, v in versions.items()})})
