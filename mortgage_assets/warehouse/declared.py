"""A step's view of the warehouse and the settings, which holds only what the step declares."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from mortgage_assets.errors import MortgageError
from mortgage_assets.warehouse.finding import FINDINGS
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import EVERY_SETTING, STUDIES, Step


class UndeclaredRead(Exception):
    """A fault in the code: a step asked for something that its declaration does not name."""


class Inputs(Reader):
    """The steps that one step reads, each with the manifests of the partitions that it may see."""

    def __init__(self, home: Home, steps: Iterable[Step] = (), manifests: Iterable[Manifest] = ()) -> None:
        self._home = home
        self.steps = {step.name: step for step in steps}
        self.manifests = list(manifests)

    def providers(self, provided: str) -> list[Step]:
        """The declared steps that provide something, such as `model`."""
        return [step for step in self.steps.values() if provided in step.provides]

    def _of(self, step: str) -> dict[str, Manifest]:
        if step not in self.steps:
            raise UndeclaredRead(f"the step {step}")
        return {manifest.key: manifest for manifest in self.manifests if manifest.step == step}

    def manifest(self, step: str, key: str) -> Manifest | None:
        return self._of(step).get(key)

    def built(self, step: str) -> dict[str, Manifest]:
        return {key: manifest for key, manifest in self._of(step).items() if not manifest.skipped}

    def _files(self, pattern: str) -> list[Path]:
        found = {name: manifest.root / name for manifest in self.manifests for name in manifest.files}
        return [found[name] for name in sorted(found) if fnmatchcase(name, pattern)]

    def paths(self, table: Table, key: str = "*") -> list[Path]:
        if table != FINDINGS and not any(table in step.tables for step in self.steps.values()):
            raise UndeclaredRead(f"the table {table.name}")
        return self._files(table.file_name(key, "*"))

    def study_file(self, study: str, name: str) -> Path:
        files = self._files(str(PurePosixPath("studies", study, name)))
        if files:
            return files[0]
        if unbuilt := self.not_run(study):
            raise MortgageError(f"{unbuilt[0].name} is not built for {study}. Run `mortgage run`.")
        raise UndeclaredRead(f"the file {name}")

    def not_run(self, study: str) -> list[Step]:
        """The declared steps of a study that have neither results nor a reason for having none."""
        steps = [step for step in self.steps.values() if step.family == STUDIES and not step.on_request]
        return [step for step in steps if not self.manifest(step.name, study)]

    def new_scratch(self, label: str) -> Path:
        return self._home.new_scratch(label)


class Guarded:
    """A section of the settings that gives up only some of its fields."""

    def __init__(self, section: object, names: tuple[str, ...]) -> None:
        self._section, self._names = section, names

    def __getattr__(self, name: str) -> Any:
        if name in self._names:
            return getattr(self._section, name)
        inner = tuple(dotted.removeprefix(f"{name}.") for dotted in self._names if dotted.startswith(f"{name}."))
        if not inner:
            raise UndeclaredRead(f"the setting {name}")
        return Guarded(getattr(self._section, name), inner)


def declared_values(home: Home, step: Step, key: str) -> dict[str, Any]:
    """The value of each setting that a step declares."""
    study = home.settings.studies.get(key) if step.family == STUDIES else None
    of_study = study.model_dump(exclude={"enabled"}) if study else {}
    values = home.settings.model_dump(exclude={"studies"}) | {"horizons": home.settings.horizons} | of_study
    chosen: dict[str, Any] = {}
    for dotted in step.settings:
        if dotted == EVERY_SETTING:
            chosen |= of_study
            continue
        value: Any = values
        for name in dotted.split("."):
            value = value[name]
        chosen[dotted] = value
    return chosen
