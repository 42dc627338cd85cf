import os
import shutil

import pytest
from filelock import FileLock
from hypothesis import settings

from mortgage_assets.sources.simulate import freddie, hmda
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.support import applicants, build, study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def _once(factory, name, make):
    """Build a home once for all test processes. Tests that change it take a copy."""
    base = factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(f"{root}.lock"):
        if not (root / "done").exists():
            make(root)
            (root / "done").touch()
    return Home(root)


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The studies `delinquency` and `denial`, with reports."""

    def make(root):
        for vintage, loans in {2006: 4000, 2007: 4000, 2008: 4000, 2010: 600}.items():
            freddie.write_vintage(root / "raw", vintage, loans, cutoff=2011 * 12 + 11)
        for year in (2022, 2023):
            hmda.write_year(root / "raw", year, 12_000)
        build(root, only=None)

    return _once(tmp_path_factory, "simulated", make)


@pytest.fixture(scope="session")
def own(tmp_path_factory):
    """The study `own`, with a score of the user's own and a category that tries to be code."""
    table = applicants(3000).replace({"Web": "=1+1</script><img src=x onerror=alert(1)>'"})
    table["mine"] = (0.9 - table["credit_score"].fillna(700) / 1000).clip(0.01)
    return _once(tmp_path_factory, "own", lambda root: study(root, table, extra="period = 'year'\nscore = 'mine'\n"))


@pytest.fixture
def own_copy(own, tmp_path):
    return Home(shutil.copytree(own.root, tmp_path / "home"))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"
