"""Which files have been monitored, and which are waiting. Nothing heavy is imported.

A file's scored rows are kept beside the scored applications, as `decisions/STUDY/VERSION.CONTENT.monitored`, since no
run could build them again once the file is gone. They are deleted with their version or their study.
"""

from pathlib import Path

from mortgage_assets.models.versions import approval, store
from mortgage_assets.sources import inventory
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.storage import digest

MONITORED = "monitored"
"""The suffix of a file's rows, as scored by the version that it was given to."""
OUTCOMES = "outcomes"
"""Of its outcomes, for loans that another version scored earlier."""
FOLLOWS = "follows"
"""Of an empty file that has a version follow its source's new periods, as every approved one does."""
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")


def folder(home: Home, study: str) -> Path:
    return home.root / "decisions" / study


def entry(home: Home, study: str, version: str, content: str, suffix: str) -> Path:
    return folder(home, study) / f"{version}.{content}.{suffix}"


def entries(home: Home, study: str, suffix: str, version: str = "*", content: str = "*") -> list[Path]:
    return sorted(folder(home, study).glob(f"{version}.{content}.{suffix}"))


def content_id(file_hash: str | None) -> str:
    """The same for the same bytes under any name."""
    return digest(file_hash)


def drop_folder(home: Home, study: str) -> Path:
    return home.root / "monitoring" / study


def waiting_files(home: Home, study: str) -> dict[Path, str]:
    """The files in the study's drop folder that no version has monitored, oldest first, with their content ids."""
    files = [
        path
        for path in drop_folder(home, study).glob("*")
        if path.is_file() and not path.name.startswith((".", "~$")) and path.suffix not in _UNFINISHED
    ]
    files.sort(key=lambda path: (path.stat().st_mtime_ns, path.name))
    contents = {path: content_id(inventory.content_of(home, path)) for path in files}
    return {path: own for path, own in contents.items() if not entries(home, study, MONITORED, content=own)}


def following_versions(home: Home, study: str) -> set[str]:
    """The versions that are monitored on each new vintage or year of the study's source."""
    if not SOURCES[home.settings.studies[study].source].families:
        return set()
    asked = {path.name.partition(".")[0] for path in entries(home, study, FOLLOWS)}
    named = asked | {record.version for record in approval.history(home, study)}
    return {version for version in named if (store.study_folder(home, study) / version).is_dir()}


def monitored_studies(home: Home) -> list[str]:
    """The keys of the family."""
    return [
        name
        for name, study in home.settings.studies.items()
        if study.enabled
        and (
            home.manifest("monitoring", name)
            or entries(home, name, MONITORED)
            or waiting_files(home, name)
            or following_versions(home, name)
        )
    ]


def hashes(home: Home, step: object, study: str, found: object) -> list[str]:
    """What the history is built from. Taking in a waiting file leaves it the same."""
    names = {path.name for path in entries(home, study, MONITORED)}
    in_force = approval.in_force(home, study)
    version = in_force.version if in_force else "none"
    names |= {entry(home, study, version, content, MONITORED).name for content in waiting_files(home, study).values()}
    return [version, *sorted(names), *sorted(following_versions(home, study))]


def kept_with_version(home: Home, step: object, study: str, found: object) -> list[str]:
    """A plan that is already kept with its version never changes, so it is no reason to build again."""
    return []
