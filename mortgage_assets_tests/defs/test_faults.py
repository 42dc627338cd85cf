"""Things that go wrong, done for real to the installed command."""

import os
import resource
import shutil
import signal
import subprocess

import dagster as dg
import duckdb
import pytest

from mortgage_assets.defs.instance import open_instance
from mortgage_assets.sources.simulate.freddie import write_vintage
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.loan_files import vintage
from mortgage_assets_tests.support import COMMAND, mortgage, save, value, wait_for

OLD, NEW = 300, 6000
LOANS = "SELECT count(DISTINCT loan_id) FROM freddie_performance"


@pytest.fixture
def restated(home):
    """A home that is built, and whose vintage has since been replaced by a larger one."""
    write_vintage(home / "raw", 2007, OLD)
    mortgage(home, "run", "--data-only")
    write_vintage(home / "raw", 2007, NEW)
    return home


def start(home, *arguments):
    return subprocess.Popen(
        [COMMAND, "run", *arguments, "--home", home], stdout=subprocess.DEVNULL, start_new_session=True
    )


def test_a_killed_run_leaves_whole_partitions_and_the_next_recovers(restated):
    for pattern in ("*originations/originations.parquet", "*originations/0-2007.parquet", "*cohorts/*.parquet"):
        stale = set((restated / "scratch").glob("*"))
        with start(restated, "--data-only") as run:
            wait_for(lambda: any(p.parent not in stale for p in (restated / "scratch").glob(pattern)))  # noqa: B023
            os.killpg(run.pid, signal.SIGKILL)
        assert (
            value(restated, LOANS) in (OLD, NEW) and value(restated, "SELECT count(*) FROM freddie_cohorts") == 4 * OLD
        )
    assert "stale" in mortgage(restated, "status").stdout
    mortgage(restated, "run", "--data-only")
    assert value(restated, "SELECT count(*) FROM freddie_cohorts") == 4 * NEW and not list(
        (restated / "scratch").iterdir()
    )
    with open_instance(Home(restated)) as instance:
        states = [run.status for run in instance.get_runs()]
    assert states.count(dg.DagsterRunStatus.FAILURE) == 3 and dg.DagsterRunStatus.STARTED not in states


def test_a_run_killed_while_the_home_is_new(home):
    write_vintage(home / "raw", 2007, OLD)
    with start(home, "--data-only") as run:
        wait_for(lambda: list(home.glob("dagster/history/*.db")))
        os.killpg(run.pid, signal.SIGKILL)
    mortgage(home, "run", "--data-only")
    assert value(home, LOANS) == OLD


def test_a_write_that_the_system_refuses_loses_nothing(restated):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_200_000, 1_200_000))

    assert "File too large" in mortgage(restated, "run", "--data-only", code=1, preexec_fn=limit).stderr
    assert value(restated, LOANS) == OLD and "STALE" in mortgage(restated, "status").stdout
    mortgage(restated, "run", "--data-only")
    assert value(restated, LOANS) == NEW


def test_a_full_disk_loses_nothing(home, tmp_path):
    home.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", home], capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    try:
        mortgage(home, "run", "--data-only", write_vintage(tmp_path, 2007, OLD))
        write_vintage(tmp_path, 2007, NEW)
        for room in (1_500_000, 100_000, 0):
            (home / "filler").unlink(missing_ok=True)
            (home / "filler").write_bytes(bytes(shutil.disk_usage(home).free - room))
            assert "Error" in mortgage(home, "run", "--data-only", code=1).stderr
            assert value(home, LOANS) == OLD
        (home / "filler").unlink()
        mortgage(home, "run", "--data-only")
        assert value(home, LOANS) == NEW
    finally:
        subprocess.run(["umount", "--lazy", home])


def test_two_runs_at_once_build_each_partition_once(home):
    for year in (2007, 2008):
        write_vintage(home / "raw", year, OLD)
    runs = [start(home, "--data-only", "--workers", str(workers)) for workers in (1, 2)]
    assert [run.wait() for run in runs] == [0, 0] and value(home, LOANS) == 2 * OLD
    with open_instance(Home(home)) as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS] * 2


def test_a_notebook_stays_open_and_the_home_moves(restated, tmp_path):
    with duckdb.connect(restated / "warehouse.duckdb") as notebook:
        assert notebook.sql(LOANS).fetchall() == [(OLD,)]
        mortgage(restated, "run")
        assert notebook.sql(LOANS).fetchall() == [(NEW,)]
    moved = restated.rename(tmp_path / "moved [2]")
    assert str(NEW) in mortgage(moved, "sql", LOANS).stdout and "Nothing to do" in mortgage(moved, "run").stdout
    with duckdb.connect(moved / "warehouse.duckdb", read_only=True) as notebook:
        assert notebook.sql(LOANS).fetchall() == [(NEW,)]


def test_an_unplugged_drive_loses_nothing(home, tmp_path):
    drive = save(tmp_path / "drive", **dict(zip("ab", vintage(), strict=True)))
    mortgage(home, "run", drive, "--data-only")
    drive.rename(tmp_path / "elsewhere")
    (home / "mortgage.toml").write_text("horizons_months = [6]")
    assert "out of reach" in mortgage(home, "run", "--data-only").stderr
    assert value(home, "SELECT count(*) FROM freddie_cohorts") == 5 * 40


def test_after_a_failed_refresh_status_and_the_report_say_stale(simulated, home):
    shutil.copytree(simulated.root, home)
    good, warning = (file := home / "raw" / "sample_2007.zip").read_bytes(), "The data behind this report is stale"
    file.write_bytes(good[:-5000])
    assert "truncated" in mortgage(home, "run", code=1).stderr
    assert mortgage(home, "status").stdout.count("STALE") == 2
    assert [warning in (home / "reports" / f"{name}.html").read_text() for name in ("delinquency", "denial")] == [
        True,
        False,
    ]
    file.write_bytes(good)
    assert (
        "Nothing to do" in mortgage(home, "run").stdout
        and warning not in (home / "reports" / "delinquency.html").read_text()
    )
