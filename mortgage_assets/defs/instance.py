"""The home's persistent Dagster instance."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import dagster as dg

from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.storage import write_atomically

DATABASE_FOLDERS = ("history", "schedules")


def instance_folder(home: Home) -> Path:
    return home.root / "dagster"


def _configuration(home: Home) -> dict[str, Any]:
    config: dict[str, Any] = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
        # A run uses every core, so the UI starts one at a time.
        "concurrency": {"runs": {"max_concurrent_runs": 1}},
        "run_monitoring": {"enabled": True},
    }
    if variable := home.settings.postgres_url_env:
        if variable not in os.environ:
            raise UsageError(f"postgres_url_env names {variable}, which is not set in this environment.")
        config["storage"] = {"postgres": {"postgres_url": {"env": variable}}}
    else:
        runs = {"base_dir": str(instance_folder(home) / "history" / "runs")}
        config["event_log_storage"] = {"module": "mortgage_assets.defs.event_log", "class": "EventLog", "config": runs}
    return config


def _start_afresh(folder: Path) -> None:
    """Delete the half-made databases of a process that was killed while it created them, and nothing else."""
    file = folder / "dagster.yaml"
    is_ours = file.exists() and "NoOpComputeLogManager" in file.read_text(errors="replace")
    if not is_ours and any(not entry.name.endswith(".tmp") for entry in folder.iterdir()):
        raise UsageError(
            f"{folder} holds files that mortgage-assets did not make, and it keeps its run history there. "
            "Move them, or name another home."
        )
    for name in DATABASE_FOLDERS:
        shutil.rmtree(folder / name, ignore_errors=True)


def open_instance(home: Home) -> dg.DagsterInstance:
    claim(home)
    folder, config = instance_folder(home), _configuration(home)
    file, text = folder / "dagster.yaml", json.dumps(config, indent=2)
    with home.lock("dagster"):  # Two processes that create the databases at once corrupt them.
        is_new = not (folder / "ready").exists()
        if is_new:
            _start_afresh(folder)
        if not file.exists() or file.read_text() != text:
            write_atomically(file, text)
        # Dagster takes its file's path as a glob pattern, so under a folder such as "loans [2026]" it finds none.
        instance = dg.DagsterInstance.local_temp(str(folder), overrides=config)
        if is_new:
            instance.get_dynamic_partitions("study")
            instance.all_instigator_state()
            (folder / "ready").touch()
    return instance
