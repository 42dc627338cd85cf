"""Carry out one step of one partition. The caller holds the partition's lock."""

import pkgutil
from collections.abc import Callable

import duckdb

from mortgage_assets.errors import MortgageError, Skip
from mortgage_assets.pipeline import lineage
from mortgage_assets.pipeline.steps import steps_of
from mortgage_assets.pipeline.upgrade import keep_earlier_models
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse import publishing
from mortgage_assets.warehouse.gates import Check
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets.warehouse.step import STUDIES, Family, Step

WITHDRAWN = "its study has changed since it was run. `mortgage experiments` runs it again"


def refresh(home: Home, step: Step, key: str, on_checks: Callable[[list[Check]], object] = list) -> Manifest:
    """Build a step unless it is up to date, as it is when the steps before it gave the same output again."""
    publishing.finish_releases(home)
    found = inventory.remembered(home)
    if lineage.reason_to_build(home, step, key, found):
        _build(home, step, key, lineage.basis(home, step, key, found), on_checks)
    release_if_whole(home, step.family, key)
    manifest = lineage.latest(home, step.name, key)
    assert manifest is not None
    return manifest


def _build(home: Home, step: Step, key: str, basis: dict[str, str], on_checks: Callable[[list[Check]], object]) -> None:
    if step.family == STUDIES:
        keep_earlier_models(home)
    with Stage(home, step, key, lineage.inputs_of(home, step, key), basis) as stage:
        try:
            _require_inputs(home, stage)
            pkgutil.resolve_name(step.build)(stage)
            stage.publish()
        except Skip as reason:
            stage.publish(skipped=str(reason))
        except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise MortgageError(f"{step.name} could not be built: {str(error).splitlines()[0]}.") from None
        finally:
            on_checks(stage.checks)


def _require_inputs(home: Home, stage: Stage) -> None:
    for manifest in [manifest for manifest in stage.inputs.manifests if manifest.step != stage.step.name]:
        if not lineage.agrees_with_its_partition(home, manifest):
            raise MortgageError(
                f"{manifest.step} of {manifest.key} is older than what it was built from. Run `mortgage run`."
            )
    for name in stage.step.needs:
        if (needed := stage.inputs.manifest(name, stage.key)) and needed.skipped:
            raise Skip(needed.skipped)
        stage.inputs.require(name, stage.key)


def release_if_whole(home: Home, family: Family, key: str) -> None:
    """Publish a partition's pending steps once every step that it has agrees with the others."""
    pending = publishing.pending_root(home, family, key)
    if not pending.exists():
        return
    is_whole = True
    for step in steps_of(family):
        manifest = lineage.latest(home, step.name, key)
        if not manifest or lineage.agrees_with_its_partition(home, manifest):
            continue
        if step.on_request:  # Nothing would rebuild it, so it is withdrawn and does not hold the others back.
            with Stage(home, step, key) as stage:
                stage.publish(skipped=WITHDRAWN)
        else:
            is_whole = False
    if is_whole:
        with home.lock(f"release-{pending.name}"):
            publishing.release(home, pending)
