"""What a step is built from, and so whether it is out of date."""

import pkgutil

from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.declared import Inputs, declared_values
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.publishing import latest_manifest
from mortgage_assets.warehouse.step import Step
from mortgage_assets.warehouse.storage import digest

_CHANGES = {
    "code": "mortgage-assets changed",
    "settings": "its settings changed",
    "inputs": "its inputs changed",
    "partitions": "the data that it reads changed",
}


def latest(home: Home, step: str, key: str) -> Manifest | None:
    """A step's most recent manifest, although it may not be published yet."""
    return latest_manifest(home, all_steps()[step].family, step, key)


def _version(home: Home, step: str, key: str) -> str:
    manifest = latest(home, step, key)
    return manifest.version if manifest else ""


def _from_other_families(home: Home, step: Step, key: str) -> list[Manifest]:
    found = [manifest for name in step.reads_all for manifest in home.manifests(name).values()]
    if step.narrow:
        is_read = pkgutil.resolve_name(step.narrow)
        found = [manifest for manifest in found if is_read(manifest, key)]
    for name in [name for name in step.reads if name not in step.reads_all]:
        source, family = SOURCES[home.settings.studies[key].source], all_steps()[name].family
        found += [manifest for manifest in home.manifests(name).values() if source.owns(family, manifest.key)]
    return found


def inputs_of(home: Home, step: Step, key: str) -> Inputs:
    """All that a step may read."""
    same_partition = [*step.needs, *step.uses]
    if step.reads_itself:
        same_partition.append(step.name)
    manifests = [manifest for name in same_partition if (manifest := latest(home, name, key))]
    steps = [all_steps()[name] for name in (*same_partition, *step.reads, *step.reads_all)]
    return Inputs(home, steps, manifests + _from_other_families(home, step, key))


def basis_outside(home: Home, step: Step, key: str, found: Inventory) -> dict[str, str]:
    """Digests of what a step reads that no other step builds: its settings, and its input files."""
    files = pkgutil.resolve_name(step.files)(home, step, key, found) if step.files else []
    return {"settings": digest(declared_values(home, step, key)), "inputs": digest(files)}


def basis(home: Home, step: Step, key: str, found: Inventory) -> dict[str, str]:
    """What the step would be built from now. It is out of date if its manifest says otherwise."""
    partitions = [(manifest.step, manifest.key, manifest.version) for manifest in _from_other_families(home, step, key)]
    return {
        "code": str(step.version),
        **basis_outside(home, step, key, found),
        "partitions": digest(partitions),
        **{f"needs {name}": _version(home, name, key) for name in step.needs},
        **{f"uses {name}": _version(home, name, key) for name in step.uses},
    }


def agrees_with_its_partition(home: Home, manifest: Manifest) -> bool:
    """Whether it is whole, and every step of its partition that it was built from still has the same output."""
    built_from = {part.split()[1]: version for part, version in manifest.basis.items() if " " in part}
    return bool(manifest.basis) and all(
        _version(home, name, manifest.key) == version for name, version in built_from.items() if name in all_steps()
    )


def reason_to_build(home: Home, step: Step, key: str, found: Inventory) -> str:
    """Why a step is out of date with what its inputs now are; empty if it is not."""
    manifest = latest(home, step.name, key)
    if not manifest:
        return "it is not built yet"
    if not manifest.basis:
        return "its manifest is damaged" if manifest.is_damaged else "it was interrupted"
    for part, value in basis(home, step, key, found).items():
        if value != manifest.basis.get(part):
            return _CHANGES.get(part, f"{part.split()[-1]} changed")
    if name := manifest.damaged_file():
        return f"{name} is missing or damaged"
    return ""
