"""`mortgage ui`: Dagster's web server, daemon and code server on loopback, with the reports beside them."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import dagster as dg
import psutil
from filelock import Timeout

from mortgage_assets.defs import keys, observing
from mortgage_assets.defs.instance import instance_folder, open_instance
from mortgage_assets.defs.observing import WatchedHome
from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.report.marks import index_page
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim

HOST = "127.0.0.1"
LOOK_SECONDS = 3
STOP_SECONDS = 15
CODE_START_SECONDS = 180


class _ReportHandler(SimpleHTTPRequestHandler):
    def send_head(self) -> Any:
        # A page on another site could otherwise read the reports by pointing its own name at this machine.
        if self.headers.get("Host", "").rpartition(":")[0] in (HOST, "localhost"):
            return super().send_head()
        return self.send_error(403)

    def list_directory(self, path: Any) -> None:
        """There is no index until the first report is built."""
        page = index_page([]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, *_: Any) -> None:
        pass


def _require_free(port: int, option: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError):
        raise UsageError(f"Port {port} is in use or not allowed. Choose another with {option}.") from None


def _fail_abandoned_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """A run that an earlier UI had launched, and that holds no lock, died with it."""
    for run in instance.get_runs(dg.RunsFilter(statuses=observing.UNFINISHED)):
        is_launched = run.status != dg.DagsterRunStatus.QUEUED and keys.COMMAND_TAG not in run.tags
        if is_launched and run.tags.get(keys.ALIVE_TAG) != "true":
            observing.fail_run(instance, run.run_id)
    observing.fail_dead_runs(home, instance)


def _keep_looking(root: Path, instance: dg.DagsterInstance) -> None:
    """Observe changed files and settings, so that staleness and bad input show although the sensor is paused."""
    before, looked_at = None, None
    while True:
        with suppress(MortgageError, OSError):  # The checks on the inputs say what is wrong.
            home = WatchedHome(root)
            written = home.settings_file.stat().st_mtime_ns if home.settings_file.exists() else 0
            now = (observing.files_signature(home), written)
            if now == before != looked_at:
                looked_at = now
                observing.look(root, instance)
            before = now
        time.sleep(LOOK_SECONDS)


def _start_dagster(home: Home, port: int, reports_url: str, folder: Path) -> list[subprocess.Popen[Any]]:
    environment = os.environ | {
        "DAGSTER_HOME": str(instance_folder(home)),
        "MORTGAGE_HOME": str(home.root),
        keys.REPORTS_URL_VARIABLE: reports_url,
        "DAGSTER_SENSOR_GRPC_TIMEOUT_SECONDS": "3600",
        "PYTHONWARNINGS": "ignore",
    }
    start = partial(subprocess.Popen, env=environment, cwd=instance_folder(home), stdout=subprocess.DEVNULL)
    code_socket, workspace = folder / "code", folder / "workspace.yaml"
    location = {"socket": str(code_socket), "location_name": "mortgage_assets"}
    workspace.write_text(json.dumps({"load_from": [{"grpc_server": location}]}))
    quiet = ["--log-level", "error"]
    module = [sys.executable, "-m"]
    code = ["dagster", "code-server", "start", "-m", "mortgage_assets.definitions", "--socket", str(code_socket)]
    # Runs print their events on the code server's standard error. The UI shows them all, and its errors too.
    processes = [start([*module, *code, *quiet], stderr=subprocess.DEVNULL)]
    deadline = time.monotonic() + CODE_START_SECONDS
    while not code_socket.exists() and processes[0].poll() is None and time.monotonic() < deadline:
        time.sleep(0.1)
    web = ["dagster_webserver", "-h", HOST, "-p", str(port), "--dagster-log-level", "error"]
    processes.append(start([*module, *web, "-w", str(workspace)]))
    processes.append(start([*module, "dagster._daemon", "run", *quiet, "-w", str(workspace)]))
    return processes


def _stop_children() -> None:
    """Interrupt Dagster and its runs, which then record that they were interrupted."""
    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.send_signal(signal.SIGINT)
    for child in psutil.wait_procs(children, timeout=STOP_SECONDS)[1]:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def serve(root: Path, port: int, reports_port: int) -> int:
    """Run the UI and its sensor until interrupted."""
    if "[" in str(root):
        raise UsageError(f"The UI cannot read its settings under {root}. Rename the folder without brackets.")
    _require_free(port, "--port")
    _require_free(reports_port, "--reports-port")
    home = WatchedHome(root)
    claim(home)
    try:
        only_one = home.lock("ui").acquire(timeout=0)
    except Timeout:
        raise UsageError(f"`mortgage ui` is already running on {root}.") from None
    with only_one, open_instance(home) as instance, tempfile.TemporaryDirectory() as folder:
        _fail_abandoned_runs(home, instance)
        reports = ThreadingHTTPServer((HOST, reports_port), partial(_ReportHandler, directory=str(home.reports)))
        threading.Thread(target=reports.serve_forever, daemon=True).start()
        threading.Thread(target=_keep_looking, args=(root, instance), daemon=True).start()
        reports_url = f"http://{HOST}:{reports_port}/"
        print(f"Dagster: http://{HOST}:{port}\nReports: {reports_url}")
        print(f"New files in {home.raw} are built as they arrive.", flush=True)
        # A shell starts background jobs with interrupts ignored, which Dagster's processes would inherit.
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)
        try:
            processes = _start_dagster(home, port, reports_url, Path(folder))
            while all(process.poll() is None for process in processes):
                time.sleep(0.5)
            raise MortgageError("One of Dagster's processes stopped unexpectedly.")
        except KeyboardInterrupt:
            return 0
        finally:
            _stop_children()
