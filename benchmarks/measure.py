"""Time a command, and watch the memory of all its processes."""

import subprocess
import time
from contextlib import suppress

import psutil


def measure(command: list, check: bool = True, **options) -> tuple[float, float, str]:
    """Seconds, the peak of the summed resident memory in GB, and standard output."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    ) as process:
        while True:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(member.memory_info().rss for member in [process, *process.children(recursive=True)])
                )
            with suppress(subprocess.TimeoutExpired):
                out, errors = process.communicate(timeout=0.1)
                break
    if check and process.returncode:
        raise SystemExit(f"{command} failed:\n{errors[-3000:]}")
    return time.perf_counter() - started, peak / 1e9, out
