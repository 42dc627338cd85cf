import shutil

import pytest

from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.scoring.helpers import loans, rebuild


@pytest.fixture(scope="session")
def lender(tmp_path_factory):
    """The study `own`, built as far as its version and reasons, without the audits and the report."""
    root = tmp_path_factory.mktemp("lender")
    loans().to_csv(root / "own.csv", index=False)
    return rebuild(Home(root))


@pytest.fixture
def copy(lender, tmp_path):
    return Home(shutil.copytree(lender.root, tmp_path / "home"))
