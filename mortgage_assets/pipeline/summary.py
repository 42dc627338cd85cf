"""What a run and `mortgage status` print."""

from mortgage_assets.pipeline import plan
from mortgage_assets.pipeline.plan import Partition
from mortgage_assets.pipeline.steps import source_of
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse.home import Home

_COUNTS = {"freddie_originations": "loans", "freddie_performance": "performance rows", "hmda_applications": "records"}


def describe(home: Home, partition: Partition, is_brief: bool = False) -> list[str]:
    """What is published for a partition: a headline, then indented details."""
    built = {step.name: manifest for step in partition.steps if (manifest := home.manifest(step.name, partition.key))}
    if not (first := built.get(plan.FIRST_STEPS[partition.family])):
        return [f"{partition}: not built"]
    if first.skipped:
        return [f"{partition}: skipped, because {first.skipped}"]
    facts = {name: value for manifest in built.values() for name, value in manifest.facts.items()}
    sizes = [f"{first.rows[table]:,} {what}" for table, what in _COUNTS.items() if table in first.rows]
    sizes += [
        f"{facts[name]:,} {name.replace('_', ' ')}"
        for name in ("decided", "denied", "train_rows", "test_rows")
        if name in facts
    ]
    details = [note for manifest in built.values() for note in manifest.notes]
    for name, what in (("freddie_cohorts", "No cohorts"), ("scorecard", "No models")):
        details += [f"{what}: {built[name].skipped}."] if name in built and built[name].skipped else []
    if "test_auc" in facts:
        areas = ", ".join(f"{name} {value:.3f}" for name, (value, _, _) in facts["test_auc"].items())
        details.append(f"Test AUC: {areas}. Champion: {facts['champion']}.")
    details += facts.get("summary_lines", [])
    if "report" in built and not built["report"].skipped:
        details.append(f"Report: {home.reports / f'{partition.key}.html'}")
    heading = f"{partition}{' (SIMULATED)' if first.facts.get('is_simulated') else ''}: {', '.join(sizes)}"
    return [heading, *(f"  {line}" for line in details if not is_brief or line.startswith(("Report", "No ")))]


def status(home: Home) -> list[str]:
    found, waiting = inventory.remembered(home), inventory.unseen(home)
    lines, stale_sources = [f"Home: {home.root}"], set[str]()
    for partition in plan.data_partitions(home, found) + plan.study_partitions(home):
        heading, *details = describe(home, partition, is_brief=True)
        is_study = partition.family == "study"
        source = home.settings.studies[partition.key].source if is_study else source_of(partition.family, partition.key)
        failed = plan.staleness(home, partition.key, found) if is_study else [plan.trouble(home, partition, found)]
        reasons = [f"{step}: {why}" for step, why in plan.out_of_date(home, partition, found).items()][:1]
        reasons += [f"{m.name} has changed" for m in found.of(partition.family, partition.key) if m.path in waiting]
        reasons += ["its data is out of date"] * (is_study and source in stale_sources)
        if any(failed):
            state = f"STALE, as the last refresh failed. {' '.join(failed)}"
        else:
            state = f"stale ({reasons[0]})" if reasons else "up to date"
        stale_sources |= {source} if reasons and not is_study else set()
        lines += [f"{heading}; {state}", *details]
    lines += [f"New or changed, for the next `mortgage run`: {path}" for path in waiting]
    orphans = sorted(home.built("study_dataset").keys() - home.settings.studies.keys())
    lines += [
        f"Study {name} is no longer in the settings. `mortgage remove {name}` deletes its results." for name in orphans
    ]
    lines += [*found.problems, *found.notes]
    return lines if len(lines) > 1 else [*lines, "Nothing is built yet. Start with `mortgage demo`, `run` or `study`."]
