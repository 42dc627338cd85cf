"""Where a command may write what the user asked for."""

from pathlib import Path

from mortgage_assets.errors import UsageError
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import is_own


def refuse_to_replace_inputs(home: Home, out: Path, *also: Path) -> None:
    """Raise unless `out` is none of the home's inputs or own files, under any name, and none of `also`."""
    if is_own(home, out):
        raise UsageError(f"{out} is among the home's own files. Write to another place.")
    if not out.exists():
        return
    tables = [home.root / study.file for study in home.settings.studies.values() if study.file]
    for path in [*also, *tables, *home.monitored.glob("*/*"), *inventory.known_files(home)]:
        if path.exists() and path.samefile(out):
            raise UsageError(f"{out} is an input, so it is not replaced. Write to another file.")
