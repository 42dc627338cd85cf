"""Swap built files into place, so that a reader sees a partition's old results or its new ones.

A study's steps are published to a folder under `pending` first. Once they agree with each other, a note there says so
and they are all moved into the home. Whoever finds that note after a kill finishes the move.
"""

import shutil
from dataclasses import replace
from pathlib import Path

from mortgage_assets.errors import MortgageError
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest, manifest_file, read_manifest
from mortgage_assets.warehouse.step import Family
from mortgage_assets.warehouse.storage import flush

RELEASE_NOTE = "releasing"


def pending_root(home: Home, family: Family, key: str) -> Path:
    return home.pending / f"{family.name}-{key}"


def latest_manifest(home: Home, family: Family, step: str, key: str) -> Manifest | None:
    """The step's pending manifest if it has one, else the published one."""
    pending = read_manifest(pending_root(home, family, key), step, key) if family.is_published_whole else None
    return pending or home.manifest(step, key)


def refuse_to_replace_users_files(home: Home, manifest: Manifest) -> None:
    """People keep their own documents among the reports, and one may have a report's name."""
    published = home.manifest(manifest.step, manifest.key)
    if published and published.is_damaged:
        return
    for name in set(manifest.files) - set(published.files if published else ()):
        path = home.root / name
        if path.is_relative_to(home.reports) and path.exists():
            raise MortgageError(f"{path} was not made by this step, so it is not replaced. Move it or rename it.")


def swap_in(root: Path, manifest: Manifest, drafts: dict[str, Path], folder: Path) -> None:
    """Move one step's drafts under `root`, with the manifest last. `folder` is on the same disk."""
    # All that can run out of disk comes first; after it there are only renames.
    for name, draft in drafts.items():
        flush(draft)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    manifest.save(folder / "manifest.json")
    record = manifest_file(root, manifest.step, manifest.key)
    old = read_manifest(root, manifest.step, manifest.key) or replace(manifest, skipped="it is being built")
    replace(old, basis={}, files=sorted({*old.files, *manifest.files})).save(record)
    for name, draft in drafts.items():
        draft.replace(root / name)
    for name in set(old.files) - set(manifest.files):
        (root / name).unlink(missing_ok=True)
    (folder / "manifest.json").replace(record)


def release(home: Home, pending: Path) -> None:
    """Move a partition's pending steps into the home. It can be repeated from wherever it was cut short."""
    (pending / RELEASE_NOTE).touch()
    for record in sorted(pending.glob("manifests/*/*.json")):
        step, key = record.parent.name, record.stem
        new, old = read_manifest(pending, step, key), home.manifest(step, key)
        assert new is not None
        for name in new.files:
            if (pending / name).exists():
                (home.root / name).parent.mkdir(parents=True, exist_ok=True)
                (pending / name).replace(home.root / name)
        for name in set(old.files if old else ()) - set(new.files):
            (home.root / name).unlink(missing_ok=True)
        home.manifest_file(step, key).parent.mkdir(parents=True, exist_ok=True)
        record.replace(home.manifest_file(step, key))
    shutil.rmtree(pending)


def finish_releases(home: Home) -> None:
    """Complete any move that a kill cut short. Call it before reading a home."""
    for note in home.pending.glob(f"*/{RELEASE_NOTE}"):
        with home.lock(f"release-{note.parent.name}"):
            if note.exists():
                release(home, note.parent)
