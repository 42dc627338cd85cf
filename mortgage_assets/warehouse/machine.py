"""How much of the machine this process may use."""

import atexit
import gc
import os
from pathlib import Path

DUCKDB_MEMORY = "900MB"
WORKER_BYTES = 1500 << 20
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def _limit(*files: str) -> list[int]:
    """The numbers in a control group's files, if it sets that limit."""
    paths = [Path("/sys/fs/cgroup", name) for name in files]
    words = [word for path in paths if path.exists() for word in path.read_text().split()]
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []


def cores() -> int:
    """The machine's cores, within a container's limit."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _limit("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(count, max(1, quota[0] // quota[1])) if quota else count


def threads() -> int:
    """This worker's share of the cores."""
    share = os.environ.get(_THREAD_VARIABLES[0], "")
    return max(1, int(share)) if share.isdigit() else cores()


def workers() -> int:
    """How many partitions can be built side by side."""
    import psutil

    memory = min([psutil.virtual_memory().total, *_limit("memory.max", "memory/memory.limit_in_bytes")])
    return max(1, min(threads(), memory // WORKER_BYTES))


def collect_garbage_rarely() -> None:
    """Importing Dagster and its kin makes a million lasting objects, which Python would search again and again."""
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)


def use_threads(count: int) -> None:
    """Hold every library in this process to a number of threads, whether it is loaded yet or not."""
    from threadpoolctl import threadpool_limits

    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(count)))
    import pyarrow

    pyarrow.set_cpu_count(count)
    threadpool_limits(count)
