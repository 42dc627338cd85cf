"""What is done to Dagster's record of a home beyond adding events. Its public interface cannot do all of this."""

import json
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable, AssetKeyTable

from mortgage_assets.defs import keys
from mortgage_assets.pipeline.plan import Partition
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.step import Step
from mortgage_assets.warehouse.storage import digest


def _execute(instance: dg.DagsterInstance, *statements: Any) -> None:
    with instance.event_log_storage.index_connection() as connection:  # type: ignore[attr-defined]
        for statement in statements:
            connection.execute(statement)


def forget_unevaluated_checks(instance: dg.DagsterInstance, run_id: str) -> None:
    """Dagster shows each check that a failed run never reached as failed, which would bury the one that did fail."""
    checks = AssetCheckExecutionsTable
    _execute(instance, checks.delete().where(checks.c.run_id == run_id, checks.c.execution_status == "PLANNED"))


def _upstream_state(home: Home, step: Step) -> str:
    """Dagster takes a step to depend on every partition of another family, even those of another source."""
    names = [*step.reads, *step.reads_all]
    return digest([(name, key, manifest.version) for name in names for key, manifest in home.built(name).items()])


def _reported(instance: dg.DagsterInstance, partition: Partition) -> dict[str, str]:
    name = f"mortgage:reported:{partition.name}"
    return dict(json.loads(instance.daemon_cursor_storage.get_cursor_values({name}).get(name, "{}")))


def note_reported(home: Home, instance: dg.DagsterInstance, partition: Partition, steps: list[Step]) -> None:
    reported = _reported(instance, partition) | {step.name: _upstream_state(home, step) for step in steps}
    instance.daemon_cursor_storage.set_cursor_values({f"mortgage:reported:{partition.name}": json.dumps(reported)})


def unreported(home: Home, instance: dg.DagsterInstance, partition: Partition) -> list[str]:
    """Steps that Dagster shows as missing or stale although they may be up to date. Running them rebuilds nothing."""
    reported = _reported(instance, partition)
    steps = [step for step in partition.steps if not step.on_request]
    return [step.name for step in steps if reported.get(step.name) != _upstream_state(home, step)]


def erase(home: Home, instance: dg.DagsterInstance, partition: Partition) -> None:
    """Delete a removed partition's runs and events, in which format 1 kept sample rows of its loans."""
    assets = keys.asset_keys(step.name for step in partition.steps)
    for run in instance.get_runs(dg.RunsFilter(tags={"dagster/partition": partition.key})):
        if not set(assets).intersection(run.asset_selection or ()) and run.job_name != keys.job_name(partition.family):
            continue
        instance.delete_run(run.run_id)
        # Each asset keeps a copy of its latest event.
        is_its_own = AssetKeyTable.c.last_materialization.contains(run.run_id)
        _execute(
            instance,
            AssetCheckExecutionsTable.delete().where(AssetCheckExecutionsTable.c.run_id == run.run_id),
            AssetKeyTable.update().where(is_its_own).values(last_materialization=None),
        )
        for shard in (home.root / "dagster" / "history" / "runs").glob(f"{run.run_id}.db*"):
            shard.unlink()
    instance.delete_dynamic_partition(partition.family.name, partition.key)
    instance.daemon_cursor_storage.set_cursor_values({f"mortgage:reported:{partition.name}": "{}"})
    forget_status = AssetKeyTable.update().where(AssetKeyTable.c.asset_key.in_([key.to_string() for key in assets]))
    _execute(instance, forget_status.values(cached_status_data=None))
    if not home.settings.postgres_url_env:  # SQLite keeps deleted rows in its file until it is rewritten.
        _execute(instance, sqlalchemy.text("VACUUM"), sqlalchemy.text("PRAGMA wal_checkpoint(TRUNCATE)"))
