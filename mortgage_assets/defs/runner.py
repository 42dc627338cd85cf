"""Build what is out of date from the command line: one Dagster run for each partition, side by side."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mortgage_assets.defs import workers as pools
from mortgage_assets.errors import MortgageError
from mortgage_assets.pipeline import plan
from mortgage_assets.pipeline.plan import Failure, Partition
from mortgage_assets.pipeline.steps import all_steps, waves
from mortgage_assets.sources import inventory
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.step import STUDIES


@dataclass
class Outcome:
    found: Inventory
    considered: list[Partition] = field(default_factory=list)
    built: list[Partition] = field(default_factory=list)
    failures: dict[Partition, Failure] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        return max([failure.exit_code for failure in self.failures.values()], default=int(bool(self.found.problems)))


def _run_in_dagster(root: Path, partition: Partition, only: list[str] | None) -> Failure | None:
    """It waits for any other run of the partition, then plans afresh."""
    from mortgage_assets.defs import automation, graph, keys, observing
    from mortgage_assets.defs.instance import open_instance

    home = observing.WatchedHome(root)
    with home.lock(partition.name), open_instance(home) as instance:
        observing.fail_dead_runs(home, instance)
        home.sweep_scratch()
        found = inventory.remembered(home)
        observing.report_inputs(home, instance, found)
        observing.observe(home, instance, partition, found)
        steps = plan.steps_to_run(home, partition, found, only)
        if not steps:
            return None
        has_experiments = any(all_steps()[name].on_request for name in steps)
        job = graph.definitions(root).resolve_job_def(
            graph.EXPERIMENTS_JOB if has_experiments else keys.job_name(partition.family)
        )
        result = job.execute_in_process(
            instance=instance,
            partition_key=partition.key,
            asset_selection=keys.asset_keys(steps),
            tags={keys.COMMAND_TAG: partition.name, **automation.reason_tag(steps)},
            raise_on_error=False,
        )
        if result.success:
            return None
        return plan.failure(home, partition) or Failure("the run failed; `mortgage ui` shows its log")


def build_partition(root: Path, partition: Partition, only: list[str] | None, threads: int | None) -> Failure | None:
    """One whole run, in whichever process this is. Without `threads`, that is a Dask worker."""
    machine.use_threads(threads or pools.cluster_threads())
    if not root.is_dir():
        return Failure(f"This worker cannot see {root}. Every host needs the home at the same path.")
    try:
        return _run_in_dagster(root, partition, only)
    except MortgageError as error:
        return Failure(str(error), error.exit_code)


def run(
    home: Home,
    paths: list[Path] | None = None,
    *,
    data_only: bool = False,
    study: str | None = None,
    only_partition: Partition | None = None,
    experiments: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Take in these paths, and build the data and then all that reads it.

    Args:
        home: The home.
        paths: Files or folders to remember as inputs.
        data_only: Stop at the sources' own steps.
        study: Build only this study, after the data if it needs any.
        only_partition: Build only this partition, after the data.
        experiments: Build the steps that wait for a request too.
        workers: Partitions to build side by side.
        scheduler: The address of a Dask scheduler to send them to.
    """
    settings, cores = home.settings, machine.threads()
    claim(home)
    target = Partition(STUDIES, study) if study else only_partition
    needs_data = not study or experiments or bool(SOURCES[settings.studies[study].source].families)
    outcome = Outcome(inventory.scan(home, paths or ()) if needs_data else Inventory())
    only = plan.data_steps() if data_only else list(all_steps()) if experiments else None

    def is_wanted(partition: Partition) -> bool:
        if plan.is_data(partition.family):
            return needs_data
        return not data_only and target in (None, partition)

    with ExitStack() as stack:
        pool: Executor | None = None
        for families in waves():
            partitions = [p for p in plan.partitions(home, outcome.found, families) if is_wanted(p)]
            outcome.considered += partitions
            waiting = [p for p in partitions if plan.steps_to_run(home, p, outcome.found, only)]
            if not waiting:
                continue
            # Largest first, so that no core is left with a long tail.
            waiting.sort(key=lambda p: -sum(member.size for member in outcome.found.of(p.family, p.key)))
            most = workers or machine.workers()
            width = min(most, len(waiting))
            if not pool and (scheduler or width > 1):
                pool = stack.enter_context(pools.cluster_pool(scheduler) if scheduler else pools.local_pool(most))
            build = partial(
                build_partition, home.root, only=only, threads=None if scheduler else max(1, cores // width)
            )
            stale = [p for p in waiting if plan.out_of_date(home, p, outcome.found, only)]
            outcome.failures |= _build_all(home, waiting, build, pool)
            outcome.built += [partition for partition in stale if partition not in outcome.failures]
    plan.settle(home, inventory.remembered(home))
    return outcome


Build = Callable[[Partition], Failure | None]


def _as_they_finish(
    waiting: list[Partition], build: Build, pool: Executor | None
) -> Iterator[tuple[Partition, Callable[[], Failure | None]]]:
    """Each partition, with a call that gives its outcome."""
    if pool is None:
        for partition in waiting:
            yield partition, partial(build, partition)
        return
    futures = {pool.submit(build, partition): partition for partition in waiting}
    for future in as_completed(futures):
        yield futures[future], future.result


def _build_all(home: Home, waiting: list[Partition], build: Build, pool: Executor | None) -> dict[Partition, Failure]:
    started, failures = time.monotonic(), {}
    print(f"Building {', '.join(sorted(map(str, waiting)))}", file=sys.stderr)
    for done, (partition, outcome) in enumerate(_as_they_finish(waiting, build, pool), 1):
        try:
            failed = outcome()
        except Exception as error:  # A worker was killed, or the disk filled under Dagster's own databases.
            failed = Failure(f"its run was cut short: {str(error).splitlines()[0] if str(error) else repr(error)}")
        if failed:
            failures[partition] = failed
            with suppress(OSError):
                plan.record(home, partition, failed)
        state, seconds = "failed" if failed else "done", time.monotonic() - started
        print(f"  [{done}/{len(waiting)}] {partition}: {state} after {seconds:.0f} s", file=sys.stderr)
    return failures
