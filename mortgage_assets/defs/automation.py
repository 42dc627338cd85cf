"""The sensor that notices new files, and the schedule that looks for a new HMDA year."""

from contextlib import suppress
from datetime import date

import dagster as dg
from filelock import Timeout

from mortgage_assets.defs.assets import COMMAND_TAG, PARTITIONS, Warehouse
from mortgage_assets.errors import MortgageError
from mortgage_assets.pipeline import plan
from mortgage_assets.pipeline.lineage import basis
from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.storage import digest

ACTIVE = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]


def asset_keys(step_names: list[str]) -> list[dg.AssetKey]:
    return [dg.AssetKey(asset) for name in step_names for asset in all_steps()[name].assets]


def look_for_work(context: dg.SensorEvaluationContext, warehouse: Warehouse) -> dg.SensorResult | dg.SkipReason:
    """Builds what is out of date once the input files have stopped growing: data first, then the studies on it."""
    home = Home(warehouse.root)
    try:
        tables = [home.root / study.file for study in home.settings.studies.values() if study.file]
        stats = [(path.stat().st_size, path.stat().st_mtime_ns) for path in tables if path.is_file()]
        if (seen := digest([inventory.signature(home), stats])) != context.cursor:
            return dg.SensorResult(skip_reason="Waiting for the files to stop changing.", cursor=seen)
        found = inventory.scan(home)
        every = plan.partitions(home, found)
    except MortgageError as error:
        return dg.SkipReason(str(error))
    fail_dead_runs(home, context.instance)
    running = {run.tags.get("dagster/partition") for run in context.instance.get_runs(dg.RunsFilter(statuses=ACTIVE))}
    requests, is_data_pending = [], False
    for partition in every:
        if (not partition.family.file_kinds and is_data_pending) or not (
            stale := plan.out_of_date(home, partition, found)
        ):
            continue
        if partition.key not in running:
            # The same state is tried once a day, so a file that fails is not read again and again.
            first = all_steps()[next(iter(stale))]
            state = [basis(home, first, partition.key, found), home.manifest(first.name, partition.key), date.today()]
            key = f"{partition.name}-{digest(state)}"
            if context.instance.get_runs(dg.RunsFilter(tags={"dagster/run_key": key}), limit=1):
                continue
            selection = asset_keys(list(stale))
            job = f"build_{partition.family.name}"
            requests.append(dg.RunRequest(key, job_name=job, partition_key=partition.key, asset_selection=selection))
        is_data_pending |= bool(partition.family.file_kinds)
    plan.settle(home, found)
    changes: list = []
    for family, partitions in PARTITIONS.items():
        keys, known = (
            {p.key for p in every if p.family == family},
            set(context.instance.get_dynamic_partitions(family.name)),
        )
        changes += [partitions.build_add_request(sorted(keys - known))] if keys - known else []
        changes += [partitions.build_delete_request(sorted(known - keys))] if known - keys else []
    idle = None if requests else " ".join(found.problems) or "Nothing is waiting to be built."
    return dg.SensorResult(requests, idle, seen, dynamic_partitions_requests=changes)


def fail_dead_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """A killed command's run stays STARTED. A live one holds its partition's lock."""
    for run in instance.get_runs(dg.RunsFilter(statuses=ACTIVE)):
        if name := run.tags.get(COMMAND_TAG):
            with suppress(Timeout), home.lock(name).acquire(timeout=0):
                if (latest := instance.get_run_by_id(run.run_id)) and not latest.is_finished:
                    instance.report_run_failed(latest, "The command was interrupted.")


@dg.op
def fetch_new_year(context: dg.OpExecutionContext, warehouse: Warehouse) -> None:
    from mortgage_assets.sources.hmda.fetch import fetch_next

    try:
        context.log.info(fetch_next(Home(warehouse.root)))
    except MortgageError as error:
        raise dg.Failure(str(error)) from None


@dg.job(description="Downloads the HMDA year after the latest one in the home, if the CFPB has published it.")
def fetch_hmda() -> None:
    fetch_new_year()
