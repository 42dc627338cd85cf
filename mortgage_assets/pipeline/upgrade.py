"""Keep the models of a format 1 home as its first versions, before anything rebuilds them.

Such a version decides as that release did: it refers nothing, and its reasons keep their wording.
"""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from mortgage_assets.models.versions import store
from mortgage_assets.models.versions.tables import STORED_VERSIONS
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import MARKER, claim

_WRITTEN = ("versions", "decisions", "scratch", "locks", MARKER)


def _earlier_studies(home: Home) -> list[str]:
    """Those with cut-offs that format 1 built, whose manifests have no output, and with no version yet."""
    earlier = [name for name, manifest in home.built("cutoffs").items() if manifest.basis and not manifest.output]
    return [name for name in earlier if not home.path(STORED_VERSIONS, name).exists()]


def keep_earlier_models(home: Home) -> Home:
    """Store each format 1 study's models as a version. It does nothing in any other home, or a second time.

    Returns:
        The home. If that is read-only, a stand-in for it that holds the versions until this process ends.
    """
    studies = _earlier_studies(home)
    if not studies:
        return home
    from mortgage_assets.analyses.versions.format_1 import keep_study

    if not os.access(home.root, os.W_OK):
        home = _stand_in(home)
    claim(home)
    for study in studies:
        with store.lock(home, study):
            if study in _earlier_studies(home):
                keep_study(home, study)
    return home


def _stand_in(home: Home) -> Home:
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for entry in home.root.iterdir():
        if entry.name not in _WRITTEN:
            (folder / entry.name).symlink_to(entry)
    (folder / MARKER).touch()
    return Home(folder)
