"""A real Dask scheduler and two worker processes, on loopback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client

from mortgage_assets.defs.instance import open_instance
from mortgage_assets.defs.workers import cluster_threads
from mortgage_assets.sources.simulate import freddie, hmda
from mortgage_assets.warehouse import machine
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.loan_files import origination
from mortgage_assets_tests.support import COMMAND, build, mortgage, query, save, value, wait_for

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture
def scheduler(tmp_path):
    dask, file = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    shared = ["--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    options = {"stderr": subprocess.DEVNULL, "start_new_session": True, "cwd": tmp_path}
    processes = [subprocess.Popen([dask, "scheduler", "--port", "0", *shared], **options)]
    processes.append(subprocess.Popen([dask, "worker", "--nworkers", "2", "--nthreads", "1", *shared], **options))
    try:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_a_cluster_gives_the_local_tables_although_a_worker_dies_and_a_gate_fails(scheduler, home, tmp_path):
    files = [freddie.write_vintage(tmp_path, year, 3000, cutoff=2011 * 12) for year in (2007, 2008)]
    files.append(hmda.write_year(tmp_path, 2023, 2000))
    broken = save(tmp_path / "broken", twice=origination("F15Q10000001") * 2)
    with subprocess.Popen(
        [COMMAND, "run", *files, broken, "--home", home, "--scheduler", scheduler], stderr=subprocess.PIPE, text=True
    ) as run:
        wait_for(lambda: list(home.glob("scratch/*originations/0-200*")))
        os.kill(int(next(home.glob("scratch/*originations")).name.split("~")[1]), signal.SIGKILL)
        errors = run.communicate()[1]
    assert run.returncode == 1 and errors.count("Error") == 1 and "Freddie Mac 2015: twice" in errors
    local = build(tmp_path / "local", *files, only=None)
    for view in (
        "freddie_originations",
        "freddie_cohorts",
        "transitions",
        "hmda_sample",
        "scorecard",
        "bias_audit",
        "predictions",
    ):
        pd.testing.assert_frame_equal(query(home, f"FROM {view}"), query(local, f"FROM {view}"), obj=view)


def test_several_hosts_share_postgres(scheduler, home):
    if not os.environ.get("MORTGAGE_TEST_POSTGRES"):
        pytest.skip("MORTGAGE_TEST_POSTGRES is not set")
    for year in (2007, 2008):
        freddie.write_vintage(home / "raw", year, 200)
    (home / "mortgage.toml").write_text("postgres_url_env = 'MORTGAGE_TEST_POSTGRES'")
    mortgage(home, "run", "--data-only", "--scheduler", scheduler)
    assert value(home, "SELECT count(*) FROM freddie_sample") == 400 and not list(home.glob("dagster/**/*.db"))
    with open_instance(Home(home)) as instance:
        assert {run.tags["dagster/partition"] for run in instance.get_runs(limit=2) if run.is_success} == {
            "2007",
            "2008",
        }


def test_a_worker_takes_its_share_of_the_hosts_cores_whatever_dask_sets(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(machine, "cores", lambda: 8)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        assert client.submit(cluster_threads).result() == 4
