"""Remove a study or an input, with all that was built from it. The user's own files stay."""

import shutil

from mortgage_assets.pipeline import plan
from mortgage_assets.pipeline.plan import Partition
from mortgage_assets.pipeline.steps import all_families, steps_of
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse.finding import FINDINGS
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.publishing import pending_root
from mortgage_assets.warehouse.step import STUDIES


def forget_input(home: Home, target: str) -> list[Partition]:
    """Stop using a file or folder. Returns the partitions that have no input left."""
    before = inventory.remembered(home)
    inventory.forget(home, target)
    after = inventory.remembered(home)
    return [p for p in plan.partitions(home, before) if before.of(p.family, p.key) and not after.of(p.family, p.key)]


def orphans(home: Home) -> list[Partition]:
    """Partitions of a source that were built from others, none of which is left."""
    found = inventory.remembered(home)
    families = [family for family in all_families() if family.keys and plan.is_data(family)]
    listed = plan.partitions(home, found, families)
    built = [Partition(family, key) for family in families for key in home.manifests(steps_of(family)[0].name)]
    return [partition for partition in built if partition not in listed]


def withdraw(home: Home, partition: Partition) -> None:
    """Delete everything that was built for a partition, even where a manifest no longer says what that is."""
    with home.lock(partition.name):
        shutil.rmtree(pending_root(home, partition.family, partition.key), ignore_errors=True)
        for step in reversed(partition.steps):
            manifest = home.manifest(step.name, partition.key)
            files = [home.path(table, partition.key, step.name) for table in (*step.tables, FINDINGS)]
            files += [home.root / name for name in manifest.files] if manifest else []
            if manifest and manifest.is_damaged and "report" in step.provides:
                files += [home.reports / f"{partition.key}{suffix}" for suffix in (".html", ".md")]
            for path in files:
                path.unlink(missing_ok=True)
            home.manifest_file(step.name, partition.key).unlink(missing_ok=True)
        if partition.family == STUDIES:
            shutil.rmtree(home.root / "studies" / partition.key, ignore_errors=True)
        plan.record(home, partition, None)
