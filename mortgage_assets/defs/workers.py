"""Where partitions are built side by side: in processes of this machine, or on a Dask cluster."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.warehouse import machine


def _start_worker() -> None:
    """A worker ends with its parent, even one that is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    machine.collect_garbage_rarely()
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_pool(workers: int) -> Iterator[Executor]:
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
        try:
            yield pool
        except KeyboardInterrupt:
            for child in multiprocessing.active_children():
                child.kill()
            raise


@contextmanager
def cluster_pool(scheduler: str) -> Iterator[Executor]:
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


def cluster_threads() -> int:
    """On a Dask worker, a task's share of its host's cores. Dask's own OMP_NUM_THREADS of 1 says nothing of them."""
    from distributed import get_client, get_worker

    host = urlsplit(get_worker().address).hostname
    threads_by_worker = get_client().nthreads()
    tasks_on_host = sum(count for address, count in threads_by_worker.items() if urlsplit(address).hostname == host)
    return max(1, machine.cores() // max(1, tasks_on_host))
