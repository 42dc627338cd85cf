"""The assets of each family of partitions. One op builds a family's selected steps in order."""

import base64
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg

from mortgage_assets.defs import history, keys, observing, specs
from mortgage_assets.defs.observing import WatchedHome
from mortgage_assets.errors import MortgageError
from mortgage_assets.pipeline import execution, plan
from mortgage_assets.pipeline.plan import Partition
from mortgage_assets.pipeline.steps import all_steps, steps_of
from mortgage_assets.report.marks import markdown_table
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse.gates import Check
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.step import Family, Step

SLOW_SECONDS = 5


class Warehouse(dg.ConfigurableResource):
    """The home folder: settings, Parquet files and reports."""

    root: str

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["Warehouse"]:
        """Look at the files and settings before a run's first step, so that it builds what is there now."""
        run, instance = context.run, context.instance
        if run is None or instance is None or keys.COMMAND_TAG in run.tags:  # The command line has just looked.
            yield self
            return
        lock = Home(self.root).lock(observing.run_lock_name(run.run_id))
        with suppress(MortgageError):  # The step that needs what is wrong says so.
            observing.look(Path(self.root), instance)
        try:
            with lock:
                instance.add_run_tags(run.run_id, {keys.ALIVE_TAG: "true"})
                yield self
                # The run's last events come after this, and it must not be taken for dead meanwhile.
                instance.add_run_tags(run.run_id, {keys.ALIVE_TAG: "ending"})
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)


def _check_results(context: dg.AssetExecutionContext, asset: str, checks: list[Check]) -> list[dg.AssetCheckResult]:
    """A check that did not apply has no result, so Dagster shows it as not evaluated. No loan's row is kept."""
    return [
        dg.AssetCheckResult(
            asset_key=asset,
            check_name=check.name,
            passed=check.passed,
            severity=dg.AssetCheckSeverity.ERROR if check.is_blocking else dg.AssetCheckSeverity.WARN,
            description=check.message or None,
        )
        for check in {check.name: check for check in checks if check.asset == asset}.values()
        if check.passed is not None
        and dg.AssetCheckKey(dg.AssetKey(asset), check.name) in context.selected_asset_check_keys
    ]


def _metadata(home: Home, partition: Partition, step: Step, asset: str, manifest: Manifest) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for name in manifest.files:
        path = manifest.root / name
        if path.suffix == ".html" and name.startswith("reports/"):
            metadata["open the report"] = dg.MetadataValue.url(keys.reports_url() + path.name)
            metadata["report"] = dg.MetadataValue.path(home.root / name)
    first = home.manifest(partition.steps[0].name, partition.key)
    if manifest.is_simulated or (first and first.is_simulated):
        metadata["data"] = "SIMULATED"
    if remarks := [*manifest.summary, *manifest.notes]:
        metadata["summary"] = " ".join(remarks)
    table = specs.main_table(step, asset)
    if table and table.name in manifest.rows:
        metadata["dagster/row_count"] = manifest.rows[table.name]
        views = [{"view": name, "rows": rows} for name, rows in manifest.rows.items()]
        metadata["views"] = dg.MetadataValue.md(markdown_table(views))
    return metadata


def _pictures(manifest: Manifest) -> dict[str, Any]:
    import vl_convert

    pictures = {}
    for path in [manifest.root / name for name in manifest.files if name.endswith(".vl.json")]:
        png = base64.b64encode(vl_convert.vegalite_to_png(path.read_text(encoding="utf-8"), allowed_base_urls=[]))
        pictures[path.name.partition(".")[0]] = dg.MetadataValue.md(f"![chart](data:image/png;base64,{png.decode()})")
    return pictures


def _results(
    context: dg.AssetExecutionContext, home: Home, partition: Partition, step: Step, manifest: Manifest
) -> Iterator[Any]:
    if manifest.skipped:
        reason = {"skipped": manifest.skipped}
        yield dg.AssetObservation(step.name, f"Skipped: {manifest.skipped}.", reason, partition=partition.key)
        return
    checks = [Check(**row, is_blocking=row["name"] not in step.advisory_rules) for row in manifest.checks]
    checks.append(Check(step.name, specs.READ_CHECK, True, ""))
    # Drawing takes a second, which a command does not spend on a UI that may never be opened.
    pictures = {} if keys.COMMAND_TAG in context.run.tags else _pictures(manifest)
    for asset in step.assets:
        results = _check_results(context, asset, checks)
        # A further asset is one of the step's tables, which it may have had no rows for.
        if dg.AssetKey(asset) in context.selected_asset_keys and (asset == step.name or asset in manifest.rows):
            yield dg.MaterializeResult(
                asset_key=asset,
                metadata=_metadata(home, partition, step, asset, manifest) | pictures,
                check_results=results,
                data_version=dg.DataVersion(manifest.version),
            )
        else:
            yield from results


