"""The home's persistent Dagster instance, and the UI on it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import dagster as dg

from mortgage_assets.defs.assets import REPORTS_URL
from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets.warehouse.storage import write_atomically


def _folder(home: Home) -> Path:
    return home.root / "dagster"


def open_instance(home: Home) -> dg.DagsterInstance:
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
    file, text = _folder(home) / "dagster.yaml", json.dumps(config, indent=2)
    # Two processes that create the databases at once corrupt them, and so does one that is killed meanwhile.
    claim(home)
    with home.lock("dagster"):
        if not (is_ready := (_folder(home) / "ready").exists()):
            shutil.rmtree(_folder(home), ignore_errors=True)
        if not file.exists() or file.read_text() != text:
            write_atomically(file, text)
        # Dagster takes its file's path as a glob pattern, so under a folder such as "loans [2026]" it finds none.
        instance = dg.DagsterInstance.local_temp(str(_folder(home)), overrides=config)
        if not is_ready:
            instance.get_dynamic_partitions("study")
            instance.all_instigator_state()
            (_folder(home) / "ready").touch()
    return instance


class _ReportHandler(SimpleHTTPRequestHandler):
    def send_head(self) -> Any:
        # A page on another site could otherwise read the reports by pointing its own name at this machine.
        if self.headers.get("Host", "").rpartition(":")[0] in ("127.0.0.1", "localhost"):
            return super().send_head()
        return self.send_error(403)

    def log_message(self, *_: Any) -> None:
        pass


def serve(home: Home, port: int) -> int:
    """Run the UI and its sensors on loopback until interrupted. The reports are served beside it, for its link."""
    if "[" in str(home.root):
        raise UsageError(f"The UI cannot read its settings under {home.root}. Rename the folder without brackets.")
    open_instance(home).dispose()
    home.raw.mkdir(exist_ok=True)
    reports = ThreadingHTTPServer(("127.0.0.1", 0), partial(_ReportHandler, directory=str(home.reports)))
    threading.Thread(target=reports.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{reports.server_port}/"
    print(
        f"Dagster: http://127.0.0.1:{port}\nReports: {url}\nNew files in {home.raw} are built as they arrive.",
        flush=True,
    )
    environment = os.environ | {
        "DAGSTER_HOME": str(_folder(home)),
        "MORTGAGE_HOME": str(home.root),
        REPORTS_URL: url,
        "DAGSTER_SENSOR_GRPC_TIMEOUT_SECONDS": "3600",
        "PYTHONWARNINGS": "ignore",
    }
    command = ["dev", "-m", "mortgage_assets.definitions", "-h", "127.0.0.1", "-p", str(port), "--log-level", "warning"]
    # A shell starts background jobs with interrupts ignored. Dagster would inherit that, and then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([sys.executable, "-m", "dagster", *command], env=environment, cwd=_folder(home)) as dagster:
        signal.signal(signal.SIGTERM, lambda *_: dagster.terminate())
        try:
            return dagster.wait()
        except KeyboardInterrupt:
            dagster.terminate()
            return 0
