"""The sensor that builds what is out of date, and the schedule that looks for newly published data."""

from datetime import date
from pathlib import Path

import dagster as dg

from mortgage_assets.defs import history, keys, observing, specs
from mortgage_assets.defs.assets import Warehouse
from mortgage_assets.defs.observing import WatchedHome
from mortgage_assets.errors import MortgageError
from mortgage_assets.pipeline import lineage, plan
from mortgage_assets.pipeline.plan import Partition
from mortgage_assets.pipeline.steps import all_steps, waves
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.storage import digest

MAX_INTERRUPTIONS = 5
"""A run that dies this often in a day on the same inputs, as for want of memory, waits for the next day."""


def reason_tag(steps: dict[str, str]) -> dict[str, str]:
    """Why a run starts, from the first of its steps and their reasons."""
    name, reason = next(iter(steps.items()))
    return {keys.REASON_TAG: f"{name}: {reason}"}


def _request(home: Home, instance: dg.DagsterInstance, partition: Partition, found: Inventory) -> dg.RunRequest | None:
    steps = plan.steps_to_run(home, partition, found)
    for name in history.unreported(home, instance, partition):
        steps.setdefault(name, "Dagster has no current record of it")
    if not steps or (partition.family.file_kinds and not found.of(partition.family, partition.key)):
        return None
    bases = [lineage.basis(home, all_steps()[name], partition.key, found) for name in sorted(steps)]
    troubles = [member.trouble for member in found.of(partition.family, partition.key)]
    state = digest([partition.name, bases, troubles, bool(plan.out_of_date(home, partition, found)), date.today()])
    tries = instance.get_runs(dg.RunsFilter(tags={keys.STATE_TAG: state}))
    # A step that failed would fail again until its inputs or settings change. A run that was interrupted would not.
    failed = plan.failure(home, partition)
    if failed and failed.run_id in [run.run_id for run in tries]:
        return None
    if sum(not run.is_success for run in tries) >= MAX_INTERRUPTIONS:
        return None
    return dg.RunRequest(
        job_name=keys.job_name(partition.family),
        partition_key=partition.key,
        asset_selection=keys.asset_keys(steps),
        tags={keys.STATE_TAG: state, **reason_tag(steps)},
    )


def look_for_work(context: dg.SensorEvaluationContext, warehouse: Warehouse) -> dg.SensorResult:
    """Builds what is out of date once the input files have stopped growing: data first, then the studies on it."""
    signature = observing.files_signature(WatchedHome(warehouse.root))
    if signature != context.cursor:
        return dg.SensorResult(skip_reason="Waiting for the files to stop changing.", cursor=signature)
    try:
        home, found = observing.look(Path(warehouse.root), context.instance)
    except MortgageError as error:
        return dg.SensorResult(skip_reason=str(error), cursor=signature)
    unfinished = context.instance.get_runs(dg.RunsFilter(statuses=observing.UNFINISHED))
    running = {run.tags.get("dagster/partition") for run in unfinished}
    for families in waves():
        partitions = plan.partitions(home, found, families)
        idle = [partition for partition in partitions if partition.key not in running]
        requests = [request for p in idle if (request := _request(home, context.instance, p, found))]
        if requests:
            return dg.SensorResult(requests, cursor=signature)
        if len(idle) < len(partitions):
            return dg.SensorResult(skip_reason="Waiting for the runs in progress.", cursor=signature)
    faults = [fault for fault in [home.settings_fault, *found.problems] if fault]
    idle_reason = "Nothing is waiting to be built." if plan.partitions(home, found) else specs.WHAT_GOES_WHERE
    return dg.SensorResult(skip_reason=" ".join(faults) or idle_reason, cursor=signature)


@dg.op
def fetch_new_data(context: dg.OpExecutionContext, warehouse: Warehouse) -> None:
    fetchers = {source.offer("scheduled_fetch") for source in SOURCES.values()} - {None}
    for fetch in fetchers:
        try:
            context.log.info(fetch(WatchedHome(warehouse.root)))
        except MortgageError as error:
            raise dg.Failure(str(error)) from None


@dg.job(description="Downloads the next year of public data that the home does not have, if it is published.")
def fetch_public_data() -> None:
    fetch_new_data()