def _as_failure(step: Step, error: Exception) -> plan.Failure:
    if isinstance(error, MortgageError):
        return plan.Failure(str(error), error.exit_code, step.name)
    return plan.Failure(f"{step.name} stopped unexpectedly: {error!r}", 1, step.name)


def _headline(failure: plan.Failure) -> str:
    """Its later lines are sample rows, which stay out of Dagster's history."""
    headline, *sample = failure.message.splitlines()
    return f"{headline} (`mortgage run` prints sample rows.)" if sample else headline


def _clear_failure(home: Home, partition: Partition, step: Step) -> None:
    """A run goes on past a failed step, and the success of another must not clear that failure."""
    failed = plan.failure(home, partition)
    if failed and (failed.step == step.name or failed.step not in all_steps() or all_steps()[failed.step].on_request):
        plan.record(home, partition, None)


def _build(context: dg.AssetExecutionContext, home: Home, partition: Partition, steps: list[Step]) -> Iterator[Any]:
    """Build each step that does not follow from a failed one, then fail the run with the first failure."""
    unbuilt: set[str] = set()
    failures: list[tuple[plan.Failure, Exception]] = []
    for step in steps:
        if unbuilt.intersection([*step.needs, *step.uses]):
            unbuilt.add(step.name)
            continue
        checks: list[Check] = []
        try:
            manifest = execution.refresh(home, step, partition.key, checks.extend)
        except Exception as error:
            unbuilt.add(step.name)
            failures.append((_as_failure(step, error), error))
            if isinstance(error, MortgageError) and all(check.passed is not False for check in checks):
                checks.append(Check(step.name, specs.READ_CHECK, False, _headline(failures[-1][0])))
            for asset in step.assets:
                yield from _check_results(context, asset, checks)
            continue
        if not failures:
            _clear_failure(home, partition, step)
        if checks and manifest.seconds >= SLOW_SECONDS and keys.COMMAND_TAG in context.run.tags:
            print(f"    {partition}: {step.name} took {manifest.seconds:.0f} s", file=sys.stderr)
        yield from _results(context, home, partition, step, manifest)
    history.note_reported(home, context.instance, partition, [step for step in steps if step.name not in unbuilt])
    if failures:
        failure, cause = failures[0]
        failure.run_id = context.run.run_id
        with suppress(OSError):
            plan.record(home, partition, failure)
        history.forget_unevaluated_checks(context.instance, context.run.run_id)
        raise dg.Failure(_headline(failure), allow_retries=False) from (
            None if isinstance(cause, MortgageError) else cause
        )


def assets_of(family: Family) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=f"{family.name}_steps",
        specs=[specs.asset_spec(step, asset) for step in steps_of(family) for asset in step.assets],
        check_specs=[spec for step in steps_of(family) for spec in specs.check_specs(step)],
        can_subset=True,
    )
    def assets(context: dg.AssetExecutionContext, warehouse: Warehouse) -> Iterator[Any]:
        if not context.has_partition_key:
            raise dg.Failure(f"Choose a partition to build. If there is none yet: {specs.WHAT_GOES_WHERE}")
        home, partition = WatchedHome(warehouse.root), Partition(family, context.partition_key)
        selected = {*context.selected_asset_keys, *(check.asset_key for check in context.selected_asset_check_keys)}
        steps = [step for step in partition.steps if selected.intersection(keys.asset_keys([step.name]))]
        try:
            with home.lock(partition.name):
                yield from _build(context, home, partition, steps)
        finally:
            if keys.COMMAND_TAG not in context.run.tags:  # The command line does this once, at its end.
                with suppress(MortgageError):
                    plan.settle(home, inventory.remembered(home))

    return assets


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(name, asset=key, description=rule) for name, (key, rule) in observing.INPUT_CHECKS.items()
    ],
    can_subset=True,
)
def input_checks(context: dg.AssetCheckExecutionContext, warehouse: Warehouse) -> Iterator[dg.AssetCheckResult]:
    """They are also evaluated whenever a file or a setting changes."""
    home = WatchedHome(warehouse.root)
    for check in observing.input_checks(home, inventory.remembered(home)):
        if check.asset_check_key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(
                asset_key=check.asset_key,
                check_name=check.check_name,
                passed=check.passed,
                severity=check.severity,
                description=check.description,
            )
