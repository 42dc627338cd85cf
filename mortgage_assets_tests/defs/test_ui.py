"""The real UI, with its daemon, through bad input, interruptions and repairs. One home goes through them in order."""

import os
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg
import httpx
import pytest

from mortgage_assets.defs.instance import open_instance
from mortgage_assets.sources.simulate import hmda
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.loan_files import vintage
from mortgage_assets_tests.support import COMMAND, mortgage, save, value, wait_for

NO_STUDIES = "studies.delinquency.enabled = false\nstudies.denial.enabled = false\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_ui(home):
    port, reports_port = free_port(), free_port()
    command = [COMMAND, "ui", "--home", home, "--port", str(port), "--reports-port", str(reports_port)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as ui:
        try:
            ui.reports = [ui.stdout.readline().split()[-1] for _ in range(2)][1]
            ui.port = port
            yield ui
        finally:
            ui.terminate()
            ui.console = ui.communicate(timeout=60)[1]


@pytest.fixture
def agency(tmp_path):
    """A local stand-in for the CFPB, which has published one year."""
    published = hmda.write_year(tmp_path, 2024, 300).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_published = "years=2024" in self.path
            self.send_response(200 if is_published else 400)
            self.end_headers()
            self.wfile.write(published if is_published else b"")

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()


def test_the_daemon_resumes_after_a_kill_and_fetches_on_its_schedule(home, agency):
    hmda.write_year(home / "raw", 2023, 300)
    (home / "mortgage.toml").write_text(NO_STUDIES)
    with open_instance(Home(home)) as instance:
        # The partition's lock holds the sensor's run in the middle of its work until the terminal is closed.
        with Home(home).lock("year-2023"), running_ui(home) as ui:
            assert "no report yet" in httpx.get(ui.reports, trust_env=False).text
            assert httpx.get(ui.reports, headers={"Host": "elsewhere.example:80"}, trust_env=False).status_code == 403
            assert f"Port {ui.port} is in use" in mortgage(home, "ui", "--port", wait_for_port(ui), code=2).stderr
            wait_for(lambda: instance.get_runs(dg.RunsFilter(tags={"mortgage/holds_lock": "true"})), 240, 0.5)
            os.killpg(ui.pid, signal.SIGKILL)
        [killed] = instance.get_runs()
        assert not killed.is_finished and "it is not built yet" in killed.tags["mortgage/reason"]

        fetch = f"[fetch]\nschedule = '* * * * *'\nbrowser_url = '{agency}'\nhistoric_url = '{agency}'\n"
        (home / "mortgage.toml").write_text(NO_STUDIES + fetch)
        with running_ui(home) as ui:
            save(home / "raw", a=vintage()[0], b=vintage()[1])
            wait_for(
                lambda: Home(home).built("freddie_cohorts") and len(Home(home).built("hmda_sample")) == 2, 300, 0.5
            )
        assert instance.get_run_by_id(killed.run_id).status == dg.DagsterRunStatus.FAILURE
    assert ui.returncode == 0 and "DEBUG" not in ui.console and "Traceback" not in ui.console
    assert value(home, "SELECT count(*) FROM hmda_applications") == 600


def wait_for_port(ui):
    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", ui.port)) == 0

    wait_for(is_listening, 240, 0.5)
    return ui.port
