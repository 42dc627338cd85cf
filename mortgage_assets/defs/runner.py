"""Build what is out of date: one Dagster run for each partition, side by side, here or on a Dask cluster."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from mortgage_assets.errors import MortgageError, UsageError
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


def _after_experiments() -> list[str]:
    return ["report"]


def build_partition(root: Path, partition: Partition, only: list[str] | None, threads: int | None) -> Failure | None:
    """One whole run, in whichever process this is. It waits for any other run of the partition, then plans afresh."""
    if threads is None:
        from distributed import get_worker

        threads = max(1, machine.threads() // get_worker().state.nthreads)
    machine.use_threads(threads)
    from mortgage_assets.defs import automation, graph, instance
    from mortgage_assets.defs.assets import COMMAND_TAG

    home = Home(root)
    try:
        if not root.is_dir():
            raise MortgageError(f"This worker cannot see {root}. Every host needs the home at the same path.")
        with home.lock(partition.name), instance.open_instance(home) as dagster:
            automation.fail_dead_runs(home, dagster)
            home.sweep_scratch()
            found = inventory.remembered(home)
            with home.lock("dagster"):  # The UI lists partitions in the order in which they were added.
                dagster.add_dynamic_partitions(
                    partition.family.name, sorted({*found.keys(partition.family), partition.key})
                )
            stale = list(plan.out_of_date(home, partition, found, only))
            later = [name for name in stale if all_steps()[name].on_request or name in _after_experiments()]
            later = later if any(all_steps()[name].on_request for name in stale) else []
            for job, names in (
                (f"build_{partition.family.name}", [n for n in stale if n not in later]),
                ("run_experiments", later),
            ):
                if (
                    names
                    and not graph.definitions(root)
                    .resolve_job_def(job)
                    .execute_in_process(
                        instance=dagster,
                        partition_key=partition.key,
                        asset_selection=automation.asset_keys(names),
                        tags={COMMAND_TAG: partition.name},
                        raise_on_error=False,
                    )
                    .success
                ):
                    return plan.failure(home, partition) or Failure("the run failed; `mortgage ui` shows its log")
            if only != plan.data_steps():  # The step that failed last time may not have needed building again.
                plan.record(home, partition, None)
    except MortgageError as error:
        return Failure(str(error), error.exit_code)
    return None


def _start_worker() -> None:
    """A worker ends with its parent, even one that is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    machine.collect_garbage_rarely()
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _executor(workers: int, scheduler: str | None) -> Iterator[Executor]:
    if not scheduler:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
            try:
                yield pool
            except KeyboardInterrupt:
                for child in multiprocessing.active_children():
                    child.kill()
                raise
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=15, set_as_default=False)
    except ImportError:
        raise UsageError('--scheduler needs the cluster extra: pip install ".[cluster]" in the checkout.') from None
    except (OSError, ValueError) as error:
        raise MortgageError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {scheduler}.", file=sys.stderr)
        yield client.get_executor(pure=False)


def run(
    home: Home,
    paths: list[Path] | None = None,
    *,
    data_only: bool = False,
    study: str | None = None,
    experiments: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Take in these paths and build the data, then the studies; or only the one study that is named."""
    settings, cores = home.settings, machine.threads()
    claim(home)
    is_alone = bool(study and not SOURCES[settings.studies[study].source].families and not experiments)
    outcome = Outcome(Inventory() if is_alone else inventory.scan(home, paths or ()))
    only = plan.data_steps() if data_only else list(all_steps()) if experiments else None
    with ExitStack() as stack:
        pool: Executor | None = None
        for families in waves():
            partitions = plan.partitions(home, outcome.found, families)
            if data_only:
                partitions = [p for p in partitions if p.family.file_kinds]
            if study:
                partitions = [
                    p for p in partitions if p == Partition(STUDIES, study) or (p.family.file_kinds and not is_alone)
                ]
            outcome.considered += partitions
            waiting = [p for p in partitions if plan.out_of_date(home, p, outcome.found, only)]
            # Largest first, so that no core is left with a long tail.
            waiting.sort(key=lambda p: -sum(member.size for member in outcome.found.of(p.family, p.key)))
            for partition in set(partitions) - set(waiting):
                if not data_only:
                    plan.record(home, partition, None)
            width = min(workers or machine.workers(), len(waiting)) if waiting else 0
            if waiting and not pool and (scheduler or width > 1):
                pool = stack.enter_context(_executor(workers or machine.workers(), scheduler))
            _build(home, waiting, only, None if scheduler else max(1, cores // max(1, width)), pool, outcome)
    plan.settle(home, inventory.remembered(home))
    return outcome


def _build(
    home: Home,
    waiting: list[Partition],
    only: list[str] | None,
    threads: int | None,
    pool: Executor | None,
    outcome: Outcome,
) -> None:
    if not waiting:
        return
    started = time.monotonic()
    print(f"Building {', '.join(sorted(map(str, waiting)))}", file=sys.stderr)
    futures = {pool.submit(build_partition, home.root, p, only, threads): p for p in waiting} if pool else {}
    finished = ((futures[future], future) for future in as_completed(futures)) if pool else ((p, None) for p in waiting)
    for done, (partition, future) in enumerate(finished, 1):
        try:
            failed = future.result() if future else build_partition(home.root, partition, only, threads)
        except Exception as error:  # A worker was killed, or the disk filled under Dagster's own databases.
            failed = Failure(f"its run was cut short: {str(error).splitlines()[0] if str(error) else repr(error)}")
        if failed:
            outcome.failures[partition] = failed
            with suppress(OSError):
                plan.record(home, partition, failed)
        else:
            outcome.built.append(partition)
        state = "failed" if failed else "done"
        print(
            f"  [{done}/{len(waiting)}] {partition}: {state} after {time.monotonic() - started:.0f} s", file=sys.stderr
        )
