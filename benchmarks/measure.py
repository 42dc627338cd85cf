"""Time a command, and watch the memory of all its processes."""

import subprocess
import time
from contextlib import suppress

import psutil

MEMORY_CAP = 4e9


def measure(command: list, cap: float = MEMORY_CAP) -> tuple[float, float, str]:
    """Seconds, the peak of the summed resident memory in GB, and standard output. Past the cap it is killed."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                for member in family if peak > cap else ():
                    member.kill()
            with suppress(subprocess.TimeoutExpired):
                out, errors = process.communicate(timeout=0.1)
                break
    if process.returncode:
        raise SystemExit(f"{command} failed at {peak / 1e9:.2f} GB:\n{errors[-3000:]}")
    return time.perf_counter() - started, peak / 1e9, out
