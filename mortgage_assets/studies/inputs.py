"""Which studies have data, and what each reads outside the warehouse. Nothing heavy is imported."""

from mortgage_assets.sources import inventory
from mortgage_assets.sources.interface import SOURCES, Source
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.step import Step


def _has_data(home: Home, source: Source) -> bool:
    """A source without partitions is given its rows by the study itself."""
    steps = [step for other in SOURCES.values() for step in other.steps if "study_rows" in step.provides]
    return not source.families or any(source.owns(step.family, key) for step in steps for key in home.built(step.name))


def study_names(home: Home) -> list[str]:
    """Every study that has data, or had."""
    return [
        name
        for name, study in home.settings.studies.items()
        if study.enabled and (home.manifest("study_dataset", name) or _has_data(home, SOURCES[study.source]))
    ]


def table_hash(home: Home, step: Step, study: str, found: Inventory) -> list[str | None]:
    file = home.settings.studies[study].file
    return [inventory.content_of(home, home.root / file)] if file else []
