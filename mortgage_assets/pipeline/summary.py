"""What a run and `mortgage status` print."""

from mortgage_assets.pipeline import plan
from mortgage_assets.pipeline.plan import Partition
from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.sources import inventory
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.home import Home


def has_simulated_data(home: Home) -> bool:
    readers = [step for step in all_steps().values() if step.files]
    return any(manifest.is_simulated for step in readers for manifest in home.built(step.name).values())


def describe(home: Home, partition: Partition, is_brief: bool = False) -> list[str]:
    """What is published for a partition: a headline, then indented details."""
    built = [manifest for step in partition.steps if (manifest := home.manifest(step.name, partition.key))]
    if not built:
        return [f"{partition}: not built"]
    if built[0].skipped:
        return [f"{partition}: skipped, because {built[0].skipped}"]
    details = [] if is_brief else [note for manifest in built for note in manifest.notes]
    for manifest in built:
        if manifest.skipped and (lack := all_steps()[manifest.step].if_skipped):
            details.append(f"{lack}: {manifest.skipped}.")
    if not is_brief:
        details += [line for manifest in built for line in manifest.summary]
    details += [f"Report: {home.root / name}" for m in built for name in m.files if name.endswith(".html")]
    sizes = [f"{count:,} {what}" for manifest in built for what, count in manifest.sizes.items()]
    heading = f"{partition}{' (SIMULATED)' if built[0].is_simulated else ''}: {', '.join(sizes) or 'built'}"
    return [heading, *(f"  {line}" for line in dict.fromkeys(details))]


def missing_tables(home: Home) -> list[str]:
    """A sentence for each study whose table is no longer where the settings say."""
    return [
        f"The table of the study {name}, {home.root / study.file}, is out of reach. What was built from it is kept."
        for name, study in home.settings.studies.items()
        if study.enabled and study.file and not (home.root / study.file).is_file()
    ]


def _reason_to_refresh(home: Home, partition: Partition, found: Inventory, changed: list[str]) -> str:
    for step, reason in plan.out_of_date(home, partition, found).items():
        return f"{step}: {reason}"
    for member in found.of(partition.family, partition.key):
        if member.path in changed:
            return f"{member.name} has changed"
    return ""


def status(home: Home) -> list[str]:
    found, changed = inventory.remembered(home), inventory.unseen(home)
    lines, stale = [], set[Partition]()
    for partition in plan.partitions(home, found):
        heading, *details = describe(home, partition, is_brief=True)
        reason = _reason_to_refresh(home, partition, found, changed)
        if stale.intersection(plan.data_behind(home, partition, found)):
            reason = reason or "its data is out of date"
        if failed := plan.staleness(home, partition, found):
            state = f"STALE, as the last refresh failed. {' '.join(failed)}"
        elif reason:
            state = f"stale ({reason})"
            stale.add(partition)
        else:
            state = "up to date"
        lines += [f"{heading}; {state}", *details]
    lines += [f"New or changed, for the next `mortgage run`: {path}" for path in changed]
    for name in sorted(home.built("study_dataset").keys() - home.settings.studies.keys()):
        lines.append(f"Study {name} is no longer in the settings. `mortgage remove {name}` deletes its results.")
    lines += [*found.problems, *found.notes, *missing_tables(home)]
    return [f"Home: {home.root}", *(lines or ["Nothing is built yet. Start with `mortgage demo`, `run` or `study`."])]
