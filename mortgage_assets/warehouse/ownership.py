"""What in a home is ours to write. A folder becomes a home only if nothing of the user's stands in the way."""

import stat
from pathlib import Path

from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.home import Home

OWN_FOLDERS = (
    *("manifests", "warehouse", "studies", "reports", "pending", "versions", "decisions"),
    *("dagster", "scratch", "cache", "locks"),
)
OWN_FILES = ("warehouse.duckdb", "warehouse.duckdb.wal", "inputs.json")
USERS_ENTRIES = {"mortgage.toml", "raw", "macro", "monitoring"}
MARKER = ".mortgage-home"
PRIVATE = 0o700


def is_home(folder: Path) -> bool:
    # Format 1 had no marker, but its first command left one of these locks.
    signs = (MARKER, "locks/inputs.lock", "locks/settings.lock", "manifests/catalogue.txt")
    return any((folder / sign).exists() for sign in signs)


def claim(home: Home) -> None:
    """Make the folder a home, private to its owner, unless it is one. Call it before anything is written there."""
    if not is_home(home.root):
        _refuse_if_taken(home)
        home.root.mkdir(parents=True, exist_ok=True)
        is_shared = bool(home.root.stat().st_mode & stat.S_ISGID) and bool(home.root.stat().st_mode & stat.S_IWGRP)
        if not is_shared and {entry.name for entry in home.root.iterdir()} <= USERS_ENTRIES:
            home.root.chmod(PRIVATE)
        (home.root / MARKER).touch()
        _make_folder(home.root / "manifests", home.root.stat().st_mode if is_shared else PRIVATE)
    _make_folder(home.root / "manifests", PRIVATE)
    # Every folder is as private as the first, so the records are safe in a home that is a project's folder too.
    mode = (home.root / "manifests").stat().st_mode
    for name in (*OWN_FOLDERS, "raw"):
        _make_folder(home.root / name, mode)


def _make_folder(path: Path, mode: int) -> None:
    if not path.exists():
        path.mkdir(PRIVATE, exist_ok=True)
        path.chmod(stat.S_IMODE(mode))


def _refuse_if_taken(home: Home) -> None:
    entries = [home.root / name for name in (*OWN_FOLDERS, *OWN_FILES)]
    taken = [entry.name for entry in entries if entry.is_file() or (entry.is_dir() and any(entry.iterdir()))]
    if taken and not is_home(home.root):  # Another run may have made it a home meanwhile.
        raise UsageError(
            f"{home.root} cannot become a home, because it already holds {', '.join(taken)}, which mortgage-assets "
            f"did not make and would write to. Name a folder of its own, such as --home {home.root / 'mortgage'}."
        )


def is_own(home: Home, path: Path) -> bool:
    """Whether a path is one that only the product may write."""
    path = path.expanduser().resolve()
    own = (*OWN_FOLDERS, *OWN_FILES, MARKER, home.settings_file.name)
    return any(path.is_relative_to(home.root / name) for name in own)
