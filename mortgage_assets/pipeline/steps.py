"""Every step in the order of building, what each is built from, and how one is carried out."""

import hashlib
import pkgutil
from collections.abc import Callable
from functools import cache, reduce
from pathlib import Path
from typing import Any

from mortgage_assets import models, report, sources, studies
from mortgage_assets.analyses import (
    alternatives,
    conclusions,
    disparities,
    experiments,
    performance,
    policy,
    portfolio,
    proxies,
    reasons,
    robustness,
    treatment,
)
from mortgage_assets.errors import MortgageError, Skip
from mortgage_assets.sources import inventory
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest, digest
from mortgage_assets.warehouse.step import Step


def _in_order() -> dict[str, Step]:
    parts = (
        sources,
        portfolio,
        studies,
        models,
        performance,
        robustness,
        policy,
        reasons,
        proxies,
        disparities,
        treatment,
        alternatives,
        conclusions,
        experiments,
        report,
    )
    declared, ordered = {step.name: step for part in parts for step in part.STEPS}, dict[str, Step]()

    def place(name: str) -> None:
        if name not in ordered:
            for earlier in (*declared[name].needs, *declared[name].uses, *declared[name].after):
                place(earlier)
            ordered[name] = declared[name]

    for name in declared:
        place(name)
    return ordered


STEPS = _in_order()


@cache
def _code_version(module: str) -> str:
    """A digest of the code beside a step's own, so that an upgrade rebuilds what it changed and no more."""
    package = Path(sources.__file__).parents[1]
    names = module.split(".")[1:-1]
    folders = [package.joinpath(*names[:depth]) for depth in range(1, len(names) + 1)]
    files = sorted(path for folder in folders for pattern in ("*.py", "templates/*") for path in folder.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


def read_keys(home: Home, step: Step, name: str, study: str) -> list[str]:
    """The published partitions of another family's step that this step reads for a study."""
    source = home.settings.studies[study].source
    if step.name == "companion_audit":  # The one step that looks across sources.
        source = "hmda" if source == "freddie" else "table"
    return [key for key in home.built(name) if source_of(STEPS[name].family, key) == source]


def source_of(family: str, key: str) -> str:
    return "freddie" if family == "vintage" else "hmda" if int(key) >= 2018 else "hmda_historic"


def basis(home: Home, step: Step, key: str, found: Inventory) -> dict[str, str]:
    """What the step would be built from now. It is out of date if its manifest says otherwise."""
    study = home.settings.studies[key] if step.family == "study" else None
    values: dict[str, Any] = {}
    for name in step.settings:
        value: Any = reduce(getattr, name.split("."), study if hasattr(study, name.split(".")[0]) else home.settings)
        values[name] = value.model_dump() if hasattr(value, "model_dump") else value
    parts = {"settings": digest(values), "code": _code_version(step.build.split(":")[0])}
    inputs: list[Any] = [
        (name, k, _version(home, name, k)) for name in step.reads for k in read_keys(home, step, name, key)
    ]
    if study is None and not step.needs:
        inputs += sorted(member.content for member in found.of(step.family, key))
    if study and study.file and not step.needs:
        inputs.append(inventory.content_of(home, home.root / study.file))
    if step.reads_series:
        inputs += sorted(member.content for member in found.members if member.kind == "macro" and not member.trouble)
    parts["inputs"] = digest(inputs)
    parts |= {f"needs {name}": _version(home, name, key) for name in step.needs}
    return parts | {f"uses {name}": _version(home, name, key) for name in step.uses}


def _version(home: Home, step: str, key: str) -> str:
    return manifest.version if (manifest := home.manifest(step, key)) else ""


def execute(home: Home, step: Step, key: str, on_checks: Callable[[list[Any]], Any] = list) -> Manifest:
    """Build, check and publish one step of one partition. `on_checks` gets the checks even if a gate fails."""
    from mortgage_assets.warehouse.stage import Stage

    with Stage(home, step, key, basis(home, step, key, inventory.remembered(home))) as stage:
        try:
            for name in step.needs:
                if (manifest := home.manifest(name, key)) and manifest.skipped and manifest.basis:
                    raise Skip(manifest.skipped)
                home.require(name, key)
            pkgutil.resolve_name(step.build)(stage)
            return stage.publish()
        except Skip as reason:
            return stage.publish(skipped=str(reason))
        except OSError as error:
            raise MortgageError(f"{step.name} could not be built: {error}.") from None
        finally:
            on_checks(stage.checks)
