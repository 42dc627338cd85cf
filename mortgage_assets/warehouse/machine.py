"""How much of the machine this process may use."""

import os

THREADS_VARIABLE = "OMP_NUM_THREADS"
DUCKDB_MEMORY = "900MB"


def threads() -> int:
    """This worker's share of the cores, within a container's limit."""
    if (share := os.environ.get(THREADS_VARIABLE, "")).isdigit():
        return max(1, int(share))
    from joblib import cpu_count

    return int(cpu_count())
